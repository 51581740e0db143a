"""Reading exits and entrances with no model.

A false exit makes a character deaf to the conversation, so only plain narration of one counts, and any sign that
they may be back ends the absence.
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from itertools import compress

from storykeeper.scenes import phrases
from storykeeper.scenes.break_lines import breaks
from storykeeper.scenes.narration import narration_of, wording
from storykeeper.scenes.status import change, status
from storykeeper.story.chats import ChatInfo
from storykeeper.story.messages import Message, Role, digest
from storykeeper.story.names import name_parts
from storykeeper.story.presence import MarkKind, PresenceMark
from storykeeper.story.ranges import merged, without
from storykeeper.story.sentences import sentence_spans
from storykeeper.story.story_text import shown_prose, shown_text
from storykeeper.story.text import fold
from storykeeper.story.transcript import Transcript
from storykeeper.story.words import terms

_MOST_PROVISIONAL, _STEP = (
    300,
    100,
)  # the newest unread messages, counted in steps so that their start stays put
_LONGEST_READ = 20_000  # characters of a message
_NEAR = 3  # messages on each side of a scene's end in which a change of setting would show
_A_BREAK_IN_PLAY = 3 * 3600  # seconds

_OPENS_A_CLAUSE = re.compile(r"(?:^|[.!?*_\[(\n])[\s*_]*(?:(?:Then|And|Finally),? )?$")
_VERB_STARTS = (
    re.compile(r" (?:\w+ly )?"),
    re.compile(r" [a-z]+(?:s|ed)\b[a-z’', ]{0,60}? (?:and then|and|then) "),
)
_NEXT_WORD = re.compile(r" ([a-z]+)\b")
_PRESENT_TENSE = re.compile(r" \w+s\b")
_SET_OFF_BEFORE, _SET_OFF_AFTER = re.compile(r'(?:^|["“„«*\n]|[,.!?*] )$'), re.compile(r"[,.!?:…—]")
_UNNAMED_RETURN = re.compile(
    rf"(?:^|[.!?*_]\s*)(?:He|She|They) (?:\w+ly )?(?:{phrases.COMES_BACK.pattern})", re.MULTILINE
)
_STAGE_ENTRANCE = re.compile(r"Enter\b[^.]*$")

_GIVES_WAY = (
    ("here", "away"),
    ("here", "may be back"),
)  # a later sign in a message, and the one that it replaces

Cast = tuple[tuple[str, str], ...]  # each name that fits one character, with their id


def provisional(transcript: Transcript, stored: Sequence[PresenceMark]) -> tuple[PresenceMark, ...]:
    """Return the marks that stand in for the scene check, on the messages that it has yet to read."""
    chat, numbers = transcript.chat, transcript.numbers
    if not (chat.has_scenes and chat.tracks_presence and len(numbers)):
        return ()
    oldest = numbers.item(max(0, len(numbers) - _MOST_PROVISIONAL) // _STEP * _STEP)
    edited = [(mark.number, mark.number) for mark in stored if mark.kind == "changed"]
    spans = merged([*without((oldest, numbers.item(-1)), chat.scanned), *edited[-_STEP:]])
    found: list[PresenceMark] = []
    for span in (transcript.span(*each) for each in spans):
        found += read(list(compress(transcript.messages[span], transcript.memorable[span])), chat, stored)
    # Each change to these empties the chat's caches, so they leave out whoever has neither come nor gone.
    moving = {mark.character for mark in found if mark.kind != "here"} | _left(
        stored, numbers.item(-1) + 1
    ).keys()
    return tuple(mark for mark in found if mark.character in moving)


def read(
    messages: Sequence[Message], chat: ChatInfo, earlier: Sequence[PresenceMark]
) -> Iterator[PresenceMark]:
    """Yield the marks for a stretch of messages. `earlier` are the marks already made, in order."""
    if not messages:
        return
    cast, left = _cast(chat), _left(earlier, messages[0].number)
    for place, message in enumerate(messages):
        number, answering = message.number, {each.speaker_id for each in messages[place + 1 : place + 2]}
        left.pop(message.speaker_id, None)
        if len(message.text) > _LONGEST_READ:
            continue
        if left and (_moves_on(message.text, message.role) or _someone_returns(message.text, message.role)):
            yield from (PresenceMark(number, who, "may be back", digest(message)) for who in left)
            left.clear()
        for who, (kind, quote) in _signs(message.text, message.role, message.speaker_id, cast).items():
            if kind == "may be back" and left.get(who, number) >= number - 1:
                continue  # they are not away, or it is "I watch Kaito go"
            was_away = left.pop(who, None) is not None
            if kind == "away":
                left[who] = number
            if was_away or kind != "here" or who not in answering:
                yield PresenceMark(number, who, kind, digest(message), quote)


def _left(marks: Sequence[PresenceMark], before: int) -> dict[str, int]:
    """Those who were last seen to leave, each with the number of that message."""
    latest = {mark.character: mark for mark in marks if mark.number < before}
    return {who: mark.number for who, mark in latest.items() if mark.is_exit}


def same_setting(before: Sequence[Message], after: Sequence[Message]) -> bool:
    """Whether the same people plainly go on talking in the same place across the end of a scene."""
    if not (before and after) or (after[0].at - before[-1].at).total_seconds() > _A_BREAK_IN_PLAY:
        return False
    near = [*before[-_NEAR:], *after[:_NEAR]]
    texts = [shown_text(message) for message in near]
    panels = list(filter(None, map(status, texts)))
    if (
        len(panels) == 1
        or (panels and change(panels[0], panels[-1]))
        or any(_moves_on(m.text, m.role) for m in near)
    ):
        return False
    if any(said.setting or said.time or said.leaves for said in map(wording, texts)):
        return False
    return {message.speaker_id for message in after[: 2 * _NEAR]} <= {
        message.speaker_id for message in before
    }


@lru_cache(maxsize=1_024)
def _moves_on(written: str, role: Role) -> bool:
    return wording(shown_prose(written, role)).turn is not None or any(breaks(written))


@lru_cache(maxsize=1_024)
def _someone_returns(written: str, role: Role) -> bool:
    text = shown_prose(written, role)
    return bool(_UNNAMED_RETURN.search(narration_of(text) or text))


def _cast(chat: ChatInfo) -> Cast:
    bearers = defaultdict[str, set[str]](set)
    for member in chat.people:
        parts = (part for part in member.name.split() if fold(part) in name_parts(member.name))
        for name in (*member.character.names, *parts):
            bearers[name].add(member.id)
    players = {member.id for member in chat.players}
    return tuple((name, min(ids)) for name, ids in bearers.items() if len(ids) == 1 and ids <= players)


@lru_cache(maxsize=16)
def _names(cast: Cast) -> re.Pattern[str]:
    longest_first = sorted((name for name, _ in cast), key=len, reverse=True)
    return re.compile(rf"(?<!\w)(?:{'|'.join([*map(re.escape, longest_first), 'I'])})(?![\w'’])")


@lru_cache(maxsize=1_024)  # the unread messages are looked at again for every prompt
def _signs(
    written: str, role: Role, speaker_id: str, cast: Cast
) -> Mapping[str, tuple[MarkKind, tuple[int, int]]]:
    """What a message shows of each character, and in which sentence. Of several signs, the last plain one holds."""
    text, ids = shown_prose(written, role), dict(cast)
    if speaker_id in ids.values():
        ids["I"] = speaker_id
    narration = narration_of(text) or (text if role == "narration" else None)
    last_return = max((each.start() for each in phrases.COMES_BACK.finditer(narration or text)), default=0)
    found: dict[str, tuple[MarkKind, tuple[int, int]]] = {}
    for span in sentence_spans(text):
        for name in _names(cast).finditer(text, *span):
            if (who := ids.get(name[0])) is None or (kind := _sign(name, span, narration)) is None:
                continue
            if kind == "away" and last_return > name.start():
                kind = "here"
            leaves_for_good = kind == "away" and _is_last_word(text, narration, span[1])
            if who == speaker_id and kind != "arrives" and not leaves_for_good:
                continue
            if who not in found or kind in ("away", "arrives") or (kind, found[who][0]) in _GIVES_WAY:
                found[who] = kind, span
    return found


def _is_last_word(text: str, narration: str | None, end: int) -> bool:
    """Whether a character says nothing more after this point of their own message."""
    return narration is not None and narration[end:].split() == text[end:].split()


def _sign(name: re.Match[str], sentence: tuple[int, int], narration: str | None) -> MarkKind | None:
    text, (start, end) = name.string, sentence
    before, after = (
        text[max(start, name.start() - 200) : name.start()],
        text[name.end() : min(end, name.end() + 200)],
    )
    is_narrated = narration is not None and narration[name.start()] != "\n"
    if is_narrated and _STAGE_ENTRANCE.match(before.lstrip("*_[( ")):
        return "arrives"
    is_subject = bool(_OPENS_A_CLAUSE.search(before))
    if (is_narrated or narration is None) and is_subject and (act := _act(after)):
        # Unmarked text may be speech, where "Kaito left." is news of an earlier time.
        is_sure = is_narrated or act != "away" or bool(_PRESENT_TENSE.match(after))
        return act if is_sure else None
    if not is_narrated:
        return "here" if _SET_OFF_BEFORE.search(before) and _SET_OFF_AFTER.match(after) else None
    verb = _NEXT_WORD.match(after)
    if verb and not terms(verb[1]):  # "Kaito is gone" and "Kaito must never know" show nothing
        return None if is_subject else "may be back"
    return "here" if verb and is_subject and not phrases.LEAVING.search(after) else "may be back"


def _act(after: str) -> MarkKind | None:
    """What the subject of a sentence does, at once or after a first act: "nods and leaves"."""
    if phrases.UNREAL.search(after) or after.rstrip("*_ \n").endswith("?"):
        return None
    acts: dict[MarkKind, re.Pattern[str]] = {
        "here": phrases.COMES_BACK,
        "arrives": phrases.COMES_IN,
        "away": phrases.GOES_OUT,
    }
    starts = [found.end() for pattern in _VERB_STARTS if (found := pattern.match(after))]
    done = [kind for at in starts for kind, pattern in acts.items() if pattern.match(after, at)]
    return done[-1] if done else None
