"""Finding the chat that a log was imported as before."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from storykeeper.store import characters, chats, messages, wordings
from storykeeper.store.database import Db
from storykeeper.story.chats import ChatInfo, ChatRecord, MessageRecord, Mode
from storykeeper.story.messages import wording_key
from storykeeper.story.text import fold
from storykeeper.transfer.merging import is_same_message, shares_a_wording

_SAMPLED = 200  # messages by which likely chats are looked up
_PAGE = 500


@dataclass(frozen=True, slots=True)
class EarlierImport:
    """A chat that begins as a log does."""

    chat: ChatInfo
    cast: dict[str, str]  # from the file's ids to ours
    shared: int  # how many messages the two have in common
    parts_at: int | None  # the first message at which they differ, if any


def earlier_import(
    db: Db,
    log: ChatRecord,
    *,
    is_dated: bool,
    mode: Mode | None,
    speakers: Mapping[str, str],
    taken: Collection[str],
) -> EarlierImport | None:
    """Return the chat that a log is a copy of, or else the one that it follows furthest."""
    sample = (*log.messages[:_SAMPLED], *log.messages[-_SAMPLED:])
    keys = {wording_key(each.versions[each.active].text) for each in sample}
    others = chats.titles(db).keys() - set(taken) if taken else None
    found = []
    for chat in (chats.load(db, each) for each in wordings.chats_holding(db, keys, others)):
        if mode in (None, chat.mode) and _origin(chat) == _origin(log.info):
            match = _compared(db, chat, log, is_dated)
            if match and _has_same_speakers(db, match, log.info, speakers):
                found.append(match)
    return min(found, key=lambda match: _distance(match, log.info.title), default=None)


def _origin(chat: ChatInfo) -> list[object]:
    """What a log's header says of which chat it is. A branch repeats its parent's messages, but not this."""
    return [chat.extra.get(name) or "" for name in ("main_chat", "branchName", "mode")]


def _distance(match: EarlierImport, title: str) -> tuple[object, ...]:
    """Of equally good matches, the one with the file's title wins, and then the older: a branch is newer."""
    return match.parts_at is not None, -match.shared, match.chat.title != title, match.chat.created_at


def _side_by_side(db: Db, chat_id: str, log: ChatRecord) -> Iterator[tuple[MessageRecord, MessageRecord]]:
    """Our message and the log's, for each number that both have. Most chats differ within the first page."""
    for start in range(0, len(log.messages), _PAGE):
        page = {each.number: each for each in log.messages[start : start + _PAGE]}
        stored = messages.records(db, chat_id, min(page), max(page))
        yield from ((ours, page[ours.number]) for ours in stored if ours.number in page)


def _compared(db: Db, chat: ChatInfo, log: ChatRecord, is_dated: bool) -> EarlierImport | None:
    cast, pairs, parts_at = dict[str, str](), list[tuple[MessageRecord, MessageRecord]](), None
    for ours, theirs in _side_by_side(db, chat.id, log):
        is_same_speaker = cast.get(theirs.speaker_id, ours.speaker_id) == ours.speaker_id
        if not (is_same_speaker and is_same_message(ours, theirs)):
            parts_at = theirs.number
            break
        cast[theirs.speaker_id] = ours.speaker_id
        pairs.append((ours, theirs))
    # Different chats share a greeting and often a first word, but not the time at which it was typed.
    typed = [(ours, theirs) for ours, theirs in pairs if theirs.role == "user"]
    newest = chat.next_number - 1
    is_more_than_a_greeting = len(pairs) > 1 or len(log.messages) == newest
    telling = typed or (pairs if parts_at is None and is_more_than_a_greeting else [])
    if not telling or (is_dated and all(ours.at != theirs.at for ours, theirs in telling)):
        return None
    if 2 * sum(shares_a_wording(*pair) for pair in pairs) <= len(pairs):
        return None
    if parts_at is None and log.messages[-1].number > newest and pairs[-1][0].number != newest:
        parts_at = pairs[-1][0].number + 1  # what it goes on from was deleted here
    return EarlierImport(chat, cast, len(pairs), parts_at)


def _has_same_speakers(db: Db, match: EarlierImport, log: ChatInfo, chosen: Mapping[str, str]) -> bool:
    ours = {member.id: member.character for member in match.chat.members}
    for member in (each for each in log.members if each.id in match.cast):
        if (same := ours.get(match.cast[member.id])) is None or same.kind != member.character.kind:
            return False
        meant = chosen.get(member.name, member.name) if same.kind == "character" else member.name
        by_id = characters.by_id(db, meant)
        if not (by_id.id == same.id if by_id else fold(meant) in map(fold, same.names)):
            return False
    return True
