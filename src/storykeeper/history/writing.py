"""Adding to a transcript and changing it, inside a caller's transaction."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import UTC, datetime
from itertools import takewhile

from storykeeper.errors import InvalidInput, NotFound
from storykeeper.facts.spotting.commands import command
from storykeeper.history import takes
from storykeeper.store import characters, chats, facts, messages, replies
from storykeeper.store.database import Db
from storykeeper.story.cast import ROLES, CharacterKind, Member
from storykeeper.story.chats import ChatInfo, MessageRecord
from storykeeper.story.messages import (
    EVERYONE,
    MAX_ATTACHMENTS,
    Attachment,
    Audience,
    AudienceBy,
    Message,
    Role,
    Version,
)
from storykeeper.story.reasoning import reasoning_apart
from storykeeper.story.text import clean_name, clean_text, fold
from storykeeper.story.visibility import Reader, reply_audience

Names = str | Iterable[str]

MERGED_SPEAKER = "The cast"  # signs a reply that is no one character's
_MOST_ANSWERS = 100


def speaker(db: Db, chat: ChatInfo, name: str, kind: CharacterKind = "character") -> Member:
    """The member with this name. Someone new joins the cast, knowing nothing of what came before."""
    if found := chat.find(clean_name(name)):
        return found
    character = characters.now_named(db, name, "voice" if fold(name) == "narrator" else kind)
    knows_from = 1 if character.kind == "voice" else chat.next_number
    return chats.put_member(db, chat, Member(character, knows_from))


def ids(chat: ChatInfo, names: Names) -> frozenset[str]:
    """The ids of named members. An unknown name is an error: a typo must not leave a secret in the open."""
    return frozenset(chat.member(name).id for name in ([names] if isinstance(names, str) else names))


def audience(
    chat: ChatInfo, hidden_from: Names | None, whisper_to: Names | None, off_record: bool = False
) -> Audience:
    return Audience(
        ids(chat, hidden_from or ()), None if whisper_to is None else ids(chat, whisper_to), off_record
    )


def version(text: str, reasoning: str = "", attachments: Iterable[Attachment] = ()) -> Version:
    """Make a version of a message from a caller's text, checked and made fit to store."""
    attached = tuple(replace(a, name=clean_name(a.name), text=clean_text(a.text)) for a in attachments)
    if len(attached) > MAX_ATTACHMENTS:
        raise InvalidInput(f"A message may have {MAX_ATTACHMENTS} attachments; this one has {len(attached)}.")
    return Version(clean_text(text), clean_text(reasoning), attached)


def with_thinking_apart(reply: Version) -> Version:
    """Move any reasoning that a caller's own model left in the text to its own field."""
    text, thought = reasoning_apart(reply.text)
    return replace(reply, text=text, reasoning="\n\n".join(filter(None, [reply.reasoning, thought])))


def append(
    db: Db,
    chat: ChatInfo,
    by: Member,
    *versions: Version,
    at: datetime | None = None,
    audience: Audience = EVERYONE,
    role: Role | None = None,
) -> Message:
    """Store a new message as the chat's newest."""
    at = at or datetime.now(UTC)
    if not isinstance(at, datetime) or not 1 < at.year < 9999:
        raise InvalidInput("A message's time must be a datetime between the years 2 and 9998.")
    at = at if at.tzinfo else at.replace(tzinfo=chat.settings.zone)
    role = role or ROLES[by.character.kind]
    record = MessageRecord(
        chat.next_number, by.id, role, at, versions, audience=audience, audience_by=chooser(chat, audience)
    )
    messages.append(db, chat.id, [record])
    return messages.one(db, chat.id, chat.next_number)


def chooser(chat: ChatInfo, audience: Audience) -> AudienceBy:
    """Who has the say in a new message's audience."""
    return "user" if audience != EVERYONE else "pending" if chat.hides_automatically else "nobody"


def with_version(record: MessageRecord, new: Version) -> MessageRecord:
    """A message with a new wording as its active version. No old wording is replaced."""
    if not takes.of(new).number:
        new = takes.marked(new, takes.of(record.versions[record.active]))
    return replace(record, versions=(*record.versions, new), active=len(record.versions))


def edited(record: MessageRecord, text: str) -> MessageRecord:
    current = record.versions[record.active]
    return record if text == current.text else with_version(record, version(text, "", current.attachments))


def choosing(record: MessageRecord, index: int) -> MessageRecord:
    """A message with another of its versions active."""
    if not 0 <= index < len(record.versions):
        raise NotFound(f"Message {record.number} has versions 0 to {len(record.versions) - 1}.")
    return replace(record, active=index)


def remove_version(db: Db, chat_id: str, number: int, index: int) -> Message:
    """Delete one version of a message, with the facts and saved requests that came from it."""
    record = messages.record(db, chat_id, number)
    choosing(record, index)
    if len(record.versions) == 1:
        raise InvalidInput(f"That is the only version of message {number}. Delete the message instead.")
    replies.remove_version(db, chat_id, number, index)
    rest = record.versions[:index] + record.versions[index + 1 :]
    if facts.of_chat(db, chat_id, number):
        replies.drop_every_request(db)
    facts.drop_unworded(db, chat_id, number, [each.text for each in rest])
    active = max(0, record.active - 1) if index <= record.active else record.active
    return rewrite(db, chat_id, record, replace(record, versions=rest, active=active))


def rewrite(db: Db, chat_id: str, before: MessageRecord, after: MessageRecord) -> Message:
    """Store a changed message. One of the user's is off the record for as long as it is a command.

    Whoever no longer hears a whisper no longer hears its answers.
    """
    was, now = (r.role == "user" and bool(command(r.versions[r.active].text)) for r in (before, after))
    if now and not was and before.audience.off_record:  # going back would put it on the record
        raise InvalidInput(f"Message {before.number} is off the record. Send the command as a new message.")
    if was or now:
        after = replace(after, audience=replace(after.audience, off_record=now or after.audience.set_aside))
    message = messages.rewrite(db, chat_id, after)
    takes.keep_in_step(db, chat_id, before, after)
    if loses_listeners(before.audience, after.audience):
        _narrow_answers(db, chats.load(db, chat_id), message, before.audience)
    return message


def loses_listeners(before: Audience, after: Audience) -> bool:
    """Whether a change leaves a whisper that someone who heard the message does not hear."""
    if after.whisper_to is None:
        return False
    is_fewer = before.whisper_to is None or not before.whisper_to <= after.whisper_to
    return is_fewer or not after.hidden_from <= before.hidden_from


def follows_its_whisper(reply: Message, before: Audience, whisperer_id: str) -> bool:
    """Whether an answer is narrowed with a whisper that had this audience: unless the user has let others hear it."""
    if reply.audience_by != "user":
        return True
    if reply.audience.whisper_to is None:
        return before.whisper_to is None and bool(reply.audience.hidden_from)
    return before.whisper_to is not None and reply.audience.whisper_to <= before.whisper_to | {whisperer_id}


def _narrow_answers(db: Db, chat: ChatInfo, whisper: Message, before: Audience) -> None:
    positions = dict(chat.link.positions if chat.link else ())  # of what a front end has inserted or moved

    def position(message: Message) -> float:
        return positions.get(message.number, message.number)

    start, newest_first = position(whisper), [whisper]
    nearby = messages.load(db, chat.id, int(start), int(start) + _MOST_ANSWERS)
    later = sorted((each for each in nearby if position(each) > start), key=position)
    for message in takewhile(lambda each: each.role != "user" or each.audience.off_record, later):
        if message.role == "character" and follows_its_whisper(message, before, whisper.speaker_id):
            answering = reply_audience(chat, Reader((message.speaker_id,)), newest_first)
            if answering.is_restricted:
                record = messages.record(db, chat.id, message.number)
                message = messages.rewrite(
                    db, chat.id, addressed(record, record.audience.narrowed_by(answering))
                )
        newest_first.insert(0, message)


def addressed(record: MessageRecord, chosen: Audience) -> MessageRecord:
    """A message with the user's own choice of audience, which no model may change."""
    return replace(record, audience=chosen, audience_by="user")


def hiding(record: MessageRecord, chat: ChatInfo, names: Names | None) -> MessageRecord:
    """A message hidden from these members too, or with no names from every character."""
    from_ids = ids(chat, [member.id for member in chat.characters] if names is None else names)
    return addressed(record, replace(record.audience, hidden_from=record.audience.hidden_from | from_ids))


def showing(record: MessageRecord, chat: ChatInfo, names: Names | None) -> MessageRecord:
    """A message no longer hidden from these members, or from anyone. A whisper stays a whisper."""
    still = frozenset() if names is None else record.audience.hidden_from - ids(chat, names)
    return addressed(record, replace(record.audience, hidden_from=still))
