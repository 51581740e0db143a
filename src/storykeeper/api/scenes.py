"""`chat.scenes`: the archive of closed scenes."""

from dataclasses import dataclass
from functools import partial

from storykeeper.api import upkeep
from storykeeper.api.listing import Scene, list_scenes
from storykeeper.engine import Engine
from storykeeper.history import writing
from storykeeper.history.writing import Names
from storykeeper.models.embeddings import OnProgress
from storykeeper.recollections.editing import set_recollection
from storykeeper.scenes import editing, search
from storykeeper.state import editing as entries
from storykeeper.summaries import editing as recaps
from storykeeper.summaries.catalog import SummaryCatalog
from storykeeper.upkeep import plan
from storykeeper.upkeep.plan import Estimate


@dataclass(frozen=True, slots=True)
class Scenes:
    """A scene is named by its number, which counts from 1 and shifts if an earlier scene is cut anew."""

    _engine: Engine
    _chat_id: str

    def all(self) -> list[Scene]:
        """List the closed scenes, in order."""
        return list_scenes(self._catalog())

    def get(self, number: int) -> Scene:
        """Return one closed scene."""
        catalog = self._catalog()
        editing.numbered(catalog.story[-1], number)
        return list_scenes(catalog)[number - 1]

    def search(self, words: str) -> list[Scene]:
        """List the scenes whose recap, audience and messages hold all of these words between them."""
        loaded = self._engine.load_story(self._chat_id)
        scenes = list_scenes(loaded.catalog)
        told = {
            (s.first, s.last): " ".join([s.date, *s.audience, s.recap.text if s.recap else ""])
            for s in scenes
        }
        found = search.holding(words, told, loaded.story[-1].index)
        return [scene for scene in scenes if (scene.first, scene.last) in found]

    def end(self, number: int | None = None) -> None:
        """End a scene with a message, by default the newest."""
        with self._engine.changing(self._chat_id) as (db, chat):
            editing.end(db, chat.id, number)

    def reopen(self, number: int) -> None:
        """Take away a scene's end, so that it runs on into the next."""
        _, last = editing.numbered(self._catalog().story[-1], number)
        with self._engine.changing(self._chat_id) as (db, chat):
            editing.reopen(db, chat.id, last)

    def edit(self, number: int, text: str) -> Scene:
        """Write a scene's recap yourself. Upkeep never rewrites it, nor cuts its scene."""
        return self._change(number, partial(recaps.write, text=text))

    def set_audience(self, number: int, names: Names | None) -> Scene:
        """Say who was in a scene, and so remembers it. `None` leaves that to Storykeeper again."""
        present = None if names is None else writing.ids(self._engine.info(self._chat_id), names)
        return self._change(number, partial(recaps.set_audience, present=present))

    def enable(self, number: int, enabled: bool = True) -> Scene:
        """Nobody remembers a disabled scene: neither its recap nor its messages."""
        return self._change(number, partial(recaps.enable, enabled=enabled))

    def delete_recap(self, number: int) -> Scene:
        """Erase a recap, which upkeep then leaves unwritten. The scene's messages can still be recalled."""
        return self._change(number, recaps.delete, erasing=True)

    def set_recollection(self, number: int, name: str, text: str | None) -> Scene:
        """Write how a character remembers a scene, or with `None` erase that. Upkeep then leaves it alone."""
        catalog = self._catalog()
        with self._engine.changing(self._chat_id, erasing=text is None) as (db, _):
            set_recollection(db, catalog, editing.numbered(catalog.story[-1], number), name, text)
        return self.get(number)

    def rescan(
        self, first: int | None = None, last: int | None = None, progress: OnProgress | None = None
    ) -> None:
        """Look for ends again in the scenes that hold these messages, by default the open one, and recap them."""
        with self._engine.changing(self._chat_id) as (db, chat):
            span = editing.range_to_rescan(db, chat, first, last)
            editing.mark_unread(db, chat.id, span)
        upkeep.run(self._engine, self._chat_id, partial(plan.rescanning, span=span), progress)

    def rescan_estimate(self, first: int | None = None, last: int | None = None) -> list[Estimate]:
        """Estimate `rescan`, calling no model. Its recaps are guessed at, as if the whole range were cut anew."""
        context = self._engine.runner.context(self._chat_id)
        with self._engine.database.read() as db:
            span = editing.range_to_rescan(db, context.chat, first, last)
        context = context.supposing(editing.as_if_unread(context.loaded.chronicle, span))
        return plan.forecast(context, plan.rescanning(context, span))

    def clear(self) -> None:
        """Erase every generated summary, state entry and detected scene, so that `prepare` starts afresh.

        Messages, settings, facts, what you wrote, and whom you gave a scene to all stay.
        """
        with self._engine.changing(self._chat_id, erasing=True) as (db, chat):
            recaps.clear(db, chat)
            entries.clear(db, chat.id)

    def _catalog(self) -> SummaryCatalog:
        return self._engine.load_story(self._chat_id).catalog

    def _change(self, number: int, edit: recaps.Edit, *, erasing: bool = False) -> Scene:
        catalog = self._catalog()
        recap = recaps.recap_of(catalog, editing.numbered(catalog.story[-1], number))
        with self._engine.changing(self._chat_id, erasing=erasing) as (db, _):
            recaps.apply(db, catalog, [recap], edit)
        return self.get(number)
