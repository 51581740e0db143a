"""Which stored chat an update is for: its own, one under an earlier name, a branch of one, or a new one."""

from dataclasses import replace

from storykeeper.history import lineage
from storykeeper.proxy.align.aligning import MOST_UNDONE
from storykeeper.store import chats, messages, mirrors, wordings
from storykeeper.store.database import Db
from storykeeper.story.chats import ChatInfo
from storykeeper.story.link import Link
from storykeeper.story.mirror import Mirror
from storykeeper.story.text import clean_name
from storykeeper.sync import cast
from storykeeper.sync.listing import Listing, Paired, is_identical, paired
from storykeeper.sync.pairing import BY_WORDING
from storykeeper.sync.wire import ChatUpdate

_SAMPLED = 200  # messages from each end, by which likely chats are looked up


def mirror_for(db: Db, update: ChatUpdate, listing: Listing, namesakes: list[Mirror]) -> Mirror:
    """Find or start the chat of an update that is not known by both key and name. All its text must be there."""
    keys = list(listing.keys.values())
    likely = wordings.chats_holding(db, {*keys[:_SAMPLED], *keys[-_SAMPLED:]}, None)
    related = [*namesakes, *(mirrors.named(db, update.parent) if update.parent else ())]
    candidates = {each.chat_id: each for each in related}
    candidates |= {
        each: mirrors.of_chat(db, each) or Mirror(each) for each in likely if each not in candidates
    }

    sharing = []
    for mirror in candidates.values():
        chat = chats.load(db, mirror.chat_id)
        if _is_the_same_story(chat, listing, found := paired(db, chat, mirror, listing)):
            sharing.append((chat, mirror, found))
    if not sharing:
        return Mirror(cast.start_chat(db, update).id)

    def likelihood(candidate: tuple[ChatInfo, Mirror, Paired]) -> tuple[bool, bool, int, int]:
        _, mirror, found = candidate
        return _goes_on(update, mirror, found), mirror in related, len(found.was), -len(found.lost)

    chat, mirror, found = max(sharing, key=likelihood)
    if not _goes_on(update, mirror, found):
        return _branch(db, update, chat, mirror, found)
    if chat.title == mirror.title:  # or else the user has chosen another here
        chats.change(db, chat.id, affects_story=False, title=clean_name(update.title))
    if not mirror.version:
        chats.change(db, chat.id, affects_story=False, link=_fresh_link(chat, chat.next_number))
    return mirror


def _is_the_same_story(chat: ChatInfo, listing: Listing, found: Paired) -> bool:
    """Different chats share a greeting and often a first word, but not the moment at which it was written."""
    if any(line.id and is_identical(line, found.was.get(place)) for place, line in enumerate(listing.lines)):
        return True
    worded = [
        listing.contents[place]
        for place, was in found.was.items()
        if was.id == BY_WORDING and was.hash == str(listing.keys.get(place))
    ]
    replies = [each for each in worded if each.role == "character" and chat.find(each.speaker)]
    # A model never writes the same reply twice, though each member of a group has a greeting.
    has_a_reply = len(replies) > len(chat.characters) or (replies and not found.lost)
    is_mostly_alike = len(worded) > len(found.lost) - found.lost_at_the_end
    return bool(has_a_reply and is_mostly_alike and any(each.role == "user" for each in worded))


def _goes_on(update: ChatUpdate, mirror: Mirror, found: Paired) -> bool:
    """Whether an update is of this very chat, as against a branch or a copy of it."""
    if mirror.name == update.name:
        return True
    is_renamed = (mirror.key, mirror.parent) == (update.key, update.parent)
    return (is_renamed or not mirror.version) and found.lost_at_the_end <= MOST_UNDONE


def _branch(db: Db, update: ChatUpdate, chat: ChatInfo, mirror: Mirror, found: Paired) -> Mirror:
    shared = max((line.number for line in found.was.values()), default=0)
    # The user may have erased that very message here.
    if not (last := next((each.number for each in messages.newest_first(db, chat.id, shared + 1)), 0)):
        return Mirror(cast.start_chat(db, update).id)
    branch = lineage.branch(db, chat, last, update.title)
    chats.change(db, branch.id, affects_story=False, link=_fresh_link(chat, branch.next_number))
    lines, gone = ([line for line in each if line.number <= last] for each in (mirror.lines, mirror.gone))
    return replace(
        mirror, chat_id=branch.id, lines=lines, gone=gone, next_number=min(mirror.next_number, last + 1)
    )


def _fresh_link(chat: ChatInfo, next_number: int) -> Link:
    """Of what the proxy had to guess, only the order of the messages still matters."""
    positions = chat.link.positions if chat.link else ()
    return Link(positions=tuple(each for each in positions if each[0] < next_number))
