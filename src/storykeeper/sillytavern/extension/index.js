// Storykeeper for SillyTavern. It reports the chat and shows the answers; every rule is in the server.
import { openChat } from "./chat.js";
import { addCommands } from "./commands.js";
import { beforeGeneration, clearMemory, finishPrompt, markForProxy } from "./generation.js";
import { addButtons, showLabels } from "./messages.js";
import { introduce, leaveChat, tellOfFacts, tellOfHealth, tellOfOutage } from "./notices.js";
import { closePanel, onPanelMessage } from "./panel.js";
import { guardMacros, releaseMacros } from "./quotes.js";
import { onCardRenamed } from "./renames.js";
import { settings } from "./server.js";
import { addSettings } from "./settings.js";
import { latest, sync } from "./sync.js";

const SETTLE_MS = 400;
const SECOND_LOOK_MS = 20_000; // by when the helper has usually read a correction

const { eventSource, eventTypes } = SillyTavern.getContext();
let soon;
let later;
let loaded = null; // the chat whose messages SillyTavern has finished loading

// Between generations, so that a turn has little to send and memory work starts while the player reads.
async function catchUp() {
  const { chat, streamingProcessor } = SillyTavern.getContext();
  document.body.classList.toggle("storykeeper-off", !settings().enabled);
  const isStreaming = streamingProcessor && !streamingProcessor.isFinished && !streamingProcessor.isStopped;
  // While SillyTavern changes or reloads a chat, it has the new one's name, and no messages or the old one's.
  const isLoaded = chat.length > 0 && loaded && loaded.name === openChat()?.name;
  // A greeting that was only looked at is no story yet.
  const hasBegun = latest() || chat.some((each) => each.is_user);
  if (!settings().enabled || !isLoaded || !hasBegun || isStreaming) return;
  try {
    const { chat: id } = await sync();
    await introduce(id);
    await tellOfFacts(id);
  } catch (error) {
    tellOfOutage(error);
  }
}

async function lookAgain() {
  const chat = settings().enabled && latest()?.chat;
  if (chat) await Promise.all([tellOfFacts(chat), tellOfHealth(chat)]).catch(tellOfOutage);
}

function catchUpSoon() {
  clearTimeout(soon);
  clearTimeout(later);
  soon = setTimeout(catchUp, SETTLE_MS);
  later = setTimeout(lookAgain, SECOND_LOOK_MS);
}

function onChatChanged() {
  loaded = openChat();
  clearMemory();
  closePanel();
  leaveChat();
  catchUpSoon();
}

globalThis.storykeeperBeforeGeneration = beforeGeneration;
addCommands();
addButtons();
guardMacros();
addSettings(catchUp);
addEventListener("message", onPanelMessage);
eventSource.on(eventTypes.CHAT_CHANGED, onChatChanged);
eventSource.on(eventTypes.CHARACTER_RENAMED, onCardRenamed);
eventSource.on(eventTypes.GENERATE_AFTER_DATA, finishPrompt);
eventSource.on(eventTypes.CHAT_COMPLETION_SETTINGS_READY, markForProxy);
eventSource.on(eventTypes.MORE_MESSAGES_LOADED, showLabels);
for (const name of ["CHAT_COMPLETION_SETTINGS_READY", "GENERATION_STOPPED", "GENERATION_ENDED"]) {
  eventSource.on(eventTypes[name], releaseMacros);
}
for (const name of [
  "FILE_ATTACHMENT_DELETED",
  "MESSAGE_FILE_EMBEDDED",
  "GENERATION_ENDED",
  "MESSAGE_SENT",
  "MESSAGE_RECEIVED",
  "MESSAGE_UPDATED",
  "MESSAGE_SWIPED",
  "MESSAGE_DELETED",
]) {
  eventSource.on(eventTypes[name], catchUpSoon);
}
