"""Writing a chat as SillyTavern JSONL. What it has no field for travels under `storykeeper`."""

import json
from collections.abc import Iterator
from typing import Any

from pydantic import BaseModel

from storykeeper.story.chats import ChatInfo, ChatRecord, MessageRecord
from storykeeper.story.messages import EVERYONE, Version
from storykeeper.transfer.formats.chat_lines import OurChat, OurMember, OurMessage, OurVersion, is_note_off


def lines(chat: ChatRecord) -> Iterator[str]:
    names = {member.id: member.name for member in chat.info.members}
    yield _line(_header(chat.info))
    for message in chat.messages:
        yield _line(_message(message, names[message.speaker_id]))


def _line(fields: dict[str, Any]) -> str:
    return json.dumps(fields, ensure_ascii=False, separators=(",", ":")) + "\n"


def _briefly(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(mode="json", exclude_defaults=True)


def _header(chat: ChatInfo) -> dict[str, Any]:
    cast = {
        m.id: OurMember.model_construct(
            name=m.name,
            kind=m.character.kind,
            knows_from=m.knows_from,
            knowledge_confirmed=m.knowledge_confirmed,
            start_mark=m.start_mark,
            muted=m.muted,
        )
        for m in chat.members
    }
    ours = OurChat.model_construct(
        title=chat.title,
        mode=chat.mode,
        cast=cast,
        user=chat.user_id,
        narrator=chat.narrator_id,
        start_mark=chat.start_mark,
        settings=chat.settings,
    )
    note = {"note_prompt": chat.settings.authors_note, "note_depth": chat.settings.authors_note_depth}
    if is_note_off(chat.extra):  # the imported note goes back as it came, unless another has been written
        note = note | {"note_interval": 1} if chat.settings.authors_note else {}
    return {
        "user_name": chat.user.name,
        "character_name": chat.characters[0].name if len(chat.characters) == 1 else "unused",
        "create_date": chat.created_at.strftime("%Y-%m-%d@%Hh%Mm%Ss"),
        "chat_metadata": chat.extra | note | {"storykeeper": _briefly(ours)},
    }


def _message(message: MessageRecord, speaker: str) -> dict[str, Any]:
    audience, active = message.audience, message.versions[message.active]
    ours = OurMessage.model_construct(
        number=message.number,
        speaker=message.speaker_id,
        role=message.role,
        hidden_from=sorted(audience.hidden_from),
        whisper_to=None if audience.whisper_to is None else sorted(audience.whisper_to),
        off_record=audience.off_record,
        audience_by=message.audience_by,
        archived=message.archived,
        pinned=message.pinned,
        forgotten=message.forgotten,
    )
    kind = {"type": "comment" if audience.off_record else "narrator"} if message.role == "narration" else {}
    sent = message.at.isoformat(timespec="microseconds" if message.at.microsecond % 1000 else "milliseconds")
    # The speaker's avatar came with one version, and belongs to them all.
    fields = {name: value for version in (*message.versions, active) for name, value in version.extra.items()}
    fields |= {
        "name": speaker,
        "is_user": message.role == "user",
        # SillyTavern can hide a message only from everyone, which at least keeps a secret.
        "is_system": message.archived or audience != EVERYONE,
        "send_date": sent.replace("+00:00", "Z"),
        "mes": active.text,
        "extra": kind | _extra(active) | {"storykeeper": _briefly(ours)},
    }
    if len(message.versions) > 1:
        fields["swipe_id"] = message.active
        fields["swipes"] = [version.text for version in message.versions]
        # SillyTavern replaces a message's `extra` with the swipe's, so each must say who may see it.
        fields["swipe_info"] = [
            version.extra | {"extra": _extra(version) | {"storykeeper": _briefly(ours)}}
            for version in message.versions
        ]
    return fields


def _extra(version: Version) -> dict[str, Any]:
    ours = _briefly(
        OurVersion.model_construct(attachments=version.attachments, interrupted=version.interrupted)
    )
    added = {"reasoning": version.reasoning, "storykeeperVersion": ours}
    foreign = version.extra.get("extra")
    return (foreign if isinstance(foreign, dict) else {}) | {name: v for name, v in added.items() if v}
