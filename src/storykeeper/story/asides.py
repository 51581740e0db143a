"""Telling what the user says as themselves from what their character says and does."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from storykeeper.story.facts import MAX_FACT

MAX_READ = 6_000  # characters at each end of a message

# "marked" is plainly out of character. Brackets may hold a character's thought, and bare text narration.
AsideKind = Literal["marked", "bracketed", "bare"]

# Not \b, which Python places inside a Hindi word, at its vowel signs.
_OOC = r"(?:o\.?o\.?c\.?|out[ -]of[ -]character|a/n|hrp|оос|ओओसी|किरदार से बाहर)(?![\w\u0900-\u0963])"
_HEADING = (
    r"(?:(?:(?:author'?s|side|style|gm|dm|system) ?)?note(?: to (?:the )?\w+)?"
    r"|correction|edit|fix|meta|retcon|p\.?s\.?|नोट|सुधार)"
)
_LABEL = rf"(?:{_OOC}|{_HEADING}(?= ?:))"
# Every repeat that may fail is bounded, so that no text takes quadratic time.
_INSIDE = r"[^\n]{1,600}?"
_SURE_MARKINGS = (
    rf"\({{2,4}}({_INSIDE})\){{2,4}}",
    rf"（{{2,4}}({_INSIDE})）{{2,4}}",
    rf"[（【] ?{_LABEL}([^）】]+)[）】]?",
    r"\[\[((?:[^\s\]]{1,60} ){3}[^\n]{1,600}?)\]\]",  # a few words may be an item's name
    r"\{\{(?! ?(?:char|user) ?\}\})([^\n}]{1,600})\}\}",
    rf"<ooc>({_INSIDE})</ooc>",
    rf"[(\[{{<*] ?{_LABEL}:? ?[)\]}}>*]([^\n]+)",  # [ooc] and the rest of the line
    rf"\( ?{_LABEL}((?:[^()]|\([^()]{{0,200}}\))+)\)?",
    rf"[\[{{<] ?{_LABEL}([^\]}}>]+)[\]}}>]?",
    rf"(?:^[ *]{{0,3}}(?:(?=o\.?o\.?c){_OOC}|//)|(?<![^\s*/-]){_OOC}(?= ?[:：–—-])|(?<=[.!?*\"”] )//)([^\n]+)",
    r"\(\(([^()]{1,600})\)\)",  # over several lines
    r"(?<!\S)\(\((?=\w)([^\n]+)",  # never closed, and no sad face
)
# The story may have these too, as in "it was out of character for him", or a letter's postscript.
_LIKELY_MARKINGS = (
    rf"\[\[({_INSIDE})\]\]",
    rf"(?<![^\s*/-])(?:{_OOC}|//|\|\|)([^\n]+)",
    rf"(?:^|(?<=[.!?*\"”] )){_HEADING} ?:([^\n]+)",
    r"(?:^(?:off|hj|ot) ?:|(?<=[。！？])//)([^\n]+)",  # as Portuguese, French, German and Chinese players type it
)
_SURELY_MARKED = re.compile("|".join(_SURE_MARKINGS), re.IGNORECASE | re.MULTILINE)
_MARKED = re.compile("|".join([*_SURE_MARKINGS, *_LIKELY_MARKINGS]), re.IGNORECASE | re.MULTILINE)
# Every marking has one of these. Looking for them first spares most messages the search.
_SIGNS = (*"([{<:（【", "//", "||", "ooc", "o.o", "o.c", "character", "a/n", "hrp", "оос", "ओओसी", "बाहर")
_SURE_SIGNS = re.compile(rf"[(\[{{（【]|<ooc|//|{_OOC}|[<*] ?{_HEADING} ?:", re.IGNORECASE)
_BACK_IN_CHARACTER = re.compile(r" B?IC:")
_BRACKETED = re.compile(
    r"[(（【]([^()（）【】\n]+)(?:[)）】]|$)|\[([^\[\]\n]+)\]|(?<!\{)\{([^{}\n]+)\}|<([^<>\n]+ [^<>\n]+)>"
)

_PERFORMANCES = (
    r'["“«„「][^"”»“」\n]*["”»“」]?',
    r"\*{1,3}[^*\n]+\*{1,3}",
    r"(?<!\S)['‘][^\n]{1,400}?[.,!?…]['’]",
    r"^[—–][^\n]*",
)
# Speech and action, unless they stand in brackets, where they are quoted or stressed.
_PERFORMED = re.compile(rf"(?P<kept>\([^()\n]+\)|\[[^\[\]\n]+\])|{'|'.join(_PERFORMANCES)}", re.MULTILINE)
_STRESSED = re.compile(
    r"(?<=\w )[\"“*]{1,3}[\w'’-]+(?: [\w'’-]+){0,2}[\"”*]{1,3}|(?<=\w )[\"“][a-z][\w'’ -]{1,60}[\"”]"
)
_DECORATION = re.compile(r"[\"“”*_](?<!\d\")|(?<!\w)'(?=\w)|(?<=[a-rt-z])'(?!\w)")


@dataclass(frozen=True, slots=True)
class Aside:
    """A stretch of a message that is neither speech nor action, and so may be the user's own remark."""

    text: str
    kind: AsideKind
    written: str  # as it stands in the message
    alone: bool  # the message holds nothing else


def asides(message: str) -> list[Aside]:
    """The parts of a message that may be out of character, the plainly marked ones first."""
    if len(message) > 2 * MAX_READ:
        # Whole lines only, since half a remark says something else.
        start, end = message[:MAX_READ].rpartition("\n")[0], message[-MAX_READ:].partition("\n")[2]
        message = f"{start}\n{end}"
    letters = _letters(message)
    return [
        Aside(plain(written[:MAX_FACT]), kind, written, kind == "marked" or _letters(written) == letters)
        for part, kind in dict.fromkeys(_parts(message))
        if (written := part.strip(" \t\r:：,-—–)/|"))
    ]


def without_asides(text: str, blank: str) -> str:
    """A text of the same length, with `blank` for each character of its plainly marked asides."""
    if len(text) > 2 * MAX_READ:
        start, end = without_asides(text[:MAX_READ], blank), without_asides(text[-MAX_READ:], blank)
        return start + text[MAX_READ:-MAX_READ] + end
    if not any(map(text.lower().__contains__, _SIGNS)):
        return text
    return _MARKED.sub(lambda found: blank * len(found[0]), text)


def without_sure_asides(text: str) -> str:
    """A text without the asides that cannot be part of the story."""
    if len(text) > 2 * MAX_READ:
        start, end = without_sure_asides(text[:MAX_READ]), without_sure_asides(text[-MAX_READ:])
        return start + text[MAX_READ:-MAX_READ] + end
    return _SURELY_MARKED.sub("", text) if _SURE_SIGNS.search(text) else text


def plain(text: str) -> str:
    """A text on one line, with straight apostrophes and no quotation marks or emphasis."""
    straight = unicodedata.normalize("NFC", text).replace("’", "'").replace("‘", "'")
    return " ".join(_DECORATION.sub("", straight).split())


def _parts(message: str) -> Iterator[tuple[str, AsideKind]]:
    for found in _MARKED.finditer(message):
        yield _BACK_IN_CHARACTER.split(found[found.lastindex or 0])[0], "marked"
    rest = _PERFORMED.sub(_unless_performed, _MARKED.sub("\n", message))
    for found in _BRACKETED.finditer(rest):
        yield found[found.lastindex or 0], "bracketed"
    for line in _BRACKETED.sub("\n", rest).splitlines():
        yield line, "bare"


def _unless_performed(found: re.Match[str]) -> str:
    """A few quoted or starred words inside a sentence are only stressed."""
    return found[0] if found["kept"] or _STRESSED.fullmatch(found.string, *found.span()) else "\n"


def _letters(text: str) -> int:
    return sum(map(str.isalpha, text))
