"""Markdown. HTML in it stays text and pictures become links, so a message runs and fetches nothing."""

import regex
from markdown_it import MarkdownIt
from nicegui import ui

from storykeeper.web.kit.elements import box

_MARKDOWN = MarkdownIt("js-default", {"breaks": True}).disable(["image", "code", "lheading", "reference"])
# CommonMark ends emphasis after punctuation only before a space, which Chinese and Japanese do not use.
_WIDE_MARK = r"[。，、！？…—；：“”「」『』（）～]"
_CRAMPED = regex.compile(rf"(?<={_WIDE_MARK})(?=\*+\w)|(?<=\w\*{{1,3}})(?={_WIDE_MARK})")


def rendered(markdown: str) -> str:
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
