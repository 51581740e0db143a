// Macros such as {{lastUserMessage}} read the stored chat, so a finished prompt can quote what its history lacks.

const SHORTEST_QUOTED = 12; // characters; a shorter text could be anybody's words

/** Each text that a prompt must not quote, with what may stand in its place. `sent` is its history, by place. */
export function unquotable(chat, sent, { left_out, reworded }, hasSecrets) {
  const readByMacros = [
    chat.length - 1,
    chat.findLastIndex((each) => each.is_user && !each.is_system),
    chat.findLastIndex((each) => !each.is_user && !each.is_system),
  ];
  const withheld = [
    ...left_out.filter((place) => chat[place]?.mes?.length >= SHORTEST_QUOTED),
    ...readByMacros.filter((place) => left_out.includes(place) || (hasSecrets && !sent.has(place))),
  ];
  const history = [...sent.values()].join("\n");
  return [...withheld.map((place) => [place, ""]), ...Object.entries(reworded)]
    .map(([place, instead]) => [String(chat[place]?.mes ?? "").trim(), instead])
    .filter(([text]) => text && !history.includes(text))
    .sort(([one], [other]) => other.length - one.length);
}

/** Take those texts out of a finished request, however they are spaced. */
export function cutQuotes(request, texts) {
  const cut = (whole) => texts.reduce(withoutQuote, whole);
  for (const field of ["prompt", "input", "negative_prompt"]) {
    if (typeof request[field] === "string") request[field] = cut(request[field]);
  }
  for (const message of Array.isArray(request.prompt) ? request.prompt : []) {
    if (typeof message.content === "string") message.content = cut(message.content);
    for (const part of Array.isArray(message.content) ? message.content : []) part.text &&= cut(part.text);
  }
}

function withoutQuote(whole, [text, instead]) {
  const words = text.split(/\s+/);
  if (!words.every((word) => whole.includes(word))) return whole;
  const pattern = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&")).join("\\s+");
  const bounded = text.length < SHORTEST_QUOTED ? `(?<!\\p{L})${pattern}(?!\\p{L})` : pattern;
  // A provider may refuse a message that is left empty.
  const rest = whole.replace(new RegExp(bounded, "gu"), () => instead);
  return rest.trim() ? rest : "…";
}
