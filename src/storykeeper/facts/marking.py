"""Marking a value that a correction has outdated, wherever a card, summary or message still states it."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, lru_cache
from itertools import islice

import regex

from storykeeper.facts import attributes
from storykeeper.facts.claims import negates, states
from storykeeper.facts.owners import RELATIVE, Gender, Voices, gender_in
from storykeeper.facts.standing import Standing
from storykeeper.story.chats import ChatInfo
from storykeeper.story.facts import NOTE, Fact, FactKind
from storykeeper.story.messages import Message
from storykeeper.story.names import short_names
from storykeeper.story.quoting import defused
from storykeeper.story.sentences import open_sentence_start
from storykeeper.story.text import fold
from storykeeper.story.words import any_phrase, term_set, terms, words

_LONGEST_MARK = 160  # characters; the list of facts has the whole value
_LONGEST_SENTENCE = 200  # characters
_MOST_OLD_VALUES = 20  # of one fact
_WITHDRAWN = " [Since withdrawn]"

_WORD = r"[\p{L}\p{M}\d'’-]+"
_COLOUR = any_phrase(attributes.COLOURS)
_THING = any_phrase({*attributes.LOOKS, "sky", "lips", "cloak", "dress"})
_BREAKS_OFF = r"(?:the|a|an|and|or|in|on|at|to|of|with|under|against|like|as|from|his|her|their|my|your)\b"
_ADJECTIVES = rf"(?:(?!{_BREAKS_OFF}|{_THING}){_WORD},? (?:and )?){{0,3}}?"
_LINK = r"""(?:["']? ?[:(=–—-] ?["'\[]?| (?:is|are|was|were|gleam\w*|glow\w*|shone) | (?=\p{Devanagari}))"""
_IS = r"(?:\b(?:is|was|am|are|as|being|became)|['’][sm]|[,:;(\[\"]|^|\n|[.!?])"
_AN_AGE = (
    r"(?<=(?:\b(?:is|am)|['’][sm]|,) )\d{1,3}(?= years old)|\b\d{1,3}(?=-year-old)|(?<=\bage: )\d{1,3}\b"
)
# Told one value of these, we know that any other is wrong, named or not.
_ALTERNATIVES = {"colour": _COLOUR, "length": any_phrase(attributes.LENGTHS)}
_WITH_FORMS = (*attributes.LOOKS, "age", "home", "occupation", "rank", "species")
_A_ROLE = regex.compile(r"(?:is|am) (?:an?|the) \S+(?: \S+)?")
_PASSING_THROUGH = r"visit|sail|travel|journey|went|go(?:es|ing)?\b|flew|rode|arriv|grew up|born"
_DENIAL = regex.compile(
    r"(?i)(?:\bnot?|n['’]t|never|no longer|instead of) (?:(?:ha(?:ve|s)|lives? in) )?(?:an? )?$"
)
_CLAUSE = regex.compile(r"[^.!?,;।。，！？\n\"”*)\]]+")
_REFERS_BACK = regex.compile(r"(?i)\b(?:he|his|she|her|its?|they|their)\b")


@lru_cache(maxsize=256)
def _statement(attribute: str, values: str) -> regex.Pattern[str]:
    """The ways in which English and Hindi give an attribute one of these values."""
    value, name = f"(?P<value>{values})", any_phrase(attributes.names_of(attribute))
    if attribute in attributes.LOOKS:
        forms = [
            rf"{value}(?:-\w+)?,? {_ADJECTIVES}{name}",  # blue, piercing eyes
            rf"{value}-{attribute.removesuffix('s')}e?d\b",  # blue-eyed
            rf"{name}(?:[ _]colou?r)?{_LINK}(?:an? |as |the )?{_ADJECTIVES}{value}(?! {_THING}| from | with tears)",
            rf"{name}, (?:an? )?{_ADJECTIVES}{value}(?! (?!and |as |like )\w)",  # eyes, blue as ice
        ]
    elif attribute == "age":
        forms = [rf"{value}(?=[ -](?:year|y/?o\b|साल))", rf"(?<=(?:{_IS}|\baged?|turned) ?){value}(?! ?\w)"]
    elif attribute == "home":  # she may visit a town where she does not live
        forms = [rf"(?<!\b(?:{_PASSING_THROUGH})\w* (?:{_WORD} )?){value}"]
    else:  # "she is a young mage" and "Lieutenant Vesna", but not "she hates the mage"
        forms = [
            rf"(?<={_IS} ?(?:an? |the |{_WORD}['’]s )?{_ADJECTIVES}){value}",
            rf"{value}(?= (?:है|(?-i:\p{{Lu}})))",
        ]
    return regex.compile("|".join(forms), regex.IGNORECASE)


class _Outdated:
    """One value that a fact in force has made untrue."""

    def __init__(self, fact: Fact, old: Fact, value: str, mark: str) -> None:
        """`old` is the fact that had the value, or else the one that named it as wrong."""
        self.fact, self.mark = fact, mark
        self.subject, self.is_in_the_cast, self._attribute = old.about[1], bool(old.subject_id), old.attribute
        self._value = regex.sub(r"(?i)^(?:is |am )?(?:an?|the) | years old$", "", value)
        said = term_set(self._value) - term_set(old.subject)
        self._untrue = said - term_set(fact.value) or said
        self._has_forms = old.attribute in _WITH_FORMS or (
            old.attribute == NOTE and _A_ROLE.fullmatch(old.value)
        )
        self._others = "" if old is not fact or negates(fact.value) else _alternatives_to(fact)
        # One common word counts only beside another that shows what it is said of.
        self._matter = term_set(" ".join(attributes.names_of(old.attribute)))
        is_telling = self._value.istitle() or len([word for word in words(self._value) if terms(word)]) > 1
        if old.attribute == NOTE:
            self._matter = term_set(f"{old.value} {fact.value}") - self._untrue - term_set(old.subject)
            is_telling = is_telling or len(self._matter) < 2
        self._stands_alone = is_telling or not old.subject_id or old.attribute.startswith("relation")

    def statements(self, text: str, said: frozenset[int]) -> Iterator[tuple[int, int]]:
        """Where a text, whose terms are `said`, gives anyone this value."""
        is_named = bool(self._untrue) and self._untrue <= said
        if self._attribute in attributes.LOOKS and not (is_named or self._matter & said):
            return
        if self._others or (is_named and self._has_forms):
            # Compiling a pattern takes a while, so there is one for all the colours.
            own = (
                [any_phrase([self._value])]
                if is_named and not regex.fullmatch(self._others, self._value)
                else []
            )
            for found in _statement(self._attribute, "|".join(filter(None, [*own, self._others]))).finditer(
                text
            ):
                value = found["value"]
                is_true = self._agrees(found[0]) or (states(self.fact.value, value) and value != self._value)
                if not (is_true or _is_denied(text, *found.span("value"))):
                    yield found.span()
            return
        for clause in _CLAUSE.finditer(text) if is_named else ():
            in_it = frozenset(terms(clause[0]))
            if self._untrue <= in_it and (self._stands_alone or self._matter & in_it):
                first = next(word for word in words(clause[0]) if self._untrue.intersection(terms(word)))
                start = clause.start() + max(0, clause[0].find(first))
                if not (_is_denied(text, start, start + len(first)) or self._agrees(clause[0])):
                    yield self._with_its_owner(clause, start), start + len(first)

    def _agrees(self, text: str) -> bool:
        """Whether a text gives the right value as well."""
        fact = self.fact
        return fact.about[1] == self.subject and not negates(fact.value) and states(text, fact.value)

    def _with_its_owner(self, clause: regex.Match[str], start: int) -> int:
        """Where a statement starts: at "brother" in "her brother is Tomas", or the name would seem to be his."""
        said = f"{self._attribute} {self.fact.value}"
        owners = regex.finditer(rf"{RELATIVE}|\w+(?=['’]s )", clause.string[clause.start() : start])
        own = (each for each in owners if states(said, each[0]) and not states(self.fact.subject, each[0]))
        return next((clause.start() + each.start() for each in own), start)

    def is_meant(self, text: str, span: tuple[int, int], voices: Voices) -> bool:
        if not self.subject:
            return True
        if named := voices.named_at(text, span[1]):
            return named == self.subject
        if not self.is_in_the_cast:  # a place or a passer-by is soon left behind
            before = text[max(0, span[0] - _LONGEST_SENTENCE) : span[0]]
            sentence = before[open_sentence_start(before) :]
            if self.subject not in fold(sentence) and not _REFERS_BACK.search(sentence):
                return False
        return voices.owner(text, span[0]) == self.subject


def _is_denied(text: str, start: int, end: int) -> bool:
    return bool(_DENIAL.search(text, max(0, start - 24), start)) or text.startswith(" नहीं", end)


def _alternatives_to(fact: Fact) -> str:
    """A pattern for the values that a fact rules out, though nobody has named them as wrong."""
    if fact.attribute in attributes.LOOKS:
        sides = {side for word in words(fact.value) for side in attributes.sides_of(word)}
        return "|".join(pattern for side, pattern in _ALTERNATIVES.items() if side in sides)
    if fact.attribute == "age" and fact.value.isdecimal():
        return _AN_AGE
    return r"\b(?:left|right)[ -]handed" if fact.attribute == "dominant hand" else ""


@lru_cache(maxsize=32)
def _corrections_in(standing: Standing) -> list[_Outdated]:
    found = []
    for fact in (each for each in standing.current if each.kind == FactKind.FACT):
        replaced = [
            old for old in islice(standing.replaced_by(fact), _MOST_OLD_VALUES) if not negates(old.value)
        ]
        untrue = [(old, value) for old in replaced for value in (old.value, old.wrong) if value]
        untrue += [(fact, fact.wrong)] if fact.wrong or _alternatives_to(fact) else []
        if untrue:
            text = " ".join(fact.text.translate(str.maketrans("[]", "()")).split())
            shown = text if len(text) <= _LONGEST_MARK else f"{text[:_LONGEST_MARK]}…"
            mark = f"{'Now' if standing.has_changed(fact) else 'Corrected'}: {shown}"
            found += [
                _Outdated(fact, old, value, mark)
                for old, value in untrue
                if not standing.still_gives(old, value)
            ]
    return found


class CorrectionMarker:
    """Marks texts for one reader, with the facts that this reader knows."""

    def __init__(self, standing: Standing, chat: ChatInfo) -> None:
        self._corrections = _corrections_in(standing)
        self._withdrawn = standing.withdrawn_wordings
        self._chat = chat
        self._messages: dict[tuple[str, str], str] = {}  # fitting a budget marks each many times

    def in_profile(self, text: str, of: str | None) -> str:
        """Mark a card, a persona or a lorebook entry, which describes one character or nobody."""
        return self._marked(text, Voices(of, of, of, describing=of is not None))

    def in_summary(self, text: str) -> str:
        """Mark a text in the third person, which names whomever it is about."""
        return self._marked(text, Voices())

    def in_message(self, text: str, message: Message) -> str:
        """Mark a text from a message, in which "I" is its speaker."""
        if (key := (text, message.speaker_id)) not in self._messages:
            for wording in self._withdrawn if message.role == "user" else ():
                text = text.replace(wording, wording + _WITHDRAWN)
            self._messages[key] = self._marked(text, self._voices_in(message))
        return self._messages[key]

    def _voices_in(self, message: Message) -> Voices:
        chat = self._chat
        if message.role == "character":
            return Voices(message.speaker_id, chat.user_id, message.speaker_id)
        only = cast[0].id if len(cast := chat.characters) == 1 else None
        return Voices(message.speaker_id, only if message.role == "user" else chat.user_id, only)

    def _marked(self, text: str, voices: Voices) -> str:
        """Each mark goes at the end of the clause that states an outdated value."""
        folded = fold(text) if self._corrections else ""
        touched = [each for each in self._corrections if each.is_in_the_cast or each.subject in folded]
        said = term_set(text) if touched else frozenset()
        stated = [(each, span) for each in touched for span in each.statements(text, said)]
        if not stated:
            return text
        keys = {name: key for name, key in self._keys.items() if name in folded}
        voices = replace(voices, keys=keys, genders=self._genders)
        marks = {
            (rest.end() if (rest := _CLAUSE.match(text, span[1])) else span[1], each.mark)
            for each, span in stated
            if each.is_meant(text, span, voices)
        }
        for end, mark in sorted(marks, reverse=True):
            text = f"{text[:end]} [{defused(mark, self._chat.settings.preset)}]{text[end:]}"
        return text

    @cached_property
    def _keys(self) -> dict[str, str]:
        """Every name that a text may use, with whom it means."""
        people = self._chat.people
        return {
            **{c.subject: c.subject for c in self._corrections if c.subject and not c.is_in_the_cast},
            **{part: member.id for part, member in short_names(people).items()},
            **{fold(name): member.id for member in people for name in member.character.names},
        }

    @cached_property
    def _genders(self) -> dict[str, Gender | None]:
        cards = {m.id: m.character.card.description for m in self._chat.members if m.character.card}
        descriptions = cards | {self._chat.user_id: self._chat.settings.persona}
        return {key: gender_in(text) for key, text in descriptions.items()}
