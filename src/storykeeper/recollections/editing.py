"""The recollections that the user writes or deletes."""

from dataclasses import replace

from storykeeper.errors import InvalidInput
from storykeeper.recollections.reading import Recollections
from storykeeper.store import summaries
from storykeeper.store.database import Db
from storykeeper.story.ids import new_id
from storykeeper.story.ranges import Range
from storykeeper.story.summaries import Authored, Part
from storykeeper.story.text import clean_text
from storykeeper.summaries import authoring, editing
from storykeeper.summaries.catalog import SummaryCatalog

MAX_RECOLLECTION = 4_000  # characters; it is never cut to fit a prompt


def set_recollection(db: Db, catalog: SummaryCatalog, scene: Range, name: str, text: str | None) -> None:
    """Write how a character remembers a scene, in place of whatever is stored, or with `None` erase that."""
    recollections, owner = Recollections(catalog, catalog.here), catalog.chat.member(name)
    earlier = recollections.every(scene, owner.id)
    summaries.remove(db, catalog.chat.id, [each.record.id for each in earlier])
    blank = recollections.blank(scene, owner.id)
    if text is None:
        return editing.apply(db, catalog, [blank], editing.delete)
    if not 0 < len(text := clean_text(text).strip()) <= MAX_RECOLLECTION:
        raise InvalidInput(f"A recollection needs 1 to {MAX_RECOLLECTION:,} characters.")
    if not recollections.view(owner.id).digests[scene]:
        raise InvalidInput(
            f"{owner.name} has no view of that scene. Only a character who remembers being there has a "
            "recollection, and never a narrator or the user."
        )
    written = replace(blank.record, parts=(Part(new_id(), text),), authored=Authored(text))
    # It may keep words that the generated one took from earlier scenes.
    authored = authoring.with_borrowed(written, earlier[0], catalog).authored
    assert authored
    authored = replace(authored, digest=recollections.digest_for(scene, owner.id, authored))
    return summaries.put(db, catalog.chat.id, replace(written, authored=authored))
