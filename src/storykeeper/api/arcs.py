"""`chat.arcs`: named stretches of a story, to which a fact can be limited."""

from dataclasses import dataclass, replace

from storykeeper.engine import Engine
from storykeeper.errors import InvalidInput
from storykeeper.facts.saving import Ledger
from storykeeper.store import facts, messages
from storykeeper.store.database import Db
from storykeeper.story.facts import Break, Scope
from storykeeper.story.text import clean_name


@dataclass(frozen=True, slots=True)
class Arc:
    name: str
    chat: str  # where it began; an arc runs on into a sequel
    first: int
    open: bool


@dataclass(frozen=True, slots=True)
class Arcs:
    _engine: Engine
    _chat_id: str

    def all(self) -> list[Arc]:
        with self._engine.database.read() as db:
            ends = _breaks(db, self._chat_id)
        return [Arc(end.name, end.chat, end.number + 1, end is ends[-1]) for end in ends if end.name]

    def start(self, name: str) -> None:
        """Start an arc with the next message. This ends any arc that is open."""
        self._break(clean_name(name))

    def end(self) -> None:
        self._break("")

    def rename(self, name: str) -> None:
        """Name the open arc anew."""
        with self._engine.changing(self._chat_id) as (db, chat):
            latest = _breaks(db, chat.id)[-1:]
            if not latest or not latest[0].name or latest[0].chat != chat.id:
                raise InvalidInput("No arc that began in this chat is open. Start one first.")
            facts.put_break(db, replace(latest[0], name=clean_name(name)))

    def _break(self, name: str) -> None:
        with self._engine.changing(self._chat_id) as (db, chat):
            last = messages.newest_number(db, chat.id) or 0
            facts.put_break(db, Break(chat.id, last, Ledger(db, chat.id).now(), Scope.ARC, name))


def _breaks(db: Db, chat_id: str) -> list[Break]:
    place = Ledger(db, chat_id).place
    ends = [end for end in place.breaks if end.scope == Scope.ARC and place.contains(end)]
    return sorted(ends, key=lambda end: (list(place.ends).index(end.chat), end.number))
