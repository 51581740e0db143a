"""`keeper.proxy`: everything that the proxy does to a request, short of sending it.

A request is read, followed (lined up with its chat and stored), filtered for its reader, and given memory.
Any step but the filtering may fail, and the request then goes on without what that step would have added.
"""

import logging
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace

from storykeeper.errors import Error, InvalidInput, StorageError
from storykeeper.models.connections import Endpoint
from storykeeper.prompt.instructions import Voice
from storykeeper.prompt.material import Material
from storykeeper.proxy import markup, troubles
from storykeeper.proxy.audiences import answer_audience
from storykeeper.proxy.context_windows import KnownWindows
from storykeeper.proxy.reading import Reading, read
from storykeeper.proxy.wire import Json
from storykeeper.store import chats, messages
from storykeeper.story.commands import whole_command
from storykeeper.story.link import Trouble
from storykeeper.story.settings import Settings
from storykeeper.story.text import clean_name
from storykeeper.story.visibility import Reader, Spoken
from storykeeper.topics import minds
from storykeeper.topics.commands import carry_out
from storykeeper.topics.engine import Engine
from storykeeper.topics.relay import filtering, following, recognising
from storykeeper.topics.relay.filtering import Readers
from storykeeper.topics.relay.following import Followed
from storykeeper.topics.relay.relayed import Memory, Relayed
from storykeeper.topics.relay.remembering import FilteredRequest

Upstream = Endpoint
ListModels = Callable[[Endpoint], bytes]

_WORTH_A_MODEL_LIST = 500  # tokens; a shorter request is not held up for one
_NOTHING_MORE = "That command has been carried out."
_log = logging.getLogger("storykeeper")


class Proxy:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self.windows = KnownWindows()
        self.failure = ""
        """Why the latest request went without its memory, if it did."""

    def upstream(self, key: str = "", name: str = "") -> Endpoint:
        """Where requests go. `key` is the caller's own, for a connection that has none."""
        settings = Settings()
        with suppress(StorageError), self._engine.database.read() as db:
            named = recognising.called(db, clean_name(name)) if name else []
            settings = chats.load(db, named[0]).settings if named else settings
        return self._engine.routes().upstream(settings, key)

    def relay(
        self, body: Json, *, name: str = "", key: str = "", list_models: ListModels | None = None
    ) -> Relayed:
        """Make a request ready to send on. It raises only if a secret could otherwise be given away.

        `list_models` fetches a provider's model list, for a model whose context window is not known.
        """
        sent = body.get("messages")
        is_readable = isinstance(sent, list) and all(isinstance(each, dict) for each in sent)
        marker = markup.marked(body["messages"]) if is_readable else {}
        name = name or marker.get("chat", "")
        relayed = Relayed(self._engine, self.windows, self._note_trouble, body, self.upstream(key, name))
        if is_readable and (clean := markup.stripped(body["messages"])):
            relayed.body = body | {"messages": clean}
            reading = read(clean, marker, streamed=body.get("stream") is True)
            followed = self._follow(relayed, reading, clean_name(name) if name else "")
            self._obey(relayed, followed, markup.answerers(body["messages"]))
            if not relayed.is_answered:
                self._fit_for_its_reader(relayed, followed, key, list_models)
        if not relayed.body.get("model") and relayed.upstream.connection.model:
            relayed.body = relayed.body | {"model": relayed.upstream.connection.model}
        if relayed.is_play:
            self.failure = relayed.problem
        return relayed

    def _note_trouble(self, trouble: Trouble | None) -> None:
        self.failure = str(trouble or "")

    def _follow(self, relayed: Relayed, reading: Reading, name: str) -> Followed:
        try:
            followed = following.follow(self._engine, reading, name)
        except Exception as error:
            self._refuse_if_secretive(None, reading, error)
            followed = replace(following.unread(reading), trouble=troubles.failed(error), error=error)
        if followed.error:
            _log_failure(followed.error)
        relayed.chat_id, relayed.trouble = followed.chat_id or followed.reported_in, followed.trouble
        relayed.is_stored, relayed.remarks = followed.ingested is not None, list(followed.remarks)
        is_for_the_player = followed.reading.kind in ("reply", "continue")
        relayed.is_play = relayed.is_stored or (is_for_the_player and followed.trouble is not None)
        return followed

    def _obey(self, relayed: Relayed, followed: Followed, answerers: set[str]) -> None:
        """Carry out what the user has just typed. A turn that is only a command needs no model."""
        turns, done = followed.match.turns, followed.ingested
        if not (relayed.is_play and turns):
            return
        for place in done.typed if done else ():
            if complaint := place in followed.incoming and followed.incoming[place].complaint:
                relayed.remarks.append(complaint)
            else:
                self._carry_out(relayed, turns[place].text)
        relayed.remarks += done.complaints if done else []

        newest = [place for place, turn in enumerate(turns) if turn.place == turns[-1].place]
        if not all(turns[place].by_user and _is_off_the_record(followed, place) for place in newest):
            return
        # A group's front end asks each member in turn. Asking one of them again is asking for a real reply.
        if answerers and (not followed.reading.is_group or answerers & {"", followed.reading.character}):
            return
        relayed.is_answered, relayed.body = True, relayed.body | {"messages": []}
        if done and newest[-1] not in done.typed:  # a swipe, or the next member
            command = whole_command(turns[-1].text)
            if command and command.name in ("facts", "help") and not answerers:
                self._carry_out(relayed, turns[-1].text)
            else:
                relayed.remarks.append(_NOTHING_MORE)

    def _carry_out(self, relayed: Relayed, text: str) -> None:
        if relayed.chat_id and (command := whole_command(text)) and not command.is_secret:
            try:
                relayed.remarks.append(carry_out(self._engine, relayed.chat_id, command))
            except Error as error:
                relayed.remarks.append(str(error))

    def _fit_for_its_reader(
        self, relayed: Relayed, followed: Followed, key: str, list_models: ListModels | None
    ) -> None:
        material = self._material(relayed, followed)
        if material is None and followed.chat_id:
            followed = replace(
                following.unread(followed.reading), trouble=relayed.trouble, error=followed.error
            )
        chat = material.transcript.chat if material and followed.ingested else followed.match.chat
        if material:
            relayed.upstream = self._engine.routes().upstream(chat.settings, key)
        readers = Readers.of(chat, followed.reading)
        request = self._filter(relayed, followed, readers, material)
        relayed.body = relayed.body | {"messages": request.arranged(request.kept())}

        # What failed to be stored may have been an edit or a deletion, which memory would then undo.
        is_outdated = followed.error and followed.match.alignment.outdates_the_store
        is_wanted = followed.reading.kind != "utility" and (followed.ingested or followed.numbers)
        if material and is_wanted and not is_outdated:
            try:
                window = self._window(relayed, request, list_models)
                cast = [member for member in material.transcript.chat.members if member in readers.members]
                if cast:
                    relayed.use(Memory(request, material, Voice(material.transcript.chat, cast), window))
            except Exception as error:
                _log_failure(error)
                relayed.trouble = troubles.failed(error)
        if _lacks_names(followed) and chat.settings.group_replies != "merged":
            relayed.trouble = relayed.trouble or troubles.NO_NAMES

    def _material(self, relayed: Relayed, followed: Followed) -> Material | None:
        if followed.chat_id is None:
            return None
        try:
            if followed.ingested:
                is_unfinished = relayed.is_continuation = followed.reading.unfinished
                continued = max(followed.numbers.values(), default=None) if is_unfinished else None
                return minds.material_for_reply(
                    self._engine, followed.chat_id, before=continued, unfinished=True
                )
            # Nothing was stored, so the chat may still hold turns that the player has taken back.
            is_whole = followed.reading.kind == "utility" or not followed.numbers
            before = None if is_whole else max(followed.match.alignment.numbers.values()) + 1
            return self._engine.material(followed.chat_id, before=before, patient=False)
        except Exception as error:
            _log_failure(error)
            self._refuse_if_secretive(followed.chat_id, followed.reading, error)
            relayed.trouble = troubles.failed(error)
            return None

    def _filter(
        self, relayed: Relayed, followed: Followed, readers: Readers, material: Material | None
    ) -> FilteredRequest:
        """Find the secrets in a request, or raise if they cannot be taken out."""
        chronicle, match, turns = (
            material.chronicle if material else None,
            followed.match,
            followed.match.every_turn,
        )
        known = (
            filtering.stored_secrets(chronicle, readers) if chronicle else self._secrets_of_related(followed)
        )
        sent = relayed.body["messages"]
        withheld = filtering.withheld(
            sent, turns, followed.numbers, followed.incoming, readers, chronicle, known
        )
        if withheld.has_secrets and followed.trouble and followed.trouble.kind == "squashed":
            raise InvalidInput(f"This chat has secrets, so the request was not sent. {followed.trouble}")

        spoken: Sequence[Spoken] = [
            chronicle.transcript.message(followed.numbers[place])
            if chronicle and place in followed.numbers
            else followed.incoming[place]
            for place in range(len(turns))
        ]
        reader = Reader(tuple(member.id for member in readers.members))
        relayed.reader_id = reader.ids[0] if len(reader.ids) == 1 else ""
        relayed.audience = answer_audience(readers.chat, reader, spoken)
        has_unstored_whisper = any(
            each.role == "user" and each.audience.whisper_to for each in followed.incoming.values()
        )
        # Once the front end has trimmed the whisper, nothing would show that its answer is a secret too.
        if (
            followed.error
            and has_unstored_whisper
            and relayed.audience.whisper_to
            and len(readers.chat.characters) > 1
        ):
            raise _refusal(
                followed.error, "The whisper could not be stored, so its answer could not be kept secret."
            )
        alignment = match.alignment
        return FilteredRequest(
            relayed.body,
            turns,
            followed.numbers,
            withheld,
            (material.transcript.chat.link if material and followed.ingested else None) or match.link,
            alignment.shortened,
            unrecalled=frozenset(
                () if followed.ingested else (*alignment.missing, *alignment.edited.values())
            ),
            may_hold_prompts=not followed.reading.marks_its_start,
            alternates=followed.reading.joined,
            strict_roles=relayed.upstream.connection.needs_strict_roles,
        )

    def _secrets_of_related(self, followed: Followed) -> list[str]:
        """A request that is no chat's own may quote one, as an extension's summary does."""
        if not followed.related:
            return []
        with self._engine.database.read() as db:
            secretive = [chat for chat in followed.related if messages.any_restricted(db, chat.id)]
        found = []
        for chronicle in (self._engine.material(chat.id).chronicle for chat in secretive):
            readers = replace(Readers.of(chronicle.chat, followed.reading), voiced_together=False)
            found += filtering.stored_secrets(chronicle, readers)
        return found

    def _window(
        self, relayed: Relayed, request: FilteredRequest, list_models: ListModels | None
    ) -> int | None:
        upstream, windows = relayed.upstream, self.windows
        model, configured = relayed.model, upstream.connection.context_window
        is_unknown = not (configured or windows.has_list(upstream.url))
        if list_models and is_unknown and request.size(request.body["messages"]) >= _WORTH_A_MODEL_LIST:
            windows.learn_list(upstream.url, list_models(upstream))
        return windows.window(upstream.url, model, configured)

    def _refuse_if_secretive(self, chat_id: str | None, reading: Reading, error: Exception) -> None:
        """If the chat is not known, any chat's secrets count. If nothing can be read, a group is taken to have some."""
        try:
            with self._engine.database.read() as db:
                has_secrets = messages.any_restricted(db, chat_id)
        except Error:
            has_secrets = reading.is_group
        if has_secrets:
            self.failure = str(troubles.failed(error))
            raise _refusal(error, "This chat has secrets, so the request was not sent.") from None


def _lacks_names(followed: Followed) -> bool:
    """Whether the newest reply in a group had to be stored as the whole cast's."""
    if not (followed.ingested and followed.reading.is_group):
        return False
    replies = [place for place, turn in enumerate(followed.match.turns) if turn.role == "character"]
    if not replies or replies[-1] not in followed.numbers:
        return False
    if replies[-1] in followed.incoming:
        return not followed.incoming[replies[-1]].speaker_id
    return followed.match.chat.is_merged_reply(followed.match.messages[followed.numbers[replies[-1]]])


def _is_off_the_record(followed: Followed, place: int) -> bool:
    """Whether a turn is a command. A whisper is one only if it was mistyped."""
    if not (command := whole_command(followed.match.turns[place].text)):
        return False
    if place in followed.incoming:
        return followed.incoming[place].audience.off_record
    return not command.is_secret or followed.match.messages[followed.numbers[place]].audience.off_record


def _refusal(error: Exception, why: str) -> Error:
    kind = InvalidInput if isinstance(error, InvalidInput) else StorageError
    return kind(f"{why} {troubles.failed(error).text}")


def _log_failure(error: Exception) -> None:
    _log.warning("Memory failed: %s", error, exc_info=None if isinstance(error, Error) else error)
