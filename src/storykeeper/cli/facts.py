"""The command that lists and changes a chat's facts."""

from typing import Annotated

import typer

from storykeeper.cli.arguments import As, ChatName, Json, opened, pairs
from storykeeper.cli.output import print_json, say
from storykeeper.cli.views import show_facts, show_questions

app = typer.Typer()

Ids = list[str] | None


@app.command()
def facts(
    name: ChatName,
    add: Annotated[
        Ids, typer.Option(metavar="COMMAND", help="As typed in a chat: '/correct Mira is 31'.")
    ] = None,
    edit: Annotated[Ids, typer.Option(metavar="ID=VALUE", help="Change a fact's value.")] = None,
    scope: Annotated[
        Ids, typer.Option(metavar="ID=SCOPE", help="everywhere, character, story, arc or scene.")
    ] = None,
    undo: Annotated[
        Ids, typer.Option(metavar="ID", help="Take a fact back, restoring what it replaced.")
    ] = None,
    delete: Annotated[Ids, typer.Option(metavar="ID", help="Erase a fact.")] = None,
    answer: Annotated[Ids, typer.Option(metavar="ID=CHOICE", help="Answer a question.")] = None,
    history: Annotated[bool, typer.Option("--all", help="Include outdated and ended facts.")] = False,
    reader: As = None,
    json: Json = False,
) -> None:
    """List or change corrections and preferences."""
    with opened(name) as chat:
        for text in add or ():
            chat.add(chat.cast.user.id, text if text.startswith("/") else f"/remember {text}")
        done = [
            *(chat.facts.confirmations() if add else ()),
            *(chat.facts.edit(fact, value=value) for fact, value in pairs(edit).items()),
            *(chat.facts.rescope(fact, value) for fact, value in pairs(scope).items()),
            *(chat.facts.undo(fact) for fact in undo or ()),
            *filter(
                None, (chat.facts.answer(question, choice) for question, choice in pairs(answer).items())
            ),
        ]
        for fact in delete or ():
            chat.facts.delete(fact)
        listed, questions = (
            chat.facts.history() if history else chat.facts.current(reader),
            chat.facts.questions(),
        )
        if json:
            print_json({"facts": listed, "questions": questions, "confirmations": done})
            return
        for confirmation in done:
            say(confirmation.text, "magenta")
        show_facts(chat, listed)
        show_questions(questions, with_ids=True)
