"""`chat.scenes`: the archive of closed scenes."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from storykeeper.errors import InvalidInput, NotFound
from storykeeper.facts.saving import Ledger
from storykeeper.models.embeddings import OnProgress
from storykeeper.store import chats, messages, scenes, summaries
from storykeeper.store.changes import LAST_NUMBER
from storykeeper.store.database import Db
from storykeeper.story.chats import ChatInfo
from storykeeper.story.ranges import Range, overlap, spelled, without
from storykeeper.story.summaries import SceneEnd, SummaryRecord, blank
from storykeeper.story.words import terms
from storykeeper.summaries.recollections import Recollections
from storykeeper.topics import transcript, upkeep
from storykeeper.topics.engine import Engine
from storykeeper.topics.listing import Listing, Scene
from storykeeper.topics.summaries import by_hand
from storykeeper.topics.transcript import Names
from storykeeper.upkeep import requested
from storykeeper.upkeep.forecast import forecast
from storykeeper.upkeep.plan import Estimate
from storykeeper.upkeep.steps import Step


@dataclass(frozen=True, slots=True)
class Scenes:
    """A scene is named by its number, which counts from 1 and shifts if an earlier scene is cut anew."""

    _engine: Engine
    _chat_id: str

    def all(self) -> list[Scene]:
        return Listing(self._engine.material(self._chat_id).library).scenes()

    def get(self, number: int) -> Scene:
        self._span(number)
        return self.all()[number - 1]

    def search(self, words: str) -> list[Scene]:
        """The scenes whose recap, audience and messages hold all of these words between them."""
        snapshot, wanted = self._engine.material(self._chat_id).story[-1], set(terms(words))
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
            last = (
                messages.newest_number(db, chat.id)
                if number is None
                else messages.one(db, chat.id, number).number
            )
            if last is None:
                raise InvalidInput("This chat has no messages yet.")
            _refuse_if_held(db, chat.id, lambda first, end: first <= last < end)
            known = next(iter(scenes.ends(db, chat.id, last, last)), None)
            now = Ledger(db, chat.id).now()
            scenes.put(
                db, chat.id, replace(known, at=now, by="user") if known else SceneEnd(last, now, "user")
            )

    def reopen(self, number: int) -> None:
        """Take away a scene's end, so that it runs on into the next."""
        last = self._span(number)[1]
        with self._engine.changing(self._chat_id) as (db, chat):
            _refuse_if_held(db, chat.id, lambda first, end: last in (first - 1, end))
            scenes.put(db, chat.id, SceneEnd(last, Ledger(db, chat.id).now(), "undone"))

    def edit(self, number: int, text: str) -> Scene:
        """Write a scene's recap yourself. Upkeep never rewrites it, nor cuts its scene."""
        library = self._engine.material(self._chat_id).library
        return self._change(
            number, lambda recap: by_hand(library, library.place(recap, library.here), recap, text)
        )

    def set_audience(self, number: int, names: Names | None) -> Scene:
        """Say who was in a scene, and so remembers it. `None` leaves that to Storykeeper again."""
        present = None if names is None else transcript.ids(self._engine.info(self._chat_id), names)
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
        span, library = self._span(number), self._engine.material(self._chat_id).library
        state, owner = Recollections(library, library.here), library.chat.member(name)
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
            span = _to_rescan(db, chat, first, last)
            scenes.set_scanned(db, chat.id, (span[0] + 1, span[1]), False)

        def steps() -> list[Step]:
            return requested.rescanning(self._engine.runner.bench(self._chat_id), span)

        if errors := upkeep.work_on(self._engine, self._chat_id, steps, progress):
            raise errors[0]

    def rescan_estimate(self, first: int | None = None, last: int | None = None) -> list[Estimate]:
        """Its recaps are guessed at, as if the whole range were cut anew."""
        bench = self._engine.runner.bench(self._chat_id)
        with self._engine.database.read() as db:
            span = _to_rescan(db, bench.chat, first, last)
        chronicle, unread = bench.material.chronicle, [(span[0] + 1, span[1])]
        scanned = tuple(left for each in chronicle.chat.scanned for left in without(each, unread))
        supposed = replace(chronicle.transcript, chat=replace(chronicle.chat, scanned=scanned))
        bench = bench.supposing(replace(chronicle, transcript=supposed))
        return forecast(bench, requested.rescanning(bench, span))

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
        spans = self._engine.material(self._chat_id).chronicle.scenes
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


def _to_rescan(db: Db, chat: ChatInfo, first: int | None, last: int | None) -> Range:
    """The whole of the scenes that hold these messages."""
    if not chat.has_scenes:
        raise InvalidInput("Scenes are off in this chat.")
    first, last = (chat.next_number if each is None else each for each in (first, last))
    if not 1 <= first <= last <= LAST_NUMBER:
        raise InvalidInput("Give a range of message numbers, the lower one first.")
    span = (
        scenes.open_from(db, chat.id, first),
        next((end.number for end in scenes.next_ends(db, chat.id, last)), chat.next_number),
    )
    _refuse_if_held(db, chat.id, lambda *held: overlap(held, span))
    return span


def _refuse_if_held(db: Db, chat_id: str, affects: Callable[[int, int], bool]) -> None:
    for first, last in scenes.held_by_hand(db, chat_id):
        if affects(first, last):
            number = sum(end.by != "undone" for end in scenes.ends(db, chat_id, 0, last))
            raise InvalidInput(
                f"That would change scene {number} ({spelled(first, last)}), whose recollection or recap you wrote. "
                "Disable or delete the recap, or delete the recollection, first."
            )
