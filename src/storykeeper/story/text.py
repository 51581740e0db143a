"""Checks and measures for text from users, files and models."""

import hashlib
import math
import re
import unicodedata
from collections.abc import Iterable

from storykeeper.errors import InvalidInput

MAX_TEXT = 2_000_000
MAX_NAME = 200

# Half an emoji, left where a front end cut a reply short, cannot be stored; nor can NUL.
_UNSTORABLE = re.compile("[\ud800-\udfff\x00]")
_NAME_MACRO = re.compile(r"\{\{\s*(char|user)\s*\}\}|<(bot|char|user)>", re.IGNORECASE)


def clean_text(text: str) -> str:
    """Check a caller's text, and replace what cannot be stored."""
    if not isinstance(text, str):
        raise InvalidInput(f"Expected text, not {type(text).__name__}.")
    if len(text) > MAX_TEXT:
        raise InvalidInput(f"A text may have {MAX_TEXT:,} characters; this one has {len(text):,}.")
    return storable(text)


def storable(text: str) -> str:
    return _UNSTORABLE.sub("\ufffd", text)


def clean_name(name: str) -> str:
    """A name on one line, so that it can head a message without forging another."""
    cleaned = " ".join(clean_text(name).split())
    if not 0 < len(cleaned) <= MAX_NAME:
        raise InvalidInput(f"A name needs 1 to {MAX_NAME} characters; this one has {len(cleaned):,}.")
    return cleaned


def fold(text: str) -> str:
    """The form in which two spellings that look alike compare equal."""
    return unicodedata.normalize("NFKC", text).casefold()


def spans_between(spans: Iterable[tuple[int, int]], length: int) -> list[tuple[int, int]]:
    """The stretches of a text before, between and after some spans, which are in order. Some may be empty."""
    edges = [0, *(edge for span in spans for edge in span), length]
    return list(zip(edges[::2], edges[1::2], strict=True))


def fingerprint(*parts: str) -> str:
    return hashlib.blake2b("\x00".join(parts).encode(), digest_size=10).hexdigest()


def estimate_tokens(text: str) -> int:
    """A slightly high guess at a text's tokens.

    Tokenizers spend more on scripts that take more bytes, so each byte past a character's first adds to
    the cost: about 0.27 tokens a Latin letter, 0.64 a Cyrillic one, and 1 in Devanagari or Chinese.
    """
    extra_bytes = 0 if text.isascii() else len(text.encode()) - len(text)
    return math.ceil(len(text) / 3.7 + extra_bytes * 0.37)


def fill_names(text: str, *, char: str, user: str) -> str:
    """Fill in {{char}} and {{user}}, and no other macro, as in a summary or a fact."""
    return _NAME_MACRO.sub(lambda macro: user if (macro[1] or macro[2]).lower() == "user" else char, text)
