// The drawer in SillyTavern's frame. It runs before the page's other scripts.
"use strict";

(() => {
  // A browser that blocks third-party cookies denies a frame its storage, without which the page cannot start.
  for (const name of ["localStorage", "sessionStorage"]) {
    try {
      window[name].getItem("theme");
    } catch {
      const stored = Object.create({
        getItem: (key) => (Object.hasOwn(stored, key) ? stored[key] : null),
        setItem: (key, value) => (stored[key] = String(value)),
        removeItem: (key) => delete stored[key],
      });
      Object.defineProperty(window, name, { value: stored });
    }
  }

  // Only an allowed origin can be the parent, and none of these tells it anything of the story.
  const tell = (message) => parent.postMessage(message, "*");

  addEventListener("DOMContentLoaded", () => {
    const theme = new URLSearchParams(location.search).get("theme");
    if (theme) document.documentElement.dataset.theme = theme;
    // The story, and the way out, are the parent page's.
    window.storykeeper.closePanel = () => tell({ close: true });
    window.storykeeper.reveal = (number) => tell({ reveal: number });
    tell({ ready: true });
  });
})();
