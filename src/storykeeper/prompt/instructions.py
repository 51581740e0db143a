"""The parts of a prompt that come from cards and settings, not from the story."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Literal

from storykeeper.story.cards import Card
from storykeeper.story.cast import Member
from storykeeper.story.chats import ChatInfo, Mode
from storykeeper.story.macros import Macros, called, macros_for
from storykeeper.story.messages import Message
from storykeeper.story.quoting import defused
from storykeeper.story.settings import Marker
from storykeeper.story.text import fill_names
from storykeeper.story.visibility import Reader

Task = Literal["reply", "regenerate", "continue", "draft"]

_ROLES: dict[Mode, str] = {
    "roleplay": "You play {{char}} in an ongoing story with {{user}}. Stay in character, and leave what "
    "{{user}} says and does to them.",
    "conversation": "You are {{char}}, in an ongoing conversation with {{user}}. Write as {{char}} would.",
    "game": "You are {{char}}, running a game for {{user}}. Describe the world, play everyone in it, and "
    "leave the choices of {{user}} to them.",
}
_HONESTY = (
    "Write in the language of the story. If you are asked about something in the past that nothing here "
    "tells you, admit that you do not remember it. Never invent a shared past."
)
_DRAFTING = "You help {{user}} write their side of an ongoing story."


@dataclass(frozen=True)
class Voice:
    """Who the model speaks for in one prompt."""

    chat: ChatInfo
    members: Sequence[Member]
    # Marks what the facts have outdated, in a text that describes the character with this id.
    corrected: Callable[[str, str | None], str] = lambda text, _: text
    # Says who alone witnessed a live message, if the model should be told.
    secrecy_note: Callable[[Message], str] = lambda message: ""
    # What the clock's macros show, if not the chat's start.
    now: datetime | None = None

    @property
    def name(self) -> str:
        return ", ".join(called(member) for member in self.members)

    @cached_property
    def reader(self) -> Reader:
        return Reader(tuple(member.id for member in self.members))

    @cached_property
    def macros(self) -> Macros:
        """For what an author wrote. In a draft, {{char}} is still whoever the user is playing with."""
        drafting = self.reader.ids == (self.chat.user_id,)
        return macros_for(self.chat, self.chat.characters if drafting else self.members, self.now)

    def filled(self, text: str) -> str:
        """Fill in only {{char}} and {{user}}, for memory, which a model may have written."""
        return fill_names(text, char=self.macros.char, user=self.macros.user)

    def from_card(self, member: Member, text: str, original: str = "") -> str:
        """Return a text of a member's card as it is sent."""
        if not text:
            return ""
        macros = self.macros if len(self.members) == 1 else macros_for(self.chat, [member], self.now)
        filled = macros.fill(text, original=original).strip()
        return self.corrected(defused(filled, self.chat.settings.preset), member.id)


def standing_sections(voice: Voice, task: Task, *, user_spoke_last: bool) -> dict[Marker, str]:
    """The sections that come from the cards and settings, by marker."""
    chat, settings = voice.chat, voice.chat.settings
    cards = [(member, member.character.card) for member in voice.members if member.character.card]
    own = _DRAFTING if task == "draft" else settings.instructions or f"{_ROLES[chat.mode]} {_HONESTY}"
    own = voice.macros.fill(own)
    if len(voice.members) == 1 and cards:
        own = voice.from_card(cards[0][0], cards[0][1].system_prompt, own) or own
    closing = [voice.from_card(member, card.post_history_instructions) for member, card in cards]
    persona = voice.macros.fill(settings.persona)
    texts: dict[Marker, Sequence[str]] = {
        "instructions": [own],
        "character": [_profile(voice, card, member) for member, card in cards],
        "persona": [voice.corrected(f"{chat.user.name}: {persona}", chat.user_id)] if persona.strip() else [],
        "examples": [
            voice.from_card(m, re.sub(r"(?i)\s*<START>\s*", "\n\n", card.examples)) for m, card in cards
        ],
        "post_history": [*closing, voice.filled(_turn_instruction(voice, task, user_spoke_last))],
    }
    return {marker: "\n\n".join(filter(None, map(str.strip, parts))) for marker, parts in texts.items()}


def _profile(voice: Voice, card: Card, member: Member) -> str:
    """After a rename, the card and the story still use the old name, which is then an alias."""
    also = ", ".join(member.character.aliases)
    name = f"Name: {called(member)} (also called {also})" if also else f"Name: {called(member)}"
    fields = {"": card.description, "Personality: ": card.personality, "Scenario: ": card.scenario}
    lines = [label + sent for label, text in fields.items() if (sent := voice.from_card(member, text))]
    return "\n".join([defused(name, voice.chat.settings.preset), *lines])


def _turn_instruction(voice: Voice, task: Task, user_spoke_last: bool) -> str:
    if task == "continue":
        return "Continue the last message exactly where it stops, without repeating any of it."
    if task == "draft":
        return "Write the next message of {{user}}, in their voice, and nothing else."
    if len(voice.members) > 1:
        return "Write what comes next for any of {{char}}, starting each one's part with their name."
    is_obvious = user_spoke_last and len(voice.chat.characters) == 1
    return "" if is_obvious else "Write the next reply as {{char}} only."
