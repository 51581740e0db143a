// The memory panel: the web app's own drawer, in a frame.
import { button, element } from "./elements.js";
import { address, call, signInForPanel } from "./server.js";
import { latest, sync } from "./sync.js";
import { attempt } from "./toasts.js";

const TOO_NARROW_FOR_BOTH = "(max-width: 1000px)";

let panel = null;

// The player may go back to the chat and leave the panel open.
addEventListener("focus", () => panel && learnOfSecrets());

/** Open the panel. `show` is a part of it, and `reply` the number of a reply to explain. */
export async function openPanel(query = {}) {
  const [{ chat }] = await Promise.all([sync(), signInForPanel()]);
  closePanel();
  const frame = element("iframe", {
    title: "Memory",
    referrerPolicy: "origin", // by which Storykeeper knows who frames it
    src: `${address()}/panel/${chat}?${new URLSearchParams({ ...query, theme: theme() })}`,
  });
  // The drawer has its own way out. This one is for as long as the frame has not loaded.
  panel = element("aside", { id: "storykeeper-panel" }, frame, button("Close", leavePanel));
  document.body.append(panel);
  frame.focus();
}

export function closePanel() {
  panel?.remove();
  panel = null;
}

function leavePanel() {
  closePanel();
  learnOfSecrets();
}

// What was hidden in the panel has to be known here before any outage. A reply under way is followed by a sync.
function learnOfSecrets() {
  const isSettled = latest() && SillyTavern.getContext().chat.length > 0 && !document.body.dataset.generating;
  if (isSettled) attempt(sync);
}

export const togglePanel = () => (panel ? leavePanel() : openPanel());

/** Do what the drawer asks of the page around it. */
export function onPanelMessage({ source, origin, data }) {
  if (!panel || source !== panel.querySelector("iframe").contentWindow || origin !== new URL(address()).origin) return;
  if (data.ready) panel.querySelector("button")?.remove();
  if (data.close) leavePanel();
  if (data.reveal) attempt(() => reveal(data.reveal));
}

async function reveal(number) {
  const numbers = await call("GET", `/chats/${(await sync()).chat}/sync/numbers`);
  // A command or a deleted message is shown by the message before it.
  const nearest = numbers.reduce((best, each) => (each <= number ? Math.max(best, each) : best), 0);
  const place = nearest ? numbers.indexOf(nearest) : 0;
  if (matchMedia(TOO_NARROW_FOR_BOTH).matches) leavePanel();
  await SillyTavern.getContext().executeSlashCommandsWithOptions(`/chat-jump ${place}`);
}

// Light text means a dark theme.
function theme() {
  const [red, green, blue] = getComputedStyle(document.body)
    .color.match(/[\d.]+/g)
    .map(Number);
  return red + green + blue > 384 ? "dark" : "light";
}
