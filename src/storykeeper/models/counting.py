"""What a provider's count of a prompt shows: that our estimate is off, or that the prompt was cut."""

import re
from collections.abc import Iterable

from storykeeper.models.chat import Usage
from storykeeper.models.connections import Connection
from storykeeper.story.link import Trouble
from storykeeper.story.text import estimate_tokens, storable

_SMALLEST_CUT = 400  # tokens; no server keeps fewer, so such a count is not of the prompt
_PUNCTUATED = re.compile(r"\w[.,;:!?](?!\w)")
_MOST_BYTES_A_TOKEN = 16
_MARGIN = 0.85  # some gateways only guess at their counts


def fewest_tokens(text: str) -> int:
    """Return a count that no tokenizer goes under.

    None joins two words, or a word and the stop after it. Where a script has no spaces, its bytes set the floor.
    """
    words = sum(max(1, len(word.encode()) // _MOST_BYTES_A_TOKEN) for word in text.split())
    return words + len(_PUNCTUATED.findall(text))


def cut_prompt(texts: Iterable[str], usage: Usage | None, remedy: str) -> Trouble | None:
    """Return the trouble if a provider counted fewer tokens than a prompt must have.

    Our estimate cannot show that: a tokenizer that suits the language may need a third as many.
    """
    if usage is None or usage.input_tokens < _SMALLEST_CUT:
        return None
    text = storable("\n".join(texts))
    sent = estimate_tokens(text)
    # The cached tokens are added in case the provider leaves them out of its count.
    counted = usage.input_tokens + usage.cached_tokens
    if counted >= _MARGIN * sent or counted >= _MARGIN * fewest_tokens(text):
        return None
    kept = f"read only {usage.input_tokens:,} tokens of a prompt of about {sent:,}"
    return Trouble("cut prompt", f"The model {kept}, so its server has cut the prompt.", remedy)


def cut_remedy(connection: Connection) -> str:
    """Return what to do about a connection that cuts prompts."""
    name = connection.name
    return f"Set the context_window of connection {name} to the window that its server really has, or raise that."


def corrected_scale(scale: float, *, expected: int, reported: int) -> float:
    """Return the scale to use after a model has counted a prompt that was not cut.

    It moves in steps, because each move can shift the window and so spoil a provider's cache. It falls
    only a little, because a slight cut cannot be told from a thrifty tokenizer.
    """
    if expected < 150 or reported <= 0:  # a template's fixed cost would drown a small prompt's
        return scale
    observed = scale * reported / expected
    return scale if 0.85 * scale <= observed <= scale else round(min(max(observed * 1.05, 0.85), 4.0), 2)
