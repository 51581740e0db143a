"""Writing a chat to a file."""

from pathlib import Path
from typing import Literal

from storykeeper.errors import InvalidInput
from storykeeper.formats import archive, files, sillytavern_export
from storykeeper.store import chats, lorebooks, messages, passages
from storykeeper.store.changes import LAST_NUMBER
from storykeeper.store.database import Database, Db
from storykeeper.story.chats import ChatInfo, ChatRecord

Format = Literal["sillytavern", "archive"]


def export(database: Database, chat_id: str, path: Path, format: Format | None, *, overwrite: bool) -> None:
    format = format or ("sillytavern" if path.suffix.lower() == ".jsonl" else "archive")
    with database.read() as db:
        story = chats.lineage(db, chat_id)
        if format == "sillytavern":
            pieces = list(
                sillytavern_export.lines(ChatRecord(story[-1], tuple(messages.records(db, chat_id))))
            )
        elif format == "archive":
            pieces = [archive.write([_with_memory(db, chat) for chat in story])]
        else:
            raise InvalidInput(f"There is no format called {format}. Choose sillytavern or archive.")
    files.write(path, pieces, overwrite=overwrite)


def _with_memory(db: Db, chat: ChatInfo) -> ChatRecord:
    return ChatRecord(
        chat,
        tuple(messages.records(db, chat.id, 1, LAST_NUMBER)),
        tuple(lorebooks.every(db, chat.id).values()),
        tuple(passages.vectors(db, chat.id)),
    )
