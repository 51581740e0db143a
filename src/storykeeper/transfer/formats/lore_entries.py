"""A lorebook entry as SillyTavern, cards and Marinara spell it."""

import re
from collections.abc import Iterable
from typing import Any

from pydantic import Field

from storykeeper.lore.index import MOST_SCANNED
from storykeeper.lore.patterns import is_pattern
from storykeeper.story.cards import LoreEntry, Position
from storykeeper.transfer.formats.documents import Foreign
from storykeeper.transfer.formats.loose import Role, Text, Words, known_as

_LOGIC = {
    **dict.fromkeys(("0", "and", "or", "and_any"), "any"),
    **dict.fromkeys(("1", "not_all"), "not_all"),
    **dict.fromkeys(("2", "not", "not_any"), "none"),
    **dict.fromkeys(("3", "and_all"), "all"),
}
_POSITIONS: dict[str, Position] = {
    "before_char": "before_card",
    "0": "before_card",
    "2": "before_note",
    "3": "after_note",
    "4": "at_depth",
    "5": "before_examples",
    "6": "after_examples",
    "7": "nowhere",
}
_MARINARA_POSITIONS: dict[str, Position] = _POSITIONS | {"2": "at_depth"}
_OCCASIONS = {"normal": "reply", "chat": "reply", "swipe": "regenerate", "impersonate": "draft"}
# Each field that can be scanned, by SillyTavern's switch and by Marinara's name for it.
_SCANNED = {
    "persona": ("matchPersonaDescription", "match_persona_description", "persona_description"),
    "description": ("matchCharacterDescription", "match_character_description", "character_description"),
    "personality": ("matchCharacterPersonality", "match_character_personality", "character_personality"),
    "scenario": ("matchScenario", "match_scenario", "character_scenario"),
    "note": ("matchCharacterDepthPrompt", "match_character_depth_prompt"),
    "creator_notes": ("matchCreatorNotes", "match_creator_notes"),
    "name": ("character_name",),
    "tags": ("character_tags",),
}
_UNSUPPORTED = {
    **dict.fromkeys(("automationId", "automation_id"), "entries' automations"),
    "activationConditions": "entries' conditions on the game's state",
    "schedule": "entries' schedules",
    "ephemeral": "limits on how often an entry is sent",
    "decisionStatement": "entries' decision statements",
    "images": "entries' pictures",
}
_PATTERN_SIGNS = re.compile(r"[\\^$|?*+()\[]")


class _Filter(Foreign):
    names: Words = []
    tags: Words = []  # ids, which mean something only to the SillyTavern that made them
    excludes: bool = known_as(False, "isExclude")


class FileEntry(Foreign):
    """An entry's fields, together with those of its `extensions`."""

    content: Text = ""
    title: Text = known_as("", "comment", "name")
    keys: Words = known_as([], "keys", "key")
    secondary: Words = known_as([], "secondary_keys", "keysecondary", "secondaryKeys")
    selective: bool = True
    logic: str = known_as("0", "selectiveLogic")
    enabled: bool = True
    disable: bool = False
    constant: bool = False
    order: float = known_as(100, "insertion_order", "order")
    priority: float | None = None
    position: str = ""
    depth: int = Field(4, ge=0)
    role: Role = "system"
    essential: bool = known_as(False, "ignore_budget", "ignoreBudget")
    scan_depth: int | None = known_as(None, "scan_depth", "scanDepth", ge=0)
    case_sensitive: bool = known_as(False, "case_sensitive", "caseSensitive")
    whole_words: bool = known_as(True, "match_whole_words", "matchWholeWords")
    bare_patterns: bool = known_as(False, "useRegex")
    may_have_patterns: bool = known_as(False, "use_regex")
    probability: float = 100
    uses_probability: bool = known_as(True, "useProbability")
    sticky: int = Field(0, ge=0)
    cooldown: int = Field(0, ge=0)
    delay: int = Field(0, ge=0)
    group: str = ""
    group_weight: float = known_as(100, "group_weight", "groupWeight", ge=0)
    group_override: bool = known_as(False, "group_override", "groupOverride")
    group_scoring: bool = known_as(False, "use_group_scoring", "useGroupScoring")
    exclude_recursion: bool = known_as(False, "exclude_recursion", "excludeRecursion")
    prevent_recursion: bool = known_as(False, "prevent_recursion", "preventRecursion")
    recursion_level: int = known_as(0, "delay_until_recursion", "delayUntilRecursion")
    not_by_meaning: bool = known_as(False, "excludeFromVectorization")
    triggers: Words = known_as([], "triggers", "generationTriggerFilters")
    trigger_mode: str = known_as("include", "generationTriggerFilterMode")
    characters: _Filter = known_as(_Filter(), "characterFilter", "character_filter")
    character_ids: Words = known_as([], "characterFilterIds")
    character_mode: str = known_as("any", "characterFilterMode")
    tags: Words = known_as([], "characterTagFilters")
    tag_mode: str = known_as("any", "characterTagFilterMode")
    sources: Words = known_as([], "additionalMatchingSources")
    folder: str = known_as("", "folderId")

    @property
    def foreign_ids(self) -> list[str]:
        """The ids in its filters, which only the user can put names to."""
        return [*(self.character_ids if self.character_mode != "any" else ()), *self.characters.tags]

    @property
    def unsupported(self) -> list[str]:
        """What it asks for that has no effect here."""
        return [feature for name, feature in _UNSUPPORTED.items() if self.unknown.get(name)]


def converted(entry: FileEntry, *, is_on: bool, is_marinara: bool) -> LoreEntry:
    """Return an entry in our own terms."""
    position = (_MARINARA_POSITIONS if is_marinara else _POSITIONS).get(entry.position, "after_card")
    switched_on = {*entry.sources, *(name for name, value in entry.unknown.items() if value is True)}
    only_for, never_for = _by_mode(entry.character_mode, entry.character_ids)
    (never_for if entry.characters.excludes else only_for).extend(
        entry.characters.names + entry.characters.tags
    )
    only_for_tags, never_for_tags = _by_mode(entry.tag_mode, entry.tags)
    only_on, never_on = _by_mode(entry.trigger_mode, (_OCCASIONS.get(each, each) for each in entry.triggers))
    fields: dict[str, Any] = {name: getattr(entry, name) for name in _SAME_FIELDS} | {
        "keys": _keys(entry, entry.keys),
        "secondary_keys": _keys(entry, entry.secondary) if entry.selective else (),
        "secondary_logic": _LOGIC.get(entry.logic, "any"),
        "enabled": is_on and entry.enabled and not entry.disable,
        "order": round(entry.order),
        "priority": None if entry.priority is None else round(entry.priority),
        "position": position,
        "depth": entry.depth if position == "at_depth" else 4,
        "role": entry.role if position == "at_depth" else "system",
        "scan_depth": MOST_SCANNED if is_marinara and entry.scan_depth == 0 else entry.scan_depth,
        "probability": entry.probability if entry.uses_probability else 100,
        "only_in_recursion": entry.recursion_level > 0,
        "recursion_level": max(1, entry.recursion_level),
        "by_meaning": not entry.not_by_meaning,
        "also_scans": [field for field, names in _SCANNED.items() if not switched_on.isdisjoint(names)],
        "only_for": only_for,
        "never_for": never_for,
        "only_for_tags": only_for_tags,
        "never_for_tags": never_for_tags,
        "only_on": only_on,
        "never_on": never_on,
    }
    return LoreEntry.model_validate(fields)


_SAME_FIELDS = LoreEntry.model_fields.keys() & FileEntry.model_fields.keys()


def _by_mode(mode: str, values: Iterable[str]) -> tuple[list[str], list[str]]:
    """A filter's values as those that it is limited to, and those that it excludes."""
    return list(values) if mode == "include" else [], list(values) if mode == "exclude" else []


def _keys(entry: FileEntry, given: Iterable[str]) -> list[str]:
    # SillyTavern, which numbers its positions, sets use_regex on plain keys too.
    may_be_bare = entry.may_have_patterns and not entry.position.isdigit()
    keys = []
    for key in filter(None, map(str.strip, given)):
        is_bare = entry.bare_patterns or (may_be_bare and _PATTERN_SIGNS.search(key) and not is_pattern(key))
        keys.append(f"/{key}/{'' if entry.case_sensitive else 'i'}" if is_bare else key)
    return keys
