"""`keeper.templates`: the prompts that summaries are written with, shared by all chats."""

from dataclasses import dataclass

from storykeeper.engine import Engine
from storykeeper.store import config
from storykeeper.summaries import template_editing, templates
from storykeeper.summaries.templates import DEFAULT, Template

__all__ = ["Template", "Templates"]


@dataclass(frozen=True, slots=True)
class Templates:
    """The prompts that summaries are written with. All chats share them, and the choice among them."""

    _engine: Engine

    def all(self) -> list[Template]:
        """Return every template, the default one first."""
        with self._engine.database.read() as db:
            return list(template_editing.load(db).values())

    @property
    def chosen(self) -> Template:
        """The template that new summaries are written with."""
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
        """Add a copy of the template `copy_of`, with any new prompts for summarising and for combining."""
        with self._engine.database.write() as db:
            return template_editing.add(db, name, copy_of, summary, combine)

    def edit(self, name: str, *, summary: str | None = None, combine: str | None = None) -> Template:
        """Change a template's prompt for summarising, for combining, or both. Existing summaries stay."""
        with self._engine.database.write() as db:
            return template_editing.save(db, template_editing.get(db, name), summary, combine)

    def delete(self, name: str) -> None:
        """Erase a template. Deleting the default one restores its built-in wording."""
        with self._engine.database.write() as db:
            template_editing.delete(db, name)

    def choose(self, name: str) -> None:
        """Have new summaries written with this template."""
        with self._engine.database.write() as db:
            config.set_option(db, "template", template_editing.get(db, name).name)
