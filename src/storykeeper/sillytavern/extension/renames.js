// SillyTavern knows a card or a chat by its file, which a rename changes. It may do so with this extension off.
import { changeSettings, settings } from "./server.js";

/** A card's id: the file that it first had. */
export const cardId = (avatar) => settings().cardIds?.[avatar] ?? avatar;

export const onCardRenamed = (before, now) => moveCards([[before, now]]);

/** Follow the renames that no event told of, and note the marks of the cards in this cast. */
export function followCards(cast) {
  const { characters, timestampToMoment } = SillyTavern.getContext();
  // A rename keeps a card's date of creation. One that was never edited has none, but keeps its first chat's name.
  const marksOf = ({ create_date, chat }) => [timestampToMoment(create_date).valueOf() || null, chat || null];
  const marks = new Map(characters.map((card) => [card.avatar, marksOf(card)]));
  const noted = settings().cardMarks ?? {};
  const hasChanged = (file) => !isAlike(noted[file], marks.get(file));
  const [left, arrived] = [Object.keys(noted).filter(hasChanged), [...marks.keys()].filter(hasChanged)];
  const moves = left.flatMap((before) => {
    const to = arrived.filter((file) => isAlike(noted[before], marks.get(file)));
    const isSure = to.length === 1 && left.filter((file) => isAlike(noted[file], noted[before])).length === 1;
    return isSure ? [[before, to[0]]] : [];
  });
  if (moves.length) moveCards(moves);

  // A duplicate has its original's marks. It is noted too, or it would pass for that card once that is deleted.
  const watched = [...marks].filter(([, own]) => cast.some((file) => isAlike(marks.get(file), own)));
  const news = watched.filter(([file, own]) => String(noted[file]) !== String(own));
  if (news.length) changeSettings({ cardMarks: { ...settings().cardMarks, ...Object.fromEntries(news) } });
}

/** Whether SillyTavern still has the card with this id, or the chat with this name. */
export async function stillExists(name) {
  const { characters, groups, getRequestHeaders } = SillyTavern.getContext();
  const [owner, file] = name.split("/");
  const card = characters.find(({ avatar }) => cardId(avatar) === owner);
  if (file === undefined) return Boolean(card);
  if (!card) return Boolean(groups.find(({ id }) => id === owner)?.chats.some((each) => String(each) === file));
  const body = JSON.stringify({ avatar_url: card.avatar, simple: true });
  const answer = await fetch("/api/characters/chats", { method: "POST", headers: getRequestHeaders(), body });
  const chats = await answer.json();
  return !Array.isArray(chats) || chats.some(({ file_name }) => file_name === `${file}.jsonl`);
}

const isAlike = (one, other) => Boolean(one?.some((mark, at) => mark && mark === other?.[at]));

function moveCards(moves) {
  const [cardIds, cardMarks] = [{ ...settings().cardIds }, { ...settings().cardMarks }];
  const moved = moves.map(([before, now]) => [now, cardId(before), cardMarks[before]]);
  for (const [before] of moves) {
    cardIds[before] = `${before}#${Date.now()}`; // a card that takes the file left free is someone else
    delete cardMarks[before];
  }
  for (const [now, id, marks] of moved) [cardIds[now], cardMarks[now]] = [id, marks];
  changeSettings({ cardIds, cardMarks });
}
