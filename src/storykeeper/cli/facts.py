"""The command that lists and changes a chat's facts."""

from typing import TYPE_CHECKING, Annotated

import typer

from storykeeper.cli.arguments import As, ChatName, JsonFlag, opened, pairs
from storykeeper.cli.output import print_json, say
from storykeeper.cli.views import show_facts, show_questions
from storykeeper.errors import InvalidInput

if TYPE_CHECKING:
    from storykeeper import Chat, Confirmation

app = typer.Typer()

Repeated = list[str] | None
_COMMANDS = ("/remember", "/correct", "/prefer", "/forget")


@app.command()
def facts(
    name: ChatName,
    add: Annotated[
        Repeated, typer.Option(metavar="COMMAND", help="As in a chat: '/correct Mira is 31'.")
    ] = None,
    message: Annotated[
        list[int] | None, typer.Option("--from-message", metavar="NUMBER", help="Save a message as a fact.")
    ] = None,
    edit: Annotated[Repeated, typer.Option(metavar="ID=VALUE", help="Change a fact's value.")] = None,
    scope: Annotated[
        Repeated, typer.Option(metavar="ID=SCOPE", help="everywhere, character, story, arc or scene.")
    ] = None,
    undo: Annotated[
        Repeated, typer.Option(metavar="ID", help="Take a fact back; the old value returns.")
    ] = None,
    redo: Annotated[Repeated, typer.Option(metavar="ID", help="Restore a fact that was undone.")] = None,
    delete: Annotated[Repeated, typer.Option(metavar="ID", help="Erase a fact.")] = None,
    answer: Annotated[Repeated, typer.Option(metavar="ID=CHOICE", help="Answer a question.")] = None,
    history: Annotated[bool, typer.Option("--all", help="Include outdated, ended and undone facts.")] = False,
    reader: As = None,
    json: JsonFlag = False,
) -> None:
    """List or change corrections and preferences."""
    values, scopes, choices = pairs(edit), pairs(scope), pairs(answer)
    with opened(name) as chat:
        done = [
            *(confirmation for text in add or () for confirmation in _run_command(chat, text)),
            *map(chat.facts.from_message, message or ()),
            *(chat.facts.edit(fact, value=value) for fact, value in values.items()),
            *(chat.facts.rescope(fact, wanted) for fact, wanted in scopes.items()),
            *map(chat.facts.undo, undo or ()),
            *map(chat.facts.redo, redo or ()),
            *filter(None, (chat.facts.answer(question, choice) for question, choice in choices.items())),
        ]
        for fact in delete or ():
            chat.facts.delete(fact)
        listed = chat.facts.history(reader) if history else chat.facts.current(reader)
        questions = chat.facts.questions()
        if json:
            print_json({"facts": listed, "questions": questions, "confirmations": done})
            return
        for line in (*(each.text for each in done), *(f"Erased fact {fact}." for fact in delete or ())):
            say(line, "magenta")
        show_facts(chat, listed)
        show_questions(questions, with_ids=True)


def _run_command(chat: "Chat", text: str) -> list["Confirmation"]:
    command = text if text.startswith("/") else f"/remember {text}"
    if command.split()[0].lower().rstrip(":") not in _COMMANDS:  # or it would become a line of the story
        raise InvalidInput(f"Start with one of: {', '.join(_COMMANDS)}.")
    chat.add(chat.cast.user.id, command)
    return chat.facts.confirmations()
