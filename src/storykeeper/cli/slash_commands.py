"""What can be typed in the terminal chat. A command's docstring is its help: usage, a colon, its effect."""

import os
from collections.abc import Callable
from pathlib import Path

from storykeeper.cli.arguments import number_range
from storykeeper.cli.output import say, table
from storykeeper.cli.session import Session
from storykeeper.cli.state import show_saved, show_state
from storykeeper.cli.views import (
    show_explanation,
    show_facts,
    show_messages,
    show_questions,
    show_recalled,
    show_report,
)
from storykeeper.cli.work import repair, show_health
from storykeeper.errors import InvalidInput
from storykeeper.story.commands import USAGE, leading_command, whole_command

_Handler = Callable[[Session, str], None]
COMMANDS: dict[str, _Handler] = {}


def run(session: Session, line: str) -> None:
    """Carry out one of the terminal's own commands, or else give the line to the chat."""
    command = whole_command(line) or leading_command(line)
    try:
        if command and command.name in COMMANDS:
            COMMANDS[command.name](session, command.argument)
        elif line:
            session.send(line)
    except InvalidInput:
        session.prefill = line
        raise


def _command(function: _Handler) -> _Handler:
    COMMANDS[function.__name__.strip("_")] = function
    return function


def _numbered(session: Session, rest: str) -> tuple[int, str]:
    """A leading #12 picks a message. Without one, the last is meant."""
    first, _, more = rest.partition(" ")
    if first.startswith("#") or (first.isdecimal() and not more):
        return number_range(first)[0], more.strip()
    if first.isdecimal():
        raise InvalidInput(f"Is {first} a message's number? Say which message with a #, as in #{first}.")
    return session.last.number, rest


def _picked(session: Session, rest: str) -> int:
    return number_range(rest)[0] if rest else session.last.number


@_command
def _reply(session: Session, rest: str) -> None:
    """[NAME]: let a character speak, or whoever is next"""
    if rest:
        session.stream(session.chat.cast.get(rest).name, session.chat.reply(rest))
    else:
        session.take_turns(asked=True)


@_command
def _swipe(session: Session, rest: str) -> None:
    """[#N]: write another version of a reply"""
    message = session.chat.message(_picked(session, rest)) if rest else session.last_in_the_story
    session.stream(message.speaker, session.chat.regenerate(message.number))


@_command
def _version(session: Session, rest: str) -> None:
    """[#N] [K]: list a message's versions, or go back to one"""
    number, choice = _numbered(session, rest) if rest.startswith("#") else (session.last.number, rest)
    versions = session.chat.versions(number)
    if not choice:
        table(["Version", "Text"], [(place, version.text) for place, version in enumerate(versions, 1)])
    elif choice in map(str, range(1, len(versions) + 1)):
        show_messages(session.chat, [session.chat.choose_version(number, int(choice) - 1)])
    else:
        raise InvalidInput(f"Choose a version from 1 to {len(versions)}.")


@_command
def _continue(session: Session, rest: str) -> None:
    """: go on with the last reply"""
    session.stream(session.last_in_the_story.speaker, session.chat.continue_reply())


@_command
def _edit(session: Session, rest: str) -> None:
    """[#N] [TEXT]: reword a message; with no text, it is offered for editing"""
    number, text = _numbered(session, rest)
    if text:
        show_messages(session.chat, [session.chat.edit(number, text)])
        session.show_confirmations()
    else:
        session.prefill = f"/edit #{number} {session.chat.message(number).text}"


@_command
def _delete(session: Session, rest: str) -> None:
    """#N: erase a message for good"""
    first, last = number_range(rest)
    if first != last:
        raise InvalidInput("Delete one message at a time.")
    session.chat.delete(first)
    say(f"Erased message {first}.", "dim")


@_command
def _draft(session: Session, rest: str) -> None:
    """: have the model suggest your next message"""
    reply = session.chat.draft()
    session.stream("Draft", reply)
    session.prefill = reply.text.strip()


@_command
def _attach(session: Session, rest: str) -> None:
    """[FILE]: send a text file with your next message; with no file, send none after all"""
    from storykeeper.transfer.attachments import PICTURES_ARE_NOT_KEPT, attachment

    if not rest:
        session.attachments.clear()
        return say("Nothing is attached.", "dim")
    # A file that is dragged onto a terminal arrives in quotes. Path.expanduser raises on "~$notes.txt".
    added = attachment(Path(os.path.expanduser(rest.strip("'\""))))  # noqa: PTH111
    session.attachments.append(added)
    told = PICTURES_ARE_NOT_KEPT if added.kind == "image" else f"{added.name} goes with your next message."
    return say(told, "dim")


@_command
def _pin(session: Session, rest: str) -> None:
    """[#N]: always send a message, or stop doing so"""
    message = session.chat.message(_picked(session, rest))
    show_messages(session.chat, [session.chat.pin(message.number, not message.pinned)])


@_command
def _archive(session: Session, rest: str) -> None:
    """[#N]: take a message out of the live window, or put it back"""
    message = session.chat.message(_picked(session, rest))
    show_messages(session.chat, [session.chat.archive(message.number, not message.archived)])


@_command
def _branch(session: Session, rest: str) -> None:
    """[#N]: play on in a new story that splits off here"""
    session.chat = session.chat.branch(_picked(session, rest))
    session.introduce()


@_command
def _facts(session: Session, rest: str) -> None:
    """: list the facts in force, and open questions"""
    show_facts(session.chat, session.chat.facts.current())
    show_questions(session.chat.facts.questions())


@_command
def _state(session: Session, rest: str) -> None:
    """[all] [NAME]: what is true now, or what one character believes; with all, also what was"""
    first, _, more = rest.partition(" ")
    history = first == "all"
    show_state(session.chat, (more.strip() if history else rest) or None, history=history)


@_command
def _entry(session: Session, rest: str) -> None:
    """VERB …: change the state, by add TEXT, tell NAMES = TEXT, edit ID [TEXT], pin ID, unpin ID or delete ID"""
    state, (verb, _, more) = session.chat.state, rest.partition(" ")
    entry_id, _, text = more.strip().partition(" ")
    if verb == "add":
        show_saved(session.chat, [state.add(more)])
    elif verb == "tell" and "=" in more:
        names, _, told = more.partition("=")
        show_saved(session.chat, [state.add(told, known_to=[each.strip() for each in names.split(",")])])
    elif verb == "edit" and text:
        show_saved(session.chat, [state.edit(entry_id, text)])
    elif verb == "edit" and entry_id:
        session.prefill = f"/entry edit {entry_id} {state.get(entry_id).text}"
    elif verb in ("pin", "unpin") and entry_id and not text:
        show_saved(session.chat, [state.pin(entry_id, verb == "pin")])
    elif verb == "delete" and entry_id and not text:
        state.delete(entry_id)
        say(f"Erased entry {entry_id}.", "dim")
    else:
        raise InvalidInput(
            "Follow /entry with add TEXT, tell NAMES = TEXT, or edit, pin, unpin or delete and an id."
        )


@_command
def _arc(session: Session, rest: str) -> None:
    """[NAME]: start an arc, or with no name end the open one"""
    if rest:
        session.chat.arcs.start(rest)
    else:
        session.chat.arcs.end()
    say(f"The arc {rest} begins." if rest else "The arc has ended.", "dim")


@_command
def _history(session: Session, rest: str) -> None:
    """[COUNT]: show the latest messages"""
    show_messages(session.chat, session.chat.messages(limit=number_range(rest or "20")[0]))


@_command
def _recall(session: Session, rest: str) -> None:
    """WORDS: search the whole story"""
    show_recalled(session.chat.recall(rest, reader=None, budget=600))


@_command
def _why(session: Session, rest: str) -> None:
    """WORDS: why the last reply did not know something"""
    show_explanation(session.chat.why(rest))


@_command
def _report(session: Session, rest: str) -> None:
    """: what went into the last reply's prompt"""
    show_report(session.chat.report())


@_command
def _health(session: Session, rest: str) -> None:
    """: what is wrong with this chat's memory, if anything"""
    show_health(session.chat)


@_command
def _fix(session: Session, rest: str) -> None:
    """: repair its memory, asking first if that costs money"""
    try:
        repair(session.chat, yes=False)
    finally:
        session.check_health()


@_command
def _help(session: Session, rest: str) -> None:
    """: this list"""
    documented = USAGE | {name: command.__doc__ or "" for name, command in COMMANDS.items()}
    helps = {name: text.rpartition(": ") for name, text in documented.items()}
    table(
        ["Command", ""],
        [*((f"/{name} {usage}", effect) for name, (usage, _, effect) in helps.items()), ("/quit", "leave")],
    )
