"""Merging a file's copy of a chat into the chat."""

from dataclasses import replace

from storykeeper.errors import InvalidInput
from storykeeper.store import chats, messages
from storykeeper.store.database import Db
from storykeeper.story.cast import Member
from storykeeper.story.chats import ChatInfo, ChatRecord, MessageRecord
from storykeeper.story.ranges import runs
from storykeeper.transfer.foreign_memory import cover_restored_messages
from storykeeper.transfer.log_macros import wordings


def extend(db: Db, here: ChatInfo, chat: ChatRecord, *, is_archive: bool) -> list[str]:
    """Add what the file has and the chat lacks, and give warnings. What was edited or deleted here stays so."""
    stored = {message.number: message for message in messages.records(db, here.id)}
    shared = [(stored[theirs.number], theirs) for theirs in chat.messages if theirs.number in stored]
    for ours, theirs in shared:
        if ours.speaker_id != theirs.speaker_id or not is_same_message(ours, theirs):
            raise InvalidInput(
                f"The file and the chat {here.title} part ways at message {ours.number}. "
                "Import it as a separate chat instead."
            )
    present = {member.id for member in here.members}
    joining = (_joining(member, here) for member in chat.info.members if member.id not in present)
    chats.change(db, here.id, members=(*here.members, *joining))
    restored = []
    for ours, theirs in shared:
        combined = _combined(ours, theirs, is_archive)
        if not is_archive and _was_only_summarised(ours, theirs):
            combined = replace(combined, audience=replace(combined.audience, off_record=False), archived=True)
            restored.append(ours.number)
        if combined != ours:
            messages.rewrite(db, here.id, combined)
    if new := [message for message in chat.messages if message.number >= here.next_number]:
        messages.append(db, here.id, new)
        chats.change(db, here.id, imported_through=new[-1].number)
    skipped = [str(m.number) for m in chat.messages if m.number < here.next_number and m.number not in stored]
    listed = ", ".join(skipped[:20]) + ("…" if len(skipped) > 20 else "")
    advice = "To keep the file's messages, import it as a separate chat."
    warnings = [f"Left out, because these numbers were deleted here: {listed}. {advice}"] if skipped else []
    if restored:
        cover_restored_messages(db, here.id, runs(restored))
        warnings.append(
            f"Summarised messages that were off the record, and are now remembered: {len(restored):,}."
        )
    return warnings


def _was_only_summarised(ours: MessageRecord, theirs: MessageRecord) -> bool:
    """Whether an earlier import, and not the user, took a summarised message off the record."""
    by_an_import = ours.audience.off_record and not ours.audience.set_aside and ours.audience_by != "user"
    return by_an_import and theirs.archived and not theirs.audience.off_record


def _joining(member: Member, here: ChatInfo) -> Member:
    # The stored messages cannot say that they were hidden from someone who was not in the cast.
    return replace(member, knows_from=max(member.knows_from, here.next_number), knowledge_confirmed=False)


def shares_a_wording(ours: MessageRecord, theirs: MessageRecord) -> bool:
    """Whether two messages have a version in common."""
    return not set(wordings(ours)).isdisjoint(wordings(theirs))


def is_same_message(ours: MessageRecord, theirs: MessageRecord) -> bool:
    """Whether two messages of one speaker and number are the same, though either may have been edited."""
    # An edit keeps its time. A time to the minute proves nothing, since a branch's message can share it.
    same_moment = ours.at == theirs.at and bool(ours.at.second or ours.at.microsecond)
    return same_moment or shares_a_wording(ours, theirs)


def _combined(ours: MessageRecord, theirs: MessageRecord, is_archive: bool) -> MessageRecord:
    """Both sides' secrecy and versions. The file's choice of version wins only if its wording is new here."""
    audience_by = "user" if theirs.audience_by == "user" else ours.audience_by
    ours = replace(ours, audience=ours.audience.narrowed_by(theirs.audience), audience_by=audience_by)
    # Our edits add versions, so an archive that lacks the active one is the older copy.
    if is_archive and all(version.text != ours.versions[ours.active].text for version in theirs.versions):
        return ours
    texts = {version.text for version in ours.versions}
    versions = (*ours.versions, *(version for version in theirs.versions if version.text not in texts))
    chosen = theirs.versions[theirs.active]
    return replace(
        ours, versions=versions, active=ours.active if chosen.text in texts else versions.index(chosen)
    )
