"""Making a recognised request fit for its reader: secrets out, memory in."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from storykeeper.errors import InvalidInput
from storykeeper.prompt.instructions import Voice
from storykeeper.prompt.material import Material
from storykeeper.prompt.report import Report
from storykeeper.prompt.supplement import supplement
from storykeeper.proxy import placing
from storykeeper.proxy.reading import Reading
from storykeeper.proxy.turns import Turn
from storykeeper.proxy.wire import Json, text_of
from storykeeper.story.cast import Member
from storykeeper.story.chats import ChatInfo
from storykeeper.story.messages import EVERYONE, MESSAGE_OVERHEAD, Message
from storykeeper.story.text import estimate_tokens, storable
from storykeeper.story.transcript import Transcript
from storykeeper.story.visibility import Reader, is_kept_from
from storykeeper.topics.relay.commands import is_command

_A_PICTURE = 1_000  # tokens
_SHORTEST_QUOTED = 12  # characters; a shorter secret could be any message's words

WHO_REPLIES = (
    "This group has secrets, and the request does not say who is replying. Restore SillyTavern's group nudge, "
    "or put [storykeeper char={{char}}] in the system prompt."
)


def readers(chat: ChatInfo, reading: Reading) -> list[Member]:
    """Whoever the model writes for. If the request does not say, it is the whole cast."""
    if reading.kind == "impersonate":
        return [chat.user]
    if reading.kind == "utility" or len(chat.characters) == 1:
        return chat.characters
    named = chat.find(reading.character) if reading.character else None
    return [named] if named and named in chat.characters else chat.characters


def is_secret(chat: ChatInfo, cast: Sequence[Member], message: Message) -> bool:
    """Whether any one of these members must not be sent a message. A command may be: it came from them."""
    kept_from = any(is_kept_from(chat, Reader((member.id,)), message) for member in cast)
    return kept_from and not message.audience.set_aside and not is_command(message.text)


def _secrets(transcript: Transcript, cast: Sequence[Member]) -> list[Message]:
    marked = transcript.picked(transcript.where(lambda message: message.audience != EVERYONE))
    return [message for message in marked if is_secret(transcript.chat, cast, message)]


def _quotes(text: str, secrets: Sequence[Message]) -> bool:
    flat, wordings = " ".join(text.split()), (" ".join(message.text.split()) for message in secrets)
    return any(each in flat and (len(each) >= _SHORTEST_QUOTED or each == flat) for each in wordings)


def quotes_a_secret(transcript: Transcript, reading: Reading, text: str) -> bool:
    return _quotes(text, _secrets(transcript, readers(transcript.chat, reading)))


def filtered(
    transcript: Transcript,
    messages: Sequence[Json],
    reading: Reading,
    turns: Sequence[Turn],
    numbers: Mapping[int, int],
) -> list[Json | None]:
    chat, cast = transcript.chat, readers(transcript.chat, reading)
    voiced_together = len(cast) > 1 and reading.kind != "utility"
    all_lined_up = all(place in numbers for place in range(len(turns)))
    secrets = _secrets(transcript, cast) if voiced_together or not all_lined_up else []
    if voiced_together and secrets and chat.settings.group_replies != "merged":
        raise InvalidInput(WHO_REPLIES)
    if voiced_together:  # by the user's choice, so only what none of them may see goes
        secrets = [m for m in secrets if all(is_secret(chat, [member], m) for member in cast)]
    stored = {place: transcript.message(number) for place, number in numbers.items()}
    hidden = {
        place
        for place, m in stored.items()
        if (m in secrets if voiced_together else is_secret(chat, cast, m))
    }
    # A secret can also come in a turn that could not be lined up, or joined to another.
    hidden |= {at for at, turn in enumerate(turns) if at not in stored and _quotes(turn.text, secrets)}
    return placing.without(messages, reading, turns, hidden)


def remembered(
    material: Material,
    body: Json,
    kept: Sequence[Json | None],
    voice: Voice,
    turns: Sequence[Turn],
    numbers: Mapping[int, int],
    *,
    strict_roles: bool,
) -> tuple[list[Json], Report]:
    transcript = material.transcript
    # Narration comes as system text, which cannot be told from a note. What lies among the turns is taken as sent.
    narration = transcript.where(lambda m: m.role == "narration") & transcript.columns["live"]
    oldest = min(numbers.values(), default=transcript.chat.next_number)
    sent = {
        *numbers.values(),
        *(n for n in transcript.numbers[narration].tolist() if n > oldest),
    }
    limit = body.get("max_completion_tokens") or body.get("max_tokens")
    added = supplement(
        material,
        voice,
        sent,
        used=sum(map(_size, filter(None, kept))) + estimate_tokens(ascii(body.get("tools") or "")),
        reply=limit if isinstance(limit, int) and limit > 0 else voice.chat.settings.max_reply,
    )
    messages = placing.with_memory(
        kept, turns, standing=added.standing, recalled=added.recalled, strict_roles=strict_roles
    )
    return messages, replace(added.report, model=str(body.get("model") or "")[:200] or None)


def _size(message: Json) -> int:
    parts = message["content"] if isinstance(message.get("content"), list) else []
    pictures = sum(isinstance(part, dict) and part.get("type") != "text" for part in parts)
    text = storable(text_of(message)) + ascii(message.get("tool_calls") or "")
    return estimate_tokens(text) + pictures * _A_PICTURE + MESSAGE_OVERHEAD
