"""Keeping a chat's cast in step with a front end's: newcomers, renames, cards and personas."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from storykeeper.errors import Ambiguous
from storykeeper.history import lineage
from storykeeper.proxy.ingest.ingesting import character_named
from storykeeper.store import characters, chats
from storykeeper.store.database import Db
from storykeeper.story.cards import Card
from storykeeper.story.cast import Character, CharacterKind, Member, find_character
from storykeeper.story.chats import ChatInfo
from storykeeper.story.text import MAX_NAME, fold
from storykeeper.sync.cards import characters_for, fitted
from storykeeper.sync.listing import Listing
from storykeeper.sync.namesakes import give_aliases
from storykeeper.sync.wire import ChatUpdate, Content, Generation, Person

_KINDS: dict[str, CharacterKind] = {"user": "persona", "character": "character", "narration": "voice"}
_YOU = " (you)"


def start_chat(db: Db, update: ChatUpdate) -> ChatInfo:
    """Make an empty chat for an update's cast."""
    played = characters_for(db, update.characters, ())
    user = fitted(update.user.name)
    if any(fold(each.name) == fold(user) for each in played):  # a front end allows this, and a cast does not
        user = f"{user[: MAX_NAME - len(_YOU)]}{_YOU}"
    return lineage.create(db, played, user, "roleplay", fitted(update.title))


def follow(
    db: Db, chat: ChatInfo, update: ChatUpdate, listing: Listing
) -> tuple[ChatInfo, Listing, Generation | None]:
    """Make everyone whom an update names a member. In what is returned, a card's speaker is that member's id."""
    played = characters_for(db, update.characters, [each.character for each in chat.characters])
    chat = chats.load(db, chat.id)
    # Someone who joins knows what the front end shows them.
    knows_from = max(chat.link.window_start, 1) if chat.link else 1
    for person, character in zip(update.characters, played, strict=True):
        if not member(chat, character.id, "character"):
            chat = _joined(db, chat, Member(character, knows_from))
        _give_card(db, member(chat, character.id, "character"), person)
    cards = list(zip(update.characters, played, strict=True))
    replies = {
        place: replace(each, speaker=_speaker(cards, each))
        for place, each in listing.contents.items()
        if each.role == "character"
    }
    listing = replace(listing, contents={**listing.contents, **replies})
    asked = (
        replace(update.generation, speaker=_speaker(cards, update.generation)) if update.generation else None
    )
    # A group's history has members who have left. Any other stranger's name is only lent to a line.
    may_have_left = update.is_group and chat.next_number == 1
    said = (listing.contents[place] for place in listing.keys)
    for name, kind in dict.fromkeys([*map(_signature, said), (fitted(update.user.name), _KINDS["user"])]):
        if kind == "character" and not (may_have_left or member(chat, name, kind)):
            kind = "voice"
        if not member(chat, name, kind):
            joining = character_named(db, name) if kind == "character" else characters.named(db, name, kind)
            chat = _joined(db, chat, Member(joining, knows_from if kind == "character" else 1))
    persona = member(chat, fitted(update.user.name), "persona")
    _give_card(db, persona, update.user)
    if persona and persona.id != chat.user_id:
        chats.change(db, chat.id, user_id=persona.id)
    return give_aliases(db, chats.load(db, chat.id)), listing, asked


def member(chat: ChatInfo, name: str, kind: CharacterKind) -> Member | None:
    """Return the member of this kind who goes by a name. The user stands for a persona with a character's name."""
    of_kind = {each.id: each for each in chat.members if each.character.kind == kind}
    try:
        found = find_character((each.character for each in of_kind.values()), name)
    except Ambiguous:  # two cards of one name, and no id to say which
        return None
    if found:
        return of_kind[found.id]
    return chat.user if kind == "persona" and member(chat, name, "character") else None


def speaker_id(chat: ChatInfo, content: Content) -> str:
    """Return the id of the member who wrote a message."""
    name, kind = _signature(content)
    found = member(chat, name, kind) or member(chat, name, "voice")
    return found.id if found else ""


def guess_knowledge(db: Db, chat: ChatInfo, speakers: Iterable[tuple[int, str]]) -> None:
    """In an imported group, nobody is taken to know what came before their first line until the user says so."""
    first_lines = {speaker: number for number, speaker in sorted(speakers, reverse=True)}
    if len(chat.characters) > 1:
        for each in chat.characters:
            start = first_lines.get(each.id, chat.next_number)
            guessed = replace(each, knows_from=start, knowledge_confirmed=start == 1)
            chat = _joined(db, chat, guessed)


def _signature(content: Content) -> tuple[str, CharacterKind]:
    return fitted(content.speaker) or "Narrator", _KINDS[content.role]


def _joined(db: Db, chat: ChatInfo, joining: Member) -> ChatInfo:
    chats.put_member(db, chat, joining)
    return chats.load(db, chat.id)


def _speaker(cards: Sequence[tuple[Person, Character]], signed: Content | Generation) -> str:
    """The id of the one character whose card signs something, or else the name that it is signed with."""
    named = [(person, character) for person, character in cards if person.name == signed.speaker]
    by_id = {character.id for person, character in named if person.id == signed.speaker_id}
    fitting = by_id or {character.id for _, character in named}
    return fitting.pop() if len(fitting) == 1 else signed.speaker


def _give_card(db: Db, given: Member | None, person: Person) -> None:
    if not given or given.character.card or given.character.deleted:
        return
    if person.description or person.personality:
        card = Card(
            name=given.name,
            description=person.description,
            personality=person.personality,
            scenario=person.scenario,
        )
        characters.save(db, replace(given.character, card=card))
