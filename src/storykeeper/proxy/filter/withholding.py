"""Finding what a request holds that its reader may not know."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from storykeeper.engine import Engine
from storykeeper.errors import InvalidInput
from storykeeper.proxy import failures
from storykeeper.proxy.align.audiences import answer_audience, when_resent
from storykeeper.proxy.filter import quotes
from storykeeper.proxy.filter.readers import Readers
from storykeeper.proxy.ingest.following import Followed
from storykeeper.proxy.read.turns import TextSpan, Turn
from storykeeper.proxy.read.wire import Json, text_of
from storykeeper.store import messages
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.commands import find_commands, is_for_storykeeper
from storykeeper.story.facts import says
from storykeeper.story.messages import EVERYONE, Audience, Message
from storykeeper.story.reasoning import reasoning_spans
from storykeeper.story.text import spans_between, storable
from storykeeper.story.visibility import Spoken


@dataclass(frozen=True, slots=True)
class Withheld:
    """What has to be taken out of a request."""

    turns: frozenset[int]
    """Their places."""
    cuts: Mapping[int, Sequence[TextSpan]]
    """All that goes, those turns included, by the place of its message."""
    with_secrets: frozenset[int]
    """The places of the messages that lose more than a command."""
    reply_audience: Audience


def withhold(
    engine: Engine,
    sent: Sequence[Json],
    followed: Followed,
    readers: Readers,
    chronicle: Chronicle | None,
    withdrawn: Sequence[str] = (),
) -> Withheld:
    """Find a request's secrets, commands and `withdrawn` remarks, or raise if its secrets cannot be kept.

    A stored turn goes by its message's audience and scene. Any other text goes by what it says.
    """
    turns, incoming = followed.match.every_turn, followed.incoming
    stored = (
        {place: chronicle.transcript.message(n) for place, n in followed.numbers.items()} if chronicle else {}
    )
    hidden = kept_from(chronicle, readers, stored) if chronicle else set()
    hidden |= {place for place, each in incoming.items() if readers.may_not_hear(each)}
    # A message that an earlier release imported may still hold a whisper as it was typed.
    judged = hidden | {
        place for place, each in stored.items() if not (each.role == "user" and find_commands(each.text))
    }

    known = _stored_secrets(chronicle, readers) if chronicle else _secrets_of_related(engine, followed)
    known += [
        each.text for each in incoming.values() if each.audience.is_restricted and readers.may_not_hear(each)
    ]
    quoted = _quoted(sent, [turns[place] for place in judged], readers, known)
    if quoted and followed.trouble and followed.trouble.kind == "squashed":
        raise InvalidInput(f"This chat has secrets, so the request was not sent. {followed.trouble}")
    secret = (turns[place].place for place in hidden if not is_for_storykeeper(turns[place].text))
    with_secrets = frozenset([*quoted, *secret])
    for turn in (turns[place] for place in hidden):
        quoted.setdefault(turn.place, []).append(turn.span)
    for turn in (each for each in turns if each.role == "character" and len(readers.chat.characters) > 1):
        start, end = turn.span
        if turn.speaker not in readers.reader.ids:  # a member's reasoning may hold what only they know
            text = storable(text_of(sent[turn.place]))[start:end]
            for first, last in reasoning_spans(text):
                quoted.setdefault(turn.place, []).append((start + first, start + last))
    for turn in (each for place, each in enumerate(turns) if each.role == "user" and place not in hidden):
        for wording in (each for each in withdrawn if says(turn.text, each)):
            if (start := storable(text_of(sent[turn.place])).find(wording, *turn.span)) >= 0:
                quoted.setdefault(turn.place, []).append((start, start + len(wording)))
    spoken: list[Spoken] = [stored.get(place) or incoming[place] for place in range(len(turns))]
    return Withheld(frozenset(hidden), quoted, with_secrets, _reply_audience(followed, readers, spoken))


def kept_from(chronicle: Chronicle, readers: Readers, stored: Mapping[int, Message]) -> set[int]:
    """Return the places of the stored messages that readers may not see, or were not there for."""
    unseen = {place for place, message in stored.items() if readers.may_not_see(message)}
    return unseen | _missed(chronicle, readers, stored)


def quoted_secrets(sent: Sequence[Json], chronicle: Chronicle, readers: Readers) -> dict[int, list[TextSpan]]:
    """Find secrets by their text alone, in a request whose history has been filtered already."""
    whole = "\n".join(storable(text_of(each)) for each in sent)
    known = [each for each in _stored_secrets(chronicle, readers) if any(quotes.quotes_in(whole, [each]))]
    if known:  # what has also been said in the reader's hearing is no secret
        transcript = chronicle.transcript
        heard = transcript.picked(transcript.where(lambda kind: not readers.may_not_hear(kind)))
        said = "\n".join(each.text for each in heard)
        known = [each for each in known if each not in said]
    return _quoted(sent, [], readers, known)


def _reply_audience(followed: Followed, readers: Readers, spoken: Sequence[Spoken]) -> Audience:
    audience = answer_audience(readers.chat, readers.reader, spoken)
    is_unstored = any(each.role == "user" and each.audience.whisper_to for each in followed.incoming.values())
    # Once the front end has trimmed the whisper, nothing would show that its answer is a secret too.
    if followed.error and is_unstored and audience.whisper_to and len(readers.chat.characters) > 1:
        why = "The whisper could not be stored, so its answer could not be kept secret."
        raise failures.refusal(why, followed.error)
    return audience


def _missed(chronicle: Chronicle, readers: Readers, stored: Mapping[int, Message]) -> set[int]:
    if not chronicle.chat.tracks_presence:
        return set()
    masks = [chronicle.attended(member.id) for member in readers.members]
    was_there = any if readers.voiced_together else all
    positions = {place: chronicle.transcript.position(message.number) for place, message in stored.items()}
    return {place for place, at in positions.items() if not was_there(mask[at] for mask in masks)}


def _stored_secrets(chronicle: Chronicle, readers: Readers) -> list[str]:
    """The texts of a chat's messages that must not reach these readers."""
    transcript = chronicle.transcript
    kept_from_them = transcript.where(
        lambda kind: when_resent(kind) != EVERYONE and readers.may_not_see(kind)
    )
    return [each.text for each in transcript.picked(kept_from_them) if not is_for_storykeeper(each.text)]


def _secrets_of_related(engine: Engine, followed: Followed) -> list[str]:
    """A request that is no chat's own may quote one, as an extension's summary does."""
    found = []
    for chat in followed.related:
        with engine.database.read() as db:
            has_secrets = messages.any_restricted(db, chat.id)
        if has_secrets:
            readers = replace(Readers.of(chat, followed.reading), voiced_together=False)
            found += _stored_secrets(engine.load_story(chat.id).chronicle, readers)
    return found


def _quoted(
    sent: Sequence[Json], judged: Sequence[Turn], readers: Readers, known: Sequence[str]
) -> dict[int, list[TextSpan]]:
    """Where secrets stand outside these turns, by the place of each message."""
    taken, found = defaultdict[int, list[TextSpan]](list), dict[int, list[TextSpan]]()
    for turn in judged:
        taken[turn.place].append(turn.span)
    for place, message in enumerate(sent):
        text = storable(text_of(message))
        for start, end in (
            each for each in spans_between(sorted(taken[place]), len(text)) if each[0] < each[1]
        ):
            part = text[start:end]
            for first, last in (
                *quotes.whispers_in(part, readers.may_hear_typed),
                *quotes.quotes_in(part, known),
            ):
                found.setdefault(place, []).append((start + first, start + last))
    return found
