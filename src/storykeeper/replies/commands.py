"""Carrying out the commands that act on a chat. Those that state a fact take effect as they are stored."""

import re
from collections.abc import Sequence

from storykeeper.engine import Engine
from storykeeper.errors import InvalidInput, NotFound
from storykeeper.facts import editing as fact_editing
from storykeeper.facts.saving import Ledger
from storykeeper.history import writing
from storykeeper.scenes import editing as scene_editing
from storykeeper.store import messages
from storykeeper.store.database import Db
from storykeeper.story.commands import FACT_COMMANDS, USAGE, Command, listed_names, unknown_command
from storykeeper.story.facts import Fact
from storykeeper.story.ranges import spelled

_RANGE_AND_NAMES = re.compile(r"#?(\d{1,9})(?:\s*[-–]\s*#?(\d{1,9}))?(?:\s+(.*))?", re.DOTALL)
_MOST_HIDDEN_AT_ONCE = 10_000
_MOST_FACTS_LISTED = 30


def carry_out(engine: Engine, chat_id: str, command: Command) -> str:
    """Do what a command asks, and return words that say what was done."""
    match command.name:
        case "undo":
            with engine.changing(chat_id) as (db, chat):
                return fact_editing.undo(db, chat, command.argument or None).text
        case "scene" if not command.argument:
            with engine.changing(chat_id) as (db, _):
                scene_editing.end(db, chat_id)
            return "The scene has ended."
        case "hide" | "unhide":
            return _hide_or_unhide(engine, chat_id, command)
    with engine.database.read() as db:
        return answer(db, chat_id, command)


def answer(db: Db, chat_id: str, command: Command) -> str:
    """Answer a command that changes nothing now, or raise if it is mistyped."""
    match command.name:
        case "scene":
            raise InvalidInput("/scene ends the scene here, and takes no words after it.")
        case "facts":
            return _list_facts(Ledger(db, chat_id).standing().current)
        case "help":
            return "; ".join(f"/{name} {usage.rpartition(': ')[0]}".strip() for name, usage in USAGE.items())
        case name if name in FACT_COMMANDS:
            return ""
    raise unknown_command(command.name)


def range_and_names(command: Command) -> tuple[int, int, list[str] | None]:
    """Read the first and last numbers of /hide or /unhide, and its names if it has any."""
    if not (given := _RANGE_AND_NAMES.fullmatch(command.argument)):
        raise InvalidInput(f"Give message numbers and any names, as in /{command.name} 12-15 Kaito.")
    first, last, names = int(given[1]), int(given[2] or given[1]), listed_names(given[3] or "") or None
    if not 0 <= last - first < _MOST_HIDDEN_AT_ONCE:
        raise InvalidInput(
            f"Give a range of up to {_MOST_HIDDEN_AT_ONCE:,} messages, the lower number first."
        )
    return first, last, names


def _hide_or_unhide(engine: Engine, chat_id: str, command: Command) -> str:
    first, last, names = range_and_names(command)
    change = writing.hiding if command.name == "hide" else writing.showing
    with engine.changing(chat_id) as (db, chat):
        if not (found := messages.records(db, chat_id, first, last)):
            raise NotFound(f"This chat has no message {first}.")
        for record in found:
            writing.rewrite(db, chat_id, record, change(record, chat, names))
    whom = ", ".join(chat.member(name).name for name in names) if names else "everyone"
    done = f"Hidden from {whom}" if command.name == "hide" else f"No longer hidden from {whom}"
    return f"{done}: {spelled(found[0].number, found[-1].number)}."


def _list_facts(current: Sequence[Fact]) -> str:
    if not current:
        return "No facts yet. Correct a character as you play."
    listed = "; ".join(fact.text.rstrip(".") for fact in current[-_MOST_FACTS_LISTED:])
    if len(current) <= _MOST_FACTS_LISTED:
        return f"Facts in force: {listed}."
    return f"The newest {_MOST_FACTS_LISTED} of {len(current):,} facts in force: {listed}."
