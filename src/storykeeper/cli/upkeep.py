"""Commands that run, stop and check a chat's memory work."""

from typing import Annotated

import typer

from storykeeper.cli.arguments import ChatName, JsonFlag, Yes, opened
from storykeeper.cli.output import counted, print_json, progress_bar, say, warn
from storykeeper.cli.work import confirm_cost, cost, raise_failures, repair, show_health, show_problems

app = typer.Typer()


@app.command()
def prepare(
    name: ChatName,
    estimate: Annotated[bool, typer.Option("--estimate", help="Only say what it would take.")] = False,
    yes: Yes = False,
    json: JsonFlag = False,
) -> None:
    """Do all pending memory work. Ctrl+C pauses it, and it goes on where it left off."""
    with opened(name) as chat:
        work = chat.upkeep.estimate()
        if estimate:
            return print_json({"due": work}) if json else say("\n".join(map(cost, work)) or "Nothing is due.")
        confirm_cost(work, yes)
        try:
            with progress_bar("Preparing") as progress:
                chat.prepare(progress)
        except KeyboardInterrupt:
            warn(f"Paused. To go on, run: storykeeper prepare {chat.id}")
            raise
        raise_failures(chat, ("failure", "stopped"))  # another process may have paused it
        left = chat.upkeep.health()
    if json:
        return print_json({"done": work, "left": left})
    say("Memory is prepared. Still to be seen to:" if left else "Memory is ready.")
    return show_problems(left)


@app.command()
def pause(name: ChatName) -> None:
    """Stop a chat's memory work, wherever it runs, until prepare or cancel."""
    with opened(name) as chat:
        chat.upkeep.pause()
    say("Memory work is paused. A request that is under way will finish.")


@app.command()
def cancel(name: ChatName) -> None:
    """Give up a prepare, or end a pause. Finished work is kept."""
    with opened(name) as chat:
        chat.upkeep.cancel()
    say("Cancelled. New messages are looked after as usual.")


@app.command()
def health(name: ChatName, json: JsonFlag = False) -> None:
    """List a chat's memory problems, and what its helper has been used for."""
    with opened(name) as chat:
        if json:
            print_json(
                {"problems": chat.upkeep.health(), "state": chat.upkeep.state, "usage": chat.upkeep.usage()}
            )
        else:
            show_health(chat)


@app.command()
def fix(name: ChatName, yes: Yes = False, json: JsonFlag = False) -> None:
    """Repair every problem that needs no decision from you."""
    with opened(name) as chat:
        repair(chat, yes, json)


@app.command()
def decisions(
    name: ChatName,
    limit: Annotated[int, typer.Option(min=1, help="How many, from the newest.")] = 10,
    json: JsonFlag = False,
) -> None:
    """Show what was decided about scene ends, recall and visibility. It asks no model."""
    with opened(name) as chat:
        latest = chat.upkeep.decisions()[:limit]
    if json:
        return print_json(latest)
    for each in reversed(latest):
        say(each.matter.capitalize(), "bold", end=" ")
        took = f"{counted(each.requests, 'request')} in {each.seconds:.1f} s"
        say(f"{each.at.astimezone():%Y-%m-%d %H:%M:%S} · {each.model} · {took}", "dim")
        for verdict in each.verdicts:
            score = "   –" if verdict.score is None else f"{verdict.score:.2f}"
            say(
                f"  {score} {'✓' if verdict.chosen else ' '} {verdict.subject}",
                None if verdict.chosen else "dim",
            )
        if each.fallback:
            say(f"  {each.fallback}", "yellow")
    return None if latest else say("No model has decided anything in this chat yet.")
