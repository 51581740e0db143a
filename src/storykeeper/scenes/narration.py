"""What the wording of one message says about a change of scene."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from storykeeper.scenes import phrases
from storykeeper.story.text import fold

_EDGE = 160  # characters at a message's end in which it takes its leave
_SPEECH = re.compile(r'"[^"\n]*"|“[^“”\n]*”|«[^«»\n]*»|「[^「」\n]*」|^[ \t]*— [^\n]*', re.MULTILINE)
_ASIDE = re.compile(r"[(\[]+ ?ooc\b[^()\[\]]*[)\]]*|^ooc\b[^\n]*|```[^`]*```|<[^<>\n]*>", re.MULTILINE)
_ACTION = re.compile(r"(?<!\*)\*[^*]+\*(?!\*)")
_SENTENCE = re.compile(r"\w[^.!?。！？।…\n*\[\]()]*[?？]?")
_JOINER = re.compile(r"(?:and|but|so|then|and so|and then|finally|eventually),? ")


@dataclass(frozen=True, slots=True)
class Turn:
    """Narration that moves the story."""

    phrase: str
    clear: bool  # a skip in time or a cut to another place, and no mere hint of one
    late: bool  # most of the message comes before it, and so belongs to the old scene


@dataclass(frozen=True, slots=True)
class Wording:
    turn: Turn | None
    greets: bool
    leaves: bool
    asks: bool


def wording(text: str) -> Wording:
    text = _blanked(_ASIDE, fold(text)).strip()
    return Wording(
        turn=max(_turns(text), key=lambda turn: turn.clear, default=None),
        greets=bool(phrases.GREETING.match(text)),
        leaves=bool(phrases.LEAVING.search(text, max(0, len(text) - _EDGE))),
        asks=text.rstrip('"”»」*_ ').endswith(("?", "？", "—")),
    )


def _turns(text: str) -> Iterator[Turn]:
    told = _blanked(_SPEECH, text)
    # With no quotation marks, what stands outside asterisks may be speech, such as an anecdote.
    actions = [(0, len(text))] if told != text else [action.span() for action in _ACTION.finditer(text)]
    for place, sentence in enumerate(_SENTENCE.finditer(told)):
        start = joiner.end() if (joiner := _JOINER.match(sentence[0])) else 0
        skip = phrases.SKIP.match(sentence[0], start)
        found = skip or phrases.SKIP_WITHIN.search(sentence[0])
        narrated = any(first <= sentence.start() < last for first, last in actions)
        heads_a_line = place == 0 or told[sentence.start() - 1] in "\n[*"
        clear = bool(found and narrated) or bool(skip and heads_a_line)
        found = found or phrases.MOVE.match(sentence[0], start)
        if found and not phrases.UNREAL.search(sentence[0]):
            yield Turn(found[0], clear, late=sentence.start() > len(text) / 2)


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    return pattern.sub(lambda found: "\n" * len(found[0]), text)
