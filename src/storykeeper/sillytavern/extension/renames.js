// SillyTavern knows a card or a chat by its file, which a rename changes. Renames are kept in its settings,
// so that Storykeeper learns of them whenever it next sees the chat.
import { changeSettings, settings } from "./server.js";

/** A card's id: the file that it first had. */
export const cardId = (avatar) => settings().cardIds?.[avatar] ?? avatar;

/** The names that a chat had before this one. */
export const formerNames = (name) => settings().formerNames?.[name] ?? [];

export function onCardRenamed(before, now) {
  // A card that takes the file left free is someone else.
  const successor = `${before}#${Date.now()}`;
  changeSettings({ cardIds: { ...settings().cardIds, [before]: successor, [now]: cardId(before) } });
}

export function onChatRenamed({ avatarId, groupId, oldFileName, newFileName }) {
  const owner = groupId || cardId(avatarId);
  const [before, now] = [oldFileName, newFileName].map((file) => `${owner}/${file.replace(/\.jsonl$/, "")}`);
  const all = { ...settings().formerNames, [now]: [...formerNames(before), before] };
  delete all[before];
  changeSettings({ formerNames: all });
}
