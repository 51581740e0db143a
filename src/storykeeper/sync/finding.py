"""Which stored chat an update is for: its own, one under an earlier name, a branch of one, or a new one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from storykeeper.history import lineage
from storykeeper.proxy.align.aligning import MOST_UNDONE
from storykeeper.store import chats, facts, messages, mirrors, pacing, wordings
from storykeeper.store.database import Db
from storykeeper.story.chats import ChatInfo, MessageRecord
from storykeeper.story.facts import says
from storykeeper.story.link import Link
from storykeeper.story.mirror import Line, Mirror
from storykeeper.story.text import fold
from storykeeper.sync import cast
from storykeeper.sync.cards import fitted
from storykeeper.sync.listing import Listing, Paired, is_identical, paired
from storykeeper.sync.pairing import BY_WORDING
from storykeeper.sync.wire import ChatUpdate

_SAMPLED = 200  # messages from each end, by which likely chats are looked up


@dataclass(frozen=True, slots=True)
class Origin:
    """What an update is stored on top of."""

    mirror: Mirror
    """Of its chat."""
    left_behind: Mapping[int, MessageRecord] = field(default_factory=dict)
    """By place, a new branch's messages that its parent got after the cut, and that it must store afresh."""
    parent_id: str = ""
    """Of the stored chat that it has just branched from."""


def other_names(update: ChatUpdate, namesakes: Sequence[Mirror]) -> list[str]:
    """Return the other names under which an update's key is known. It is a rename or a copy of those."""
    return [each.name for each in namesakes if each.key == update.key and each.name not in ("", update.name)]


def origin_of(db: Db, update: ChatUpdate, listing: Listing, namesakes: list[Mirror]) -> Origin:
    """Find or start the chat of an update that is not known by both key and name. All its text must be there."""
    keys = list(listing.keys.values())
    likely = wordings.chats_holding(db, {*keys[:_SAMPLED], *keys[-_SAMPLED:]}, None)
    related = [*namesakes, *(mirrors.named(db, update.parent) if update.parent else ())]
    candidates = {each.chat_id: each for each in related}
    candidates |= {
        each: mirrors.of_chat(db, each) or Mirror(each) for each in likely if each not in candidates
    }

    sharing = []
    with pacing.unlocked(db):
        for mirror in candidates.values():
            chat = chats.load(db, mirror.chat_id)
            if _is_the_same_story(chat, listing, found := paired(db, chat, mirror, listing)):
                sharing.append((chat, mirror, found))
    if not sharing:
        return Origin(Mirror(cast.start_chat(db, update).id))

    def likelihood(candidate: tuple[ChatInfo, Mirror, Paired]) -> tuple[int, ...]:
        _, mirror, found = candidate
        kinship = mirror.key == update.key, bool(update.parent) and mirror.name == update.parent
        return _goes_on(update, mirror, found), mirror in related, len(found.was), *kinship, -len(found.lost)

    chat, mirror, found = max(sharing, key=likelihood)
    if not _goes_on(update, mirror, found):
        return _branch(db, update, chat, mirror, found)
    if chat.title == mirror.title:  # or else the user has chosen another here
        chats.change(db, chat.id, affects_story=False, title=fitted(update.title) or chat.title)
    if not mirror.version:
        chats.change(db, chat.id, affects_story=False, link=_fresh_link(chat, chat.next_number))
    return Origin(mirror)


def restore_decisions(db: Db, origin: Origin, lines: Sequence[Line]) -> None:
    """Give the messages that a new branch has stored afresh all that the user decided of them in its parent."""
    chat_id = origin.mirror.chat_id
    for place, was in origin.left_behind.items():
        if number := lines[place].number:
            now = messages.record(db, chat_id, number)
            audience = replace(was.audience, set_aside=now.audience.set_aside)
            now = replace(now, audience=audience, audience_by=was.audience_by, pinned=was.pinned)
            messages.rewrite(db, chat_id, now)
            if was.forgotten:
                messages.set_forgotten(db, chat_id, number, number, True)
            _restore_facts(db, origin.parent_id, was, chat_id, now)


def _restore_facts(db: Db, parent_id: str, was: MessageRecord, chat_id: str, now: MessageRecord) -> None:
    """A message's corrections are as the user left them, undone or edited, and not as they would be read anew."""
    spotted = facts.of_chat(db, chat_id, now.number)
    stated = [fact for fact in facts.of_chat(db, parent_id, was.number) if fact.wording]
    facts.copy_to_message(db, stated, chat_id, now.number)
    for fact in spotted:
        if any(says(version.text, fact.wording) for version in was.versions):
            facts.remove(db, fact.id)
    if was.versions[was.active].text == now.versions[now.active].text:
        facts.set_unspotted(db, chat_id, now.number, was.number in facts.unspotted_numbers(db, parent_id))


def _is_the_same_story(chat: ChatInfo, listing: Listing, found: Paired) -> bool:
    """Different chats share a greeting and often a first word, but not the moment at which it was written."""
    if any(line.id and is_identical(line, found.was.get(place)) for place, line in enumerate(listing.lines)):
        return True
    worded = [
        listing.contents[place]
        for place, was in found.was.items()
        if was.id == BY_WORDING and was.hash == str(listing.keys.get(place))
    ]
    names = {fold(name) for member in chat.members for name in member.character.names}
    replies = [each for each in worded if each.role == "character" and fold(each.speaker) in names]
    # A model never writes the same reply twice, though each member of a group has a greeting.
    has_a_reply = len(replies) > len(chat.characters) or (replies and not found.lost)
    is_mostly_alike = len(worded) > len(found.lost) - found.lost_at_the_end
    return bool(has_a_reply and is_mostly_alike and any(each.role == "user" for each in worded))


def _goes_on(update: ChatUpdate, mirror: Mirror, found: Paired) -> bool:
    """Whether an update is of this very chat, as against a branch or a copy of it."""
    if mirror.name == update.name:
        return not update.parent  # its key is another, and a deleted branch's name is given to the next
    has_lost_its_name = not (mirror.name and update.exists.get(mirror.name, True))
    is_unplaced = not mirror.version or (has_lost_its_name and mirror.key == update.key)
    return is_unplaced and found.lost_at_the_end <= MOST_UNDONE


def _branch(db: Db, update: ChatUpdate, chat: ChatInfo, mirror: Mirror, found: Paired) -> Origin:
    last = _cut(db, chat, mirror, found)
    left_behind = {
        place: record
        for place, line in found.was.items()
        if line.number > last
        for record in messages.records(db, chat.id, line.number, line.number)
    }
    if not last:
        return Origin(Mirror(cast.start_chat(db, update).id), left_behind, chat.id)
    branch = lineage.branch(db, chat, last, fitted(update.title))
    chats.change(db, branch.id, affects_story=False, link=_fresh_link(chat, branch.next_number))
    lines, gone = ([line for line in each if line.number <= last] for each in (mirror.lines, mirror.gone))
    next_number = min(mirror.next_number, last + 1)
    copied = replace(mirror, chat_id=branch.id, lines=lines, gone=gone, next_number=next_number)
    return Origin(copied, left_behind, chat.id)


def _cut(db: Db, chat: ChatInfo, mirror: Mirror, found: Paired) -> int:
    """The number of the last message that a branch copies, or 0. An insertion's number is later than its place."""
    later = found.lost[len(found.lost) - found.lost_at_the_end :]
    end = min((line.number for line in later), default=chat.next_number)
    shared = max((line.number for line in found.was.values() if line.number < end), default=0)
    # The user may have erased that very message here.
    last = next((each.number for each in messages.newest_first(db, chat.id, shared + 1)), 0)
    if last and mirror.version:
        # A command such as /correct is stored after the message that it followed, and is in no list.
        listed = {line.number for line in (*mirror.lines, *mirror.gone)}
        for each in messages.records(db, chat.id, last + 1, end - 1):
            if each.number in listed or not each.audience.off_record:
                break
            last = each.number
    return last


def _fresh_link(chat: ChatInfo, next_number: int) -> Link:
    """Of what the proxy had to guess, only the order of the messages still matters."""
    positions = chat.link.positions if chat.link else ()
    return Link(positions=tuple(each for each in positions if each[0] < next_number))
