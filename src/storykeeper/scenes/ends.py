"""The scene check: reading new messages for the ends of scenes, and in a group for who came and went."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import pairwise

from storykeeper.jobs import JobContext, Step, StepControl, costing
from storykeeper.models.helper import Helper, Unusable
from storykeeper.models.judge import Judge
from storykeeper.scenes import cues, questions, sightings
from storykeeper.scenes.break_lines import marked_ends
from storykeeper.store import chats, messages, scenes
from storykeeper.story.chats import ChatInfo
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.facts import Scope
from storykeeper.story.messages import Message, digest
from storykeeper.story.ranges import Range, covers, without
from storykeeper.story.summaries import SceneEnd

_WITHOUT_A_MODEL = 2_000  # messages a step
_TOKENS_A_QUESTION = 110

Finder = Helper | Judge | None  # with none, scenes are found by cues


def unread(chronicle: Chronicle) -> list[Range]:
    """Split where imported history ends, since only what follows it is read unasked."""
    chat, transcript = chronicle.chat, chronicle.transcript
    if not chat.has_scenes or not transcript.messages:
        return []
    halves = (1, chat.imported_through), (chat.imported_through + 1, transcript.messages[-1].number)
    spans = [left for half in halves for left in without(half, chat.scanned)]
    return [
        span
        for span, count in zip(spans, transcript.totals(transcript.memorable, spans), strict=True)
        if count
    ]


def _watched_from(context: JobContext) -> int | None:
    """With scenes off, ends are looked for only while a fact that holds "in this scene" waits for one."""
    if context.chat.has_scenes:
        return 1
    ledger = context.loaded.ledger
    passing = (
        f for f in ledger.facts if f.scope == Scope.SCENE and f.chat == context.chat.id and f.state == "saved"
    )
    return min((max(fact.number, 1) for fact in passing if not ledger.place.has_ended(fact)), default=None)


def _unread_for_facts(context: JobContext) -> list[Range]:
    transcript, chat = context.loaded.transcript, context.loaded.transcript.chat
    if chat.has_days or not transcript.messages or (first := _watched_from(context)) is None:
        return []
    return without((first, transcript.messages[-1].number), chat.scanned)


def batches(context: JobContext) -> list[tuple[Range, Finder]]:
    chronicle, found = context.loaded.chronicle, []
    transcript, settings = chronicle.transcript, context.settings
    if not chronicle.chat.has_scenes:
        return [(span, None) for span in _unread_for_facts(context)]
    for first, last in unread(chronicle):
        by_the_chats_model = last <= chronicle.chat.imported_through and settings.scan_history_with == "chat"
        finder = (
            context.metered(context.models.chat_model(settings))
            if by_the_chats_model
            else context.judge or context.helper
        )
        span, size = transcript.span(first, last), 2 * settings.scene_interval if finder else _WITHOUT_A_MODEL
        starts = [first, *transcript.numbers[span][transcript.memorable[span]][size::size].tolist(), last + 1]
        found += [((start, end - 1), finder) for start, end in pairwise(starts)]
    return found


def _name(finder: Finder) -> str | None:
    return finder.decider.name if isinstance(finder, Judge) else finder.model.name if finder else None


def key(span: Range, finder: Finder) -> str:
    return f"scan {span[0]} {_name(finder) or span[1]}"


def _cost(finder: Finder, chat: ChatInfo, count: int, size: int) -> tuple[int, int]:
    if isinstance(finder, Judge):  # a request for each message, which holds three others too
        return count, 4 * size + count * _TOKENS_A_QUESTION
    if finder is None:
        return 1, 0
    instructions = questions.ENDS_AND_PRESENCE if chat.tracks_presence else questions.ENDS
    lead_in = size // max(count, 1)
    return 1, questions.request_tokens(finder, instructions, chat, count + 1, size + lead_in)


def due(context: JobContext) -> list[Step]:
    chronicle, planned = context.loaded.chronicle, batches(context)
    transcript, spans = chronicle.transcript, [span for span, _ in planned]
    counts, sizes = (
        transcript.totals(column, spans).tolist()
        for column in (transcript.memorable, transcript.columns["size"])
    )
    return sightings.rereading(context) + [
        Step(
            "scenes",
            key(span, finder),
            partial(_scan, context, finder, span),
            _name(finder),
            paid=finder is not None,
            cost=costing(*_cost(finder, chronicle.chat, count, size)),
            on_request=span[0] <= chronicle.chat.imported_through or _can_wait(chronicle, span, count),
            span=span,
        )
        for (span, finder), count, size in zip(planned, counts, sizes, strict=True)
    ]


def due_before_the_sequel(context: JobContext) -> list[Step]:
    """Return the check of the last messages of a group's earlier chat, which says who missed those."""
    if not context.chat.predecessor_id:
        return []
    earlier, end = context.loaded.story[-2].chat, context.chat.predecessor_end
    if not (earlier.tracks_presence and without((earlier.imported_through + 1, end), earlier.scanned)):
        return []
    return [
        replace(step, key=f"{earlier.id} {step.key}", on_request=False, span=(0, 0))
        for step in due(replace(context, chat=earlier))
        if earlier.imported_through < step.span[0] <= end
    ]


def _can_wait(chronicle: Chronicle, span: Range, count: int) -> bool:
    """The newest few messages are read after a reply, once there are enough of them or a decision is in doubt."""
    newest = chronicle.transcript.messages[-1]
    if span[1] != newest.number or span[0] < chronicle.open_from:
        return False
    reply_due = (
        newest.role == "user" and not chronicle.chat.link
    )  # the proxy stores a reply only a turn later
    in_doubt = any(mark.kind == "changed" and mark.number >= span[0] for mark in chronicle.summaries.marks)
    return not in_doubt and (count < chronicle.chat.settings.scene_interval or reply_due)


def _scan(context: JobContext, finder: Finder, span: Range, control: StepControl) -> None:
    first, last = span
    with context.database.read() as db:
        open_from = max(scenes.open_from(db, context.chat.id, first), _watched_from(context) or 1)
        earlier = _story(messages.load(db, context.chat.id, 1, first - 1, cues.LOOK_BACK))
        own = _story(messages.load(db, context.chat.id, first, last))
        later = _story(messages.load(db, context.chat.id, last + 1, last + cues.LOOK_AHEAD))
        settled = {end.number for end in scenes.next_ends(db, context.chat.id, last)}
        recent_ends = scenes.last_ends(db, context.chat.id, first - 1, questions.MOST_ENDS)
    answer = questions.CheckAnswer(())
    unended = [message for message in earlier if message.number >= open_from]
    found = set(marked_ends([*earlier, *own, *later]))
    by_cues = partial(cues.likely_ends, [*unended, *own, *later], known=found | settled, earlier=earlier)
    if isinstance(finder, Judge) and own and len(shown := [*earlier[-3:], *own]) > 1:
        control.before_paying()
        decision = finder.ask("scene ends", questions.opening_questions(shown, first, finder.decider.room))
        if decision.is_unanswered:
            finder = context.helper
        else:
            found.update(questions.ends_before(decision.verdicts, shown, open_from, by_cues))
    # An end shortly before this batch could not be seen until now.
    undecided = {
        message.number for message in [*(earlier[-1:] if finder else unended[-cues.LOOK_AHEAD :]), *own]
    }
    if finder is None:
        found.update(by_cues())
    elif isinstance(finder, Helper) and own and len(shown := [*earlier[-1:], *own]) > 1:
        control.before_paying()
        try:
            answer = questions.check(finder, shown, sightings.cast_before(context, first))
        except Unusable:
            _commit(context, span, own, found & undecided, answer, judged=None)  # a break line needs no model
            raise
        found.update(questions.believed_ends(answer.ends, shown, recent_ends))
    _commit(context, span, own, found & undecided, answer, judged=(first - 1 if finder else first, last - 1))


def _story(loaded: Sequence[Message]) -> list[Message]:
    return [message for message in loaded if digest(message)]


def _commit(
    context: JobContext,
    span: Range,
    shown: Sequence[Message],
    found: Collection[int],
    answer: questions.CheckAnswer,
    judged: Range | None,
) -> None:
    """Within what was judged, these ends replace any detected before. The user's decisions stand."""
    with context.database.write() as db:
        chat = chats.load(db, context.chat.id)
        chat_id = chat.id
        if list(map(digest, _story(messages.load(db, chat_id, *span)))) != list(map(digest, shown)):
            return
        if found:
            decided = {end.number for end in scenes.ends(db, chat_id, min(found), max(found))}
            held = [(first, last - 1) for first, last in scenes.held_by_hand(db, chat_id, min(found))]
            new = [number for number in sorted(found) if number not in decided and not covers(held, number)]
            scenes.put(db, chat_id, *(SceneEnd(number, datetime.now(UTC), "detector") for number in new))
        if judged:
            scenes.remove_detected(db, chat_id, *judged, keeping=found)
            scenes.set_scanned(db, chat_id, span, True)
            sightings.store(db, chat, span, shown, answer)
            sightings.settle_scenes(db, chat, found, answer, by_cues=judged[0] == span[0])
