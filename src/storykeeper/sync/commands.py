"""Carrying out the commands among a front end's messages, each as of the moment at which it was typed."""

from collections.abc import Collection, Iterator, Sequence

from storykeeper.errors import Ambiguous, InvalidInput, NotFound
from storykeeper.facts import editing as fact_editing
from storykeeper.facts.saving import Ledger
from storykeeper.history import writing
from storykeeper.replies.commands import answer, range_and_names
from storykeeper.scenes import editing as scene_editing
from storykeeper.store import chats, messages
from storykeeper.store.database import Db
from storykeeper.story.chats import ChatInfo
from storykeeper.story.commands import Command, whole_command
from storykeeper.story.mirror import Line
from storykeeper.story.plurals import counted
from storykeeper.sync.listing import Listing
from storykeeper.sync.storing import Outcome

_CHANGING = ("hide", "unhide", "scene", "undo")


def obey(db: Db, listing: Listing, outcome: Outcome, obeyed_before: Collection[int]) -> Iterator[str]:
    """Carry out what was just typed or was missed in play, and say what came of it. Other history reruns nothing.

    `obeyed_before` are the places of messages that a branch has from its parent.
    """
    if not (done := outcome.ingested):
        return
    chat, passed_over = chats.load(db, done.chat_id), 0
    for at, place in enumerate(outcome.places):
        content, is_typed = listing.contents.get(place), at in done.typed
        if not (content and content.role == "user" and (is_typed or place in outcome.added)):
            continue
        if place in obeyed_before:
            continue
        command, is_due = whole_command(content.text), is_typed or outcome.is_in_play
        if at in done.incoming and done.incoming[at].complaint:
            if is_due:
                yield done.incoming[at].complaint
        elif command and command.name in _CHANGING and not is_due:
            passed_over += 1
        elif command and (command.name in _CHANGING or (is_typed and not command.is_secret)):
            try:
                yield _carry_out(db, chat, command, outcome.lines, place)
            except (InvalidInput, NotFound, Ambiguous) as error:
                yield str(error)
    yield from done.complaints
    if passed_over and len(outcome.added) == len(outcome.places):
        yield (
            f"This chat's history has {counted(passed_over, 'command')} to hide, undo or end a scene. "
            "Those of a chat that is new here are not carried out, so give again any that you need."
        )


def hide(
    db: Db,
    chat: ChatInfo,
    numbers: Sequence[int],
    first: int,
    last: int,
    names: Sequence[str] | None,
    *,
    hidden: bool,
) -> None:
    """Hide a range of places from some characters or all, or stop doing so. `numbers` has each place's message."""
    if not (stored := list(filter(None, numbers[first : last + 1]))):
        raise NotFound(f"The story has no message from #{first} to #{last}.")
    change = writing.hiding if hidden else writing.showing
    for number in stored:
        for record in messages.records(db, chat.id, number, number):
            writing.rewrite(db, chat.id, record, change(record, chat, names))


def _carry_out(db: Db, chat: ChatInfo, command: Command, lines: Sequence[Line], place: int) -> str:
    match command.name:
        case "hide" | "unhide":
            (first, last, names), hidden = range_and_names(command), command.name == "hide"
            hide(db, chat, [line.number for line in lines[:place]], first, last, names, hidden=hidden)
            places = f"#{first}" if first == last else f"#{first}–{last}"
            return f"{'Hidden' if hidden else 'No longer hidden'} from {', '.join(names or ['everyone'])}: {places}."
        case "scene" if not command.argument:
            scene_editing.end(db, chat.id, _number_reached(lines, place))
            return "The scene has ended."
        case "undo":
            fact_id = command.argument or _latest_fact(db, chat.id, lines[place].number)
            return fact_editing.undo(db, chat, fact_id).text
    return answer(db, chat.id, command)


def _number_reached(lines: Sequence[Line], place: int) -> int:
    """A message's own number, or if it was inserted, and so has a later one, that of the message before it."""
    following = min((line.number for line in lines[place:] if line.number), default=0)
    earlier = (line.number for line in reversed(lines[: place + 1]) if 0 < line.number <= following)
    return next(earlier, following)


def _latest_fact(db: Db, chat_id: str, number: int) -> str:
    for fact in reversed(Ledger(db, chat_id).standing().history):
        if fact.chat == chat_id and fact.state == "saved" and fact.number <= number:
            return fact.id
    raise NotFound("This chat has no correction to undo.")
