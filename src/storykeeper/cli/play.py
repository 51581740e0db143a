"""The terminal chat: reading what the user types, until they leave."""

import sys
from collections.abc import Iterator

import typer

import storykeeper
from storykeeper.cli.arguments import ChatName
from storykeeper.cli.output import say, warn
from storykeeper.cli.session import Session
from storykeeper.cli.slash_commands import COMMANDS, run
from storykeeper.errors import Error
from storykeeper.story.commands import USAGE

app = typer.Typer()


@app.command()
def chat(name: ChatName) -> None:
    """Play a chat in the terminal."""
    session: Session | None = None

    def on_download(progress: "storykeeper.Progress") -> None:
        if session:
            session.status = (
                f"{progress.stage}: {progress.done / 1e6:.0f} MB" if progress.done < progress.total else ""
            )

    with storykeeper.open(background=True, progress=on_download) as keeper:
        session = Session(keeper.chat(name))
        session.introduce()
        failed = False
        for line in _typed_lines(session) if sys.stdin.isatty() else sys.stdin:
            if line.strip() in ("/quit", "/exit"):
                break
            try:
                run(session, line.strip())
            except Error as error:
                warn(str(error), "red")
                failed = True
            except (KeyboardInterrupt, typer.Abort):
                say()
    raise typer.Exit(failed and not sys.stdin.isatty())  # a script should hear of a failure


def _typed_lines(session: Session) -> Iterator[str]:
    from prompt_toolkit import PromptSession
    from prompt_toolkit.completion import WordCompleter
    from prompt_toolkit.key_binding import KeyBindings

    keys = KeyBindings()
    keys.add("escape", "enter")(lambda event: event.current_buffer.insert_text("\n"))
    editor = PromptSession[str](
        completer=WordCompleter([f"/{name}" for name in USAGE | COMMANDS], sentence=True),
        complete_while_typing=False,
        key_bindings=keys,
        rprompt=lambda: session.status or session.health_warning,
        refresh_interval=0.5,
    )
    while True:
        prefill, session.prefill = session.prefill, ""
        try:
            yield editor.prompt([("bold ansigreen", f"{session.chat.cast.user.name}> ")], default=prefill)
        except KeyboardInterrupt:
            continue
        except EOFError:
            return
