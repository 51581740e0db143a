"""A message as HTML. People type prose, so what only looks like Markdown stays as it was typed."""

import regex

from storykeeper.web.kit.prose import rendered

_NOT_MARKUP = regex.compile(
    r"""
    (?:^\ {0,3}(`{3,}|~{3,}).*?(?:^\ {0,3}\1|\Z) | `[^`\n]+`) (*SKIP)(*FAIL)  # code is left alone
    | (?<=^\ {0,3}\d{1,9}) (?=[.)](?:\s|$))  # "1987." is no list, and a list reads well with its typed numbers
    | (?<=^\ {0,3}) (?=>+[^\s>])  # a quotation has a space after its sign
    | (?<=[<>^=;-]_{0,3}) (?=_{1,4}[<>^=;-])  # the mouth of a face such as >_< starts no italics
    """,
    regex.MULTILINE | regex.DOTALL | regex.VERBOSE,
)


def message_html(text: str) -> str:
    """Render a message for `prose`."""
    return rendered(_NOT_MARKUP.sub(r"\\", text))
