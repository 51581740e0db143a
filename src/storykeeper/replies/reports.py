"""Choosing who replies, and reading back what earlier prompts held."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter

from storykeeper.engine import Engine
from storykeeper.errors import InvalidInput, NotFound
from storykeeper.facts.saving import Ledger
from storykeeper.history.loaded import LoadedStory
from storykeeper.lore import activation
from storykeeper.prompt import world
from storykeeper.prompt.build import build
from storykeeper.prompt.instructions import Voice, standing_sections
from storykeeper.prompt.report import Report
from storykeeper.prompt.room import notes
from storykeeper.prompt.why import Explanation, PastReply, explain, with_trouble
from storykeeper.store import changes, chats, messages, replies
from storykeeper.store.database import Db
from storykeeper.store.replies import SavedReply
from storykeeper.story.cast import Member, next_speakers
from storykeeper.story.chats import ChatInfo
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.messages import EVERYONE, Audience, Version
from storykeeper.story.visibility import Reader, reply_audience, sees, whispered_to

REPORTS = TypeAdapter(Report)
_TURNS_CONSIDERED = 200


def voice(chronicle: Chronicle, name: str | None, *, must_be_picked: bool = False) -> Voice:
    """The named member, or else whoever's turn it is."""
    chat = chronicle.chat
    if name is not None:
        return Voice(chat, [chat.member(name)])
    if must_be_picked and chat.settings.turn_order == "picked" and len(chat.characters) > 1:
        raise InvalidInput("In this chat you pick who replies. Name a character.")
    speakers = [m for m in chat.characters if not m.muted] if is_merged(chat) else up_next(chronicle)[:1]
    if not speakers:
        raise InvalidInput("Nobody can reply: every character is muted, or there is none.")
    return Voice(chat, speakers)


def is_merged(chat: ChatInfo) -> bool:
    return chat.settings.group_replies == "merged"


def up_next(chronicle: Chronicle) -> list[Member]:
    """The characters whose turn it is, in order."""
    transcript, chat = chronicle.transcript, chronicle.chat
    recent = [each for each in transcript.messages[-_TURNS_CONSIDERED:] if not each.audience.off_record]
    # A whisper is answered by someone who heard it.
    heard = [m for m in chat.characters if not recent or sees(chat, Reader((m.id,)), recent[-1])]
    if recent and chronicle.marks:  # "Kaito leaves" names him, but does not call on him
        at = transcript.position(recent[-1].number)
        heard = [member for member in heard if chronicle.attended(member.id)[at]]
    speakers = next_speakers(heard, recent, by_mention=chat.settings.turn_order == "mention")
    return speakers or next_speakers(chat.characters, recent, by_mention=False)


def next_replies(chronicle: Chronicle, *, asked: bool) -> list[str | None]:
    """The ids of those who reply now, in order. None stands for the whole cast, voiced at once."""
    transcript, chat = chronicle.transcript, chronicle.chat
    newest = next((each for each in reversed(transcript.messages) if not each.audience.off_record), None)
    told = newest.audience if newest and newest.role == "user" else EVERYONE
    if listeners := whispered_to(chat, told):
        return [member.id for member in listeners]
    if is_merged(chat) and not told.hidden_from:
        return [None]
    if chat.settings.turn_order == "picked" and len(chat.characters) > 1 and not (asked or is_merged(chat)):
        return []
    return [member.id for member in up_next(chronicle)] or [None]


def reply_audience_of(loaded: LoadedStory, speaking: Voice) -> Audience:
    """Who would hear a reply that is given no audience."""
    return reply_audience(speaking.chat, speaking.reader, reversed(loaded.transcript.messages))


def basis(loaded: LoadedStory) -> dict[str, int]:
    """The revision of each chat that a prompt is built from."""
    return {snapshot.chat.id: snapshot.chat.revision for snapshot in loaded.story}


def nothing_erased(db: Db, loaded: LoadedStory) -> bool:
    """Whether a request may be kept. It could quote a message or fact that was deleted while the model wrote."""
    for chat_id, revision in basis(loaded).items():
        if chats.revision(db, chat_id) is None or changes.happened_since(db, chat_id, revision, "erasure"):
            return False
    held = loaded.ledger
    return not held.facts or {f.id for f in held.facts} <= {f.id for f in Ledger(db, held.chat.id).facts}


def still_holds(db: Db, revisions: dict[str, int], loaded: LoadedStory, number: int) -> bool:
    """Whether the story before a message is as it was at these revisions."""
    ends = [*(snapshot.chat.predecessor_end + 1 for snapshot in loaded.story[1:]), number]
    return revisions.keys() == basis(loaded).keys() and not any(
        changes.story_changed_since(db, snapshot.chat.id, revisions[snapshot.chat.id], before=end)
        for snapshot, end in zip(loaded.story, ends, strict=True)
    )


def reusing(db: Db, loaded: LoadedStory, earlier: Sequence[SavedReply], speaking: Voice) -> LoadedStory:
    """The story, set to repeat the earliest of these replies' choices of memory that is still valid."""
    for saved in earlier:
        report = REPORTS.validate_python(saved.report)
        if report.readers == speaking.reader.ids and still_holds(db, dict(saved.basis), loaded, saved.number):
            return replace(loaded, reused=report)
    return loaded


def saved_reply(db: Db, chat_id: str, number: int | None) -> SavedReply:
    """The latest request behind a message's active version, or behind the chat's latest reply."""
    number = replies.newest_number(db, chat_id) if number is None else number
    if number is None:
        raise NotFound("Storykeeper has written no reply in this chat yet.")
    active = messages.one(db, chat_id, number).version
    saved = replies.of_message(db, chat_id, number)
    if not saved:
        raise NotFound(f"Message {number} was not written by a model here, so it has no report.")
    return ([each for each in saved if each.version == active] or saved)[-1]


def why(engine: Engine, chat_id: str, phrase: str, number: int | None, reader: str | None) -> Explanation:
    """Explain why a reply, or else the reader's next prompt, lacks what a phrase speaks of."""
    if not phrase.strip():
        raise InvalidInput("Give a few words of what was forgotten.")
    with engine.database.read() as db:
        about_next = number is None and (reader is not None or replies.newest_number(db, chat_id) is None)
        saved = None if about_next else saved_reply(db, chat_id, number)
    past = engine.load_story(chat_id, before=saved.number if saved else None)
    if saved:
        report, request = REPORTS.validate_python(saved.report), saved.request or {}
        held = _instructions(request.get("messages", ())) + (
            [request["system"]] if "system" in request else []
        )
        instructions = list(map(str, held)) or _instructions_of_today(past, report)
    else:
        prompt = build(past, voice(past.chronicle, reader), "reply")
        report, instructions = prompt.report, _instructions(prompt.messages)
    # A request that memory failed for may have left no report, and then the latest is an older reply's.
    trouble = (engine.proxy_trouble(past.transcript.chat) if number is None else None) or report.trouble
    with engine.database.read() as db:
        earlier = _earlier_wordings(db, chat_id, saved) if saved else {}
    found = explain(
        phrase,
        PastReply(past.catalog, past.state, report, instructions, not saved or bool(saved.request), earlier),
    )
    return with_trouble(found, trouble) if trouble else found


def _earlier_wordings(db: Db, chat_id: str, reply: SavedReply) -> dict[int, Version]:
    """What the messages before a reply said at the time, where they have been given other words since."""
    if chat_id not in reply.basis:  # as an earlier release stored a request through the proxy
        return {}
    found = {}
    for number, place in changes.versions_replaced(
        db, chat_id, reply.basis[chat_id], before=reply.number
    ).items():
        with suppress(NotFound, IndexError):  # the message, or that version, has been deleted
            found[number] = messages.record(db, chat_id, number).versions[place]
    return found


def _instructions(request: Sequence[Mapping[str, Any]]) -> list[str]:
    """What a prompt held apart from its turns."""
    return [str(each.get("content")) for each in request if each.get("role") == "system"]


def _instructions_of_today(past: LoadedStory, report: Report) -> list[str]:
    """What stands in for those of a request that is no longer kept."""
    chat = past.transcript.chat
    speaking = Voice(
        chat, [member for member in chat.members if member.id in report.readers] or chat.characters
    )
    entries = (
        each for book in activation.books_for(speaking.members, past.lorebooks) for each in book.entries
    )
    sections = standing_sections(speaking, "reply", user_spoke_last=True).values()
    lore = (speaking.macros.fill(each.content) for each in entries if world.title_of(each) in report.lore)
    return [*sections, *(note.block.content for note in notes(speaking)), *lore]
