"""Telling a request's story from the front end's own prompts, and what is being asked for."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Literal

from storykeeper.proxy.wire import Json, role_of, text_of
from storykeeper.story.text import MAX_NAME, storable

Kind = Literal["reply", "continue", "impersonate", "utility"]

_NAME = rf"([^\n]{{1,{MAX_NAME}}}?)"
# SillyTavern's stock prompts. A preset that rewords them can say the same things in a marker.
_BOTH_PARTIES = re.compile(
    rf"Write {_NAME}'s next reply in a fictional [\w ]{{0,20}}between [^\n]{{1,600}} and {_NAME}\.(?:\s|$)"
)
_PLAYS = re.compile(r"\AYou are ([A-Z][\w'-]{1,40}(?: [A-Z][\w'-]{1,40}){0,2})[.,]")
_START = re.compile(r"^\[Start a new (?:group )?chat(?:\. Group members: ([^\n]*))?\]$", re.I | re.M)
_PLACEHOLDERS = (
    "[Start a new chat]",
    "Let's get started.",
)  # put in where a model wants the user to speak first
_NUDGE = re.compile(rf"^\[Write the next reply only as {_NAME}\.\]$", re.MULTILINE)
_IMPERSONATE = re.compile(rf"^\[Write your next reply from the point of view of {_NAME}[,.]", re.MULTILINE)
_CONTINUE = re.compile(r"^\[Continue (?:your last|the following) message", re.MULTILINE)
_UTILITY = re.compile(
    r"^\W{0,2}(?:Ignore previous instructions|Pause (?:your|the) roleplay|Summari[sz]e the most important)",
    re.MULTILINE,
)
_NOTE = re.compile(r"\[(?:author'?s note|system note|summary)\b.*\]", re.IGNORECASE | re.DOTALL)
_LABEL = re.compile(r"(\w[^:*\n]{0,40}): ")
_KINDS: dict[str, Kind] = {"continue": "continue", "impersonate": "impersonate", "quiet": "utility"}


@dataclass(frozen=True, slots=True)
class Said:
    """A message that may be story. It can hold several turns, if the front end joins them."""

    place: int  # among the request's messages
    by_user: bool
    text: str
    name: str = ""
    rest: str = ""  # an instruction that was joined on to it


@dataclass(frozen=True, slots=True)
class Reading:
    kind: Kind
    said: Sequence[Said]
    character: str = ""  # who is to reply
    user: str = ""
    members: tuple[str, ...] = ()  # of a group
    is_group: bool = False
    joined: bool = False  # neighbours of one role may have been made into one message
    collapsed: bool = False  # the whole prompt is one message
    unfinished: bool = False  # its last turn is a reply that the model is to go on with
    is_play: bool = False  # it is surely someone playing, however short its history

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.character, self.user, *self.members)))


def read(messages: Sequence[Json], marker: dict[str, str], *, streamed: bool) -> Reading:
    roles, texts = [role_of(each) for each in messages], [storable(text_of(each)) for each in messages]
    replies = [place for place, role in enumerate(roles) if role == "assistant"]
    closing = range(replies[-1] + 1 if replies else 1, len(messages))
    # Without a system message after the first, the front end has turned its later ones into the user's.
    folded = "system" not in roles[1:]
    prompts = [place for place, role in enumerate(roles) if role == "system" or (folded and role == "user")]
    starts = ((at, _START.search(texts[at])) for at in prompts if roles[at] == "system" or at < 2)
    begins, start = next(((at, found) for at, found in starts if found), (0, None))

    def instruction(pattern: re.Pattern[str]) -> re.Match[str] | None:
        found = (pattern.search(texts[place]) for place in reversed(prompts) if place in closing)
        return next(filter(None, found), None)

    said = []
    for place in range(begins, len(messages)):
        name = str(messages[place].get("name") or "")
        if roles[place] in ("user", "assistant") and not name.startswith("example_"):
            text = texts[place][start.end() if start and place == begins else 0 :]
            end = _instruction_starts(text) if folded and place in closing else len(text)
            is_placeholder = start and folded and place == 1 and text in _PLACEHOLDERS
            if text[:end].strip() and not is_placeholder and not _NOTE.fullmatch(text.strip()):
                said.append(Said(place, roles[place] == "user", text[:end].strip(), name, text[end:]))

    opening = "\n".join(texts[place][:5_000] for place in range(said[0].place + 1 if said else len(texts)))
    parties, plays = _BOTH_PARTIES.search(opening), _PLAYS.search(texts[0]) if roles[0] == "system" else None
    nudge, impersonated = instruction(_NUDGE), instruction(_IMPERSONATE)
    members = tuple(
        name.strip()[:MAX_NAME] for name in ((start and start[1]) or "").split(",") if name.strip()
    )

    if nudge and not members:  # then every reply is labelled, or none is
        labels = [_LABEL.match(each.text) for each in said if not each.by_user]
        members = tuple(dict.fromkeys(each[1] for each in labels if each)) if all(labels) else ()

    # A quiet prompt follows a reply with an instruction, where a new turn would have the user's words.
    unanswerable = not said or not (said[-1].by_user or nudge or said[-1].place == len(messages) - 1)
    kind: Kind = (
        "impersonate"
        if impersonated
        else "continue"
        if instruction(_CONTINUE)
        else "utility"
        if not streamed and (instruction(_UTILITY) or (unanswerable and roles[-1] != "tool"))
        else "reply"
    )
    is_play = bool(parties or start or marker) or streamed
    return Reading(
        _KINDS.get(marker.get("type", ""), kind),
        said,
        character=_first_named(nudge) or marker.get("char", "")[:MAX_NAME] or _first_named(parties or plays),
        user=marker.get("user", "")[:MAX_NAME]
        or _first_named(impersonated)
        or (parties[2].strip() if parties else ""),
        members=members,
        is_group=bool(nudge or members),
        joined=all(before != after for before, after in pairwise(roles)),
        collapsed=roles == ["user"] and bool(parties or start or marker.get("char")),
        unfinished=kind == "continue" or roles[-1] == "assistant",
        is_play=is_play,
    )


def _first_named(found: re.Match[str] | None) -> str:
    return found[1].strip() if found else ""


def _instruction_starts(text: str) -> int:
    found = (pattern.search(text) for pattern in (_NUDGE, _IMPERSONATE, _CONTINUE))
    return min((each.start() for each in found if each), default=len(text))
