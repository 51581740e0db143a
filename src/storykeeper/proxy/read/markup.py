"""The text that Storykeeper and a front end pass to each other inside a chat. No provider is sent it."""

import re
from collections.abc import Iterable, Sequence
from functools import partial

from storykeeper.prompt.supplement import SECTION_TITLES
from storykeeper.proxy.read.wire import Json, reworded, role_of, text_of
from storykeeper.story.commands import find_commands
from storykeeper.story.quoting import tag
from storykeeper.story.text import storable

# [storykeeper chat=Harbour; char={{char}}; user={{user}}; type={{lastGenerationType}}]
_MARKER = re.compile(
    r"\[storykeeper:? +(\w+ *=(?:[^\[\]\n]|\[[^\[\]\n]{0,200}\]){0,1000})\]\n?", re.IGNORECASE
)
_NOTE_OPENS = "[OOC Storykeeper: "
_NOTE = re.compile(rf"\n{{0,2}}{re.escape(_NOTE_OPENS)}[^\]\n]*\]?")  # a front end may trim its end
_LABELS_ONLY = re.compile(r"(?:[^:\n]{1,200}:\s*+){0,200}+")
_OUR_SECTIONS = re.compile(
    rf"^<({'|'.join(map(tag, SECTION_TITLES))})>\n(?:(?!<\1>).*\n)*?</\1>$", re.MULTILINE
)


def marked(messages: Sequence[Json]) -> dict[str, str]:
    """The marker's values. Only the front end's own prompt can carry one, and never the story."""
    # For a model with no system role, the prompt is the first message.
    prompts = [each for each in messages if role_of(each) == "system"] or [
        each for each in messages[:1] if role_of(each) == "user"
    ]
    found = (marker for each in prompts for marker in _MARKER.findall(storable(text_of(each))))
    pairs = (pair.partition("=") for marker in found for pair in marker.split(";"))
    # A macro that the front end does not know comes back as it was typed.
    return {name.strip().lower(): value.strip(" \"'") for name, _, value in pairs if "{{" not in value}


def stripped(messages: Sequence[Json]) -> list[Json]:
    """Remove markers and our notes. A reply that was only a note is left empty, and any other such message goes.

    A note can quote a secret, so it is removed wherever a front end has copied it.
    """
    kept = []
    for message in messages:
        is_reply = role_of(message) == "assistant"
        clean = reworded(message, without_notes)
        clean = clean if is_reply else reworded(clean, partial(_MARKER.sub, ""))
        if is_reply and _is_only_a_note(message):
            kept.append(message | {"content": ""})
        elif clean == message or text_of(clean).strip() or clean.get("tool_calls"):
            kept.append(clean)
    return kept


def without_notes(text: str) -> str:
    return _NOTE.sub("", text) if _NOTE_OPENS in text else text


def answerers(messages: Sequence[Json]) -> set[str]:
    """The names under which we have answered since the last real reply or user's turn. "" is no name."""
    names = set[str]()
    for message in reversed(messages):
        if role_of(message) == "assistant" and _is_only_a_note(message):
            labels = [each.strip(": ") for each in _NOTE.sub("\n", text_of(message)).split("\n")]
            names |= set(filter(None, labels)) or {str(message.get("name") or "")}
        elif role_of(message) == "assistant" or (
            role_of(message) == "user" and find_commands(text_of(message))
        ):
            break
    return names


def _is_only_a_note(message: Json) -> bool:
    text = text_of(message)
    return _NOTE_OPENS in text and bool(_LABELS_ONLY.fullmatch(_NOTE.sub("\n", text).strip()))


def without_our_sections(text: str) -> str:
    return _OUR_SECTIONS.sub("", text) if "</" in text else text


def note(sentences: Iterable[str]) -> str:
    text = " ".join(" ".join(sentences).split()).replace("[", "(").replace("]", ")")
    return f"\n\n{_NOTE_OPENS}{text}]" if text else ""
