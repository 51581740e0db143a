"""Asking for replies."""

from collections.abc import Iterable, Sequence
from functools import partial

from storykeeper import Chat, Message, NotFound, Reply
from storykeeper.web.play.activity import Note, ReplyRequest
from storykeeper.web.play.privacy import Privacy
from storykeeper.web.play.view import View


def _write(view: View, *requests: ReplyRequest) -> None:
    if view.basics.has_model:
        view.activity.write_replies(requests)
    elif removed := view.basics.settings.connection:
        view.activity.add_note(
            Note(f"Nobody can reply: this story's model, {removed}, was removed.", "no model")
        )
    else:
        view.activity.add_note(Note("Nobody can reply until a model is connected.", "no model"))


def _reply(chat: Chat, reader: str | None, privacy: Privacy) -> Reply:
    """Start a reply under the user's lock. With no lock, the engine chooses its audience."""
    if privacy.whisper_to:
        return chat.reply(reader, whisper_to=(chat.cast.user.id, *privacy.whisper_to))
    if not (hidden_from := set(privacy.hidden_from or ()) - {reader or ""}):
        return chat.reply(reader)
    # An audience that is given replaces the engine's, and "hide from" must not make a whisper's answer louder.
    usual = chat.cast.reply_audience(reader)
    return chat.reply(reader, hidden_from=hidden_from | usual.hidden_from, whisper_to=usual.whisper_to)


def _ask(view: View, readers: Iterable[str | None], privacy: Privacy) -> None:
    _write(view, *(_new_reply(view.chat, each, privacy) for each in readers))


def _new_reply(chat: Chat, reader: str | None, privacy: Privacy) -> ReplyRequest:
    start = partial(_reply, chat, reader, privacy)

    def replacing(fragment: Message) -> ReplyRequest:
        try:
            return _another_version(chat, fragment, chat.reply_parts(fragment.number))
        except NotFound:  # the user has deleted it
            return _new_reply(chat, reader, privacy)

    return ReplyRequest(reader or "", start, again=replacing)


def _another_version(chat: Chat, message: Message, parts: Sequence[int]) -> ReplyRequest:
    start = partial(chat.regenerate, message.number, whole=len(parts) > 1)
    # A fragment may fill fewer parts than there were, so trying again starts from its own last one.
    return ReplyRequest(
        message.speaker_id,
        start,
        tuple(parts),
        again=lambda fragment: _another_version(chat, fragment, [n for n in parts if n <= fragment.number]),
    )


def _continuation(chat: Chat, message: Message) -> ReplyRequest:
    start, again = partial(chat.continue_reply, message.number), partial(_continuation, chat)
    return ReplyRequest(message.speaker_id, start, (message.number,), message.text, again=again)


def let_speak(view: View, member_id: str, privacy: Privacy) -> None:
    _ask(view, [member_id], privacy)


def answer(view: View, message: Message, privacy: Privacy) -> None:
    """Have the user's message answered. A whisper already holds its lock, and its answers take after it."""
    _ask(view, view.chat.cast.next_replies(), privacy if message.audience.whisper_to is None else Privacy())


def let_next_speak(view: View, privacy: Privacy) -> None:
    """Ask for replies with nothing typed. Under a whisper's lock, its listeners speak."""
    readers = privacy.whisper_to or view.chat.cast.next_replies(asked=True)
    if privacy.hidden_from and readers == [None]:  # the whole cast at once would include those left out
        readers = [member.id for member in view.chat.cast.up_next()] or [None]
    _ask(view, readers, privacy)


def regenerate(view: View, message: Message, parts: Sequence[int] = ()) -> None:
    """Write another version of a message, or given a split reply's `parts`, of them all."""
    _write(view, _another_version(view.chat, message, parts or [message.number]))


def continue_reply(view: View, message: Message) -> None:
    _write(view, _continuation(view.chat, message))


def draft_for_user(view: View) -> None:
    view.go_to_latest()
    _write(view, ReplyRequest(view.basics.user.id, view.chat.draft, draft_for=view.privacy))
