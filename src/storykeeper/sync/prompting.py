"""What a front end should leave out of its next prompt, and put in. The proxy's filter and budget decide."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from storykeeper.engine import Engine
from storykeeper.errors import NotFound
from storykeeper.history.loaded import LoadedStory
from storykeeper.prompt.instructions import Voice
from storykeeper.proxy.align.aligning import Alignment
from storykeeper.proxy.align.comparing import Match
from storykeeper.proxy.filter.readers import Readers
from storykeeper.proxy.filter.withholding import kept_from, withhold
from storykeeper.proxy.ingest.following import Followed
from storykeeper.proxy.inject.fitting import FilteredRequest, Fitted, fitted
from storykeeper.proxy.read.reading import Reading
from storykeeper.proxy.read.turns import Turn
from storykeeper.proxy.read.wire import Json, text_of
from storykeeper.proxy.relayed import save_report
from storykeeper.replies import loading
from storykeeper.store import chats
from storykeeper.story.link import Link
from storykeeper.story.messages import Message, documents, live_size
from storykeeper.story.mirror import Line
from storykeeper.story.transcript import Transcript
from storykeeper.sync import cast
from storykeeper.sync.wire import Generation, PromptChanges

_CONTEXTS_READ = 2  # more history than this many contexts would hold is left out unread


def changes_for(engine: Engine, chat_id: str, lines: Sequence[Line], asked: Generation) -> PromptChanges:
    """Work out a generation's prompt, and keep its report."""
    last = max((place for place, line in enumerate(lines) if not line.hidden), default=0)
    rewritten = lines[last].number or None if lines and asked.kind in ("swipe", "continue") else None
    if asked.kind == "utility":
        loaded = engine.load_story(chat_id, patient=False)
    else:
        # Whatever was inserted since has a higher number than the last message, and is story all the same.
        is_newest = rewritten == max((line.number for line in lines), default=0)
        before = rewritten if is_newest else None
        loaded = loading.load_for_reply(engine, chat_id, before=before, unfinished=asked.kind == "continue")
    lines = lines[:last] if asked.kind == "swipe" else lines
    first, recent = _recent(loaded.transcript, lines, _CONTEXTS_READ * asked.context)
    request, readers = _filtered(engine, loaded, list(recent.values()), asked, rewritten)

    memory = None
    if asked.kind != "utility":
        memory = fitted(request, loaded, Voice(readers.chat, readers.members), asked.context)
    if memory and asked.kind != "impersonate":
        _record(engine, loaded, memory, rewritten)
    kept = dict(zip(recent, request.kept(memory.dropped if memory else ()), strict=True))
    if memory and memory.dropped:
        first = next((place for place, sent in kept.items() if sent), len(lines))
    # The front end adds a message's documents itself.
    reworded = {
        place: text_of(sent).removesuffix(_attached(recent[place])).strip()
        for place, sent in kept.items()
        if sent and (text_of(sent) != _whole(recent[place]) or lines[place].is_trimmed)
    }
    left_out = _left_out(loaded, readers, lines, first, kept)
    marker = f"[storykeeper synced={chat_id}; char={request.followed.reading.character}; type={asked.kind}]"
    changes = PromptChanges(first, left_out, reworded, marker=marker)
    if memory is None:
        return changes
    return replace(
        changes,
        standing=memory.added.standing,
        recalled=memory.added.recalled,
        tokens=memory.report.tokens - asked.other_tokens,
        trouble=str(memory.report.trouble or ""),
    )


def _recent(transcript: Transcript, lines: Sequence[Line], tokens: int) -> tuple[int, dict[int, Message]]:
    """The newest stored messages that the front end may send, by place, and the place at which they start."""
    found, first = dict[int, Message](), len(lines)
    while first and tokens > 0:
        first -= 1
        if lines[first].number and not (lines[first].hidden or lines[first].is_blank):
            with suppress(NotFound):  # the user has erased it here
                found[first] = transcript.message(lines[first].number)
                tokens -= live_size(found[first])
    return first, dict(reversed(found.items()))


def _filtered(
    engine: Engine, loaded: LoadedStory, recent: Sequence[Message], asked: Generation, rewritten: int | None
) -> tuple[FilteredRequest, Readers]:
    """Write the history out as a request to the proxy would hold it, and take its secrets out."""
    chat = loaded.transcript.chat
    speaker = cast.member(chat, asked.speaker, "character")
    reading = Reading.of_known_turns(
        "reply" if asked.kind == "swipe" else asked.kind, speaker.id if speaker else ""
    )
    turns = [Turn(m.role, m.text, 0, m.speaker_id, at, (0, len(_whole(m)))) for at, m in enumerate(recent)]
    sent: list[Json] = [
        {"role": "user" if m.role == "user" else "assistant", "content": _whole(m)} for m in recent
    ]
    numbers, link = dict(enumerate(each.number for each in recent)), chat.link or Link()
    alignment = Alignment(
        numbers,
        missing=[rewritten]
        if rewritten and asked.kind == "swipe" and rewritten in loaded.transcript.numbers
        else [],
    )
    followed = Followed(reading, Match(chat, link, turns, alignment), numbers, {}, chat.id)
    readers = Readers.of(chat, reading)
    withdrawn = loaded.ledger.standing().withdrawn_wordings
    withheld = withhold(engine, sent, followed, readers, loaded.chronicle, withdrawn)
    body = {"messages": sent, "max_tokens": max(asked.reply_tokens, 1)}
    return FilteredRequest(body, followed, withheld, link, False, asked.other_tokens), readers


def _attached(message: Message) -> str:
    return "\n\n".join(documents(message)).strip()


def _whole(message: Message) -> str:
    return f"{message.text}\n\n{_attached(message)}" if message.attachments else message.text


def _left_out(
    loaded: LoadedStory, readers: Readers, lines: Sequence[Line], first: int, kept: Mapping[int, Json | None]
) -> list[int]:
    """A character's wordless picture, or a tool's result, goes with the message before it."""

    @cache
    def is_withheld(place: int) -> bool:
        if place in kept:
            return not kept[place]
        try:
            return bool(
                kept_from(loaded.chronicle, readers, {place: loaded.transcript.message(lines[place].number)})
            )
        except NotFound:  # the user has erased it here
            return True

    found, story = list[int](), None
    for place, line in enumerate(lines[first:], first):
        if line.number:
            story = place
            goes = not line.hidden and is_withheld(place)
        else:
            goes = not line.by_user and story is not None and is_withheld(story)
        if goes or (line.is_trimmed and (line.is_blank or not line.number)):
            found.append(place)
    return found


def _record(engine: Engine, loaded: LoadedStory, memory: Fitted, rewritten: int | None) -> None:
    report, texts = memory.report, (memory.added.standing, memory.added.recalled)
    with engine.database.write() as db:
        chat = chats.load(db, loaded.transcript.chat.id)
        link = replace(
            chat.link or Link(),
            cut=memory.cut,
            window_start=report.window_start,
            memory_budget=report.memory_budget,
            trouble=report.trouble,
        )
        chats.change(db, chat.id, affects_story=False, link=link)
        inserted = {"messages": [{"role": "system", "content": text} for text in texts if text]}
        save_report(db, loaded, report, inserted, rewritten)
