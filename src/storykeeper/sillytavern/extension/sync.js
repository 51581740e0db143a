// Telling Storykeeper what has changed. It says what it lacks, so whatever was missed is caught up the same way.
import { contentOf, listMessages, openChat, speakerId } from "./chat.js";
import { stillExists } from "./renames.js";
import { call, changeSettings, settings } from "./server.js";

const MOST_TRIES = 4; // the changes, the whole list, the missing texts, and which cards still exist

let last = null; // what the server last acknowledged
let queue = Promise.resolve();
const listeners = [];

/** Have a function called with every answer, whoever asked and however late it comes. */
export const onAnswer = (listener) => listeners.push(listener);

/** The server's latest answer about the open chat, if there is one. */
export const latest = () => (last && last.name === openChat()?.name ? last.answer : null);

/** Sync the open chat as it is now. Updates go one at a time, and a generation's may be given up meanwhile. */
export function sync(generation, signal) {
  const chat = openChat();
  if (!chat) return Promise.reject(new Error("Open a chat first."));
  const messages = listMessages();
  const asked = generation && { ...generation, speaker_id: speakerId() };
  const sent = queue.then(() => send(chat, messages, signal?.aborted ? undefined : asked));
  queue = sent.catch(() => {});
  return sent;
}

/** Whether the open chat had secrets when Storykeeper last saw it or its parent, or may have got one since. */
export function mayHaveSecrets() {
  const { key, name, parent, is_group } = openChat();
  const secretCommand = is_group ? /[/／] ?(whisper|hide)/i : /[/／] ?hide/i;
  return (
    [key, name, parent].some((each) => settings().secretive[each]) ||
    SillyTavern.getContext().chat.some(({ is_user, mes }) => is_user && secretCommand.test(mes))
  );
}

async function send(chat, messages, generation) {
  const known = last?.name === chat.name && last.key === chat.key ? last : null;
  const cards = JSON.stringify([chat.user, chat.characters]);
  const names = { user: { name: chat.user.name }, characters: chat.characters.map(({ id, name }) => ({ id, name })) };
  let unchanged = known ? sharedStart(known.messages, messages) : 0;
  let wanted = known ? newSince(known.messages, messages, unchanged) : [];
  const [contents, exists] = [new Map(), {}];

  for (let tries = 0; tries < MOST_TRIES; tries++) {
    for (const place of wanted) contents.set(place, await contentOf(messages[place]));
    const answer = await call("POST", "/sync", {
      ...chat,
      ...(unchanged && known.cards === cards && names),
      version: known?.answer.version,
      unchanged,
      messages: messages.slice(unchanged).map(({ id, hash, hidden }, at) => {
        return { id, hash, hidden, content: contents.get(unchanged + at) };
      }),
      exists,
      generation,
    });
    if (answer.chat) {
      last = { name: chat.name, key: chat.key, messages, cards, answer };
      noteSecrets(chat, answer.has_secrets);
      for (const listener of listeners) listener(answer);
      return answer;
    }
    if (answer.needs_list) unchanged = 0;
    wanted = answer.needs_content;
    for (const name of answer.asks_about) exists[name] = await stillExists(name);
  }
  throw new Error("This chat is being changed in another window too.");
}

const identity = ({ id, hash }) => `${id} ${hash}`;

function sharedStart(before, now) {
  const differs = (each, at) =>
    each.id !== before[at]?.id || each.hash !== before[at].hash || each.hidden !== before[at].hidden;
  const first = now.findIndex(differs);
  return first < 0 ? now.length : first;
}

function newSince(before, now, start) {
  const had = new Set(before.slice(start).map(identity));
  return now.slice(start).flatMap((each, at) => (had.has(identity(each)) ? [] : [start + at]));
}

// Kept in SillyTavern, since it is needed when Storykeeper is away.
function noteSecrets({ key, name }, hasSecrets) {
  const { secretive } = settings();
  if ([key, name].every((each) => Boolean(secretive[each]) === hasSecrets)) return;
  for (const each of [key, name]) {
    if (hasSecrets) secretive[each] = true;
    else delete secretive[each];
  }
  changeSettings({ secretive });
}
