"""The commands that a player can type, and the one parser that finds them for every door.

A command is a message or a later line that starts with a slash, or it stands in brackets, since most front ends keep
a leading slash for themselves. A whisper counts wherever it stands, so that a secret is never posted by accident.
"""

import re
from dataclasses import dataclass, replace
from difflib import get_close_matches
from functools import lru_cache
from typing import TYPE_CHECKING

from storykeeper.errors import InvalidInput
from storykeeper.story.messages import EVERYONE, Audience
from storykeeper.story.text import spans_between

if TYPE_CHECKING:  # the command line imports this module at start-up
    from storykeeper.story.chats import ChatInfo

FACT_COMMANDS = ("remember", "correct", "prefer", "forget")
# Each command's arguments, a colon, and its effect.
USAGE = {
    "whisper": "NAME, NAME: TEXT: say something that only they hear",
    "hide": "N[-M] [NAME, NAME]: hide messages from some characters, or from all",
    "unhide": "N[-M] [NAME, NAME]: let them know after all",
    "remember": "FACT: save a fact",
    "correct": "FACT: put a fact right",
    "prefer": "WISH: say how replies should be written",
    "forget": "WORDS: drop the fact that has these words",
    "facts": ": list the facts in force",
    "undo": "[ID]: take back the latest fact, or another",
    "scene": ": end the scene here",
    "help": ": this list",
}

_BARE = re.compile(r"\s*[/／](\w+)(?:[\s:：]+|$)")
_OPENING = re.compile(
    r"(?:(?P<brackets>[(\[（]{1,2})\s{0,3}(?:OOC:?\s{0,3})?[/／] ?|(?<![/<])[/／])"
    r"(?P<name>[a-z]{1,30}|\w{1,30})",
    re.IGNORECASE,
)
_ADDRESS = re.compile(r"[^:：\n.!?]{1,600}[:：]")
# A few words that could be names, as they start with no small Latin letter.
_NAMES_AND_COLON = re.compile(r"[ \t]*(?:[^\W\da-z_][\w'’-]{0,40}+[,，、]? ?){1,8}[:：]")
_SENTENCE_GOES_ON = re.compile(r"[a-z] +[/／]\w+(?: +[a-z]| *[.,?)])")
_LOOKAHEAD = 20  # slashes, past which a whisper's closing bracket is not looked for
_BRACKET = re.compile(r"[(\[（)\]）]")
_CLOSERS = ")]）"
_ADDRESSED = re.compile(r"([^:：\n]*)[:：](.*)", re.DOTALL)
_NEAR_MISS = 0.8  # how alike a word must be to a command's name to be a slip of the keys


@dataclass(frozen=True, slots=True)
class Command:
    name: str
    """In lower case. It is not in `USAGE` if it was mistyped."""
    argument: str
    written: str
    """As it was typed, without brackets."""
    start: int
    end: int
    """Where it stands in the text, with its brackets."""

    @property
    def is_secret(self) -> bool:
        """Whether it is a whisper, or was meant as one: a slip of the keys, or another word before "Name:"."""
        if meant := _nearest(self.name):
            return meant == "whisper"
        return "whisper".startswith(self.name) or bool(_NAMES_AND_COLON.match(self.argument))


def leading_command(text: str) -> Command | None:
    """Read a text that starts with a slash and a word, whatever the word."""
    if not (found := _BARE.match(text)):
        return None
    return Command(found[1].lower(), text[found.end() :].strip(), text.strip(), 0, len(text))


def find_commands(text: str) -> list[Command]:
    """Find the commands in a text, in order. Those that are plainly mistyped count too."""
    if "/" not in text and "／" not in text:
        return []
    openings = [each for each in _OPENING.finditer(text) if _may_open_a_command(each, text)]
    starts = [*(each.start() for each in openings), len(text)]
    commands: list[Command] = []
    for count, opening in enumerate(openings):
        if not commands or opening.start() >= commands[-1].end:
            command = _command_at(opening, text, starts[count + 1])
            if command.is_secret:  # another command inside it does not end it
                command = _command_at(opening, text, starts[min(count + _LOOKAHEAD, len(openings))])
            elif not opening["brackets"] and _starts_a_later_line(opening, text):
                line_end = text.find("\n", opening.start(), command.end)
                command = command if line_end < 0 else _command_at(opening, text, line_end)
            commands.append(command)
    return commands


def commands_apart(text: str) -> tuple[str, list[Command]]:
    """Split what a player typed into its story, whispers included, and its other commands."""
    found = [each for each in find_commands(text) if not each.is_secret]
    rest = spans_between(((each.start, each.end) for each in found), len(text))
    story = (text[start:end].strip(" ") for start, end in rest)
    return " ".join(filter(None, story)).strip(), found


def whole_command(text: str) -> Command | None:
    """The command that a text is, if it is nothing else."""
    found = find_commands(text)
    is_alone = len(found) == 1 and not (text[: found[0].start] + text[found[0].end :]).strip()
    return found[0] if is_alone else None


def is_for_storykeeper(text: str) -> bool:
    """Whether a text is only a command, and so no part of the story. A whisper is story."""
    command = whole_command(text)
    return command is not None and not command.is_secret


def as_stored(chat: "ChatInfo", typed: str, audience: Audience = EVERYONE) -> tuple[str, Audience]:
    """Give the text and audience with which a player's message is stored.

    A whisper loses its command and gains its listeners, and any other command is off the record.
    A command that is mistyped raises an error.
    """
    if whispers := [each for each in find_commands(typed) if each.is_secret]:
        addressed = [_addressed(chat, each) for each in whispers]
        if len({listeners for listeners, _ in addressed}) > 1:
            raise InvalidInput("Send each whisper as a message of its own.")
        for whisper, (_, words) in zip(whispers[::-1], addressed[::-1], strict=True):
            typed = typed[: whisper.start] + words + typed[whisper.end :]
        listeners = addressed[0][0]
        typed = typed.strip()
        audience = replace(audience, whisper_to=listeners, hidden_from=audience.hidden_from - listeners)
    if not (command := whole_command(typed)):
        return typed, audience
    if command.name not in USAGE:
        raise unknown_command(command.name)
    return command.written, replace(audience, off_record=True)


def unknown_command(name: str) -> InvalidInput:
    """The error for a word after a slash that names no command."""
    meant = _nearest(name.lower())
    advice = f"Did you mean /{meant}?" if meant else "/help lists them. Start with // to send it as story."
    return InvalidInput(f"There is no command /{name[:30]}, so nothing was sent. {advice}")


def listed_names(text: str) -> list[str]:
    """Split the names that a command lists with commas."""
    return [name.strip() for name in re.split("[,，、]", text) if name.strip()]


@lru_cache(maxsize=1_000)
def _nearest(name: str) -> str | None:
    return name if name in USAGE else next(iter(get_close_matches(name, USAGE, 1, _NEAR_MISS)), None)


def _may_open_a_command(opening: re.Match[str], text: str) -> bool:
    """Tell a command from a slash in prose or markup. Whatever may be meant as a whisper is a command."""
    start, end, name = opening.start(), opening.end(), opening["name"].lower()
    meant, is_first = _nearest(name), start < 10 and not text[:start].strip()
    names_someone = bool(_NAMES_AND_COLON.match(text, end))
    if opening["brackets"]:
        if is_first:
            return True
        is_closing_tag = opening["brackets"] == "[" and text[end : end + 1] == "]"
        is_addressed = meant is None and bool(_ADDRESS.match(text, end))
        return not is_closing_tag and (name in USAGE or meant == "whisper" or is_addressed)
    if start and text[start - 1].isascii() and text[start - 1].isalnum():  # as in an address, or "and/or"
        return meant == "whisper" and names_someone
    if is_first:
        return meant is not None or names_someone
    if name in USAGE and _starts_a_later_line(opening, text):
        return True
    if meant == "whisper":
        is_only_named = _SENTENCE_GOES_ON.match(text, max(start - 2, 0))
        return not is_only_named or bool(_ADDRESS.match(text, end))
    return meant is None and names_someone and name.isascii() and not text[start - 1].isalnum()


def _starts_a_later_line(opening: re.Match[str], text: str) -> bool:
    start = opening.start()
    return text[start - 1 : start] == "\n" and not (start < 10 and text[:start].isspace())


def _command_at(opening: re.Match[str], text: str, limit: int) -> Command:
    """Read a command that ends by `limit`. Without brackets, it takes all up to there."""
    brackets = len(opening["brackets"] or "")
    end = _past_the_closer(text, opening.start(), limit) if brackets else limit
    rest = text[opening.end() : end].rstrip()
    for _ in range(brackets):
        rest = rest[:-1] if rest.endswith(tuple(_CLOSERS)) else rest
    name, argument = opening["name"], rest.lstrip(":： \t\n").strip()
    return Command(name.lower(), argument, f"/{name}{rest}".strip(), opening.start(), end)


def _past_the_closer(text: str, start: int, limit: int) -> int:
    """The last bracket that closes nothing else ends a command, so that a smiley cannot cut a secret short."""
    depth, end, closed = 0, limit, False
    for bracket in _BRACKET.finditer(text, start, limit):
        if bracket[0] not in _CLOSERS:
            depth += 1
        elif depth == 0 or (depth == 1 and not closed):
            depth, end, closed = 0, bracket.end(), True
        else:
            depth -= 1
    return end


def _addressed(chat: "ChatInfo", whisper: Command) -> tuple[frozenset[str], str]:
    if whisper.name != "whisper":
        raise InvalidInput(
            f"There is no command /{whisper.name}, so nothing was sent. Did you mean /whisper?"
        )
    parts = _ADDRESSED.fullmatch(whisper.argument)
    if not (parts and (names := listed_names(parts[1])) and parts[2].strip()):
        raise InvalidInput("Nobody heard that whisper. Write it like this: /whisper Mira: I have the key.")
    if find_commands(parts[2]) and not is_for_storykeeper(parts[2]):
        raise InvalidInput("Nobody heard that whisper. Send the command inside it as a whisper of its own.")
    listeners = [chat.find(name) for name in names]
    if not all(listeners):  # the error does not quote the name, which may be the start of the secret
        cast = ", ".join(member.name for member in chat.characters)
        raise InvalidInput(f"Nobody heard that whisper. Before its colon, name some of: {cast}.")
    return frozenset(member.id for member in listeners if member), parts[2].strip()
