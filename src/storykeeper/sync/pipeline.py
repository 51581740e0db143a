"""`keeper.sync`: store what a front end says of its chat, and tell it how to build its next prompt."""

from collections.abc import Sequence

from storykeeper.engine import Engine
from storykeeper.errors import InvalidInput, NotFound
from storykeeper.history import writing
from storykeeper.models.judge import WHOLE_REPLY
from storykeeper.proxy.ingest.obeying import obey
from storykeeper.store import chats, messages, mirrors
from storykeeper.store.database import Db
from storykeeper.story.chats import ChatInfo
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.commands import as_stored
from storykeeper.story.ids import new_id
from storykeeper.story.messages import Audience
from storykeeper.story.mirror import Line, Mirror
from storykeeper.story.visibility import whispered_to
from storykeeper.sync import cast, finding, prompting, storing
from storykeeper.sync.cards import characters_for
from storykeeper.sync.listing import Listing, Paired, is_identical, paired
from storykeeper.sync.pairing import BY_WORDING
from storykeeper.sync.storing import Outcome
from storykeeper.sync.wire import ChatUpdate, Generation, Synced

_GONE_KEPT, _SECRETS_LABELLED = 10_000, 200


class _Incomplete(Exception):
    """An update lacks something that is needed to store it."""

    def __init__(self, answer: Synced) -> None:
        self.answer = answer


class Sync:
    """The chats that front ends keep in step by listing their messages."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._latest: Mirror | None = None  # so that a long chat's lines are not parsed at every turn

    def update(self, update: ChatUpdate) -> Synced:
        """Store an update whole, or else nothing and say what it lacks."""
        if not update.characters:
            raise InvalidInput("A chat needs at least one character.")
        engine = self._engine
        try:
            with engine.database.write() as db:
                mirror, outcome, generation = self._store(db, update)
                members = [each.character for each in chats.load(db, mirror.chat_id).characters]
                played = characters_for(db, update.characters, members)
        except _Incomplete as incomplete:
            return incomplete.answer
        self._latest = mirror
        remarks = list(obey(engine, outcome.followed, is_answered=False)) if outcome.followed else []
        prompt = None
        if generation:
            prompt = prompting.changes_for(engine, mirror.chat_id, mirror.lines, generation)
        chronicle = engine.load_story(mirror.chat_id, patient=False).chronicle
        chat, secrets = chronicle.chat, _secrets(chronicle, mirror.lines)
        engine.wake(chat.id)
        return Synced(
            chat=chat.id,
            version=mirror.version,
            waits_for_prepare=outcome.is_backlog,
            has_secrets=bool(secrets) or _has_absences(chronicle),
            secrets=secrets,
            members=[each.name for each in played],
            remarks=[each for each in remarks if each],
            patience=WHOLE_REPLY if chat.settings.decision_model or chat.hides_automatically else 0,
            prompt=prompt,
        )

    def numbers(self, chat_id: str) -> list[int]:
        """Return the number of each of the front end's messages, in its order. What is not stored has 0."""
        with self._engine.database.read() as db:
            if mirror := mirrors.of_chat(db, chat_id):
                return [line.number for line in mirror.lines]
        raise NotFound("No front end syncs this chat.")

    def listeners(self, chat_id: str, typed: str) -> list[str]:
        """Return the names of those who would hear a typed whisper. One that is mistyped raises an error."""
        chat = self._engine.info(chat_id)
        return [member.name for member in whispered_to(chat, as_stored(chat, typed)[1])]

    def hide(self, chat_id: str, first: int, last: int, names: Sequence[str] | None, *, hidden: bool) -> None:
        """Hide the messages in a range of the front end's places from some characters or all, or stop doing so."""
        if not (numbers := list(filter(None, self.numbers(chat_id)[first : last + 1]))):
            raise NotFound(f"The story has no message from #{first} to #{last}.")
        change = writing.hiding if hidden else writing.showing
        with self._engine.changing(chat_id) as (db, chat):
            for number in numbers:
                for record in messages.records(db, chat_id, number, number):
                    writing.rewrite(db, chat_id, record, change(record, chat, names))

    def _store(self, db: Db, update: ChatUpdate) -> tuple[Mirror, Outcome, Generation | None]:
        held = self._latest
        if held and (held.key, held.name) == (update.key, update.name) and mirrors.is_current(db, held):
            namesakes = [held]
        else:
            namesakes = mirrors.find(db, update.key, update.name)
        own = next((each for each in namesakes if (each.key, each.name) == (update.key, update.name)), None)
        if update.unchanged and not (
            own and own.version == update.version and update.unchanged <= len(own.lines)
        ):
            raise _Incomplete(Synced(needs_list=True))
        listing = Listing.of(update, own.lines[: update.unchanged] if own else ())
        if own is None:
            _require_content(listing, None)
        origin = finding.Origin(own) if own else finding.origin_of(db, update, listing, namesakes)
        mirror = origin.mirror
        chat = chats.load(db, mirror.chat_id)
        _require_content(listing, found := paired(db, chat, mirror, listing, is_same_chat=True))

        # Only what has been committed can be loaded.
        is_known_group = own and len(chat.characters) > 1
        chronicle = self._engine.load_story(chat.id, patient=False).chronicle if is_known_group else None
        chat, listing, generation = cast.follow(db, chat, update, listing)
        outcome = storing.store(db, chat, listing, found, chronicle)
        finding.restore_audiences(db, origin, outcome.lines)
        if own and not outcome.followed:
            return own, outcome, generation
        mirror = Mirror(
            chat.id,
            update.key,
            update.name,
            own.title if own else update.title,
            update.parent,
            new_id(),
            outcome.lines,
            _gone(mirror, found, outcome.lines),
            chats.load(db, chat.id).next_number,
        )
        mirrors.save(db, mirror)
        return mirror, outcome, generation


def _require_content(listing: Listing, found: Paired | None) -> None:
    lacking = [
        place
        for place, line in enumerate(listing.lines[listing.unchanged :], listing.unchanged)
        if place not in listing.contents and not (found and is_identical(line, found.was.get(place)))
    ]
    if lacking:
        raise _Incomplete(Synced(needs_content=lacking))


def _gone(before: Mirror, found: Paired, lines: Sequence[Line]) -> list[Line]:
    here = {line.number for line in lines}
    lost = (line for line in (*before.gone, *found.lost) if line.number not in here and line.id != BY_WORDING)
    return list(lost)[-_GONE_KEPT:]


def _secrets(chronicle: Chronicle, lines: Sequence[Line]) -> dict[int, str]:
    transcript = chronicle.transcript
    restricted = transcript.where(lambda each: each.audience.is_restricted and not each.audience.off_record)
    labels = {
        each.number: _label(chronicle.chat, each.audience)
        for each in transcript.picked(restricted, newest=_SECRETS_LABELLED)
    }
    return {place: labels[line.number] for place, line in enumerate(lines) if line.number in labels}


def _label(chat: ChatInfo, audience: Audience) -> str:
    parts = []
    if audience.whisper_to is not None:
        parts.append(
            f"Whisper: {', '.join(each.name for each in whispered_to(chat, audience) or [chat.user])}"
        )
    if hidden := [each.name for each in chat.members if each.id in audience.hidden_from]:
        parts.append(f"Hidden from {', '.join(hidden)}")
    return " · ".join(parts)


def _has_absences(chronicle: Chronicle) -> bool:
    chat, story = chronicle.chat, chronicle.transcript.on_record
    return chat.tracks_presence and not all(chronicle.attended(each.id)[story].all() for each in chat.players)
