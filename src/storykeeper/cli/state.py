"""The command that lists and changes what is true now in a story."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from storykeeper.cli.arguments import As, ChatName, JsonFlag, opened
from storykeeper.cli.output import print_json, say, table
from storykeeper.errors import InvalidInput

if TYPE_CHECKING:
    from storykeeper import Chat, StateEntry

app = typer.Typer()

Repeated = list[str] | None


@app.command()
def state(
    name: ChatName,
    add: Annotated[
        Repeated, typer.Option(metavar="TEXT", help="Add an entry: 'Pim has the compass.'")
    ] = None,
    edit: Annotated[
        Repeated,
        typer.Option(metavar="ID[=TEXT]", help="Change an entry. An id alone marks it as reviewed."),
    ] = None,
    known_to: Annotated[
        Repeated, typer.Option(metavar="NAME", help="Who alone knows what you add or edit. Repeat it.")
    ] = None,
    about: Annotated[
        str | None, typer.Option(metavar="SUBJECT", help="Whom or what the added or edited entry is about.")
    ] = None,
    pin: Annotated[Repeated, typer.Option(metavar="ID", help="Always send an entry.")] = None,
    unpin: Annotated[Repeated, typer.Option(metavar="ID", help="Stop always sending it.")] = None,
    delete: Annotated[
        Repeated, typer.Option(metavar="ID", help="Erase an entry; what it replaced holds again.")
    ] = None,
    history: Annotated[
        bool, typer.Option("--all", help="Include replaced entries, and those that await approval.")
    ] = False,
    reader: As = None,
    json: JsonFlag = False,
) -> None:
    """List or change what is true now: who has what, injuries, promises and secrets."""
    if (known_to or about is not None) and not (add or edit):
        raise InvalidInput("--known-to and --about go with --add or --edit.")
    edits = [each.partition("=") for each in edit or ()]
    with opened(name) as chat:
        # A mistyped id or name is refused before anything has changed.
        for entry_id in (*(each[0] for each in edits), *(pin or ()), *(unpin or ()), *(delete or ())):
            chat.state.get(entry_id)
        reader = None if reader is None else chat.cast.get(reader).id
        saved = [chat.state.add(text, known_to=known_to or None, about=about or "") for text in add or ()]
        saved += [
            chat.state.edit(entry_id, text if has_text else None, known_to=known_to or False, about=about)
            for entry_id, has_text, text in edits
        ]
        saved += [chat.state.pin(entry_id) for entry_id in pin or ()]
        saved += [chat.state.pin(entry_id, False) for entry_id in unpin or ()]
        for entry_id in delete or ():
            chat.state.delete(entry_id)
        if json:
            print_json((chat.state.history if history else chat.state.current)(reader))
        elif saved or delete:
            show_saved(chat, saved)
            for entry_id in delete or ():
                say(f"Erased entry {entry_id}.", "magenta")
        else:
            show_state(chat, reader, history=history)


def show_state(chat: "Chat", reader: str | None, *, history: bool) -> None:
    """Print the entries that one character knows, or all of them, with each subject's together."""
    from storykeeper.api.state import by_subject

    entries = (chat.state.history if history else chat.state.current)(reader)
    groups = by_subject(entries, [member.name for member in chat.cast.all()])
    nothing = "No entries yet. A helper writes them with each recap, and you can add your own."
    _table(chat, [each for own in groups.values() for each in own], nothing)


def show_saved(chat: "Chat", entries: Sequence["StateEntry"]) -> None:
    """Print the entries that have just been added or changed."""
    if entries:
        say("Saved.", "magenta")
        _table(chat, entries)


def _table(chat: "Chat", entries: Sequence["StateEntry"], if_empty: str = "") -> None:
    everyone = {member.name for member in chat.cast.all() if member.character.kind == "character"}

    def source(entry: "StateEntry") -> str:
        if entry.chat != chat.id:
            return "earlier chat"
        return " ".join(f"#{number}" for number in entry.sources) or "by hand"

    def notes(entry: "StateEntry") -> str:
        marks = {
            f"known to {', '.join(entry.known_to) or 'nobody'}": set(entry.known_to) != everyone,
            f"replaced by {', '.join(each[:6] for each in entry.replaced_by)}": entry.replaced_by,
            "awaiting approval": entry.status == "awaiting approval",
            "pinned": entry.pinned,
            "edited": entry.by_hand and entry.sources,
            "needs review": entry.needs_review,
        }
        return "; ".join(mark for mark, applies in marks.items() if applies)

    rows = [(each.id[:6], each.about, each.text, source(each), notes(each)) for each in entries]
    table(["Id", "About", "Entry", "From", ""], rows, if_empty=if_empty)
