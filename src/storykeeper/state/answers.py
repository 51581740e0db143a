"""What the helper is told about state, and reading its answer. Only an entry that its messages ground is kept."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from storykeeper.story.ids import new_id
from storykeeper.story.state import MAX_ENTRY, Entry
from storykeeper.story.telling_words import telling_terms
from storykeeper.story.text import MAX_NAME, fold
from storykeeper.story.words import terms, words

INSTRUCTION = """\
Then, between <state> and </state>, record what the transcript makes true that could matter weeks later: who has \
what and where things are, injuries and health, debts, promises, rules and plans, relationships, traits, habits, \
likes and fears, backstory, secrets and lies, names, figures, dates and passwords, where people went, open \
questions. A small detail counts if a player would notice its being forgotten. Passing moods and movements do not. \
Write one JSON object a line, or none if nothing is new:
{"about": "…", "text": "…", "quote": "…", "cues": ["…", "…", "…"], "replaces": [], "central": false}
- about: the one person, place or thing that it is mainly about.
- text: one short sentence on one matter. It will be read alone, so use names, exact figures, and no “now” or \
“tomorrow”. Give a claim that may be false as who said it.
- quote: a few consecutive words that show it, copied exactly from the transcript.
- cues: three different situations, of a few words each, in which it should come to mind later.
- replaces: the numbers of the entries in <known> that it makes untrue or out of date. When something known ends or \
changes (a debt is paid, a wound heals, a plan is carried out, a thing changes hands), always write an entry that \
says so, and another for whatever in the old one is still true. Do not repeat a known entry that has not changed.
- central: true only if it would matter in almost any scene.
If one entry of <known> is made untrue by a later one of <known>, add a line such as {"outdated": 3, "by": 9}."""
# Whether or not the tags are there, no line of JSON is left inside a summary.
ANSWER = re.compile(
    r"<state\b[^<>]*>.*?(?:</state\s*>|(?=<recollection\b)|\Z)"
    r"|^[ \t]*(?:```\w*[ \t]*$|\[?[ \t]*\{\s*\"[^{}]*\}[\s,\]]*?$)",
    re.IGNORECASE | re.DOTALL | re.MULTILINE,
)
MOST_ENTRIES, MOST_CUES = 60, 3  # from one request, and for one entry

_Line = TypeVar("_Line", bound=BaseModel)
_OBJECT = re.compile(r"\{(?:[^{}]|\{\{\w+\}\})*\}")
_ELLIPSIS = re.compile(r"\[?(?:…|\.\.\.)\]?")
_SHORTEST_QUOTE = 6  # letters
_LEAST_GIVEN = 0.4  # of an entry's telling words, which its request must have held


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [] if value is None else [value]


class _Written(BaseModel):
    text: str = Field(min_length=1, max_length=MAX_ENTRY)
    quote: str = Field(max_length=MAX_ENTRY)
    about: str | None = None
    cues: Annotated[list[Any], BeforeValidator(_listed)] = []
    replaces: Annotated[list[Any], BeforeValidator(_listed)] = []
    central: Any = False


class _Outdated(BaseModel):
    outdated: int
    by: int


@dataclass(frozen=True, slots=True)
class GroundedEntry:
    """An entry of an answer, with the numbers in the request of those that it replaces."""

    entry: Entry
    replaces: list[int]


def grounded_entries(answer: str, messages: Mapping[int, str], given: str) -> list[GroundedEntry]:
    """Return the entries whose quote is in one of these messages, and whose words come from all that was `given`."""
    letters = {number: _letters(text) for number, text in messages.items()}
    given_terms, found = set(terms(given)), dict[str, GroundedEntry]()
    for written in _lines(answer, _Written):
        text, cites = _one_line(written.text), _holding(written.quote, letters)
        telling, quoted = telling_terms(text), {term for number in cites for term in terms(messages[number])}
        if quoted.isdisjoint(terms(text)) or len(telling & given_terms) < _LEAST_GIVEN * len(telling):
            continue
        cues = tuple(
            filter(None, (_one_line(cue)[:MAX_NAME] for cue in written.cues if isinstance(cue, str)))
        )
        about, quote = _one_line(written.about or "")[:MAX_NAME], _one_line(written.quote)
        entry = Entry(
            new_id(), text, about, cites, quote, cues[:MOST_CUES], written.central in (True, "true")
        )
        numbers = [int(each) for each in map(str, written.replaces) if each.isdecimal() and len(each) < 6]
        offset = _offset(quote, messages[cites[-1]])
        found.setdefault(fold(text), GroundedEntry(replace(entry, offset=offset), numbers))
    return list(found.values())[:MOST_ENTRIES]


def outdated_pairs(answer: str) -> list[tuple[int, int]]:
    """Return the numbers of each known entry that replaces an earlier known one, and of that one."""
    return [(each.by, each.outdated) for each in _lines(answer, _Outdated) if 1 <= each.outdated < each.by]


def _lines(answer: str, kind: type[_Line]) -> Iterator[_Line]:
    """One by one, so that a broken line costs only itself."""
    from json_repair import repair_json

    for block in ANSWER.findall(answer):
        for text in _OBJECT.findall(block)[: 2 * MOST_ENTRIES]:
            try:
                yield kind.model_validate(repair_json(text, return_objects=True))
            except (ValidationError, ValueError, RecursionError):
                continue


def _holding(quote: str, letters: Mapping[int, str]) -> tuple[int, ...]:
    """The messages that hold a quote, or none if any stretch of it is in none."""
    stretches = [each for each in map(_letters, _ELLIPSIS.split(quote)) if each]
    if max((len(each.encode()) for each in stretches), default=0) < _SHORTEST_QUOTE:
        return ()
    if whole := [number for number, text in letters.items() if all(each in text for each in stretches)]:
        return (whole[0],)
    holders = [next((number for number, text in letters.items() if each in text), 0) for each in stretches]
    return tuple(sorted(set(holders))) if all(holders) else ()


def _offset(quote: str, text: str) -> int:
    """The middle of a quote's last stretch, going by its share of the text's letters."""
    letters, last = _letters(text), next(filter(None, map(_letters, reversed(_ELLIPSIS.split(quote)))))
    return (max(letters.find(last), 0) + len(last) // 2) * len(text) // len(letters)


def _letters(text: str) -> str:
    """Models straighten quotation marks and drop asterisks as they copy."""
    return "".join(filter(str.isalnum, "".join(words(fold(text)))))


def _one_line(text: str) -> str:
    return " ".join(text.split())
