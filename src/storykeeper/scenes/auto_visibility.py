"""Automatic visibility: hiding each new message, once, from the characters who are elsewhere.

It runs ahead of a reply and not in the plan, since the very next prompt depends on it.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice

from storykeeper.errors import Error, ModelError
from storykeeper.jobs import JobContext
from storykeeper.models import judge as timing
from storykeeper.models.helper import Helper
from storykeeper.models.in_time import Late, race
from storykeeper.models.judge import Judge, concluded
from storykeeper.scenes import whereabouts
from storykeeper.scenes.whereabouts import Moment
from storykeeper.store import messages
from storykeeper.store.database import Busy, Db
from storykeeper.story.decisions import Verdict
from storykeeper.story.messages import Message, digest

NO_MODEL = "auto_visibility needs a helper or a decision_model."
_MOST_AT_A_TIME = 12  # messages, so that a reply's cost has a bound however many were added


def decide(context: JobContext, before: int) -> None:
    """Settle the pending messages before a number. One caller does it, and any other waits for that."""
    if context.chat.hides_automatically:
        with suppress(Busy), context.database.lock(f"{context.chat.id}.hiding", timing.LONGEST_STAGE):
            with context.database.read() as db:
                numbers = messages.pending(db, context.chat.id, before)
            if numbers:
                _decide(context, numbers)


def _decide(context: JobContext, numbers: Sequence[int]) -> None:
    chronicle = context.loaded.chronicle
    transcript = chronicle.transcript
    worded = set(transcript.numbers[transcript.memorable].tolist())
    newest_first = [number for number in reversed(numbers) if number in worded]
    moments = [whereabouts.moment_of(chronicle, number) for number in newest_first[:_MOST_AT_A_TIME]]
    moments = [moment for moment in moments if moment.candidates]
    verdicts = _by_judge(context.judge, moments) if context.judge else _by_helper(context, moments)
    if passed_over := [Verdict(f"message {n}", None, False) for n in newest_first[_MOST_AT_A_TIME:]]:
        reason = f"Only the newest {_MOST_AT_A_TIME} messages before a reply are looked at."
        context.note(concluded("visibility", "Storykeeper", 0, 0, 1, passed_over, [reason]))
    with context.database.write() as db:
        for moment, own in zip(moments, verdicts, strict=True):
            if all(verdict.score is not None for verdict in own):  # half an answer is no answer
                pairs = zip(moment.candidates, own, strict=True)
                _hide(db, moment.message, {member.id for member, verdict in pairs if verdict.chosen})
        messages.set_audience_by(db, context.chat.id, (numbers[0], numbers[-1]), "pending", "nobody")


def _hide(db: Db, asked_about: Message, away: set[str]) -> None:
    """Unless the user has meanwhile changed the message, or chosen its audience."""
    for now in messages.load(db, asked_about.chat, asked_about.number, asked_about.number):
        if now.audience_by == "pending" and digest(now) == digest(asked_about):
            audience = replace(now.audience, hidden_from=now.audience.hidden_from | away)
            record = messages.record(db, now.chat, now.number)
            messages.rewrite(db, now.chat, replace(record, audience=audience, audience_by="model"))


def _by_judge(judge: Judge, moments: Sequence[Moment]) -> list[list[Verdict]]:
    asked = [whereabouts.questions(moment, judge.decider.room) for moment in moments]
    verdicts = iter(judge.ask("visibility", [question for own in asked for question in own]).verdicts)
    return [list(islice(verdicts, len(own))) for own in asked]


def _by_helper(context: JobContext, moments: Sequence[Moment]) -> list[list[Verdict]]:
    if not moments:
        return []
    helper: Helper | Error
    try:
        helper = context.helper or ModelError(NO_MODEL)
    except Error as error:
        helper = error

    def ask(moment: Moment, _: float) -> frozenset[str]:
        if isinstance(helper, Error):
            raise helper
        return whereabouts.elsewhere(helper, moment)

    run = race([partial(ask, moment) for moment in moments], timing.LONGEST_STAGE, at_once=4)
    verdicts = [
        [
            Verdict(moment.subject(member), float(member.id in away), member.id in away)
            if isinstance(away, frozenset)
            else Verdict(moment.subject(member), None, False)
            for member in moment.candidates
        ]
        for moment, away in zip(moments, run.outcomes, strict=True)
    ]
    reasons = [str(each) for each in run.outcomes if isinstance(each, Error | Late)]
    name = "the helper" if isinstance(helper, Error) else helper.model.name
    every = [verdict for own in verdicts for verdict in own]
    context.note(concluded("visibility", name, run.seconds, len(moments) - len(reasons), 1, every, reasons))
    return verdicts
