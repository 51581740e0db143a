"""Marking a value that a correction has outdated, wherever a card or an old message still states it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import regex

from storykeeper.facts import vocabulary
from storykeeper.facts.attributes import facets, names_of, states
from storykeeper.facts.owners import Voices
from storykeeper.facts.standing import Standing
from storykeeper.story.chats import ChatInfo
from storykeeper.story.facts import NOTE, Fact, FactKind, Scope
from storykeeper.story.messages import Message
from storykeeper.story.text import fold
from storykeeper.story.words import whole_phrase

_WORD = r"[\p{L}\p{M}\d'’-]+"
_BREAKS_OFF = r"(?:the|a|an|and|or|in|on|at|to|of|with|under|against|like|as|from|his|her|their|my|your)\b"
_ADJECTIVE = rf"(?!{_BREAKS_OFF}){_WORD},? "
_LINK = r"(?:is|are|was|were|of|named|called|(?:gleam|glow|shin|shone|flash|sparkl|glint|burn)\w*)"
# Attributes that a text states without naming them: "a mage", "from Seville".
_UNNAMED = {*vocabulary.KINDS, *vocabulary.VERBS.values(), "age", "height", "surname", NOTE}
_IS = r"(?:\b(?:is|was|am|are|as|being|became)|['’][sm]|[,:;(\[]|^|\n|[.!?])"
_CLAUSE_END = regex.compile(r"[.!?,;।\n\"”*)]|$")


@dataclass(frozen=True)
class _Outdated:
    fact: Fact
    values: Sequence[str]

    @property
    def mark(self) -> str:
        # After a change, or outside its scene, the old value was true at the time.
        passing = self.fact.change or self.fact.scope in (Scope.ARC, Scope.SCENE)
        return f" [{'Now' if passing else 'Corrected'}: {self.fact.text}]"

    @cached_property
    def _pattern(self) -> regex.Pattern[str]:
        fact, stated = self.fact, _any_of(self.values)
        # Told that her eyes are green, we know that any other colour is wrong, said or not.
        others = (
            vocabulary.COLOURS if "colour" in facets(fact.value) and fact.attribute not in _UNNAMED else ()
        )
        value = _any_of([*self.values, *(colour for colour in others if not states(fact.value, colour))])
        attribute = _any_of(names_of(fact.attribute))
        forms = [
            rf"(?P<value>{value})(?:-\w+)?,? (?:{_ADJECTIVE}){{0,2}}{attribute}",
            rf"(?P<value>{value})-{regex.escape(fact.attribute.removesuffix('s'))}e?d\b",
            rf"{attribute}(?: colou?r)?(?:[,:(] ?| ?{_LINK} | (?=\p{{Devanagari}}))(?:an? )?(?:{_ADJECTIVE}){{0,3}}?(?P<value>{value})",
        ]
        if fact.attribute in vocabulary.KINDS:
            forms.append(rf"(?<={_IS} ?(?:an? |the )?(?:{_ADJECTIVE}){{0,3}})(?P<value>{stated})")
            forms.append(rf"(?P<value>{stated})(?= (?:है|हूँ|हैं|था|थी))")
        elif (
            fact.attribute in _UNNAMED
            or fact.attribute.startswith("relation")
            or fact.attribute.endswith("name")
        ):
            forms.append(rf"(?P<value>{stated})")
        else:
            forms.append(
                rf"{attribute} (?:{_WORD} ){{0,2}}?(?:on|across|over|above) (?:{_WORD} ){{0,2}}?(?P<value>{stated})"
            )
        return regex.compile("|".join(forms), regex.IGNORECASE)

    def places(self, text: str, folded: str, voices: Voices) -> Iterator[int]:
        """Where a mark belongs: at the end of each clause that gives this subject an outdated value."""
        clues = (*self.values, *(name.removesuffix("s") for name in names_of(self.fact.attribute)))
        if not any(fold(clue) in folded for clue in clues):
            return
        for found in self._pattern.finditer(text):
            clause_end = _CLAUSE_END.search(text, found.end())
            end = clause_end.start() if clause_end else len(text)
            denied = regex.search(
                r"(?i)(\bnot|n't|never|instead of) (an? )?$",
                text[max(0, found.start("value") - 16) : found.start("value")],
            )
            if (
                not denied
                and not states(found[0], self.fact.value)
                and self._is_about_subject(text, found, voices)
            ):
                yield end

    def _is_about_subject(self, text: str, found: regex.Match[str], voices: Voices) -> bool:
        subject = self.fact.about[1]
        # A title comes before its name: "Lieutenant Vesna".
        named_next = [
            key
            for key, names in voices.names.items()
            if text[found.end() :].lstrip().startswith(tuple(names))
        ]
        if named_next or self.fact.subject_id:
            return subject in named_next if named_next else subject == voices.owner(text, found.start())
        sentence = regex.split(r"[.!?।\n]", text[max(0, found.start() - 200) : found.start()])[-1]
        return subject in fold(sentence)


def _any_of(phrases: Sequence[str]) -> str:
    return f"(?:{'|'.join(map(whole_phrase, sorted(phrases, key=len, reverse=True))) or '(?!)'})"


class Marker:
    """Marks texts for one reader, with the facts that this reader knows."""

    def __init__(self, standing: Standing, chat: ChatInfo) -> None:
        facts = [fact for fact in standing.current if fact.kind == FactKind.FACT]
        self._outdated = [_Outdated(fact, standing.old_values(fact)) for fact in facts]
        self._chat = chat
        self._names: Mapping[str, Sequence[str]] = {
            member.id: (*member.character.names, *member.name.split()[:1], *member.name.split()[-1:])
            for member in chat.members
            if member.character.kind != "voice"
        }

    def in_profile(self, text: str, of: str | None) -> str:
        """A card, a persona or a lorebook entry, which describes one character or nobody."""
        return self._marked(text, Voices(self._names, of, of, of))

    def in_summary(self, text: str) -> str:
        return self.in_profile(text, None)

    def in_message(self, text: str, message: Message) -> str:
        chat = self._chat
        only = chat.characters[0].id if len(chat.characters) == 1 else None
        if message.role == "character":
            return self._marked(
                text, Voices(self._names, message.speaker_id, chat.user_id, message.speaker_id)
            )
        listener = only if message.role == "user" else chat.user_id
        return self._marked(text, Voices(self._names, message.speaker_id, listener, only))

    def _marked(self, text: str, voices: Voices) -> str:
        folded = fold(text) if self._outdated else ""
        marks = {(end, each.mark) for each in self._outdated for end in each.places(text, folded, voices)}
        for end, mark in sorted(marks, reverse=True):
            text = text[:end] + mark + text[end:]
        return text
