"""What a model was asked to decide, and what came of it. No story text is kept, so this outlives deletions."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Matter = Literal["scene ends", "scenes to recall", "messages to quote", "visibility"]


@dataclass(frozen=True, slots=True)
class Verdict:
    subject: str  # such as "messages 1–12", or "Kaito, message 14"
    score: float | None  # the probability of a yes; None if no answer came
    chosen: bool


@dataclass(frozen=True, slots=True)
class Decision:
    matter: Matter
    model: str
    at: datetime
    seconds: float
    requests: int  # those that were answered
    threshold: float
    verdicts: tuple[Verdict, ...]
    fallback: str = ""  # what was done about the missing answers, and why they are missing

    @property
    def is_unanswered(self) -> bool:
        return all(verdict.score is None for verdict in self.verdicts)
