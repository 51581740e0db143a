"""Telling a request's story from the front end's own prompts, and what is being asked for."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, takewhile
from typing import Literal

from storykeeper.proxy.read.wire import Json, role_of, text_of
from storykeeper.story.messages import Role
from storykeeper.story.text import MAX_NAME, storable

RequestKind = Literal["reply", "continue", "impersonate", "utility"]

_NAME = rf"([^\n]{{1,{MAX_NAME}}}?)"
# SillyTavern's stock prompts. A preset that rewords them can say the same things in a marker.
_BOTH_PARTIES = re.compile(
    rf"Write {_NAME}'s next reply in a fictional [\w ]{{0,20}}between ([^\n]{{1,600}}?) and {_NAME}\.(?:\s|$)"
)
_START = re.compile(r"^\[Start a new (?:group )?chat(?:\. Group members: ([^\n]*))?\]$", re.I | re.M)
PLACEHOLDER = "[Start a new chat]"  # for a model that wants the user to speak first
_PLACEHOLDERS = (PLACEHOLDER, "Let's get started.")
_NUDGE = re.compile(rf"^\[Write the next reply only as {_NAME}\.\]$", re.MULTILINE)
_IMPERSONATE = re.compile(rf"^\[Write your next reply from the point of view of {_NAME}[,.]", re.MULTILINE)
_CONTINUE = re.compile(r"^\[Continue (?:your last|the following) message", re.MULTILINE)
_UTILITY = re.compile(
    r"^\W{0,2}(?:Ignore previous instructions|Pause (?:your|the) roleplay|Summari[sz]e the most important)",
    re.MULTILINE,
)
_PLAYS = re.compile(r"You are ([A-Z][\w'-]{1,40}(?: [A-Z][\w'-]{1,40}){0,2})[.,]")
_LABEL = re.compile(r"(\w[^:*\n]{0,40}): ")
_MOST_UNLABELLED = 6
_MOST_AFTER_THE_NUDGE = 12  # prompts
_ROLES: dict[str, Role] = {"user": "user", "assistant": "character", "system": "narration"}
_KINDS: dict[str, RequestKind] = {"continue": "continue", "impersonate": "impersonate", "quiet": "utility"}


@dataclass(frozen=True, slots=True)
class SentMessage:
    """A message that may be story. It can hold several turns, if the front end joins them."""

    place: int  # among the request's messages
    role: Role  # a system message among the turns is narration, unless it proves to be a note
    text: str
    start: int = 0  # of the text in its message, to which instructions may have been joined
    name: str = ""

    @property
    def by_user(self) -> bool:
        return self.role == "user"


@dataclass(frozen=True, slots=True)
class Reading:
    kind: RequestKind
    said: Sequence[SentMessage]  # by the user or a character
    history: Sequence[SentMessage]  # the same, with the system messages among and after them
    character: str  # who is to reply
    user: str
    members: tuple[str, ...]  # of a group
    labels: tuple[str, ...]  # on the replies, if they all have one
    is_group: bool
    joined: bool  # neighbours of one role may have been made into one message
    collapsed: bool  # the whole prompt is one message
    squashed: bool  # the whole history is one message, whether or not the rest of the prompt is in it
    marks_its_start: bool  # so no prompt before the history can be taken for a turn
    unfinished: bool  # its last turn is a reply that the model is to go on with
    is_play: bool  # it is surely someone playing, however short its history
    streamed: bool
    closing_lines: int  # of the instructions after the history
    may_be_quiet: bool  # those could be an extension's own question, and not a preset's

    @classmethod
    def of_known_turns(cls, kind: RequestKind, character: str = "") -> "Reading":
        """For a front end that lists its turns and its cast itself, so that nothing has to be read."""
        return cls(
            kind,
            (),
            (),
            character,
            "",
            (),
            (),
            is_group=False,
            joined=False,
            collapsed=False,
            squashed=False,
            marks_its_start=True,
            unfinished=kind == "continue",
            is_play=True,
            streamed=False,
            closing_lines=0,
            may_be_quiet=False,
        )

    @property
    def is_one_message(self) -> bool:
        return _is_one_message(self.said)

    @property
    def speakers(self) -> tuple[str, ...]:
        """Whatever may be the name of someone who has replied."""
        fields = (each.name.replace("_", " ") for each in self.said if each.name and not each.by_user)
        return tuple(dict.fromkeys([*self.labels, *fields]))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.character, self.user, *self.members)))


def read(messages: Sequence[Json], marker: dict[str, str], *, streamed: bool) -> Reading:
    """Work out a request's history, its people and what it asks for."""
    request = _SentMessages(messages)
    history, (_, start), roles = request.history(), request.start, request.roles
    said = [each for each in history if each.role != "narration"]
    opening = "\n".join(text[:5_000] for text in request.texts[: said[0].place + 1 if said else None])
    parties = _BOTH_PARTIES.search(opening)
    plays = _PLAYS.match(request.texts[0]) if roles[0] == "system" else None
    nudge, impersonated = request.nudge, request.instruction(_IMPERSONATE)
    kind = _KINDS.get(marker.get("type", "")) or request.kind(streamed)
    character = _named(nudge) or marker.get("char", "")[:MAX_NAME] or _named(parties or plays)
    labels = _labels(said, is_start_marked=start is not None)
    # In a chat with one character, a reply may start with a heading that looks like a label.
    are_a_cast = nudge or (character in labels and len(labels) > 1)
    members = _listed_members(start, parties) or (labels if are_a_cast else ())
    user = marker.get("user", "")[:MAX_NAME] or _named(impersonated) or _named(parties, 3)
    collapsed = roles == ["user"] and bool(parties or start or marker.get("char"))
    closing = request.closing_lines(said)
    follows_a_reply = bool(said) and not said[-1].by_user
    return Reading(
        kind,
        said,
        history,
        character=character,
        user=user,
        members=members,
        labels=labels,
        is_group=bool(nudge or members),
        joined=all(before != after for before, after in pairwise(roles)),
        collapsed=collapsed,
        squashed=collapsed or _holds_both_sides(said, user, character),
        marks_its_start=start is not None,
        unfinished=kind == "continue" or roles[-1] == "assistant",
        is_play=bool(parties or start or marker) or streamed,
        streamed=streamed,
        closing_lines=closing,
        may_be_quiet=kind == "reply"
        and follows_a_reply
        and closing > 0
        and not (streamed or marker.get("type")),
    )


def _is_one_message(said: Sequence[SentMessage]) -> bool:
    """The start of a reply may follow it."""
    return len(said) == 1 or (len(said) == 2 and not said[-1].by_user)


def _holds_both_sides(said: Sequence[SentMessage], user: str, character: str) -> bool:
    """Whether the only message labels a paragraph as the other side's."""
    if not _is_one_message(said):
        return False
    others = [user, character] if said[0].by_user else [user]
    names = "|".join(re.escape(name) for name in others if name)
    return bool(names and re.search(rf"\n[*#_\[ ]{{0,4}}(?:{names})[*_\]]{{0,2}}:", said[0].text))


class _SentMessages:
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
    def _closing(self) -> dict[int, None]:
        """The prompts after the last reply. One that is to be continued comes after most of them."""
        replies = [0, 0, *(place for place, role in enumerate(self.roles) if role == "assistant")]
        unfinished = self.roles[-1] == "assistant" or _CONTINUE.search(self.texts[-1])
        return dict.fromkeys(place for place in self._prompts if place > replies[-2 if unfinished else -1])

    @cached_property
    def nudge(self) -> re.Match[str] | None:
        """The line that says which of a group is to reply. A preset may put turns of its own after it."""
        found = (
            _NUDGE.search(self.texts[place]) for place in self._prompts[: -_MOST_AFTER_THE_NUDGE - 1 : -1]
        )
        return self.instruction(_NUDGE) or next(filter(None, found), None)

    def instruction(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        return next(
            filter(None, (pattern.search(self.texts[place]) for place in reversed(self._closing))), None
        )

    def history(self) -> list[SentMessage]:
        said = list(self._said())
        first = next((at for at, each in enumerate(said) if each.role != "narration"), len(said))
        # After the line that starts the history, a system message may be narration even before any turn.
        return said if self.start[1] else said[first:]

    def _said(self) -> Iterator[SentMessage]:
        begins, start = self.start
        for place in range(begins, len(self.roles)):
            role, name = _ROLES.get(self.roles[place]), str(self._messages[place].get("name") or "")
            offset = start.end() if start and place == begins else 0
            text = self.texts[place][offset:]
            is_placeholder = start and place == 1 and text in _PLACEHOLDERS
            if not role or name.startswith("example_") or is_placeholder:
                continue
            is_nudged = self.nudge and self.nudge.string is self.texts[place]
            instructions = (_NUDGE, _IMPERSONATE, _CONTINUE) if is_nudged or place in self._closing else ()
            found = (each.search(text) for each in instructions)
            end = min((each.start() for each in found if each), default=len(text))
            if own := text[:end].strip():
                yield SentMessage(place, role, own, offset + len(text) - len(text.lstrip()), name)

    def closing_lines(self, said: Sequence[SentMessage]) -> int:
        """Count the lines after the last turn, other than a group's nudge."""
        if not said:
            return 0
        last = said[-1]
        texts = [self.texts[last.place][last.start + len(last.text) :], *self.texts[last.place + 1 :]]
        return sum(bool(line.strip()) for line in _NUDGE.sub("", "\n".join(texts)).splitlines())

    def kind(self, streamed: bool) -> RequestKind:
        if self.instruction(_IMPERSONATE):
            return "impersonate"
        if self.instruction(_CONTINUE):
            return "continue"
        return "utility" if not streamed and self.instruction(_UTILITY) else "reply"


def _listed_members(start: re.Match[str] | None, parties: re.Match[str] | None) -> tuple[str, ...]:
    """A group's names, as the start of its history or the main prompt lists them."""
    listed = (start and start[1]) or (
        parties[2] if parties and parties[1] != parties[2] and "," in parties[2] else ""
    )
    return tuple(name.strip()[:MAX_NAME] for name in listed.split(",") if name.strip())


def _labels(said: Sequence[SentMessage], *, is_start_marked: bool) -> tuple[str, ...]:
    """The names before the replies, if they all have one."""
    replies = [each for each in said if not each.by_user]
    named = (_named(_LABEL.match(each.text)) for each in reversed(replies))
    labels = list(takewhile(bool, named))
    # Only a preset's own prompts, before a history whose start is not marked, may lack a label.
    if len(replies) - len(labels) > (0 if is_start_marked else _MOST_UNLABELLED):
        return ()
    return tuple(dict.fromkeys(reversed(labels)))


def _named(found: re.Match[str] | None, group: int = 1) -> str:
    return found[group].strip() if found else ""
