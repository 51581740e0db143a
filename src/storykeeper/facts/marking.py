"""Marking a value that a correction has outdated, wherever a card, summary or message still states it."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property, lru_cache

import regex

from storykeeper.facts import vocabulary
from storykeeper.facts.attributes import MEASURES, RELATION_TO, facets, names_of
from storykeeper.facts.claims import only_denies, states
from storykeeper.facts.owners import Gender, Voices, gender_in
from storykeeper.facts.standing import Standing, adds_up
from storykeeper.story.chats import ChatInfo
from storykeeper.story.facts import NOTE, Fact, FactKind
from storykeeper.story.messages import Message
from storykeeper.story.names import short_names
from storykeeper.story.quoting import defused
from storykeeper.story.sentences import open_sentence_start
from storykeeper.story.text import fold
from storykeeper.story.words import any_phrase

_LONGEST_MARK = 160  # characters; the list of facts has the whole value
_LONGEST_SENTENCE = 200  # characters


def _any_word(choices: Iterable[str]) -> str:
    return rf"\b(?:{'|'.join(map(regex.escape, sorted(choices, key=len, reverse=True)))})\b"


_WORD = r"[\p{L}\p{M}\d'’-]+"
_COLOUR = _any_word(vocabulary.COLOURS)
_THING = _any_word({*vocabulary.LOOKS, *vocabulary.GARMENTS, "sky", "lips"})
_BREAKS_OFF = r"(?:the|a|an|and|or|in|on|at|to|of|with|under|against|like|as|from|his|her|their|my|your)\b"
_ADJECTIVE = rf"(?!{_BREAKS_OFF}|{_THING}){_WORD},? "
_LINK = r"(?:is|are|was|were|of|named|called|(?:gleam|glow|shin|shone|flash|sparkl|glint|burn)\w*)"
_LABEL_END = r"""["']? ?[:(=–—-] ?["'\[]?"""
_IS = r"(?:\b(?:is|was|am|are|as|being|became)|['’][sm]|[,:;(\[\"]|^|\n|[.!?])"
_UNNAMED = {
    *vocabulary.KINDS,
    *vocabulary.VERBS.values(),
    *MEASURES,
    "age",
    "height",
    "surname",
    "value",
    NOTE,
}
_PASSING_THROUGH = r"visit|sail|travel|trip\b|journey|went\b|go(?:es|ing)?\b|been to|flew|rode\b|arriv"
_ONLY_NEAR = {"hometown": _PASSING_THROUGH, "home": rf"{_PASSING_THROUGH}|grew up|born|raised"}
_LETTERS = regex.compile(r"\w+")
_YEARS = regex.compile(r"(?i)[ -](?:years?(?:[ -]old)?|y/?o|साल(?: क[ाीे])?)$")
_DENIAL = regex.compile(
    r"(?i)(?:\bnot?|n['’]t|never|no longer|instead of) (?:(?:ha(?:ve|s|d)|lives? in) )?(?:an? |any )?$"
)
_DENIAL_AFTER = regex.compile(r"(?: में)? नहीं")
_CLAUSE_END = regex.compile(r"[.!?,;।。\n\"”*)\]]|$")
# A bare "it's 18" is as likely a roll of the dice.
_PRESENT_AGE = regex.compile(
    r"(?:\b(?:is|am)|['’][sm]|,) (\d{1,3}) years old\b|\b(\d{1,3})-year-old|\bage: (\d{1,3})\b"
)
_HANDS = regex.compile(r"\b((?:left|right)[ -]handed)")
_LENGTH = regex.compile(f"({_any_word(vocabulary.LENGTHS)})")
_WITHDRAWN = " [Since withdrawn]"
_REFERS_BACK = regex.compile(r"(?i)\b(?:he|his|she|her|its?|they|their)\b")


def _goes_unnamed(attribute: str) -> bool:
    """Whether a text may state a value without naming its attribute: "a mage", "from Seville"."""
    return attribute in _UNNAMED or attribute.startswith("relation") or attribute.endswith("name")


def _forms(attribute: str, value: str) -> list[str]:
    """The ways in which a text gives an attribute a value."""
    name = any_phrase(names_of(attribute))
    if attribute == "age":
        return [rf"{value}(?=[ -](?:year|y/?o\b|साल))", rf"(?<=(?:{_IS}|\baged?|turned) ?){value}(?! ?\w)"]
    if attribute in vocabulary.KINDS:
        return [
            rf"(?<=(?:{_IS}|{name} of) ?(?:an? |the )?(?:{_ADJECTIVE}){{0,3}}){value}",  # she is a young mage
            rf"{value}(?= (?:है|हूँ|हैं|था|थी|(?-i:\p{{Lu}})))",  # Lieutenant Vesna
        ]
    if signs := _ONLY_NEAR.get(attribute):  # she may visit a town where she does not live
        return [rf"(?<!\b(?:{signs})\w* (?:{_WORD} )?){value}(?! (?:घूमने|गई|गया|गए))"]
    # A match starts at the words that say whose it is, or the value would seem to be theirs.
    if attribute.startswith(RELATION_TO):
        return [rf"(?:(?:{regex.escape(attribute.removeprefix(RELATION_TO))}['’]s|your) )?{value}"]
    if attribute.endswith("'s name"):
        return [rf"(?:{name} (?:is|was) )?{value}"]
    if _goes_unnamed(attribute):
        return [value]
    return [
        rf"{value}(?:-\w+)?,? (?:{_ADJECTIVE}){{0,2}}{name}",  # blue, piercing eyes
        rf"{value}-{regex.escape(attribute.removesuffix('s'))}e?d\b",  # blue-eyed
        rf"{name}(?:[ _]colou?r)?(?:{_LABEL_END}| {_LINK} | (?=\p{{Devanagari}}))"  # eyes are a pale blue
        rf"(?:an? |as |the )?(?:{_ADJECTIVE}(?:and )?){{0,3}}?{value}(?! {_THING}| from | with tears)",
        rf"{name}, (?:an? )?(?:{_ADJECTIVE}){{0,2}}?{value}(?! (?!and |as |like )\w)",  # eyes, blue as ice
        rf"{name} (?:{_WORD} ){{0,2}}?(?:on|across|over|above) "  # a scar on her left cheek
        rf"(?:{_WORD} ){{0,2}}?(?!{_COLOUR}){value}",
    ]


@lru_cache(maxsize=256)
def _statement(
    attribute: str, relative: str, values: tuple[str, ...], any_colour: bool
) -> regex.Pattern[str]:
    value = f"(?P<value>{any_phrase(values)}|{_COLOUR if any_colour else '(?!)'})"
    forms = [rf"\b{relative},? (?:{_WORD} ){{0,4}}?{value}"] if relative else _forms(attribute, value)
    return regex.compile("|".join(forms), regex.IGNORECASE)


def _other_values(fact: Fact) -> regex.Pattern[str] | None:
    """What finds the values that a fact rules out, though nobody has named them as wrong."""
    if fact.attribute in ("hair", "beard") and "length" in facets(fact.value):
        return _LENGTH
    is_a_number = fact.attribute == "age" and _YEARS.sub("", fact.value).isdecimal()
    return _PRESENT_AGE if is_a_number else _HANDS if _HANDS.fullmatch(fold(fact.value)) else None


class _Outdating:
    """A fact in force, and what it has made untrue."""

    def __init__(self, fact: Fact, standing: Standing) -> None:
        self.fact, self.subject = fact, fact.about[1]
        denial = only_denies(fact)  # which rules out no value but the one that it names
        old = [fact.wrong] if denial else standing.old_values(fact)
        old = [_YEARS.sub("", value) for value in old] if fact.attribute == "age" else old
        self.values = {fold(value): value for value in old}
        # Told that her eyes are green, we know that any other colour is wrong, said or not.
        visible = not _goes_unnamed(fact.attribute) and not adds_up(fact)
        self.any_colour = visible and "colour" in facets(fact.value) and not denial
        self.others, self._standing = None if denial else _other_values(fact), standing
        opening = fold(fact.value).partition(" ")[0]  # "mother is a teacher" says nothing of her daughter
        self._relative = opening if fact.attribute == NOTE and opening in vocabulary.KINDS["relation"] else ""
        names = [fold(name).removesuffix("s") for name in names_of(fact.attribute)]
        self._signs = list(self.values) if _goes_unnamed(fact.attribute) else names

    def mark(self) -> str:
        text = " ".join(self.fact.text.translate(str.maketrans("[]", "()")).split())
        shown = text if len(text) <= _LONGEST_MARK else f"{text[:_LONGEST_MARK]}…"
        return f"{'Now' if self._standing.has_changed(self.fact) else 'Corrected'}: {shown}"

    def statements(self, text: str, folded: str) -> Iterator[regex.Match[str]]:
        """Where a text gives anyone one of the outdated values."""
        values = tuple(value for key, value in self.values.items() if key in folded)
        values += tuple(sorted(self._values_ruled_out(folded).difference(self.values)))
        if self.any_colour:  # each new pattern takes a tenth of a second to compile
            values = tuple(value for value in values if fold(value) not in vocabulary.COLOURS)
        if values or (self.any_colour and not vocabulary.COLOURS.isdisjoint(_LETTERS.findall(folded))):
            pattern = _statement(self.fact.attribute, self._relative, values, self.any_colour)
            for found in pattern.finditer(text):
                start = found.start("value")
                denied = _DENIAL.search(text, max(0, start - 24), start)
                if not (denied or _DENIAL_AFTER.match(text, found.end()) or self._agrees_with(found)):
                    yield found

    def is_mentioned(self, folded: str) -> bool:
        """A cheap test, which spares nearly every fact the making of a pattern."""
        has_subject = bool(self.fact.subject_id) or self.subject in folded
        unnamed = _goes_unnamed(self.fact.attribute) and self._values_ruled_out(folded)
        return has_subject and (any(map(folded.__contains__, self._signs)) or bool(unnamed))

    def _values_ruled_out(self, folded: str) -> set[str]:
        found = (match[match.lastindex or 0] for match in self.others.finditer(folded)) if self.others else ()
        return {value for value in found if not states(self.fact.value, value)}

    def _agrees_with(self, found: regex.Match[str]) -> bool:
        """Of "pale green" eyes, "green" is true too, unless that is what was corrected."""
        partly = states(self.fact.value, found["value"]) and fold(found["value"]) not in self.values
        return partly or states(found[0], self.fact.value)

    def is_meant(self, found: regex.Match[str], voices: Voices) -> bool:
        text = found.string
        if not self.subject:
            return True
        if named := voices.named_at(text, found.end()):
            return named == self.subject
        if not self.fact.subject_id:  # a place or a passer-by is soon left behind
            before = text[max(0, found.start() - _LONGEST_SENTENCE) : found.start()]
            sentence = before[open_sentence_start(before) :]
            if self.subject not in fold(sentence) and not _REFERS_BACK.search(sentence):
                return False
        return voices.owner(text, found.start()) == self.subject


@lru_cache(maxsize=32)
def _corrections_in(standing: Standing) -> list[_Outdating]:
    corrections = (_Outdating(fact, standing) for fact in standing.current if fact.kind == FactKind.FACT)
    return [each for each in corrections if each.values or each.any_colour or each.others]


class CorrectionMarker:
    """Marks texts for one reader, with the facts that this reader knows."""

    def __init__(self, standing: Standing, chat: ChatInfo) -> None:
        self._corrections = _corrections_in(standing)
        self._withdrawn = standing.withdrawn_wordings()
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
        touched = (each for each in self._corrections if each.is_mentioned(folded))
        stated = [(each, found) for each in touched for found in each.statements(text, folded)]
        if not stated:
            return text
        keys = {name: key for name, key in self._keys.items() if name in folded}
        voices = replace(voices, keys=keys, genders=self._genders)
        marks = {
            (next(_CLAUSE_END.finditer(text, found.end())).start(), each.mark())
            for each, found in stated
            if each.is_meant(found, voices)
        }
        for end, mark in sorted(marks, reverse=True):
            text = f"{text[:end]} [{defused(mark, self._chat.settings.preset)}]{text[end:]}"
        return text

    @cached_property
    def _keys(self) -> dict[str, str]:
        """Every name that a text may use, with whom it means."""
        people = self._chat.people
        return {
            **{c.subject: c.subject for c in self._corrections if c.subject and not c.fact.subject_id},
            **{part: member.id for part, member in short_names(people).items()},
            **{fold(name): member.id for member in people for name in member.character.names},
        }

    @cached_property
    def _genders(self) -> dict[str, Gender | None]:
        cards = {m.id: m.character.card.description for m in self._chat.members if m.character.card}
        descriptions = cards | {self._chat.user_id: self._chat.settings.persona}
        return {key: gender_in(text) for key, text in descriptions.items()}
