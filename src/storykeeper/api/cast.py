"""`chat.cast`: who is in a chat, what they know, and whose turn it is."""

from collections.abc import Mapping
from dataclasses import dataclass

from storykeeper.engine import Engine
from storykeeper.history import cast
from storykeeper.replies import reports
from storykeeper.store import chats
from storykeeper.story import knowledge
from storykeeper.story.cast import Character, Member
from storykeeper.story.messages import Audience


@dataclass(frozen=True, slots=True)
class Cast:
    """The members of one chat. Each is named by their id, their name or an alias."""

    _engine: Engine
    _chat_id: str

    def all(self) -> list[Member]:
        """Return every member, the user included."""
        return list(self._engine.info(self._chat_id).members)

    def get(self, name: str) -> Member:
        """Return one member, or raise `NotFound`."""
        return self._engine.info(self._chat_id).member(name)

    @property
    def user(self) -> Member:
        """The member whom the user plays."""
        return self._engine.info(self._chat_id).user

    @property
    def narrator(self) -> Member | None:
        """The character who sees everything, if one is chosen."""
        chat = self._engine.info(self._chat_id)
        return chat.member(chat.narrator_id) if chat.narrator_id else None

    def up_next(self) -> list[Member]:
        """Return who would reply now, in order: those the user just named, or else whoever was silent longest."""
        return reports.up_next(self._engine.load_story(self._chat_id).chronicle)

    def next_replies(self, *, asked: bool = False) -> list[str | None]:
        """Return the readers to give `chat.reply`, in order, after the user's turn.

        All who were whispered to answer. Where the user picks each speaker, nobody replies unless `asked`.
        """
        return reports.next_replies(self._engine.load_story(self._chat_id).chronicle, asked=asked)

    def reply_audience(self, reader: str | None = None) -> Audience:
        """Return the audience that `chat.reply(reader)` would have now, if it were given none.

        No model is asked, so a message that automatic hiding has yet to judge counts as public.
        """
        loaded = self._engine.load_story(self._chat_id)
        return reports.reply_audience_of(loaded, reports.voice(loaded.chronicle, reader))

    def may_hear(self, name: str, audience: Audience, speaker_id: str) -> bool:
        """Return whether a member would hear something that is said now, with this audience and speaker.

        For stored messages, which may date from before the member joined, use `unknown_to`.
        """
        return knowledge.may_hear(self._engine.info(self._chat_id), name, audience, speaker_id)

    def unknown_to(self, name: str) -> dict[int, knowledge.WhyUnknown]:
        """Return the messages that a character cannot see, or sees only while they are live, by number."""
        return knowledge.unknown_to(self._engine.load_story(self._chat_id).chronicle, name)

    def add(self, character: str | Character, *, knows_from: int | None = None) -> Member:
        """Bring a character in. They know the story from message `knows_from`, by default the next."""
        with self._engine.changing(self._chat_id) as (db, chat):
            return cast.add_member(db, chat, character, knows_from)

    def set_knowledge(self, name: str, knows_from: int) -> Member:
        """Set the number of the first message that a character knows. This confirms an import's guess."""
        with self._engine.changing(self._chat_id) as (db, chat):
            return cast.set_knowledge(db, chat, name, knows_from)

    def confirm_knowledge(self, knows_from: Mapping[str, int]) -> None:
        """Set the first message that each of several characters knows, all or none."""
        with self._engine.changing(self._chat_id) as (db, _):
            for name, number in knows_from.items():
                cast.set_knowledge(db, chats.load(db, self._chat_id), name, number)

    def mute(self, name: str, muted: bool = True) -> Member:
        """Mute or unmute a character. One who is muted still listens, but replies only when picked."""
        with self._engine.changing(self._chat_id) as (db, chat):
            return cast.change_member(db, chat, name, muted=muted)

    def set_narrator(self, name: str | None) -> None:
        """Choose the one character who sees everything, or with `None`, nobody."""
        with self._engine.changing(self._chat_id) as (db, chat):
            cast.set_narrator(db, chat, name)
