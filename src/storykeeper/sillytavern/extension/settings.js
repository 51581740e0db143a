// The extension's drawer under Extensions, and its line in the wand menu.
import { SERVER } from "./address.js";
import { button, checkbox, element } from "./elements.js";
import { describeHelper, openModels } from "./notices.js";
import { openPanel, togglePanel } from "./panel.js";
import { call, changeSettings, settings, token } from "./server.js";
import { latest } from "./sync.js";
import { attempt } from "./toasts.js";

/** `onChange` is called after any setting has changed. */
export function addSettings(onChange) {
  const status = element("small", { role: "status" });
  const saving = (save) => async (event) => {
    save(event.target);
    await onChange();
    await showStatus(status);
  };
  const field = (label, properties) =>
    element("label", {}, label, element("input", { className: "text_pole", ...properties }));
  const header = element(
    "div",
    { className: "inline-drawer-toggle inline-drawer-header", onclick: () => showStatus(status) },
    element("b", {}, "Storykeeper"),
    element("div", { className: "inline-drawer-icon fa-solid fa-circle-chevron-down down" }),
  );
  const form = element(
    "div",
    { className: "storykeeper-form" },
    checkbox(
      "Give characters long-term memory",
      settings().enabled,
      saving(({ checked }) => changeSettings({ enabled: checked })),
    ),
    status,
    element(
      "div",
      { className: "storykeeper-buttons" },
      button("Open memory", () => attempt(openPanel)),
      button("Models", openModels),
    ),
    field("Address", {
      value: settings().server,
      placeholder: SERVER,
      onchange: saving(({ value }) => changeSettings({ server: value.trim() })),
    }),
    field("Token, if the server has one", {
      type: "password",
      autocomplete: "off",
      value: token.get(),
      onchange: saving(({ value }) => token.set(value)),
    }),
  );
  const content = element("div", { className: "inline-drawer-content" }, form);
  document
    .getElementById("extensions_settings2")
    .append(element("div", { id: "storykeeper-settings", className: "inline-drawer" }, header, content));

  document.getElementById("extensionsMenu").append(
    element(
      "div",
      {
        id: "storykeeper-open",
        className: "list-group-item flex-container flexGap5",
        onclick: () => attempt(togglePanel),
      },
      element("div", { className: "fa-solid fa-brain extensionsMenuExtensionButton" }),
      element("span", {}, "Memory"),
    ),
  );
}

async function showStatus(status) {
  try {
    await call("GET", "/status");
    status.textContent = `Connected. ${latest() ? (await describeHelper(latest().chat)).text : ""}`;
  } catch (error) {
    status.textContent = error.message;
  }
}
