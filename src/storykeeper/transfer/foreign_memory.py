"""Merging another program's memory into a chat, without duplicates."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from functools import cache, partial
from itertools import takewhile

from storykeeper.store import characters, chats, long_writes, messages, pacing, scenes, summaries
from storykeeper.store.database import Db
from storykeeper.story.cast import ROLES, Member
from storykeeper.story.chats import UNASSIGNED, ChatInfo, MessageRecord
from storykeeper.story.choices import stated_in
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.ids import new_id
from storykeeper.story.messages import EVERYONE, Audience, Version
from storykeeper.story.ranges import Range, clipped, covers, holds, merged, overlap, runs, without
from storykeeper.story.summaries import SceneEnd, SummaryRecord, blank
from storykeeper.story.text import MAX_NAME, fingerprint
from storykeeper.summaries import authoring
from storykeeper.summaries.conditions import only_for
from storykeeper.transfer.formats.foreign_memory import ForeignMemory, ForeignSummary, Turns

_CUMULATIVE = "cu"  # begins the id of a summary that a later import replaces


def import_memory(db: Db, chat_id: str, memory: ForeignMemory) -> list[str]:
    """Import a memory export into a chat, and return its warnings."""
    holder = _import_turns(db, chats.load(db, chat_id), memory.turns) if memory.turns else None
    left_out = _import_summaries(db, chat_id, memory.summaries) if memory.summaries else 0
    if holder:
        long_writes.begin_changing(db, chat_id)
        chats.change(db, chat_id, predecessor_id=holder.id, predecessor_end=holder.imported_through)
    warnings = [f"Turns that this chat lacks are in “{holder.title}”, which it recalls."] if holder else []
    warnings += memory.warnings
    if left_out:
        why = "their messages are not here, or already have a summary or a choice of yours"
        warnings.append(f"{left_out:,} summaries are left out: {why}.")
    return warnings


def cover_restored_messages(db: Db, chat_id: str, restored: Sequence[Range]) -> None:
    """Make messages that are back on the record sources of their imported summaries, so that hiding holds."""
    chronicle = Chronicle(messages.stretch(db, chats.load(db, chat_id)))
    for summary in summaries.load(db, chat_id):
        if summary.authored and summary.authored.imported and clipped(restored, summary.span):
            now = authoring.vouched_for(summary, chronicle).authored
            assert now
            summaries.put(
                db, chat_id, replace(summary, authored=replace(now, missed=summary.authored.missed))
            )


def holders(db: Db, chat_id: str) -> list[str]:
    """The chats that exist only to hold turns imported for this one, newest first."""

    def only_holds(chat: ChatInfo) -> bool:  # one that the user has played on in is theirs
        return UNASSIGNED in chat.extra and chat.next_number == chat.imported_through + 1

    return [chat.id for chat in takewhile(only_holds, reversed(chats.lineage(db, chat_id)[:-1]))]


class _TheirChat:
    """How another program's ids and positions lead to our messages and characters."""

    def __init__(self, chat: ChatInfo, records: Sequence[MessageRecord]) -> None:
        fields = [
            (record, {k: v for version in record.versions for k, v in version.extra.items()})
            for record in records
        ]
        self._chat = chat
        self._numbers = {
            str(own["marinara_message_id"]): r.number for r, own in fields if "marinara_message_id" in own
        }
        # A turn's whispers and private notes follow it as messages of their own.
        self._whispers, self._ends, turn = defaultdict[int, list[int]](list), dict[int, int](), None
        for record, own in fields:
            if "marinara_message_id" in own:
                turn = record
            elif turn and (record.speaker_id, record.at) == (turn.speaker_id, turn.at):
                self._ends[turn.number] = record.number
                if record.audience.whisper_to:
                    self._whispers[turn.number].append(record.number)
        self._lines = list(self._numbers.values()) or [record.number for record in records]
        self._members = {str(own["character_id"]): r.speaker_id for r, own in fields if "character_id" in own}

    def span(self, summary: ForeignSummary) -> Range | None:
        if summary.numbers:
            return summary.numbers
        if (ids := [*summary.message_ids, *summary.bounds]) and self._numbers:
            found = [self._numbers[each] for each in ids if each in self._numbers]
            return (min(found), self._ends.get(max(found), max(found))) if found else None
        first, last = summary.lines or (1, len(self._lines))
        return (self._lines[first - 1], self._lines[last - 1]) if 0 < last <= len(self._lines) else None

    def audience(self, summary: ForeignSummary) -> frozenset[str] | None:
        """None where nothing says who it is for, or where there is only one character to give it to."""
        if summary.audience is None or (summary.audience and not self._members):
            return None
        known = frozenset(self._members[each] for each in summary.audience if each in self._members)
        is_for_others = summary.audience and not known  # who never spoke, and so are not in the cast
        return None if len(self._chat.characters) == 1 and not is_for_others else known

    def sources(self, group: Sequence[ForeignSummary]) -> dict[str, tuple[Range, ...]]:
        """By character, the messages behind the texts that are for them, where the file records that."""
        audiences = [self.audience(each) for each in group]
        if None in audiences or not all(set(each.message_ids) & self._numbers.keys() for each in group):
            return {}
        told = defaultdict[str, set[int]](set)
        for each, audience in zip(group, audiences, strict=True):
            turns = [self._numbers[own] for own in each.message_ids if own in self._numbers]
            for member_id in audience or ():
                told[member_id].update(turns, *(self._whispers.get(turn, ()) for turn in turns))
        return {member_id: runs(numbers) for member_id, numbers in told.items()}


@dataclass(frozen=True, slots=True)
class _SummaryPlan:
    """What importing some summaries changes in a chat."""

    new: Sequence[SummaryRecord]
    superseded: Sequence[SummaryRecord]
    cast: tuple[Member, ...]
    left_out: int


def _import_summaries(db: Db, chat_id: str, foreign: Sequence[ForeignSummary]) -> int:
    _, plan = long_writes.planned(db, chats.load(db, chat_id), partial(_plan_summaries, db, foreign))
    if plan.new:
        long_writes.begin_changing(db, chat_id)
        _cut_scenes(db, chat_id, [each.span for each in plan.new if each.is_recap])
        summaries.put(db, chat_id, *(replace(each, enabled=False) for each in plan.superseded))
        summaries.choose(db, chat_id, list(stated_in(plan.new)))
        chats.change(db, chat_id, members=plan.cast)
        summaries.put(db, chat_id, *plan.new)
    return plan.left_out


def _plan_summaries(db: Db, foreign: Sequence[ForeignSummary], chat: ChatInfo) -> _SummaryPlan:
    theirs, stored = _TheirChat(chat, messages.records(db, chat.id)), summaries.load(db, chat.id)
    # A scene may have a recap for each audience. Here they are the parts of one.
    alike: dict[tuple[object, ...], list[ForeignSummary]] = defaultdict(list)
    for each in foreign:
        text = "" if each.kind == "recap" else each.text
        alike[theirs.span(each), each.kind, each.day, each.enabled, text].append(each)
    layout, taken = scenes.layout(db, chat.id, stored), {each.id: each for each in stored}
    decided = merged([*layout.with_audience, *layout.disabled, *layout.deleted])
    spoken_for = [*layout.held, *decided]
    new: list[tuple[SummaryRecord, str, list[ForeignSummary]]] = []
    dated = [each for each in stored if each.rules.of_dates and not each.until]
    left_out = 0
    for group in sorted(alike.values(), key=lambda group: not group[0].enabled):
        if (span := theirs.span(group[0])) is None:
            left_out += len(group)
            continue
        record, text = _combined(group, span, theirs, chat)
        here = taken.get(record.id, record)
        is_settled = record.id in taken and not here.is_upkept
        if is_settled or (record.is_recap and holds(decided, span)):
            left_out += bool(here.authored and not here.authored.imported and record.kind != "entry")
        elif record.is_recap and any(overlap(span, each) for each in spoken_for):
            left_out += len(group)
        elif record.rules.of_dates and _clashes(record, dated):
            left_out += 1
        else:
            new.append((record, text, group))
            if record.is_recap:
                spoken_for.append(span)
    if not new:
        return _SummaryPlan((), (), chat.members, left_out)
    older = [
        each
        for each in stored
        if each.authored and each.authored.imported and each.id.startswith(_CUMULATIVE)
    ]
    is_cumulative = any(group[0].cumulative for _, _, group in new)
    chat = _with_better_guesses(chat, [record for record, _, _ in new])
    chronicle = Chronicle(messages.stretch(db, chat))
    finished = [
        _excusing(_dated(authoring.imported(record, text, chronicle), group[0]), theirs.sources(group))
        for record, text, group in new
    ]
    return _SummaryPlan(finished, older if is_cumulative else (), chat.members, left_out)


def _clashes(record: SummaryRecord, dated: Sequence[SummaryRecord]) -> bool:
    """Whether a day or a week that is cut differently here already tells of some of a summary's messages."""
    others = (each for each in dated if each.kind == record.kind and each.id != record.id)
    return record.last > 0 and any(overlap(each.span, record.span) for each in others)


def _excusing(record: SummaryRecord, sources: Mapping[str, Sequence[Range]]) -> SummaryRecord:
    """Let a character read a summary in spite of the secrets in its range that it was not written from."""
    assert record.authored
    untold = {
        member_id: tuple(gap for run in record.authored.covers for gap in without(run, told))
        for member_id, told in sources.items()
    }
    missed = {member_id: gaps for member_id, gaps in untold.items() if gaps}
    return replace(record, authored=replace(record.authored, missed=missed))


def _with_better_guesses(chat: ChatInfo, recaps: Sequence[SummaryRecord]) -> ChatInfo:
    """Whoever is on record as being in a scene knew the story by then, even if they first speak later."""

    def earliest(member: Member) -> int:
        return min([member.knows_from, *(each.first for each in recaps if member.id in (each.present or ()))])

    members = (m if m.knowledge_confirmed else replace(m, knows_from=earliest(m)) for m in chat.members)
    return replace(chat, members=tuple(members))


def _combined(
    group: Sequence[ForeignSummary], span: Range, theirs: _TheirChat, chat: ChatInfo
) -> tuple[SummaryRecord, str]:
    first, audiences = group[0], [theirs.audience(each) for each in group]
    known = [each for each in audiences if each is not None]
    present = frozenset().union(*known) if first.kind == "recap" and len(known) == len(group) else None
    texts = dict.fromkeys(
        each.text.strip() if who is None or who == present else only_for(each.text.strip(), who, chat)
        for each, who in zip(group, audiences, strict=True)
    )
    record = replace(
        blank(first.kind, *span, level=1 if first.kind == "week" and span[1] else 0, day=first.day),
        title=" ".join(first.title.split())[:MAX_NAME],
        enabled=first.enabled,
        present=present,
    )
    if first.day and not span[1]:  # with no messages, its place cannot tell it from another
        record = replace(record, id=f"{first.day.replace('-', '')}{record.id}"[:12])
    if first.kind == "entry":  # the same text gets the same id, so that one that was deleted stays so
        record = replace(
            record, id=((_CUMULATIVE if first.cumulative else "") + fingerprint(first.text))[:12]
        )
    return record, "\n\n".join(texts)


def _dated(record: SummaryRecord, source: ForeignSummary) -> SummaryRecord:
    return replace(
        record, parts=tuple(replace(part, date=" ".join(source.date.split())[:60]) for part in record.parts)
    )


def _cut_scenes(db: Db, chat_id: str, spans: Sequence[Range]) -> None:
    """Make each of some ranges, which do not overlap, one scene."""
    within, now = merged(spans), datetime.now(UTC)
    scenes.remove(db, chat_id, [end.number for end in scenes.ends(db, chat_id) if covers(within, end.number)])
    ends = {number for first, last in spans for number in (first - 1, last) if number}
    scenes.put(db, chat_id, *(SceneEnd(number, now, "user") for number in sorted(ends)))
    chats.change(db, chat_id, scanned=tuple(merged([*chats.load(db, chat_id).scanned, *within])))


def _import_turns(db: Db, chat: ChatInfo, runs: Sequence[Turns]) -> ChatInfo | None:
    """Store the turns that the story does not have as an earlier chat, for this one to recall as a sequel would."""
    with pacing.unlocked(db):
        lacking = list(_turns_lacking(db, chat, runs))
    cast = {member.id: Member(member.character) for member in chat.members}
    secret = (
        Audience(frozenset(member.id for member in chat.players)) if len(chat.characters) > 1 else EVERYONE
    )
    records: list[MessageRecord] = []
    ends = []
    narrator = cache(lambda: characters.named(db, "Narrator", "voice"))
    for run, turns in lacking:
        for speaker, text in turns:
            by = speaker.character if speaker else narrator()
            cast.setdefault(by.id, Member(by))
            at = run.at or (records[-1].at if records else chat.created_at)
            records.append(
                MessageRecord(len(records) + 1, by.id, ROLES[by.kind], at, (Version(text),), audience=secret)
            )
        ends.append(SceneEnd(len(records), datetime.now(UTC), "user"))
    if not records:
        return None
    holder = ChatInfo(
        id=new_id(),
        title=f"{chat.title[: MAX_NAME - 30]} (imported memories)",
        mode=chat.mode,
        user_id=chat.user_id,
        members=tuple(cast.values()),
        settings=chat.settings.model_copy(update={"scenes": False}),
        created_at=datetime.now(UTC),
        story_id=chat.story_id,
        narrator_id=chat.narrator_id,
        predecessor_id=chat.predecessor_id,
        predecessor_end=chat.predecessor_end,
        imported_through=len(records),
        extra={UNASSIGNED: secret != EVERYONE},
    )
    chats.add(db, holder)
    long_writes.append(db, holder.id, records)
    scenes.put(db, holder.id, *ends)
    return holder


def _turns_lacking(
    db: Db, chat: ChatInfo, runs: Sequence[Turns]
) -> Iterator[tuple[Turns, list[tuple[Member | None, str]]]]:
    """Yield each run that has turns which neither the story nor an earlier run has, with those turns."""
    texts = {
        " ".join(v.text.split())
        for each in chats.lineage(db, chat.id)
        for record in messages.records(db, each.id)
        for v in record.versions
    }
    for run in runs:
        if turns := [turn for turn in _turns(run.text, chat) if " ".join(turn[1].split()) not in texts]:
            texts.update(" ".join(text.split()) for _, text in turns)
            yield run, turns


def _turns(text: str, chat: ChatInfo) -> Iterator[tuple[Member | None, str]]:
    """A paragraph starts a turn only with a name from the cast. Others go on with the turn before."""
    speakers = {name: member for member in chat.members for name in member.character.names} | {
        "User": chat.user
    }
    start = re.compile(rf"(?:\A|\n\s*\n)({'|'.join(map(re.escape, speakers))}): ")
    unnamed, *rest = start.split(text.strip())
    if unnamed:
        yield None, unnamed
    yield from (
        (speakers[name], said.strip())
        for name, said in zip(rest[::2], rest[1::2], strict=True)
        if said.strip()
    )
