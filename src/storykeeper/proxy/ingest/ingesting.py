"""Storing what a request shows to have happened. Nothing is ever deleted."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial

from storykeeper.errors import Ambiguous, InvalidInput, NotFound
from storykeeper.facts import correcting
from storykeeper.facts.saving import offers
from storykeeper.history import lineage, writing
from storykeeper.proxy.align.audiences import Incoming, incoming, when_resent
from storykeeper.proxy.align.comparing import Match
from storykeeper.proxy.ingest.linking import link_after
from storykeeper.proxy.ingest.recognising import newcomers
from storykeeper.proxy.read.reading import Reading
from storykeeper.proxy.read.turns import SHORTEST_QUOTED, Turn
from storykeeper.store import characters, chats, facts, long_writes, messages, pacing, replies, wordings
from storykeeper.store.database import Db
from storykeeper.story.cast import Character, Member
from storykeeper.story.chats import ChatInfo, MessageRecord
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.commands import whole_command
from storykeeper.story.ids import new_id
from storykeeper.story.messages import Audience, Role, wording_key
from storykeeper.story.text import MAX_NAME, clean_name, fold

A_BACKLOG = 30  # more new turns than this at once are an import, on which no paid work starts unasked


@dataclass
class Ingested:
    chat_id: str
    numbers: dict[int, int]
    """Of each turn's message."""
    incoming: Mapping[int, Incoming]
    typed: list[int] = field(default_factory=list)
    """The places of what the user has just said, as against what was resent."""
    complaints: list[str] = field(default_factory=list)
    """Why commands could not be carried out."""


def start_chat(db: Db, reading: Reading, title: str) -> ChatInfo:
    """Make an empty chat for the people that a request names. It is named after them if it has no title."""
    names = reading.members or ([reading.character] if reading.character else [])
    user = reading.user or "User"
    # Nobody has said who this is, so they must not share facts with another unnamed character.
    cast = [character_named(db, each) for each in names if fold(each) != fold(user)] or [
        Character(new_id(), "Character")
    ]
    title = (
        title or f"{', '.join(each.name for each in cast)[: MAX_NAME - 20]}, {datetime.now():%Y-%m-%d %H:%M}"
    )
    return lineage.create(db, cast, user, "roleplay", title)


def character_named(db: Db, name: str) -> Character:
    """Return the character whom a front end means by a name, adding them if they are new."""
    try:
        return characters.named(db, name, "character")
    except Ambiguous:  # and nobody to ask which is meant
        bare = (each for each in characters.every(db, "character") if each.name == name and not each.card)
        return next(bare, None) or characters.add(db, Character(new_id(), clean_name(name)))


def read_incoming(db: Db | None, chat: ChatInfo, match: Match) -> dict[int, Incoming]:
    """Work out how the turns that are new or changed would be stored, by the secrets that they may repeat."""
    unknown = (turn for place, turn in enumerate(match.every_turn) if place not in match.alignment.same)
    keys = [turn.key for turn in unknown if len(turn.text) >= SHORTEST_QUOTED]
    return incoming(chat, match, wordings.secrets_worded(db, chat.id, keys) if db else {})


def ingest(
    db: Db,
    match: Match,
    reading: Reading,
    name: str,
    chronicle: Chronicle | None,
    *,
    is_all_unseen: bool = False,
) -> Ingested:
    """Bring a chat, or a new branch of it, in line with a request. `chronicle` is needed for inserted turns.

    `is_all_unseen` says that the new turns are surely play that this chat has missed, however many they are.
    """
    chat, alignment = match.chat, match.alignment
    if alignment.branch_at is not None:
        chat = lineage.branch(db, chat, alignment.branch_at, None)
    chat = _with_newcomers(db, chat, match, reading)
    long_writes.watch(db, match.chat)
    with pacing.unlocked(db):
        done = Ingested(chat.id, alignment.numbers, read_incoming(db, chat, match))
    # The user's turns after the last reply. One that was deleted and is typed again is not resent.
    typed_from = max(
        (place + 1 for place, turn in enumerate(match.turns) if turn.role == "character"), default=0
    )
    returned = (place for place, number in alignment.same.items() if number in alignment.returning)
    done.typed = sorted(
        p
        for p in (*alignment.edited, *alignment.new, *returned)
        if p >= typed_from and match.turns[p].by_user
    )
    append = _prepare_append(db, chat, match, done, _absentees(match, chronicle), is_all_unseen)
    long_writes.begin_commit(db)

    for number in alignment.missing:
        record = messages.record(db, chat.id, number)
        aside = replace(record.audience, off_record=True, set_aside=True)
        messages.rewrite(db, chat.id, replace(record, audience=aside))
    for number in dict.fromkeys(alignment.returning):
        record = messages.record(db, chat.id, number)
        messages.rewrite(db, chat.id, replace(record, audience=when_resent(match.messages[number])))
    for number in alignment.restored:
        record = messages.record(db, chat.id, number)
        messages.rewrite(db, chat.id, replace(record, active=max(record.active - 1, 0)))
    for place in alignment.shortened:
        if match.turns[place].key not in next(
            m.keys for m in match.stored if m.number == alignment.same[place]
        ):
            wordings.set_key(db, chat.id, alignment.same[place], match.turns[place].key)
    for place in done.incoming.keys() & alignment.same.keys():
        record = messages.record(db, chat.id, alignment.same[place])
        messages.rewrite(db, chat.id, writing.addressed(record, done.incoming[place].audience))
    for place, number in alignment.edited.items():
        _edit(db, chat, number, match.turns[place].key, done.incoming[place], done)
    for place in (place for place, number in sorted(alignment.same.items()) if number in match.unheeded):
        done.typed.insert(0, place)
        _heed(
            done, partial(correcting.after_adding, db, chat, messages.one(db, chat.id, alignment.same[place]))
        )
    append()

    link = link_after(match, reading, done.numbers, first_new=chat.next_number)
    link = replace(link, name=name or link.name, at=datetime.now(UTC).timestamp())
    chats.change(db, chat.id, affects_story=False, link=link)
    return done


def _with_newcomers(db: Db, chat: ChatInfo, match: Match, reading: Reading) -> ChatInfo:
    """Someone who joins a group knows the story from where the front end now shows it to them."""
    knows_from = min(match.alignment.numbers.values(), default=chat.next_number)
    for name in newcomers(match, reading):
        if not chat.find(name):
            chats.put_member(db, chat, Member(character_named(db, name), knows_from))
            chat = chats.load(db, chat.id)
    return chat


def _absentees(match: Match, chronicle: Chronicle | None) -> dict[int, frozenset[str]]:
    """For each inserted turn, who missed its scene. Its new number would put it in the open one."""
    if chronicle is None or chronicle.chat.id != match.chat.id:
        return {}
    numbers, absent = match.alignment.numbers, {}
    for place in match.alignment.inserted:
        neighbour = numbers[max((each for each in numbers if each < place), default=min(numbers))]
        at = min(chronicle.transcript.position(neighbour), len(chronicle.transcript.messages) - 1)
        absent[place] = frozenset(m.id for m in chronicle.chat.players if not chronicle.present(m.id)[at])
    return absent


def _edit(db: Db, chat: ChatInfo, number: int, key: int, new: Incoming, done: Ingested) -> None:
    record = messages.record(db, chat.id, number)
    if new.audience != record.audience:
        record = writing.addressed(record, new.audience)
    known = [wording_key(version.text) for version in record.versions]
    if is_new := wording_key(new.text) not in known:
        record = writing.edited(record, new.text)
    else:
        record = writing.choosing(record, known.index(wording_key(new.text)))
    message = messages.rewrite(db, chat.id, record)
    wordings.set_key(db, chat.id, number, key)
    if is_new:
        _heed(done, lambda: correcting.after_editing(db, chat, message))


def _prepare_append(
    db: Db,
    chat: ChatInfo,
    match: Match,
    done: Ingested,
    absent: Mapping[int, frozenset[str]],
    is_all_unseen: bool,
) -> Callable[[], None]:
    """Number the inserted turns and the new ones, and return the function that stores them.

    What the user has just typed is obeyed. Corrections in what a chat in play has missed are saved too, but no
    command that may have been run is run again. In any other history they are only offered for approval.
    """
    alignment = match.alignment
    if not (places := [*alignment.inserted, *alignment.new]):
        return lambda: None
    is_backlog = len(places) > A_BACKLOG
    is_in_play = bool(match.chat.link and alignment.same) and alignment.branch_at is None and not is_backlog
    numbers = {place: number for number, place in enumerate(places, chat.next_number)}
    voices = _voices(db, chat, [done.incoming[place] for place in places])
    chat, resent = chats.load(db, chat.id), [numbers[place] for place in places if place not in done.typed]
    with pacing.unlocked(db):
        records = [
            _as_sent(
                _record(
                    chat, number, done.incoming[place], voices, absent.get(place, frozenset()), is_backlog
                ),
                match.turns[place],
            )
            for place, number in numbers.items()
        ]
        is_history = resent and not (is_in_play or is_all_unseen)
        history = [each for each in records if resent[0] <= each.number <= resent[-1]] if is_history else []
        offered = offers(db, chat, history)
    append_records = long_writes.prepare_append(db, chat, records)

    def append() -> None:
        append_records()
        done.numbers |= numbers
        for place, record in zip(places, records, strict=True):
            if record.versions[0].text != match.turns[place].text:
                wordings.set_key(db, chat.id, record.number, match.turns[place].key)
        if new_replies := [
            numbers[place] for place in alignment.new if match.turns[place].role == "character"
        ]:
            replies.claim(db, chat.id, new_replies[0])
        facts.add(db, offered)
        if resent and is_backlog:
            chats.change(db, chat.id, imported_through=resent[-1])
        now = chats.load(db, chat.id)
        for place in (place for place in places if match.turns[place].by_user):
            new = done.incoming[place]
            is_due = is_all_unseen or place in done.typed or (is_in_play and not whole_command(new.text))
            if is_due and not new.complaint:
                _heed(
                    done, partial(correcting.after_adding, db, now, messages.one(db, chat.id, numbers[place]))
                )

    return append


def _voices(db: Db, chat: ChatInfo, arriving: Iterable[Incoming]) -> dict[Role, str]:
    """Return by role the id of the voice that signs the turns which name nobody, adding it to the cast if need be."""
    return {
        role: writing.speaker(
            db,
            chats.load(db, chat.id),
            "Narrator" if role == "narration" else writing.MERGED_SPEAKER,
            "voice",
        ).id
        for role in dict.fromkeys(each.role for each in arriving if not each.speaker_id)
    }


def _record(
    chat: ChatInfo,
    number: int,
    new: Incoming,
    voices: Mapping[Role, str],
    absent: frozenset[str],
    is_backlog: bool,
) -> MessageRecord:
    speaker_id = new.speaker_id or voices[new.role]
    audience = new.audience
    if audience.whisper_to is None:
        audience = replace(audience, hidden_from=audience.hidden_from | (absent - {speaker_id}))
    chooser = "nobody" if is_backlog and audience == Audience() else writing.chooser(chat, audience)
    version = writing.version(new.text)
    return MessageRecord(
        number, speaker_id, new.role, datetime.now(UTC), (version,), audience=audience, audience_by=chooser
    )


def _as_sent(record: MessageRecord, turn: Turn) -> MessageRecord:
    return replace(record, at=turn.at or record.at, archived=turn.archived)


def _heed(done: Ingested, spot: Callable[[], None]) -> None:
    try:
        spot()
    except (InvalidInput, NotFound, Ambiguous) as error:  # a command that cannot be carried out
        done.complaints.append(str(error))
