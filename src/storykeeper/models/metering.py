"""Counting a request each time that it is sent. One that fails after it was taken may be billed."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from storykeeper.errors import ModelError
from storykeeper.models.chat import Declined, Unsent, Usage
from storykeeper.models.resending import watching_resends
from storykeeper.story.text import estimate_tokens, storable

_UNBILLED = Usage(0, 0)


@dataclass
class Meter:
    """What has come back for a request so far."""

    usage: Usage | None = None
    """What its provider counted."""
    answer: str = ""
    """The text that the model wrote."""


@contextmanager
def metered(on_usage: Callable[[Usage], None], asked: int) -> Iterator[Meter]:
    """Report the usage of the request made inside, by estimate if its provider gives none. It holds `asked` tokens."""
    meter, unreported = Meter(), None
    try:
        with watching_resends(lambda: on_usage(_UNBILLED)):
            yield meter
        unreported = Usage(asked, 0)
    except (ModelError, KeyboardInterrupt) as error:
        if not isinstance(error, Unsent):
            unreported = _UNBILLED if isinstance(error, Declined) else Usage(asked, 0)
        raise
    finally:
        if answer := storable(meter.answer):
            unreported = Usage(asked, estimate_tokens(answer))
        if counted := meter.usage or unreported:
            on_usage(counted)
