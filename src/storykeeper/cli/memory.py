"""Commands that search, inspect and maintain a chat's memory."""

from typing import Annotated

import typer

from storykeeper.cli.arguments import As, ChatName, JsonFlag, Yes, confirm, number_range, opened
from storykeeper.cli.output import counted, opening, print_json, progress_bar, say, table
from storykeeper.cli.views import show_explanation, show_recalled, show_report
from storykeeper.cli.work import raise_failures

app = typer.Typer()

ReplyOption = Annotated[
    int | None, typer.Option(metavar="NUMBER", help="The reply in question, if not the latest.")
]


@app.command()
def recall(
    name: ChatName,
    query: str,
    reader: As = None,
    budget: Annotated[int, typer.Option(help="The most tokens to print.")] = 1000,
    json: JsonFlag = False,
) -> None:
    """Search a story. With --as, only what that character may remember."""
    with opened(name) as chat:
        found = chat.recall(query, reader=reader, budget=budget)
    (print_json if json else show_recalled)(found)


@app.command()
def prompt(name: ChatName, reader: As = None, json: JsonFlag = False) -> None:
    """Show the prompt for the next reply, without sending it."""
    with opened(name) as chat:
        preview = chat.prompt(reader)
    if json:
        return print_json({"messages": preview.messages, "report": preview.report})
    for message in preview.messages:
        say(message["role"], "bold cyan")
        say(f"{message['content']}\n")
    return show_report(preview.report)


@app.command()
def report(
    name: ChatName,
    reply: ReplyOption = None,
    request: Annotated[bool, typer.Option("--request", help="Print the exact request instead.")] = False,
    json: JsonFlag = False,
) -> None:
    """Show what went into a reply's prompt."""
    with opened(name) as chat:
        if request or json:
            print_json(chat.request(reply) if request else chat.report(reply))
        else:
            show_report(chat.report(reply))


@app.command()
def why(
    name: ChatName, phrase: str, reply: ReplyOption = None, reader: As = None, json: JsonFlag = False
) -> None:
    """Explain why a reply did not know something."""
    with opened(name) as chat:
        (print_json if json else show_explanation)(chat.why(phrase, reply, reader=reader))


@app.command()
def memories(
    name: ChatName,
    forget: Annotated[
        str | None, typer.Option(metavar="RANGE", help="Forget messages, such as 6-10.")
    ] = None,
    restore: Annotated[
        str | None, typer.Option(metavar="RANGE", help="Bring forgotten messages back.")
    ] = None,
    clear: Annotated[bool, typer.Option("--clear", help="Forget everything so far.")] = False,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Index everything again, forgotten or not.")
    ] = False,
    yes: Yes = False,
    json: JsonFlag = False,
) -> None:
    """List, forget, restore or rebuild a chat's memories. The messages themselves always stay."""
    with opened(name) as chat:
        if forget:
            first, last = number_range(forget)
            confirm(f"Take messages {first} to {last} out of memory, with the state written from them?", yes)
            chat.memories.forget(first, last)
        if restore:
            chat.memories.restore(*number_range(restore))
        if clear:
            confirm("Take every message out of memory, with the state written from them?", yes)
            chat.memories.clear()
        if rebuild:
            confirm("Embed every message again, and bring back what was forgotten?", yes)
            with progress_bar("Rebuilding") as progress:
                chat.memories.rebuild(progress)
            raise_failures(chat)
        kept, forgotten = chat.memories.all(), [message.number for message in chat.memories.forgotten()]
    tokens = sum(memory.tokens for memory in kept)
    if json:
        return print_json({"count": len(kept), "tokens": tokens, "memories": kept, "forgotten": forgotten})
    if not (forget or restore or clear or rebuild):
        rows = [(f"{m.first}-{m.last}", m.first_at.date(), m.state, opening(m.text, 44)) for m in kept]
        table(["Messages", "Date", "State", "Begins"], rows)
    if forgotten:
        say(f"Forgotten: {counted(len(forgotten), 'message')}, between {forgotten[0]} and {forgotten[-1]}.")
    return say(f"Memories: {len(kept):,}, of about {counted(tokens, 'token')}.")
