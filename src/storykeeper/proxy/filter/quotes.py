"""Finding a secret by its text, in the parts of a request that are not stored turns."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence

from storykeeper.proxy.read.turns import SHORTEST_QUOTED, TextSpan
from storykeeper.story.commands import find_commands

_WORD = re.compile(r"\S+")
_FIRST_WORDS = 6


def whispers_in(text: str, may_hear: Callable[[str], bool]) -> list[TextSpan]:
    """Where a text has typed whispers that are not for the reader. `may_hear` is given each as it was typed."""
    return [
        (each.start, each.end)
        for each in find_commands(text)
        if each.is_secret and not may_hear(each.written)
    ]


def quotes_in(text: str, secrets: Iterable[str]) -> Iterator[TextSpan]:
    """Where a text repeats any of these secrets, however it is spaced."""
    words: Sequence[re.Match[str]] = ()
    for secret in secrets:
        if len(secret) < SHORTEST_QUOTED:
            continue
        if not all(word in text for word in secret.split(None, _FIRST_WORDS)[:_FIRST_WORDS]):
            continue
        if not words:
            words = list(_WORD.finditer(text))
            flat = " ".join(word[0] for word in words)
            # For each character of the flattened text, where it stands in the original.
            origin = [at for word in words for at in range(word.start(), word.end() + 1)]
        wanted, at = " ".join(secret.split()), -1
        while wanted and (at := flat.find(wanted, at + 1)) >= 0:
            yield origin[at], origin[at + len(wanted) - 1] + 1
