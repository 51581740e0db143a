"""Finding a model's quote in the text that it was copied from."""

import unicodedata
from bisect import bisect_right
from functools import cached_property, lru_cache
from itertools import accumulate


@lru_cache(maxsize=16_384)
def _letters_of(character: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", character).casefold()))


def letters(text: str) -> str:
    """Return just a text's letters and digits. Models straighten quotation marks and drop asterisks as they copy."""
    return "".join(map(_letters_of, text))


class QuotedText:
    """A text in which quotes are found, whatever became of their case, accents, spacing and punctuation."""

    def __init__(self, text: str) -> None:
        self.text, self._letters = text, letters(text)

    def holds(self, quote: str) -> bool:
        """Whether a quote is in the text."""
        return letters(quote) in self._letters

    def find(self, quote: str) -> tuple[int, int] | None:
        """Return where a quote first starts and ends in the text, if it is there."""
        wanted = letters(quote)
        if not wanted or (first := self._letters.find(wanted)) < 0:
            return None
        start, end = (
            bisect_right(self._counts, first),
            bisect_right(self._counts, first + len(wanted) - 1) + 1,
        )
        while end < len(self.text) and unicodedata.category(self.text[end]).startswith("M"):
            end += 1  # the last letter keeps its accent or vowel sign
        return start, end

    @cached_property
    def _counts(self) -> list[int]:
        """How many letters there are up to and including each character."""
        return list(accumulate(map(len, map(_letters_of, self.text))))
