"""Changing a request: taking secrets out, and putting memory in."""

from collections.abc import Collection, Sequence
from itertools import groupby

from storykeeper.proxy.reading import Reading
from storykeeper.proxy.turns import Turn
from storykeeper.proxy.wire import Json, role_of, surrounded


def without(
    messages: Sequence[Json], reading: Reading, turns: Sequence[Turn], hidden: Collection[int]
) -> list[Json | None]:
    """The messages in their places, less these turns. One with nothing left is None."""
    kept: list[Json | None] = list(messages)
    rests = {said.place: said.rest for said in reading.said}
    for place, group in groupby(enumerate(turns), lambda each: each[1].place):
        own = dict(group)
        if not own.keys().isdisjoint(hidden):
            left = [turn.raw for index, turn in own.items() if index not in hidden]
            text = "\n\n".join(filter(None, [*left, rests[place]]))
            kept[place] = (
                messages[place] | {"content": text} if text or messages[place].get("tool_calls") else None
            )
    return kept


def with_memory(
    messages: Sequence[Json | None],
    turns: Sequence[Turn],
    *,
    standing: str,
    recalled: str,
    strict_roles: bool,
) -> list[Json]:
    """What stands goes before the history, and what changes each turn just before the newest one."""
    places = [turn.place for turn in turns if messages[turn.place]] or [len(messages)]
    newest = max((t.place for t in turns[-2:] if t.by_user and messages[t.place]), default=places[-1])
    opening, history, closing = (
        [each for each in messages[first:end] if each]
        for first, end in ((0, places[0]), (places[0], newest), (newest, len(messages)))
    )
    if not strict_roles:
        return [*opening, *_as("system", standing), *history, *_as("system", recalled), *closing]
    # Such a model takes one system message, at the start, and then only turns that alternate.
    if standing and opening and role_of(opening[0]) == "system":
        opening[0], standing = surrounded(opening[0], after=standing), ""
    every = [*_as("system", standing), *opening, *history, *closing]
    asked = max((place for place, each in enumerate(every) if role_of(each) == "user"), default=None)
    if recalled and asked is not None:
        every[asked], recalled = surrounded(every[asked], before=recalled), ""
    return [*every, *_as("user", recalled)]


def _as(role: str, text: str) -> list[Json]:
    return [{"role": role, "content": text}] if text else []
