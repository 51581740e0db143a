// Calling Storykeeper, and what is kept of how to.
import { SERVER } from "./address.js";

// Not in SillyTavern's settings, which it saves to files and backs up.
const TOKEN = "storykeeper-token";
const LONGEST_CALL_MS = 600_000; // a very long chat's first import

export const token = {
  get: () => localStorage.getItem(TOKEN) ?? "",
  set: (value) => localStorage.setItem(TOKEN, value.trim()),
};

/** The extension's part of SillyTavern's settings. */
export function settings() {
  const all = SillyTavern.getContext().extensionSettings;
  all.storykeeper ??= { enabled: true, server: "", introduced: false, secretive: {} };
  return all.storykeeper;
}

export function changeSettings(values) {
  Object.assign(settings(), values);
  SillyTavern.getContext().saveSettingsDebounced();
}

export function address() {
  // Under the page's own name for this machine, the panel is of the same site, and keeps its cookie.
  const installed = location.hostname === "localhost" ? SERVER.replace("//127.0.0.1", "//localhost") : SERVER;
  return (settings().server || installed).replace(/\/+$/, "");
}

/** Call a route of the REST API. A failure is an Error whose message is for the player. */
export async function call(method, path, body) {
  const headers = { "Content-Type": "application/json" };
  if (token.get()) headers.Authorization = `Bearer ${token.get()}`;
  const options = { method, headers, body: JSON.stringify(body), signal: AbortSignal.timeout(LONGEST_CALL_MS) };
  const answer = await fetch(`${address()}/api/v1${path}`, options).catch(unreachable);
  if (answer.status === 401) throw new Error("Storykeeper needs its token. Enter it under Extensions, Storykeeper.");
  const result = await answer.json().catch(() => null);
  if (!answer.ok) throw new Error(result?.error?.message ?? `Storykeeper answered with status ${answer.status}.`);
  return result;
}

/** A frame cannot send a token, so it needs a session. */
export async function signInForPanel() {
  if (!token.get()) return;
  const options = { method: "POST", credentials: "include", body: new URLSearchParams({ token: token.get() }) };
  await fetch(`${address()}/sign-in/panel`, options).catch(unreachable);
}

// A browser does not say whether the server is away or has refused this page.
function unreachable() {
  throw new Error(`Storykeeper is not running at ${address()}, or was not installed for ${location.origin}.`);
}
