"""Who "she" is. A pronoun is resolved from the last messages. If they leave a choice, the user is asked."""

import re

from storykeeper.facts.spotting.languages import LANGUAGES
from storykeeper.facts.spotting.statements import HE, ME, MY_CHARACTER, SHE, YOU
from storykeeper.facts.spotting.subjects import RecentLine, Setting, is_name
from storykeeper.story.asides import MAX_READ
from storykeeper.story.cast import Member
from storykeeper.story.words import terms

_SPEECH = re.compile(r'"[^"]*"|“[^“”]*”')
_POSSESSIVE = "|".join(language.grammar.possessive for language in LANGUAGES)
_OPENER = re.compile(rf"\W*(\w+)(?:{_POSSESSIVE}| \w+s\b)")


def meant_by(pronoun: str, setting: Setting, *, said_before: str, clues: str = "") -> list[Member] | str:
    """The members that a pronoun may stand for, or the name of someone outside the cast.

    `said_before` is the user's own text up to the pronoun. `clues` are words of the sentence being corrected.
    """
    characters = setting.chat.characters
    if pronoun in (ME, MY_CHARACTER):
        return [setting.chat.user]
    if pronoun == YOU:
        speakers = [message.speaker_id for message in setting.recent if message.role == "character"]
        return [member for member in characters if member.id in speakers[-1:]] or characters
    possible = [member for member in characters if _may_be(member, pronoun, setting)]
    if named := [member for member in setting.named_in(said_before) if member in possible]:
        return named
    line = setting.line_with(clues) or _last_message(setting)
    return (_subjects_of(line, possible, setting) if line else None) or possible or characters


def may_be_an_outsider(wrong: str, setting: Setting) -> bool:
    """Whether "he" could be someone whom the characters are talking about, and not one of them."""
    if not (last := _last_message(setting)):
        return False
    if speeches := _SPEECH.findall(last.text):
        return any(pronoun_in(each) and set(terms(wrong)) & set(terms(each)) for each in speeches)
    narrated = "*" in last.text or setting.named_in(last.text) or pronoun_in(last.text.partition(" ")[0])
    return not narrated


def pronoun_in(text: str) -> str | None:
    return next((pronoun for pronoun in (HE, SHE) if _uses(pronoun, text)), None)


def owner_of(thing: str, setting: Setting) -> Member | None:
    """Whose "the cat" is, if the story has just called it someone's, or placed it on them."""
    line = setting.line_with(thing)
    if not line or not thing.islower():
        return None
    whose, it = rf"\b(?:(\w+)(?:{_POSSESSIVE})|his|her) ", rf"{re.escape(thing)}\b"
    found = re.search(rf"{whose}(?:\w+ )?{it}", line.text) or re.search(f"{it} on {whose}", line.text)
    if not found:
        return None
    owners = [setting.member(found[1])] if found[1] else setting.named_in(line.text)
    return owners[0] if len(owners) == 1 else None


def _last_message(setting: Setting) -> RecentLine | None:
    theirs = [message for message in setting.recent if message.role != "user"]
    return RecentLine(theirs[-1].text[-MAX_READ:], theirs[-1].speaker_id, frozenset()) if theirs else None


def _subjects_of(line: RecentLine, possible: list[Member], setting: Setting) -> list[Member] | str:
    named = [member for member in setting.named_in(line.text) if member in possible]
    opener = _OPENER.match(_SPEECH.sub("", line.text))
    if not named and opener and is_name(opener[1]) and not setting.member(opener[1]):
        return opener[1]
    owners = [m for m in named if re.search(rf"{re.escape(m.name)}(?:{_POSSESSIVE})", line.text)]
    # In "Mira and Lyra's eyes" the second name owns no more than the first.
    sole_owner = owners if len(owners) == 1 and not re.search(r" (?:and|और) ", line.text) else []
    return sole_owner or named or [member for member in possible if member.id == line.speaker_id]


def _may_be(member: Member, pronoun: str, setting: Setting) -> bool:
    """Only ruled out by a card, or narration of them alone, that keeps to the other pronoun."""
    if pronoun not in (HE, SHE):
        return True
    own = (line.text for line in setting.lines if line.speaker_id == member.id)
    text = _SPEECH.sub("", " ".join(each for each in own if setting.named_in(each) in ([], [member])))
    return _uses(pronoun, text) * 3 >= _uses(HE, text) + _uses(SHE, text)


def _uses(pronoun: str, text: str) -> int:
    return sum(len(language.grammar.pronouns[pronoun].findall(text)) for language in LANGUAGES)
