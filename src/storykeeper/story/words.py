"""Turning text into search terms, in any script."""

import re
import threading
import unicodedata
import zlib
from collections.abc import Iterable
from functools import lru_cache
from itertools import groupby, pairwise

import regex
import Stemmer

from storykeeper.story.irregular import BASE_FORMS
from storykeeper.story.text import fold

# Scripts written without spaces (Korean has them, but glues particles to its nouns).
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
# Marks are part of a word: without them दाल and दिल would be the same.
_LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}]--[{_UNSPACED}]]"
_WORD = regex.compile(rf"(?V1)[{_UNSPACED}]+|{_LETTER}+(?:['’]{_LETTER}+)?")
# The same for a text of ASCII, dashes and quotation marks, in a quarter of the time.
_PLAIN_WORD = re.compile(r"[A-Za-z0-9]+(?:['’][A-Za-z0-9]+)?")
_BEYOND_PLAIN = re.compile(r"[^\x00-\x7f\u2010-\u2027]")
_IS_UNSPACED = regex.compile(rf"[{_UNSPACED}]")
_IS_HAN = regex.compile(r"\p{Han}")
_HIRAGANA = regex.compile(r"\p{Hiragana}")
_INVISIBLE = regex.compile(r"[\u00ad\u200c\u200d]")
_LATIN_ACCENT = regex.compile(r"(?<=\p{Latin})\p{M}+")

STOP_WORDS = frozenset(
    """
    a about after again all also am an and any are as at be because been before being both but by can could
    did do does doing don't down during each few for from further had has have having he her here hers herself
    him himself his how i if in into is it its itself just me more most my myself no nor not now of off oh on
    once only or other our ours out over own same she should so some such than that the their theirs them then
    there these they this those through to too under until up us very was we were what when where which while
    who whom why will with would you your yours yourself can't didn't doesn't isn't wasn't won't aren't
    а без бы был была были было быть в вам вас во вот все всё вы где да для до его ее её если есть же за и из
    или им их к как когда кто ли мне меня мы на не нет ни но ну о об он она они оно от по под при с со так там
    те тебе тебя то тут ты у уже что чтобы это этот я
    अब आप इस उस उसका उसकी उसके उसने एक और कब कर कहाँ कहां का कि किया किस की कुछ के को कौन क्या क्यों गया तक तुम तुमने तो
    था थी थे ने नहीं पर भी मुझे में मेरा मेरी मेरे मैं मैंने यह ये रहा रही रहे लिए वह वो से हम हाँ ही हूँ है हैं हो
    的 了 是 在 我 你 他 她 它 们 这 那 有 和 就 也 都 吗 呢 吧 啊 不 个 一 么 什 哪 把 着 私
    """.split()  # noqa: SIM905
)

# At the start of a sentence only the stop words that can be names count, since they have no other term.
_NAME = regex.compile(r"(?<=[\p{L},;] )\p{Lu}\p{Ll}+|\b(?:Will|Can)\b(?! (?:I|you|we|he|she|they|it|the)\b)")
_SCRIPTS = regex.compile(
    r"(?P<ru>\p{Cyrillic})|(?P<hi>\p{Devanagari})|(?P<ar>\p{Arabic})|(?P<el>\p{Greek})|(?P<hy>\p{Armenian})"
    r"|(?P<ta>\p{Tamil})"
)
_ROOT, _ROOT_BYTES = 5, 10  # five letters, or three of a script that writes whole syllables
_STEMMER_CODES = {"nb": "no"}
_stemmers = threading.local()  # a stemmer must not be shared between threads


def words(text: str) -> list[str]:
    """The words of a text as written. A run of an unspaced script counts as one."""
    if _BEYOND_PLAIN.search(text):
        return _WORD.findall(_INVISIBLE.sub("", text))
    return _PLAIN_WORD.findall(text)


@lru_cache(maxsize=200_000)
def stems(word: str, language: str = "en") -> tuple[str, ...]:
    """The forms under which a word is found: none for a stop word, several for an unspaced run.

    `language` chooses the stemmer for Latin letters.
    """
    word = fold(word.replace("I", "ı").replace("İ", "i") if language == "tr" else word).replace("’", "'")
    if language == "tr":  # a name's endings follow an apostrophe
        word = word.partition("'")[0]
    if _IS_UNSPACED.match(word):
        return _characters_and_pairs(word)
    if word in STOP_WORDS or (word := _without_clitic(word)) in STOP_WORDS:
        return ()
    return (_stem(BASE_FORMS.get(word, word) if language == "en" else word, language),)


def _characters_and_pairs(run: str) -> tuple[str, ...]:
    singles = [c for c in run if c not in STOP_WORDS and (len(run) == 1 or _IS_HAN.match(c))]
    pairs = [a + b for a, b in pairwise(run) if a not in STOP_WORDS or b not in STOP_WORDS]
    return (*singles, *pairs)


def _without_clitic(word: str) -> str:
    """Mira's → mira, l'épée → épée; O'Neil stays whole."""
    head, apostrophe, rest = word.partition("'")
    if apostrophe and rest in {"s", "d", "m", "ll", "re", "ve"}:
        return head
    return rest if apostrophe and head in {"l", "d", "qu"} else word


def _stem(word: str, language: str) -> str:
    if not word.isascii():
        language = script.lastgroup or language if (script := _SCRIPTS.match(word)) else language
        word = word.replace("\u0901", "\u0902").replace("\u093c", "")  # Hindi's spelling variants
    if not hasattr(_stemmers, language):
        setattr(_stemmers, language, Stemmer.Stemmer(_STEMMER_CODES.get(language, language)))
    # A language's own stemmer needs its accents. People leave them out, so no term has any.
    stem: str = getattr(_stemmers, language).stemWord(_unaccented(word) if language == "en" else word)
    # One letter is too little to tell words apart.
    return _unaccented(stem if len(stem) > 1 else word)


def _unaccented(word: str) -> str:
    return (
        word
        if word.isascii()
        else _LATIN_ACCENT.sub("", unicodedata.normalize("NFD", word)).replace("ı", "i")
    )


def root(stem: str) -> str:
    """Return the start of a stem, which the forms of a word share. A stemmer leaves "confession" from "confessed"."""
    return stem[:_ROOT].encode()[:_ROOT_BYTES].decode(errors="ignore")


def term(stem: str) -> int:
    return zlib.crc32(stem.encode())


@lru_cache(maxsize=200_000)
def word_terms(word: str, language: str = "en") -> tuple[int, ...]:
    return tuple(map(term, stems(word, language)))


def terms(text: str, language: str = "en") -> list[int]:
    """The search terms of a text, in order: a hash of each stem."""
    return [found for word in words(text) for found in word_terms(word, language)]


def name_term(word: str) -> int:
    """The term that a word has as a name, which tells Hope from hope."""
    return term("^" + fold(word).replace("’", "'").partition("'")[0])


def name_terms(text: str) -> list[int]:
    """The terms of a text's names: the words that are capitalised inside a sentence."""
    return [name_term(name) for name in _NAME.findall(text)]


@lru_cache(maxsize=8_192)
def term_set(text: str) -> frozenset[int]:
    """For a text that every prompt reads again, such as a fact or a recap."""
    return frozenset(terms(text))


def is_unspaced(character: str) -> bool:
    return bool(_IS_UNSPACED.match(character))


def is_fragment(stem: str) -> bool:
    """Whether a stem is a piece of unspaced text too small or grammatical to carry a subject alone."""
    return bool(_IS_UNSPACED.match(stem)) and (
        len(stem) == 1 or bool(_HIRAGANA.search(stem)) or any(c in STOP_WORDS for c in stem)
    )


def any_phrase(phrases: Iterable[str]) -> str:
    """A pattern for any of these whole phrases, the longest first. With none, it matches nothing."""
    # Phrases share their edges, which take far longer to compile and to try than the letters do.
    groups = groupby(sorted(phrases, key=len, reverse=True), _edges)
    choices = (f"{before}(?:{'|'.join(map(regex.escape, own))}){after}" for (before, after), own in groups)
    return f"(?:{'|'.join(choices) or '(?!)'})"


def whole_phrase(phrase: str) -> str:
    """A pattern for a phrase that is not part of a longer word."""
    before, after = _edges(phrase)
    return f"{before}{regex.escape(phrase)}{after}"


def _edges(phrase: str) -> tuple[str, str]:
    """What must not come before and after a phrase. Unspaced scripts have no edges to check."""
    edge = rf"(?![{_UNSPACED}])[\p{{L}}\p{{M}}\p{{N}}]"
    return (
        "" if _IS_UNSPACED.match(phrase[:1]) else f"(?<!{edge})",
        "" if _IS_UNSPACED.match(phrase[-1:]) else f"(?!{edge})",
    )
