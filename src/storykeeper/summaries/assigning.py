"""Giving imported group memory an audience. Until the user asks for this, it is the narrator's alone."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

from storykeeper.errors import InvalidInput
from storykeeper.jobs import JobContext, Problem, Step, StepControl
from storykeeper.store import chats, messages, summaries
from storykeeper.story.chats import UNASSIGNED
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.messages import Audience
from storykeeper.summaries import authoring


def due(context: JobContext) -> list[Step]:
    story = context.loaded.catalog.story
    waiting = [each.id for each in story[-1].summaries if each.authored and each.authored.unassigned]
    runs = {each: partial(_assign_summary, context, each) for each in waiting}
    runs |= {
        each.chat.id: partial(_assign_turns, context, each)
        for each in story
        if each.chat.extra.get(UNASSIGNED)
    }
    return [Step("audiences", f"assign {key}", run, on_request=True) for key, run in runs.items()]


def problems(context: JobContext) -> list[Problem]:
    text = "Imported group memory has no audience yet, so only the narrator has it."
    return [Problem("participants", text, True)] if due(context) else []


def _assign_summary(context: JobContext, summary_id: str, _: StepControl) -> None:
    with context.database.write() as db, suppress(InvalidInput):  # unreadable conditions wait for a review
        summary = summaries.one(db, context.chat.id, summary_id)
        if summary and summary.authored and summary.authored.unassigned:
            summaries.put(db, context.chat.id, authoring.assigned(summary, context.loaded.chronicle))


def _assign_turns(context: JobContext, memories: Chronicle, _: StepControl) -> None:
    """Each imported run of turns goes to those who speak in it."""
    with context.database.write() as db:
        chat = chats.load(db, memories.chat.id)
        everyone = Audience(frozenset(member.id for member in chat.players))
        for scene in memories.scenes:
            turns = messages.records(db, chat.id, *scene)
            audience = Audience(whisper_to=frozenset(turn.speaker_id for turn in turns))
            for turn in (turn for turn in turns if turn.audience == everyone):  # the rest, the user has set
                messages.rewrite(db, chat.id, replace(turn, audience=audience))
        chats.change(db, chat.id, extra={**chat.extra, UNASSIGNED: False})
