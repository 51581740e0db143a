"""Reading a chat's facts, and saving new ones with what they replace."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, date, datetime
from functools import cache
from itertools import islice

from storykeeper.facts import attributes, replacing
from storykeeper.facts.spotting import commands, remarks
from storykeeper.facts.spotting.subjects import LOOK_BACK, Proposal, Setting, member_called
from storykeeper.facts.standing import Place, Standing, standing
from storykeeper.store import changes, chats, facts, messages
from storykeeper.store.database import Database, Db
from storykeeper.story.chats import ChatInfo, MessageRecord
from storykeeper.story.days import day_of
from storykeeper.story.facts import NOTE, WAITING, Break, Fact, FactKind, ReadBy, Scope, arrival, says
from storykeeper.story.ids import new_id
from storykeeper.story.messages import EVERYONE, Audience, Message
from storykeeper.story.text import fold
from storykeeper.story.visibility import USER, Reader, knows, may_inform

_COMPARED_IN_BULK = 100  # the facts before each, and as many of its subject, when a great many arrive at once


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
        self.facts = _under_full_names(list(once.values()), self.chat)
        self._now = facts.now(db)

    def standing(self, reader: Reader = USER) -> Standing:
        """The facts as they stand for a reader. One that they never heard neither holds nor replaces."""
        heard = (f for f in self.facts if knows(self.chat, reader, f, in_this_story=self.place.contains(f)))
        return standing(tuple(heard), self.place)

    def known_to_all_in(self, audience: Audience, before: datetime) -> list[Fact]:
        """The facts in force at a time that may shape a text for this audience."""
        told = replace(audience, off_record=False)
        known = (fact for fact in self.facts if fact.at < before and may_inform(fact.audience, told))
        return standing(tuple(known), self.place).current

    def in_force_for_anyone(self) -> list[Fact]:
        """The facts that hold for the user, or for those who have heard no secret."""
        held = (*self.known_to_all_in(EVERYONE, self._now), *self.standing().current)
        return sorted({fact.id: fact for fact in held}.values(), key=lambda fact: fact.at)

    def compared(self, fact: Fact) -> Fact:
        """A new or reworded fact, with what it surely replaces here and what the user is to be asked."""
        [fact] = _under_full_names([fact], self.chat, self.facts)
        fact = replace(fact, settles=attributes.settled_by(fact))
        fact = replacing.compared(fact, self.saved, self.in_force_for_anyone())
        return (
            replace(fact, compared="for the helper") if fact.by_hand and fact.compared == "by words" else fact
        )

    @property
    def saved(self) -> list[Fact]:
        return [fact for fact in self.facts if fact.state not in WAITING]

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


def _under_full_names(said: Sequence[Fact], chat: ChatInfo, beside: Sequence[Fact] = ()) -> list[Fact]:
    """What was said of a mere name is about whoever now goes by it, or is the only one with that first name."""
    outsiders = {fact.subject for fact in (*said, *beside) if fact.subject and not fact.subject_id}
    by_first_name = defaultdict[str, set[str]](set)
    for name in (each for each in outsiders if " " in each and each.istitle()):
        by_first_name[fold(name.split()[0])].add(name)

    @cache
    def meant_by(name: str) -> tuple[str, str | None]:
        if member := member_called(name, chat):
            return member.name, member.id
        bearers = by_first_name[fold(name)]
        return min(bearers) if len(bearers) == 1 else name, None

    def renamed(fact: Fact) -> Fact:
        if fact.subject_id or not fact.subject or meant_by(fact.subject) == (fact.subject, None):
            return fact
        return replace(fact, subject=meant_by(fact.subject)[0], subject_id=meant_by(fact.subject)[1])

    return [renamed(fact) for fact in said]


def setting_of(db: Db, chat: ChatInfo, message: Message, at: datetime) -> Setting:
    """What the user could see as they typed a message. Its facts go to all who heard it, so no secret is there."""
    before = messages.load(db, chat.id, 1, message.number - 1, LOOK_BACK)
    in_force = cache(lambda: Ledger(db, chat.id).known_to_all_in(message.audience, at))
    return replace(_setting(chat, before, message), in_force=in_force)


def _setting(chat: ChatInfo, before: Sequence[Message], message: Message) -> Setting:
    told = replace(message.audience, off_record=False)
    return Setting(chat, [m for m in before if not m.audience.off_record and may_inform(m.audience, told)])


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
    if proposal.kind == FactKind.PREFERENCE and wanted in (Scope.SCENE, Scope.ARC):
        # A wish for a while is a direction for the story, and ends with its scene or arc.
        proposal = replace(proposal, kind=FactKind.FACT, attribute=NOTE)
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
        state="unclear" if proposal.candidates else "offered" if proposal.unsure else "saved",
        candidates=proposal.candidates,
    )


def facts_in(
    message: Message, proposals: Iterable[Proposal], at: datetime, read_by: ReadBy
) -> Iterator[Fact]:
    """Make facts that last as long as a message has their words."""
    for proposal in proposals:
        wording = proposal.wording if says(message.text, proposal.wording) else message.text.strip()
        fact = fact_from(replace(proposal, wording=wording), message.chat, message.number, at)
        yield replace(fact, read_by=read_by)


def save_new(db: Db, chat_id: str, new: Sequence[Fact]) -> None:
    """Store facts, each with what it replaces."""
    if new:
        ledger = Ledger(db, chat_id)
        facts.add(db, [fact if fact.state in WAITING else ledger.compared(fact) for fact in new])


def compare_old_facts(database: Database) -> None:
    """Apply the sure rules, once, to the facts that an earlier release stored."""
    with database.read() as db:
        if not facts.compared_only(db, "not yet"):
            return
    with database.write() as db:
        compare_arrivals(db)


def compare_arrivals(db: Db) -> None:
    """Apply the sure rules to the facts that have come without a comparison, in the order of their making."""
    arrived = facts.compared_only(db, "not yet")
    for fact in arrived:
        facts.save_comparison(db, replace(fact, settles=attributes.settled_by(fact), compared="fully"))
    for chat_id in dict.fromkeys(fact.chat for fact in arrived):
        own = {fact.id for fact in arrived if fact.chat == chat_id}
        # What a deleted chat left for other stories has only its like to be compared with.
        left = [replace(f, settles=attributes.settled_by(f)) for f in arrived if f.chat is None]
        earlier, alike = list[Fact](), defaultdict[object, list[Fact]](list)
        for fact in sorted(Ledger(db, chat_id).saved if chat_id else left, key=lambda each: each.at):
            if fact.id in own:
                near = {f.id: f for each in (alike[fact.about], earlier) for f in each[-_COMPARED_IN_BULK:]}
                others = list(near.values())
                gone = {key for each in others if each.state == "saved" for key in each.replaces}
                held = [each for each in others if each.state == "saved" and each.key not in gone]
                fact = replacing.compared(fact, others, held)
                if fact.forgets:  # what the forgotten fact may have replaced is not to return unasked
                    doubts = (f.may_replace for f in reversed(alike[fact.about]) if f.text == fact.text)
                    fact = replace(fact, may_replace=next(doubts, ""))
                facts.save_comparison(db, fact)
            earlier.append(fact)
            alike[fact.about].append(fact)
    facts.log_change(db, arrived)


def follow_names(db: Db, chat_id: str) -> None:
    """Give a member the facts under a name that has become theirs, and compare those with their others."""
    ledger, stored = Ledger(db, chat_id), facts.of_chat(db, chat_id)
    named = {f.id: f for f in _under_full_names(stored, ledger.chat) if f.subject_id}
    moved = {fact.id: named[fact.id] for fact in stored if fact.id in named and not fact.subject_id}
    for fact in moved.values():
        facts.save(db, fact)
    held, members = ledger.in_force_for_anyone(), {fact.subject_id for fact in moved.values()}
    own = [fact for fact in ledger.saved if fact.subject_id in members]
    for fact in [each for each in own if each.chat == chat_id][-_COMPARED_IN_BULK:]:
        # Two facts under the same name have been compared, and the user may have answered for them.
        others = {f.id: f for f in own if f.about == fact.about and (f.id in moved) != (fact.id in moved)}
        new = replacing.compared(fact, list(others.values()), [f for f in held if f.id in others])
        facts.save(db, replace(new, may_replace=new.may_replace or fact.may_replace, compared=fact.compared))


def compare_profiles(db: Db, chat_id: str) -> None:
    """Note the sure contradictions among facts that came together through an import or a merge."""
    shared = [fact for fact in Ledger(db, chat_id).saved if fact.scope.crosses_stories]
    for fact in [each for each in shared if each.batch][-_COMPARED_IN_BULK:]:
        if rivals := replacing.sure_rivals(fact, (each for each in shared if each.batch != fact.batch)):
            facts.save(db, replacing.linked(fact, rivals, shared))


def offers(db: Db, chat: ChatInfo, arriving: Sequence[MessageRecord]) -> list[Fact]:
    """Corrections found in messages that are being imported, which hold only once the user approves them."""
    if not arriving:
        return []
    after, names = arriving[0].number - 1, {member.id: member.name for member in chat.members}
    history = messages.load(db, chat.id, 1, after, LOOK_BACK)
    history += (each.as_message(chat.id, names[each.speaker_id]) for each in arriving)
    now, found = datetime.now(UTC), list[Fact]()
    for position, message in enumerate(history):
        typed = message.role == "user" and not message.audience.off_record
        if message.number > after and typed and not commands.command(message.text):
            setting = _setting(chat, history[max(0, position - LOOK_BACK) : position], message)
            clear = (
                each for each in remarks.spot(message.text, setting) if not (each.candidates or each.unsure)
            )
            found += facts_in(message, clear, now, "user")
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
