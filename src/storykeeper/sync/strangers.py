"""A card that joins as another vanishes may be that one, renamed where the front end could not tell."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from storykeeper.history import writing
from storykeeper.scenes import absences
from storykeeper.store import chats, messages
from storykeeper.store.database import Db
from storykeeper.story.cast import Member
from storykeeper.story.chats import ChatInfo
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.ranges import runs


def departed(chat: ChatInfo, before: Mapping[str, str], now: Mapping[str, str]) -> dict[str, Member]:
    """Return the members who have left the cast, by card id. Both casts map card ids to character ids."""
    members = {each.id: each for each in chat.characters if each.id not in now.values()}
    return {card: members[each] for card, each in before.items() if each in members}


def withhold(
    db: Db, chat: ChatInfo, newcomer: Member, vanished: Sequence[Member], chronicle: Chronicle, end: int
) -> str:
    """Keep from a newcomer all that any of these members lacks, and return what to tell the player.

    The `chronicle` may be a parent's, which is this chat's story only before message `end`.
    """
    ids, transcript = {each.id for each in vanished}, chronicle.transcript
    for message in messages.load(db, chat.id):
        if message.audience.hidden_from & ids:
            record = messages.record(db, chat.id, message.number)
            writing.rewrite(db, chat.id, record, writing.hiding(record, chat, newcomer.id))
    for each in vanished if chronicle.chat.tracks_presence else ():
        for missed in runs(
            transcript.numbers[(transcript.numbers < end) & ~chronicle.attended(each.id)].tolist()
        ):
            absences.decide(db, chat, newcomer.id, missed, False)
    if (start := max(each.knows_from for each in vanished)) > newcomer.knows_from:
        chats.put_member(db, chat, replace(newcomer, knows_from=start, knowledge_confirmed=False))
    names = " or ".join(each.name for each in vanished)
    return (
        f"{newcomer.name} may be {names} under a new name, and so is not told what was kept from them. "
        "If they are one, give the old part to the new name, under Cast in the memory panel."
    )
