"""The three ways a chat begins: afresh, as a branch, or as a sequel."""

from collections.abc import Iterator, Sequence
from dataclasses import fields, replace
from datetime import UTC, datetime
from typing import get_args

from storykeeper.errors import InvalidInput
from storykeeper.history import writing
from storykeeper.store import (
    changes,
    characters,
    chats,
    choices,
    facts,
    long_writes,
    messages,
    pacing,
    presence,
    scenes,
    state,
    summaries,
)
from storykeeper.store.database import Database, Db
from storykeeper.story.cast import Character, Member
from storykeeper.story.chats import ChatInfo, Mode
from storykeeper.story.choices import SceneChoice
from storykeeper.story.ids import new_id
from storykeeper.story.macros import SEED, macros_for, seed_of
from storykeeper.story.messages import Version
from storykeeper.story.settings import Settings
from storykeeper.story.state import StoredState
from storykeeper.story.text import MAX_NAME, clean_name, fold

_COPIED_AT_ONCE = 2_000  # messages


def create(
    db: Db, cast: Sequence[str | Character], user: str | Character, mode: Mode, title: str | None
) -> ChatInfo:
    if mode not in get_args(Mode):
        raise InvalidInput(f"There is no mode called {mode}. Choose from: {', '.join(get_args(Mode))}.")
    if not cast:
        raise InvalidInput("A chat needs at least one character.")
    played = {each.id: each for each in (characters.resolved(db, given) for given in cast)}
    persona = characters.named(db, user, "persona") if isinstance(user, str) else user
    if persona.kind != "persona":
        raise InvalidInput(f"{persona.name} is not a persona.")
    if any(fold(character.name) == fold(persona.name) for character in played.values()):
        raise InvalidInput(f"{persona.name} cannot be both the user and a character.")
    chat = ChatInfo(
        id=new_id(),
        story_id=new_id(),
        title=clean_name(title or ", ".join(character.name for character in played.values())[:MAX_NAME]),
        mode=mode,
        user_id=persona.id,
        members=tuple(Member(character) for character in (persona, *played.values())),
        settings=Settings(persona=persona.description),
        created_at=datetime.now(UTC),
    )
    chats.add(db, chat)
    return chat


def greet(db: Db, chat: ChatInfo) -> None:
    """Open with each card's greeting. Its alternates are the message's other versions."""
    for member in chat.characters:
        card = member.character.card
        if card and (greetings := card.greetings(group=len(chat.characters) > 1)):
            texts = [macros_for(chat, [member]).fill(text).strip() for text in greetings]
            if any(texts):
                writing.append(db, chats.load(db, chat.id), member, *map(Version, filter(None, texts)))


def branch(db: Db, chat: ChatInfo, number: int, title: str | None) -> ChatInfo:
    """Start a branch at a message, inside a caller's transaction."""
    copy = _branch_at(db, chat, number, title)
    chats.add(db, copy)
    chats.copy_messages(db, chat.id, copy.id, 1, number)
    _copy_memory(db, chat, copy, number)
    return copy


def branch_by_degrees(database: Database, chat_id: str, number: int, title: str | None) -> str:
    """Start a branch and return its id. A long chat's messages are copied unseen, letting other writers in."""
    if number <= _COPIED_AT_ONCE:
        with database.write() as db:
            return branch(db, chats.load(db, chat_id), number, title).id
    with long_writes.long_write(database, "branch") as db:
        before = chats.load(db, chat_id)
        chats.add(db, unseen := _branch_at(db, before, number, title))
        for first, last in messages.stretches(db, chat_id, _COPIED_AT_ONCE):
            chats.copy_messages(db, chat_id, unseen.id, first, min(last, number))
            pacing.give_way(db)
        long_writes.begin_commit(db)
        chat = chats.load(db, chat_id)
        if changes.messages_changed_since(db, chat_id, before.revision, through=number):
            long_writes.discard(db, unseen.id)
            return branch(db, chat, number, title).id
        copy = replace(_branch_at(db, chat, number, title), id=unseen.id)  # the cast may have changed
        chats.change(db, copy.id, **{f.name: getattr(copy, f.name) for f in fields(copy) if f.name != "id"})
        _copy_memory(db, chat, copy, number)
        return copy.id


def _branch_at(db: Db, chat: ChatInfo, number: int, title: str | None) -> ChatInfo:
    messages.one(db, chat.id, number)

    def if_by_then(mark: int | None) -> int | None:
        return mark if mark and mark <= number else None

    cast = _cast_by(db, chat, number)
    members = (
        replace(m, knows_from=min(m.knows_from, number + 1), start_mark=if_by_then(m.start_mark))
        for m in cast
    )
    return replace(
        _successor(chat, title, f"branch at {number}"),
        story_id=new_id(),
        members=tuple(members),
        narrator_id=chat.narrator_id if any(member.id == chat.narrator_id for member in cast) else None,
        next_number=number + 1,
        revision=chat.revision,  # or the copied summaries would look newly written at every reading
        start_mark=if_by_then(chat.start_mark),
        window_lifted_at=if_by_then(chat.window_lifted_at),
        imported_through=min(chat.imported_through, number),
        scanned=tuple((first, min(last, number)) for first, last in chat.scanned if first <= number),
    )


def _copy_memory(db: Db, chat: ChatInfo, copy: ChatInfo, number: int) -> None:
    """Give a branch that has its messages all else that was known by then."""
    later = {member.id for member in chat.members} - {member.id for member in copy.members}
    chats.copy_memory(db, chat.id, copy.id, through=number)
    facts.copy(db, chat.id, copy.id, through=number)
    choices.replace_all(
        db, copy.id, (c for c in _choices_through(db, chat.id, number) if c.character not in later)
    )
    state.put_choices(db, copy.id, *StoredState(choices=state.load_choices(db, chat.id)).cut_short(number))
    if later:
        summaries.remove(
            db, copy.id, [each.id for each in summaries.load(db, copy.id) if each.character in later]
        )
        presence.remove_characters(db, copy.id, later)


def _cast_by(db: Db, chat: ChatInfo, number: int) -> list[Member]:
    """The members who had joined by a message. One from whom something earlier is kept stays, so that it still is."""
    joined = {m.id for m in chat.members if max(m.joined_at, m.knows_from) <= number} | {chat.user_id}
    if len(joined) < len(chat.members):
        joined |= messages.people_named(db, chat.id, through=number)
        stated = [fact for fact in facts.of_chat(db, chat.id) if fact.number <= number]
        written = [each for each in summaries.authored(db, chat.id, 0) if each.last <= number]
        audiences = [fact.audience for fact in stated] + [p.audience for own in written for p in own.parts]
        joined.update(fact.subject_id for fact in stated if fact.subject_id)
        joined.update(each for audience in audiences for each in audience.hidden_from)
    if not any(member.id in joined for member in chat.characters):  # a chat needs someone to reply
        joined.update(member.id for member in chat.characters[:1])
    return [member for member in chat.members if member.id in joined]


def _choices_through(db: Db, chat_id: str, number: int) -> Iterator[SceneChoice]:
    """The scene that is cut keeps the user's word on who remembers it, and gets a new recap when it closes."""
    last_closed = scenes.open_from(db, chat_id, number + 1) - 1
    for each in choices.load(db, chat_id):
        last = each.last
        if last > number:
            last = last_closed if each.kind == "deleted" else number
        if each.first <= last:
            yield replace(each, last=last)


def sequel(db: Db, chat: ChatInfo, title: str | None) -> ChatInfo:
    following = replace(
        _successor(chat, title, "sequel"),
        members=tuple(Member(member.character, muted=member.muted) for member in chat.members),
        predecessor_id=chat.id,
        predecessor_end=chat.next_number - 1,
        next_number=1,
        start_mark=None,
        window_lifted_at=None,
        imported_through=0,
        scanned=(),
    )
    chats.add(db, following)
    chats.copy_contents(db, chat.id, following.id, through=-1)
    return following


def _successor(chat: ChatInfo, title: str | None, label: str) -> ChatInfo:
    title = clean_name(title or f"{chat.title[: MAX_NAME - 30]} ({label})")
    # Another program's metadata may hold its summary of the story, which would be from after a branch.
    return replace(
        chat,
        id=new_id(),
        title=title,
        created_at=datetime.now(UTC),
        revision=0,
        upkeep="idle",
        announced=(),
        extra={SEED: seed_of(chat)},
        link=None,
    )
