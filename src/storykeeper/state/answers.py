"""What the helper is told about state, and reading its answer. Only an entry that its messages ground is kept."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, TypeVar

from pydantic import BaseModel, BeforeValidator, Field, ValidationError

from storykeeper.story.ids import new_id
from storykeeper.story.quotes import QuotedText, letters
from storykeeper.story.sentences import sentence_spans
from storykeeper.story.state import MAX_ENTRY, Entry
from storykeeper.story.telling_words import telling_stems
from storykeeper.story.text import MAX_NAME, fingerprint, fold
from storykeeper.story.words import root, stems, words

INSTRUCTION = """\
Then, between <state> and </state>, record what the transcript makes true that could matter weeks later: who has \
what and where things are, injuries and health, debts, promises, rules and plans, relationships, traits, habits, \
likes and fears, backstory, secrets and lies, names, figures, dates and passwords, where people went, open \
questions. A small detail counts if a player would notice its being forgotten. Passing moods and movements do not. \
Write one JSON object a line, or just the two tags if nothing is new:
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
    r"|^[ \t]*(?:```\w*[ \t]*$|(?:[-*\[]|\d+[.)])?[ \t]*\{\s*\"[^{}]*\}[\s,\]]*?$)",
    re.IGNORECASE | re.DOTALL | re.MULTILINE,
)
MOST_ENTRIES, MOST_CUES = 60, 3  # from one request, and for one entry

_Line = TypeVar("_Line", bound=BaseModel)
_OBJECT = re.compile(r"\{(?:[^{}]|\{\{\w+\}\})*\}")
_ELLIPSIS = re.compile(r"\[?(?:…|\.\.\.)\]?")
_SHORTEST_QUOTE = 6  # bytes of letters
_MOST_NEW_WORDS, _MOST_NEW_SHARE = 3, 0.7  # of an entry's telling words, those that its request did not hold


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
    """Return the entries whose quote is in one of these messages. `given` is all that the request held."""
    quoted = {number: QuotedText(text) for number, text in messages.items()}
    known = " ".join(stem for word in set(words(given)) for stem in stems(word))
    found: dict[str, GroundedEntry] = {}
    for written in _lines(answer, _Written):
        text, quote = _one_line(written.text), _one_line(written.quote)
        stretches = [each for each in _ELLIPSIS.split(quote) if letters(each)]
        if not (cites := _holding(stretches, quoted)) or _is_invented(text, known):
            continue
        cues = [_one_line(cue)[:MAX_NAME] for cue in written.cues if isinstance(cue, str) and cue.strip()]
        source = quoted[cites[-1]]
        offset = sum(next(filter(None, map(source.find, reversed(stretches))))) // 2
        sentence = next(source.text[start:end] for start, end in sentence_spans(source.text) if end > offset)
        entry = Entry(
            new_id(),
            text,
            _one_line(written.about or "")[:MAX_NAME],
            cites,
            quote,
            tuple(cues[:MOST_CUES]),
            written.central in (True, "true"),
            offset,
            sentence_key(sentence),
        )
        numbers = [int(each) for each in map(str, written.replaces) if each.isdecimal() and len(each) < 6]
        found.setdefault(fold(text), GroundedEntry(entry, numbers))
    return list(found.values())[:MOST_ENTRIES]


def sentence_key(sentence: str) -> str:
    """Return the fingerprint of a sentence, which a change of punctuation leaves as it is."""
    return fingerprint(letters(sentence))


def _is_invented(text: str, known: str) -> bool:
    """An entry may put a thing in other words, as "pregnant" for "having a baby", but not a whole new story."""
    telling = set(map(root, telling_stems(text)))
    return sum(each not in known for each in telling) > max(_MOST_NEW_WORDS, _MOST_NEW_SHARE * len(telling))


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


def _holding(stretches: Sequence[str], messages: Mapping[int, QuotedText]) -> tuple[int, ...]:
    """The messages that hold a quote's stretches, or none if any stretch is in none."""
    if all(len("".join(filter(str.isalnum, each)).encode()) < _SHORTEST_QUOTE for each in stretches):
        return ()
    if whole := next((n for n, text in messages.items() if all(map(text.holds, stretches))), 0):
        return (whole,)
    holders = [next((n for n, text in messages.items() if text.holds(each)), 0) for each in stretches]
    return tuple(sorted(set(holders))) if all(holders) else ()


def _one_line(text: str) -> str:
    return " ".join(text.split())
