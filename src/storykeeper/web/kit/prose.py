"""Markdown. HTML in it stays text and pictures become links, so a message runs and fetches nothing."""

from functools import lru_cache

import regex
from markdown_it import MarkdownIt
from nicegui import ui

from storykeeper.web.kit.elements import box

_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable(["image", "code", "lheading", "reference"])
# CommonMark ends emphasis after punctuation only before a space, which Chinese and Japanese do not use.
_WIDE_MARK = r"[。，、！？…—；：“”「」『』（）～]"
_CRAMPED = regex.compile(rf"(?<={_WIDE_MARK})(?=\*+\w)|(?<=\w\*{{1,3}})(?={_WIDE_MARK})")
# People type prose, so what only looks like Markdown stays as it was typed.
_NOT_MARKUP = regex.compile(
    r"""
    (?:^\ {0,3}(`{3,}|~{3,}).*?(?:^\ {0,3}\1|\Z) | `[^`\n]+`) (*SKIP)(*FAIL)  # code is left alone
    | (?<=^\ {0,3}\d{1,9}) (?=[.)](?:\s|$))  # "1987." is no list, and a list reads well with its typed numbers
    | (?<=^\ {0,3}) (?=>+[^\s>])  # a quotation has a space after its sign
    | (?<=[<>^=;-]_{0,3}) (?=_{1,4}[<>^=;-])  # the mouth of a face such as >_< starts no italics
    """,
    regex.MULTILINE | regex.DOTALL | regex.VERBOSE,
)


@lru_cache(maxsize=512)  # a page's messages are all read again at each change
def rendered(markdown: str) -> str:
    """Render Markdown as HTML for `prose`."""
    markdown = _NOT_MARKUP.sub(r"\\", markdown)
    tokens = _MARKDOWN.parse(_CRAMPED.sub("\N{ZERO WIDTH SPACE}", markdown))
    for block in tokens:
        if block.type == "paragraph_open":
            block.attrSet("dir", "auto")
        for token in block.children or ():
            if token.type == "link_open":
                token.attrs |= {"target": "_blank", "rel": "noopener noreferrer"}
    return str(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def prose(html: str, classes: str = "") -> ui.element:
    """Show what `rendered` made."""
    return box(f"prose {classes}", innerHTML=html)
