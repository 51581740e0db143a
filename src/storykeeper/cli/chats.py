"""Commands that bring chats in, list them, show them and take them out."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

import storykeeper
from storykeeper.cli.arguments import ChatName, JsonFlag, Yes, confirm, opened, pairs
from storykeeper.cli.output import counted, print_json, progress_bar, say, table, warn
from storykeeper.cli.views import show_messages
from storykeeper.cli.work import mode_rules, who_helps

if TYPE_CHECKING:
    from storykeeper.api.keeper import Imported

app = typer.Typer()

ModeOption = Literal["roleplay", "conversation", "game"]
ChatTitleOption = Annotated[str | None, typer.Option(help="The new chat's title.")]


@app.command("import")
def import_file(
    file: Path,
    into: Annotated[
        str | None, typer.Option(metavar="CHAT", help="Extend this chat, or add a card or lorebook to it.")
    ] = None,
    separate: Annotated[
        bool, typer.Option("--separate", help="Make a new chat, even if this one is already here.")
    ] = False,
    character: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=ID", help="Which character a speaker, or an id in a lorebook, is."),
    ] = None,
    mode: Annotated[
        ModeOption | None, typer.Option(help="The new chat's mode, if not the file's own.")
    ] = None,
    json: JsonFlag = False,
) -> None:
    """Import a chat, a character card, a lorebook or an archive."""
    with storykeeper.open() as keeper:
        with progress_bar("Importing"):
            imported = keeper.import_file(
                file, into=into, separate=separate, characters=pairs(character), mode=mode
            )
        description, next_step, notes = _describe(keeper, imported, is_added=bool(into))
    if json:
        print_json(description)
        return
    verb = "Recognised" if imported.recognised else "Imported"
    say(f"{verb} the {description['kind']} {description['name']} ({imported.id}): {next_step}")
    for note in notes:
        say(note, "dim")
    for warning in description["warnings"]:
        warn(warning)
    if imported.recognised:
        say("For a second copy, import it again with --separate.")
    for namesake in imported.namesakes:
        say(
            f"To give {namesake.name} this card, run: storykeeper characters merge {namesake.id} {imported.id}"
        )


def _describe(
    keeper: "storykeeper.Keeper", imported: "Imported", *, is_added: bool
) -> tuple[dict[str, Any], str, list[str]]:
    """Return an import's JSON, what to do with it next, and any further notes."""
    item, warnings = imported.item, list(imported.warnings)
    description: dict[str, Any] = {"id": imported.id, "messages": 0, "warnings": warnings}
    description |= {"recognised": imported.recognised, "namesakes": [each.id for each in imported.namesakes]}
    if isinstance(item, storykeeper.Character):
        next_step = "added to the chat." if is_added else f"start a chat with: storykeeper new {item.id}"
        return description | {"kind": "character", "name": item.name}, next_step, []
    if isinstance(item, storykeeper.Lorebook):
        next_step = "added to the chat." if is_added else "to use it, import it again with --into CHAT."
        return (
            description | {"kind": "lorebook", "name": item.name, "entries": len(item.entries)},
            next_step,
            [],
        )
    count = next(listed.messages for listed in keeper.chats() if listed.id == item.id)
    notes = [who_helps(item)]
    if not mode_rules(item).has_game_master and not all(each.knowledge_confirmed for each in item.cast.all()):
        notes.append(f"Check where each character's knowledge starts: storykeeper cast {item.id}")
    if offered := sum(question.kind == "approval" for question in item.facts.questions()):
        warnings.append(f"Found {counted(offered, 'correction')}. Review with: storykeeper facts {item.id}")
    next_step = (
        f"{counted(count, 'message')}. To summarise and index them, run: storykeeper prepare {item.id}"
    )
    return description | {"kind": "chat", "name": item.title, "messages": count}, next_step, notes


@app.command()
def new(
    characters: Annotated[list[str], typer.Argument(metavar="CHARACTER...", help="Names or ids.")],
    user: Annotated[str, typer.Option(help="Your character's name.")] = "User",
    mode: ModeOption = "roleplay",
    title: ChatTitleOption = None,
    json: JsonFlag = False,
) -> None:
    """Start a new story."""
    with storykeeper.open() as keeper:
        _announce(keeper.create_chat(characters, user, mode, title=title), json)


@app.command()
def branch(name: ChatName, number: int, title: ChatTitleOption = None, json: JsonFlag = False) -> None:
    """Start another story from a message of this one."""
    with opened(name) as chat:
        _announce(chat.branch(number, title=title), json)


@app.command()
def sequel(name: ChatName, title: ChatTitleOption = None, json: JsonFlag = False) -> None:
    """Go on with a story in an empty chat that remembers it."""
    with opened(name) as chat:
        _announce(chat.sequel(title=title), json)


def _announce(chat: "storykeeper.Chat", json: bool) -> None:
    if json:
        print_json({"id": chat.id, "title": chat.title})
    else:
        say(f"Started {chat.title}. Play it with: storykeeper chat {chat.id}")
        say(who_helps(chat), "dim")


@app.command("list")
def list_chats(json: JsonFlag = False) -> None:
    """List the chats."""
    with storykeeper.open() as keeper:
        chats = keeper.chats()
    if json:
        return print_json(chats)
    rows = [
        (c.id, c.title, c.mode, f"{c.messages:,}", c.last_message_at and c.last_message_at.date())
        for c in chats
    ]
    return table(
        ["Id", "Title", "Mode", "Messages", "Latest"], rows, if_empty="No chats yet. Try `import` or `new`."
    )


@app.command()
def show(
    name: ChatName,
    before: Annotated[int | None, typer.Option(help="Show what comes before this message.")] = None,
    limit: Annotated[int | None, typer.Option(help="Show only the newest so many.")] = None,
    json: JsonFlag = False,
) -> None:
    """Print a chat's messages."""
    with opened(name) as chat:
        messages = chat.messages(before=before, limit=limit)
        if json:
            print_json(messages)
        else:
            show_messages(chat, messages)


@app.command()
def export(
    name: ChatName,
    file: Path,
    overwrite: Annotated[bool, typer.Option("--overwrite", help="Replace the file if it exists.")] = False,
) -> None:
    """Write a chat to a file. Name it .jsonl for SillyTavern, or .json to keep its memory too."""
    with opened(name) as chat, progress_bar("Exporting"):
        chat.export(file, overwrite=overwrite)
    say(f"Wrote {file}.")


@app.command()
def delete(
    name: ChatName,
    with_facts: Annotated[
        bool, typer.Option("--with-facts", help="Also erase the facts it saved for other stories.")
    ] = False,
    yes: Yes = False,
) -> None:
    """Erase a chat and its memory."""
    with storykeeper.open() as keeper:
        chat = keeper.chat(name)
        title = chat.title
        confirm(f"Erase {title} for good?", yes)
        keeper.delete_chat(chat.id, keep_facts=not with_facts)
    say(f"Erased {title}.")
