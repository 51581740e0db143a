// Slash commands. Their message numbers are SillyTavern's.
import { explainReply } from "./messages.js";
import { tellOfFacts } from "./notices.js";
import { openPanel } from "./panel.js";
import { call } from "./server.js";
import { sync } from "./sync.js";
import { attempt, toast } from "./toasts.js";

const COMMANDS = {
  remember: { takes: "a fact", help: "Save a fact.", run: passedOn("remember") },
  correct: { takes: "a fact", help: "Put a fact right.", run: passedOn("correct") },
  prefer: { takes: "a wish", help: "Say how replies should be written.", run: passedOn("prefer") },
  forget: { takes: "words", help: "Drop the fact that has these words.", run: passedOn("forget") },
  facts: { help: "Show the facts in force.", run: () => openPanel({ show: "facts" }) },
  "undo-fact": { help: "Take back the latest fact.", run: passedOn("undo") },
  "end-scene": { help: "End the scene here.", run: passedOn("scene") },
  whisper: { takes: "Name, Name: text", help: "Say something that only they hear.", run: whisper },
  "hide-from": {
    takes: "12-14 Name, Name",
    help: "Hide messages from some characters, or from all.",
    run: hiding(true),
  },
  "unhide-from": { takes: "12-14 Name, Name", help: "Let them know after all.", run: hiding(false) },
  why: { takes: "a reply's number", help: "Show what a reply remembered, and why not more.", run: why },
  memory: { help: "Open the memory panel.", run: () => openPanel() },
};

export function addCommands() {
  const { SlashCommandParser, SlashCommand, SlashCommandArgument, ARGUMENT_TYPE } = SillyTavern.getContext();
  for (const [name, { takes, help, run }] of Object.entries(COMMANDS)) {
    const argument = { description: takes, typeList: [ARGUMENT_TYPE.STRING] };
    SlashCommandParser.addCommandObject(
      SlashCommand.fromProps({
        name,
        helpString: `Storykeeper: ${help}`,
        unnamedArgumentList: takes ? [SlashCommandArgument.fromProps(argument)] : [],
        callback: async (_, typed) => (await attempt(() => keepingOnFailure(name, String(typed ?? ""), run))) ?? "",
      }),
    );
  }
}

// SillyTavern has emptied the box by now, and what the player typed must not be lost.
async function keepingOnFailure(name, typed, run) {
  try {
    return await run(typed.trim());
  } catch (error) {
    const box = document.getElementById("send_textarea");
    box.value ||= `/${name} ${typed}`;
    throw error;
  }
}

function passedOn(name) {
  return async (argument) => {
    const { chat } = await sync();
    const { notice } = await call("POST", `/chats/${chat}/sync/command`, { name, argument });
    if (notice) toast(notice);
    await tellOfFacts(chat);
    return notice;
  };
}

// It goes into the chat as a command in brackets, which every door of Storykeeper reads as a whisper.
async function whisper(typed) {
  const { SlashCommandParser, groupId } = SillyTavern.getContext();
  const { chat } = await sync();
  const text = `(/whisper ${typed})`;
  const listeners = await call("POST", `/chats/${chat}/sync/listeners`, { text });
  await SlashCommandParser.commands.send.callback({}, text);
  const { members } = await sync();
  if (!groupId) return askInTurn([""]);
  // Storykeeper may know a listener by another name, so each is asked by their place in the group.
  const { groups, characters } = SillyTavern.getContext();
  const avatars = groups.find(({ id }) => id === groupId).members;
  const withCards = avatars.filter((avatar) => characters.some((each) => each.avatar === avatar));
  const places = listeners.map((name) => avatars.indexOf(withCards[members.indexOf(name)]));
  await askInTurn(places.filter((place) => place >= 0).map(String));
}

// Each /trigger empties the box, where the player may have begun their next message.
async function askInTurn(members) {
  const box = document.getElementById("send_textarea");
  for (const member of members) {
    const draft = box.value;
    try {
      await SillyTavern.getContext().SlashCommandParser.commands.trigger.callback({ await: "true" }, member);
    } finally {
      box.value = draft + box.value;
      box.dispatchEvent(new Event("input", { bubbles: true }));
    }
  }
}

function hiding(hidden) {
  return async (typed) => {
    const [, first, last = first, listed] = /^#?(\d+)(?:\s*-\s*#?(\d+))?(?:\s+(.*))?$/s.exec(typed) ?? [];
    if (first === undefined) throw new Error("Give message numbers and any names, as in 12-14 Kaito.");
    const names = listed?.split(",").map((name) => name.trim());
    await call("POST", `/chats/${(await sync()).chat}/sync/hide`, {
      first: Number(first),
      last: Number(last),
      names,
      hidden,
    });
    await sync();
    const range = first === last ? `#${first}` : `#${first}–${last}`;
    toast(`${hidden ? "Hidden" : "No longer hidden"} from ${names?.join(", ") ?? "everyone"}: ${range}.`);
  };
}

function why(typed) {
  const latestReply = SillyTavern.getContext().chat.findLastIndex((each) => !each.is_user && !each.is_system);
  return explainReply(typed ? Number(typed.replace("#", "")) : latestReply);
}
