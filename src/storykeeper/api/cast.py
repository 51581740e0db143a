"""`chat.cast`: who is in a chat, what they know, and whose turn it is."""

from dataclasses import dataclass, replace
from typing import Any, Literal

from storykeeper.engine import Engine
from storykeeper.errors import InvalidInput
from storykeeper.replies import reports
from storykeeper.store import characters, chats
from storykeeper.story.cast import Character, Member
from storykeeper.story.chats import ChatInfo
from storykeeper.story.messages import Audience, Role
from storykeeper.story.visibility import NEVER, Reader, visible_from


def checked_number(chat: ChatInfo, number: int) -> int:
    """A place in the transcript: at a message, or just after the last."""
    if not 1 <= number <= chat.next_number:
        raise InvalidInput(f"Give a message number from 1 to {chat.next_number}.")
    return number


@dataclass(frozen=True, slots=True)
class _Utterance:
    """What visibility needs to know of something that need not be a stored message."""

    speaker_id: str
    audience: Audience
    role: Role = "character"


@dataclass(frozen=True, slots=True)
class Cast:
    _engine: Engine
    _chat_id: str

    def all(self) -> list[Member]:
        return list(self._engine.info(self._chat_id).members)

    def get(self, name: str) -> Member:
        return self._engine.info(self._chat_id).member(name)

    @property
    def user(self) -> Member:
        return self._engine.info(self._chat_id).user

    @property
    def narrator(self) -> Member | None:
        chat = self._engine.info(self._chat_id)
        return chat.member(chat.narrator_id) if chat.narrator_id else None

    def up_next(self) -> list[Member]:
        """Who would reply now, in order: those the user just named, or else whoever was silent longest."""
        return reports.up_next(self._engine.load_story(self._chat_id).transcript)

    def next_replies(self, *, asked: bool = False) -> list[str | None]:
        """The readers to give `chat.reply`, in order, after the user's turn.

        All who were whispered to answer. Where the user picks each speaker, nobody replies unless `asked`.
        """
        return reports.next_replies(self._engine.load_story(self._chat_id).transcript, asked=asked)

    def reply_audience(self, reader: str | None = None) -> Audience:
        """The audience that `chat.reply(reader)` would have now, if it were given none.

        No model is asked, so a message that automatic hiding has yet to judge counts as public.
        """
        loaded = self._engine.load_story(self._chat_id)
        return reports.reply_audience_of(loaded, reports.voice(loaded.transcript, reader))

    def may_hear(self, name: str, audience: Audience, speaker_id: str) -> bool:
        """Whether a member would hear something that is said now, with this audience and speaker.

        For stored messages, which may date from before the member joined, use `unknown_to`.
        """
        chat = self._engine.info(self._chat_id)
        return visible_from(chat, Reader((chat.member(name).id,)), _Utterance(speaker_id, audience)) != NEVER

    def unknown_to(self, name: str) -> dict[int, Literal["unseen", "unremembered"]]:
        """The numbers of the messages that a character cannot see, or sees only while they are live."""
        chronicle = self._engine.load_story(self._chat_id).chronicle
        reader, numbers = Reader((chronicle.chat.member(name).id,)), chronicle.transcript.numbers
        unseen = set(numbers[~chronicle.witnessed_by(reader)].tolist())
        unknown = numbers[~chronicle.remembered_by(reader)].tolist()
        return {number: "unseen" if number in unseen else "unremembered" for number in unknown}

    def add(self, character: str | Character, *, knows_from: int | None = None) -> Member:
        """Bring a character in. Unless told otherwise, they know nothing of what came before."""
        with self._engine.changing(self._chat_id) as (db, chat):
            joining = characters.resolved(db, character)
            if any(member.id == joining.id for member in chat.members):
                raise InvalidInput(f"{joining.name} is already in this chat.")
            member = Member(
                joining, checked_number(chat, chat.next_number if knows_from is None else knows_from)
            )
            chats.put_member(db, chat, member)
        return member

    def set_knowledge(self, name: str, knows_from: int) -> Member:
        """Say from which message a character knows the story. This confirms an import's guess."""
        checked_number(self._engine.info(self._chat_id), knows_from)
        return self._change(name, knows_from=knows_from, knowledge_confirmed=True)

    def mute(self, name: str, muted: bool = True) -> Member:
        """A muted character still listens, but replies only when picked."""
        return self._change(name, muted=muted)

    def set_narrator(self, name: str | None) -> None:
        """Choose the one character who sees everything."""
        with self._engine.changing(self._chat_id) as (db, chat):
            if name and chat.mode == "game":
                raise InvalidInput("A game has no narrator: its game master already reads every memory.")
            chats.change(db, chat.id, narrator_id=chat.member(name).id if name else None)

    def _change(self, name: str, **values: Any) -> Member:
        with self._engine.changing(self._chat_id) as (db, chat):
            member = replace(chat.member(name), **values)
            chats.put_member(db, chat, member)
        return member
