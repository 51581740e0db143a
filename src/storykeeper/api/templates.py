"""`keeper.templates`: the prompts that summaries are written with, shared by all chats."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from storykeeper.engine import Engine
from storykeeper.errors import InvalidInput, NotFound
from storykeeper.store import config
from storykeeper.store.database import Db
from storykeeper.story.text import clean_name, clean_text
from storykeeper.summaries import templates
from storykeeper.summaries.templates import DEFAULT, Template

_LONGEST = 20_000  # characters


@dataclass(frozen=True, slots=True)
class Templates:
    _engine: Engine

    def all(self) -> list[Template]:
        with self._engine.database.read() as db:
            return list(templates.stored(config.options(db)).values())

    @property
    def chosen(self) -> Template:
        with self._engine.database.read() as db:
            return templates.chosen(config.options(db))

    def add(
        self,
        name: str,
        *,
        summary: str | None = None,
        combine: str | None = None,
        copy_of: str = DEFAULT.name,
    ) -> Template:
        with self._engine.database.write() as db:
            stored = templates.stored(config.options(db))
            if (name := clean_name(name)) in stored:
                raise InvalidInput(f"There is already a template called {name}.")
            return _save(db, stored, replace(_named(stored, copy_of), name=name), summary, combine)

    def edit(self, name: str, *, summary: str | None = None, combine: str | None = None) -> Template:
        """Summaries that exist stay as they are."""
        with self._engine.database.write() as db:
            stored = templates.stored(config.options(db))
            return _save(db, stored, _named(stored, name), summary, combine)

    def delete(self, name: str) -> None:
        """Deleting the default template restores its built-in wording."""
        with self._engine.database.write() as db:
            options = config.options(db)
            _named(templates.stored(options), name)
            config.set_option(
                db,
                "templates",
                {key: each for key, each in options.get("templates", {}).items() if key != name},
            )
            if options.get("template") == name:
                config.set_option(db, "template", None)

    def choose(self, name: str) -> None:
        with self._engine.database.write() as db:
            config.set_option(db, "template", _named(templates.stored(config.options(db)), name).name)


def _named(stored: Mapping[str, Template], name: str) -> Template:
    if name not in stored:
        raise NotFound(f"There is no template called {name}. Templates: {', '.join(stored)}.")
    return stored[name]


def _save(
    db: Db, stored: Mapping[str, Template], base: Template, summary: str | None, combine: str | None
) -> Template:
    texts = [
        clean_text(old if new is None else new).strip()
        for old, new in ((base.summary, summary), (base.combine, combine))
    ]
    if not all(0 < len(text) <= _LONGEST for text in texts):
        raise InvalidInput(f"A prompt needs 1 to {_LONGEST:,} characters.")
    saved = Template(base.name, *texts)
    own = (each for each in {**stored, saved.name: saved}.values() if each != DEFAULT)
    config.set_option(
        db, "templates", {each.name: {"summary": each.summary, "combine": each.combine} for each in own}
    )
    return saved
