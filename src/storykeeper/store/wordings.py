"""Finding stored messages by the wordings that a front end sends."""

from collections.abc import Collection

from sqlalchemy import func, select, update

from storykeeper.store import pacing
from storykeeper.store.audiences import load_audience
from storykeeper.store.database import Db
from storykeeper.store.tables import chats, messages
from storykeeper.story.messages import Audience

_m = messages.c
_CANDIDATES = 6
_RECENTLY_PLAYED = 3
_KEYS_AT_ONCE = 20_000  # SQLite takes 32,766 parameters


def chats_holding(db: Db, keys: Collection[int], among: Collection[str] | None) -> dict[str, int]:
    """The chats with most of these wordings, and how many. Then those played last, whose replies may be coming back."""
    shared = func.count(_m.wording_key.distinct()).label("shared")
    counted = select(_m.chat_id, shared).where(_m.wording_key.in_(keys)).group_by(_m.chat_id).subquery()
    played = func.coalesce(chats.c.link["at"].as_float(), 0)
    holding = select(counted).join_from(counted, chats, chats.c.id == counted.c.chat_id)
    holding = holding.where(pacing.is_seen(db, chats))
    recent = select(chats.c.id).where(chats.c.link.is_not(None), pacing.is_seen(db, chats))
    if among is not None:
        holding, recent = holding.where(chats.c.id.in_(among)), recent.where(chats.c.id.in_(among))
    best = holding.order_by(counted.c.shared.desc(), played.desc()).limit(_CANDIDATES)
    latest = recent.order_by(played.desc()).limit(_RECENTLY_PLAYED)
    found: dict[str, int] = dict(db.execute(best).all())
    return found | {chat_id: 0 for chat_id in db.scalars(latest) if chat_id not in found}


def chats_linked_as(db: Db, name: str) -> list[str]:
    return list(
        db.scalars(
            select(chats.c.id)
            .where(chats.c.link["name"].as_string() == name, pacing.is_seen(db, chats))
            .order_by(chats.c.created_at)
        )
    )


def landmarks(db: Db, chat_id: str, keys: Collection[int]) -> dict[int, int]:
    """For each of these wordings that a chat has exactly once, its message's number."""
    found = select(_m.wording_key, func.max(_m.number)).where(_m.chat_id == chat_id, _m.wording_key.in_(keys))
    return dict(db.execute(found.group_by(_m.wording_key).having(func.count() == 1)).all())


def keys_between(db: Db, chat_id: str, first: int, last: int) -> dict[int, int]:
    found = select(_m.number, _m.wording_key).where(_m.chat_id == chat_id, _m.number.between(first, last))
    return dict(db.execute(found).all())


def secrets_worded(db: Db, chat_id: str, keys: Collection[int]) -> dict[int, Audience]:
    """The audiences of this chat's secrets that have these wordings, and of any other chat's whispered replies."""
    found = select(_m.wording_key, _m.audience, _m.chat_id, _m.role).where(_m.audience.is_not(None))
    rows = db.execute(found.where(_m.wording_key.in_(list(keys)[-_KEYS_AT_ONCE:]))) if keys else ()
    return {
        row.wording_key: Audience(audience.hidden_from, audience.whisper_to)
        for row in rows
        if (audience := load_audience(row.audience)).is_restricted
        and (row.chat_id == chat_id or (row.role == "character" and audience.whisper_to is not None))
    }


def set_key(db: Db, chat_id: str, number: int, key: int) -> None:
    db.execute(update(messages).where(_m.chat_id == chat_id, _m.number == number).values(wording_key=key))
