// Notices in SillyTavern's own toasts, with buttons.
import { button, element } from "./elements.js";

const SHOWN_MS = 12_000;

/** Show a notice. `actions` has a function for each button's label, and a `lasting` notice waits to be closed. */
export function toast(text, { tone = "info", actions = {}, lasting = false } = {}) {
  const buttons = Object.entries(actions).map(([label, action]) =>
    button(label, () => {
      dismiss(shown);
      attempt(action);
    }),
  );
  const body = element("div", { className: "storykeeper-notice" }, element("div", {}, text));
  if (buttons.length) body.append(element("div", { className: "storykeeper-buttons" }, ...buttons));
  const timeOut = lasting ? 0 : SHOWN_MS;
  const options = { timeOut, extendedTimeOut: timeOut, closeButton: true, escapeHtml: false };
  const shown = toastr[tone](body, "Storykeeper", {
    ...options,
    tapToDismiss: !buttons.length,
    preventDuplicates: false,
  });
  return shown;
}

export function dismiss(shown) {
  if (shown) toastr.clear(shown, { force: true });
}

/** Run something that the player asked for, and show why if it fails. */
export async function attempt(action) {
  try {
    return await action();
  } catch (error) {
    toast(error.message, { tone: "error" });
  }
}
