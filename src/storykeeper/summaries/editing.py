"""What the user can do to a summary. What they decide about a scene's is stored as a choice on its messages."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from storykeeper.errors import InvalidInput, NotFound
from storykeeper.store import chats, choices, presence, scenes, state, summaries
from storykeeper.store.changes import LAST_NUMBER
from storykeeper.store.database import Db
from storykeeper.story.chats import ChatInfo
from storykeeper.story.choices import SceneChoice
from storykeeper.story.ranges import Range
from storykeeper.story.summaries import SummaryRecord
from storykeeper.story.text import clean_name
from storykeeper.summaries import authoring, storing
from storykeeper.summaries.catalog import Placed, SummaryCatalog

Ids = str | Iterable[str]
Changes = Sequence[SummaryRecord | SceneChoice]
Edit = Callable[[SummaryCatalog, Placed], Changes]


def find(catalog: SummaryCatalog, ids: Ids) -> list[Placed]:
    """Return the chat's summaries that have these ids, or are the only ones whose ids begin so."""
    by_id = {each.record.id: each for each in catalog.own}

    def begins_with(start: str) -> Placed:
        fits = [each for full, each in by_id.items() if len(start) >= 4 and full.startswith(start)]
        if len(fits) != 1:
            raise NotFound(f"This chat has no summary {start}.")
        return fits[0]

    wanted = [ids] if isinstance(ids, str) else ids
    return list(dict.fromkeys(by_id.get(each) or begins_with(each) for each in wanted))


def recap_of(catalog: SummaryCatalog, scene: Range) -> Placed:
    """Return a scene's recap, stored or yet to be."""
    layout = catalog.story[-1].layout
    return catalog.place(layout.recaps.get(scene) or layout.blank_recap(scene), catalog.here)


def apply(db: Db, catalog: SummaryCatalog, chosen: Iterable[Placed], edit: Edit) -> None:
    """Edit summaries as they are now stored, since upkeep may have written after the catalog was read.

    A recap that is shown as an entry, because its scene was cut anew, becomes one for good.
    """
    changes: list[SummaryRecord | SceneChoice] = []
    for placed in chosen:
        shown = placed.record
        record = summaries.one(db, catalog.chat.id, shown.id) or shown
        if record.rules.of_a_scene:
            record = replace(record, kind=shown.kind, enabled=shown.enabled)
        changes += (own := edit(catalog, replace(placed, record=record)))
        if not (record.approved or record.level or record.character) and any(map(_is_erased, own)):
            _reject_entries(db, catalog.chat.id, record)
    records = [each for each in changes if isinstance(each, SummaryRecord)]
    summaries.remove(db, catalog.chat.id, [each.id for each in records])
    summaries.put(db, catalog.chat.id, *(r for r in records if not (r.deleted and r.rules.of_a_scene)))
    for record in (each for each in records if each.deleted or each.authored):
        storing.remove_stretches(db, catalog, record)
    summaries.choose(db, catalog.chat.id, [each for each in changes if isinstance(each, SceneChoice)])


def _is_erased(change: SummaryRecord | SceneChoice) -> bool:
    return isinstance(change, SummaryRecord) and change.deleted


def _reject_entries(db: Db, chat_id: str, summary: SummaryRecord) -> None:
    """Entries wait for approval with their summary, so deleting that must not let them through."""
    own = (e for e in state.load(db, chat_id).updates if bool(e.back) == bool(summary.until))
    state.remove_updates(db, chat_id, [each.id for each in own if each.sources.tells_of([summary.span])])


def titled(record: SummaryRecord, title: str) -> SummaryRecord:
    """Return a summary with another title, or with none."""
    return replace(record, title=clean_name(title) if title.strip() else "")


def write(catalog: SummaryCatalog, placed: Placed, text: str | None, title: str | None = None) -> Changes:
    """Change a summary's title, its text or both. New text makes it the user's."""
    record = placed.record if title is None else titled(placed.record, title)
    if text is None:
        return [record]
    if placed.start[0] != placed.end[0]:
        raise InvalidInput(
            "That merge spans several chats. Disable it, and edit the summaries that it covers."
        )
    if not (record.enabled or record.rules.has_any_range):
        raise InvalidInput("Enable it first, so that what is private in it shows as such.")
    written = authoring.written_by_hand(record, text, catalog.story[placed.end[0]])
    return [authoring.with_borrowed(written, placed, catalog)]


def enable(_: SummaryCatalog, placed: Placed, enabled: bool) -> Changes:
    """Switch a summary on or off. For a recap, that is its whole scene."""
    if placed.record.is_recap:
        return [SceneChoice("disabled", *placed.record.span, lifted=enabled)]
    return [replace(placed.record, enabled=enabled)]


def set_audience(_: SummaryCatalog, recap: Placed, present: frozenset[str] | None) -> Changes:
    """Say who was in a recap's scene, or with `None` take that back."""
    return [SceneChoice("audience", *recap.record.span, present=present, lifted=present is None)]


def delete(_: SummaryCatalog, placed: Placed) -> Changes:
    """Erase a summary, and keep its range so that upkeep does not write it again."""
    gone = replace(placed.record, parts=(), authored=None, title="", deleted=True)
    return [gone, SceneChoice("deleted", *gone.span, gone.character)] if gone.rules.of_a_scene else [gone]


def mark_for_rewriting(catalog: SummaryCatalog, placed: Placed) -> Changes:
    """Have upkeep write a generated summary again, even one that was deleted."""
    record = placed.record
    if record.authored:
        raise InvalidInput(f"Summary {record.id} is hand-written. Delete it first to have it written anew.")
    marked = replace(record, redo=True, deleted=False, declined=())
    if record.is_recap and catalog.recaps[record.span].record.deleted:
        return [marked, SceneChoice("deleted", *record.span, lifted=True)]
    return [marked]


def approve(db: Db, catalog: SummaryCatalog, ids: Ids | None) -> None:
    """Accept summaries as they are, or all that wait. The characters' own go with their scene's recap."""
    waiting = authoring.needs_review(catalog) | {each for each in catalog.own if not each.record.approved}
    chosen = list(waiting) if ids is None else find(catalog, ids)
    recapped = {each.record.span for each in chosen if each.record.is_recap}
    apply(db, catalog, chosen, _approve)
    personal = (each for each in summaries.load(db, catalog.chat.id) if each.character and not each.approved)
    approved = [replace(each, approved=True) for each in personal if ids is None or each.span in recapped]
    summaries.put(db, catalog.chat.id, *approved)


def _approve(catalog: SummaryCatalog, placed: Placed) -> Changes:
    authored = placed.record.authored
    return write(catalog, placed, authored.text) if authored else [replace(placed.record, approved=True)]


def clear(db: Db, chat: ChatInfo) -> None:
    """Erase every generated summary and detected scene, and forget which summaries were deleted."""
    summaries.remove(db, chat.id, [each.id for each in summaries.load(db, chat.id) if not each.authored])
    choices.replace_all(db, chat.id, [each for each in choices.load(db, chat.id) if each.kind != "deleted"])
    scenes.remove_detected(db, chat.id, 0, LAST_NUMBER)
    presence.replace_within(db, chat.id, (0, LAST_NUMBER), ())
    chats.change(db, chat.id, scanned=(), imported_through=chat.next_number - 1)
