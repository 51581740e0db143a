"""Commands for the prompts that summaries are written with."""

from typing import Annotated

import typer

import storykeeper
from storykeeper.cli.arguments import JsonFlag, Yes, confirm
from storykeeper.cli.output import print_json, say
from storykeeper.errors import InvalidInput

app = typer.Typer(help="List or change the prompts that summaries are written with, in all chats.")

SummaryPromptOption = Annotated[
    str | None, typer.Option(metavar="TEXT", help="The prompt for summarising messages.")
]
Combine = Annotated[str | None, typer.Option(metavar="TEXT", help="The prompt for combining summaries.")]


@app.callback(invoke_without_command=True)
def list_templates(context: typer.Context, json: JsonFlag = False) -> None:
    if context.invoked_subcommand:
        return
    with storykeeper.open() as keeper:
        templates, chosen = keeper.templates.all(), keeper.templates.chosen
    if json:
        print_json({"templates": templates, "chosen": chosen.name})
        return
    for template in templates:
        say(f"{template.name} (in use)" if template == chosen else template.name, "bold")
        say(f"Summary: {template.summary}\nCombine: {template.combine}\n")


@app.command()
def add(
    name: str,
    summary: SummaryPromptOption = None,
    combine: Combine = None,
    copy_of: Annotated[str, typer.Option(metavar="NAME", help="The template to start from.")] = "default",
) -> None:
    """Add a template, as a copy of another with any changes."""
    with storykeeper.open() as keeper:
        keeper.templates.add(name, summary=summary, combine=combine, copy_of=copy_of)
    say(f"Added {name}. `storykeeper templates use` chooses it.")


@app.command()
def edit(name: str, summary: SummaryPromptOption = None, combine: Combine = None) -> None:
    """Reword a template. Summaries that exist stay as they are."""
    if summary is None and combine is None:
        raise InvalidInput("Give --summary, --combine or both.")
    with storykeeper.open() as keeper:
        keeper.templates.edit(name, summary=summary, combine=combine)
    say(f"Changed {name}.")


@app.command()
def use(name: str) -> None:
    """Choose the template for new summaries."""
    with storykeeper.open() as keeper:
        keeper.templates.choose(name)
    say(f"New summaries are written with {name}.")


@app.command()
def delete(name: str, yes: Yes = False) -> None:
    """Erase a template. For the default one, this restores the built-in wording."""
    with storykeeper.open() as keeper:
        confirm(f"Erase the wording of {name}?", yes)
        keeper.templates.delete(name)
    say(f"Erased the wording of {name}.")
