"""What the user decided about scenes."""

from collections.abc import Iterable

from sqlalchemy import delete, insert, select

from storykeeper.store import changes
from storykeeper.store.database import Db
from storykeeper.store.tables import scene_choices
from storykeeper.story.choices import SceneChoice

_c = scene_choices.c


def load(db: Db, chat_id: str) -> list[SceneChoice]:
    """Return a chat's choices, in the order of their messages."""
    query = (
        select(scene_choices).where(_c.chat_id == chat_id).order_by(_c.last, _c.first, _c.kind, _c.character)
    )
    return [
        SceneChoice(
            r.kind,
            r.first,
            r.last,
            r.character,
            None if r.present is None else frozenset(r.present),
            r.lifted,
        )
        for r in db.execute(query)
    ]


def replace_all(db: Db, chat_id: str, choices: Iterable[SceneChoice]) -> None:
    """Make these a chat's only choices."""
    db.execute(delete(scene_choices).where(_c.chat_id == chat_id))
    rows = {
        (each.kind, each.character, each.span): {name: getattr(each, name) for name in SceneChoice.__slots__}
        | {"chat_id": chat_id, "present": None if each.present is None else sorted(each.present)}
        for each in choices
    }
    if rows:
        db.execute(insert(scene_choices), list(rows.values()))
    changes.log(db, chat_id, topic="summaries")
