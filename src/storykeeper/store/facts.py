"""Facts, the ends of scenes and arcs, and which messages the helper has read for corrections.

A fact that crosses stories has one row for each chat that holds its source message, all under one id, and
lasts while any of them does.
"""

import json
from collections.abc import Iterable, Sequence
from dataclasses import fields, replace
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any

from sqlalchemy import (
    BindParameter,
    ColumnElement,
    Row,
    Text,
    and_,
    bindparam,
    cast,
    delete,
    func,
    insert,
    or_,
    select,
    update,
)

from storykeeper.store import changes, scenes
from storykeeper.store.audiences import dump_audience, load_audience
from storykeeper.store.database import Db
from storykeeper.store.tables import breaks, characters, chats, facts, members, messages, unspotted, versions
from storykeeper.store.times import moment
from storykeeper.story.facts import WAITING, Break, Compared, Fact, FactKind, Scope, arrival, says
from storykeeper.story.ids import new_id

_f, _m, _v = facts.c, messages.c, versions.c
_PLAIN = [field.name for field in fields(Fact) if field.name in facts.c]
_OF_THE_SOURCE = {"chat_id", "number", "wording", "speaker_id", "audience"}  # each row has its own
_LISTS = ("settles", "replaces")
_SHARED = and_(_f.scope.in_([scope for scope in Scope if scope.crosses_stories]), _f.state.not_in(WAITING))
_OUTLIVING = and_(_f.chat_id.is_(None), _f.scope != Scope.EVERYWHERE)
_WITH_SOURCE = (
    select(
        *(cast(_f[name], Text) if name == "candidates" else _f[name] for name in _PLAIN),
        _f.chat_id,
        characters.c.name.label("current_name"),
    )
    .add_columns(_m.audience.label("source_audience"), _m.speaker_id.label("source_speaker"), _v.text)
    .outerjoin_from(facts, characters, characters.c.id == _f.subject_id)
    .outerjoin(messages, and_(_m.chat_id == _f.chat_id, _m.number == _f.number, _f.wording != ""))
    .outerjoin(versions, _v.id == _m.version_id)
    .order_by(_f.row)
)
_CHATS: BindParameter[str] = bindparam("chats", expanding=True)
_REACHES_US = or_(_f.scope == Scope.EVERYWHERE, _f.subject_id.in_(bindparam("cast", expanding=True)))
_OF_A_STORY = _WITH_SOURCE.where(or_(_f.chat_id.in_(_CHATS), and_(_SHARED, _REACHES_US)))
_LATEST = select(*(select(func.max(table.c.at)).scalar_subquery() for table in (facts, breaks)))
_BREAKS = select(breaks).where(breaks.c.chat_id.in_(_CHATS)).order_by(breaks.c.number, breaks.c.at)
_SAID_OF_A_SCENE = (
    select(_f.chat_id, _f.number)
    .where(_f.chat_id.in_(_CHATS), _f.scope == Scope.SCENE)
    .distinct()
    .order_by(_f.chat_id, _f.number)
)
_OUTSIDERS = (
    select(_f.subject)
    .where(_f.chat_id == bindparam("chat"), _f.subject_id.is_(None), _f.subject != "")
    .distinct()
    .order_by(_f.subject)
)
_u = unspotted.c
_UNSPOTTED = select(_u.number).where(_u.chat_id == bindparam("chat")).order_by(_u.number)
_SPOTTED = delete(unspotted).where(_u.chat_id == bindparam("chat"), _u.number == bindparam("read"))
_TICK = timedelta(microseconds=100)


# --- Reading ---


def _fact(row: Row[*tuple[Any, ...]]) -> Fact:
    return _parsed(*row[:-1])


@lru_cache(maxsize=8_192)  # every prompt reads them all
def _parsed(*row: Any) -> Fact:
    *plain, chat_id, current_name, source_audience, source_speaker = row
    values: dict[str, Any] = dict(zip(_PLAIN, plain, strict=True))
    if source_speaker is not None:  # then who knows it follows the message
        values |= {"speaker_id": source_speaker, "audience": source_audience}
    audience = load_audience(values["audience"])
    if values["wording"].startswith("/"):  # a command is kept from the model, but what it says is not
        audience = replace(audience, off_record=False)
    values |= {
        "kind": FactKind(values["kind"]),
        "scope": Scope(values["scope"]),
        "subject": current_name or values["subject"],
        "at": moment(values["at"]),
        "chat": chat_id,
        "audience": audience,
        "candidates": tuple(json.loads(values["candidates"])),
        **{name: tuple(values[name].split()) for name in _LISTS},
    }
    return Fact(**values)


def _stored(db: Db, *conditions: ColumnElement[bool]) -> list[Fact]:
    return [_fact(row) for row in db.execute(_WITH_SOURCE.where(*conditions))]


def _intact(rows: Iterable[Row[*tuple[Any, ...]]]) -> list[Fact]:
    """Leaves out those whose words were edited away or set aside."""
    found = ((_fact(row), row[-1] or "") for row in rows)
    return [
        fact
        for fact, source_text in found
        if fact.by_hand or (says(source_text, fact.wording) and not fact.audience.set_aside)
    ]


def of_story(db: Db, chat_ids: Sequence[str], cast_ids: Sequence[str]) -> list[Fact]:
    """What was said in these chats, and what any other said about this cast or for every chat."""
    return _intact(db.execute(_OF_A_STORY, {"chats": list(chat_ids), "cast": list(cast_ids)}))


def of_chat(db: Db, chat_id: str, number: int | None = None) -> list[Fact]:
    return _stored(db, _f.chat_id == chat_id, *([] if number is None else [_f.number == number]))


def any_of_chat(db: Db, chat_id: str, number: int | None = None) -> bool:
    """Whether a chat has any fact, or any at this message."""
    numbers = db.scalars(select(_f.number).where(_f.chat_id == chat_id).distinct()).all()
    return bool(numbers) if number is None else number in numbers


def compared_only(db: Db, how_far: Compared, chat_id: str | None = None) -> list[Fact]:
    """The saved facts, of one chat or of all, that have been compared with the others only so far."""
    of_the_chat = [] if chat_id is None else [_f.chat_id == chat_id]
    return _stored(db, _f.compared == how_far, _f.state.not_in(WAITING), *of_the_chat)


def one_of_chat(db: Db, chat_id: str, fact_id: str) -> Fact | None:
    """Return a fact as one chat holds it, if it does."""
    return next(iter(_stored(db, _f.chat_id == chat_id, _f.id == fact_id)), None)


def outsiders(db: Db, chat_id: str) -> list[str]:
    """The subjects of a chat's facts that were nobody in its cast when they were saved."""
    return list(db.scalars(_OUTSIDERS, {"chat": chat_id}))


def outliving_their_chats(db: Db, character_id: str) -> list[Fact]:
    """The facts for every story of one character that no chat is the source of any longer."""
    return _stored(db, _OUTLIVING, _f.subject_id == character_id, _f.state == "saved")


def now(db: Db) -> datetime:
    """A time after every fact's and break's, even if the clock is coarse or was set back."""
    latest = max(at or 0 for at in db.execute(_LATEST).one())
    return max(datetime.now(UTC), moment(latest) + _TICK)


# --- Writing ---


def _values(fact: Fact) -> dict[str, Any]:
    stored = {"chat_id": fact.chat, "at": fact.at.timestamp(), "audience": dump_audience(fact.audience)}
    lists = {name: " ".join(getattr(fact, name)) for name in _LISTS}
    return {name: getattr(fact, name) for name in _PLAIN} | stored | lists


def _row_of(fact: Fact) -> ColumnElement[bool]:
    return and_(_f.id == fact.id, _f.chat_id.is_not_distinct_from(fact.chat))


def _is_shared(fact: Fact) -> bool:
    return fact.scope.crosses_stories and fact.state not in WAITING


def _insert(db: Db, new: Sequence[Fact]) -> None:
    if new:
        db.execute(insert(facts), [_values(fact) for fact in new])


def _rewrite(db: Db, old: Fact, new: Fact) -> None:
    db.execute(update(facts).where(_row_of(old)).values(_values(new)))


def log_change(db: Db, changed: Sequence[Fact]) -> None:
    """Tell every chat that these facts reach."""
    chat_ids = {fact.chat for fact in changed if fact.chat}
    if subjects := {fact.subject_id for fact in changed if _is_shared(fact)}:
        casts = select(members.c.chat_id)
        chat_ids.update(
            db.scalars(casts if None in subjects else casts.where(members.c.character_id.in_(subjects)))
        )
    for chat_id in chat_ids:
        changes.log(db, chat_id)


def add(db: Db, new: Sequence[Fact]) -> None:
    _insert(db, new)
    log_change(db, new)


def save(db: Db, fact: Fact) -> None:
    """Store a fact's new state, in every chat that holds it."""
    state = {name: value for name, value in _values(fact).items() if name not in _OF_THE_SOURCE}
    db.execute(update(facts).where(_f.id == fact.id).values(state))
    log_change(db, [fact])


def revise(db: Db, old: Fact, new: Fact) -> None:
    """Put another reading of its message in a fact's place."""
    save(db, new)
    _rewrite(db, old, new)
    log_change(db, [old])


def save_comparison(db: Db, fact: Fact) -> None:
    """Store only what a fact settles and replaces."""
    values = _values(fact)
    decided = {name: values[name] for name in (*_LISTS, "may_replace", "compared")}
    db.execute(update(facts).where(_f.id == fact.id).values(decided))


def confine(db: Db, fact: Fact) -> None:
    """Limit a shared fact to `fact.chat`. Any other chat that holds its source keeps it for its own story."""
    rows = _stored(db, _f.id == fact.id)
    db.execute(delete(facts).where(_f.id == fact.id))
    others = [row for row in rows if row.chat not in (None, fact.chat)]
    own = (replace(row, id=new_id(), origin=row.key, scope=Scope.STORY, lasting=False) for row in others)
    _insert(db, [fact, *own])
    log_change(db, rows)


def announce(db: Db, told: Iterable[Fact]) -> None:
    for fact in told:
        db.execute(update(facts).where(_row_of(fact)).values(announced=True))


# --- Erasing ---


def remove(db: Db, fact_id: str) -> None:
    _erase(db, _stored(db, _f.id == fact_id))


def remove_unreachable(db: Db) -> None:
    """Erase the facts that no chat can get again, being about someone who is deleted and in none."""
    in_a_chat = _f.subject_id.in_(select(members.c.character_id))
    _erase(db, _stored(db, _OUTLIVING, characters.c.deleted.is_(True), ~in_a_chat))


def release(db: Db, chat_id: str, number: int) -> None:
    """Before a message is erased: its facts go with it, but those edited by hand stay without its words."""
    drop_unworded(db, chat_id, number, ())


def drop_unworded(db: Db, chat_id: str, number: int, texts: Sequence[str]) -> None:
    """Release the facts whose words are in none of a message's remaining versions."""
    unworded = [f for f in of_chat(db, chat_id, number) if not any(says(text, f.wording) for text in texts)]
    for fact in unworded:
        if fact.by_hand:
            _rewrite(db, fact, fact.without_source())
    _erase(db, [fact for fact in unworded if not fact.by_hand])


def detach(db: Db, chat_id: str, *, keep: bool) -> None:
    """Before a chat is erased. With `keep`, what it alone holds for other stories stays, with no source."""
    if keep:
        shared = _WITH_SOURCE.where(_SHARED)
        lasting = select(chats.c.id).where(chats.c.id != chat_id, chats.c.unfinished == "")
        held_elsewhere = or_(_f.chat_id.is_(None), _f.chat_id.in_(lasting))
        elsewhere = {f.id for f in _intact(db.execute(shared.where(held_elsewhere)))}
        for fact in _intact(db.execute(shared.where(_f.chat_id == chat_id, _f.state == "saved"))):
            if fact.id not in elsewhere:
                _rewrite(db, fact, replace(fact.without_source(), chat=None, number=0))
    _erase(db, of_chat(db, chat_id))


def _erase(db: Db, doomed: Sequence[Fact]) -> None:
    for fact in doomed:
        db.execute(delete(facts).where(_row_of(fact)))
    if doomed:
        # A record of forgetting repeats the value, so it must not outlive the last fact that states it.
        stated = facts.alias()
        db.execute(
            delete(facts).where(_f.forgets, _f.value.not_in(select(stated.c.value).where(~stated.c.forgets)))
        )
        log_change(db, doomed)


# --- Branches, imports and merges ---


def _copy_for(chat_id: str, fact: Fact) -> Fact:
    copied = replace(fact, chat=chat_id, announced=True)
    return copied if _is_shared(fact) else replace(copied, id=new_id(), origin=fact.key)


def copy(db: Db, source_id: str, target_id: str, *, through: int) -> None:
    """A branch's story facts are its own. A character's fact is the same fact, with one more source."""
    _insert(db, [_copy_for(target_id, f) for f in _stored(db, _f.chat_id == source_id, _f.number <= through)])


def copy_to_message(db: Db, copied: Iterable[Fact], target_id: str, number: int) -> None:
    """Give a branch the facts of a message that has another number there."""
    add(db, [_copy_for(target_id, replace(fact, number=number)) for fact in copied])


def bring_in(db: Db, chat_id: str, arriving: Iterable[Fact], at: datetime) -> None:
    """Add an archive's facts to a chat. A shared fact that is already here only gains a source."""
    taken = set(db.scalars(select(_f.id)))
    new = []
    for fact in arriving:
        if fact.id not in taken:
            batch = arrival(at) + fact.batch if fact.scope.crosses_stories else fact.batch
            new.append(replace(fact, chat=fact.chat and chat_id, batch=batch))
        elif fact.chat:
            ours = _stored(db, _f.id == fact.id)[0] if _is_shared(fact) else fact
            sourced = replace(ours, number=fact.number, wording=fact.wording, audience=fact.audience)
            new.append(_copy_for(chat_id, sourced))
    add(db, new)


def reassign(db: Db, old_id: str, new_id: str) -> None:
    """Put one character in another's place. Nobody can say which one's profile came first."""
    db.execute(
        update(facts).where(_f.subject_id == old_id, _SHARED).values(batch=arrival(now(db)) + _f.batch)
    )
    db.execute(update(facts).where(_f.subject_id == old_id).values(subject_id=new_id))
    db.execute(update(facts).where(_f.speaker_id == old_id).values(speaker_id=new_id))
    db.execute(update(facts).values(audience=func.replace(_f.audience, f'"{old_id}"', f'"{new_id}"')))
    for fact in _stored(db, _f.state == "unclear"):
        candidates = dict.fromkeys(new_id if each == old_id else each for each in fact.candidates)
        _rewrite(db, fact, replace(fact, candidates=tuple(candidates)))
    log_change(db, _stored(db, _f.subject_id == new_id))


# --- Scenes and arcs ---


def breaks_of(db: Db, chat_ids: Sequence[str]) -> list[Break]:
    rows = db.execute(_BREAKS, {"chats": list(chat_ids)})
    # Of the many ends of scenes, only the first two after a scene's fact can be what ends it.
    said = db.execute(_SAID_OF_A_SCENE, {"chats": list(chat_ids)})
    return [
        *(Break(r.chat_id, r.number, moment(r.at), Scope(r.scope), r.name) for r in rows),
        *(
            Break(chat, end.number, end.at, Scope.SCENE)
            for chat, number in said.all()
            for end in scenes.next_ends(db, chat, number)
        ),
    ]


def put_break(db: Db, end: Break) -> None:
    remove_break(db, end.chat, end.number, end.scope)
    row = {
        "chat_id": end.chat,
        "number": end.number,
        "scope": end.scope,
        "at": end.at.timestamp(),
        "name": end.name,
    }
    db.execute(insert(breaks), row)


def remove_break(db: Db, chat_id: str, number: int, scope: Scope) -> None:
    db.execute(
        delete(breaks).where(breaks.c.chat_id == chat_id, breaks.c.number == number, breaks.c.scope == scope)
    )
    changes.log(db, chat_id)


# --- Messages for the helper to read ---


def set_unspotted(db: Db, chat_id: str, number: int, waiting: bool) -> None:
    db.execute(_SPOTTED, {"chat": chat_id, "read": number})
    if waiting:
        db.execute(insert(unspotted), {"chat_id": chat_id, "number": number})


def unspotted_numbers(db: Db, chat_id: str) -> list[int]:
    return list(db.scalars(_UNSPOTTED, {"chat": chat_id}))
