"""Storing what a request shows to have happened. Nothing is ever deleted."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime

from storykeeper.errors import Ambiguous, InvalidInput, NotFound
from storykeeper.facts.saving import offers
from storykeeper.facts.spotting.subjects import LOOK_BACK
from storykeeper.proxy.reading import Reading
from storykeeper.proxy.turns import Turn, opening_key
from storykeeper.store import characters, chats, facts, messages, replies, wordings
from storykeeper.store.database import Db
from storykeeper.story.cast import Character, Member
from storykeeper.story.chats import ChatInfo, Link, MessageRecord
from storykeeper.story.ids import new_id
from storykeeper.story.messages import EVERYONE, Audience, Role, wording_key
from storykeeper.story.text import MAX_NAME, clean_name, fold
from storykeeper.topics import correcting, lineage, transcript
from storykeeper.topics.relay import commands
from storykeeper.topics.relay.recognising import Match

_A_BACKLOG = 30  # more new turns than this at once are an import, on which no paid work starts unasked
_NOTES_KEPT = 500


@dataclass
class Ingested:
    chat_id: str
    numbers: dict[int, int]  # of each turn's message
    typed: list[str] = field(default_factory=list)  # what the user has just said
    remarks: list[str] = field(default_factory=list)


def start_chat(db: Db, reading: Reading, name: str) -> ChatInfo:
    names = reading.members or ([reading.character] if reading.character else [])
    user = reading.user or "User"
    # Nobody has said who this is, so they must not share facts with another unnamed character.
    cast = [_character(db, each) for each in names if fold(each) != fold(user)] or [
        Character(new_id(), "Character")
    ]
    title = (
        name or f"{', '.join(each.name for each in cast)[: MAX_NAME - 20]}, {datetime.now():%Y-%m-%d %H:%M}"
    )
    return lineage.create(db, cast, user, "roleplay", title)


def _character(db: Db, name: str) -> Character:
    try:
        return characters.named(db, name, "character")
    except Ambiguous:  # and nobody to ask which is meant
        bare = (each for each in characters.every(db, "character") if each.name == name and not each.card)
        return next(bare, None) or characters.add(db, Character(new_id(), clean_name(name)))


def ingest(db: Db, match: Match, reading: Reading, name: str) -> Ingested:
    chat, alignment = match.chat, match.alignment
    link = chat.link or Link()
    if alignment.branch_at is not None:
        chat = lineage.branch(db, chat, alignment.branch_at, None)
    notes = tuple(dict.fromkeys([*link.notes, *match.notes]))[-_NOTES_KEPT:]
    link = replace(link, name=name or link.name, at=datetime.now(UTC).timestamp(), notes=notes, problem="")
    chats.change(
        db, chat.id, affects_story=False, link=replace(link, tells_quiet=not reading.like_a_quiet_prompt)
    )
    chat = _with_newcomers(db, chats.load(db, chat.id), match, reading)

    done = Ingested(chat.id, alignment.numbers)
    for numbers, aside in ((alignment.missing, True), (alignment.returning, False)):
        for number in numbers:
            _set_aside(db, messages.record(db, chat.id, number), chat, aside)
    for place, number in alignment.edited.items():
        _edit(db, chat, number, match.turns[place], done)
    typed_from = max((place + 1 for place in alignment.new if not match.turns[place].by_user), default=0)
    _append(db, chat, {place: match.turns[place] for place in alignment.new if place < typed_from}, done)
    for place in (place for place in alignment.new if place >= typed_from):
        _append(db, chats.load(db, chat.id), {place: match.turns[place]}, done, typed=True)
    return done


def _with_newcomers(db: Db, chat: ChatInfo, match: Match, reading: Reading) -> ChatInfo:
    """Someone who joins a group knows the story from where the front end now shows it to them."""
    ids = {member.id for member in chat.members}
    spoke = (turn.speaker for turn in match.turns if not turn.by_user and turn.speaker not in ids)
    knows_from = min(match.alignment.numbers.values(), default=chat.next_number)
    for name in dict.fromkeys([*reading.members, reading.character, *spoke]) if reading.is_group else ():
        if name and not chat.find(name):
            chats.put_member(db, chat, Member(_character(db, name), knows_from))
            chat = chats.load(db, chat.id)
    return chat


def _set_aside(db: Db, record: MessageRecord, chat: ChatInfo, aside: bool) -> None:
    off_record = aside or (record.role == "user" and commands.is_command(record.versions[record.active].text))
    audience = replace(record.audience, off_record=off_record, set_aside=aside)
    messages.rewrite(db, chat.id, replace(record, audience=audience))


def _as_stored(chat: ChatInfo, turn: Turn) -> tuple[str, Audience, str]:
    return commands.as_stored(chat, turn.text) if turn.by_user else (turn.text, EVERYONE, "")


def _edit(db: Db, chat: ChatInfo, number: int, turn: Turn, done: Ingested) -> None:
    record, (text, audience, remark) = messages.record(db, chat.id, number), _as_stored(chat, turn)
    if audience != EVERYONE or commands.is_command(record.versions[record.active].text):
        record = replace(record, audience=replace(audience, hidden_from=record.audience.hidden_from))
    known = [wording_key(version.text) for version in record.versions]
    is_new = wording_key(text) not in known
    changed = (
        transcript.edited(record, text)
        if is_new
        else transcript.choosing(record, known.index(wording_key(text)))
    )
    message = messages.rewrite(db, chat.id, changed)
    wordings.set_key(db, chat.id, number, turn.key)
    if is_new and turn.by_user:
        _heed(done, message.text, remark, lambda: correcting.after_editing(db, chat, message))


def _append(db: Db, chat: ChatInfo, turns: dict[int, Turn], done: Ingested, *, typed: bool = False) -> None:
    """Only what was just typed is obeyed. Corrections in the rest are offered for approval."""
    if not turns:
        return
    records, now, is_backlog = list[MessageRecord](), datetime.now(UTC), len(turns) > _A_BACKLOG
    for number, (place, turn) in enumerate(turns.items(), chat.next_number):
        text, audience, remark = _as_stored(chat, turn)
        speaker = _speaker(chat, turn)
        if speaker is None:
            speaker, chat = (
                transcript.speaker(db, chat, transcript.MERGED_SPEAKER, "voice"),
                chats.load(db, chat.id),
            )
        role: Role = "user" if turn.by_user else "character"
        record = MessageRecord(number, speaker.id, role, now, (transcript.version(text),), audience=audience)
        records.append(
            record if is_backlog else replace(record, audience_by=transcript.chooser(chat, audience))
        )
        done.numbers[place] = number
    messages.append(db, chat.id, records)
    for record, turn in zip(records, turns.values(), strict=True):
        if record.versions[0].text != turn.text:
            wordings.set_key(db, chat.id, record.number, turn.key)
    first, last = records[0].number, records[-1].number
    if typed:
        _heed(done, text, remark, lambda: correcting.after_adding(db, chat, messages.one(db, chat.id, last)))
        return
    if records[0].role == "character":
        replies.claim(db, chat.id, first)
    facts.add(db, offers(chat, messages.load(db, chat.id, first - LOOK_BACK), first - 1))
    if is_backlog:
        chats.change(db, chat.id, imported_through=last)


def _speaker(chat: ChatInfo, turn: Turn) -> Member | None:
    if turn.by_user or len(chat.characters) == 1:
        return chat.user if turn.by_user else chat.characters[0]
    relayed_for = dict(chat.link.replies if chat.link else ()).get(opening_key(turn.text) or 0, "")
    return chat.find(turn.speaker or relayed_for) if turn.speaker or relayed_for else None


def _heed(done: Ingested, text: str, remark: str, spot: Callable[[], None]) -> None:
    done.typed.append(text)
    done.remarks += [remark] * bool(remark)
    try:
        spot()
    except (InvalidInput, NotFound, Ambiguous) as error:  # a command that cannot be carried out
        done.remarks.append(str(error))
