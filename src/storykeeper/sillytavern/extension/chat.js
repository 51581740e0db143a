// SillyTavern's open chat, in the terms of Storykeeper's sync route. Nothing here changes it.
import { cardId, followCards } from "./renames.js";

const fingerprints = new WeakMap(); // so that a turn does not read a long chat's text again

/** Who and where the open chat is, or null if none is open. */
export function openChat() {
  const tavern = SillyTavern.getContext();
  const group = tavern.groups.find((each) => each.id === tavern.groupId);
  const cards = group
    ? group.members.map((avatar) => tavern.characters.find((each) => each.avatar === avatar))
    : [tavern.characters[tavern.characterId]];
  const cast = cards.filter(Boolean);
  if (!tavern.chatId || !cast.length) return null;
  followCards(cast.map(({ avatar }) => avatar));
  const owner = group ? group.id : cardId(cast[0].avatar);
  const { integrity, main_chat: parent } = tavern.chatMetadata;
  const name = `${owner}/${tavern.chatId}`;
  const label = group ? group.name : cast[0].name;
  return {
    key: integrity ?? name,
    name,
    title: (tavern.chatId.includes(label) ? tavern.chatId : `${label} - ${tavern.chatId}`).slice(0, 200),
    parent: parent ? `${owner}/${parent}` : "",
    is_group: Boolean(group),
    user: { name: tavern.name1, description: tavern.powerUserSettings.persona_description ?? "" },
    characters: cast.map(({ avatar, name, description = "", personality = "", scenario = "" }) => {
      return { id: cardId(avatar), name, description, personality, scenario };
    }),
  };
}

/** The id of the card whose turn it is. */
export function speakerId() {
  const { characters, characterId } = SillyTavern.getContext();
  return cardId(characters[characterId]?.avatar ?? "");
}

/** Each message's id, hash and hidden flag, with what it said at this moment. */
export const listMessages = () => SillyTavern.getContext().chat.map(listed);

export async function contentOf({ role, speaker, avatar, text, date, files }) {
  const at = SillyTavern.getContext().timestampToMoment(date);
  return {
    role,
    speaker,
    speaker_id: cardId(avatar),
    text: role === "note" ? "" : text,
    at: at.isValid() ? at.toISOString() : null,
    attachments: role === "note" || !files ? undefined : await Promise.all(JSON.parse(files).map(documentOf)),
  };
}

// SillyTavern keeps the text of any document, a PDF's too, in a file of its own. That may have been deleted.
async function documentOf([name, url, text]) {
  if (text || !url || new URL(url, location.href).origin !== location.origin) return { name, text };
  const answer = await fetch(url, { headers: SillyTavern.getContext().getRequestHeaders() });
  if (!answer.ok && answer.status !== 404) throw new Error(`SillyTavern could not read ${name}.`);
  return { name, text: answer.ok ? await answer.text() : "" };
}

function filesOf({ extra }) {
  const files = Array.isArray(extra?.files) ? extra.files : [];
  const described = files.map((each) => [each?.name, each?.url, each?.text].map((field) => String(field ?? "")));
  return described.length ? JSON.stringify(described) : "";
}

function listed(message) {
  const now = {
    role: roleOf(message),
    speaker: String(message.name ?? ""),
    avatar: String(message.original_avatar ?? ""),
    text: String(message.mes ?? ""),
    files: filesOf(message),
    date: message.send_date ?? "",
    hidden: Boolean(message.is_system),
  };
  const before = fingerprints.get(message);
  if (before && Object.keys(now).every((field) => now[field] === before[field])) return before;
  now.id = `${now.role[0]}${now.date}`;
  now.hash = fingerprint(`${now.role}\n${now.speaker}\n${now.text}${now.files}`);
  fingerprints.set(message, now);
  return now;
}

function roleOf({ is_user, is_system, extra }) {
  if (extra?.type === "narrator") return "narration";
  if (extra?.type === "comment" || extra?.tool_invocations || (is_system && extra?.type)) return "note";
  return is_user ? "user" : "character";
}

// Two rounds of FNV-1a with different primes. The browser's own digests need HTTPS.
function fingerprint(text) {
  let one = 0x811c9dc5;
  let other = text.length;
  for (let at = 0; at < text.length; at++) {
    one = Math.imul(one ^ text.charCodeAt(at), 0x01000193);
    other = Math.imul(other ^ text.charCodeAt(at), 0x5bd1e995) ^ (other >>> 15);
  }
  return `${(one >>> 0).toString(36)}.${(other >>> 0).toString(36)}`;
}
