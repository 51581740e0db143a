"""Splitting a text into words, and finding a model's quote in it."""

import pytest

from storykeeper.story.quotes import QuotedText
from storykeeper.story.words import words


def test_plain_text_has_the_same_words_beside_another_script():
    text = "“O’Neil’s 2nd-hand rope_ladder… isn't—'mine'” " + "a".join(map(chr, range(0x2010, 0x2028)))
    assert [*words(text), "дом"] == words(f"{text} дом")
    assert words(text)[:5] == ["O’Neil", "s", "2nd", "hand", "rope"]


@pytest.mark.parametrize(
    ("text", "quote", "found"),
    [
        ("“Wait…” *The door slams.*", "the DOOR, slams", "The door slams"),
        ("Die Straße ist leer. Er geht.", "er geht", "Er geht"),
        ("She left the cafe\u0301. Rain fell.", "left the café", "left the cafe\u0301"),
        ("फिर मीरा चली गयी। रात हुई।", "मीरा चली गयी", "मीरा चली गयी"),
        ("비가 왔다. 그는 방을 나갔다.", "방을 나갔다", "방을 나갔다"),
        ("The door slams.", "the window slams", None),
        ("The door slams...", "...", None),
    ],
)
def test_a_quote_is_found_where_it_stands(text, quote, found):
    span = QuotedText(text).find(quote)
    assert (span and text[slice(*span)]) == found
