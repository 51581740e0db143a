"""Guessing at the scenes that are not settled yet, for an estimate. What cannot be known is taken to cost more."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from storykeeper.jobs import Job, JobContext, Step, costing
from storykeeper.scenes import participants, questions
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.ranges import Range, clipped, merged
from storykeeper.story.transcript import Ints, Mask
from storykeeper.story.visibility import Reader

# Scenes of prose have few messages, and those of short lines have few tokens.
_TOKENS_A_SCENE, _FEWEST_MESSAGES, _MOST_MESSAGES = 1_400, 6, 25
_LARGE_CAST = 6  # of whom two, and not one, are taken to miss part of each scene
_UNSURE_SHARE = 0.25  # of the scenes, those for which the check cannot say who was there


@dataclass(frozen=True, slots=True)
class ExpectedScene:
    """A scene whose recap waits until its ends or its audience are known. The whole cast is taken to be in it."""

    sizes: Ints
    """The tokens of each message."""
    seen: Mask
    """A row for each character, with the messages that they are not known to have missed."""
    exits: int
    """How many characters are yet to be found to have missed some of it."""


def guessed_step(job: Job, model: str | None, requests: int, tokens: int) -> Step:
    """Return a paid step that is only counted, and never run."""
    return Step(job, "", lambda _: None, model, True, costing(requests, tokens))


def expected_scenes(context: JobContext, planned: Sequence[Step]) -> list[ExpectedScene]:
    """Return the scenes that these steps will find, and those of which they will say who was there."""
    chronicle = context.loaded.chronicle
    transcript, chat = chronicle.transcript, chronicle.chat
    found = list(_yet_to_be_found(chronicle, planned))
    spans = (transcript.span(*step.span) for step in planned if step.job == "participants")
    waiting = [np.flatnonzero(transcript.memorable[span]) + span.start for span in spans]
    if not (found or waiting):
        return []
    seen = np.array([_not_missed(chronicle, member.id) for member in chat.characters])
    exits = (1 if len(chat.players) < _LARGE_CAST else 2) if participants.is_needed(chat) else 0
    return [
        ExpectedScene(transcript.columns["size"][positions], seen[:, positions], unknown)
        for scenes, unknown in ((found, exits), (waiting, 0))
        for positions in scenes
    ]


def unread_spans(chronicle: Chronicle, planned: Sequence[Step]) -> list[Range]:
    """Return the messages that these steps check, with the rest of any scene that they may cut."""
    unread = merged(step.span for step in planned if step.job == "scenes")
    return merged([*unread, *(scene for scene in chronicle.scenes if clipped(unread, scene))])


def _yet_to_be_found(chronicle: Chronicle, planned: Sequence[Step]) -> Iterator[Ints]:
    """The positions of each scene's messages."""
    transcript = chronicle.transcript
    positions = np.flatnonzero(transcript.within(unread_spans(chronicle, planned)) & transcript.memorable)
    by_size = transcript.columns["size"][positions].sum() / _TOKENS_A_SCENE
    most = max(len(positions) / _FEWEST_MESSAGES, 1)
    if chronicle.chat.has_scenes and len(positions) > 1:  # an end shows only in the message after it
        count = math.ceil(np.clip(by_size, len(positions) / _MOST_MESSAGES, most))
        yield from np.array_split(positions, count)


def _not_missed(chronicle: Chronicle, member_id: str) -> Mask:
    away = chronicle.transcript.within([(each.first, each.last) for each in chronicle.absences(member_id)])
    return chronicle.transcript.seen_by(Reader((member_id,))) & ~away


def later_steps(context: JobContext, planned: Sequence[Step]) -> list[Step]:
    """Return the requests that will ask who was in the scenes that these steps find."""
    if not participants.is_needed(context.chat) or (helper := context.helper) is None:
        return []
    chronicle = context.loaded.chronicle
    sizes = [chronicle.transcript.columns["size"][each] for each in _yet_to_be_found(chronicle, planned)]
    asking = partial(questions.request_tokens, helper, questions.PRESENT, context.chat)
    tokens = sum(asking(len(own), int(own.sum())) for own in sizes)
    share = 1 if context.judge else _UNSURE_SHARE  # a decision model says only where scenes end
    return [
        guessed_step("participants", helper.model.name, math.ceil(len(sizes) * share), round(tokens * share))
    ]
