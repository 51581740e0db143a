"""A chat's scenes as they are now cut, with the user's choices laid over their summaries."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from storykeeper.story.choices import ChoiceKind, SceneChoice, chosen
from storykeeper.story.presence import PresenceMark
from storykeeper.story.ranges import Range, clipped, holds, merged, overlap
from storykeeper.story.summaries import SceneEnd, SummaryRecord, blank
from storykeeper.story.text import fingerprint
from storykeeper.story.transcript import Ints


@dataclass(frozen=True, slots=True)
class StoredSummaries:
    """A chat's summaries as they are stored, and what the user decided about its scenes."""

    records: Sequence[SummaryRecord] = ()
    choices: Sequence[SceneChoice] = ()
    joins: Sequence[int] = ()
    """The messages after which the user took a scene's end away."""
    marks: Sequence[PresenceMark] = ()
    """What the scene check found of who came and went."""
    provisional: Sequence[PresenceMark] = ()
    """The same by the wording alone, for the messages that wait for the check. They are never stored."""

    def __iter__(self) -> Iterator[SummaryRecord]:
        return iter(self.records)

    def before(self, number: int) -> "StoredSummaries":
        """Return those that tell only of earlier messages. A choice holds for as many of its own as are left."""
        records = [each for each in self.records if each.until or each.last < number]
        choices = [replace(c, last=min(c.last, number - 1)) for c in self.choices if c.first < number]
        marks, provisional = (
            [mark for mark in each if mark.number < number] for each in (self.marks, self.provisional)
        )
        return replace(self, records=records, choices=choices, marks=marks, provisional=provisional)


@dataclass(frozen=True)
class SceneLayout:
    """It reads no message, so what it works out lasts until an end, a summary or a choice changes."""

    ends: Sequence[SceneEnd]
    stored: StoredSummaries

    @cached_property
    def scenes(self) -> list[Range]:
        """The closed scenes."""
        lasts = [0, *(end.number for end in self.ends)]
        return [(before + 1, last) for before, last in pairwise(lasts)]

    @cached_property
    def lasts(self) -> Ints:
        """The last message of each closed scene."""
        return np.array([end.number for end in self.ends], np.int64)

    @cached_property
    def disabled(self) -> list[Range]:
        """The messages that nobody remembers."""
        return chosen(self.stored.choices, "disabled")

    @cached_property
    def deleted(self) -> list[Range]:
        """The messages whose recap was deleted. No generated recap tells of them."""
        return chosen(self.stored.choices, "deleted")

    @cached_property
    def audiences(self) -> dict[Range, frozenset[str]]:
        """The user's word on who was there."""
        return {each.span: each.present for each in self.stored.choices if each.present is not None}

    @cached_property
    def presence_choices(self) -> dict[tuple[ChoiceKind, str], list[Range]]:
        """The messages that the user said a character heard, missed or is back after, by kind and character."""
        matters = {
            (c.kind, c.character) for c in self.stored.choices if c.kind in ("heard", "missed", "back")
        }
        return {matter: chosen(self.stored.choices, *matter) for matter in matters}

    @cached_property
    def with_audience(self) -> list[Range]:
        """The messages of which the user has said who was there."""
        return merged(self.audiences)

    @cached_property
    def settled(self) -> list[Range]:
        """The messages whose audience stays as it is if scenes are switched off."""
        asked = (scene for scene, end in zip(self.scenes, self.ends, strict=True) if end.present is not None)
        recapped = (each.span for each in self.stored if each.is_recap)
        return merged([*asked, *recapped, *self.with_audience, *self.disabled, *self.deleted])

    @cached_property
    def recaps(self) -> dict[Range, SummaryRecord]:
        """The recap of each scene that has one, or that the user has made a choice about as a whole."""
        stored = {each.span: each for each in self.stored if each.is_recap}
        if not self.stored.choices:
            return {scene: stored[scene] for scene in self.scenes if scene in stored}
        return {
            scene: self._as_chosen(stored.get(scene) or self.blank_recap(scene))
            for scene in self.scenes
            if scene in stored
            or any(holds(ranges, scene) for ranges in (self.with_audience, self.disabled, self.deleted))
        }

    @cached_property
    def unrecapped(self) -> list[Range]:
        """The scenes that wait for their first recap."""
        return [scene for scene in self.scenes if scene not in self.recaps]

    @cached_property
    def displaced(self) -> list[SummaryRecord]:
        """The hand-written recaps whose scene has been cut anew. Each serves as an entry for its messages."""
        return [
            replace(each, kind="entry", enabled=not holds(self.disabled, each.span))
            for each in self.stored
            if each.is_recap and each.authored and each.span not in self.recaps
        ]

    @cached_property
    def scene_summaries(self) -> list[SummaryRecord]:
        """All that is written of scenes, but for what was generated for a scene that is no more."""
        scenes = set(self.scenes)
        personal = (each for each in self.stored if each.character and (each.authored or each.span in scenes))
        return [*self.recaps.values(), *self.displaced, *personal]

    @property
    def held(self) -> list[Range]:
        """The scenes that the user has written about, which nothing may cut or join."""
        scenes = set(self.scenes)
        written = (each.span for each in self.scene_summaries if each.authored and each.enabled)
        return sorted(scenes.intersection(written))

    def blank_recap(self, scene: Range) -> SummaryRecord:
        """Return a recap yet to be written. An entry that was once the scene's recap keeps the usual id."""
        recap = blank("recap", *scene)
        while recap.id in self._entry_ids:
            recap = replace(recap, id=fingerprint(recap.id)[:12])
        return recap

    def is_enabled(self, scene: Range) -> bool:
        """Whether none of a scene is disabled, or the user joined it to the disabled part themselves."""
        return all(
            stretch != scene and not {stretch[0] - 1, stretch[1]}.isdisjoint(self.stored.joins)
            for stretch in clipped(self.disabled, scene)
        )

    @cached_property
    def _entry_ids(self) -> set[str]:
        return {each.id for each in self.stored if each.rules.has_any_range}

    def _as_chosen(self, recap: SummaryRecord) -> SummaryRecord:
        if holds(self.with_audience, recap.span):
            spans = [recap.span] if recap.span in self.audiences else self.audiences
            named = (self.audiences[each] for each in spans if overlap(each, recap.span))
            recap = replace(recap, present=frozenset().union(*named))
        if holds(self.deleted, recap.span) and not recap.authored:
            recap = replace(recap, parts=(), deleted=True)
        return replace(recap, enabled=False) if holds(self.disabled, recap.span) else recap
