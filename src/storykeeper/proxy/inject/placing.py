"""Changing a request: taking text out, and putting memory in."""

from collections.abc import Collection, Mapping, Sequence

from storykeeper.proxy.read.reading import PLACEHOLDER
from storykeeper.proxy.read.turns import TextSpan, Turn
from storykeeper.proxy.read.wire import Json, joined, pictures_of, role_of, surrounded, text_of

Cuts = Mapping[int, Sequence[TextSpan]]  # by the place of a message


def without(messages: Sequence[Json], cuts: Cuts, with_secrets: Collection[int] = ()) -> list[Json | None]:
    """The messages in their places, less these spans of their text. One with nothing left is None.

    In the places `with_secrets` a picture goes too, since it may show the same secret.
    """
    kept: list[Json | None] = []
    for place, message in enumerate(messages):
        if spans := cuts.get(place):
            rest, pictures = _rest(text_of(message), spans), pictures_of(message)
            if rest and pictures and place not in with_secrets:
                message = message | {"content": [{"type": "text", "text": rest}, *pictures]}
            else:
                message = message | {"content": rest}
        is_emptied = message.get("content") == "" and (spans or role_of(message) == "assistant")
        kept.append(None if is_emptied and not message.get("tool_calls") else message)
    return kept


def _rest(text: str, spans: Sequence[TextSpan]) -> str:
    pieces, at = [], 0
    for start, end in sorted(spans):
        pieces.append(text[at:start])
        at = max(at, end)
    return "\n\n".join(filter(None, (piece.strip() for piece in (*pieces, text[at:]))))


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
    start = turns[0].place if turns else places[0]
    opening, history, closing = (
        [each for each in messages[first:end] if each is not None]
        for first, end in ((0, start), (start, newest), (newest, len(messages)))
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


def alternating(messages: Sequence[Json], sent: Sequence[Json]) -> list[Json]:
    """Mend what removing turns does to a request that was `sent` for a model that wants them to alternate."""
    mended: list[Json] = []
    for message in messages:
        has_calls = message.get("tool_calls") or (mended and mended[-1].get("tool_calls"))
        if mended and role_of(mended[-1]) == role_of(message) in ("user", "assistant") and not has_calls:
            mended[-1] = joined(mended[-1], message)
        else:
            mended.append(message)
    first = _first_turn(mended)
    if _role_at(sent, _first_turn(sent)) == "user" and _role_at(mended, first) == "assistant":
        mended.insert(first, {"role": "user", "content": PLACEHOLDER})
    return mended


def _first_turn(messages: Sequence[Json]) -> int:
    return next((place for place, each in enumerate(messages) if role_of(each) != "system"), len(messages))


def _role_at(messages: Sequence[Json], place: int) -> str:
    return role_of(messages[place]) if place < len(messages) else ""


def _as(role: str, text: str) -> list[Json]:
    return [{"role": role, "content": text}] if text else []
