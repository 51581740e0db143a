"""Putting a stage of questions to a model within its time, and keeping a record of how that went."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial

from storykeeper.errors import Error
from storykeeper.models.chat import Declined, Unsent, Usage
from storykeeper.models.deciding import Answers, Decider, YesNoQuestion, request_tokens
from storykeeper.models.in_time import Late, race
from storykeeper.story.decisions import Decision, Matter, Verdict

SHORTEST_STAGE, LONGEST_STAGE, WHOLE_REPLY = 10.0, 25.0, 40.0  # seconds
_SLACK = 1.5

_FALLBACKS: Mapping[Matter, tuple[str, str]] = {  # if no answer comes, and if only some do
    "scene ends": ("The scene check ran the ordinary way", "Part of the scene check went by cues"),
    "scenes to recall": ("Recall ran the ordinary way", "Some scenes were ranked the ordinary way"),
    "messages to quote": (
        "Excerpts were chosen the ordinary way",
        "Some messages were ranked the ordinary way",
    ),
    "visibility": ("Nothing was hidden automatically", "Some messages were left visible to all"),
}
_log = logging.getLogger("storykeeper")


def stage_seconds(pace: float, requests: int) -> float:
    return min(max(_SLACK * pace * requests, SHORTEST_STAGE), LONGEST_STAGE)


def broken(name: str, error: Error) -> Decider:
    """Stands in for a model that cannot be set up, so that its work falls back like any other failure."""

    def refuse(*_: object) -> Answers:
        raise Unsent(str(error))

    return Decider(name, refuse, threshold=0.5)


@dataclass
class Judge:
    """A decision model, for the length of one reply or one run of upkeep."""

    decider: Decider
    record: Callable[[Decision, Sequence[Usage]], None]
    pace: float = 0  # the seconds that a request took when last measured
    deadline: float = float("inf")  # for all its stages, by the monotonic clock
    _silent: bool = False  # a whole stage went by with no answer, so no other waits for one

    def requests(self, questions: Sequence[YesNoQuestion]) -> Iterator[range]:
        """The places of the questions in each request."""
        start = 0
        for end in range(1, len(questions) + 1):
            longer = questions[start : end + 1]
            if (
                end == len(questions)
                or len(longer) > self.decider.batch
                or longer[-1].about != longer[0].about
                or request_tokens(longer) > self.decider.room
            ):
                yield range(start, end)
                start = end

    def ask(self, matter: Matter, asked: Sequence[tuple[str, YesNoQuestion]]) -> Decision:
        """A verdict for each subject and its question. Give the best candidates first."""
        decider, questions = self.decider, [question for _, question in asked]
        batches = [questions[each.start : each.stop] for each in self.requests(questions)]
        allowed = min(stage_seconds(self.pace, len(batches)), self.deadline - time.monotonic())
        seconds = 0 if self._silent else allowed
        run = race([partial(self._request, each) for each in batches], seconds, decider.at_once)

        scores: list[float | None] = []
        usage, reasons = list[Usage](), list[str]()
        for batch, outcome in zip(batches, run.outcomes, strict=True):
            if isinstance(outcome, Answers):
                scores += outcome.scores
                usage += [*outcome.earlier, outcome.usage or Usage(request_tokens(batch), len(batch))]
                if None in outcome.scores:
                    reasons.append("It said neither yes nor no.")
            else:
                scores += [None] * len(batch)
                if _may_be_billed(outcome):
                    usage.append(Usage(request_tokens(batch), 0))
                reasons.append(str(outcome))
        answered = sum(isinstance(outcome, Answers) for outcome in run.outcomes)
        self._silent |= not answered and any(isinstance(outcome, Late) for outcome in run.outcomes)
        self.pace = run.seconds / answered if answered else self.pace

        verdicts = [
            Verdict(subject, score, score is not None and score >= decider.threshold)
            for (subject, _), score in zip(asked, scores, strict=True)
        ]
        decision = concluded(
            matter, decider.name, run.seconds, answered, decider.threshold, verdicts, reasons
        )
        if asked:
            self.record(decision, usage)
        return decision

    def _request(self, questions: Sequence[YesNoQuestion], seconds: float) -> Answers:
        if request_tokens(questions) > self.decider.room:
            raise Unsent("A question was too large for its context_window.")
        return self.decider.ask(questions, seconds)


def _may_be_billed(failure: Error | Late) -> bool:
    return failure.sent if isinstance(failure, Late) else not isinstance(failure, Unsent | Declined)


def concluded(
    matter: Matter,
    model: str,
    seconds: float,
    requests: int,
    threshold: float,
    verdicts: Sequence[Verdict],
    reasons: Sequence[str],
) -> Decision:
    """The record of a stage. Any fallback is logged."""
    fallback = ""
    if missing := sum(verdict.score is None for verdict in verdicts):
        if_none, if_some = _FALLBACKS[matter]
        done = if_some if missing < len(verdicts) else if_none
        why = " ".join(list(dict.fromkeys(reasons))[:3])
        fallback = f"{done}: {model} answered {len(verdicts) - missing} of {len(verdicts)} questions. {why}"
        _log.warning("%s", fallback)
    return Decision(matter, model, datetime.now(UTC), seconds, requests, threshold, tuple(verdicts), fallback)
