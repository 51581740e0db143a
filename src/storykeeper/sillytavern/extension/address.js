// `storykeeper sillytavern install` writes this file.
export const SERVER = "http://127.0.0.1:8765";
