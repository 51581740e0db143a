"""Who missed which messages: each decision in the transcript, and changing it."""

from dataclasses import dataclass
from functools import partial

from nicegui import ui

from storykeeper import Message, PresenceDecision
from storykeeper.story.ranges import spelled
from storykeeper.web.kit import forms
from storykeeper.web.kit.actions import button, doing
from storykeeper.web.kit.dialogs import form_dialog
from storykeeper.web.kit.elements import box, hint, line
from storykeeper.web.kit.words import clipped
from storykeeper.web.play.view import View

_CHOICES = {"there": "Was there", "missed": "Missed it", "automatic": "Leave it to Storykeeper"}
_PRESENT = {"there": True, "missed": False}


@dataclass(frozen=True, slots=True)
class PresenceNote:
    """A decision, shown above the first of its messages on the page."""

    decision: PresenceDecision


def draw(view: View, decision: PresenceDecision) -> ui.element:
    """Draw a decision with its quote, and a button that reverses it."""
    by_hand = decision.decided_by == "user"
    change = partial(view.chat.presence.set, decision.character, decision.first, decision.last)
    with box("gap presence", data_icon="person" if decision.cause == "there" else "person_off") as element:
        line(_words(decision))
        label, present = ("Undo", None) if by_hand else ("They were there", True)
        button(label, doing(partial(change, present=present)), style="quiet small")
    return element


def _words(decision: PresenceDecision) -> str:
    name, messages = decision.character, spelled(decision.first, decision.last)
    if decision.decided_by == "user":
        return (
            f"{name} {'was there for' if decision.cause == 'there' else 'missed'} {messages}, as you set it."
        )
    state = f"is {decision.cause} from message {decision.first} on"
    said = f"{name} {state if decision.ongoing else f'was {decision.cause} for {messages}'}"
    quote = f": “{clipped(decision.quote)}”" if decision.quote else "."
    return f"{said}{quote}{' Not checked yet.' if decision.provisional else ''}"


def of_message(view: View, message: Message) -> None:
    """Ask who was there for a message, or for a range that it begins."""

    def save(values: forms.Values) -> None:
        present = _PRESENT.get(values.text("present"))
        view.chat.presence.set(values.text("who"), message.number, values.number("last"), present=present)

    others = {key: name for key, name in view.basics.characters.items() if key != message.speaker_id}
    with form_dialog(f"Who was there for message {message.number}", "Save", save):
        forms.picks("who", "Character", view.basics.characters, list(others)[:1], one=True)
        forms.picks("present", "What happened?", _CHOICES, ["missed"], one=True)
        forms.number("last", "The same up to message", min=message.number)
        hint("Nobody misses their own message or a whisper to them, and what is hidden stays hidden.")
