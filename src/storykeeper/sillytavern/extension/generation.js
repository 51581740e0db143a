// Before each generation: put memory into the prompt, and leave out what Storykeeper says to.
import { openChat } from "./chat.js";
import { askToGoOnWithSecrets, tellOfOutage } from "./notices.js";
import { allowQuoting, cutQuotes, keepFromQuoting, releaseMacros } from "./quotes.js";
import { address, settings } from "./server.js";
import { latest, mayHaveSecrets, sync } from "./sync.js";

const PATIENCE_MS = 3_000;
const KINDS = { swipe: "swipe", continue: "continue", impersonate: "impersonate", quiet: "utility" };
const [AFTER_THE_MAIN_PROMPT, IN_THE_CHAT] = [0, 1]; // SillyTavern's positions for an extension's prompt
const USUAL_INSTRUCTIONS = 400; // tokens
const CHARACTERS_A_TOKEN = 3.5;

const otherTokens = new Map(); // by chat and speaker: what their last prompt held besides history and memory
const markers = new WeakMap(); // by each message of a prompt that has its memory: what to tell the proxy
let awaited = null; // the prompt that is being built, to be measured
let marker = "";

/** SillyTavern's generation interceptor. `copy` is the history that this one prompt is built from. */
export async function beforeGeneration(copy, promptTokens, abort, type) {
  clearMemory();
  const chat = openChat();
  if (!settings().enabled || !chat) return;
  const tavern = SillyTavern.getContext();
  const kind = KINDS[type] ?? "reply";
  const reader = `${chat.name}/${tavern.name2}/${tavern.mainApi}`;
  const reply = tavern.mainApi === "openai" ? Number(tavern.chatCompletionSettings.openai_max_tokens) : 0;
  const generation = {
    kind,
    speaker: tavern.name2,
    context: Math.max(promptTokens, 1) + Math.max(reply, 1),
    reply_tokens: Math.max(reply, 1),
    other_tokens: otherTokens.get(reader) ?? guessOtherTokens(),
  };
  try {
    const deadline = AbortSignal.timeout(PATIENCE_MS + 1000 * (latest()?.patience ?? 0));
    const answer = await until(deadline, sync(generation, deadline));
    if (openChat()?.name !== chat.name) return abort(true);
    const sent = changeHistory(copy, answer.prompt);
    const history = kind === "swipe" ? tavern.chat.slice(0, -1) : tavern.chat;
    keepFromQuoting(history, sent, answer.prompt, answer.has_secrets);
    marker = answer.prompt.marker;
    setMemory(answer.prompt.standing, answer.prompt.recalled);
    if (kind !== "utility") awaited = { reader, tokens: answer.prompt.tokens };
  } catch (error) {
    if (!mayHaveSecrets()) tellOfOutage(error);
    else if (!(await askToGoOnWithSecrets(error))) abort(true);
  }
}

export function clearMemory() {
  [awaited, marker] = [null, ""];
  allowQuoting();
  setMemory("", "");
}

/** Cut from a finished prompt what it must not quote, and measure it. */
export function finishPrompt(request, isDryRun) {
  if (isDryRun) return;
  cutQuotes(request);
  // Chat Completion has yet to run the macros of its prefill.
  if (!Array.isArray(request.prompt)) releaseMacros();
  for (const message of Array.isArray(request.prompt) ? request.prompt : []) markers.set(message, marker);
  if (awaited) measure(request);
}

// With SillyTavern's own tokenizer, so that the next prompt leaves the right room.
function measure({ prompt, input }) {
  const { reader, tokens } = awaited;
  awaited = null;
  const whole = prompt ?? input ?? "";
  const text = Array.isArray(whole) ? whole.map(textOf).join("\n\n") : String(whole);
  // Not awaited, as SillyTavern would hold the request for it.
  SillyTavern.getContext()
    .getTokenCountAsync(text)
    .then((counted) => otherTokens.set(reader, Math.max(counted - tokens, 0)));
}

/** If the connection is Storykeeper's own proxy, tell it if this request has its memory. A raw one has none. */
export function markForProxy(request) {
  const endpoint = request.chat_completion_source === "custom" ? request.custom_url : request.reverse_proxy;
  const content = request.messages.map((message) => markers.get(message)).find(Boolean);
  if (content && serverOf(endpoint) === serverOf(address())) {
    request.messages = [{ role: "system", content }, ...request.messages];
  }
}

function serverOf(url) {
  try {
    return new URL(url).host.replace(/^(localhost|\[::1\]|host\.docker\.internal)(?=:|$)/, "127.0.0.1");
  } catch {
    return null;
  }
}

const textOf = ({ content }) => (Array.isArray(content) ? content.map((part) => part.text ?? "").join("\n") : content);

function guessOtherTokens() {
  const { description, personality, scenario, persona, mesExamples, system, jailbreak } =
    SillyTavern.getContext().getCharacterCardFields();
  const card = [description, personality, scenario, persona, mesExamples, system, jailbreak].join("");
  return USUAL_INSTRUCTIONS + Math.round(card.length / CHARACTERS_A_TOKEN);
}

function until(deadline, promise) {
  return new Promise((resolve, reject) => {
    deadline.onabort = () =>
      reject(new Error("Storykeeper has not answered in time. It may still be reading this chat."));
    promise.then(resolve, reject);
  });
}

function setMemory(standing, recalled) {
  const { setExtensionPrompt } = SillyTavern.getContext();
  // SillyTavern runs the macros in an extension's prompt, and a story's text must stay text.
  const inert = (text) => text.replace(/\{(?=\{)/g, "{\u200b");
  setExtensionPrompt("storykeeper_standing", inert(standing), AFTER_THE_MAIN_PROMPT, 0);
  setExtensionPrompt("storykeeper_recalled", inert(recalled), IN_THE_CHAT, 1);
}

// What is left out stays as a blank, since World Info's timers count messages. The blanks all go first:
// SillyTavern's Chat Completion loses the history before an ignored message that stands among the others.
// It returns the texts that are sent, by place.
function changeHistory(copy, { first, left_out, reworded }) {
  const { chat, symbols } = SillyTavern.getContext();
  const leftOut = new Set(left_out);
  const [blanks, sent, texts] = [[], [], new Map()];
  let next = 0;
  for (const message of copy) {
    const place = placeOf(message, chat, next);
    next = Math.max(next, place + 1);
    if (place < 0)
      sent.push(message); // another extension has added it
    else if (place < first || leftOut.has(place))
      blanks.push({ ...message, mes: "", extra: { [symbols.ignore]: true } });
    else {
      sent.push(place in reworded ? rewordedCopy(message, chat[place].mes, reworded[place]) : message);
      texts.set(place, sent.at(-1).mes);
    }
  }
  Object.assign(copy, blanks.concat(sent));
  return texts;
}

// By now SillyTavern has run its regexes, and put the text of any attached files first.
function rewordedCopy(copied, stored, wording) {
  if (copied.mes.includes(stored)) return { ...copied, mes: copied.mes.replace(stored, () => wording) };
  const files = copied.is_user ? copied.mes.slice(0, copied.extra?.fileLength ?? 0) : "";
  return { ...copied, mes: files + wording };
}

// The copy lacks hidden messages, and its texts may have been through regexes.
function placeOf(copied, chat, start) {
  const fields = ["send_date", "name", "is_user", "is_system", "extra"];
  for (let place = start; place < chat.length; place++) {
    if (fields.every((field) => chat[place][field] === copied[field])) return place;
  }
  return -1;
}
