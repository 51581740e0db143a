"""A chat: a handle that reads and writes the store on every call, so it is never out of date."""

import re
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

from storykeeper.api import upkeep
from storykeeper.api.arcs import Arcs
from storykeeper.api.cast import Cast
from storykeeper.api.facts import Facts
from storykeeper.api.lorebooks import Lorebooks
from storykeeper.api.memories import Memories
from storykeeper.api.presence import Presence
from storykeeper.api.scenes import Scenes
from storykeeper.api.state import State
from storykeeper.api.summaries import Summaries
from storykeeper.api.window import Window
from storykeeper.engine import Engine
from storykeeper.errors import Error, InvalidInput, NotFound, Notice
from storykeeper.facts import correcting
from storykeeper.facts.marking import CorrectionMarker
from storykeeper.history import lineage, writing
from storykeeper.history.characters import change_character
from storykeeper.history.writing import Names
from storykeeper.models.choice import DEFAULT
from storykeeper.models.embeddings import OnProgress
from storykeeper.prompt.build import build
from storykeeper.prompt.report import Prompt, Report
from storykeeper.prompt.why import Explanation
from storykeeper.recall import search
from storykeeper.recall.corpus import Corpus
from storykeeper.recall.search import Recalled
from storykeeper.replies import loading, parts, reports
from storykeeper.replies.asking import Replying
from storykeeper.replies.commands import carry_out
from storykeeper.replies.stream import Reply
from storykeeper.store import chats, messages, summaries
from storykeeper.store.changes import LAST_NUMBER
from storykeeper.story import commands
from storykeeper.story.chats import ChatInfo, MessageRecord, Mode
from storykeeper.story.messages import Attachment, Message, Version
from storykeeper.story.settings import Settings, parse_options
from storykeeper.story.text import clean_name, clean_text
from storykeeper.story.visibility import USER, Reader, reply_audience
from storykeeper.transfer import exporting
from storykeeper.transfer.exporting import Format

_LONGEST_BARE_ANSWER = 30  # characters
_LONE_SLASH = re.compile(r"\s*[/／](?!/)(\w*)")


@dataclass(frozen=True, slots=True)
class Sent:
    """What became of a line that the player typed."""

    message: Message | None
    """None for a command that leaves no message, such as /undo."""
    notice: str = ""
    """What its commands did, to be shown to the player."""


class Chat:
    """One chat. It reads and writes the store on every call, so it is never out of date."""

    def __init__(self, engine: Engine, chat_id: str) -> None:
        self._engine = engine
        self._replying = Replying(engine, chat_id)
        self.id = chat_id
        """The chat's id, which never changes."""
        self.cast = Cast(engine, chat_id)
        """Who is in it, what they know, and whose turn it is."""
        self.facts = Facts(engine, chat_id)
        """Its corrections and preferences."""
        self.scenes = Scenes(engine, chat_id)
        """Its closed scenes, with their recaps."""
        self.presence = Presence(engine, chat_id)
        """Who missed which messages of a scene."""
        self.summaries = Summaries(engine, chat_id)
        """Its summary entries, days, weeks and merges."""
        self.state = State(engine, chat_id)
        """What is true in it now."""
        self.arcs = Arcs(engine, chat_id)
        """Its named stretches, to which a fact can be limited."""
        self.lorebooks = Lorebooks(engine, chat_id)
        """The lorebooks that it uses."""
        self.memories = Memories(engine, chat_id)
        """What recall can find in it."""
        self.upkeep = upkeep.Upkeep(engine, chat_id)
        """The memory work that is due, what it costs, and what is wrong."""
        self.window = Window(engine, chat_id)
        """Where the messages that are sent word for word begin."""

    def __repr__(self) -> str:
        return f"<Chat {self.id}>"

    # --- The chat itself ---

    @property
    def title(self) -> str:
        """The name that it is listed by."""
        return self._engine.info(self.id).title

    @property
    def mode(self) -> Mode:
        """The kind of chat: "roleplay", "conversation" or "game"."""
        return self._engine.info(self.id).mode

    @property
    def settings(self) -> Settings:
        """Its settings as they now stand. `configure` changes them."""
        return self._engine.info(self.id).settings

    @property
    def revision(self) -> int:
        """A number that grows whenever the chat or its memory changes, in any process."""
        return self._engine.info(self.id).revision

    def rename(self, title: str) -> None:
        """Change the chat's title."""
        with self._engine.changing(self.id) as (db, _):
            chats.change(db, self.id, affects_story=False, title=clean_name(title))

    def configure(self, /, **values: Any) -> Settings:
        """Change some settings, all or none. `None` restores a setting's default.

        A persona that has no description keeps `persona` as its own, for later stories.
        """
        models = self._engine.models()
        with self._engine.changing(self.id) as (db, chat):
            settings = parse_options(Settings, chat.settings.model_dump(exclude_defaults=True) | values)
            if values.get("connection"):
                models.named(values["connection"])
            if values.get("helper") not in (None, "none"):
                models.named(values["helper"])
            if values.get("decision_model") and settings.decision_model not in (None, DEFAULT):
                models.named(values["decision_model"])
            if values.get("embeddings"):
                models.embedder_named(values["embeddings"])
            chats.change(db, self.id, settings=settings)
            persona = chat.user.character
            if values.get("persona") and not (persona.description or persona.deleted):
                change_character(db, persona, description=settings.persona)
            moved = (settings.rollover_hour, settings.time_zone) != (
                chat.settings.rollover_hour,
                chat.settings.time_zone,
            )
            if moved and any(each.kind == "day" for each in summaries.load(db, self.id)):
                warnings.warn(
                    "The days already summarised keep the old hour and time zone.", Notice, stacklevel=2
                )
        return settings

    def branch(self, number: int, *, title: str | None = None) -> "Chat":
        """A new story that shares this one up to and including a message, without those who joined later."""
        return Chat(self._engine, lineage.branch_by_degrees(self._engine.database, self.id, number, title))

    def sequel(self, *, title: str | None = None) -> "Chat":
        """An empty chat that goes on with this story and can recall it, up to now."""
        loading.on_posting(self._engine, self.id)  # no later reply here will settle who heard the last one
        with self._engine.database.write() as db:
            return Chat(self._engine, lineage.sequel(db, chats.load(db, self.id), title).id)

    def export(
        self, path: str | PathLike[str], format: Format | None = None, *, overwrite: bool = False
    ) -> None:
        """Write SillyTavern's format to a .jsonl file, and an archive with all memory to any other."""
        exporting.export(self._engine.database, self.id, Path(path), format, overwrite=overwrite)

    # --- The transcript ---

    def add(
        self,
        speaker: str,
        text: str,
        at: datetime | None = None,
        *,
        hidden_from: Names | None = None,
        whisper_to: Names | None = None,
        off_record: bool = False,
        attachments: Iterable[Attachment] = (),
        reasoning: str = "",
    ) -> Message:
        """Add a message. A new speaker joins the cast. What is off the record reaches no model.

        A command in the user's message takes effect. A character's message that follows their `prompt` is a
        reply, and so answers a whisper in a whisper unless it is given an audience. `hidden_from=[]` is public.

        With `auto_visibility`, the user's message waits, for a limited time, to be told who is elsewhere.
        """
        version = writing.version(text, reasoning, attachments)
        with self._engine.changing(self.id) as (db, chat):
            audience = writing.audience(chat, hidden_from, whisper_to, off_record)
            by = writing.speaker(db, chat, speaker)
            if by.character.kind != "persona":
                version = writing.with_thinking_apart(version)
            else:
                text, audience = commands.as_stored(chat, version.text, audience)
                version = replace(version, text=text)
            is_reply = (chat.id, by.id) in self._engine.answers_previewed
            if is_reply and hidden_from is None and whisper_to is None:
                answering = reply_audience(chat, Reader((by.id,)), messages.newest_first(db, chat.id))
                audience = replace(answering, off_record=off_record)
            message = writing.append(db, chat, by, version, at=at, audience=audience)
            correcting.after_adding(db, chat, message)
        if not message.audience.is_restricted:
            self._engine.answers_previewed.discard((self.id, message.speaker_id))
        if message.role == "user" and (command := commands.whole_command(message.text)):
            carry_out(self._engine, self.id, command)
        if message.role == "user" and message.audience_by == "pending":
            loading.on_posting(self._engine, self.id)
            return self.message(message.number)
        return message

    def say(
        self,
        text: str,
        *,
        hidden_from: Names | None = None,
        whisper_to: Names | None = None,
        attachments: Iterable[Attachment] = (),
    ) -> Message:
        """Add the user's turn. One that only answers a question of Storykeeper's is put off the record."""
        asked = {(question.id, question.kind) for question in self.facts.questions()}
        message = self.add(
            self.cast.user.id, text, hidden_from=hidden_from, whisper_to=whisper_to, attachments=attachments
        )
        if len(text) >= _LONGEST_BARE_ANSWER or asked <= {(q.id, q.kind) for q in self.facts.questions()}:
            return message
        corrects = any(fact.number == message.number for fact in self.facts.current())
        return message if corrects else self.set_audience(message.number, off_record=True)

    def send(
        self,
        text: str,
        *,
        hidden_from: Names | None = None,
        whisper_to: Names | None = None,
        attachments: Iterable[Attachment] = (),
    ) -> Sent:
        """Take a line as the player typed it: their turn, commands, or both.

        Unlike `say`, it refuses any slash that starts no command, and tells what a command did.
        """
        text = clean_text(text)
        story, given = commands.commands_apart(text)
        if not commands.find_commands(text) and (slash := _LONE_SLASH.match(text)):
            raise commands.unknown_command(slash[1])
        if unknown := [each.name for each in given if each.name not in commands.USAGE]:
            raise commands.unknown_command(unknown[0])
        say = partial(self.say, hidden_from=hidden_from, whisper_to=whisper_to)
        message = say(story if given else text, attachments=attachments) if story or not given else None
        notices: list[str] = []
        for command in given:
            try:
                if command.name in commands.FACT_COMMANDS:
                    stored = say(command.written, attachments=() if message else attachments)
                    message = message or stored
                else:
                    notices.append(carry_out(self._engine, self.id, command))
            except Error as error:
                if not (message or notices):
                    raise
                notices.append(str(error))  # the rest is done, and must not be sent again
        return Sent(message, " ".join(notices))

    def messages(
        self, *, before: int | None = None, limit: int | None = None, set_aside: bool = False
    ) -> list[Message]:
        """The messages in order: all, or the newest `limit` of those before a number.

        `set_aside` includes those that a front end has stopped sending through the proxy.
        """
        if limit is not None and not 0 <= limit <= LAST_NUMBER:
            raise InvalidInput(f"limit must be from 0 to {LAST_NUMBER}.")
        with self._engine.database.read() as db:
            last = LAST_NUMBER if before is None else before - 1
            return messages.load(db, chats.load(db, self.id).id, 1, last, limit, set_aside=set_aside)

    def message(self, number: int) -> Message:
        """Return the message with this number, or raise `NotFound`."""
        with self._engine.database.read() as db:
            return messages.one(db, self.id, number)

    def versions(self, number: int) -> list[Version]:
        """Every wording of a message. `message.version` is the place of the active one."""
        with self._engine.database.read() as db:
            return list(messages.record(db, self.id, number).versions)

    def version_counts(self, first: int, last: int) -> dict[int, int]:
        """Return how many versions each message of a range has, by its number."""
        with self._engine.database.read() as db:
            return messages.version_counts(db, self.id, first, last)

    def reply_parts(self, number: int) -> list[int]:
        """Return the numbers of a split reply's messages, up to this one. For any other message, just its own."""
        with self._engine.database.read() as db:
            return parts.numbers_through(db, self.id, number)

    def edit(self, number: int, text: str) -> Message:
        """Give a message a new wording. The old one stays as an inactive version."""
        with self._engine.changing(self.id) as (db, chat):
            before = messages.record(db, self.id, number)
            after = writing.edited(before, text)
            if before.role == "user" and any(each.is_secret for each in commands.find_commands(text)):
                text, audience = commands.as_stored(chat, text, before.audience)
                after = writing.addressed(writing.edited(before, text), audience)
            message = writing.rewrite(db, self.id, before, after)
            if message.version != before.active:
                correcting.after_editing(db, chat, message)
        return message

    def choose_version(self, number: int, index: int) -> Message:
        """Make one of a message's versions the active one. `index` counts from 0."""
        return self._rewrite(number, lambda record, _: writing.choosing(record, index))

    def delete(self, number: int) -> None:
        """Erase a message and all that was made from it. Its number is never used again."""
        with_facts = self._engine.states_facts(self.id, number)
        with self._engine.changing(self.id, erasing=True, with_facts=with_facts) as (db, _):
            messages.remove(db, self.id, number)

    def delete_version(self, number: int, index: int) -> Message:
        """Erase one of a message's versions, unless it is the only one. `index` counts from 0."""
        with_facts = self._engine.states_facts(self.id, number)
        with self._engine.changing(self.id, erasing=True, with_facts=with_facts) as (db, _):
            return writing.remove_version(db, self.id, number, index)

    def hide(self, number: int, names: Names | None = None) -> Message:
        """Hide a message from some characters, or from all who are in the chat now."""
        return self._rewrite(number, lambda record, chat: writing.hiding(record, chat, names))

    def unhide(self, number: int, names: Names | None = None) -> Message:
        """Undo hiding, for some characters or all. To widen a whisper, use `set_audience`."""
        return self._rewrite(number, lambda record, chat: writing.showing(record, chat, names))

    def set_audience(
        self,
        number: int,
        *,
        hidden_from: Names | None = None,
        whisper_to: Names | None = None,
        off_record: bool = False,
    ) -> Message:
        """Replace a message's audience. A whisper also excludes whoever joins later."""
        return self._rewrite(
            number,
            lambda record, chat: writing.addressed(
                record, writing.audience(chat, hidden_from, whisper_to, off_record)
            ),
        )

    def archive(self, number: int, archived: bool = True) -> Message:
        """Take a message out of the live window. It can still be recalled."""
        # Upkeep is left asleep until the next turn, so that several in a row are summarised in one request.
        with self._engine.database.write() as db:
            before = messages.record(db, chats.load(db, self.id).id, number)
            return writing.rewrite(db, self.id, before, replace(before, archived=archived))

    def pin(self, number: int, pinned: bool = True) -> Message:
        """Always send a message, to those who may see it."""
        return self._rewrite(number, lambda record, _: replace(record, pinned=pinned))

    def _rewrite(self, number: int, change: Callable[[MessageRecord, ChatInfo], MessageRecord]) -> Message:
        with self._engine.changing(self.id) as (db, chat):
            before = messages.record(db, self.id, number)
            return writing.rewrite(db, self.id, before, change(before, chat))

    # --- Memory ---

    def prepare(self, progress: OnProgress | None = None) -> None:
        """Do or resume all upkeep that is due. What fails is logged, and listed by `upkeep.health()`."""
        upkeep.prepare(self._engine, self.id, progress)

    def recall(self, query: str, *, reader: str | None, budget: int | None = None) -> Recalled:
        """Search the whole story for what a character may remember. With `None`, the user, who sees all."""
        if budget is not None and budget < 0:
            raise InvalidInput("A budget cannot be negative.")
        loaded = self._engine.load_story(self.id)
        chat = loaded.transcript.chat
        who = USER if reader is None else Reader((chat.member(reader).id,))
        corpus = Corpus(loaded.story, who, CorrectionMarker(loaded.ledger.standing(who), chat).in_message)
        budget = chat.settings.memory_budget if budget is None else budget
        return search.recall(corpus, clean_text(query), loaded.meaning, budget)

    def prompt(self, reader: str | None = None) -> Prompt:
        """The prompt that a reply would be asked with now. It calls no chat model and changes nothing."""
        loaded = self._engine.load_story(self.id)
        voice = reports.voice(loaded.chronicle, reader)
        if reports.reply_audience_of(loaded, voice).is_restricted:
            repliers = (member for member in voice.members if member.character.kind == "character")
            self._engine.answers_previewed.update((self.id, member.id) for member in repliers)
        return build(loaded, voice, "reply")

    def report(self, number: int | None = None) -> Report:
        """What went into the prompt for a reply; by default, the latest."""
        with self._engine.database.read() as db:
            return reports.REPORTS.validate_python(reports.saved_reply(db, self.id, number).report)

    def request(self, number: int | None = None) -> dict[str, Any]:
        """The exact request behind a recent reply."""
        with self._engine.database.read() as db:
            if (request := reports.saved_reply(db, self.id, number).request) is None:
                raise NotFound("That request is no longer kept: it is old, or it quoted a deleted message.")
        return request

    def why(self, phrase: str, number: int | None = None, *, reader: str | None = None) -> Explanation:
        """Why a reply, by default the latest, did not know something; or why a reader's next would not."""
        return reports.why(self._engine, self.id, clean_text(phrase), number, reader)

    # --- Replies ---

    def reply(
        self, reader: str | None = None, *, hidden_from: Names | None = None, whisper_to: Names | None = None
    ) -> Reply:
        """Stream a reply from a character, or from whoever's turn it is, and save it.

        An answer to a whisper is a whisper among the same people, unless it is given an audience.
        """
        return self._replying.reply(reader, hidden_from, whisper_to)

    def regenerate(self, number: int | None = None, *, whole: bool = False) -> Reply:
        """Stream another version of a reply, by default the last, from only what came before it.

        With `whole`, the earlier parts of a split reply get new versions too. Any left over go off the record.
        """
        return self._replying.regenerate(number, whole=whole)

    def continue_reply(self, number: int | None = None) -> Reply:
        """Stream more of a reply, by default the last, and save it as part of that message."""
        return self._replying.continue_reply(number)

    def draft(self) -> Reply:
        """Stream a suggestion for the user's next message. Nothing is saved."""
        return self._replying.draft()
