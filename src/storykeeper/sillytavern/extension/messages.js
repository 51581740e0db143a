// The buttons and labels on each message.
import { checkbox, element } from "./elements.js";
import { confirmSaved } from "./notices.js";
import { openPanel } from "./panel.js";
import { call } from "./server.js";
import { latest, onAnswer, sync } from "./sync.js";
import { attempt } from "./toasts.js";

const BUTTONS = [
  { name: "remember", icon: "thumbtack", title: "Remember this", act: remember },
  {
    name: "whisper",
    icon: "ear-listen",
    title: "Make this a whisper",
    act: (place) => chooseAudience(place, "whisper_to"),
  },
  {
    name: "hide",
    icon: "user-secret",
    title: "Hide from characters",
    act: (place) => chooseAudience(place, "hidden_from"),
  },
];
const REMEMBERED = { name: "remembered", icon: "brain", title: "What this reply remembered", act: explainReply };

const QUESTIONS = {
  whisper_to: ["Who hears this?", "Nobody else does, even if they join later. Tick nobody to have it said aloud."],
  hidden_from: ["Hide this from whom?", "It leaves their prompts and their memory."],
};

onAnswer(showLabels);

/** Put the buttons on the messages that are shown, and on the template of those to come. */
export function addButtons() {
  for (const message of document.querySelectorAll("#message_template .mes, #chat .mes")) {
    message.querySelector(".extraMesButtons")?.prepend(...BUTTONS.map(messageButton));
    message.querySelector(".mes_buttons .mes_edit")?.before(messageButton(REMEMBERED));
  }
  // A copy of the template has none of its listeners.
  document.getElementById("chat").addEventListener("click", ({ target }) => {
    const chosen = [REMEMBERED, ...BUTTONS].find(({ name }) => target.classList.contains(`storykeeper-${name}`));
    if (chosen) attempt(() => chosen.act(Number(target.closest(".mes").getAttribute("mesid"))));
  });
}

/** Say on each secret message who knows it. */
export function showLabels() {
  const secrets = latest()?.secrets ?? {};
  for (const label of document.querySelectorAll("#chat .storykeeper-label")) label.remove();
  for (const [place, text] of Object.entries(secrets)) {
    const name = document.querySelector(`#chat .mes[mesid="${place}"] .ch_name`);
    name?.after(element("div", { className: "storykeeper-label" }, text));
  }
}

/** Open the panel on what the reply in this place remembered, and why it did not remember more. */
export async function explainReply(place) {
  await openPanel({ reply: (await stored(place)).number });
}

function messageButton({ name, icon, title }) {
  return element("div", { title, className: `mes_button fa-solid fa-${icon} storykeeper-button storykeeper-${name}` });
}

async function stored(place) {
  const { chat, names } = await sync();
  const number = (await call("GET", `/chats/${chat}/sync/numbers`))[place];
  if (!number) throw new Error(`Message #${place} is not part of the story.`);
  return { chat, names, number, path: `/chats/${chat}/messages/${number}` };
}

async function remember(place) {
  const { chat, path } = await stored(place);
  confirmSaved(chat, await call("POST", `${path}/fact`));
}

async function chooseAudience(place, field) {
  const { callGenericPopup, POPUP_TYPE } = SillyTavern.getContext();
  const { names, path } = await stored(place);
  const { audience } = await call("GET", path);
  const members = Object.entries(names).map(([id, name]) => ({ id, name }));
  const boxes = members.map(({ id, name }) => checkbox(name, Boolean(audience[field]?.includes(id))));
  const [question, hint] = QUESTIONS[field];
  const form = element(
    "div",
    { className: "storykeeper-audience" },
    element("h3", {}, question),
    ...boxes,
    element("small", {}, hint),
  );
  if (!(await callGenericPopup(form, POPUP_TYPE.CONFIRM, "", { okButton: "Save", cancelButton: "Cancel" }))) return;

  const ticked = members.filter((_, at) => boxes[at].querySelector("input").checked).map(({ id }) => id);
  const notOffered = (audience[field] ?? []).filter((id) => !members.some((each) => each.id === id));
  const chosen = field === "whisper_to" && !ticked.length ? null : [...ticked, ...notOffered];
  const { hidden_from, whisper_to, off_record } = audience;
  await call("PUT", `${path}/audience`, { hidden_from, whisper_to, off_record, [field]: chosen });
  await sync();
}
