"""Merging a file's copy of a chat into the chat."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from storykeeper.errors import InvalidInput
from storykeeper.store import chats, lorebooks, messages, wordings
from storykeeper.store.database import Db
from storykeeper.story.cast import Member
from storykeeper.story.chats import ChatInfo, ChatRecord, MessageRecord
from storykeeper.story.message_macros import as_written
from storykeeper.story.messages import wording_key
from storykeeper.story.ranges import runs
from storykeeper.transfer.foreign_memory import cover_restored_messages


@dataclass(frozen=True, slots=True)
class Extension:
    """What a file's copy of a chat adds to the chat."""

    new: Sequence[MessageRecord]
    """The messages after the chat's last."""
    changed: Sequence[MessageRecord]
    """The chat's messages that gain a version or a secrecy, as they are to be."""
    restored: Sequence[int]
    """The numbers of those that come back on the record."""
    warnings: Sequence[str]
    """What the user should be told."""


def plan_extension(db: Db, here: ChatInfo, chat: ChatRecord, *, is_archive: bool) -> Extension:
    """Work out what the file has and the chat lacks. What was edited or deleted here stays so."""
    stored = {message.number: message for message in messages.records(db, here.id)}
    shared = [(stored[theirs.number], theirs) for theirs in chat.messages if theirs.number in stored]
    for ours, theirs in shared:
        if ours.speaker_id != theirs.speaker_id or not is_same_message(ours, theirs):
            raise InvalidInput(
                f"The file and the chat {here.title} part ways at message {ours.number}. "
                "Import it as a separate chat instead."
            )
    changed, restored, shown = [], [], []
    arrived_as = wordings.keys_between(db, here.id, 1, here.next_number)
    for ours, theirs in shared:
        is_behind = _was_deleted_here(ours, theirs, arrived_as[ours.number])
        combined = ours if is_behind else _with_both_versions(ours, theirs, is_archive)
        if _was_shown_here(ours, theirs):
            shown.append(ours.number)
        else:
            combined = _with_both_secrecies(combined, theirs)
        if not is_archive and _was_only_summarised(ours, theirs):
            combined = replace(combined, audience=replace(combined.audience, off_record=False), archived=True)
            restored.append(ours.number)
        if combined != ours:
            changed.append(combined)
    warnings = []
    if skipped := [m.number for m in chat.messages if m.number < here.next_number and m.number not in stored]:
        advice = "To keep the file's messages, import it as a separate chat."
        warnings.append(f"Left out, because these numbers were deleted here: {_listed(skipped)}. {advice}")
    if shown:
        warnings.append(
            "Though the file hides them more, these messages keep the audience that you gave them here: "
            f"{_listed(shown)}."
        )
    if restored:
        warnings.append(
            f"Summarised messages that were off the record, and are now remembered: {len(restored):,}."
        )
    new = [message for message in chat.messages if message.number >= here.next_number]
    return Extension(new, changed, restored, warnings)


def extend(
    db: Db, chat_id: str, cast: Sequence[Member], extension: Extension, append_new: Callable[[], None]
) -> None:
    """Store an extension, with those of the file's cast who are new to the chat."""
    chats.change(db, chat_id, members=cast_after(chats.load(db, chat_id), cast))
    for message in extension.changed:
        messages.rewrite(db, chat_id, message)
    append_new()
    if extension.new:
        chats.change(db, chat_id, imported_through=extension.new[-1].number)
    if extension.restored:
        cover_restored_messages(db, chat_id, runs(extension.restored))


def cast_after(here: ChatInfo, theirs: Sequence[Member]) -> tuple[Member, ...]:
    """Return a chat's cast with those of a file's who are new to it."""
    present = {member.id for member in here.members}
    return (*here.members, *(_joining(member, here) for member in theirs if member.id not in present))


def without_known_books(db: Db, chat: ChatRecord) -> tuple[ChatRecord, list[str]]:
    """Return a log without the lorebooks that it brought before, which may have been edited or removed since."""
    new, warnings = [], []
    for book in chat.lorebooks:
        if not (known := lorebooks.named(db, book.name)):
            new.append(book)
        elif book not in known.values():
            warnings.append(f"The file's lorebook {book.name} differs from the one here, and is left out.")
    return replace(chat, lorebooks=tuple(new)), warnings


def _listed(numbers: list[int]) -> str:
    return ", ".join(map(str, numbers[:20])) + ("…" if len(numbers) > 20 else "")


def _was_deleted_here(ours: MessageRecord, theirs: MessageRecord, arrived_as: int) -> bool:
    """Whether the file still has the wording that a message arrived with, and the user has deleted that version."""
    if ours.versions == theirs.versions or wording_key(theirs.versions[theirs.active].text) != arrived_as:
        return False
    return arrived_as not in map(wording_key, _wordings(ours))


def _was_shown_here(ours: MessageRecord, theirs: MessageRecord) -> bool:
    """Whether the user has given a message a wider audience than the file's, and hidden it from nobody else."""
    is_wider = ours.audience != theirs.audience == theirs.audience.narrowed_by(ours.audience)
    return ours.audience_by == "user" and is_wider


def _was_only_summarised(ours: MessageRecord, theirs: MessageRecord) -> bool:
    """Whether an earlier import, and not the user, took a summarised message off the record."""
    by_an_import = ours.audience.off_record and not ours.audience.set_aside and ours.audience_by != "user"
    return by_an_import and theirs.archived and not theirs.audience.off_record


def _joining(member: Member, here: ChatInfo) -> Member:
    # The stored messages cannot say that they were hidden from someone who was not in the cast.
    return replace(member, knows_from=max(member.knows_from, here.next_number), knowledge_confirmed=False)


def shares_a_wording(ours: MessageRecord, theirs: MessageRecord) -> bool:
    """Whether two messages have a version in common."""
    return not _wordings(ours).isdisjoint(_wordings(theirs))


def _wordings(message: MessageRecord) -> set[str]:
    return {text for version in message.versions for text in (version.text, as_written(version))}


def is_same_message(ours: MessageRecord, theirs: MessageRecord) -> bool:
    """Whether two messages of one speaker and number are the same, though either may have been edited."""
    # An edit keeps its time. A time to the minute proves nothing, since a branch's message can share it.
    same_moment = ours.at == theirs.at and bool(ours.at.second or ours.at.microsecond)
    return same_moment or shares_a_wording(ours, theirs)


def _with_both_secrecies(ours: MessageRecord, theirs: MessageRecord) -> MessageRecord:
    audience_by = "user" if theirs.audience_by == "user" else ours.audience_by
    return replace(ours, audience=ours.audience.narrowed_by(theirs.audience), audience_by=audience_by)


def _with_both_versions(ours: MessageRecord, theirs: MessageRecord, is_archive: bool) -> MessageRecord:
    """The file's choice of version wins only if its wording is new here. Filling in macros makes no new wording."""
    # Our edits add versions, so an archive that lacks the active one is the older copy.
    if is_archive and ours.versions[ours.active].text not in _wordings(theirs):
        return ours
    filled = {as_written(each): each for each in theirs.versions if as_written(each) != each.text}
    known = _wordings(ours)
    new = [each for each in theirs.versions if known.isdisjoint((each.text, as_written(each)))]
    versions = (*(filled.get(each.text, each) for each in ours.versions), *new)
    chosen = theirs.versions[theirs.active]
    return replace(ours, versions=versions, active=versions.index(chosen) if chosen in new else ours.active)
