"""Reading a chat's facts, and turning what was spotted in a message into new ones."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import cache
from itertools import islice

from storykeeper.facts.spotting import commands, patterns
from storykeeper.facts.spotting.statements import Proposal
from storykeeper.facts.spotting.subjects import LOOK_BACK, Setting
from storykeeper.facts.standing import Place, Standing, standing
from storykeeper.store import changes, chats, facts, messages
from storykeeper.store.database import Db
from storykeeper.story.chats import ChatInfo
from storykeeper.story.days import day_of
from storykeeper.story.facts import WAITING, Break, Fact, FactKind, Scope, arrival, says
from storykeeper.story.ids import new_id
from storykeeper.story.messages import Message
from storykeeper.story.text import fold
from storykeeper.story.visibility import USER, Reader, knows


class Ledger:
    """The facts that could bear on one chat, read at one moment."""

    def __init__(self, db: Db, chat_id: str, before: int | None = None) -> None:
        story = chats.lineage(db, chat_id)
        self.chat = story[-1]
        ends = {sequel.predecessor_id or "": sequel.predecessor_end for sequel in story[1:]}
        ends[chat_id] = changes.LAST_NUMBER if before is None else before - 1
        rows = facts.of_story(db, list(ends), [member.id for member in self.chat.members])
        nights = _last_night(db, self.chat, rows, ends[chat_id])
        self.place = Place(ends, (*facts.breaks_of(db, list(ends)), *nights))
        # Of a fact that branches share, this story's own copy says who heard it.
        once = {fact.id: fact for fact in (*rows, *filter(self.place.contains, rows))}
        self.facts = _with_newcomers(once.values(), self.chat)
        self._now = facts.now(db)

    def standing(self, reader: Reader = USER) -> Standing:
        """The facts as they stand for a reader. One that they never heard neither holds nor replaces."""
        heard = (f for f in self.facts if knows(self.chat, reader, f, in_this_story=self.place.contains(f)))
        return standing(tuple(heard), self.place)

    @property
    def waiting(self) -> list[Fact]:
        return [fact for fact in self.facts if fact.state in WAITING and fact.chat == self.chat.id]

    def now(self) -> datetime:
        """A time after every record's."""
        return self._now


def _last_night(db: Db, chat: ChatInfo, said: Iterable[Fact], end: int) -> list[Break]:
    """A conversation has no scenes, so what was said "for now" ends with its day."""
    if not chat.has_days:
        return []

    def day_at(number: int) -> list[date]:
        return [day_of(each.at, chat.settings) for each in messages.load(db, chat.id, 1, number, 1)]

    passing = {f.number for f in said if f.scope == Scope.SCENE and f.chat == chat.id and f.number <= end}
    today = day_at(end) if passing else []
    over = (number for number in sorted(passing, reverse=True) if day_at(number) not in ([], today))
    return [Break(chat.id, number, facts.now(db), Scope.SCENE) for number in islice(over, 1)]


def _with_newcomers(said: Iterable[Fact], chat: ChatInfo) -> list[Fact]:
    """What was said of a mere name is about whoever has since joined the cast under it."""
    ids = {fold(member.name): member.id for member in chat.characters}
    return [
        replace(fact, subject_id=ids[name])
        if not fact.subject_id and (name := fold(fact.subject)) in ids
        else fact
        for fact in said
    ]


def setting_of(db: Db, chat: ChatInfo, number: int) -> Setting:
    """What the user could see as they typed the message with this number."""
    setting = _setting(chat, messages.load(db, chat.id, 1, number - 1, LOOK_BACK))
    return replace(setting, in_force=cache(lambda: Ledger(db, chat.id, before=number).standing().current))


def _setting(chat: ChatInfo, before: Sequence[Message]) -> Setting:
    return Setting(chat, [message for message in before if not message.audience.off_record])


def allowed_scope(kind: FactKind, subject_id: str | None, wanted: Scope) -> Scope:
    """The nearest scope that a fact of this kind and subject can have."""
    if not wanted.crosses_stories:
        return Scope.STORY if kind == FactKind.PREFERENCE else wanted
    if subject_id:
        return Scope.CHARACTER
    # Only a character has a profile, and only a preference can hold in every chat.
    return wanted if (kind, wanted) == (FactKind.PREFERENCE, Scope.EVERYWHERE) else Scope.STORY


def fact_from(proposal: Proposal, chat_id: str, number: int, at: datetime) -> Fact:
    """Make a new fact from a proposal, in the nearest scope that it can have."""
    wanted = proposal.scope or Scope.STORY
    scope = wanted if proposal.candidates else allowed_scope(proposal.kind, proposal.subject_id, wanted)
    as_asked = proposal.scope is not None and scope.crosses_stories == wanted.crosses_stories
    return Fact(
        id=new_id(),
        kind=proposal.kind,
        subject=proposal.subject,
        attribute=proposal.attribute,
        value=proposal.value,
        scope=scope,
        at=at,
        subject_id=proposal.subject_id,
        wrong=proposal.wrong,
        change=proposal.change,
        lasting=scope.crosses_stories if as_asked else None,
        wording=proposal.wording,
        chat=chat_id,
        number=number,
        state="unclear" if proposal.candidates else "saved",
        candidates=proposal.candidates,
    )


def _facts_in(message: Message, proposals: Iterable[Proposal], at: datetime) -> Iterator[Fact]:
    for proposal in proposals:
        # A wish for one scene or arc is a direction, and the live window already carries it.
        passing = proposal.kind == FactKind.PREFERENCE and proposal.scope in (Scope.SCENE, Scope.ARC)
        if not passing or commands.command(message.text):
            wording = proposal.wording if says(message.text, proposal.wording) else message.text.strip()
            yield fact_from(replace(proposal, wording=wording), message.chat, message.number, at)


def save_spotted(db: Db, message: Message, proposals: Sequence[Proposal], at: datetime) -> None:
    """Save what is new. What an earlier wording of the message gave stays as the user left it."""
    if proposals:
        known = {fact.wording for fact in facts.of_chat(db, message.chat, message.number)}
        facts.add(db, [fact for fact in _facts_in(message, proposals, at) if fact.wording not in known])


def offers(chat: ChatInfo, history: Sequence[Message], after: int) -> list[Fact]:
    """Corrections found in imported messages, which hold only once the user approves them."""
    now, found = datetime.now(UTC), list[Fact]()
    for position, message in enumerate(history):
        typed = message.role == "user" and not message.audience.off_record
        if message.number > after and typed and not commands.command(message.text):
            setting = _setting(chat, history[max(0, position - LOOK_BACK) : position])
            clear = (each for each in patterns.spot(message.text, setting) if not each.candidates)
            found += _facts_in(message, clear, now)
    return [_offered(fact, now) for fact in found]


def offers_from_a_copy(db: Db, chat_id: str, theirs: Sequence[Fact]) -> list[Fact]:
    """Another copy's facts that this chat lacks. Only the user knows if they were added there or deleted here."""
    if not theirs:
        return []
    ours = {
        (f.about, f.attribute, f.value) for f in (*facts.of_chat(db, chat_id), *Ledger(db, chat_id).facts)
    }

    def is_still_said(fact: Fact) -> bool:
        return any(says(m.text, fact.wording) for m in messages.load(db, chat_id, fact.number, fact.number))

    now = datetime.now(UTC)
    return [
        _offered(replace(fact.without_source() if fact.by_hand else fact, id=new_id(), chat=chat_id), now)
        for fact in theirs
        if fact.state == "saved" and not fact.forgets and (fact.about, fact.attribute, fact.value) not in ours
        if fact.by_hand or is_still_said(fact)
    ]


def _offered(fact: Fact, now: datetime) -> Fact:
    return replace(fact, state="offered", batch=arrival(now) if fact.scope.crosses_stories else "")
