"""Adding, rewording and deleting summary templates. Only those that differ from the built-in one are stored."""

from collections.abc import Iterable
from dataclasses import replace

from storykeeper.errors import InvalidInput, NotFound
from storykeeper.store import config
from storykeeper.store.database import Db
from storykeeper.story.text import clean_name, clean_text
from storykeeper.summaries import templates
from storykeeper.summaries.templates import DEFAULT, Template

_LONGEST = 20_000  # characters


def load(db: Db) -> dict[str, Template]:
    """Return every template by its name."""
    return templates.stored(config.options(db))


def get(db: Db, name: str) -> Template:
    """Return the template with this name."""
    if name not in (stored := load(db)):
        raise NotFound(f"There is no template called {name}. Templates: {', '.join(stored)}.")
    return stored[name]


def add(db: Db, name: str, copy_of: str, summary: str | None, combine: str | None) -> Template:
    """Store a copy of a template under a new name, with any prompts that are given."""
    if (name := clean_name(name)) in load(db):
        raise InvalidInput(f"There is already a template called {name}.")
    return save(db, replace(get(db, copy_of), name=name), summary, combine)


def save(db: Db, base: Template, summary: str | None, combine: str | None) -> Template:
    """Store a template with any prompts that are given in place of its own."""
    saved = Template(base.name, _prompt(summary, base.summary), _prompt(combine, base.combine))
    _store(db, (load(db) | {saved.name: saved}).values())
    return saved


def delete(db: Db, name: str) -> None:
    """Erase a template. If it was the chosen one, the default takes its place."""
    deleted = get(db, name)
    _store(db, (each for each in load(db).values() if each != deleted))
    if config.options(db).get("template") == name:
        config.set_option(db, "template", None)


def _prompt(given: str | None, otherwise: str) -> str:
    text = clean_text(otherwise if given is None else given).strip()
    if not 0 < len(text) <= _LONGEST:
        raise InvalidInput(f"A prompt needs 1 to {_LONGEST:,} characters.")
    return text


def _store(db: Db, every: Iterable[Template]) -> None:
    own = {each.name: {"summary": each.summary, "combine": each.combine} for each in every if each != DEFAULT}
    config.set_option(db, "templates", own)
