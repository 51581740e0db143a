"""`chat.cast`: who is in a chat, what they know, and whose turn it is."""

from dataclasses import dataclass

from storykeeper.engine import Engine
from storykeeper.history import cast
from storykeeper.replies import reports
from storykeeper.story import knowledge
from storykeeper.story.cast import Character, Member
from storykeeper.story.messages import Audience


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
        return knowledge.may_hear(self._engine.info(self._chat_id), name, audience, speaker_id)

    def unknown_to(self, name: str) -> dict[int, knowledge.WhyUnknown]:
        """The numbers of the messages that a character cannot see, or sees only while they are live."""
        return knowledge.unknown_to(self._engine.load_story(self._chat_id).chronicle, name)

    def add(self, character: str | Character, *, knows_from: int | None = None) -> Member:
        """Bring a character in. Unless told otherwise, they know nothing of what came before."""
        with self._engine.changing(self._chat_id) as (db, chat):
            return cast.add_member(db, chat, character, knows_from)

    def set_knowledge(self, name: str, knows_from: int) -> Member:
        """Say from which message a character knows the story. This confirms an import's guess."""
        with self._engine.changing(self._chat_id) as (db, chat):
            return cast.set_knowledge(db, chat, name, knows_from)

    def mute(self, name: str, muted: bool = True) -> Member:
        """A muted character still listens, but replies only when picked."""
        with self._engine.changing(self._chat_id) as (db, chat):
            return cast.change_member(db, chat, name, muted=muted)

    def set_narrator(self, name: str | None) -> None:
        """Choose the one character who sees everything."""
        with self._engine.changing(self._chat_id) as (db, chat):
            cast.set_narrator(db, chat, name)
