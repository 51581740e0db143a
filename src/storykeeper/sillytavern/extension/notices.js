// What the player is told: outages, confirmations, questions, and who does the memory work.
import { openChat } from "./chat.js";
import { element } from "./elements.js";
import { openPanel } from "./panel.js";
import { address, call, changeSettings, settings } from "./server.js";
import { onAnswer } from "./sync.js";
import { dismiss, toast } from "./toasts.js";

const QUESTIONS_AT_ONCE = 2;

let outage = null; // its notice, for as long as it lasts
let acceptedRisk = ""; // the chat that the player has agreed to play without its secrets kept, in this outage
let trouble = "";
const asked = new Set();
const ofThisChat = new Map(); // the open questions' notices, which go when the chat is left

onAnswer(tellOfAnswer);

export function tellOfOutage(error) {
  const text = `${error.message} Replies go without memory until it is back, and then it catches up.`;
  outage ??= toast(text, { tone: "warning" });
}

export async function askToGoOnWithSecrets(error) {
  const { callGenericPopup, POPUP_TYPE, POPUP_RESULT } = SillyTavern.getContext();
  const { name } = openChat();
  if (acceptedRisk === name) return true;
  const question = element(
    "div",
    {},
    element("h3", {}, "Reply without keeping secrets?"),
    element("p", {}, error.message),
    element("p", {}, "This chat has secrets. Until Storykeeper is back, every character would be sent all of them."),
  );
  const labels = { okButton: "Reply anyway", cancelButton: "Wait", defaultResult: POPUP_RESULT.NEGATIVE };
  if ((await callGenericPopup(question, POPUP_TYPE.CONFIRM, "", labels)) !== POPUP_RESULT.AFFIRMATIVE) return false;
  acceptedRisk = name;
  tellOfOutage(error);
  return true;
}

// Pass on what an answer to a sync says.
function tellOfAnswer(answer) {
  if (outage) {
    dismiss(outage);
    toast("Memory is back, and has caught up.", { tone: "success" });
  }
  [outage, acceptedRisk] = [null, ""];
  for (const remark of answer.remarks) toast(remark);
  if (answer.prompt?.trouble && !trouble) toast(answer.prompt.trouble, { tone: "warning" });
  if (answer.prompt) trouble = answer.prompt.trouble;
  if (answer.waits_for_prepare) offerToPrepare(answer.chat).catch(tellOfOutage);
}

export function confirmSaved(chat, { fact, text }) {
  const undo = async () => toast((await call("POST", `/chats/${chat}/facts/${fact.id}/undo`)).text);
  toast(text, { tone: "success", actions: fact.status === "undone" ? {} : { Undo: undo } });
}

/** Show what has been saved, and put the newest questions. */
export async function tellOfFacts(chat) {
  for (const confirmation of await call("POST", `/chats/${chat}/confirmations`)) confirmSaved(chat, confirmation);
  const { items } = await call("GET", `/chats/${chat}/questions?limit=1000`);
  // What an import offers waits in the panel, since there can be a great many.
  const open = new Map(items.filter(({ kind }) => kind !== "approval").map((each) => [each.id + each.kind, each]));
  for (const [key, shown] of ofThisChat) if (!open.has(key)) dismiss(shown);
  for (const [key, question] of [...open].filter(([key]) => !asked.has(key)).slice(-QUESTIONS_AT_ONCE)) {
    asked.add(key);
    ofThisChat.set(key, ask(chat, question));
  }
}

/** Say once that memory has a problem. */
export async function tellOfHealth(chat) {
  const { text } = await call("POST", `/chats/${chat}/upkeep/announcement`);
  if (text) toast(text, { tone: "warning", actions: { Review: () => openPanel() } });
}

export function leaveChat() {
  ofThisChat.forEach(dismiss);
  ofThisChat.clear();
  asked.clear();
}

export async function describeHelper(chat) {
  const { helper } = await call("GET", `/chats/${chat}/upkeep`);
  const text = helper
    ? `${helper} does the memory work, in the background. Replies still come from SillyTavern's own connection.`
    : "No model does the memory work yet. Characters recall old messages and your corrections, at no cost. " +
      "A model would add summaries, and keep track of what is true now.";
  return { helper, text };
}

export const openModels = () => window.open(`${address()}/models`, "_blank", "noopener");

/** Say on first use which model does the memory work. */
export async function introduce(chat) {
  if (settings().introduced) return;
  changeSettings({ introduced: true });
  const { helper, text } = await describeHelper(chat);
  toast(text, { lasting: true, actions: { [helper ? "Change it" : "Add a model"]: openModels } });
}

function ask(chat, { id, text, choices }) {
  const answer = (choice) => async () => {
    const confirmation = await call("POST", `/chats/${chat}/questions/${id}/answer`, { choice });
    if (confirmation) confirmSaved(chat, confirmation);
  };
  return toast(text, { lasting: true, actions: Object.fromEntries(choices.map((each) => [each, answer(each)])) });
}

async function offerToPrepare(chat) {
  const paid = (await call("GET", `/chats/${chat}/upkeep/estimate`)).filter((each) => each.paid);
  const total = (field) => paid.reduce((sum, each) => sum + each[field], 0).toLocaleString();
  const cost = paid.length
    ? `takes about ${total("requests")} requests to ${paid[0].model}, reading ${total("tokens")} tokens`
    : "is free";
  const text = `This chat's history is stored, and can be recalled. Preparing its scenes and summaries ${cost}.`;
  toast(text, { lasting: true, actions: { "Prepare…": () => openPanel({ show: "prepare" }) } });
}
