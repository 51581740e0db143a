"""The V3 specification's decorators: lines such as `@@depth 2` at the top of an entry's text."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from storykeeper.story.cards import LoreEntry
from storykeeper.story.text import estimate_tokens

FOREVER = 10**9  # messages

_HEAD = re.compile(r"\s*(?:@@[^\n]*(?:\n\s*|\Z))*")
_LINE = re.compile(r"@@(@?)(\w*)(.*)")
_POSITIONS = {"before_desc": "before_card"} | dict.fromkeys(
    ("after_desc", "personality", "scenario"), "after_card"
)
_COUNT, _ANYTHING = r"\d{1,9}", r".*"
# What each decorator's value must look like.
_VALUES = {
    "activate": _ANYTHING,
    "dont_activate": _ANYTHING,
    "keep_activate_after_match": _ANYTHING,
    "dont_activate_after_match": _ANYTHING,
    "ignore_on_max_context": _ANYTHING,
    "activate_only_after": _COUNT,
    "activate_only_every": _COUNT,
    "is_greeting": _COUNT,
    "scan_depth": _COUNT,
    "depth": f"-?{_COUNT}",
    "role": "system|user|assistant",
    "position": "|".join(_POSITIONS),
    "additional_keys": r".+",
    "exclude_keys": r".+",
}


@dataclass(frozen=True, eq=False)
class Rule:
    """An entry with its decorators applied. Two rules are equal only if they are one."""

    entry: LoreEntry
    """Without the decorators' lines, and with the fields that they change."""
    is_recursive: bool = False
    """Whether other entries' text can call it up."""
    after_replies: int = 0
    """How many messages the characters must have written."""
    every_replies: int = 1
    """What the number of those messages must be a multiple of."""
    greeting: int | None = None
    """The only greeting after which it is sent, counting from 0."""
    required_keys: tuple[str, ...] = ()
    """Keys of which one must be found too."""
    excluded_keys: tuple[str, ...] = ()
    """Keys of which none may be found."""
    is_expendable: bool = False
    """Whether it is the first to go when room is short."""
    ignored: tuple[str, ...] = ()
    """The decorators that have no effect, and no fallback that has."""

    @cached_property
    def groups(self) -> tuple[str, ...]:
        """The names of its groups."""
        return _listed(self.entry.group)

    @cached_property
    def all_keys(self) -> tuple[str, ...]:
        """Every key that has a say in whether it is called up."""
        return (*self.entry.keys, *self.entry.secondary_keys, *self.required_keys, *self.excluded_keys)

    @cached_property
    def tokens(self) -> int:
        """Its size before its macros are filled in."""
        return estimate_tokens(self.entry.content) + 1

    @cached_property
    def importance(self) -> tuple[int, ...]:
        """The higher gets room first. What is steady leads, or the cached start would depend on the rest."""
        entry = self.entry
        priority = entry.order if entry.priority is None else entry.priority
        return self.is_steady, not self.is_expendable, entry.essential, entry.constant, priority, entry.order

    @property
    def is_timed(self) -> bool:
        """Whether it matters when it was last sent."""
        return bool(self.entry.sticky or self.entry.cooldown)

    @cached_property
    def is_steady(self) -> bool:
        """Whether it is sent at every turn, and so can be part of a prompt's cached start."""
        entry = self.entry
        comes_and_goes = (
            entry.probability < 100
            or entry.cooldown
            or entry.only_on
            or entry.never_on
            or entry.only_in_recursion
            or self.groups
            or self.every_replies > 1
            or self.required_keys
            or self.excluded_keys
            or self.is_expendable
        )
        return entry.constant and not comes_and_goes


def rule_for(entry: LoreEntry, *, in_recursive_book: bool = False) -> Rule:
    """Apply an entry's decorators. This is done at each reading, so the stored text stays as it was written."""
    is_recursive = in_recursive_book and not entry.exclude_recursion
    if not entry.content.lstrip().startswith("@@") or not (head := _HEAD.match(entry.content)):
        return Rule(entry, is_recursive)
    given, ignored = _read(head[0])
    return Rule(
        entry.model_copy(update={"content": entry.content[head.end() :], **_changed_fields(entry, given)}),
        is_recursive,
        after_replies=int(given.get("activate_only_after", 0)),
        every_replies=int(given.get("activate_only_every", 1)) or 1,
        greeting=int(given["is_greeting"]) if "is_greeting" in given else None,
        required_keys=() if "activate" in given else _listed(given.get("additional_keys", "")),
        excluded_keys=() if "activate" in given else _listed(given.get("exclude_keys", "")),
        is_expendable="ignore_on_max_context" in given,
        ignored=tuple(ignored),
    )


def _read(head: str) -> tuple[dict[str, str], list[str]]:
    """The decorators in force with their values, and the names of the others. `@@@` marks a fallback."""
    given, ignored = dict[str, str](), list[str]()
    needs_fallback = False
    for is_fallback, name, value in _LINE.findall(head):
        if is_fallback and not needs_fallback:
            continue
        needs_fallback = not (name in _VALUES and re.fullmatch(_VALUES[name], value.strip()))
        if not needs_fallback:
            given.setdefault(name, value.strip())
        if needs_fallback and not is_fallback:
            ignored.append(name)
        elif is_fallback and not needs_fallback:
            ignored.pop()
    return given, ignored


def _changed_fields(entry: LoreEntry, given: dict[str, str]) -> dict[str, Any]:
    fields: dict[str, Any] = {}
    if "activate" in given:
        fields["constant"] = True
    elif "dont_activate" in given:
        fields["enabled"] = False
    if "keep_activate_after_match" in given:
        fields["sticky"] = FOREVER
    elif "dont_activate_after_match" in given:
        fields["cooldown"] = FOREVER
    if "scan_depth" in given:
        fields["scan_depth"] = int(given["scan_depth"])
    if "role" in given:
        fields["role"] = given["role"]
    if "position" in given:
        fields["position"] = _POSITIONS[given["position"]]
    elif "depth" in given:
        fields |= {"position": "at_depth", "depth": max(0, int(given["depth"]))}
    elif given.get("role", "system") != "system" and entry.position != "at_depth":
        fields |= {"position": "at_depth", "depth": 1}  # only a message of its own can have a role
    return fields


def _listed(text: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, text.split(","))))
