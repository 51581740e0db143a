"""Turning what was spotted in a message into stored facts."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from storykeeper.facts.spotting import patterns
from storykeeper.facts.spotting.statements import Proposal
from storykeeper.facts.spotting.subjects import LOOK_BACK, Setting
from storykeeper.facts.standing import Place, Standing, standing
from storykeeper.store import changes, chats, facts, messages
from storykeeper.store.database import Db
from storykeeper.story.chats import ChatInfo
from storykeeper.story.facts import Fact, FactKind, Scope
from storykeeper.story.ids import new_id
from storykeeper.story.messages import Message
from storykeeper.story.visibility import USER, Reader, knows


class Ledger:
    """The facts that could bear on one chat, read at one moment."""

    def __init__(self, db: Db, chat_id: str, before: int | None = None) -> None:
        story = chats.lineage(db, chat_id)
        self.chat = story[-1]
        ends = [
            *(sequel.predecessor_end for sequel in story[1:]),
            changes.LAST_NUMBER if before is None else before - 1,
        ]
        ids = [chat.id for chat in story]
        self.place = Place(dict(zip(ids, ends, strict=True)), facts.breaks_of(db, ids))
        self.facts = facts.of_story(db, ids, [member.id for member in self.chat.members])

    def standing(self, reader: Reader = USER) -> Standing:
        """A fact that a reader never heard neither holds for them nor replaces anything."""
        heard = (f for f in self.facts if knows(self.chat, reader, f, in_this_story=self.place.contains(f)))
        return standing(heard, self.place)

    @property
    def waiting(self) -> list[Fact]:
        return [
            fact for fact in self.facts if fact.state in ("unclear", "offered") and fact.chat == self.chat.id
        ]

    def now(self) -> datetime:
        """A time after every other record's, even if the clock is coarse or was set back."""
        times = [each.at for each in self.facts] + [each.at for each in self.place.breaks]
        return max([datetime.now(UTC), *(at + timedelta(microseconds=10) for at in times)])


def setting_of(db: Db, chat: ChatInfo, number: int) -> Setting:
    before = messages.load(db, chat.id, 1, number - 1, LOOK_BACK)
    return Setting(chat, [message for message in before if not message.audience.off_record])


def allowed_scope(kind: FactKind, subject_id: str | None, wanted: Scope) -> Scope:
    """The nearest scope that a fact of this kind and subject can have. It is never a wider one."""
    if kind == FactKind.PREFERENCE and not wanted.crosses_stories:
        return Scope.STORY
    if wanted.crosses_stories and subject_id:
        return Scope.CHARACTER
    if wanted == Scope.EVERYWHERE and kind == FactKind.PREFERENCE:
        return wanted
    return Scope.STORY if wanted.crosses_stories else wanted  # only a character has a profile


def fact_from(proposal: Proposal, chat_id: str, number: int, at: datetime) -> Fact:
    wanted = proposal.scope or Scope.STORY
    scope = wanted if proposal.candidates else allowed_scope(proposal.kind, proposal.subject_id, wanted)
    stated = proposal.scope is not None and (scope.crosses_stories or not wanted.crosses_stories)
    return Fact(
        *(new_id(), proposal.kind, proposal.subject, proposal.attribute, proposal.value, scope, at),
        subject_id=proposal.subject_id,
        wrong=proposal.wrong,
        change=proposal.change,
        lasting=scope.crosses_stories if stated else None,
        wording=proposal.wording,
        chat=chat_id,
        number=number,
        state="unclear" if proposal.candidates else "saved",
        candidates=proposal.candidates,
    )


def save_spotted(db: Db, message: Message, proposals: Sequence[Proposal], at: datetime) -> None:
    """Save what is new. What an earlier wording of the message gave stays as the user left it."""
    known = {fact.wording for fact in facts.of_chat(db, message.chat, message.number)}
    # A preference for one scene or arc is a direction, and the live window already carries it.
    lasting = [
        p
        for p in proposals
        if p.kind == FactKind.FACT or p.scope not in (Scope.SCENE, Scope.ARC) or p.wording.startswith("/")
    ]
    if new := [fact_from(p, message.chat, message.number, at) for p in lasting if p.wording not in known]:
        facts.add(db, new)
        changes.log(db, message.chat, message.number, message.number)


def offers(chat: ChatInfo, history: Sequence[Message], after: int) -> list[Fact]:
    """Corrections found in imported messages, which hold only once the user approves them."""
    found, now = [], datetime.now(UTC)
    for position, message in enumerate(history):
        if (
            message.role == "user"
            and message.number > after
            and not message.audience.off_record
            and not message.text.startswith("/")
        ):
            spotted = patterns.spot(
                message.text, Setting(chat, history[max(0, position - LOOK_BACK) : position])
            )
            found += [
                fact_from(each, chat.id, message.number, now) for each in spotted if not each.candidates
            ]
    return [
        replace(fact, state="offered", batch=chat.id if fact.scope.crosses_stories else "") for fact in found
    ]
