"""Asking the helper for recollections, and checking and storing what comes back."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from storykeeper.models.helper import SCENE_OUTPUT, Helper
from storykeeper.recollections.reading import Recollections
from storykeeper.scenes.forecast import ExpectedScene
from storykeeper.store import summaries
from storykeeper.store.database import Db
from storykeeper.story.cast import Member
from storykeeper.story.ids import new_id
from storykeeper.story.macros import macros_for
from storykeeper.story.messages import Message
from storykeeper.story.ranges import Range
from storykeeper.story.story_text import story_text
from storykeeper.story.text import estimate_tokens, fold
from storykeeper.story.visibility import Reader
from storykeeper.story.words import is_unspaced, terms, words
from storykeeper.summaries import checks, message_tasks, storing, stretches
from storykeeper.summaries.catalog import Placed, SummaryCatalog
from storykeeper.summaries.forecast import recap_requests
from storykeeper.summaries.lines import TranscriptLine
from storykeeper.summaries.tasks import Answered, ExtraSection, PartTask, SummaryTask
from storykeeper.summaries.writing import INSTRUCTION_TOKENS, Writer

SECTION = "cards"
_INSTRUCTION = (
    "For each character in <cards>, write how they remember this scene: 50 to 100 words in the first person "
    "and the past tense, in their own voice, with what they noticed and felt. A card colours only its owner's "
    'recollection, and adds no event. Put each one last, as <recollection name="NAME">…</recollection>.'
)
# A tag that is never closed runs to the next, so that no recollection is left inside a recap.
_TAG = re.compile(
    r"<recollection\b(?:\s*name\s*=)?(?P<name>[^<>]*)>(?P<text>.*?)(?:</recollection\s*>|(?=<recollection\b)|\Z)",
    re.IGNORECASE | re.DOTALL,
)
_FEWEST_WORDS, _MOST_WORDS = 20, 150  # 50 to 100 are asked for, and models count loosely
_TOKENS_EACH, _TOKENS_OF_A_RECAP = 200, 600  # of output
_ECHO = 4  # consecutive words


class RecollectionRequests:
    """The requests for the recollections that a chat lacks."""

    def __init__(self, catalog: SummaryCatalog, writer: Writer, _: object = None) -> None:
        self.catalog, self.writer, self.recollections = catalog, writer, Recollections(catalog, catalog.here)

    def groups(self, scene: Range) -> list[list[Member]]:
        """Characters share a request if they saw just the same, and their cards fit in it together."""
        if (helper := self.writer.helper) is None or not self.catalog.chat.has_recollections:
            return []
        alike = defaultdict[int, list[Member]](list)
        for member in self.recollections.owed(scene):
            alike[self.recollections.view(member.id).digests_to_tell[scene]].append(member)
        return [group for members in alike.values() for group in _fitting(self.catalog, members, helper)]

    def task(self, scene: Range, group: Sequence[Member]) -> SummaryTask:
        """Return the request for one group's recollections alone."""
        catalog, chronicle = self.catalog, self.recollections.chronicle
        span, view = chronicle.transcript.span(*scene), self.recollections.view(group[0].id)
        wanted = [self.recollections.every(scene, member.id)[0] for member in group]
        cards = [_card(catalog, member) for member in group]
        names = dict(zip(wanted, (_plain(m.name) for m in group), strict=True))
        seen = (np.flatnonzero(view.to_tell[span]) + span.start).tolist()
        request = message_tasks.of_positions(chronicle, wanted[0].record.rules, seen)
        request = message_tasks.informed(request, catalog, wanted[0], [member.id for member in group])
        section = ExtraSection(
            SECTION, cards, _INSTRUCTION, _TAG, lambda answered: partial(self._save, names, answered)
        )
        return SummaryTask(wanted[0], (), [replace(request, sections=[section])])

    def section(self, summary: SummaryTask, request: PartTask) -> ExtraSection | None:
        """Where all saw the same, the recap's own request brings the recollections too."""
        record = summary.placed.record
        if not record.is_recap or len(summary.part_tasks) != 1 or summary.kept:
            return None
        if len(groups := self.groups(scene := record.span)) != 1:
            return None
        [own] = self.task(scene, groups[0]).part_tasks
        return own.sections[0] if own.part.digest == request.part.digest else None

    def _save(self, names: dict[Placed, str], answered: Answered, db: Db) -> None:
        """Store each that was asked for. An empty one notes that this view has been tried."""
        chat, transcript = self.catalog.chat, self.recollections.chronicle.transcript
        request, answer = answered.request, answered.text
        texts = {_plain(found["name"]): found["text"] for found in _TAG.finditer(answer)}
        story = "\n".join(map(str, request.lines))
        alone = len(names) == 1 and not request.rules.follows_template
        if alone and "<" not in answer and not checks.fault(answer, story):
            texts = dict.fromkeys(names.values(), answer)  # small models leave the tag out
        for placed, name in names.items():
            record, text = placed.record, " ".join(texts.get(name, "").split())
            unseen = transcript.within([record.span]) & ~transcript.seen_by(Reader((record.character,)))
            if _is_usable(text, story) and not _echoes(text, transcript.picked(unseen), request):
                part = replace(answered.sources_of(text), key=new_id(), text=text, model=self.writer.model)
                record = replace(record, parts=(part,), declined=(), approved=not chat.settings.review)
            else:
                record = replace(record, parts=(), declined=(str(request.part.digest),), approved=True)
            if storing.still_wanted(db, self.catalog, SummaryTask(placed, (), [request])):
                summaries.put(db, chat.id, record)


def expected_cost(catalog: SummaryCatalog, helper: Helper, scene: ExpectedScene) -> tuple[int, int]:
    """Return the requests and tokens that a scene's recollections will take, for an estimate."""
    alike = defaultdict[tuple[bytes, int], list[Member]](list)
    for member, seen in zip(catalog.chat.characters, scene.seen, strict=True):
        if member.id != catalog.chat.narrator_id and seen.any():
            alike[seen.tobytes(), int(scene.sizes[seen].sum())].append(member)
    sizes = [
        told + sum(estimate_tokens(str(_card(catalog, member))) for member in group)
        for (_, told), members in alike.items()
        for group in _fitting(catalog, members, helper)
    ]
    if (
        len(sizes) == 1 == len(recap_requests(scene, stretches.most_tokens(helper)))
    ):  # they come with the recap
        return 0, 0
    sizes += sorted(sizes)[-1:] * min(scene.exits, len(catalog.chat.players) - len(sizes))
    return len(sizes), sum(min(size + INSTRUCTION_TOKENS, helper.room(SCENE_OUTPUT)) for size in sizes)


def _card(catalog: SummaryCatalog, member: Member) -> TranscriptLine:
    card = member.character.card
    profile = " ".join([card.description, card.personality] if card else []).strip()
    return TranscriptLine(
        member.name, macros_for(catalog.chat, [member]).fill(profile).strip() or "(no card)"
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
    secret = _phrases(map(story_text, hidden)) - _phrases(line.text for line in part_task.lines)
    return not secret.isdisjoint(_phrases([text]))
