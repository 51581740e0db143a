"""Following the story: finding a request's chat, or starting one, and storing what has happened in it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from storykeeper.engine import Engine
from storykeeper.errors import Error
from storykeeper.proxy import failures, troubles
from storykeeper.proxy.align.audiences import Incoming
from storykeeper.proxy.align.comparing import Match
from storykeeper.proxy.ingest import recognising
from storykeeper.proxy.ingest.ingesting import Ingested, ingest, read_incoming, start_chat
from storykeeper.proxy.ingest.recognising import Recognised, recognise
from storykeeper.proxy.read.reading import Reading
from storykeeper.store import chats, long_writes, pacing
from storykeeper.store.database import Db
from storykeeper.story.chats import ChatInfo
from storykeeper.story.commands import whole_command
from storykeeper.story.link import Link, Trouble
from storykeeper.story.text import MAX_NAME

_NOT_REMEMBERED = " (not remembered)"
_STRANGER_KEYS = 8
_UNDER_WAY = 3  # turns of the user's, which a story does not have at its first request
_AFTER_A_GAP = "The story went on without Storykeeper, and what was trimmed meanwhile is not remembered."
_PERHAPS_KNOWN = (
    "This story was not recognised, so it is remembered from here as a new chat. To go on with an earlier one, "
    "name it in the address: /chats/NAME/v1."
)


@dataclass(frozen=True, slots=True)
class Followed:
    """A request as far as it could be lined up and stored."""

    reading: Reading
    match: Match
    """Of its chat, or else of one that is in memory only."""
    numbers: Mapping[int, int]
    """Of the turns that are stored as they stand."""
    incoming: Mapping[int, Incoming]
    """The other turns."""
    chat_id: str | None = None
    """The chat whose memory it may have."""
    reported_in: str | None = None
    """The chat in whose health its trouble shows, if that is another."""
    ingested: Ingested | None = None
    trouble: Trouble | None = None
    error: Exception | None = None
    """What kept it from being stored."""
    remarks: Sequence[str] = ()
    related: Sequence[ChatInfo] = field(default_factory=list)
    """Chats whose secrets it may quote, though it is not theirs."""

    @property
    def is_play(self) -> bool:
        """Whether the player will read its reply, as against an extension."""
        is_for_a_reply = self.reading.kind in ("reply", "continue")
        return self.ingested is not None or (is_for_a_reply and self.trouble is not None)

    @property
    def may_have_memory(self) -> bool:
        """What failed to be stored may have been an edit or a deletion, which memory would then undo."""
        if self.reading.kind == "utility" or (self.error and self.match.alignment.outdates_the_store):
            return False
        return bool(self.ingested or self.numbers)


def follow(engine: Engine, reading: Reading, name: str) -> Followed:
    """Store what a request for a reply shows. If that fails, the request is still lined up."""
    try:
        return _follow(engine, reading, name)
    except Exception as error:
        trouble = failures.logged(error)
        failures.refuse_if_secretive(engine, None, reading, error)
        return replace(unread(reading), trouble=trouble, error=error)


def _follow(engine: Engine, reading: Reading, name: str) -> Followed:
    with engine.database.read() as db:
        found = recognise(db, reading, name)
    reading, is_story = _kind_in(found.match, reading)
    if reading.squashed or (found.match and found.match.squashed):
        return _squashed(engine, found, reading, name)
    if not (is_story and (found.match or _is_worth_a_chat(reading, name))):
        return _unstored(engine, found, reading)
    try:
        needs_scenes = found.match and found.match.alignment.inserted and len(found.match.chat.characters) > 1
        chronicle = engine.load_story(found.match.chat.id).chronicle if found.match and needs_scenes else None
        known = len(found.match.alignment.same) if found.match else 0
        with long_writes.write_for(engine.database, "proxy", len(reading.said) - known) as db:
            if not _still_holds(db, found):  # another request may have come at the same time
                with pacing.unlocked(db):
                    found = recognise(db, reading, name)
            match, remarks = _chat_for(db, found, reading, name)
            done = ingest(db, match, reading, name, chronicle) if match else None
    except Exception as error:
        return replace(_unstored(engine, found, reading), trouble=failures.logged(error), error=error)
    if match and done:
        return Followed(
            reading,
            match,
            done.numbers,
            done.incoming,
            done.chat_id,
            ingested=done,
            remarks=remarks,
            trouble=_lack_of_names(match, reading, done),
        )
    return replace(_unstored(engine, found, reading), trouble=troubles.STRANGER if reading.is_play else None)


def _lack_of_names(match: Match, reading: Reading, done: Ingested) -> Trouble | None:
    """The trouble to report if a group's newest reply is stored as the whole cast's, and not by choice."""
    newest = max((place for place in done.numbers if match.turns[place].role == "character"), default=None)
    if newest is None or not reading.is_group or match.chat.settings.group_replies == "merged":
        return None
    if newest in done.incoming:
        return None if done.incoming[newest].speaker_id else troubles.NO_NAMES
    return troubles.NO_NAMES if match.chat.is_merged_reply(match.messages[done.numbers[newest]]) else None


def unread(reading: Reading) -> Followed:
    """A request for which the store cannot even be read."""
    match = recognising.unstored(reading)
    return Followed(reading, match, {}, read_incoming(None, match.chat, match))


def _kind_in(match: Match | None, reading: Reading) -> tuple[Reading, bool]:
    """Return the request's kind as this front end's habits show it, and whether it is surely part of the story.

    An extension's question follows a reply, as an empty send does, but comes after the preset's own instructions.
    """
    if not reading.may_be_quiet:
        return reading, reading.kind in ("reply", "continue")
    link = (match.chat.link if match else None) or Link()
    # Each member's card may add instructions, and an extension asks only in the name of whoever spoke last.
    last_speaker = next((turn.speaker for turn in match.turns[-1:]), "") if match else ""
    replier = match.chat.find(reading.character) if match and reading.character else None
    is_anothers_turn = reading.is_group and last_speaker not in (
        "",
        replier.id if replier else reading.character,
    )
    if reading.closing_lines <= link.closing_lines or (is_anothers_turn and not link.streams):
        return reading, True
    # In doubt it gets memory and leaves no trace, unless it may become a summary that the whole cast is sent.
    is_secretive = match and any(each.audience.is_restricted for each in match.messages.values())
    is_quiet = link.streams or (reading.is_group and is_secretive) or match is None
    return replace(reading, kind="utility") if is_quiet else reading, False


def _is_worth_a_chat(reading: Reading, name: str) -> bool:
    """A lone message may be a connection test or some tool's prompt. If it is story, it will come again."""
    said = reading.said
    if [(each.place, each.text) for each in said] == [(0, "Hi")] or not recognising.unstored(reading).turns:
        return False
    return bool(
        name or reading.is_play or not all(each.by_user for each in said) or whole_command(said[-1].text)
    )


def _still_holds(db: Db, found: Recognised) -> bool:
    """Whether a request's chat is as it was read. Starting a chat or a branch changes none that is there."""
    match = found.match
    if match is None or found.is_stranger or match.alignment.branch_at is not None:
        return False
    return chats.revision(db, match.chat.id) == match.chat.revision


def _chat_for(db: Db, found: Recognised, reading: Reading, name: str) -> tuple[Match | None, list[str]]:
    """Return the chat to store a request in, started if need be, and what the player should know about that."""
    if found.match and not found.is_stranger:
        return found.match, [_AFTER_A_GAP] if found.follows_a_gap else []
    if found.match:
        return _for_a_stranger(db, found.match, reading)
    if not name and (empty := _placeholder(db, reading)):
        chats.change(db, empty.id, affects_story=False, title=empty.title.removesuffix(_NOT_REMEMBERED))
        return recognising.compared(db, empty, reading), []
    match = recognising.compared(db, start_chat(db, reading, name), reading)
    cast = {member.id for member in match.chat.characters}
    may_be_known = any(
        each.link and cast == {member.id for member in each.characters} for each in found.rejected
    )
    is_under_way = sum(turn.by_user for turn in match.turns) >= _UNDER_WAY
    return match, [_PERHAPS_KNOWN] if may_be_known and is_under_way else []


def _for_a_stranger(db: Db, match: Match, reading: Reading) -> tuple[Match | None, list[str]]:
    """Another story under a chat's name may be a stray request. If it goes on, it gets a chat of its own."""
    link, turns = match.chat.link or Link(), match.turns
    met = next(
        (place for place, turn in enumerate(turns) if turn.by_user and turn.key in link.stranger), len(turns)
    )
    if any(turn.role == "character" for turn in turns[met:]):
        chats.change(db, match.chat.id, affects_story=False, link=replace(link, trouble=None, told=()))
        chat = start_chat(db, reading, "")
        return recognising.compared(db, chat, reading), [
            f"This story now has a chat of its own: {chat.title}."
        ]
    keys = tuple(turn.key for turn in turns[-_STRANGER_KEYS:])
    chats.change(db, match.chat.id, affects_story=False, link=replace(link, stranger=keys))
    return None, []


def _unstored(engine: Engine, found: Recognised, reading: Reading) -> Followed:
    """Line a request up without storing it."""
    match = found.match
    with engine.database.read() as db:
        if match and not found.is_stranger:
            chat = recognising.with_unstored_members(match.chat, recognising.newcomers(match, reading))
            return Followed(
                reading,
                replace(match, chat=chat),
                match.alignment.same,
                read_incoming(db, chat, match),
                chat.id,
            )
        reading = reading if reading.is_play else replace(reading, kind="utility")
        alone = recognising.unstored(reading)
        related, reported_in = ([match.chat], match.chat.id) if match else (found.rejected, None)
        return Followed(
            reading, alone, {}, read_incoming(db, alone.chat, alone), None, reported_in, related=related
        )


def _placeholder_title(reading: Reading) -> str:
    return f"{(reading.character or 'Proxy')[: MAX_NAME - len(_NOT_REMEMBERED)]}{_NOT_REMEMBERED}"


def _placeholder(db: Db, reading: Reading) -> ChatInfo | None:
    """The empty chat whose health says why a character's requests could not be remembered."""
    same_title = (chats.load(db, each) for each in recognising.called(db, _placeholder_title(reading)))
    return next((each for each in same_title if each.next_number == 1), None)


def _squashed(engine: Engine, found: Recognised, reading: Reading, name: str) -> Followed:
    """No turn can be told from the next. An extension may put a chat's log into a prompt of its own that way."""
    is_play = reading.is_play and reading.kind in ("reply", "continue")
    reading = reading if reading.is_play else replace(reading, kind="utility")
    chat_id = found.match.chat.id if found.match else None
    if is_play and chat_id is None:
        try:
            with engine.database.write() as db:
                named = [chats.load(db, each) for each in recognising.called(db, name)] if name else []
                chat = next(iter(named), None) if name else _placeholder(db, reading)
                chat_id = (chat or start_chat(db, reading, name or _placeholder_title(reading))).id
        except Error:  # the player is told all the same
            chat_id = None
    alone = replace(recognising.unstored(reading), turns=(), unfinished=None)
    trouble = (troubles.COLLAPSED if reading.collapsed else troubles.SQUASHED) if reading.is_play else None
    related = [found.match.chat] if found.match else found.rejected
    return Followed(reading, alone, {}, {}, None, chat_id, trouble=trouble, related=related)
