"""Carrying out the commands that the player has just typed."""

from collections.abc import Iterator

from storykeeper.engine import Engine
from storykeeper.errors import Error
from storykeeper.proxy.ingest.following import Followed
from storykeeper.replies.commands import carry_out
from storykeeper.story.commands import whole_command

_ALREADY_DONE = "That command has been answered already."
_ONLY_READING = ("facts", "help")


def is_only_a_command(followed: Followed, answerers: set[str]) -> bool:
    """Whether a request needs no model. `answerers` are those under whose names its command was answered."""
    turns, reading = followed.match.turns, followed.reading
    newest = [place for place, turn in enumerate(turns) if turn.place == turns[-1].place]
    if not (newest and all(_is_a_command(followed, place) for place in newest)):
        return False
    # A group's front end asks each member in turn. Asking one of them again is asking for a real reply.
    return not answerers or (reading.is_group and answerers.isdisjoint({"", reading.character}))


def obey(engine: Engine, followed: Followed, *, is_answered: bool) -> Iterator[str]:
    """Say what each command did, or why it could not. A swipe repeats only one that changes nothing."""
    if not (done := followed.ingested):
        return
    turns, typed = followed.match.turns, done.typed
    if is_answered and len(turns) - 1 not in typed:
        command = whole_command(turns[-1].text)
        if command and command.name in _ONLY_READING:
            typed = [*typed, len(turns) - 1]
        else:
            yield _ALREADY_DONE
    for place in typed:
        if place in done.incoming and done.incoming[place].complaint:
            yield done.incoming[place].complaint
        elif (command := whole_command(turns[place].text)) and not command.is_secret:
            try:
                yield carry_out(engine, done.chat_id, command)
            except Error as error:
                yield str(error)
    yield from done.complaints


def _is_a_command(followed: Followed, place: int) -> bool:
    """A whisper is one only if it was mistyped."""
    turn = followed.match.turns[place]
    if not (turn.by_user and (command := whole_command(turn.text))):
        return False
    if place in followed.incoming:
        return followed.incoming[place].audience.off_record
    return not command.is_secret or followed.match.messages[followed.numbers[place]].audience.off_record
