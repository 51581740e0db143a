"""Ordering recollections from the helper, and checking what comes back."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from storykeeper.models.helper import SCENE_OUTPUT, Helper
from storykeeper.recollections.status import Recollections
from storykeeper.story.cast import Member
from storykeeper.story.ids import new_id
from storykeeper.story.messages import Message, memorable_text
from storykeeper.story.ranges import Range
from storykeeper.story.summaries import SummaryRecord
from storykeeper.story.text import estimate_tokens, fill_names, fold
from storykeeper.story.visibility import Reader
from storykeeper.story.words import is_unspaced, terms, words
from storykeeper.summaries import checks, tasks
from storykeeper.summaries.catalog import SummaryCatalog
from storykeeper.summaries.tasks import PartTask, SummaryTask, TranscriptLine
from storykeeper.summaries.templates import RECOLLECTION_TAG
from storykeeper.summaries.writing import Writer

_FEWEST_WORDS, _MOST_WORDS = 20, 150  # 50 to 100 are asked for, and models count loosely
_TOKENS_EACH, _TOKENS_OF_A_RECAP = 200, 600  # of output
_ECHO = 4  # consecutive words


def groups(state: Recollections, scene: Range, helper: Helper) -> list[list[Member]]:
    """Characters share a request if they saw just the same, and their cards fit in it together."""
    alike = defaultdict[int, list[Member]](list)
    for member in state.owed(scene):
        alike[state.digest(scene, member.id)].append(member)
    return [group for members in alike.values() for group in _fitting(state.catalog, members, helper)]


def summary_tasks(state: Recollections, scene: Range, helper: Helper) -> list[SummaryTask]:
    catalog, span, found = state.catalog, state.chronicle.transcript.span(*scene), []
    for group in groups(state, scene, helper):
        seen = (np.flatnonzero(state.view(group[0].id)[span]) + span.start).tolist()
        targets = [state.every(scene, member.id)[0] for member in group]
        part_task = tasks.informed(
            tasks.of_positions(state.chronicle, seen), catalog, targets[0], [m.id for m in group]
        )
        cards = [_card(catalog, member) for member in group]
        found.append(SummaryTask(targets[0], (), [replace(part_task, cards=cards)], targets))
    return found


def added_to(recap: SummaryTask, state: Recollections, writer: Writer) -> SummaryTask:
    """Where all saw the same, the recap's own request brings the recollections too, if the cards fit."""
    record = recap.placed.record
    if writer.helper is None or len(recap.part_tasks) != 1 or recap.kept:
        return recap
    own = summary_tasks(state, (record.first, record.last), writer.helper)
    if len(own) != 1 or own[0].part_tasks[0].part.digest != recap.part_tasks[0].part.digest:
        return recap
    part_task = replace(recap.part_tasks[0], cards=own[0].part_tasks[0].cards)
    return (
        replace(recap, part_tasks=[part_task], recollections=own[0].recollections)
        if writer.fits(part_task)
        else recap
    )


def _card(catalog: SummaryCatalog, member: Member) -> TranscriptLine:
    card = member.character.card
    profile = " ".join([card.description, card.personality] if card else []).strip()
    return TranscriptLine(
        member.name, fill_names(profile, char=member.name, user=catalog.chat.user.name) or "(no card)"
    )


def _fitting(catalog: SummaryCatalog, members: Sequence[Member], helper: Helper) -> list[list[Member]]:
    """Cards take at most half of the helper's room. One that needs more by itself is left out."""
    half, found = helper.room(SCENE_OUTPUT) // 2, list[list[Member]]()
    most, left = max(1, (helper.output_allowance(SCENE_OUTPUT) - _TOKENS_OF_A_RECAP) // _TOKENS_EACH), -1
    for member in members:
        if (size := estimate_tokens(str(_card(catalog, member)))) > half:
            continue
        if (
            size > left
            or len(found[-1]) == most
            or _plain(member.name) in (_plain(m.name) for m in found[-1])
        ):
            found.append([])
            left = half
        found[-1].append(member)
        left -= size
    return found


def received(
    catalog: SummaryCatalog, task: SummaryTask, answer: str, model: str | None
) -> Iterator[SummaryRecord]:
    """A record for each recollection that was ordered. An empty one notes that this view has been tried."""
    part_task, chronicle = task.part_tasks[0], catalog.story[-1]
    texts = {_plain(found["name"]): found["text"] for found in RECOLLECTION_TAG.finditer(answer)}
    story = "\n".join(map(str, part_task.lines))
    alone = len(part_task.cards) == 1 and task.placed.record.kind == "recollection"
    if alone and not texts and "<" not in answer and not checks.fault(answer, story, ""):
        texts = {_plain(part_task.cards[0].speaker): answer}  # small models leave the tag out
    for card, placed in zip(part_task.cards, task.recollections, strict=True):
        record, transcript = placed.record, chronicle.transcript
        text = " ".join(texts.get(_plain(card.speaker), "").split())
        inside, seen = (
            transcript.within([(record.first, record.last)]),
            transcript.seen_by(Reader((record.character,))),
        )
        if _is_usable(text, story) and not _echoes(text, transcript.picked(inside & ~seen), part_task):
            yield replace(
                record, parts=(replace(part_task.part, key=new_id(), text=text, model=model),), declined=()
            )
        else:
            yield replace(record, parts=(), declined=(str(part_task.part.digest),))


def _plain(name: str) -> str:
    return " ".join(words(fold(name))) or name


def _units(text: str) -> list[str]:
    """Half-words, so that a word counts as much as two characters of an unspaced script."""
    return [unit for word in words(fold(text)) for unit in (word if is_unspaced(word) else (word, ""))]


def _is_usable(text: str, story: str) -> bool:
    is_about_it = not set(terms(text)).isdisjoint(terms(story))
    fits = _FEWEST_WORDS <= len(_units(text)) // 2 <= _MOST_WORDS
    return is_about_it and fits and not checks.declines_the_task(text)


def _phrases(texts: Iterable[str]) -> set[tuple[str, ...]]:
    size = 2 * _ECHO
    every = (_units(text) for text in texts)
    return {
        tuple(units[at : at + size]) for units in every for at in range(len(units) - size + 1) if units[at]
    }


def _echoes(text: str, hidden: Sequence[Message], part_task: PartTask) -> bool:
    """The helper was not shown these, but a server's cache or a lucky guess must not tell a secret either."""
    secret = _phrases(map(memorable_text, hidden)) - _phrases(line.text for line in part_task.lines)
    return not secret.isdisjoint(_phrases([text]))
