"""Writing a chat to a file."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

from storykeeper.errors import InvalidInput
from storykeeper.facts.saving import Ledger
from storykeeper.store import (
    characters,
    chats,
    choices,
    facts,
    lorebooks,
    messages,
    pacing,
    presence,
    scenes,
    state,
    summaries,
    vectors,
)
from storykeeper.store.changes import LAST_NUMBER
from storykeeper.store.database import Database, Db
from storykeeper.story.chats import ChatInfo, ChatRecord
from storykeeper.story.facts import Fact, Scope
from storykeeper.transfer.formats import archive, files, sillytavern_export

Format = Literal["sillytavern", "archive"]


def export(database: Database, chat_id: str, path: Path, format: Format | None, *, overwrite: bool) -> None:
    format = format or ("sillytavern" if path.suffix.lower() == ".jsonl" else "archive")
    with pacing.quick_switching, database.read() as db:
        story = chats.lineage(db, chat_id)
        if format == "sillytavern":
            pieces = list(
                sillytavern_export.lines(ChatRecord(story[-1], tuple(messages.records(db, chat_id))))
            )
        elif format == "archive":
            records = [_with_memory(db, chat, last=chat is story[-1]) for chat in story]
            marks = {chat.id: presence.load(db, chat.id) for chat in story}
            cast = {member.id for chat in story for member in chat.members}
            portraits = {each: found for each in sorted(cast) if (found := characters.portrait(db, each))}
            chosen = {chat.id: choices.load(db, chat.id) for chat in story}
            pieces = [archive.write(records, chosen, marks, portraits)]
        else:
            raise InvalidInput(f"There is no format called {format}. Choose sillytavern or archive.")
    files.write(path, pieces, overwrite=overwrite)


def _from_elsewhere(db: Db, chat: ChatInfo) -> list[Fact]:
    """The facts that other stories gave this cast, without those stories' words."""
    ledger = Ledger(db, chat.id)
    own = {fact.id for fact in ledger.facts if fact.chat in ledger.place.ends}
    others = {fact.id: fact for fact in ledger.facts if fact.id not in own and fact.state == "saved"}
    return [replace(fact, chat=None, number=0, wording="", by_hand=True) for fact in others.values()]


def _with_memory(db: Db, chat: ChatInfo, *, last: bool) -> ChatRecord:
    return ChatRecord(
        chat,
        tuple(messages.records(db, chat.id, 1, LAST_NUMBER)),
        tuple(lorebooks.every(db, chat.id).values()),
        tuple(vectors.of_chat(db, chat.id)),
        (*facts.of_chat(db, chat.id), *(_from_elsewhere(db, chat) if last else ())),
        tuple(end for end in facts.breaks_of(db, [chat.id]) if end.scope == Scope.ARC),
        tuple(scenes.ends(db, chat.id)),
        tuple(summaries.load(db, chat.id)),
        state.load(db, chat.id),
    )
