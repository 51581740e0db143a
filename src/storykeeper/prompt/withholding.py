"""Which messages a reader's memory was denied, and why. A report keeps it, since audiences may change afterwards."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from storykeeper.scenes.absences import decisions
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.visibility import USER, Reader

WithholdingCause = Literal["hidden", "forgotten", "absent"]

_CAUSES: tuple[WithholdingCause | None, ...] = (None, "absent", "forgotten", "hidden")
_MOST_KEPT = 60  # stretches. Of any before them, `why` goes by how things stand now


class WithheldStretch(NamedTuple):
    """Messages in a row that were kept from a reader for one cause, or were not."""

    first: int
    """The number of the first. It lasts until the next stretch begins."""
    cause: WithholdingCause | None
    """None if the reader remembered them."""


def stretches(chronicle: Chronicle, reader: Reader) -> tuple[WithheldStretch, ...]:
    """The newest stretches of a chat's messages that are kept from a reader for one cause, or are not."""
    causes, numbers = _causes(chronicle, reader), chronicle.transcript.numbers
    starts = np.flatnonzero(np.diff(causes, prepend=np.int8(-1)))[-_MOST_KEPT:]
    return tuple(
        WithheldStretch(first, _CAUSES[cause])
        for first, cause in zip(numbers[starts].tolist(), causes[starts].tolist(), strict=True)
    )


def cause_at(
    then: Sequence[WithheldStretch] | None, chronicle: Chronicle, reader: Reader, number: int
) -> WithholdingCause | None:
    """Why a message was kept from a reader, by the stretches of the time if they reach that far back."""
    if begun := [each for each in then or () if each.first <= number]:
        return begun[-1].cause
    return _CAUSES[_causes(chronicle, reader).item(chronicle.transcript.position(number))]


def absence(chronicle: Chronicle, reader: Reader, number: int) -> str | None:
    """Say why a reader missed a message of a scene that they may have been in, if a decision covers it."""
    names = {member.name for member in chronicle.chat.players if member.id in reader.ids}
    for each in decisions(chronicle):
        if each.character in names and each.first <= number <= each.last and each.cause != "there":
            shown_by = f": “{each.quote}” (message {each.source})" if each.quote else ""
            return f"who was {each.cause}{', as you set it' if each.decided_by == 'user' else shown_by}."
    return None


def _causes(chronicle: Chronicle, reader: Reader) -> NDArray[np.int8]:
    transcript = chronicle.transcript
    causes = (~chronicle.remembered_by(reader)).astype(np.int8)
    causes[~(transcript.memorable & chronicle.remembered_by(USER))] = _CAUSES.index("forgotten")
    causes[~transcript.seen_by(reader)] = _CAUSES.index("hidden")
    return causes
