"""Having the helper say who was in a scene besides those who spoke."""

from dataclasses import replace
from functools import partial

import numpy as np

from storykeeper.jobs import JobContext, Step, StepControl, costing
from storykeeper.models.helper import Helper, Unusable
from storykeeper.scenes import ends, questions
from storykeeper.store import chats, messages, scenes
from storykeeper.story.chats import ChatInfo
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.messages import DIGESTS
from storykeeper.story.messages import digest as message_digest
from storykeeper.story.ranges import Range, clipped, merged
from storykeeper.story.visibility import Reader


def is_needed(chat: ChatInfo) -> bool:
    return chat.has_scenes and chat.tracks_presence


def unsettled(context: JobContext) -> set[Range]:
    """The closed scenes that may yet be cut. A stretch that the helper fails on holds nothing up."""
    waiting = [
        span for span, finder in ends.batches(context) if not _has_failed(context, ends.key(span, finder))
    ]
    unread = merged(waiting)
    return {scene for scene in context.loaded.chronicle.scenes if clipped(unread, scene)} if unread else set()


def _has_failed(context: JobContext, key: str) -> bool:
    return key in context.failures and not context.failures[key].blocks_job


def in_doubt(context: JobContext) -> list[int]:
    """The places of the scenes in which someone who could have been there never speaks."""
    chronicle = context.loaded.chronicle
    if not (is_needed(chronicle.chat) and chronicle.scenes and context.models.has_helper(context.settings)):
        return []
    transcript, doubtful = chronicle.transcript, np.zeros(len(chronicle.scenes), bool)
    for member in chronicle.chat.players:
        seen = transcript.seen_by(Reader((member.id,))) & transcript.memorable
        could_see = transcript.totals(seen, chronicle.scenes) > 0
        doubtful |= could_see & ~chronicle.scenes_of(member.id)[:-1]
    return [place for place in np.flatnonzero(doubtful).tolist() if not _is_settled(chronicle, place)]


def _is_settled(chronicle: Chronicle, place: int) -> bool:
    """A scene that was recapped with no helper stays as it is when one is chosen, until it is upgraded."""
    recap = chronicle.recaps.get(chronicle.scenes[place])
    if recap and (recap.present is not None or not recap.enabled):
        return True
    never_asked = chronicle.ends[place].asked_about is None
    return chronicle.answered[place] or bool(recap and recap.parts and never_asked and not recap.redo)


def due(context: JobContext) -> list[Step]:
    """A step for each closed scene of which the helper should say who was there, newest first."""
    if not (places := in_doubt(context)) or (helper := context.helper) is None:
        return []
    chronicle, waiting = context.loaded.chronicle, unsettled(context)
    digests = chronicle.transcript.digests(chronicle.scenes).tolist()
    counts, sizes = (
        chronicle.transcript.totals(column, chronicle.scenes).tolist()
        for column in (chronicle.transcript.memorable, chronicle.transcript.columns["size"])
    )
    tokens = partial(questions.request_tokens, helper, questions.PRESENT, chronicle.chat)
    return [
        Step(
            "participants",
            f"present {digests[place]} {helper.model.name}",
            partial(_ask, context, helper, place, digests[place]),
            helper.model.name,
            paid=True,
            cost=costing(1, tokens(counts[place], sizes[place])),
            on_request=chronicle.scenes[place][0] <= chronicle.chat.imported_through
            and chronicle.ends[place].asked_about is None,
            span=chronicle.scenes[place],
        )
        for place in reversed(places)
        if chronicle.scenes[place] not in waiting
    ]


def _ask(context: JobContext, helper: Helper, place: int, digest: int, control: StepControl) -> None:
    chronicle = context.loaded.chronicle
    transcript, (first, last) = chronicle.transcript, chronicle.scenes[place]
    with context.database.read() as db:
        shown = list(filter(message_digest, messages.load(db, context.chat.id, first, last)))
    if sum(map(message_digest, shown)) % DIGESTS != digest:
        return
    previous = transcript.messages[transcript.span(*chronicle.scenes[place - 1])] if place else ()
    control.before_paying()
    try:
        present = questions.present_in(helper, chronicle.chat, shown, sorted({m.speaker for m in previous}))
    except Unusable:
        present = None  # flagged for the user to check, and not asked again
    with context.database.write() as db:
        for end in scenes.ends(db, chats.load(db, context.chat.id).id, last, last):
            scenes.put(db, context.chat.id, replace(end, asked_about=digest, present=present))
