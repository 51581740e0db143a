"""Which summaries are due: of messages first, then the weeks and merges above them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from operator import itemgetter

from storykeeper.jobs import JobContext, Step, StepControl, costing
from storykeeper.scenes import participants
from storykeeper.store import chats, config, summaries
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.ranges import Range
from storykeeper.story.summaries import SummaryRecord
from storykeeper.story.text import estimate_tokens, fingerprint
from storykeeper.story.transcript import Ints
from storykeeper.story.visibility import USER, Reader
from storykeeper.summaries import (
    completeness,
    lines,
    merge_tasks,
    merging,
    message_tasks,
    schedule,
    storing,
    stretches,
    templates,
)
from storykeeper.summaries.asking import SummaryRequests
from storykeeper.summaries.catalog import Piece, Placed, SummaryCatalog, merges_itself
from storykeeper.summaries.sending import Room, left_to_summaries, standing
from storykeeper.summaries.tasks import PartTask, SectionSource, SummaryTask
from storykeeper.summaries.writing import Writer

_ENTRIES_CAUGHT_UP = 3  # more missed entries than this wait for a backfill
_HEADING = 16  # tokens


def held_up(context: JobContext) -> set[Range]:
    """The scenes whose recaps wait until their ends and their audience are known."""
    scenes = context.loaded.chronicle.scenes
    return participants.unsettled(context) | {scenes[place] for place in participants.in_doubt(context)}


def scheduled(context: JobContext) -> list[SummaryRecord]:
    """Return the summaries that a chat should have and does not, yet to be written."""
    story = context.loaded.catalog.story
    chronicle, chat = story[-1], story[-1].chat
    planned = list(schedule.endings(story)) if merges_itself(chat) else []
    if chat.has_days:
        days = schedule.days(chronicle)
        return [*planned, *days, *schedule.weeks(chronicle, days)]
    if chat.has_scenes:
        archived = schedule.archived(chronicle)
        if (runs := schedule.settled_in_the_open_scene(chronicle, archived)) and context.helper:
            window_start = SummaryPlanner(context, ()).room.window_start
            planned += schedule.stretches(runs, stretches.most_tokens(context.helper), window_start)
        return [*planned, *schedule.recaps(chronicle), *archived]
    return schedule.entries(chronicle) if chat.schedules_entries else []


def due(context: JobContext) -> list[Step]:
    """Return the steps that write what is missing, and then those that open a round of merges."""
    planned = scheduled(context)
    if not (planned or context.loaded.catalog.placed):
        return []
    planner = SummaryPlanner(context, planned)
    steps = planner.steps(planner.catalog.own)
    # Merges are chosen only once all that is about to be written is, or a resumed prepare would choose others.
    coming = (step for step in steps if context.chat.upkeep == "preparing" or not step.on_request)
    if merges_itself(context.chat) and not any(map(planner.is_under_way, coming)):
        steps += planner.merge_round()
    return steps


@dataclass(frozen=True)
class SummaryPlanner:
    """A chat's summaries, with those that it should have, and the means to write them."""

    context: JobContext
    planned: Sequence[SummaryRecord]

    @cached_property
    def catalog(self) -> SummaryCatalog:
        stored = self.context.loaded.catalog
        return SummaryCatalog(stored.story, stored.facts, self.planned) if self.planned else stored

    @cached_property
    def _section_sources(self) -> list[SectionSource]:
        return [
            source(self.catalog, self.writer, self.context.loaded) for source in self.context.section_sources
        ]

    @cached_property
    def room(self) -> Room:
        """A front end keeps a window of its own, and a budget, which are often much smaller than ours."""
        room, link = self.context.share_room(self.context.loaded), self.context.chat.link
        if link is None:
            return room
        memory = min(room.memory, link.memory_budget or room.memory)
        return replace(room, window_start=max(room.window_start, link.window_start), memory=memory)

    @cached_property
    def writer(self) -> Writer:
        with self.context.database.read() as db:
            template = templates.chosen(config.options(db))
        return Writer(
            self.context.helper,
            template,
            self.context.settings.max_output,
            self.room.summaries,
        )

    def is_under_way(self, step: Step) -> bool:
        return step.key not in self.context.failures

    def steps(self, among: Iterable[Placed]) -> list[Step]:
        """Oldest first, so that each has the one before. A fold waits for its inside, unless that keeps failing."""
        catalog, wanted, waiting = self.catalog, set(among), held_up(self.context)
        leaves = completeness.unfinished(catalog)
        blocking = {p for p in leaves if p not in wanted or (p.record.is_recap and p.record.span in waiting)}
        due = [placed for placed in leaves if placed not in blocking]
        steps = {
            placed: self._step(placed, sources, partial(self.of_messages, placed))
            for placed, sources in zip(due, self._remembered_wordings(due), strict=True)
        }
        blocking |= {placed for placed, step in steps.items() if self.is_under_way(step)}
        for task in merge_tasks.unfinished_folds(catalog):
            if (fold := task.placed) not in wanted:
                continue
            inside = catalog.inside(fold)
            if not blocking.isdisjoint(inside) or not all(
                each.record.approved or not each.record.enabled for each in inside
            ):
                blocking.add(fold)
            elif worth_trying := self._not_declined(fold, task):
                sources = str([each.part.folds for each in worth_trying])
                steps[fold] = self._step(fold, sources, partial(replace, task, part_tasks=worth_trying))
                blocking |= {fold} if self.is_under_way(steps[fold]) else set()
        return list(steps.values())

    def of_messages(self, placed: Placed) -> SummaryTask:
        return message_tasks.of_messages(
            self.catalog,
            placed,
            for_a_model=self.writer.helper is not None,
            most_tokens=self.writer.most_tokens,
        )

    def requests(self, task: SummaryTask) -> list[PartTask]:
        """Return a task's requests as they would be if they were sent now."""
        sending = SummaryRequests(self.catalog, self.writer, task, self._section_sources)
        return [sending.completed(each) for each in task.part_tasks]

    def _not_declined(self, fold: Placed, task: SummaryTask) -> list[PartTask]:
        return [each for each in task.part_tasks if self.writer.attempt_key(each) not in fold.record.declined]

    def _remembered_wordings(self, leaves: Sequence[Placed]) -> list[str]:
        """For each summary, a text that changes with its messages' words and with who remembers them."""
        catalog = self.catalog
        spans = [(placed.end[0], completeness.to_tell(catalog, placed)) for placed in leaves]
        by_reader = [
            catalog.totals(partial(_remembered_digests, reader=Reader((member.id,))), spans).tolist()
            for member in catalog.chat.characters
        ]
        return [str([own[row] for own in by_reader]) for row in range(len(leaves))]

    def _step(self, placed: Placed, sources: str, make_task: Callable[[], SummaryTask]) -> Step:
        """The task is made only when it is run or costed, since that reads all its messages."""
        record, writer, task = placed.record, self.writer, cache(make_task)
        return Step(
            "summaries",
            fingerprint(record.id, writer.model or "", sources),
            lambda control: storing.write_and_store(self.context, writer, self.catalog, task(), control),
            writer.model,
            paid=writer.helper is not None,
            cost=lambda: writer.cost(self.requests(task())),
            on_request=self.waits_to_be_asked(placed),
            span=(0 if record.since else record.first, 0 if record.until else record.last),
        )

    @cached_property
    def _unwritten(self) -> set[str]:
        return {each.id for each in self.planned}

    @cached_property
    def _newest_entry(self) -> int:
        return max(
            (each.record.first for each in self.catalog.own if each.record.rules.has_any_range), default=0
        )

    def waits_to_be_asked(self, placed: Placed) -> bool:
        record = placed.record
        if record.id not in self._unwritten:
            return record.redo
        missed = (
            record.rules.has_any_range
            and not (record.until or self.catalog.chat.has_scenes)
            and len(self.planned) > _ENTRIES_CAUGHT_UP
            and record.first < self._newest_entry
        )
        return missed or record.first <= self.catalog.story[placed.start[0]].chat.imported_through

    def fullest_load(self, without: frozenset[Placed] = frozenset()) -> tuple[int, list[Piece]]:
        """Return the size and the standing summaries of whichever character has most."""
        chat, known = self.catalog.chat, self.catalog.cache.fullest_loads
        key = self.room, chat.next_number if chat.settings.hide_summarised else 0, without
        if key not in known:
            known[key] = self._fullest_load(without)
        return known[key]

    def _fullest_load(self, without: frozenset[Placed]) -> tuple[int, list[Piece]]:
        transcript = self.catalog.story[-1].transcript
        live = transcript.columns["live"] & (transcript.numbers >= self.room.window_start)
        live &= ~left_to_summaries(self.catalog, USER)
        chat = self.catalog.chat
        ids = [member.id for member in chat.characters]
        readers = (
            [Reader(tuple(ids))]
            if chat.settings.group_replies == "merged"
            else [Reader((each,)) for each in ids]
        )
        loads = (
            ([p for p in standing(self.catalog, reader, live) if p.placed not in without], reader)
            for reader in readers
        )
        return max(((self._size(*each), each[0]) for each in loads), key=itemgetter(0), default=(0, []))

    def _size(self, pieces: Sequence[Piece], reader: Reader) -> int:
        """With their headings, and the labels that tell someone who speaks for several who knows each."""
        catalog = self.catalog
        labelled = pieces if len(reader.ids) > 1 or reader.ids == (catalog.chat.narrator_id,) else ()
        labels = (
            f" ({label})" * (len(piece.part.text.splitlines()) if lines.is_quoted(piece) else 1)
            for piece in labelled
            if (label := catalog.chat.known_only_to(catalog.readers_of(piece)))
        )
        headings = _HEADING * len({piece.placed for piece in pieces})
        return sum(piece.tokens for piece in pieces) + sum(map(estimate_tokens, labels)) + headings

    def merge_round(self) -> list[Step]:
        """What was played after an import is merged even while the imported history waits for prepare."""
        unprepared = self._unprepared()
        unasked = self._merges(without=unprepared)
        if not (merges := unasked or (self._merges() if unprepared else [])):
            return []
        key, run = fingerprint(*(each.id for each in merges)), partial(_open_merges, self.context, merges)
        return [Step("summaries", key, run, cost=costing(0, 0), on_request=not unasked)]

    def _unprepared(self) -> frozenset[Placed]:
        """The summaries of imported history, and a sequel's unwritten ones of an import before it."""
        catalog, through = self.catalog, self.catalog.chat.imported_through
        if not (through or self.planned) or self.context.chat.upkeep == "preparing":
            return frozenset()
        first, last = (catalog.here, 1), (catalog.here, through)
        return frozenset(
            each
            for each in catalog.own
            if (through and each.start <= last and first <= each.end)
            or (each.record.id in self._unwritten and self.waits_to_be_asked(each))
        )

    def _merges(self, without: frozenset[Placed] = frozenset()) -> list[SummaryRecord]:
        size, load = self.fullest_load(without)
        if not 0 < self.room.summaries < size:
            return []
        catalog = self.catalog

        def may_merge(root: Placed) -> bool:
            record = root.record
            is_live = catalog.chat.has_scenes and root.end >= (catalog.here, self.room.window_start)
            # A merge that came to nothing, or is not written yet, would only be sent again inside a larger one.
            stuck = (
                root.owner == catalog.here
                and record.level
                and record.is_upkept
                and merge_tasks.of_summaries(catalog, root).part_tasks
            )
            return not (is_live or stuck or root in without)

        return merging.next_round(
            catalog, load, self.room.summaries, may_merge, is_urgent=size > self.room.most_summaries
        )


def _remembered_digests(chronicle: Chronicle, reader: Reader) -> Ints:
    digests: Ints = chronicle.transcript.columns["digest"] * chronicle.remembered_by(reader)
    return digests


def _open_merges(context: JobContext, merges: Sequence[SummaryRecord], _: StepControl) -> None:
    """Merges are stored empty, all at once, so that a run that is cut short resumes with the same ones."""
    with context.database.write() as db:
        chat_id = chats.load(db, context.chat.id).id
        summaries.put(db, chat_id, *(each for each in merges if not summaries.one(db, chat_id, each.id)))
