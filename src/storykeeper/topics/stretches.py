"""`chat.scenes` and `chat.arcs`: stretches of a story, to which a fact can be limited."""

from dataclasses import dataclass, replace
from itertools import pairwise

from storykeeper.errors import InvalidInput, NotFound
from storykeeper.facts.saving import Ledger
from storykeeper.store import facts, messages
from storykeeper.store.database import Db
from storykeeper.story.facts import Break, Scope
from storykeeper.story.text import clean_name
from storykeeper.topics.engine import Engine


@dataclass(frozen=True, slots=True)
class Scene:
    first: int
    last: int


@dataclass(frozen=True, slots=True)
class Arc:
    name: str
    chat: str  # where it began; an arc runs on into a sequel
    first: int
    open: bool


def _breaks(db: Db, chat_id: str, scope: Scope) -> list[Break]:
    place = Ledger(db, chat_id).place
    ends = [end for end in place.breaks if end.scope == scope and place.contains(end)]
    return sorted(ends, key=lambda end: (list(place.ends).index(end.chat), end.number))


def _break_after(db: Db, chat_id: str, number: int | None, scope: Scope, name: str = "") -> None:
    last = (
        (messages.newest_number(db, chat_id) or 0)
        if number is None
        else messages.one(db, chat_id, number).number
    )
    facts.put_break(db, Break(chat_id, last, Ledger(db, chat_id).now(), scope, name))


@dataclass(frozen=True, slots=True)
class Scenes:
    _engine: Engine
    _chat_id: str

    def all(self) -> list[Scene]:
        """The scenes that have ended."""
        with self._engine.database.read() as db:
            ends = [
                end.number for end in _breaks(db, self._chat_id, Scope.SCENE) if end.chat == self._chat_id
            ]
        return [Scene(before + 1, last) for before, last in pairwise([0, *ends]) if last > before]

    def end(self, number: int | None = None) -> None:
        """End a scene with a message, by default the newest."""
        with self._engine.changing(self._chat_id) as (db, chat):
            _break_after(db, chat.id, number, Scope.SCENE)

    def reopen(self, last: int) -> None:
        """Take away the end of the scene that ends with this message."""
        if last not in (scene.last for scene in self.all()):
            raise NotFound(f"No scene ends with message {last}.")
        with self._engine.changing(self._chat_id) as (db, chat):
            facts.remove_break(db, chat.id, last, Scope.SCENE)


@dataclass(frozen=True, slots=True)
class Arcs:
    _engine: Engine
    _chat_id: str

    def all(self) -> list[Arc]:
        with self._engine.database.read() as db:
            ends = _breaks(db, self._chat_id, Scope.ARC)
        return [Arc(end.name, end.chat, end.number + 1, end is ends[-1]) for end in ends if end.name]

    def start(self, name: str) -> None:
        """Start an arc with the next message. This ends any arc that is open."""
        with self._engine.changing(self._chat_id) as (db, chat):
            _break_after(db, chat.id, None, Scope.ARC, clean_name(name))

    def end(self) -> None:
        with self._engine.changing(self._chat_id) as (db, chat):
            _break_after(db, chat.id, None, Scope.ARC)

    def rename(self, name: str) -> None:
        """Name the open arc anew."""
        with self._engine.changing(self._chat_id) as (db, chat):
            latest = _breaks(db, chat.id, Scope.ARC)[-1:]
            if not latest or not latest[0].name or latest[0].chat != chat.id:
                raise InvalidInput("No arc that began in this chat is open. Start one first.")
            facts.put_break(db, replace(latest[0], name=clean_name(name)))
