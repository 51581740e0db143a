// Macros such as {{lastUserMessage}} read the stored chat, so a prompt could quote what its history lacks.
// They are given only what the speaker may know. Whatever has read the chat by other means is cut from the result.

const SHORTEST_QUOTED = 12; // characters; a shorter text could be anybody's words
const MACRO = /\{\{.*?\}\}/s;
const WORD = /[\p{L}\p{M}\p{N}]+/gu;

let macroValues = {}; // by name, for the prompt that is being built
let unquoted = []; // each text that it must not quote, with what may stand in its place

/** Have SillyTavern's macros use the values that `keepFromQuoting` sets. */
export function guardMacros() {
  const { macros } = SillyTavern.getContext();
  macros?.envBuilder?.registerProvider((environment) => Object.assign(environment.dynamicMacros, macroValues));
}

/** Let macros read the whole chat again. */
export function releaseMacros() {
  macroValues = {};
}

export function allowQuoting() {
  releaseMacros();
  unquoted = [];
}

/** Keep the prompt that is being built from quoting what is withheld. `sent` is its history, by place. */
export function keepFromQuoting(chat, sent, { left_out, reworded }, hasSecrets) {
  const readByMacros = Object.entries({
    lastmessage: chat.length - 1,
    lastusermessage: chat.findLastIndex((each) => each.is_user && !each.is_system),
    lastcharmessage: chat.findLastIndex((each) => !each.is_user && !each.is_system),
  });
  const isWithheld = (place) => left_out.includes(place) || (hasSecrets && !sent.has(place));
  const changed = readByMacros.filter(([, place]) => isWithheld(place) || place in reworded);
  macroValues = Object.fromEntries(changed.map(([name, place]) => [name, isWithheld(place) ? "" : reworded[place]]));

  const textAt = (place) => String(chat[place]?.mes ?? "");
  // The macros in a message may be filled in where it is quoted, so the parts between them are looked for too.
  const parts = left_out.flatMap((place) => [textAt(place), ...textAt(place).split(MACRO)]);
  const withheld = new Set([
    ...parts.filter((text) => text.trim().length >= SHORTEST_QUOTED),
    ...changed.filter(([, place]) => isWithheld(place)).map(([, place]) => textAt(place)),
  ]);
  const history = [...sent.values()].join("\n");
  unquoted = [
    ...[...withheld].map((text) => [text.trim(), ""]),
    ...Object.entries(reworded).map(([place, instead]) => [textAt(place).trim(), instead]),
  ]
    .filter(([text]) => text && !history.includes(text))
    .sort(([one], [other]) => other.length - one.length)
    .map(([text, instead]) => ({ text, instead, isLoose: !instead && !looseQuote(text, history)?.test(history) }));
}

/** Take what is withheld out of a finished request. */
export function cutQuotes(request) {
  const cut = (whole) => unquoted.reduce(withoutQuote, whole);
  for (const field of ["prompt", "input", "negative_prompt"]) {
    if (typeof request[field] === "string") request[field] = cut(request[field]);
  }
  for (const message of Array.isArray(request.prompt) ? request.prompt : []) {
    if (typeof message.content === "string") message.content = cut(message.content);
    for (const part of Array.isArray(message.content) ? message.content : []) part.text &&= cut(part.text);
  }
}

function withoutQuote(whole, { text, instead, isLoose }) {
  let rest = whole;
  for (const quote of isLoose ? [exactQuote, looseQuote] : [exactQuote]) {
    const pattern = quote(text, rest);
    if (pattern) rest = rest.replace(pattern, () => instead);
  }
  // A provider may refuse a message that is left empty.
  return rest === whole || rest.trim() ? rest : "…";
}

// A pattern for a text however it is spaced, or null if `whole` plainly lacks it.
function exactQuote(text, whole) {
  const words = text.split(/\s+/);
  if (!words.every((word) => whole.includes(word))) return null;
  const pattern = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("\\s+");
  return new RegExp(text.length < SHORTEST_QUOTED ? `(?<!\\p{L})${pattern}(?!\\p{L})` : pattern, "gu");
}

// The same for its words alone, in any case and with any punctuation or emphasis, as a regex script may leave them.
function looseQuote(text, whole) {
  const [words, lower] = [text.toLowerCase().match(WORD) ?? [], whole.toLowerCase()];
  if (words.join("").length < SHORTEST_QUOTED || !words.every((word) => lower.includes(word))) return null;
  return new RegExp(words.join("[\\s\\p{P}\\p{S}]*"), "giu");
}
