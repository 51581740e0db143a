// Leaves for the sign-in page when the session that opened this page has ended.
"use strict";

(() => {
  // Hidden, not emptied: removing a dialog would discard its draft.
  function blank() {
    document.documentElement.style.display = "none";
    document.title = "Storykeeper";
  }

  async function check() {
    const own = document.querySelector('meta[name="storykeeper"]').dataset.caller;
    try {
      const answer = await fetch("/web/caller");
      if (answer.status !== 401 && (!answer.ok || (await answer.text()) === own)) return;
    } catch {
      return; // the server is away, which is no reason to sign in again
    }
    blank();
    window.socket.disconnect(); // or NiceGUI would reload the page, as whoever has signed in since
    location.replace("/sign-in");
  }

  // The server drops the socket of a session that has ended. NiceGUI makes the socket once the page is drawn.
  const waiting = setInterval(() => {
    if (!window.socket) return;
    clearInterval(waiting);
    window.socket.on("disconnect", (reason) => reason !== "io client disconnect" && check());
    window.socket.on("connect_error", check);
  }, 50);

  // A browser may keep even a no-store page for the Back button.
  addEventListener("pagehide", ({ persisted }) => persisted && blank());
  addEventListener("pageshow", ({ persisted }) => persisted && location.reload());
})();
