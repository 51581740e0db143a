"""Laying a prompt's parts out in a preset's order, roles and wrapping."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import groupby
from typing import Literal, get_args

from storykeeper.story.messages import MESSAGE_OVERHEAD
from storykeeper.story.quoting import tag
from storykeeper.story.settings import TITLES, ChatRole, Marker, Preset, Section
from storykeeper.story.text import estimate_tokens

Side = tuple[Literal["before", "after"], Marker]

_MEMORY: tuple[Marker, ...] = ("chat_summary", "state", "current_scene_summary", "recalled_scenes", "facts")
_CHANGES_EACH_TURN = (
    "current_scene_summary",
    "lore",
    "recalled_scenes",
    "latest_state",
    "facts",
    "newest_turn",
    "authors_note",
    "character_note",
    "post_history",
)


@dataclass(frozen=True)
class Block:
    """One message of a prompt."""

    source: str  # a marker, or a section's name
    role: ChatRole
    content: str

    @cached_property
    def size(self) -> int:
        return estimate_tokens(self.content) + MESSAGE_OVERHEAD


def size(blocks: Sequence[Block]) -> int:
    return sum(block.size for block in blocks)


def reported_as(source: str) -> str:
    """The name under which a report counts a section. The state's two count as one."""
    return "state" if source == "latest_state" else source


def stable_length(blocks: Sequence[Block]) -> int:
    """How many leading blocks the next prompt is expected to repeat."""
    return next((i for i, block in enumerate(blocks) if block.source in _CHANGES_EACH_TURN), len(blocks))


@lru_cache(maxsize=64)  # measuring a prompt lays it out many times
def _sections_sent(preset: Preset) -> Sequence[Section]:
    """The sections that are sent: each marker once, and content that has no marker before the history."""
    enabled = [section for section in preset.sections if section.enabled]
    if all(section.marker != "recalled_scenes" for section in enabled):
        renamed = {"marker": "recalled_scenes"}
        enabled = [s.model_copy(update=renamed) if s.marker == "recalled_messages" else s for s in enabled]
    firsts = {section.marker: position for position, section in reversed(list(enumerate(enabled)))}
    sections = [s for position, s in enumerate(enabled) if s.marker is None or firsts[s.marker] == position]
    if "history" not in firsts:
        sections.append(Section(marker="history"))
    # Switching a card's section off is a choice. Memory is switched off in the settings instead.
    declined = {section.marker for section in preset.sections} - set(_MEMORY)
    unplaced = [m for m in get_args(Marker) if m in TITLES and m not in firsts and m not in declined]
    history = next(position for position, section in enumerate(sections) if section.marker == "history")
    sections[history:history] = [
        Section(marker=m) for m in unplaced if m not in ("latest_state", "post_history")
    ]
    if (
        "latest_state" not in firsts
    ):  # it changes as often as the facts do, so it spoils no more of a cache there
        facts = next(position for position, section in enumerate(sections) if section.marker == "facts")
        sections.insert(
            facts, Section(marker="latest_state", role=sections[facts].role, group=sections[facts].group)
        )
    return [*sections, Section(marker="post_history")] if "post_history" in unplaced else sections


def sends(preset: Preset, marker: Marker) -> bool:
    """Whether a preset has not switched a section off."""
    own = [section.enabled for section in preset.sections if section.marker == marker]
    return any(own) or not own


def arrange(
    preset: Preset,
    texts: Mapping[Marker, str],
    filled: Callable[[str], str],
    history: Sequence[Block] = (),
    beside: Mapping[Side, str] | None = None,
) -> list[Block]:
    """Lay sections and history out as the messages of a prompt. `beside` is lore that goes next to a section."""
    sections = _sections_sent(preset)
    markers = [section.marker for section in sections]
    apart = "newest_turn" in markers[markers.index("history") :]
    split = next((i for i, b in enumerate(history) if b.source == "newest_turn" and apart), len(history))
    turns: dict[Marker | None, Sequence[Block]] = {"history": history[:split], "newest_turn": history[split:]}

    def lore(side: Literal["before", "after"], section: Section) -> list[Block]:
        text = beside.get((side, section.marker)) if beside and section.marker else None
        return [Block("world", section.role, wrapped(preset, TITLES["world"], text, "##"))] if text else []

    blocks: list[Block] = []
    for (group, role), members in groupby(sections, lambda s: ("" if s.marker in turns else s.group, s.role)):
        made: list[Block] = []
        for section in members:
            text = texts.get(section.marker, "") if section.marker else filled(section.text)
            title = section.name or (TITLES.get(section.marker, "") if section.marker else "")
            made += lore("before", section)
            if section.marker in turns:
                made += turns[section.marker]
            elif text.strip():
                source = section.marker or title or "text"
                made.append(Block(source, role, wrapped(preset, title, text, "##")))
            made += lore("after", section)
        blocks += [_grouped(preset, group, made)] if group and made else made
    return blocks


def _grouped(preset: Preset, group: str, blocks: Sequence[Block]) -> Block:
    source = next((block.source for block in blocks if block.source in _CHANGES_EACH_TURN), group)
    return Block(source, blocks[0].role, wrapped(preset, group, "\n\n".join(b.content for b in blocks), "#"))


def wrapped(preset: Preset, title: str, text: str, heading: str) -> str:
    if preset.wrap == "none" or not title.strip():
        return text
    if preset.wrap == "markdown":
        return f"{heading} {title}\n{text}"
    return f"<{tag(title)}>\n{text}\n</{tag(title)}>"
