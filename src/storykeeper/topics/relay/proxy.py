"""`keeper.proxy`: everything that the proxy does to a request, short of sending it."""

import logging
from contextlib import suppress
from dataclasses import dataclass, field, replace

from storykeeper.errors import Error, InvalidInput, StorageError
from storykeeper.models.connections import Endpoint
from storykeeper.prompt.instructions import Voice
from storykeeper.prompt.material import Material
from storykeeper.prompt.report import Report
from storykeeper.proxy import markup
from storykeeper.proxy.reading import Reading, read
from storykeeper.proxy.turns import opening_key
from storykeeper.proxy.wire import Json, text_of
from storykeeper.store import chats, messages, replies
from storykeeper.store.replies import UNCLAIMED, SavedReply
from storykeeper.story.chats import Link
from storykeeper.story.settings import Settings
from storykeeper.story.text import clean_name, storable
from storykeeper.topics import minds, prompts
from storykeeper.topics.engine import Engine
from storykeeper.topics.facts import Facts
from storykeeper.topics.relay import commands, recognising, remembering
from storykeeper.topics.relay.ingesting import ingest, start_chat
from storykeeper.topics.relay.recognising import Match

Upstream = Endpoint

_REPLIES_KEPT, _QUESTIONS_KEPT = 30, 100
_COLLAPSED = (
    "The front end sends its whole prompt as one message, so nothing can be remembered. In SillyTavern, set "
    "Prompt Post-Processing to anything but Single user message."
)
_A_STRANGER = (
    "A request had nothing in common with this chat, and was sent on without memory. If it is another chat, give "
    "it another name. If you played on without the proxy, import the log into this chat."
)
_NO_NAMES = "Replies in this group carry no names. In SillyTavern, set Character Names Behavior to Default."
_log = logging.getLogger("storykeeper")


@dataclass
class Relayed:
    """A request on its way. Call `finish` when its reply has come, or has stopped coming."""

    _engine: Engine
    body: Json
    upstream: Endpoint
    chat_id: str | None = None
    problem: str = ""
    _speaker: str | None = None  # set if the reply is part of the story
    _remarks: list[str] = field(default_factory=list)
    _window_start: int = 0

    def finish(self, reply: str, *, whole: bool) -> str:
        """Gives a note to add to a whole reply. The reply is not stored until it comes back as history."""
        speaker, self._speaker = self._speaker, None
        if self.chat_id is None or speaker is None:
            return ""
        note = ""
        try:
            chat, facts = self._engine.info(self.chat_id), Facts(self._engine, self.chat_id)
            link, asked = chat.link or Link(), list[str]()
            if whole and chat.settings.proxy_notes:
                saved = [each.text for each in facts.confirmations()]
                new = [
                    q for q in facts.questions() if q.kind != "approval" and q.id + q.kind not in link.asked
                ][-2:]
                undo = ["To undo, send (/undo)."] * bool(saved)
                note = markup.note([*self._remarks, *saved, *undo, *(q.text for q in new)])
                asked = [q.id + q.kind for q in new]
            opening = opening_key(storable(reply))
            with self._engine.changing(chat.id) as (db, chat):
                link = chat.link or Link()
                openings = (*link.replies, *([(opening, speaker)] if opening else []))[-_REPLIES_KEPT:]
                shown = (*link.asked, *asked)[-_QUESTIONS_KEPT:]
                link = replace(link, replies=openings, asked=shown, window_start=self._window_start)
                chats.change(db, chat.id, affects_story=False, link=link)
        except Error as error:
            _log.warning("%s", error)
        return note


class Proxy:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.failure = ""  # of the latest request. It is kept here too, since the store may be what failed

    def upstream(self, key: str = "", name: str = "") -> Endpoint:
        """Where requests go. `key` is the caller's own, for a connection that has none."""
        settings = Settings()
        with suppress(StorageError), self._engine.database.read() as db:
            named = recognising.called(db, clean_name(name)) if name else []
            settings = chats.load(db, named[0]).settings if named else settings
        return self._engine.routes().upstream(settings, key)

    def relay(self, body: Json, *, name: str = "", key: str = "") -> Relayed:
        """If memory fails the request goes without it, unless that could give a secret away."""
        sent = body.get("messages")
        if not (isinstance(sent, list) and sent and all(isinstance(each, dict) for each in sent)):
            return Relayed(self._engine, body, self.upstream(key, name))
        marker = markup.marked(sent)
        name = name or marker.get("chat", "")
        body = body | {"messages": markup.stripped(sent)}
        relayed, reading = Relayed(self._engine, body, self.upstream(key, name)), None
        try:
            if body["messages"]:
                reading = read(body["messages"], marker, streamed=body.get("stream") is True)
                self._remember(relayed, reading, clean_name(name) if name else "", key)
            self.failure = ""
        except Exception as error:
            _log.warning("Memory failed: %s", error, exc_info=not isinstance(error, Error))
            cause = (
                str(error) if isinstance(error, Error) else f"{type(error).__name__}; see the server's log."
            )
            self.failure = f"Memory failed for the latest request: {cause}"
            self._report(relayed, self.failure)
            if self._may_have_secrets(relayed.chat_id, reading):
                kind = InvalidInput if isinstance(error, InvalidInput) else StorageError
                raise kind(f"This chat has secrets, so the request was not sent. {cause}") from None
            relayed.body = body
        if not relayed.body.get("model") and relayed.upstream.connection.model:
            relayed.body = relayed.body | {"model": relayed.upstream.connection.model}
        return relayed

    def _remember(self, relayed: Relayed, reading: Reading, name: str, key: str) -> None:
        engine, is_story = self._engine, reading.kind in ("reply", "continue") and not reading.collapsed
        if not (match := self._find(relayed, reading, name, is_story)):
            return
        follows_a_reply = bool(reading.said) and not reading.said[-1].by_user
        if (
            reading.like_a_quiet_prompt
            and follows_a_reply
            and match.chat.link
            and match.chat.link.tells_quiet
        ):
            reading, is_story = replace(reading, kind="utility"), False
        numbers = match.alignment.numbers
        if is_story and (match.sure or numbers or match.chat.next_number == 1):
            with engine.database.write() as db:
                if chats.revision(db, match.chat.id) != match.chat.revision:
                    match = recognising.compared(db, chats.load(db, match.chat.id), reading)
                done = ingest(db, match, reading, name)
            relayed.chat_id, numbers = done.chat_id, done.numbers
            relayed._remarks = [
                *done.remarks,
                *filter(None, (self._obey(done.chat_id, t) for t in done.typed)),
            ]
        else:
            is_story = False
            if reading.kind == "reply" and reading.is_play:
                self._report(relayed, _COLLAPSED if reading.collapsed else _A_STRANGER)

        assert relayed.chat_id
        if is_story:
            continued = max(numbers.values(), default=None) if reading.unfinished else None
            material = minds.material_for_reply(engine, relayed.chat_id, before=continued, unfinished=True)
        else:
            material = engine.material(relayed.chat_id, patient=False)
        chat, sent = material.transcript.chat, relayed.body["messages"]
        relayed.upstream = engine.models().upstream(chat.settings, key)
        if reading.collapsed:
            if remembering.quotes_a_secret(material.transcript, reading, text_of(sent[0])):
                raise InvalidInput(_COLLAPSED)
            return
        kept = remembering.filtered(material.transcript, sent, reading, match.turns, numbers)
        relayed.body = relayed.body | {"messages": list(filter(None, kept))}
        if not is_story and (reading.kind != "impersonate" or not numbers):
            return
        if not is_story:
            # Nothing was stored, so the chat may still hold turns that the player has taken back.
            material = engine.material(chat.id, before=max(numbers.values()) + 1, patient=False)
        voice = Voice(chat, remembering.readers(chat, reading))
        strict = relayed.upstream.connection.needs_strict_roles
        full, report = remembering.remembered(
            material, relayed.body, kept, voice, match.turns, numbers, strict_roles=strict
        )
        relayed.body = relayed.body | {"messages": full}
        if is_story:
            relayed._speaker = voice.members[0].id if len(voice.members) == 1 else ""
            relayed._window_start = report.window_start
            self._keep(relayed, material, report, with_request=not reading.unfinished)
            newest = material.transcript.picked(material.transcript.memorable, newest=2)
            if reading.is_group and any(map(chat.is_merged_reply, newest)):
                self._report(relayed, _NO_NAMES)

    def _find(self, relayed: Relayed, reading: Reading, name: str, is_story: bool) -> Match | None:
        """The request's chat. A new one is started only for a request that is surely play."""
        database = self._engine.database
        with database.read() as db:
            named = recognising.called(db, name) if name else None
            match = recognising.recognised(db, reading, named)
            if match is None and named:
                match = recognising.compared(db, chats.load(db, named[0]), reading)
        if match is None and _is_worth_a_chat(reading, name, is_story):
            with database.write() as db:
                title = name or (
                    f"{reading.character or 'Proxy'} (not remembered)" if reading.collapsed else ""
                )
                again = recognising.called(db, title) if title else []
                match = recognising.compared(
                    db, chats.load(db, again[0]) if again else start_chat(db, reading, title), reading
                )
        relayed.chat_id = match.chat.id if match else None
        return match

    def _obey(self, chat_id: str, text: str) -> str:
        try:
            return commands.obey(self._engine, chat_id, text)
        except StorageError:
            raise
        except Error as error:
            return str(error)

    def _keep(self, relayed: Relayed, material: Material, report: Report, *, with_request: bool) -> None:
        with self._engine.database.write() as db:
            if newest := messages.load(db, material.transcript.chat.id, limit=1, set_aside=False):
                request = relayed.body if with_request and prompts.nothing_erased(db, material) else None
                stored = prompts.REPORTS.dump_python(report, mode="json")
                replies.add(db, newest[0].chat, SavedReply(newest[0].number, UNCLAIMED, stored, {}, request))

    def _report(self, relayed: Relayed, problem: str) -> None:
        relayed.problem = problem
        if relayed.chat_id:
            with suppress(Error), self._engine.database.write() as db:
                link = chats.load(db, relayed.chat_id).link or Link()
                chats.change(db, relayed.chat_id, affects_story=False, link=replace(link, problem=problem))

    def _may_have_secrets(self, chat_id: str | None, reading: Reading | None) -> bool:
        """If the chat is not known, any chat's secrets count. If nothing can be read, a group is taken to have some."""
        try:
            with self._engine.database.read() as db:
                return messages.any_restricted(db, chat_id)
        except Error:
            return reading is None or reading.is_group


def _is_worth_a_chat(reading: Reading, name: str, is_story: bool) -> bool:
    """A lone message may be a connection test or some tool's prompt. If it is story, it will come again."""
    said = reading.said
    if reading.collapsed:
        return reading.kind == "reply"
    if not (is_story and said) or [(each.place, each.text) for each in said] == [(0, "Hi")]:
        return False
    return (
        bool(name)
        or reading.is_play
        or not all(each.by_user for each in said)
        or commands.is_command(said[-1].text)
    )
