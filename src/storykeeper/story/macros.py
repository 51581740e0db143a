"""Filling in the macros of cards, lorebooks, instructions and imported logs.

A value depends only on the text and on a `Macros`, so it holds still from turn to turn and prompts stay cached.
"""

import random
import re
from collections import ChainMap
from collections.abc import Callable, Iterable, Mapping, MutableMapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

from storykeeper.story.cards import Card
from storykeeper.story.cast import Member
from storykeeper.story.chats import ChatInfo
from storykeeper.story.macro_syntax import Condition, Macro, Part, may_have_macros, parse
from storykeeper.story.text import fingerprint, fold

SEED = "storykeeper_seed"  # in a chat's `extra`, so that a branch or a sequel keeps its story's draws

_CARD_FIELDS = {
    **dict.fromkeys(("description", "chardescription"), "description"),
    **dict.fromkeys(("personality", "charpersonality"), "personality"),
    **dict.fromkeys(("scenario", "charscenario"), "scenario"),
    **dict.fromkeys(("mesexamples", "mesexamplesraw"), "examples"),
    **dict.fromkeys(("greeting", "charfirstmessage"), "greeting"),
    **dict.fromkeys(("version", "charversion", "char_version"), "character_version"),
    "charprompt": "system_prompt",
    "charinstruction": "post_history_instructions",
    "chardepthprompt": "note",
}
_CLOCK: dict[str, Callable[[datetime], str]] = {
    "time": lambda now: f"{now:%I:%M %p}".removeprefix("0"),
    "date": lambda now: f"{now:%B} {now.day}, {now.year}",
    "weekday": lambda now: f"{now:%A}",
    "isotime": lambda now: f"{now:%H:%M}",
    "isodate": lambda now: f"{now:%Y-%m-%d}",
}
_SILENT = ("//", "comment", "noop", "/trim")
# SillyTavern fills these from its own screen or anew at each turn. Creator's notes are for people only.
_LEFT_OUT = re.compile(
    r"idle_?duration|time(?:diff|_utc.*)|datetimeformat|input|model|outlet|banned|ismobile|hasextension"
    r"|(?:char)?creatornotes|max(?:prompt|context|response)(?:tokens)?|allchatrange|lastgenerationtype"
    r"|last(?:user|char)?message|(?:last|firstincluded|firstdisplayed)messageid|(?:last|current)swipeid"
)
_VARIABLE = re.compile(r"(set|get|add|inc|dec|has|delete|flush)(global)?var")
_SHORTHAND = re.compile(r"([\w-]+)\s*(?:=(?!=)(.*))?", re.DOTALL)
_DICE = re.compile(r"(?:(\d{0,3})d)?([1-9]\d{0,8})([+-]\d{1,9})?")
_COMPARISON = re.compile(r"(==|!=)")
_TRIM = "\x00"  # which no stored text holds
_MOST_REPEATS = 100
_GROWTH = 8  # how many characters a text's macros may make for each of its own
# How many more they may make in each of a lorebook's texts, of which there can be very many.
SPARE_IN_KEY, SPARE_IN_ENTRY = 200, 20_000


@dataclass(frozen=True)
class Macros:
    """What the macros in one character's texts stand for."""

    char: str
    user: str
    now: datetime
    seed: str = ""
    """Decides {{random}}, {{pick}} and {{roll}}."""
    group: Sequence[str] = ()
    """The names of the chat's characters."""
    card: Card | None = None
    persona: str = ""

    def fill(self, text: str, *, original: str = "", hidden_keys: bool = False, spare: int = 0) -> str:
        """Fill in a text's macros and drop its comments. An unknown macro stays as it was typed.

        `original` is what {{original}} stands for. With `hidden_keys`, the text of {{hidden_key:…}} stays.
        `spare` limits the characters that macros may add, which otherwise suffice for all the card's texts.
        """
        if not may_have_macros(text):
            return text
        room = (spare or self._spare) + _GROWTH * (len(text) + len(original))
        return _Filling(self, ChainMap({}, self._variables), room, original, hidden_keys).of(text)

    @cached_property
    def names(self) -> Mapping[str, str]:
        """The macros that stand for names."""
        others = [*(name for name in self.group if name != self.char), self.user]
        return {
            **dict.fromkeys(("char", "bot"), self.char),
            **dict.fromkeys(("group", "groupnotmuted", "charifnotgroup"), ", ".join(self.group) or self.char),
            "user": self.user,
            "notchar": ", ".join(others),
        }

    @cached_property
    def texts(self) -> Mapping[str, str]:
        """The macros that stand for other texts, which have macros of their own."""
        fields = {macro: getattr(self.card, name, "") for macro, name in _CARD_FIELDS.items()}
        return fields | {"persona": self.persona}

    @cached_property
    def _spare(self) -> int:
        return 10_000 + _GROWTH * sum(map(len, self.texts.values()))

    @cached_property
    def _variables(self) -> dict[str, str | None]:
        """What the card sets holds in all its texts."""
        variables: dict[str, str | None] = {}
        for name in ("greeting", "charprompt", "description", "personality", "scenario"):
            if may_have_macros(self.texts[name]):
                _Filling(self, variables, self._spare).of(self.texts[name])
        return variables


def called(member: Member) -> str:
    """What {{char}} stands for."""
    return (member.character.card.nickname if member.character.card else "") or member.name


def seed_of(chat: ChatInfo) -> str:
    """What a chat's draws depend on."""
    return str(chat.extra.get(SEED, chat.id))


def macros_for(chat: ChatInfo, members: Sequence[Member], now: datetime | None = None) -> Macros:
    """The macros of these members' texts. The clock stands at `now`, or else at the chat's start."""
    return Macros(
        char=", ".join(map(called, members)),
        user=chat.user.name,
        now=(now or chat.created_at).astimezone(chat.settings.zone),
        seed=seed_of(chat),
        group=[called(member) for member in chat.characters],
        card=members[0].character.card if len(members) == 1 else None,
        persona=chat.settings.persona,
    )


def without_comments(text: str) -> str:
    """A text without its author's comments, and with all other macros as they were typed."""
    return _typed(parse(text)) if "{{" in text else text


def _typed(parts: Sequence[Part]) -> str:
    pieces = []
    for part in parts:
        if isinstance(part, str):
            pieces.append(part)
        elif isinstance(part, Condition):
            pieces += [_typed(text) for _, text in part.branches]
        elif part.name not in ("//", "comment", "hidden_key"):
            pieces.append(f"{{{{{part.opening}{_typed(part.argument)}}}}}")
    return "".join(pieces)


def unsupported_macros(texts: Iterable[str]) -> tuple[list[str], list[str]]:
    """The names of the macros in these texts that are left out, and of those that stay as they were typed."""
    filling = _Filling(Macros("", "", datetime.min), {}, room=0)
    for text in filter(may_have_macros, texts):
        filling.try_all(parse(text))
    return list(filling.left_out), list(filling.unknown)


@dataclass
class _Filling:
    """The filling in of one text."""

    macros: Macros
    variables: MutableMapping[str, str | None]  # `None` for one that was deleted
    room: int  # characters that macros may still read or make, since variables can double at each step
    original: str = ""
    hidden_keys: bool = False
    left_out: dict[str, None] = field(default_factory=dict)
    unknown: dict[str, None] = field(default_factory=dict)
    _draws: int = 0
    _seed: str = ""
    _is_nested: bool = False

    def of(self, text: str) -> str:
        """Return the text, filled in."""
        self._seed = fingerprint(self.macros.seed, text)
        first, *others = self._joined(parse(text)).split(_TRIM)
        if not others:
            return first
        *middle, last = others
        return "".join([first.rstrip("\r\n"), *(each.strip("\r\n") for each in middle), last.lstrip("\r\n")])

    def try_all(self, parts: Sequence[Part]) -> None:
        """Note what is unsupported, in every branch."""
        for part in parts:
            self.room, self.variables = 10_000, {}
            if isinstance(part, Macro):
                self._value(part)
            elif isinstance(part, Condition):
                for test, text in part.branches:
                    self._holds(self._joined(test or ()))
                    self.try_all(text)

    def _joined(self, parts: Sequence[Part]) -> str:
        pieces = []
        for part in parts:
            if isinstance(part, str):
                pieces.append(part)
            elif self.room > 0:
                value = self._value(part) if isinstance(part, Macro) else self._branch(part)
                self.room -= len(value)
                pieces.append(value if self.room >= 0 else "")
        return "".join(pieces)

    def _branch(self, condition: Condition) -> str:
        for test, text in condition.branches:
            if test is None or self._holds(self._joined(test)):
                return self._joined(text).strip()
        return ""

    def _holds(self, test: str) -> bool:
        """A test that is not understood fails, since its text may be meant for someone else."""
        left, *rest = _COMPARISON.split(test.strip())
        if len(rest) > 2 or re.search(r"&&|\|\||[<>]|\s(?:contains|includes|is)\s", test):
            self.left_out["if"] = None
            return False
        if rest:
            return (fold(self._operand(left)) == fold(self._operand(rest[1]))) == (rest[0] == "==")
        is_true = self._operand(left.removeprefix("!")).lower() not in ("", "false", "off", "0")
        return is_true != left.startswith("!")

    def _operand(self, word: str) -> str:
        word = word.strip()
        if word[:1] in (".", "$"):
            return self._read(word)
        value = self._named(word.lower())
        return word.strip("\"'“”") if value is None else value.strip()

    def _read(self, variable: str) -> str:
        value = self.variables.get(variable) or ""
        self.room -= len(value)
        return value if self.room >= 0 else ""

    def _named(self, name: str) -> str | None:
        """The value of a macro that takes no argument."""
        if name in _CLOCK:
            return _CLOCK[name](self.macros.now)
        if name not in self.macros.texts:
            return self.macros.names.get(name)
        text = self.macros.texts[name]
        if self._is_nested or len(text) > self.room:  # a description may name itself
            return ""
        nested = _Filling(self.macros, ChainMap({}, self.variables), self.room - len(text), _is_nested=True)
        value = nested.of(text)
        self.room = nested.room
        return value

    def _value(self, macro: Macro) -> str:
        name = macro.name
        if name in _SILENT or (name == "hidden_key" and not self.hidden_keys):
            return ""
        if _LEFT_OUT.fullmatch(name):
            self.left_out[name] = None
            return ""
        typed = self._joined(macro.argument)
        value = self._named(name) if name in _CLOCK or not typed.strip() else None
        if value is None and (value := self._applied(name, typed.strip())) is None:
            self.unknown[name] = None
            return f"{{{{{macro.opening}{typed}}}}}"
        return value

    def _applied(self, name: str, argument: str) -> str | None:
        match name:
            case "random" | "pick":
                choices = argument.split("::") if "::" in argument else re.split(r"(?<!\\),", argument)
                return self._draw().choice(choices).strip().replace("\\,", ",")
            case "roll":
                return self._roll(argument)
            case "newline" | "space":
                count = int(argument) if re.fullmatch(r"\d{1,9}", argument) else 1
                return ("\n" if name == "newline" else " ") * min(count, _MOST_REPEATS)
            case "trim":
                return argument or _TRIM
            case "reverse":
                return argument[::-1]
            case "hidden_key":
                return f" {argument} "
            case "original":
                return self.original
            case "if":
                test, _, text = argument.partition("::")
                return text.strip() if self._holds(test) else ""
            case "." | "$" if short := _SHORTHAND.fullmatch(argument):
                return self._variable("get" if short[2] is None else "set", name + short[1], short[2] or "")
        if long := _VARIABLE.fullmatch(name):
            variable, _, value = argument.partition("::")
            return self._variable(long[1], ("$" if long[2] else ".") + variable.strip(), value)
        return None

    def _draw(self) -> random.Random:
        self._draws += 1
        return random.Random(f"{self._seed}{self._draws}")

    def _roll(self, formula: str) -> str:
        if not (dice := _DICE.fullmatch(formula.lower().replace(" ", ""))):
            self.left_out["roll"] = None
            return ""
        throws = self._draw().choices(range(1, int(dice[2]) + 1), k=int(dice[1] or 1))
        self.room -= len(throws)
        return str(sum(throws) + int(dice[3] or 0))

    def _variable(self, verb: str, name: str, value: str) -> str:
        match verb:
            case "get":
                return self._read(name)
            case "has":
                return str(self.variables.get(name) is not None).lower()
            case "set":
                self.variables[name] = value.strip()
            case "add":
                self.variables[name] = _sum(self._read(name), value.strip())
            case "inc" | "dec":
                self.variables[name] = total = _sum(self._read(name), "1" if verb == "inc" else "-1")
                return total
            case _:
                self.variables[name] = None
        return ""


def _sum(old: str, more: str) -> str:
    """Numbers are added, and texts are joined."""
    with suppress(ValueError):
        return f"{float(old or 0) + float(more):.15g}"
    return old + more
