"""What the wording of one message says about a change of scene."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from storykeeper.scenes import phrases
from storykeeper.story.asides import without_asides
from storykeeper.story.sentences import sentence_spans
from storykeeper.story.text import fold, spans_between

_ENDING = 160  # characters
_CLAUSE = 20  # characters after a phrase in which "will" or "would" still governs it
_SPEECH = re.compile(
    r'"[^"\n]*"|“[^“”\n]*”|«[^«»\n]*»|「[^「」\n]*」|^— [^\n]*'
    r"|(?<!\w)['‘](?:[^'‘’\n]|['’](?=\w)){1,400}[.,!?]['’](?!\w)",
    re.MULTILINE,
)
_ACTION = re.compile(r"(?<!\*)\*[^*]+\*(?!\*)")
_NARRATION_BREAK = re.compile(
    r"[*\[\]()]|\.\.+"
)  # narration starts afresh after an action, a label or a pause
_WORDS = re.compile(r"\w(?:.*[^\s.!。।])?")  # of a sentence, with its question mark if it has one
_NUMBER = re.compile(r"\d+")
_WORD = re.compile(r"\w+")
_JOINER = re.compile(r"^(?:and so|and then|and|but|so|then|finally|eventually),? ")


@dataclass(frozen=True, slots=True)
class Transition:
    """Narration that moves the story."""

    phrase: str
    clear: bool  # a skip in time or a cut to another place, and no mere hint of one
    late: bool  # most of the message comes before it, and so belongs to the old scene


@dataclass(frozen=True, slots=True)
class Wording:
    turn: Transition | None
    quotes: bool  # it puts speech in quotation marks
    opens_with_action: bool
    time: str  # a word of time in its first sentence, unless that is quoted
    setting: frozenset[str]  # the kinds of place there
    greets: bool
    ending: str

    @property
    def leaves(self) -> bool:
        return bool(phrases.LEAVING.search(self.ending))


def wording(text: str) -> Wording:
    """Read a message's story text for the signs that a scene begins or ends with it."""
    text = without_asides(fold(text), "\n").strip()
    told = _blanked(_SPEECH, text)
    narration = _blanked(_NARRATION_BREAK, told)
    found = [words for span in sentence_spans(narration) if (words := _WORDS.search(narration, *span))]
    opens = found and not told[: found[0].start()].strip("*_")
    opening = found[0][0] if opens and _happens(found[0][0], len(found[0][0])) else ""
    return Wording(
        turn=max(_turns(told, found, quotes=told != text), key=lambda turn: turn.clear, default=None),
        quotes=told != text,
        opens_with_action=text.startswith(("*", "_")),
        time=time[0] if (time := phrases.TIME.search(opening)) else "",
        setting=phrases.PLACES.intersection(_WORD.findall(opening)),
        greets=bool(phrases.GREETING.match(text)),
        ending=text[-_ENDING:],
    )


def narration_of(text: str) -> str | None:
    """Return a text with all but its narration blanked out, or None if it does not mark speech or action."""
    if (told := _blanked(_SPEECH, text)) != text:
        return told
    if not (actions := [action.span() for action in _ACTION.finditer(text)]):
        return None
    spoken = spans_between(actions, len(text))
    pieces = zip(spoken, [*actions, (0, 0)], strict=True)
    return "".join("\n" * (end - start) + text[slice(*action)] for (start, end), action in pieces)


def _turns(told: str, sentences: Iterable[re.Match[str]], quotes: bool) -> Iterator[Transition]:
    # Without quotation marks, what stands beside an *action* is speech, and may be an anecdote.
    actions = [(0, len(told))] if quotes else [action.span() for action in _ACTION.finditer(told)]
    for sentence in sentences:
        at, text = sentence.start(), _JOINER.sub("", sentence[0])
        skip = phrases.SKIP.match(text)
        within = skip or phrases.SKIP_WITHIN.search(text)
        found = within or phrases.MOVE.match(text)
        if found and _happens(text, found.end() + _CLAUSE):
            narrated = any(first <= at < last for first, last in actions)
            heads_a_line = at == 0 or told[at - 1] in "\n[*"
            clear = bool(within and narrated) or bool(skip and (heads_a_line or not actions))
            yield Transition(_NUMBER.sub("", found[0]), clear, late=at > len(told) / 2)


def _happens(sentence: str, up_to: int) -> bool:
    return not phrases.UNREAL.search(sentence, 0, up_to) and not phrases.UNREAL_ENDING.search(sentence)


def _blanked(pattern: re.Pattern[str], text: str) -> str:
    """Of the same length, so that places in the text stay where they were."""
    return pattern.sub(lambda found: "\n" * len(found[0]), text)
