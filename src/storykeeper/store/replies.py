"""What each reply was asked with: its report for good, and the exact request for a while."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sqlalchemy import delete, func, insert, select, update

from storykeeper.store.changes import LAST_NUMBER
from storykeeper.store.database import Db
from storykeeper.store.tables import replies

KEPT_REQUESTS = 20
UNCLAIMED = -1  # the version of a relayed request, which waits on the message that it answers
_r = replies.c


@dataclass(frozen=True, slots=True)
class SavedReply:
    number: int
    version: int
    report: dict[str, Any]
    basis: Mapping[str, int]
    request: dict[str, Any] | None


def add(db: Db, chat_id: str, reply: SavedReply) -> None:
    sequence = (db.scalar(select(func.max(_r.sequence)).where(_r.chat_id == chat_id)) or 0) + 1
    values = {name: getattr(reply, name) for name in SavedReply.__slots__}
    db.execute(insert(replies), {"chat_id": chat_id, "sequence": sequence, **values})
    expired = _r.sequence == sequence - KEPT_REQUESTS
    db.execute(update(replies).where(_r.chat_id == chat_id, expired).values(request=None))


def claim(db: Db, chat_id: str, number: int) -> None:
    """Give a reply that has come back through the proxy the requests that were relayed for it."""
    unclaimed = _r.chat_id == chat_id, _r.version == UNCLAIMED
    db.execute(update(replies).where(*unclaimed).values(number=number, version=0))


def of_message(db: Db, chat_id: str, number: int) -> list[SavedReply]:
    query = select(_r.number, _r.version, _r.report, _r.basis, _r.request)
    rows = db.execute(query.where(_r.chat_id == chat_id, _r.number == number).order_by(_r.sequence))
    return [SavedReply(*row) for row in rows]


def newest_number(db: Db, chat_id: str) -> int | None:
    return db.scalar(select(_r.number).where(_r.chat_id == chat_id).order_by(_r.sequence.desc()).limit(1))


def newest_trouble(db: Db, chat_id: str) -> dict[str, Any] | None:
    """Return the trouble in the report of a chat's latest reply, if it has any."""
    report = db.scalar(select(_r.report).where(_r.chat_id == chat_id).order_by(_r.sequence.desc()).limit(1))
    return report.get("trouble") if report else None


def drop_requests_quoting(db: Db, chat_id: str, number: int | None = None) -> None:
    """Drop every saved request, in any chat, that holds this message, or any message of this chat."""
    saved = db.execute(select(_r.chat_id, _r.sequence, _r.report).where(_r.request.is_not(None))).all()
    for owner, sequence, report in saved:
        quoted = [(owner, first, last) for first, last in report["live"]]
        quoted += [(quote["chat"], quote["number"], quote["number"]) for quote in report["recalled"]]
        # A summary may have borrowed a word from any earlier message, and an entry too.
        quoted += [(span["chat"], 0, span["last"]) for span in report["summarised"]]
        quoted += [(owner, 0, LAST_NUMBER)] if report.get("state") else []
        if any(
            chat == chat_id and (number is None or first <= number <= last) for chat, first, last in quoted
        ):
            db.execute(
                update(replies).where(_r.chat_id == owner, _r.sequence == sequence).values(request=None)
            )


def drop_every_request(db: Db) -> None:
    """For erasing a fact, which may have reached any chat's prompts."""
    db.execute(update(replies).where(_r.request.is_not(None)).values(request=None))


def remove_version(db: Db, chat_id: str, number: int, version: int) -> None:
    drop_requests_quoting(db, chat_id, number)
    of_this = (_r.chat_id == chat_id, _r.number == number)
    db.execute(delete(replies).where(*of_this, _r.version == version))
    db.execute(update(replies).where(*of_this, _r.version > version).values(version=_r.version - 1))
