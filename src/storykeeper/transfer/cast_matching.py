"""Matching the people in a file with the characters that are already here."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from storykeeper.errors import Ambiguous
from storykeeper.store import characters, pacing
from storykeeper.store.database import Db
from storykeeper.story.cast import Character, find_character
from storykeeper.story.chats import ChatInfo, ChatRecord, MessageRecord
from storykeeper.story.facts import Fact
from storykeeper.story.messages import Audience
from storykeeper.story.summaries import recast_ids, recast_summary

CastIds = Mapping[str, str]  # from the file's to ours


def resolve_cast(
    db: Db, info: ChatInfo, here: ChatInfo | None, choices: Mapping[str, str], cast: dict[str, str]
) -> list[Character]:
    """Add to `cast` our id for each person in a file, storing those who are new here.

    Return those who were deleted here, and whom an archive from before that brings back.
    """
    returning = []
    known, members = characters.every(db), [member.character for member in here.members] if here else []
    for wanted in (member.character for member in info.members if member.id not in cast):
        # Two people in the file stay two people here, even under one name.
        free = [each for each in known if each.kind == wanted.kind and each.id not in cast.values()]
        in_chat = [each for each in members if each.kind == wanted.kind and each.id not in cast.values()]
        if wanted.name in choices and wanted.kind == "character":
            found: Character | None = characters.resolved(db, choices[wanted.name])
        else:
            found = characters.by_id(db, wanted.id) or _same(wanted, in_chat)
            found = found or (None if wanted.deleted else _same(wanted, free))
        if found and found.id == wanted.id and found.deleted and not wanted.deleted:
            returning.append(wanted)
        cast[wanted.id] = (found or characters.add(db, wanted)).id
        pacing.give_way(db)
    return returning


def _same(wanted: Character, candidates: Sequence[Character]) -> Character | None:
    if wanted.card:
        return next((each for each in candidates if each.card == wanted.card), None)
    try:
        return find_character(candidates, wanted.name)
    except Ambiguous as error:
        raise Ambiguous(f"{error} To import, say which is meant (`--character {wanted.name}=ID`).") from None


def recast_chat(db: Db, chat: ChatRecord, cast: CastIds) -> ChatRecord:
    """A file's chat with our ids in place of its own."""

    def ours(file_ids: frozenset[str]) -> frozenset[str]:
        return frozenset(cast[each] for each in file_ids if each in cast)

    def recast_audience(was: Audience) -> Audience:
        listeners = None if was.whisper_to is None else ours(was.whisper_to)
        return replace(was, hidden_from=ours(was.hidden_from), whisper_to=listeners)

    def recast(m: MessageRecord) -> MessageRecord:
        return replace(m, speaker_id=cast[m.speaker_id], audience=recast_audience(m.audience))

    def recast_fact(f: Fact) -> Fact:
        return replace(
            f,
            subject_id=cast.get(f.subject_id or ""),
            speaker_id=cast.get(f.speaker_id, ""),
            audience=recast_audience(f.audience),
            candidates=tuple(cast[each] for each in f.candidates if each in cast),
        )

    info = chat.info
    members = {
        cast[m.id]: replace(m, character=characters.by_id(db, cast[m.id]) or m.character)
        for m in info.members
    }
    info = replace(
        info,
        members=tuple(members.values()),
        user_id=cast[info.user_id],
        narrator_id=cast.get(info.narrator_id or ""),
    )
    return replace(
        chat,
        info=info,
        messages=tuple(map(recast, chat.messages)),
        facts=tuple(map(recast_fact, chat.facts)),
        ends=tuple(replace(end, present=recast_ids(end.present, cast)) for end in chat.ends),
        summaries=tuple(recast_summary(each, cast) for each in chat.summaries),
        state=chat.state.recast(cast),
    )
