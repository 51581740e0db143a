"""`chat.scenes`: the archive of closed scenes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from storykeeper.api import upkeep
from storykeeper.api.listing import Listing, Scene
from storykeeper.api.summaries import by_hand
from storykeeper.engine import Engine
from storykeeper.errors import NotFound
from storykeeper.history import writing
from storykeeper.history.writing import Names
from storykeeper.jobs import Step
from storykeeper.models.embeddings import OnProgress
from storykeeper.recollections.status import Recollections
from storykeeper.scenes import editing
from storykeeper.store import chats, scenes, summaries
from storykeeper.store.changes import LAST_NUMBER
from storykeeper.story.ranges import Range, overlap, without
from storykeeper.story.summaries import SummaryRecord, blank
from storykeeper.story.words import terms
from storykeeper.upkeep import requested
from storykeeper.upkeep.forecast import forecast
from storykeeper.upkeep.plan import Estimate


@dataclass(frozen=True, slots=True)
class Scenes:
    """A scene is named by its number, which counts from 1 and shifts if an earlier scene is cut anew."""

    _engine: Engine
    _chat_id: str

    def all(self) -> list[Scene]:
        return Listing(self._engine.load_story(self._chat_id).catalog).scenes()

    def get(self, number: int) -> Scene:
        self._span(number)
        return self.all()[number - 1]

    def search(self, words: str) -> list[Scene]:
        """The scenes whose recap, audience and messages hold all of these words between them."""
        snapshot, wanted = self._engine.load_story(self._chat_id).story[-1], set(terms(words))
        passages = snapshot.index.passages
        holders = {
            term: passages["number"][np.isin(passages["slot"], snapshot.index.occurrences([term])[1])]
            for term in wanted
        }

        def holds(scene: Scene) -> bool:
            told = terms(" ".join([scene.date, *scene.audience, scene.recap.text if scene.recap else ""]))
            return all(
                ((holders[term] >= scene.first) & (holders[term] <= scene.last)).any()
                for term in wanted.difference(told)
            )

        return list(filter(holds, self.all())) if wanted else []

    def end(self, number: int | None = None) -> None:
        """End a scene with a message, by default the newest."""
        with self._engine.changing(self._chat_id) as (db, chat):
            editing.end(db, chat.id, number)

    def reopen(self, number: int) -> None:
        """Take away a scene's end, so that it runs on into the next."""
        last = self._span(number)[1]
        with self._engine.changing(self._chat_id) as (db, chat):
            editing.reopen(db, chat.id, last)

    def edit(self, number: int, text: str) -> Scene:
        """Write a scene's recap yourself. Upkeep never rewrites it, nor cuts its scene."""
        catalog = self._engine.load_story(self._chat_id).catalog
        return self._change(
            number, lambda recap: by_hand(catalog, catalog.place(recap, catalog.here), recap, text)
        )

    def set_audience(self, number: int, names: Names | None) -> Scene:
        """Say who was in a scene, and so remembers it. `None` leaves that to Storykeeper again."""
        present = None if names is None else writing.ids(self._engine.info(self._chat_id), names)
        return self._change(
            number,
            lambda recap: replace(recap, present=present),
            on_overlapping=lambda r: replace(r, present=None),
        )

    def enable(self, number: int, enabled: bool = True) -> Scene:
        """Nobody remembers a disabled scene: neither its recap nor its messages."""
        return self._change(
            number,
            lambda recap: replace(recap, enabled=enabled),
            on_overlapping=lambda r: replace(r, enabled=True),
        )

    def delete_recap(self, number: int) -> Scene:
        """Erase a recap, which upkeep then leaves unwritten. The scene's messages can still be recalled."""
        return self._change(
            number, lambda recap: replace(recap, parts=(), authored=None, deleted=True), erasing=True
        )

    def set_recollection(self, number: int, name: str, text: str | None) -> Scene:
        """Write how a character remembers a scene, or with `None` erase that. Upkeep then leaves it alone."""
        span, catalog = self._span(number), self._engine.load_story(self._chat_id).catalog
        state, owner = Recollections(catalog, catalog.here), catalog.chat.member(name)
        if text is None:
            record = replace(
                state.record(span, owner.id), parts=(), authored=None, deleted=True, approved=True
            )
        else:
            record = state.by_hand(span, owner, text)
        with self._engine.changing(self._chat_id, erasing=text is None) as (db, chat):
            summaries.remove(db, chat.id, [each.record.id for each in state.every(span, owner.id)])
            summaries.put(db, chat.id, record)
        return self.get(number)

    def rescan(
        self, first: int | None = None, last: int | None = None, progress: OnProgress | None = None
    ) -> None:
        """Look for ends again in the scenes that hold these messages, by default the open one, and recap them."""
        with self._engine.changing(self._chat_id) as (db, chat):
            span = editing.range_to_rescan(db, chat, first, last)
            scenes.set_scanned(db, chat.id, (span[0] + 1, span[1]), False)

        def steps() -> list[Step]:
            return requested.rescanning(self._engine.runner.context(self._chat_id), span)

        if errors := upkeep.work_on(self._engine, self._chat_id, steps, progress):
            raise errors[0]

    def rescan_estimate(self, first: int | None = None, last: int | None = None) -> list[Estimate]:
        """Its recaps are guessed at, as if the whole range were cut anew."""
        context = self._engine.runner.context(self._chat_id)
        with self._engine.database.read() as db:
            span = editing.range_to_rescan(db, context.chat, first, last)
        chronicle, unread = context.loaded.chronicle, [(span[0] + 1, span[1])]
        scanned = tuple(left for each in chronicle.chat.scanned for left in without(each, unread))
        supposed = replace(chronicle.transcript, chat=replace(chronicle.chat, scanned=scanned))
        context = context.supposing(replace(chronicle, transcript=supposed))
        return forecast(context, requested.rescanning(context, span))

    def clear(self) -> None:
        """Erase every generated summary and detected scene, so that `prepare` starts afresh.

        Messages, settings, facts, what you wrote, and whom you gave a scene to all stay.
        """
        with self._engine.changing(self._chat_id, erasing=True) as (db, chat):
            generated = [each for each in summaries.load(db, chat.id) if not each.authored]
            summaries.remove(db, chat.id, [each.id for each in generated])
            decided = (
                each
                for each in generated
                if each.kind == "recap" and (each.present is not None or not each.enabled)
            )
            summaries.put(db, chat.id, *(replace(each, parts=(), deleted=False) for each in decided))
            scenes.remove_detected(db, chat.id, 0, LAST_NUMBER)
            chats.change(db, chat.id, scanned=(), imported_through=chat.next_number - 1)

    def _span(self, number: int) -> Range:
        spans = self._engine.load_story(self._chat_id).chronicle.scenes
        if not 1 <= number <= len(spans):
            raise NotFound(f"This chat has no scene {number}. {len(spans):,} have ended.")
        return spans[number - 1]

    def _change(
        self,
        number: int,
        change: Callable[[SummaryRecord], SummaryRecord],
        *,
        on_overlapping: Callable[[SummaryRecord], SummaryRecord] = lambda recap: recap,
        erasing: bool = False,
    ) -> Scene:
        """`on_overlapping` lifts what was decided for these messages before their scenes were cut anew."""
        span = self._span(number)
        with self._engine.changing(self._chat_id, erasing=erasing) as (db, chat):
            recaps = {
                (r.first, r.last): r
                for r in summaries.load(db, chat.id, reaching=span[0])
                if r.kind == "recap"
            }
            own = recaps.pop(span, None) or blank("recap", *span)
            earlier = [
                each
                for other, each in recaps.items()
                if overlap(other, span) and on_overlapping(each) != each
            ]
            # The rest of their messages keep the old decision.
            rests = [
                replace(recaps.get(rest) or blank("recap", *rest), present=each.present, enabled=each.enabled)
                for each in earlier
                for rest in without((each.first, each.last), [span])
            ]
            summaries.put(
                db,
                chat.id,
                *{each.id: each for each in (*map(on_overlapping, earlier), *rests, change(own))}.values(),
            )
        return self.get(number)
