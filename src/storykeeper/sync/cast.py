"""Keeping a chat's cast in step with a front end's: newcomers, renames, cards and personas."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace

from storykeeper.errors import InvalidInput
from storykeeper.history import lineage
from storykeeper.history.characters import rename_character
from storykeeper.proxy.ingest.ingesting import character_named
from storykeeper.store import characters, chats
from storykeeper.store.database import Db
from storykeeper.story.cards import Card
from storykeeper.story.cast import Character, CharacterKind, Member, find_character
from storykeeper.story.chats import ChatInfo
from storykeeper.story.ids import new_id
from storykeeper.story.text import clean_name, fold
from storykeeper.sync.listing import Listing, Paired
from storykeeper.sync.wire import ChatUpdate, Content, Person

_KINDS: dict[str, CharacterKind] = {"user": "persona", "character": "character", "narration": "voice"}


def start_chat(db: Db, update: ChatUpdate) -> ChatInfo:
    """Make an empty chat for an update's cast."""
    played = [_character(db, each) for each in update.characters]
    user = update.user.name
    if any(fold(each.name) == fold(user) for each in played):  # a front end allows this, and a cast does not
        user = f"{user} (you)"
    return lineage.create(db, played, user, "roleplay", update.title)


def follow(db: Db, chat: ChatInfo, update: ChatUpdate, listing: Listing, found: Paired) -> ChatInfo:
    """Bring the cast in line with an update, so that everyone whom it names is a member."""
    for old, new in _renames(chat, update, listing, found).items():
        with suppress(InvalidInput):  # another of their chats has someone of that name, so they join as new
            rename_character(db, old, new)
    chat = chats.load(db, chat.id)
    # Someone who joins knows what the front end shows them.
    knows_from = max(chat.link.window_start, 1) if chat.link else 1
    for person in update.characters:
        if not member(chat, person.name, "character"):
            chat = _joined(db, chat, Member(_character(db, person), knows_from))
        _give_card(db, member(chat, person.name, "character"), person)
    # A group's history has members who have left. Any other stranger's name is only lent to a line.
    may_have_left = update.is_group and chat.next_number == 1
    said = (listing.contents[place] for place in listing.keys)
    for name, kind in dict.fromkeys([*map(_signature, said), (update.user.name, _KINDS["user"])]):
        if kind == "character" and not (may_have_left or member(chat, name, kind)):
            kind = "voice"
        if not member(chat, name, kind):
            joining = character_named(db, name) if kind == "character" else characters.named(db, name, kind)
            chat = _joined(db, chat, Member(joining, knows_from if kind == "character" else 1))
    persona = member(chat, update.user.name, "persona")
    _give_card(db, persona, update.user)
    if persona and persona.id != chat.user_id:
        chats.change(db, chat.id, user_id=persona.id)
    return chats.load(db, chat.id)


def member(chat: ChatInfo, name: str, kind: CharacterKind) -> Member | None:
    """Return the member of this kind who goes by a name. The user stands for a persona with a character's name."""
    of_kind = {each.id: each for each in chat.members if each.character.kind == kind}
    if found := find_character((each.character for each in of_kind.values()), name):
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
    return content.speaker.strip() or "Narrator", _KINDS[content.role]


def _joined(db: Db, chat: ChatInfo, joining: Member) -> ChatInfo:
    chats.put_member(db, chat, joining)
    return chats.load(db, chat.id)


def _renames(chat: ChatInfo, update: ChatUpdate, listing: Listing, found: Paired) -> dict[str, str]:
    """New names by id. A rename shows in a cast of one, or as the same messages under a name that is new."""
    new = [each.name for each in update.characters if not member(chat, each.name, "character")]
    if not new:
        return {}
    if not update.is_group and len(chat.characters) == 1:
        return {chat.characters[0].id: new[0]}
    staying = [member(chat, each.name, "character") for each in update.characters]
    names = {(was.replier, listing.lines[place].replier) for place, was in found.was.items() if was.replier}
    return {
        old.id: now
        for before, now in names
        if now in new and (old := member(chat, before, "character")) and old not in staying
    }


def _character(db: Db, person: Person) -> Character:
    """Where several characters have the name, the description says which is meant."""
    namesakes = [each for each in characters.every(db, "character") if fold(each.name) == fold(person.name)]
    if len(namesakes) < 2:
        return character_named(db, person.name)
    fitting = (each for each in namesakes if each.card and each.card.description == person.description)
    return next(fitting, None) or characters.add(db, Character(new_id(), clean_name(person.name)))


def _give_card(db: Db, given: Member | None, person: Person) -> None:
    if given and given.character.card is None and (person.description or person.personality):
        card = Card(
            name=given.name,
            description=person.description,
            personality=person.personality,
            scenario=person.scenario,
        )
        characters.save(db, replace(given.character, card=card))
