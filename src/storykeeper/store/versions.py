"""The wordings of messages. Each is stored once, however many chats hold it."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from storykeeper.store import passages
from storykeeper.store.database import Db
from storykeeper.store.sharing import VERSIONS, content_key
from storykeeper.story.chats import MessageRecord
from storykeeper.story.messages import Attachment, Version, live_text, wording_digest
from storykeeper.story.text import estimate_tokens


def store(db: Db, messages: Sequence[MessageRecord], ready: passages.Cuts | None = None) -> list[list[int]]:
    """Return the ids of each message's versions, storing those that are new and indexing the active ones."""
    keys = [[_key(message, version) for version in message.versions] for message in messages]
    found = VERSIONS.find(db, (key for own in keys for key in own))
    rows = {
        key: _row(message.number, version)
        for message, own in zip(messages, keys, strict=True)
        for version, key in zip(message.versions, own, strict=True)
        if key not in found
    }
    ids = found | VERSIONS.add(db, rows)
    active = {own[message.active]: message for message, own in zip(messages, keys, strict=True)}
    passages.add(db, {ids[key]: message for key, message in active.items() if key not in found}, ready)
    passages.update(db, {ids[key]: message for key, message in active.items() if key in found})
    return [[ids[key] for key in own] for own in keys]


def attachments(stored: str | None) -> tuple[Attachment, ...]:
    """Return the attachments in a version's column."""
    return tuple(Attachment(**values) for values in json.loads(stored)) if stored else ()


def _dumped(files: Sequence[Attachment]) -> str:
    return json.dumps([asdict(each) for each in files]) if files else ""


def _key(message: MessageRecord, version: Version) -> bytes:
    """Its digest depends on the number, and its story text on whether the user wrote it."""
    extra = json.dumps(version.extra, separators=(",", ":")) if version.extra else ""
    flags = f"{message.role == 'user':d}{version.interrupted:d}"
    hashed = content_key(flags, version.text, version.reasoning, _dumped(version.attachments), extra)
    return message.number.to_bytes(4) + hashed  # in this order, neighbours share a page of the index


def _row(number: int, version: Version) -> dict[str, Any]:
    return {
        "text": version.text,
        "reasoning": version.reasoning,
        "attachments": _dumped(version.attachments) or None,
        "interrupted": version.interrupted,
        "extra": version.extra or None,
        "tokens": estimate_tokens(live_text(version)),
        "digest": wording_digest(number, version),
    }
