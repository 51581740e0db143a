"""Telling a request's story from the front end's own prompts, and what is being asked for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

from storykeeper.proxy.wire import Json, role_of, text_of
from storykeeper.story.text import MAX_NAME, storable

Kind = Literal["reply", "continue", "impersonate", "utility"]

_NAME = rf"([^\n]{{1,{MAX_NAME}}}?)"
# SillyTavern's stock prompts. A preset that rewords them can say the same things in a marker.
_BOTH_PARTIES = re.compile(
    rf"Write {_NAME}'s next reply in a fictional [\w ]{{0,20}}between [^\n]{{1,600}}? and {_NAME}\.(?:\s|$)"
)
_START = re.compile(r"^\[Start a new (?:group )?chat(?:\. Group members: ([^\n]*))?\]$", re.I | re.M)
_PLACEHOLDERS = ("[Start a new chat]", "Let's get started.")  # for a model that wants the user to speak first
_NUDGE = re.compile(rf"^\[Write the next reply only as {_NAME}\.\]$", re.MULTILINE)
_IMPERSONATE = re.compile(rf"^\[Write your next reply from the point of view of {_NAME}[,.]", re.MULTILINE)
_CONTINUE = re.compile(r"^\[Continue (?:your last|the following) message", re.MULTILINE)
_UTILITY = re.compile(
    r"^\W{0,2}(?:Ignore previous instructions|Pause (?:your|the) roleplay|Summari[sz]e the most important)",
    re.MULTILINE,
)
_PLAYS = re.compile(r"You are ([A-Z][\w'-]{1,40}(?: [A-Z][\w'-]{1,40}){0,2})[.,]")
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
    character: str  # who is to reply
    user: str
    members: tuple[str, ...]  # of a group
    is_group: bool
    joined: bool  # neighbours of one role may have been made into one message
    collapsed: bool  # the whole prompt is one message
    unfinished: bool  # its last turn is a reply that the model is to go on with
    is_play: bool  # it is surely someone playing, however short its history
    like_a_quiet_prompt: bool  # it is not streamed, and an instruction follows the group's nudge

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.character, self.user, *self.members)))


def read(messages: Sequence[Json], marker: dict[str, str], *, streamed: bool) -> Reading:
    request = _Request(messages)
    said, (_, start), roles = list(request.said()), request.start, request.roles
    opening = "\n".join(text[:5_000] for text in request.texts[: said[0].place + 1 if said else None])
    parties = _BOTH_PARTIES.search(opening)
    plays = _PLAYS.match(request.texts[0]) if roles[0] == "system" else None
    nudge, impersonated = request.instruction(_NUDGE), request.instruction(_IMPERSONATE)
    kind = _KINDS.get(marker.get("type", "")) or request.kind(said, streamed)
    members = _members(start, said if nudge else ())
    ends_with_the_nudge = nudge and request.texts[-1].endswith(nudge[0])
    return Reading(
        kind,
        said,
        character=_named(nudge) or marker.get("char", "")[:MAX_NAME] or _named(parties or plays),
        user=marker.get("user", "")[:MAX_NAME] or _named(impersonated) or _named(parties, 2),
        members=members,
        is_group=bool(nudge or members),
        joined=all(before != after for before, after in pairwise(roles)),
        collapsed=roles == ["user"] and bool(parties or start or marker.get("char")),
        unfinished=kind == "continue" or roles[-1] == "assistant",
        is_play=bool(parties or start or marker) or streamed,
        like_a_quiet_prompt=bool(nudge) and kind == "reply" and not (streamed or ends_with_the_nudge),
    )


class _Request:
    def __init__(self, messages: Sequence[Json]) -> None:
        self._messages = messages
        self.roles = [role_of(each) for each in messages]
        self.texts = [storable(text_of(each)) for each in messages]
        # Without a system message after the first, the front end has turned its later ones into the user's.
        self._folded = "system" not in self.roles[1:]
        self._prompts = [
            place
            for place, role in enumerate(self.roles)
            if role == "system" or (self._folded and role == "user")
        ]

    @cached_property
    def start(self) -> tuple[int, re.Match[str] | None]:
        """Where the history begins."""
        early = (place for place in self._prompts if self.roles[place] == "system" or place < 2)
        return next(
            ((place, found) for place in early if (found := _START.search(self.texts[place]))), (0, None)
        )

    @cached_property
    def _closing(self) -> list[int]:
        """The prompts after the last reply. One that is to be continued comes after most of them."""
        replies = [0, 0, *(place for place, role in enumerate(self.roles) if role == "assistant")]
        unfinished = self.roles[-1] == "assistant" or _CONTINUE.search(self.texts[-1])
        return [place for place in self._prompts if place > replies[-2 if unfinished else -1]]

    def instruction(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return next(
            filter(None, (pattern.search(self.texts[place]) for place in reversed(self._closing))), None
        )

    def said(self) -> Iterator[Said]:
        begins, start = self.start
        for place in range(begins, len(self.roles)):
            role, name = self.roles[place], str(self._messages[place].get("name") or "")
            text = self.texts[place][start.end() if start and place == begins else 0 :]
            is_placeholder = start and place == 1 and text in _PLACEHOLDERS
            if role not in ("user", "assistant") or name.startswith("example_") or is_placeholder:
                continue
            found = (
                each.search(text) for each in (_NUDGE, _IMPERSONATE, _CONTINUE) if place in self._closing
            )
            end = min((each.start() for each in found if each), default=len(text))
            if (own := text[:end].strip()) and not _NOTE.fullmatch(own):
                yield Said(place, role == "user", own, name, text[end:])

    def kind(self, said: Sequence[Said], streamed: bool) -> Kind:
        if self.instruction(_IMPERSONATE):
            return "impersonate"
        if self.instruction(_CONTINUE):
            return "continue"
        # A quiet prompt follows a reply with an instruction, where a new turn would have the user's words.
        answers = self.roles[-1] != "system" or self.instruction(_NUDGE) or (said and said[-1].by_user)
        return "utility" if not streamed and (self.instruction(_UTILITY) or not answers) else "reply"


def _members(start: re.Match[str] | None, said: Sequence[Said]) -> tuple[str, ...]:
    """As the start of a group chat lists them, or else by their labels, if every reply has one."""
    if start and start[1]:
        return tuple(name.strip()[:MAX_NAME] for name in start[1].split(",") if name.strip())
    labels = [_LABEL.match(each.text) for each in said if not each.by_user]
    return tuple(dict.fromkeys(each[1] for each in labels if each)) if all(labels) else ()


def _named(found: re.Match[str] | None, group: int = 1) -> str:
    return found[group].strip() if found else ""
