"""The scene check's part in who missed what: what the helper is told, checking its answer, and reading again."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

from storykeeper.jobs import JobContext, Step, StepControl, costing
from storykeeper.models.helper import Helper
from storykeeper.scenes import exits, questions
from storykeeper.scenes.questions import ASIDE, SIGHTED, CheckAnswer, PresenceEntry
from storykeeper.store import chats, choices, messages, presence, scenes
from storykeeper.store.database import Db
from storykeeper.story.chats import ChatInfo
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.messages import Message, digest
from storykeeper.story.presence import PresenceMark
from storykeeper.story.quotes import QuotedText
from storykeeper.story.ranges import Range, clipped, holds
from storykeeper.story.scene_layout import StoredSummaries
from storykeeper.story.story_text import shown_text
from storykeeper.story.summaries import SceneEnd
from storykeeper.story.text import estimate_tokens

_LOOK_BACK = 500  # messages of a long scene, for who is there and who is away
_REREAD_BY_WORDING = 200  # messages
_AROUND_AN_END = 12  # messages
_SHORTEST_QUOTE, _LONGEST_QUOTE = 3, 600  # characters


def are_wanted(chat: ChatInfo) -> bool:
    """Whether the scene check also reads who came and went."""
    return chat.has_scenes and chat.tracks_presence


def cast_before(context: JobContext, number: int) -> dict[str, object] | None:
    """Return what the helper is told of the cast for the messages from this number on, or None if it is not asked."""
    if not are_wanted(context.chat):
        return None
    with context.database.read() as db:
        so_far = _scene_before(db, context.chat, number)
    away, there = _away(so_far, number), _there(so_far)
    states = {m.name: away.get(m.id, "here") for m in context.chat.players if m.id in away or m.id in there}
    names = [member.name for member in context.chat.players]
    return {"characters": names, "so_far": states, "first_new": number}


def _scene_before(db: Db, chat: ChatInfo, number: int) -> Chronicle:
    """A message's scene up to that message, read afresh since earlier steps of this plan add to it."""
    return _stretch(db, chat, max(scenes.open_from(db, chat.id, number), number - _LOOK_BACK), number - 1)


def _stretch(db: Db, chat: ChatInfo, first: int, last: int) -> Chronicle:
    stored = StoredSummaries(choices=choices.load(db, chat.id), marks=presence.load(db, chat.id, first, last))
    return Chronicle(messages.stretch(db, chat, first, last), (), stored)


def _away(scene: Chronicle, number: int) -> dict[str, str]:
    latest = {who: scene.absences(who)[-1:] for who in scene.marks}
    return {who: each.mark.kind for who, last in latest.items() for each in last if each.last >= number}


def _there(scene: Chronicle) -> set[str]:
    marked = {
        mark.character for own in scene.marks.values() for mark, valid in own if valid and mark.shows_presence
    }
    marked |= {
        who
        for (kind, who), spans in scene.layout.presence_choices.items()
        if kind == "back" and scene.transcript.within(spans).any()
    }
    return marked | {member.id for member in scene.chat.players if scene.scenes_of(member.id).any()}


def store(db: Db, chat: ChatInfo, span: Range, shown: Sequence[Message], answer: CheckAnswer) -> None:
    """Replace the marks on a stretch with the helper's. The wording stands in if it was silent, unsure or all wrong."""
    if not are_wanted(chat):
        return
    new: list[PresenceMark] = []
    if answer.sightings:
        away = _away(_scene_before(db, chat, span[0]), span[0])
        ends = [end.number for end in scenes.ends(db, chat.id, span[0] - 1, span[1]) if end.by != "undone"]
        new += grounded(answer.sightings, shown, chat, away, ends)
    if answer.sightings is None or not answer.sure or (answer.sightings and not new):
        earlier, decided = (
            presence.load(db, chat.id, span[0] - _LOOK_BACK, span[0] - 1),
            {m.character for m in new},
        )
        new += (mark for mark in exits.read(shown, chat, earlier) if mark.character not in decided)
    # Nobody reads a forgotten message, so what it showed has to stay.
    forgotten = {message.number for message in messages.load(db, chat.id, *span) if message.forgotten}
    kept = (
        mark
        for mark in presence.load(db, chat.id, *span)
        if mark.kind == "same setting" or (mark.number in forgotten and mark.kind != "changed")
    )
    presence.replace_within(db, chat.id, span, [*kept, *new])


def grounded(
    sightings: Sequence[PresenceEntry],
    shown: Sequence[Message],
    chat: ChatInfo,
    away: Collection[str],
    ends: Sequence[int],
) -> Iterator[PresenceMark]:
    """Yield a mark for each sighting whose message, name and quote are real.

    Only a silent listener needs no quote, since there may be none, and only if they are not known to be away.
    """
    by_number, players = (
        {message.number: message for message in shown},
        {member.id for member in chat.players},
    )
    left = dict.fromkeys(away, 0)
    for each in sorted(sightings, key=lambda each: each.message or 0):
        said = each.kind.strip().lower()
        kind = "out of earshot" if said == ASIDE else next((kind for kind in SIGHTED if kind == said), None)
        named = questions.characters_called([each.name or ""], chat) & players
        if not (kind and named and (message := by_number.get(each.message or 0))):
            continue
        [who], copied = named, (each.quote or "")[:_LONGEST_QUOTE]
        quote = QuotedText(shown_text(message)).find(copied)
        quote = quote if quote and quote[1] - quote[0] >= _SHORTEST_QUOTE else None
        mark = PresenceMark(
            message.number, who, kind, digest(message), quote or (0, 0), "helper", bool(each.late)
        )
        is_away = who in left and not any(left[who] <= end < message.number for end in ends)
        if said == ASIDE:
            if quote and not is_away and who != message.speaker_id:
                yield from (mark, replace(mark, kind="may be back", quote=(quote[1], quote[1]), late=True))
        elif quote or (kind == "here" and not is_away):
            yield mark
            left.pop(who, None)
            if mark.is_exit:
                left[who] = message.number


def settle_scenes(
    db: Db, chat: ChatInfo, found: Collection[int], answer: CheckAnswer, *, by_cues: bool
) -> None:
    """Record what the check knows of who was in the scenes that it has just ended."""
    if not (found and are_wanted(chat)):
        return
    for end in scenes.ends(db, chat.id, min(found), max(found)):
        if end.number not in found or end.by == "undone":
            continue
        if by_cues:
            _note_same_setting(db, chat, end.number)
        elif answer.sightings is not None and answer.sure:
            _note_participants(db, chat, end)


def _note_participants(db: Db, chat: ChatInfo, end: SceneEnd) -> None:
    """Only for a scene that the helper read whole and saw begin. Any other gets a request of its own."""
    first, last = scenes.open_from(db, chat.id, end.number), end.number
    begun_by_hand = any(each.by == "user" for each in scenes.ends(db, chat.id, first - 1, first - 1))
    if not begun_by_hand and holds(chats.load(db, chat.id).scanned, (first, last)):
        scene = _stretch(db, chat, first, last)
        asked_about = int(scene.transcript.digests([(first, last)])[0])
        scenes.put(db, chat.id, replace(end, asked_about=asked_about, present=frozenset(_there(scene))))


def _note_same_setting(db: Db, chat: ChatInfo, last: int) -> None:
    near = list(filter(digest, messages.load(db, chat.id, last - _AROUND_AN_END, last + _AROUND_AN_END)))
    before, after = [m for m in near if m.number <= last], [m for m in near if m.number > last]
    if exits.same_setting(before, after):
        presence.add(db, chat.id, [PresenceMark(after[0].number, "", "same setting", digest(after[0]))])


def rereading(context: JobContext) -> list[Step]:
    """Return a step for each stretch that begins with a changed message. It leaves the ends of scenes alone."""
    if not are_wanted(context.chat):
        return []
    chronicle = context.loaded.chronicle
    transcript, scanned = chronicle.transcript, chronicle.chat.scanned
    if not (changed := [mark.number for mark in chronicle.summaries.marks if mark.kind == "changed"]):
        return []
    helper = None if context.judge else context.helper
    size, spans = 2 * context.settings.scene_interval if helper else _REREAD_BY_WORDING, list[Range]()
    for number in changed:
        if not spans or number > spans[-1][1]:
            spans += [span for span in clipped(scanned, (number, number + size - 1))[:1] if span[0] == number]
    tokens = transcript.totals(transcript.columns["size"] * transcript.memorable, spans).tolist()
    return [
        Step(
            "scenes",
            f"reread {span[0]} {content} {helper.model.name if helper else ''}",
            partial(_reread, context, helper, span),
            helper.model.name if helper and own else None,
            paid=bool(helper and own),
            cost=costing(1, own + estimate_tokens(questions.ENDS_AND_PRESENCE) if helper and own else 0),
            on_request=span[0] <= chronicle.chat.imported_through,
            span=span,
        )
        for span, own, content in zip(spans, tokens, transcript.digests(spans).tolist(), strict=True)
    ]


def _reread(context: JobContext, helper: Helper | None, span: Range, control: StepControl) -> None:
    with context.database.read() as db:
        lead_in = list(filter(digest, messages.load(db, context.chat.id, 1, span[0] - 1, 1)))
        own = list(filter(digest, messages.load(db, context.chat.id, *span)))
    answer = CheckAnswer(())
    if helper and own:
        control.before_paying()
        answer = questions.check(helper, [*lead_in, *own], cast_before(context, span[0]))
    with context.database.write() as db:
        chat = chats.load(db, context.chat.id)
        if list(filter(None, map(digest, messages.load(db, chat.id, *span)))) == list(map(digest, own)):
            store(db, chat, span, own, answer)
