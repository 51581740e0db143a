"""Reading a SillyTavern chat, or a Marinara one, which extends it."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from textwrap import shorten
from typing import Any, cast, get_args

from pydantic import ValidationError

from storykeeper.errors import InvalidInput
from storykeeper.story.cast import ROLES
from storykeeper.story.chats import ChatInfo, ChatRecord, MessageRecord, Mode
from storykeeper.story.ids import new_id
from storykeeper.story.messages import Attachment, Audience, Version
from storykeeper.story.reasoning import reasoning_apart
from storykeeper.story.summaries import MAX_SUMMARY
from storykeeper.transfer.formats import marinara, marinara_days
from storykeeper.transfer.formats.archive import Story
from storykeeper.transfer.formats.chat_lines import (
    ChatHeader,
    ChatLine,
    Extra,
    Files,
    Metadata,
    SwipeInfo,
    is_note_off,
)
from storykeeper.transfer.formats.documents import Document, parse
from storykeeper.transfer.formats.foreign_memory import ForeignSummary, of_header
from storykeeper.transfer.formats.roster import Roster, is_note
from storykeeper.transfer.formats.send_dates import send_date


def _is_header(value: Any) -> bool:
    marks = {"user_name", "character_name", "chat_metadata"}
    return isinstance(value, dict) and "mes" not in value and not marks.isdisjoint(value)


def begins_chat(value: dict[str, Any]) -> bool:
    return "mes" in value or _is_header(value)


def read(documents: Iterable[Document], title: str) -> Story:
    """Read a chat from the JSON values of its lines."""
    header, lines, places = _parsed(documents)
    return story_of(header, lines, title, places)


def story_of(header: ChatHeader, lines: Sequence[ChatLine], title: str, places: Sequence[int] = ()) -> Story:
    """Make a chat of a header and its messages. `places` are their lines, if the file has one for each."""
    roster, metadata = Roster(header, lines), header.chat_metadata
    speakers = [roster.speaker(line) for line in lines]  # all of them first: an audience may name a later one
    lines = marinara.with_summarised_archived(lines, theirs := metadata.marinara_metadata.unknown)
    times = [send_date(line.send_date) for line in lines]
    at = next(filter(None, [*times, send_date(header.create_date)]), datetime.now(UTC))

    messages: list[MessageRecord] = []
    numbered = []
    for line, speaker_id, time in zip(lines, speakers, times, strict=True):
        at, number = time or at, messages[-1].number + 1 if messages else 1
        message = _message(line, number, speaker_id, at, roster)
        numbered.append((message.number, line))
        messages.append(message)
        for number, (text, audience) in enumerate(marinara.secrets(line, roster), message.number + 1):
            messages.append(
                replace(message, number=number, versions=(Version(text),), active=0, audience=audience)
            )

    _guess_knowledge(roster, messages)
    marinara.apply_to_cast(roster, metadata.marinara_metadata.advanced_memory, numbered)
    info = _info(header, title, roster, marinara.start_mark(numbered))
    info = replace(info, next_number=messages[-1].number + 1 if messages else 1)
    unread = [index for index, line in enumerate(lines) if line.send_date and not times[index]]
    memory, days = of_header(theirs), marinara_days.read(theirs, messages, info.settings)
    memory = replace(memory, summaries=[*_stored_summary(numbered), *memory.summaries, *days])
    warnings = [*_date_warning(unread, places), *_file_warning(messages), *_note_warning(metadata)]
    return Story([ChatRecord(info, tuple(messages))], warnings, memory=memory, is_dated=any(times))


def _stored_summary(lines: marinara.Numbered) -> list[ForeignSummary]:
    """SillyTavern's summary is cumulative, and hangs on the newest message that it covers."""
    for number, line in reversed(lines):
        if isinstance(text := line.extra.unknown.get("memory"), str) and text.strip():
            return [
                ForeignSummary(
                    "entry", text[:MAX_SUMMARY], (1, number), title="From SillyTavern", cumulative=True
                )
            ]
    return []


def _parsed(documents: Iterable[Document]) -> tuple[ChatHeader, list[ChatLine], list[int]]:
    header, lines, places = ChatHeader(), [], []
    for index, (place, value) in enumerate(documents):
        if not _is_header(value):
            lines.append(parse(ChatLine, value, f"line {place}"))
            places.append(place)
        elif index == 0:
            header = parse(ChatHeader, value, f"line {place}")
        else:
            raise InvalidInput(
                f"line {place} is a second chat's header. Save each chat in a file of its own."
            )
    return header, lines, places


def _date_warning(unread: Sequence[int], places: Sequence[int]) -> Iterator[str]:
    if unread:
        where = f"line {places[unread[0]]}" if places else f"message {unread[0] + 1}"
        others = f" and {len(unread) - 1:,} more" if len(unread) > 1 else ""
        yield f"The date on {where}{others} could not be read, so a neighbouring message's is used."


def _note_warning(metadata: Metadata) -> Iterator[str]:
    if note := shorten(metadata.note_prompt[:1_000], 200, placeholder="…"):
        if is_note_off(metadata.unknown):
            yield f"The author's note was switched off, and stays off: “{note}”"
        elif str(metadata.unknown.get("note_interval", 1)) != "1":
            yield "The author's note was sent only every few messages. Here it goes with every reply."


def _file_warning(messages: Sequence[MessageRecord]) -> Iterator[str]:
    attached = ((m.number, each) for m in messages for each in m.versions[m.active].attachments)
    if empty := [number for number, each in attached if each.kind == "text" and not each.text]:
        others = f" and {len(empty) - 1:,} more" if len(empty) > 1 else ""
        yield f"The log has only the name of the file attached to message {empty[0]}{others}, not its text."


def _message(line: ChatLine, number: int, speaker_id: str, at: datetime, roster: Roster) -> MessageRecord:
    role = ROLES[roster.members[speaker_id].character.kind]
    message = MessageRecord(number, speaker_id, role, at, *_versions(line))
    if ours := line.extra.storykeeper:
        whisper_to = None if ours.whisper_to is None else roster.all_known(ours.whisper_to)
        audience = Audience(roster.all_known(ours.hidden_from), whisper_to, ours.off_record)
        # Secrets are exported as hidden; for any other message, hiding was the user's doing.
        archived = line.is_system if audience == Audience() else ours.archived
        kept = ours.model_dump(include={"role", "pinned", "forgotten", "audience_by"})
        return replace(message, number=max(number, ours.number), audience=audience, archived=archived, **kept)
    audience = marinara.audience(line, roster)
    audience = replace(audience, off_record=audience.off_record or is_note(line))
    return replace(message, audience=audience, archived=line.is_system)


def _versions(line: ChatLine) -> tuple[tuple[Version, ...], int]:
    """The swipes and the place of the active one. `mes` is the truth; the swipes may be stale."""
    infos, private = dict(enumerate(line.swipe_info)), marinara.private_commands(line)
    texts = [swipe or "" for swipe in line.swipes]
    versions = [_version(text, infos.get(i) or SwipeInfo(), line, private) for i, text in enumerate(texts)]
    current = _version(line.mes, line, line, private)
    current = replace(current, reasoning=current.reasoning or line.reasoning_content)
    chosen = line.swipe_id
    if not (0 <= chosen < len(texts) and _is_same_text(texts[chosen], line.mes)):
        chosen = texts.index(line.mes) if line.mes in texts else len(texts)
    versions[chosen : chosen + 1] = [current]
    return tuple(versions), chosen


def _is_same_text(swipe: str, shown: str) -> bool:
    # A greeting's swipe still holds the macros that were filled in for showing.
    head, *middle = re.split(r"\{\{[^{}]*\}\}", swipe)
    if not (middle and shown.startswith(head) and shown.endswith(middle[-1])):
        return swipe == shown or not swipe
    reached = len(head)
    for piece in middle:
        if (found := shown.find(piece, reached)) < 0:
            return False
        reached = found + len(piece)
    return True


def _version(text: str, holder: ChatLine | SwipeInfo, line: ChatLine, private: Sequence[str]) -> Version:
    thought = ""
    if not line.is_user and not line.extra.storykeeper:
        text, thought = reasoning_apart(text)
    extra, ours = holder.extra, holder.extra.storykeeper_version
    foreign = holder.unknown | ({"extra": extra.unknown} if extra.unknown else {})
    text = marinara.without_secrets(text, private)
    return Version(
        text, extra.reasoning or thought, ours.attachments or _files(extra), ours.interrupted, foreign
    )


def _files(extra: Extra) -> tuple[Attachment, ...]:
    """They are read from among the unknown fields, which go back to SillyTavern as they came."""
    if not extra.unknown.keys() & Files.model_fields.keys():
        return ()
    try:
        attached = Files.model_validate(extra.unknown)
    except ValidationError:  # an extension's field of the same name
        return ()
    files = attached.files or filter(None, [attached.file])
    return tuple(Attachment(each.name or "file", each.text) for each in files)


def _guess_knowledge(roster: Roster, messages: Sequence[MessageRecord]) -> None:
    """In a group, nobody is taken to know what came before their first line until the user says so."""
    characters = [member for member in roster.members.values() if member.character.kind == "character"]
    if len(characters) < 2:
        return
    first_lines = {message.speaker_id: message.number for message in reversed(messages)}
    for member in characters:
        if member.id not in roster.declared:
            start = first_lines.get(member.id, messages[-1].number + 1 if messages else 1)
            roster.members[member.id] = replace(member, knows_from=start, knowledge_confirmed=start == 1)


def _info(header: ChatHeader, title: str, roster: Roster, start_mark: int | None) -> ChatInfo:
    metadata = header.chat_metadata
    ours, theirs = metadata.storykeeper, metadata.marinara_metadata
    note_text = "" if is_note_off(metadata.unknown) else metadata.note_prompt
    note = {"authors_note": note_text, "authors_note_depth": metadata.note_depth}
    settings = ours.settings if ours else marinara_days.calendar_settings(theirs.unknown)
    mode = cast(Mode, theirs.mode) if theirs.mode in get_args(Mode) else "roleplay"
    return ChatInfo(
        id=new_id(),
        story_id=new_id(),
        title=ours.title if ours else title,
        mode=ours.mode if ours else mode,
        user_id=roster.user_id,
        members=tuple(roster.members.values()),
        narrator_id=roster.known(ours.narrator if ours else theirs.advanced_memory.narrator_character_id),
        start_mark=ours.start_mark if ours else start_mark,
        settings=settings.model_copy(update=note),
        created_at=datetime.now(UTC),
        extra=metadata.model_dump(by_alias=True, exclude_unset=True, exclude={"storykeeper"}),
    )
