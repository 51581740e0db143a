// Making elements. Text is always set as text, never as HTML.

export function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export const button = (label, onclick) =>
  element("button", { type: "button", className: "menu_button", onclick }, label);

export function checkbox(label, checked, onchange = null) {
  const input = element("input", { type: "checkbox", checked, value: label, onchange });
  return element("label", { className: "checkbox_label" }, input, element("span", {}, label));
}
