"""Making room for memory in a request that a front end has filled, by dropping its oldest history."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Droppable:
    """A turn that is stored, and so may be left to memory."""

    position: float  # in the front end's order
    tokens: int
    by_user: bool
    is_sent: bool  # False if it is kept from this reader


def choose_cut(turns: Sequence[Droppable], *, room: int, cut: float) -> float:
    """The position before which history is dropped, so that the rest takes `room` tokens or fewer.

    The last `cut` serves for as long as it can, since each move spoils the provider's cache. Then the history
    is halved, and grows again. After the player has gone back, a cut that leaves very little moves back too.
    A group shares one cut, so the half counts what is kept from this reader as well.
    """
    kept = sum(turn.tokens for turn in turns if turn.is_sent and turn.position >= cut)
    fitting, tokens = list[Droppable](), 0
    for turn in reversed(turns):
        if (tokens := tokens + turn.tokens) > room // 2:
            break
        fitting.append(turn)
    # Landing on the user's turn keeps a question with its answer.
    landing = next((turn for turn in reversed(fitting) if turn.by_user), fitting[-1] if fitting else None)
    halved = landing.position if landing else turns[-1].position + 1e-6 if turns else cut
    if kept > room:
        return halved
    return min(cut, halved) if kept < room // 8 else cut
