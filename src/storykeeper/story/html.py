"""The text in a message's HTML. Angle brackets that are no tag, as around a telepath's words, stay as they are."""

import re
from html.parser import HTMLParser
from typing import NamedTuple

_ATTRIBUTE = r"""\s++(?:[\w:-]++\s*+=\s*+(?:"[^"<>]*+"|'[^'<>]*+'|[^\s"'<>]++)|open|hidden)"""
_TAG_OR_BRACKET = re.compile(
    rf"(</?(?P<name>[^\W\d][\w:-]*+)(?:{_ATTRIBUTE})*+\s*+/?>|<!--|<!doctype html>)|<", re.I
)
_INLINE = frozenset(
    "a b big code del em font i ins mark q s small span strike strong sub sup tt u".split()  # noqa: SIM905
)
_BREAKS = {"br": "\n", "li": "\n", "tr": "\n", "td": " | ", "th": " | ", "p": "\n\n", "hr": "\n\n", "img": ""}
_INVISIBLE = re.compile(r"display\s*:\s*none")
_UNSHOWN = frozenset(["style", "script", "svg", "head", "template", "ooc", "figcaption"])


class HtmlBlock(NamedTuple):
    text: str
    is_boxed: bool
    """Whether it is the whole of an element, such as a table, that stands outside any other."""


def html_blocks(text: str) -> list[HtmlBlock]:
    """Cut a text into its outermost elements and what lies between them, all without markup."""
    if "<" not in text:
        return [HtmlBlock(text, False)]
    closed = {name.lower() for name in re.findall(r"</([\w:-]++)\s*+>", text)} | _BREAKS.keys() | _UNSHOWN
    last_comment = text.rfind("-->")

    def escaped_unless_a_tag(found: re.Match[str]) -> str:
        if name := found["name"]:
            is_markup = name.lower() in closed or "=" in found[0] or found[0].endswith("/>")
        else:
            is_markup = bool(found[1]) and (found[1] != "<!--" or found.start() < last_comment)
        return found[0] if is_markup else f"&lt;{found[0][1:]}"

    parser = _BlockParser()
    parser.feed(_TAG_OR_BRACKET.sub(escaped_unless_a_tag, text))
    parser.close()
    parser.end_block()
    return parser.blocks


class _BlockParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[HtmlBlock] = []
        self._pieces: list[str] = []
        self._box, self._depth = "", 0  # the outermost element, and how many of its name are open
        self._unshown = ""

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in _UNSHOWN or (tag not in _BREAKS and _INVISIBLE.search(dict(attrs).get("style") or "")):
            self._unshown = self._unshown or tag
        elif tag in _BREAKS:
            self._pieces.append(_BREAKS[tag])
        elif tag not in _INLINE and self._box:
            self._depth += tag == self._box
            self._pieces.append("\n")
        elif tag not in _INLINE:
            self.end_block()
            self._box, self._depth = tag, 1

    def handle_endtag(self, tag: str) -> None:
        if tag == self._unshown:
            self._unshown = ""
        elif tag == self._box and self._depth == 1:
            self.end_block()
        elif tag == "p" or not (tag in _INLINE or tag in _BREAKS):
            self._depth -= tag == self._box
            self._pieces.append(_BREAKS.get(tag, "\n"))

    def handle_data(self, data: str) -> None:
        if not self._unshown:
            self._pieces.append(data)

    def end_block(self) -> None:
        if (text := "".join(self._pieces)).strip():
            self.blocks.append(HtmlBlock(text, bool(self._box)))
        self._pieces, self._box = [], ""
