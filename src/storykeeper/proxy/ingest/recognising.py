"""Which stored chat a request belongs to. When unsure, none: two chats are never mixed."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime

from storykeeper.proxy.align.comparing import Match, Stretch, after_a_gap, compare
from storykeeper.proxy.read.reading import Reading
from storykeeper.proxy.read.turns import possible_keys
from storykeeper.store import chats, messages, pacing, wordings
from storykeeper.store.database import Db
from storykeeper.story.cast import Character, Member
from storykeeper.story.chats import ChatInfo
from storykeeper.story.settings import Settings
from storykeeper.story.text import fold

_KEYS_LOOKED_UP = 800
_SLACK = 60  # messages read on either side of where the request should lie


@dataclass(frozen=True, slots=True)
class Recognised:
    match: Match | None = None
    is_stranger: bool = False
    """The request has this chat's name, and another story."""
    follows_a_gap: bool = False
    rejected: Sequence[ChatInfo] = ()
    """The chats that it might have belonged to."""


def called(db: Db, name: str) -> list[str]:
    """The chat with this id or title, and those that have branched from it under this name."""
    titles = chats.titles(db)
    own = [name] if name in titles else [each for each, title in titles.items() if fold(title) == fold(name)]
    return list(dict.fromkeys([*own, *wordings.chats_linked_as(db, name)]))


def recognise(db: Db, reading: Reading, name: str) -> Recognised:
    """Find a request's chat among those of this name, or with no name among all."""
    named = called(db, name) if name else None
    keys = possible_keys(reading, _KEYS_LOOKED_UP)
    tried, fitting = list[Match](), list[Match]()
    for chat_id, shared in wordings.chats_holding(db, keys, named).items():
        if any(
            len(each.alignment.same) > shared or (each.sure and not each.alignment.changes and shared)
            for each in fitting
        ):
            break  # the likeliest come first, and none of the rest can do better
        tried.append(match := compared(db, chats.load(db, chat_id), reading, keys))
        fitting += [match] if match.sure else []
    if fitting and (len(fitting) == 1 or any(each.alignment.same for each in fitting)):
        return Recognised(max(fitting, key=lambda each: each.rank))
    if not named:
        return Recognised(rejected=[each.chat for each in tried])
    return _by_name_alone(tried or [compared(db, chats.load(db, named[0]), reading, keys)], reading)


def _by_name_alone(tried: Sequence[Match], reading: Reading) -> Recognised:
    latest = max(tried, key=lambda each: (each.same_cast, each.link.at))
    if resumed := after_a_gap(latest, reading):
        return Recognised(resumed, follows_a_gap=latest.chat.next_number > 1)
    if sharing := [each for each in tried if each.same_cast and each.alignment.same]:
        return Recognised(max(sharing, key=lambda each: each.rank))
    return Recognised(latest, is_stranger=latest.chat.next_number > 1)


def compared(db: Db, chat: ChatInfo, reading: Reading, keys: Collection[int] = ()) -> Match:
    """Read the part of a chat where a request should lie, and line the request up with it."""
    reach = 2 * len(reading.said) + _SLACK
    centre = max(wordings.landmarks(db, chat.id, keys).values(), default=chat.next_number)
    before = messages.load(db, chat.id, 1, centre, reach)
    near = [*before, *messages.load(db, chat.id, centre + 1, centre + 4 * reach)]
    last_sent = wordings.keys_between(db, chat.id, near[0].number, near[-1].number) if near else {}
    with pacing.unlocked(db):
        return compare(chat, Stretch(near, last_sent, from_start=len(before) < reach), reading)


def unstored(reading: Reading) -> Match:
    """Read a request as a chat that is not stored, so that its secrets can be found all the same."""
    user = Member(Character("user", reading.user or "User", "persona"))
    chat = ChatInfo("", "", "roleplay", user.id, (user,), Settings(), datetime.now(UTC), "")
    names = reading.members or [reading.character or "Character"]
    return compare(with_unstored_members(chat, names), Stretch((), {}, from_start=True), reading)


def with_unstored_members(chat: ChatInfo, names: Sequence[str]) -> ChatInfo:
    """Add those who are new to a cast, in memory only. Their names serve as their ids."""
    for name in names:
        if not chat.find(name):
            chat = replace(chat, members=(*chat.members, Member(Character(name, name))))
    return chat


def newcomers(match: Match, reading: Reading) -> list[str]:
    """The names in a group's request that may not be in its cast yet."""
    ids = {member.id for member in match.chat.members}
    spoke = (turn.speaker for turn in match.turns if turn.role == "character" and turn.speaker not in ids)
    # A request need not say that it is a group's. Only a group names its members' turns, or whispers.
    has_whispers = any(each.audience.whisper_to for each in match.messages.values())
    is_group = reading.is_group or has_whispers or any(map(match.chat.find, reading.speakers))
    return [
        name for name in dict.fromkeys([*reading.members, reading.character, *spoke]) if name and is_group
    ]
