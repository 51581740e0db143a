"""Keeping a message's documents as the front end has them."""

from collections.abc import Sequence
from dataclasses import replace

from storykeeper.history import writing
from storykeeper.store import messages
from storykeeper.store.database import Db
from storykeeper.story.messages import MAX_ATTACHMENTS, Attachment
from storykeeper.story.text import MAX_TEXT
from storykeeper.sync.cards import fitted


def documents_among(sent: Sequence[Attachment]) -> tuple[Attachment, ...]:
    """Return the readable documents among a message's files, cut to the limits, so that none stops a chat."""
    readable = [each for each in sent if each.kind == "text" and each.text.strip()][:MAX_ATTACHMENTS]
    cut = (Attachment(fitted(each.name) or "file", each.text[:MAX_TEXT]) for each in readable)
    return writing.version("", attachments=cut).attachments


def follow(db: Db, chat_id: str, number: int, documents: Sequence[Attachment], *, is_new: bool) -> None:
    """Give a message these documents. Unless it `is_new`, its old ones stay in a version of their own."""
    record = messages.record(db, chat_id, number)
    active = record.versions[record.active]
    pictures = [each for each in active.attachments if each.kind == "image"]
    if [each for each in active.attachments if each.kind == "text"] == list(documents):
        return
    wanted = replace(active, attachments=(*documents, *pictures)[:MAX_ATTACHMENTS])
    if is_new:
        record = replace(record, versions=(wanted,))
    elif wanted in record.versions:
        record = writing.choosing(record, record.versions.index(wanted))
    else:
        record = writing.with_version(record, wanted)
    messages.rewrite(db, chat_id, record)
