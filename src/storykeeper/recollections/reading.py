"""Whether each character's own memory of a scene holds, and how it is shown to the user and in a prompt.

A recollection is stored as a summary that has an owner. Whoever wrote it, it holds for as long as the owner's
view of the scene has the digest that it had then.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from storykeeper.story.cast import Member
from storykeeper.story.choices import chosen
from storykeeper.story.messages import DIGESTS
from storykeeper.story.ranges import Range
from storykeeper.story.summaries import Authored, blank
from storykeeper.story.transcript import Mask
from storykeeper.story.visibility import Reader
from storykeeper.summaries import completeness
from storykeeper.summaries.catalog import Placed, PlacedScene, SummaryCatalog

RecollectionState = Literal[
    "ready", "unwritten", "empty", "stale", "awaiting approval", "withheld", "deleted"
]


@dataclass(frozen=True, slots=True)
class Recollection:
    """How one character remembers a scene, in their own words."""

    character: str
    """Its owner's name."""
    character_id: str
    """Its owner's id."""
    text: str
    """Empty unless one has been written."""
    state: RecollectionState
    """It is "empty" if nothing usable came. One by hand is "withheld" from when its owner's view changes."""
    by_hand: bool
    """Whether the user wrote or edited it."""


@dataclass(frozen=True, slots=True)
class SceneAsSeen:
    """What one character saw of a chat's scenes. A scene's digest is 0 if there is nothing of it."""

    digests: dict[Range, int]
    to_tell: Mask
    """What a generated recollection is made from: not the messages whose recollection the user deleted."""
    digests_to_tell: dict[Range, int]


class Recollections:
    """Those of one chat of a story. It keeps the views that it works out, so make one for each use."""

    def __init__(self, catalog: SummaryCatalog, place: int) -> None:
        self.catalog, self.place, self.chronicle = catalog, place, catalog.story[place]
        self._views: dict[str, SceneAsSeen] = {}

    def view(self, owner_id: str) -> SceneAsSeen:
        """Return what a character saw of the scenes that they were in. A whisper from afar is no part of it."""
        if owner_id not in self._views:
            chronicle = self.chronicle
            plays = any(member.id == owner_id for member in chronicle.chat.players)
            seen = chronicle.memorable_to(Reader((owner_id,))) & chronicle.present(owner_id) & plays
            digests, deleted = self._digests(seen), chosen(chronicle.summaries.choices, "deleted", owner_id)
            to_tell = seen & ~chronicle.transcript.within(deleted)
            self._views[owner_id] = SceneAsSeen(
                digests, to_tell, self._digests(to_tell) if deleted else digests
            )
        return self._views[owner_id]

    def _digests(self, messages: Mask) -> dict[Range, int]:
        transcript, scenes = self.chronicle.transcript, self.chronicle.scenes
        sums = transcript.totals(transcript.columns["digest"] * messages, scenes) % DIGESTS
        return dict(zip(scenes, sums.tolist(), strict=True))

    @cached_property
    def stored(self) -> dict[tuple[Range, str], list[Placed]]:
        """By scene and owner, the user's own first. One whose scene was cut anew goes with its first message."""
        found, scenes = defaultdict(list), self.chronicle.scenes
        own = [each for each in self.catalog.personal if each.owner == self.place]
        own.sort(key=lambda each: not each.record.authored)
        indexes = self.chronicle.lasts.searchsorted([each.record.first for each in own]).tolist()
        for placed, index in zip(own, indexes, strict=True):
            if index < len(scenes):
                found[scenes[index], placed.record.character].append(placed)
        return dict(found)

    def every(self, scene: Range, owner_id: str) -> list[Placed]:
        """Return one, stored or yet to be. Merging two characters or two archives can leave more."""
        return self.stored.get((scene, owner_id)) or [self.blank(scene, owner_id)]

    def blank(self, scene: Range, owner_id: str) -> Placed:
        """Return one that is yet to be written."""
        return self.catalog.place(blank("recollection", *scene, character=owner_id), self.place)

    def text(self, scene: Range, owner_id: str) -> str:
        """Return all that the user wrote, or else the generated text."""
        records = [placed.record for placed in self.every(scene, owner_id)]
        shown = [each for each in records if each.authored] or records[:1]
        return " ".join(part.text for each in shown for part in each.parts)

    def state(self, scene: Range, owner_id: str) -> RecollectionState:
        """Return whether a character's recollection may be used, and if not, why."""
        every, view = self.every(scene, owner_id), self.view(owner_id)
        record, now = every[0].record, view.digests_to_tell[scene]
        if record.authored:
            vouched = (each.record.authored for each in every if each.record.authored)
            holds = all(each.digest == self.digest_for(scene, owner_id, each) for each in vouched)
            return "ready" if holds else "withheld"
        if view.digests[scene] and not now:
            return "deleted"
        if not record.parts:
            return "empty" if str(now) in record.declined else "unwritten"
        serving = completeness.serving(self.catalog, Reader((owner_id,)), self.catalog.pieces[every[0]])
        if record.parts[0].digest != now or serving != [True]:
            return "stale"
        return "ready" if record.approved else "awaiting approval"

    def digest_for(self, scene: Range, owner_id: str, authored: Authored) -> int:
        """Return the digest of what an owner now remembers of a scene, and of the earlier messages that it quotes."""
        digest, reader = self.view(owner_id).digests[scene], Reader((owner_id,))
        asked = [(self.place - back, ((n, n),)) for back, n in authored.borrowed.get(owner_id, ())]
        if asked:
            quoted = self.catalog.totals(
                lambda each: each.transcript.columns["digest"] * each.remembered_by(reader), asked
            )
            digest += sum(quoted.tolist())
        return digest % DIGESTS

    def owed(self, scene: Range) -> list[Member]:
        """Return those whose recollection of a scene upkeep should write."""
        present = (member for member in self.chronicle.chat.players if self.view(member.id).digests[scene])
        return [member for member in present if self.state(scene, member.id) in ("unwritten", "stale")]

    def listed(self, scene: Range) -> tuple[Recollection, ...]:
        """Return a scene's stored ones, and while they are switched on, those yet to be written."""
        chat, found = self.chronicle.chat, []
        for member in chat.characters if chat.has_recollections or self.stored else ():
            record, was_there = self.every(scene, member.id)[0].record, self.view(member.id).digests[scene]
            if record.authored or (was_there and (record.parts or chat.has_recollections)):
                text, state = self.text(scene, member.id), self.state(scene, member.id)
                found.append(Recollection(member.name, member.id, text, state, record.authored is not None))
        return tuple(found)


def recollection_lines(
    catalog: SummaryCatalog,
    scenes: Collection[PlacedScene],
    voiced: Sequence[Member],
    render: Callable[[Member, str], str],
) -> list[dict[str, str]]:
    """Return for each recalled scene the line of each character who is voiced, by their id."""
    if not catalog.chat.has_recollections:
        return [{} for _ in scenes]
    chats = {place: Recollections(catalog, place) for place, _ in scenes}
    return [
        {m.id: render(m, own.text(scene, m.id)) for m in voiced if own.state(scene, m.id) == "ready"}
        for own, scene in ((chats[place], catalog.story[place].scenes[index]) for place, index in scenes)
    ]
