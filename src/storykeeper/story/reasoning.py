"""A model's reasoning, in the tags that models and presets put around it."""

import re
from collections.abc import Iterator

from storykeeper.story.text import spans_between

# "<inner_thoughts>" is reasoning, but "<battle_plan>" and "<blood_analysis>" are things in the story.
_NAME = (
    r"(?:(?:[a-z]{1,12}[_:-])?(?:think(?:ing)?|thoughts?|reasoning|scratchpad|cot|planning)"
    r"|analysis|plan|reflection)(?:[_-]process)?"
)
OPENS = (
    rf"<{_NAME}(?: \w{{1,20}}=[^<>\n]{{1,60}})?>|(?-i:\[THINK\])|◁think▷"
    r"|<\|(?:begin_of_thought|start_thinking)\|>"
    r"|(?:<\|start\|>assistant)?<\|channel\|?>(?:thought|analysis)(?:<\|message\|>)?"
)
CLOSES = (
    rf"</{_NAME}>|\[/{_NAME}\]|◁/think▷"
    r"|<\|(?:end_of_thought|end_thinking)\|>|<channel\|>"
    r"|(?:<\|end\|>\s{0,4})?(?:<\|start\|>assistant)?<\|channel\|>final<\|message\|>"
)
_FOLDED = rf"<details[^<>]{{0,80}}>\s{{0,9}}<summary[^<>]{{0,80}}>\W{{0,5}}{_NAME}\W{{0,5}}</summary>"
_CLOSES_ALONE = ("</think>", "final<|message|>")  # a block that the model's template has opened
# A line of the story may start with "[Thoughts]", so such a tag counts only once it is closed.
_TAG = re.compile(
    rf"(?=[<\[◁])(?:(?P<opens>(?P<surely>{OPENS})|(?P<folded>{_FOLDED})|\[{_NAME}\])|{CLOSES}|(?P<unfolds></details>))",
    re.IGNORECASE,
)


def reasoning_spans(text: str) -> Iterator[tuple[int, int]]:
    """Where a text's blocks of reasoning are, with their tags.

    Some templates open the first block themselves, so that only its end shows. A block that is never closed
    counts only at the start of a line, and only if its tag could be nothing else.
    """
    opening, is_first = None, True
    for tag in _TAG.finditer(text):
        if tag["opens"]:
            opening = opening or tag
        elif tag["unfolds"] and not (opening and opening["folded"]):
            continue
        elif opening or (is_first and tag[0].endswith(_CLOSES_ALONE) and text[tag.end() :].strip()):
            yield opening.start() if opening else 0, tag.end()
            opening = None
        is_first = False
    if opening and opening["surely"] and not text[: opening.start()].rpartition("\n")[2].strip():
        yield opening.start(), len(text)


def without_reasoning(text: str) -> str:
    """A text without any of its blocks of reasoning."""
    if "<" not in text and "[" not in text and "◁" not in text:  # as nearly every live message, at every turn
        return text
    rest = spans_between(reasoning_spans(text), len(text))
    return text if len(rest) == 1 else "".join(text[start:end] for start, end in rest).strip()


def reasoning_apart(text: str) -> tuple[str, str]:
    """Split a finished reply into its text and the reasoning that it starts with."""
    reached = 0
    for start, end in reasoning_spans(text):
        if text[reached:start].strip():
            break
        reached = end
    return (text[reached:].lstrip(), _TAG.sub("", text[:reached]).strip()) if reached else (text, "")
