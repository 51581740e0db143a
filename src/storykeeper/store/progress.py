"""Upkeep's own records: which steps have failed, and what the helper has cost."""

from collections.abc import Collection
from dataclasses import asdict, dataclass

from sqlalchemy import bindparam, delete, insert, select, update

from storykeeper.store import chats, tables
from storykeeper.store.database import Db

_f, _u, _r = tables.failures.c, tables.helper_usage.c, tables.open_requests.c


@dataclass(frozen=True, slots=True)
class StepFailure:
    key: str
    job: str
    text: str
    attempts: int
    retry_at: float
    blocks_job: bool  # the fault is the connection's, not this step's


@dataclass(frozen=True, slots=True)
class HelperUsage:
    """What one model has been asked for a chat's memory work."""

    model: str
    """The model's name."""
    requests: int
    """How many requests it was sent."""
    input_tokens: int
    """The tokens that it read."""
    output_tokens: int
    """The tokens that it wrote."""


@dataclass(frozen=True, slots=True)
class OpenRequest:
    """A request of upkeep's that has been sent and not answered."""

    job: str
    """The job that sent it."""
    model: str
    """The model's name."""
    sent_at: float
    """When it was sent, in seconds since 1970."""


_OPEN_REQUEST = select(*(_r[name] for name in OpenRequest.__slots__)).where(_r.chat_id == bindparam("chat"))
_FAILURES = (
    select(*(_f[name] for name in StepFailure.__slots__))
    .where(_f.chat_id == bindparam("chat"))
    .order_by(_f.key)
)
_USAGE = (
    select(*(_u[name] for name in HelperUsage.__slots__))
    .where(_u.chat_id == bindparam("chat"))
    .order_by(_u.model)
)


def failures(db: Db, chat_id: str) -> dict[str, StepFailure]:
    return {row.key: StepFailure(*row) for row in db.execute(_FAILURES, {"chat": chat_id})}


def put_failure(db: Db, chat_id: str, failure: StepFailure) -> None:
    remove_failures(db, chat_id, [failure.key])
    db.execute(insert(tables.failures), {"chat_id": chat_id, **asdict(failure)})


def remove_failures(db: Db, chat_id: str, keys: Collection[str]) -> None:
    db.execute(delete(tables.failures).where(_f.chat_id == chat_id, _f.key.in_(list(keys))))


def open_request(db: Db, chat_id: str) -> OpenRequest | None:
    """Return the request that a chat's upkeep is waiting for, if one is noted."""
    row = db.execute(_OPEN_REQUEST, {"chat": chat_id}).first()
    return OpenRequest(*row) if row else None


def note_request(db: Db, chat_id: str, request: OpenRequest | None) -> None:
    """Note the request that a chat's upkeep is waiting for, or that there is none."""
    db.execute(delete(tables.open_requests).where(_r.chat_id == chat_id))
    if request:
        db.execute(insert(tables.open_requests), {"chat_id": chat_id, **asdict(request)})


def usage(db: Db, chat_id: str) -> list[HelperUsage]:
    return [HelperUsage(*row) for row in db.execute(_USAGE, {"chat": chat_id})]


def add_usage(db: Db, chat_id: str, model: str, read: int, written: int) -> None:
    more = {
        "requests": _u.requests + 1,
        "input_tokens": _u.input_tokens + read,
        "output_tokens": _u.output_tokens + written,
    }
    added = db.execute(
        update(tables.helper_usage).where(_u.chat_id == chat_id, _u.model == model).values(more)
    )
    if not added.rowcount and chats.revision(db, chat_id) is not None:
        db.execute(
            insert(tables.helper_usage), {"chat_id": chat_id, **asdict(HelperUsage(model, 1, read, written))}
        )
