"""Reading a front end's log of a chat that was played through the proxy, as the proxy read it."""

from dataclasses import replace

from storykeeper.errors import Error
from storykeeper.proxy.align.audiences import Incoming, answer_audience
from storykeeper.proxy.read.markup import without_notes
from storykeeper.story.chats import ChatInfo, ChatRecord, MessageRecord
from storykeeper.story.commands import as_stored, find_commands, is_for_storykeeper
from storykeeper.story.messages import EVERYONE, Audience
from storykeeper.story.visibility import Reader


def as_played(chat: ChatRecord) -> ChatRecord:
    """Make typed whispers and their answers secret, and put commands and our notes off the record."""
    info, messages = chat.info, list[MessageRecord]()
    cast = tuple(member.id for member in info.characters)
    # A file that gives a whisper its audience gives one to the answer too, so only typed whispers count here.
    earlier, has_whispers = list[Incoming](), False
    for message in chat.messages:
        typed = EVERYONE
        if message.role == "user":
            message, typed = _as_typed(info, message)
            has_whispers |= typed.is_restricted
        elif message.role == "character":
            message = _without_our_notes(message)
            if has_whispers and message.audience == EVERYONE and message.audience_by != "user":
                replier = Reader((message.speaker_id,) if message.speaker_id in cast else cast)
                typed = answer_audience(info, replier, earlier)
                message = replace(message, audience=typed)
        messages.append(replace(message, audience_by="user") if typed.is_restricted else message)
        if not message.audience.off_record:
            earlier.append(Incoming(message.role, "", message.speaker_id, typed))
    return replace(chat, messages=tuple(messages))


def _as_typed(chat: ChatInfo, message: MessageRecord) -> tuple[MessageRecord, Audience]:
    """Return a user's message as it is stored, and the audience that its own text gives it."""
    version, off_record = message.versions[message.active], replace(message.audience, off_record=True)
    if not any(each.is_secret for each in find_commands(version.text)):
        return replace(message, audience=off_record) if is_for_storykeeper(
            version.text
        ) else message, EVERYONE
    try:
        text, audience = as_stored(chat, version.text, message.audience)
    except Error:
        return replace(message, audience=off_record), EVERYONE
    versions = tuple(replace(each, text=text) if each is version else each for each in message.versions)
    return replace(message, versions=versions, audience=audience), audience


def _without_our_notes(message: MessageRecord) -> MessageRecord:
    """A note can quote a secret. A reply that was nothing else is kept, off the record."""
    texts = [without_notes(version.text) for version in message.versions]
    if texts == [version.text for version in message.versions]:
        return message
    if not texts[message.active].strip():
        return replace(message, audience=replace(message.audience, off_record=True))
    versions = (replace(version, text=text) for version, text in zip(message.versions, texts, strict=True))
    return replace(message, versions=tuple(versions))
