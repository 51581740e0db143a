"""Bringing a file's chats into the store, as new chats or as more of chats that are already here."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime

from storykeeper.errors import Ambiguous, InvalidInput
from storykeeper.store import characters, chats, lorebooks, messages, passages
from storykeeper.store.database import Db
from storykeeper.story.cast import Character, Member, find_character
from storykeeper.story.chats import ChatInfo, ChatRecord, MessageRecord
from storykeeper.story.ids import new_id
from storykeeper.story.messages import Audience
from storykeeper.story.text import MAX_NAME, clean_name

Ids = Mapping[str, str]  # from the file's to ours


def store(
    db: Db,
    story: Sequence[ChatRecord],
    *,
    into: str | None,
    separate: bool,
    choices: Mapping[str, str],
    models: Collection[str],
) -> str:
    """Store a file's chats and give the id of the last."""
    chat_ids = {chat.info.id: new_id() if separate else chat.info.id for chat in story}
    if into:
        story, chat_ids = story[-1:], {story[-1].info.id: into}
    story_id, cast = new_id(), dict[str, str]()
    for chat in story:
        chat_id = chat_ids[chat.info.id]
        here = chats.load(db, chat_id) if into or chats.revision(db, chat_id) is not None else None
        _resolve_cast(db, chat.info, here, choices, cast)
        chat = _recast(db, chat, cast)
        if here:
            _extend(db, here, chat)
        else:
            predecessor = chat_ids.get(chat.info.predecessor_id or "")
            info = replace(chat.info, id=chat_id, predecessor_id=predecessor)
            _add(db, replace(chat, info=replace(info, story_id=story_id) if separate else info), models)
        for book in chat.lorebooks:
            lorebooks.set_used(db, chat_id, lorebooks.add(db, book), True)
        passages.save_vectors(db, chat_id, chat.vectors, replacing=False)
    return chat_id


def _resolve_cast(
    db: Db, info: ChatInfo, here: ChatInfo | None, choices: Mapping[str, str], cast: dict[str, str]
) -> None:
    known = characters.every(db)
    for wanted in (member.character for member in info.members if member.id not in cast):
        # Two people in the file stay two people here, even under one name.
        free = [each for each in known if each.kind == wanted.kind and each.id not in cast.values()]
        in_chat = [each for each in free if here and any(member.id == each.id for member in here.members)]
        if wanted.name in choices and wanted.kind == "character":
            found: Character | None = characters.resolved(db, choices[wanted.name])
        else:
            found = characters.by_id(db, wanted.id) or _same(wanted, in_chat) or _same(wanted, free)
        cast[wanted.id] = (found or characters.add(db, wanted)).id


def _same(wanted: Character, candidates: Sequence[Character]) -> Character | None:
    if wanted.card:
        return next((each for each in candidates if each.card == wanted.card), None)
    try:
        return find_character(candidates, wanted.name)
    except Ambiguous as error:
        raise Ambiguous(
            f"{error} To import, say which is meant, as in --character {wanted.name}=ID."
        ) from None


def _recast(db: Db, chat: ChatRecord, cast: Ids) -> ChatRecord:
    def theirs(file_ids: frozenset[str]) -> frozenset[str]:
        return frozenset(cast[each] for each in file_ids if each in cast)

    def recast(m: MessageRecord) -> MessageRecord:
        whisper_to = None if m.audience.whisper_to is None else theirs(m.audience.whisper_to)
        audience = Audience(theirs(m.audience.hidden_from), whisper_to, m.audience.off_record)
        return replace(m, speaker_id=cast[m.speaker_id], audience=audience)

    info = chat.info
    members = {
        cast[m.id]: replace(m, character=characters.by_id(db, cast[m.id]) or m.character)
        for m in info.members
    }
    info = replace(
        info,
        members=tuple(members.values()),
        user_id=cast[info.user_id],
        narrator_id=cast.get(info.narrator_id or ""),
    )
    return replace(chat, info=info, messages=tuple(map(recast, chat.messages)))


def _add(db: Db, chat: ChatRecord, models: Collection[str]) -> None:
    # A file from elsewhere may name connections that do not exist here.
    settings = chat.info.settings
    unknown = {name: None for name in ("connection", "embeddings") if getattr(settings, name) not in models}
    info = replace(
        chat.info,
        title=clean_name(chat.info.title[:MAX_NAME].strip() or "Untitled"),
        settings=settings.model_copy(update=unknown),
        unprepared_through=chat.info.next_number - 1,
        revision=0,
        token_scale=1.0,
        created_at=datetime.now(UTC),
    )
    chats.add(db, info)
    messages.append(db, info.id, chat.messages)
    chats.change(db, info.id, next_number=info.next_number)


def _extend(db: Db, here: ChatInfo, chat: ChatRecord) -> None:
    """Add what the file has and the chat lacks. What was edited, hidden or deleted here stays so."""
    stored = {message.number: message for message in messages.records(db, here.id)}
    shared = [(stored[theirs.number], theirs) for theirs in chat.messages if theirs.number in stored]
    for ours, theirs in shared:
        if not _is_same_message(ours, theirs):
            raise InvalidInput(
                f"The file and the chat {here.title} part ways at message {ours.number}. "
                "Import it as a separate chat instead."
            )
    present = {member.id for member in here.members}
    joining = (_joining(member, here) for member in chat.info.members if member.id not in present)
    chats.change(db, here.id, members=(*here.members, *joining))
    for ours, theirs in shared:
        if (combined := _combined(ours, theirs)) != ours:
            messages.rewrite(db, here.id, combined)
    if new := [message for message in chat.messages if message.number >= here.next_number]:
        messages.append(db, here.id, new)
        chats.change(db, here.id, unprepared_through=new[-1].number)


def _joining(member: Member, here: ChatInfo) -> Member:
    # The stored messages cannot say that they were hidden from someone who was not in the cast.
    return replace(member, knows_from=max(member.knows_from, here.next_number), knowledge_confirmed=False)


def _is_same_message(ours: MessageRecord, theirs: MessageRecord) -> bool:
    shares_text = not {v.text for v in ours.versions}.isdisjoint(v.text for v in theirs.versions)
    return ours.speaker_id == theirs.speaker_id and (shares_text or ours.at == theirs.at)


def _combined(ours: MessageRecord, theirs: MessageRecord) -> MessageRecord:
    """Our versions and any new ones. The file's choice wins only if its wording is new here."""
    texts = {version.text for version in ours.versions}
    versions = (*ours.versions, *(version for version in theirs.versions if version.text not in texts))
    chosen = theirs.versions[theirs.active]
    return replace(
        ours, versions=versions, active=ours.active if chosen.text in texts else versions.index(chosen)
    )
