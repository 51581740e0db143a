"""Who a correction is about. A pronoun is resolved from the last messages, or not at all."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from storykeeper.facts.attributes import names_of
from storykeeper.facts.spotting.statements import HE, ME, SHE, THEY, YOU, Statement
from storykeeper.story.cast import Member, first_mention
from storykeeper.story.chats import ChatInfo
from storykeeper.story.facts import NOTE
from storykeeper.story.messages import Message
from storykeeper.story.passages import sentences
from storykeeper.story.rarity import rarity
from storykeeper.story.text import fold
from storykeeper.story.words import terms, words

LOOK_BACK = 6  # messages

_GENDERED = {
    HE: re.compile(r"\b(he|his|him|himself)\b|ता है", re.I),
    SHE: re.compile(r"\b(she|her|herself)\b|ती है", re.I),
}
_SPEECH = re.compile(r'"[^"]*"|“[^”]*”')


def is_name(word: str) -> bool:
    return (
        word.istitle()
        and len(word) > 1
        and bool(terms(word))
        and rarity(word) > 0.3
        and not word.endswith(("ly", "ing", "ed"))
    )


@dataclass(frozen=True)
class Setting:
    """What the user could see as they typed."""

    chat: ChatInfo
    recent: Sequence[Message]

    @cached_property
    def _terms(self) -> set[int]:
        cards = (m.character.card.description for m in self.chat.characters if m.character.card)
        return {term for text in (*(m.text for m in self.recent), *cards) for term in terms(text)}

    def has_said(self, phrase: str) -> bool:
        """Whether the last messages or a card use this phrase's main word."""
        return not self._terms.isdisjoint(terms(phrase)[-1:] + terms(phrase)[:1])

    def member(self, name: str) -> Member | None:
        """The member with this name, or the only one with it as part of theirs."""
        people = [member for member in self.chat.members if member.character.kind != "voice"]
        wanted = fold(name).removeprefix("the ")
        for fits in (
            [m for m in people if wanted in map(fold, m.character.names)],
            [m for m in people if set(wanted.split()) <= set(fold(m.name).split())],
            [m for m in people if wanted.split()[1:] == fold(m.name).split() and name.istitle()],
        ):
            if fits:
                return fits[0] if len(fits) == 1 else None
        return None

    def named_in(self, text: str) -> list[Member]:
        parts = {
            found.id
            for word in words(text)
            if not word.islower() and (found := self.member(word.removesuffix("'s")))
        }
        return [
            m for m in self.chat.characters if m.id in parts or first_mention(m.character, text) is not None
        ]

    def meant_by(self, statement: Statement, said_before: str) -> list[Member] | str:
        """The members that a statement may be about, or the name of someone or something else."""
        subject, characters = statement.subject, self.chat.characters
        if subject == ME:
            return [self.chat.user]
        if subject == YOU:
            return self._last_speaker() or characters
        if subject not in (HE, SHE, THEY):
            return [found] if (found := self.member(subject)) else re.sub("(?i)^the ", "", subject)
        possible = [member for member in characters if self._may_be(member, subject)]
        if named := [member for member in self.named_in(said_before) if member in possible]:
            return named
        clues = set(
            terms(
                " ".join(
                    [statement.wrong, *(names_of(statement.attribute) if statement.attribute != NOTE else ())]
                )
            )
        )
        for message in [m for m in reversed(self.recent) if m.role != "user"]:
            for span in reversed(sentences(message.text)):
                if clues & set(terms(sentence := message.text[span.start : span.end])):
                    return self._about(sentence, message, possible) or possible or characters
        latest = next((m for m in reversed(self.recent) if m.role != "user"), None)
        return (self._about(latest.text, latest, possible) if latest else None) or possible or characters

    def _about(self, text: str, message: Message, possible: Sequence[Member]) -> list[Member] | str:
        named = [member for member in self.named_in(text) if member in possible]
        owners = [m for m in named if re.search(rf"{re.escape(m.name)}(['’]s| क[ाीे])", text)]
        opener = next(iter(words(_SPEECH.sub("", text))), "").removesuffix("'s")
        if (
            not named
            and is_name(opener)
            and re.match(rf"\W*{re.escape(opener)}('s| \w+s\b)", text)
            and not self.member(opener)
        ):
            return opener  # someone outside the cast
        return owners or named or [member for member in possible if member.id == message.speaker_id]

    def _last_speaker(self) -> list[Member]:
        speakers = [message.speaker_id for message in self.recent if message.role == "character"]
        return [member for member in self.chat.characters if member.id in speakers[-1:]]

    def _may_be(self, member: Member, pronoun: str) -> bool:
        """Only ruled out by a card, or narration of them alone, that keeps to the other pronoun."""
        alone = (
            m.text
            for m in self.recent
            if m.speaker_id == member.id and self.named_in(m.text) in ([], [member])
        )
        card = member.character.card
        text = _SPEECH.sub("", " ".join([card.description if card else "", *alone]))
        counts = {each: len(pattern.findall(text)) for each, pattern in _GENDERED.items()}
        return pronoun == THEY or counts[pronoun] * 3 >= sum(counts.values())
