"""What of a message is story. The index, excerpts, summaries and scenes all read messages through this module."""

import re
from functools import lru_cache

from storykeeper.story.asides import without_sure_asides
from storykeeper.story.html import html_blocks
from storykeeper.story.messages import Message, Role, Version, documents, without_pictures
from storykeeper.story.panels import without_panels
from storykeeper.story.reasoning import without_reasoning

# Whatever is not story has one of these.
_SIGNS = re.compile(
    r"[<\[(（{`~|◁:：=│•·]|^\s*(?:[-*_#>/]{2}|[^\w\s\"“”'‘*¿¡«—-])|ooc", re.IGNORECASE | re.MULTILINE
)
_COMMENT = re.compile(r"\[\]\(#[^()]{0,2000}\)")  # a link with no text, which Markdown does not show
_LONGEST_CACHED = 8_000  # characters


def story_text(message: Message) -> str:
    """A message's prose and attached documents, without reasoning, pictures, markup, status panels or asides."""
    return story_text_of(message, message.role)


def story_text_of(content: Message | Version, role: Role) -> str:
    """The story text of one version of a message that has this role."""
    read = _prose if len(content.text) > _LONGEST_CACHED else _cached_prose
    prose = read(content.text, role == "user")
    return "\n\n".join([prose, *documents(content)]).strip() if content.attachments else prose


def shown_text(message: Message) -> str:
    """A message as a player sees it, panels and asides included. It may steer memory, but is never quoted by it."""
    return "\n\n".join([shown_prose(message.text, message.role), *documents(message)]).strip()


def shown_prose(text: str, role: Role) -> str:
    """The same of a message's own text, without its documents."""
    text = without_pictures(text if role == "user" else without_reasoning(text))
    return "\n\n".join(block.text.strip() for block in html_blocks(text)).strip()


def _prose(text: str, by_user: bool) -> str:
    if not _SIGNS.search(text):
        return text.strip()
    text = without_pictures(text if by_user else without_reasoning(text))
    blocks = [
        (without_sure_asides(each.text), each.is_boxed)
        for each in html_blocks(_COMMENT.sub("", text.replace("\r\n", "\n")))
    ]
    if by_user:  # who writes no panels, but may well list what their character is and has
        return "\n\n".join(filter(None, (each.strip() for each, _ in blocks)))
    return "\n\n".join(kept for each, is_boxed in blocks for kept in without_panels(each, is_boxed=is_boxed))


_cached_prose = lru_cache(maxsize=2_048)(_prose)  # one prompt quotes a message many times
