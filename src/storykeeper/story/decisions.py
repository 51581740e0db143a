"""What a model was asked to decide, and what came of it. No story text is kept, so this outlives deletions."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Matter = Literal["scene ends", "scenes to recall", "messages to quote", "visibility"]


@dataclass(frozen=True, slots=True)
class Verdict:
    """The answer to one yes/no question."""

    subject: str
    """What it was about, such as "messages 1–12" or "Kaito, message 14"."""
    score: float | None
    """The probability of a yes, or `None` if no answer came."""
    chosen: bool
    """Whether it counted as a yes."""


@dataclass(frozen=True, slots=True)
class Decision:
    """One round of yes/no questions to a model, and its answers."""

    matter: Matter
    """What was asked about."""
    model: str
    """The model that was asked."""
    at: datetime
    """When it was asked."""
    seconds: float
    """How long the round took."""
    requests: int
    """How many requests were answered."""
    threshold: float
    """The least score that counts as a yes."""
    verdicts: tuple[Verdict, ...]
    """The answer to each question."""
    fallback: str = ""
    """What was done about any missing answers, and why they are missing."""

    @property
    def is_unanswered(self) -> bool:
        """Whether no answer came at all."""
        return all(verdict.score is None for verdict in self.verdicts)
