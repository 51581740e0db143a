"""Commands for writing and deleting lorebooks."""

from typing import Annotated

import typer

import storykeeper
from storykeeper.cli.arguments import ChatName, JsonFlag, TextArgument, Yes, confirm, opened, text_or_typed
from storykeeper.cli.output import opening, print_json, say, table
from storykeeper.errors import InvalidInput, NotFound

app = typer.Typer(help="List, write or delete lorebooks.")

BookName = Annotated[str, typer.Argument(metavar="BOOK", help="A lorebook's name or id.")]
Keys = Annotated[list[str] | None, typer.Option("--key", help="A word that calls it up. May be repeated.")]


@app.callback(invoke_without_command=True)
def list_lorebooks(context: typer.Context, json: JsonFlag = False) -> None:
    if context.invoked_subcommand:
        return None
    with storykeeper.open() as keeper:
        rows = [(book_id, book.name, len(book.entries)) for book_id, book in keeper.lorebooks().items()]
    if json:
        return print_json([dict(zip(("id", "name", "entries"), row, strict=True)) for row in rows])
    return table(["Id", "Name", "Entries"], rows, if_empty="No lorebooks yet.")


@app.command()
def new(name: str) -> None:
    """Start an empty lorebook."""
    with storykeeper.open() as keeper:
        say(f"Made {name} ({keeper.add_lorebook(storykeeper.Lorebook(name=name))}).")


@app.command()
def show(name: BookName, json: JsonFlag = False) -> None:
    """List a lorebook's entries, with their numbers."""
    with storykeeper.open() as keeper:
        book = keeper.lorebook(name)
    if json:
        return print_json(book)
    rows = [(n, ", ".join(each.keys), opening(each.content, 60)) for n, each in enumerate(book.entries, 1)]
    return table(["Entry", "Keys", "Text"], rows, if_empty="No entries yet.")


@app.command()
def add(name: BookName, text: TextArgument = None, keys: Keys = None) -> None:
    """Add an entry. With no key, it is always sent."""
    entry = storykeeper.LoreEntry(content=_written(text), keys=tuple(keys or ()), constant=not keys)
    with storykeeper.open() as keeper:
        book = keeper.lorebook(name)
        keeper.edit_lorebook(name, book.model_copy(update={"entries": (*book.entries, entry)}))
    say(f"Added entry {len(book.entries) + 1}.")


@app.command()
def edit(name: BookName, entry: int, text: TextArgument = None, keys: Keys = None) -> None:
    """Change an entry's text, or with only --key, its keys."""
    with storykeeper.open() as keeper:
        old = _entry(keeper.lorebook(name), entry)
        content = old.content if keys and text is None else _written(text, old.content)
        changed = old.model_copy(update={"content": content, "keys": tuple(keys or old.keys)})
        keeper.edit_lorebook(name, keeper.lorebook(name).replacing(old, changed))
    say(f"Changed entry {entry}.")


@app.command()
def use(
    name: BookName,
    chat: ChatName,
    stop: Annotated[bool, typer.Option("--stop", help="Stop using it.")] = False,
) -> None:
    """Use a lorebook in a chat."""
    with opened(chat) as own:
        (own.lorebooks.remove if stop else own.lorebooks.add)(name)
        say(f"{own.title} {'no longer uses' if stop else 'uses'} {name}.")


@app.command()
def delete(
    name: BookName,
    entry: Annotated[int | None, typer.Option(help="Only this entry.")] = None,
    yes: Yes = False,
) -> None:
    """Erase a lorebook, or one of its entries."""
    from storykeeper.story.deleting import lorebook_warning

    with storykeeper.open() as keeper:
        book = keeper.lorebook(name)
        if entry is None:
            confirm(f"{lorebook_warning(book, keeper.lorebook_uses(name).values())} Delete it?", yes)
            keeper.delete_lorebook(name)
        else:
            old = _entry(book, entry)
            confirm(f"Erase “{opening(old.content, 60)}” for good?", yes)
            keeper.edit_lorebook(name, keeper.lorebook(name).replacing(old, None))
    say("Deleted.")


def _entry(book: "storykeeper.Lorebook", number: int) -> "storykeeper.LoreEntry":
    if not 1 <= number <= len(book.entries):
        raise NotFound(f"{book.name} has no entry {number}.")
    return book.entries[number - 1]


def _written(text: str | None, current: str = "") -> str:
    from storykeeper.story.text import clean_text

    if not (written := clean_text(text_or_typed(text, current)).strip()):
        raise InvalidInput("An entry needs some text.")
    return written
