"""In a group, a reply that moves to another scene is saved in parts, each with an audience of its own."""

from dataclasses import replace

from storykeeper.scenes import break_lines
from storykeeper.store import messages, replies
from storykeeper.store.database import Db
from storykeeper.story.chats import ChatInfo
from storykeeper.story.messages import Message, Version


def split(version: Version, chat: ChatInfo) -> list[Version]:
    """Return the parts that a new reply is saved in."""
    if not (chat.settings.split_replies and chat.has_scenes and len(chat.characters) > 1):
        return [version]
    parts = [Version(text) for text in break_lines.split(version.text)]
    parts[0] = replace(parts[0], reasoning=version.reasoning)
    parts[-1] = replace(parts[-1], interrupted=version.interrupted)
    return parts


def at_most(count: int, version: Version, chat: ChatInfo) -> list[Version]:
    """Split a reply into no more than so many parts. The last takes the rest."""
    if count == 1:
        return [version]
    parts = split(version, chat)
    if len(parts) <= count:
        return parts
    rest = "\n\n".join(part.text for part in parts[count - 1 :])
    return [*parts[: count - 1], replace(parts[-1], text=rest)]


def has_a_later_part(db: Db, message: Message) -> bool:
    """Whether the next message goes on with this one's reply, after a break."""
    return any(
        each.speaker_id == message.speaker_id
        and break_lines.opens(each.text)
        and not each.audience.off_record
        for each in messages.load(db, message.chat, message.number + 1, message.number + 1)
    )


def numbers_through(db: Db, chat_id: str, number: int) -> list[int]:
    """Return the numbers of the messages that one request wrote, up to this one."""
    found = [messages.record(db, chat_id, number)]
    while found[0].role == "character" and break_lines.opens(found[0].versions[0].text):
        before = found[0].number - 1
        earlier = next(iter(messages.records(db, chat_id, before, before)), None)
        if earlier is None or earlier.speaker_id != found[0].speaker_id or earlier.audience.off_record:
            break
        # Only a reply's last part has its report, so a message with one of its own ended another reply.
        if any(saved.version == 0 for saved in replies.of_message(db, chat_id, before)):
            break
        found.insert(0, earlier)
    return [each.number for each in found]
