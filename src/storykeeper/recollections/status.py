"""Each character's own memory of a scene.

A recollection is stored as a summary that has an owner. Whoever wrote it, it holds for as long as the owner's
view of the scene has the digest that it had then.
"""

from collections import defaultdict
from dataclasses import replace
from functools import cached_property
from typing import Literal

from storykeeper.errors import InvalidInput
from storykeeper.story.cast import Member
from storykeeper.story.ids import new_id
from storykeeper.story.messages import DIGESTS
from storykeeper.story.ranges import Range
from storykeeper.story.summaries import Authored, Part, SummaryRecord, blank
from storykeeper.story.text import clean_text
from storykeeper.story.transcript import Mask
from storykeeper.story.visibility import Reader
from storykeeper.summaries import tasks
from storykeeper.summaries.catalog import Placed, SummaryCatalog

RecollectionState = Literal[
    "ready", "unwritten", "empty", "stale", "awaiting approval", "withheld", "deleted"
]

MAX_RECOLLECTION = 4_000  # characters; it is never cut to fit a prompt


class Recollections:
    """Those of one chat of a story."""

    def __init__(self, catalog: SummaryCatalog, place: int) -> None:
        self.catalog, self.place, self.chronicle = catalog, place, catalog.story[place]
        self._masks: dict[str, Mask] = {}
        self._digests: dict[str, dict[Range, int]] = {}

    def view(self, owner_id: str) -> Mask:
        """What a character saw of the scenes that they were in. A whisper from afar makes no recollection."""
        if owner_id not in self._masks:
            chronicle = self.chronicle
            seen = chronicle.remembered_by(Reader((owner_id,))) & chronicle.transcript.memorable
            plays = any(member.id == owner_id for member in chronicle.chat.players)
            self._masks[owner_id] = seen & chronicle.present(owner_id) & plays
        return self._masks[owner_id]

    def digest(self, scene: Range, owner_id: str) -> int:
        """Of a character's view of a scene. It is 0 for one who should have no recollection of it."""
        if owner_id not in self._digests:
            transcript, scenes = self.chronicle.transcript, self.chronicle.scenes
            sums = transcript.totals(transcript.columns["digest"] * self.view(owner_id), scenes) % DIGESTS
            self._digests[owner_id] = dict(zip(scenes, sums.tolist(), strict=True))
        return self._digests[owner_id][scene]

    @cached_property
    def _stored(self) -> dict[tuple[Range, str], list[Placed]]:
        found = defaultdict(list)
        for placed in sorted(
            self.catalog.recollections, key=lambda p: (not p.record.authored, p.record.is_upkept)
        ):
            if placed.owner == self.place:
                found[(placed.record.first, placed.record.last), placed.record.character].append(placed)
        return dict(found)

    def every(self, scene: Range, owner_id: str) -> list[Placed]:
        """One, stored or yet to be. Merging two characters can leave more, and then the user's own comes first."""
        return self._stored.get((scene, owner_id)) or [
            self.catalog.place(blank("recollection", *scene, character=owner_id), self.place)
        ]

    def record(self, scene: Range, owner_id: str) -> SummaryRecord:
        return self.every(scene, owner_id)[0].record

    def text(self, scene: Range, owner_id: str) -> str:
        records = [placed.record for placed in self.every(scene, owner_id)]
        return " ".join(
            part.text for each in [r for r in records if r.authored] or records[:1] for part in each.parts
        )

    def state(self, scene: Range, owner_id: str) -> RecollectionState:
        every, now = self.every(scene, owner_id), self.digest(scene, owner_id)
        record = every[0].record
        if record.authored:
            vouched = (each.record.authored.digest for each in every if each.record.authored)
            return "ready" if all(digest == now for digest in vouched) else "withheld"
        if not record.parts:
            return "deleted" if record.deleted else "empty" if str(now) in record.declined else "unwritten"
        pieces = self.catalog.pieces[every[0]]
        if record.parts[0].digest != now or tasks.serving(self.catalog, Reader((owner_id,)), pieces) != [
            True
        ]:
            return "stale"
        return "ready" if record.approved else "awaiting approval"

    def owed(self, scene: Range) -> list[Member]:
        """Those whose recollection of a scene upkeep should write."""
        present = (member for member in self.chronicle.chat.players if self.digest(scene, member.id))
        return [member for member in present if self.state(scene, member.id) in ("unwritten", "stale")]

    def by_hand(self, scene: Range, owner: Member, text: str) -> SummaryRecord:
        if not 0 < len(text := clean_text(text).strip()) <= MAX_RECOLLECTION:
            raise InvalidInput(f"A recollection needs 1 to {MAX_RECOLLECTION:,} characters.")
        if not (digest := self.digest(scene, owner.id)):
            raise InvalidInput(
                f"{owner.name} has no view of that scene. Only a character who remembers being there has a "
                "recollection, and never a narrator or the user."
            )
        return replace(
            self.record(scene, owner.id),
            parts=(Part(new_id(), text),),
            authored=Authored(text, digest=digest),
            approved=True,
            deleted=False,
        )
