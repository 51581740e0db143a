"""Everything that keeps a chat's memory from being whole."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from storykeeper.store import progress
from storykeeper.upkeep.runner import Runner


@dataclass(frozen=True, slots=True)
class Problem:
    kind: Literal["failure", "stopped", "unconfirmed knowledge", "gap", "stale", "review"]
    text: str
    fixable: bool  # by `fix`, without a decision from the user


def problems(runner: Runner, chat_id: str) -> list[Problem]:
    chat = runner.bench(chat_id).chat
    with runner.database.read() as db:
        failures = Counter(failure.text for failure in progress.failures(db, chat_id).values())
    found = [Problem("failure", text, True) for text in failures]
    if chat.upkeep == "paused" or (chat.upkeep == "preparing" and not runner.is_running(chat_id)):
        how = "is paused" if chat.upkeep == "paused" else "was cut short"
        found.append(Problem("stopped", f"Memory work {how}. Run prepare to resume it.", True))
    if guessed := ", ".join(member.name for member in chat.members if not member.knowledge_confirmed):
        text = f"Taken to know the story only from their first line: {guessed}. Confirm or change that in the cast."
        found.append(Problem("unconfirmed knowledge", text, False))
    return found
