"""`keeper.sync`: store what a front end says of its chat, and tell it how to build its next prompt."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from storykeeper.engine import Engine
from storykeeper.errors import InvalidInput, NotFound
from storykeeper.models.judge import WHOLE_REPLY
from storykeeper.store import chats, long_writes, mirrors, pacing
from storykeeper.store.database import Db
from storykeeper.story.chats import ChatInfo
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.commands import as_stored
from storykeeper.story.ids import new_id
from storykeeper.story.messages import Audience
from storykeeper.story.mirror import Line, Mirror
from storykeeper.story.text import fingerprint
from storykeeper.story.visibility import whispered_to
from storykeeper.sync import cast, commands, finding, prompting, storing, strangers
from storykeeper.sync.cards import card_id_of, characters_for
from storykeeper.sync.listing import Listing, Paired, is_identical, paired
from storykeeper.sync.namesakes import unique_name
from storykeeper.sync.pairing import BY_WORDING
from storykeeper.sync.wire import ChatUpdate, Generation, Synced

_GONE_KEPT, _SECRETS_LABELLED = 10_000, 200


class _Incomplete(Exception):
    """An update lacks something that is needed to store it."""

    def __init__(self, answer: Synced) -> None:
        self.answer = answer


@dataclass(frozen=True, slots=True)
class _Stored:
    mirror: Mirror
    generation: Generation | None
    is_backlog: bool
    remarks: Sequence[str]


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
            name = f"sync-{fingerprint(update.key)}"
            with long_writes.write_for(engine.database, name, len(update.messages)) as db:
                stored = self._store(db, update)
        except _Incomplete as incomplete:
            return incomplete.answer
        self._latest = mirror = stored.mirror
        prompt = None
        if stored.generation:
            prompt = prompting.changes_for(engine, mirror.chat_id, mirror.lines, stored.generation)
        chronicle = engine.load_story(mirror.chat_id, patient=False).chronicle
        chat, secrets = chronicle.chat, _secrets(chronicle, mirror.lines)
        names = {each.id: unique_name(chat, each) for each in chat.characters}
        engine.wake(chat.id)
        return Synced(
            chat=chat.id,
            version=mirror.version,
            waits_for_prepare=stored.is_backlog,
            has_secrets=bool(secrets) or _has_absences(chronicle),
            secrets=secrets,
            members=[names.get(mirror.cast[card_id_of(each)], each.name) for each in update.characters],
            names=names,
            remarks=[each for each in stored.remarks if each],
            patience=WHOLE_REPLY if chat.settings.decision_model or chat.hides_automatically else 0,
            prompt=prompt,
        )

    def numbers(self, chat_id: str) -> list[int]:
        """Return the number of each of the front end's messages, in its order. What is not stored has 0."""
        with self._engine.database.read() as db:
            held = self._latest
            is_held = held and held.chat_id == chat_id and mirrors.is_current(db, held)
            if mirror := held if is_held else mirrors.of_chat(db, chat_id):
                return [line.number for line in mirror.lines]
        raise NotFound("No front end syncs this chat.")

    def listeners(self, chat_id: str, typed: str) -> list[str]:
        """Return the names of those who would hear a typed whisper. One that is mistyped raises an error."""
        chat = self._engine.info(chat_id)
        return [unique_name(chat, member) for member in whispered_to(chat, as_stored(chat, typed)[1])]

    def hide(self, chat_id: str, first: int, last: int, names: Sequence[str] | None, *, hidden: bool) -> None:
        """Hide the messages in a range of the front end's places from some characters or all, or stop doing so."""
        numbers = self.numbers(chat_id)
        with self._engine.changing(chat_id) as (db, chat):
            commands.hide(db, chat, numbers, first, last, names, hidden=hidden)

    def _find(self, db: Db, update: ChatUpdate) -> tuple[Listing, finding.Origin, bool]:
        """Return an update's whole listing, what it is stored on, and whether its key and name were known."""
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
        with pacing.unlocked(db):
            listing = Listing.of(update, own.lines[: update.unchanged] if own else ())
        if own:
            return listing, finding.Origin(own), True
        _require(update, _lacking(listing, None), finding.other_names(update, namesakes))
        return listing, finding.origin_of(db, update, listing, namesakes), False

    def _store(self, db: Db, update: ChatUpdate) -> _Stored:
        listing, origin, is_known = self._find(db, update)
        mirror = origin.mirror
        chat = chats.load(db, mirror.chat_id)
        chat, found = long_writes.planned(
            db, chat, lambda now: paired(db, now, mirror, listing, is_same_chat=True)
        )
        before = chat
        _require(update, _lacking(listing, found), ())

        # Only what has been committed can be loaded.
        is_known_group = is_known and len(chat.characters) > 1
        chronicle = self._engine.load_story(chat.id, patient=False).chronicle if is_known_group else None
        chat, listing, generation = cast.follow(db, chat, update, listing)
        if {each.id for each in chat.members} != {each.id for each in before.members}:
            # Nobody may be seen to join before secrets are kept from them.
            long_writes.begin_changing(db, chat.id)
        outcome = storing.store(db, chat, listing, found, chronicle)
        finding.restore_decisions(db, origin, outcome.lines)
        remarks = list(commands.obey(db, listing, outcome, origin.left_behind))
        played = characters_for(db, update.characters, [each.character for each in chat.characters])
        cards = {card_id_of(person): each.id for person, each in zip(update.characters, played, strict=True)}
        if cards != mirror.cast:
            remarks += self._doubt_newcomers(db, update, origin, before, cards)
        if outcome.ingested or not is_known or cards != mirror.cast:
            mirror = Mirror(
                chat.id,
                update.key,
                update.name,
                mirror.title if is_known else update.title,
                update.parent,
                new_id(),
                outcome.lines,
                _gone(mirror, found, outcome.lines),
                chats.load(db, chat.id).next_number,
                cards,
            )
            if not is_known:
                mirrors.free_name(db, update.name)
            mirrors.save(db, mirror)
        return _Stored(mirror, generation, outcome.is_backlog, remarks)

    def _doubt_newcomers(
        self, db: Db, update: ChatUpdate, origin: finding.Origin, before: ChatInfo, cards: Mapping[str, str]
    ) -> Iterator[str]:
        """Withhold from whoever has joined as another's card has vanished, and say so."""
        chat, earlier = chats.load(db, before.id), origin.mirror.cast
        joined = set(cards.values()) - {*earlier.values(), *(each.id for each in before.members)}
        departed = strangers.departed(chat, earlier, cards) if joined else {}
        _require(update, (), list(departed))
        if vanished := [member for card, member in departed.items() if not update.exists[card]]:
            chronicle = self._engine.load_story(origin.parent_id or chat.id, patient=False).chronicle
            for each in (each for each in chat.characters if each.id in joined):
                yield strangers.withhold(db, chat, each, vanished, chronicle, before.next_number)


def _require(update: ChatUpdate, contents: Sequence[int], asked: Sequence[str]) -> None:
    """Stop for any contents that are lacking, and for any question that the update does not answer."""
    unanswered = [each for each in asked if each not in update.exists]
    if contents or unanswered:
        raise _Incomplete(Synced(needs_content=contents, asks_about=unanswered))


def _lacking(listing: Listing, found: Paired | None) -> list[int]:
    return [
        place
        for place, line in enumerate(listing.lines[listing.unchanged :], listing.unchanged)
        if place not in listing.contents and not (found and is_identical(line, found.was.get(place)))
    ]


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
        listeners = whispered_to(chat, audience) or [chat.user]
        parts.append(f"Whisper: {', '.join(unique_name(chat, each) for each in listeners)}")
    if hidden := [unique_name(chat, each) for each in chat.members if each.id in audience.hidden_from]:
        parts.append(f"Hidden from {', '.join(hidden)}")
    return " · ".join(parts)


def _has_absences(chronicle: Chronicle) -> bool:
    chat, story = chronicle.chat, chronicle.transcript.on_record
    return chat.tracks_presence and not all(chronicle.attended(each.id)[story].all() for each in chat.players)
