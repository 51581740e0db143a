"""Asking the model for a new reply, another version, a continuation or a draft, and saving what comes."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import reduce

from storykeeper.engine import Engine
from storykeeper.errors import InvalidInput
from storykeeper.history import takes, writing
from storykeeper.history.loaded import LoadedStory
from storykeeper.history.writing import Names
from storykeeper.models.chat import Request
from storykeeper.models.counting import corrected_scale
from storykeeper.prompt.build import build
from storykeeper.prompt.instructions import Task, Voice
from storykeeper.prompt.report import Report
from storykeeper.replies import loading, parts, reports
from storykeeper.replies.stream import Reply
from storykeeper.store import chats, messages, replies
from storykeeper.store.database import Db
from storykeeper.store.replies import SavedReply
from storykeeper.story.chats import ChatInfo
from storykeeper.story.messages import EVERYONE, Audience, Message, Role, Version
from storykeeper.story.ranges import covers
from storykeeper.story.words import is_unspaced

_StoreReply = Callable[[Db, ChatInfo, Version], Message]


@dataclass(frozen=True, slots=True)
class Replying:
    """Starts replies in one chat. Each is saved when its stream ends."""

    engine: Engine
    chat_id: str

    def reply(self, name: str | None, hidden_from: Names | None, whisper_to: Names | None) -> Reply:
        loaded = loading.load_for_reply(self.engine, self.chat_id)
        one_by_one = not reports.is_merged(loaded.transcript.chat)
        voice = reports.voice(loaded.chronicle, name, must_be_picked=one_by_one)
        if voice.members[0].character.kind == "persona":
            raise InvalidInput(f"{voice.name} is the user. Ask for a draft instead.")
        if hidden_from is None and whisper_to is None:
            audience = reports.reply_audience_of(loaded, voice)
        else:
            audience = writing.audience(voice.chat, hidden_from, whisper_to)

        def store(db: Db, chat: ChatInfo, version: Version) -> Message:
            merged = len(voice.members) > 1
            by = writing.speaker(db, chat, writing.MERGED_SPEAKER, "voice") if merged else voice.members[0]
            for part in parts.split(version, chat):
                role: Role | None = "character" if merged else None
                message = writing.append(db, chats.load(db, chat.id), by, part, audience=audience, role=role)
            return message

        return self._ask(loaded, voice, "reply", store, audience)

    def regenerate(self, number: int | None, *, whole: bool) -> Reply:
        """Write another version of a reply, or of all its parts, from the story as it stood before it."""
        last = self._message(number)
        with self.engine.database.read() as db:
            numbers = parts.numbers_through(db, self.chat_id, last.number) if whole else [last.number]
            replaced = [messages.one(db, self.chat_id, each) for each in numbers]
        first = replaced[0]
        loaded = loading.load_for_reply(self.engine, self.chat_id, before=first.number)
        voice = _voice_of(first, loaded)
        with self.engine.database.read() as db:
            loaded = reports.reusing(db, loaded, replies.of_message(db, self.chat_id, first.number), voice)

        # What it answers may have been made a whisper since the first version.
        is_open = any(each.audience_by != "user" for each in replaced)
        answering = reports.reply_audience_of(loaded, voice) if is_open else EVERYONE
        narrows = answering != EVERYONE

        def store(db: Db, chat: ChatInfo, version: Version) -> Message:
            new = parts.at_most(len(numbers), version, chat)
            if parts.has_a_later_part(db, last):  # what follows the break is already there
                new = parts.split(version, chat)[: len(numbers)]
                new[-1] = replace(new[-1], interrupted=version.interrupted)
            if len(numbers) > 1:
                take = takes.following([messages.record(db, chat.id, each) for each in numbers], len(new))
                new = [takes.marked(part, take.model_copy(update={"place": n})) for n, part in enumerate(new)]
            for left_over in numbers[len(new) :]:
                record = messages.record(db, chat.id, left_over)
                messages.rewrite(
                    db, chat.id, writing.addressed(record, replace(record.audience, off_record=True))
                )
            for own, part in zip(numbers, new, strict=False):
                record = messages.record(db, chat.id, own)
                if narrows and record.audience_by != "user":
                    record = writing.addressed(record, answering)
                message = messages.rewrite(db, chat.id, writing.with_version(record, part))
            return message

        # It is watched as one stream, so only by those who may see every part.
        audiences = (answering if narrows and m.audience_by != "user" else m.audience for m in replaced)
        return self._ask(loaded, voice, "regenerate", store, reduce(Audience.narrowed_by, audiences))

    def continue_reply(self, number: int | None) -> Reply:
        message = self._message(number)
        loaded = loading.load_for_reply(self.engine, self.chat_id, before=message.number, unfinished=True)
        voice = _voice_of(message, loaded)
        with self.engine.database.read() as db:
            saved = replies.of_message(db, self.chat_id, message.number)
            began = [each for each in saved if each.version == message.version]
            # A decision model chooses again, now that it can see how the reply began.
            loaded = loaded if loaded.judge else reports.reusing(db, loaded, began, voice)

        def store(db: Db, chat: ChatInfo, more: Version) -> Message:
            record = messages.record(db, chat.id, message.number)
            current = record.versions[record.active]
            longer = replace(current, text=_joined(message.text, more.text), interrupted=more.interrupted)
            if current.text != message.text:  # edited meanwhile, and the edit must survive
                return messages.rewrite(db, chat.id, writing.with_version(record, longer))
            versions = tuple(longer if i == record.active else v for i, v in enumerate(record.versions))
            return messages.rewrite(db, chat.id, replace(record, versions=versions))

        return self._ask(loaded, voice, "continue", store, message.audience)

    def draft(self) -> Reply:
        """Write a message as the user, which is not saved."""
        loaded = loading.load_for_reply(self.engine, self.chat_id)
        chat = loaded.transcript.chat
        return self._ask(loaded, Voice(chat, [chat.user]), "draft", None, Audience(off_record=True))

    def _message(self, number: int | None) -> Message:
        with self.engine.database.read() as db:
            # A command typed since the last reply is no part of the story.
            recent = [m for m in messages.load(db, self.chat_id, limit=50) if not m.audience.off_record]
            found = recent[-1:] if number is None else [messages.one(db, self.chat_id, number)]
        if not found or found[0].role == "user":
            raise InvalidInput("Only a character's message can be written again or continued.")
        return found[0]

    def _ask(
        self, loaded: LoadedStory, voice: Voice, task: Task, store: _StoreReply | None, audience: Audience
    ) -> Reply:
        settings = voice.chat.settings
        model = self.engine.models().chat_model(settings)
        prompt = build(loaded, voice, task)
        if task == "continue" and not covers(prompt.report.live, loaded.transcript.messages[-1].number):
            raise InvalidInput(
                "That message is hidden or archived, so its author cannot see it to continue it."
            )
        request = Request(prompt.messages, settings.max_reply, settings.samplers, prompt.stable_messages)
        basis = reports.basis(loaded)

        def save(version: Version, report: Report) -> Message | None:
            if store is None:
                return None
            with self.engine.changing(self.chat_id) as (db, chat):
                intact = reports.nothing_erased(db, loaded)
                text = version.text if task == "continue" else version.text.lstrip()
                message = store(db, chat, replace(version, text=text))
                stored = reports.REPORTS.dump_python(report, mode="json")
                body = model.body(request) if intact else None
                replies.add(db, chat.id, SavedReply(message.number, message.version, stored, basis, body))
                _learn_token_scale(db, voice.chat, report)
            return message

        label = voice.members[0].name if len(voice.members) == 1 else ""
        report = replace(prompt.report, model=model.name)
        return Reply(model, request, label, report, save, audience)


def _voice_of(message: Message, loaded: LoadedStory) -> Voice:
    chat = loaded.transcript.chat
    speaker = chat.member(message.speaker_id)
    if chat.is_merged_reply(message):
        return Voice(chat, [member for member in chat.characters if not member.muted] or chat.characters)
    return Voice(chat, [speaker])


def _joined(text: str, more: str) -> str:
    # A model that is asked to continue starts a fresh word and seldom sends the space before it.
    needs_space = (
        text[-1:].strip() and more[0].strip() and more[0] not in ".,;:!?)…" and not is_unspaced(more[0])
    )
    return f"{text} {more}" if needs_space else text + more


def _learn_token_scale(db: Db, chat: ChatInfo, report: Report) -> None:
    reported = report.usage.input_tokens if report.usage and not report.trouble else 0
    scale = corrected_scale(chat.token_scale, expected=report.tokens, reported=reported)
    if scale != chat.token_scale:
        chats.change(db, chat.id, affects_story=False, token_scale=scale)
