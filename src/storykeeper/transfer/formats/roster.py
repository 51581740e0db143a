"""The cast of a chat file. No front end exports one, so it is worked out from the lines."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from storykeeper.errors import InvalidInput
from storykeeper.store.chats import MAX_CAST
from storykeeper.story.cast import Character, CharacterKind, Member
from storykeeper.story.ids import new_id
from storykeeper.transfer.formats.chat_lines import ChatHeader, ChatLine

_PLACEHOLDERS = ("", "unused")


class Roster:
    """Members under ids of their own, found again by the file's ids or by kind and name."""

    def __init__(self, header: ChatHeader, lines: Sequence[ChatLine]) -> None:
        self.members: dict[str, Member] = {}
        self._by_key: dict[str | tuple[CharacterKind, str], str] = {}
        self._persona = "User" if header.user_name in _PLACEHOLDERS else header.user_name
        self._only_character = "" if header.character_name in _PLACEHOLDERS else header.character_name
        # Someone whose every line is hidden and who has no card is the program talking, not a character.
        self._actors = {self._only_character} | {
            line.name for line in lines if not line.is_system or "original_avatar" in line.unknown
        }
        ours = header.chat_metadata.storykeeper
        for key, member in ours.cast.items() if ours else ():
            added = self.members[self.add(member.kind, member.name, key)]
            self.members[added.id] = replace(added, **member.model_dump(exclude={"name", "kind"}))
        self.declared = set(self.members)
        own_lines = [line for line in lines if line.is_user]
        self.user_id = self.known(ours.user if ours else "") or (
            self.speaker(own_lines[-1]) if own_lines else self.add("persona", self._persona)
        )
        if self._only_character and not ours and all(line.is_user for line in lines):
            self.add("character", self._only_character)

    def add(self, kind: CharacterKind, name: str, file_id: str = "") -> str:
        key = file_id or (kind, name)
        if key not in self._by_key:
            if len(self.members) == MAX_CAST:
                raise InvalidInput(f"it has more than {MAX_CAST:,} speakers.")
            self._by_key[key] = member_id = new_id()
            self._by_key.setdefault((kind, name), member_id)
            self.members[member_id] = Member(Character(member_id, name, kind))
        return self._by_key[key]

    def known(self, file_id: str | None) -> str | None:
        return self._by_key.get(file_id or "")

    def all_known(self, file_ids: Iterable[str]) -> frozenset[str]:
        return frozenset(filter(None, map(self.known, file_ids)))

    def speaker(self, line: ChatLine) -> str:
        if line.extra.storykeeper and (declared := self.known(line.extra.storykeeper.speaker)):
            return declared
        if line.is_user:  # Marinara calls every user "User" and keeps the persona in the header
            return self.add("persona", self._persona if line.name in ("", "User") else line.name)
        if is_aside(line) or line.name not in self._actors:
            return self.add("voice", line.name or "Narrator")
        name = line.name or self._only_character or "Character"
        return self.add("character", name, str(line.unknown.get("character_id", "")))


def is_note(line: ChatLine) -> bool:
    """A comment or a notice from the interface, which is no part of the story."""
    kind = line.extra.unknown.get("type")
    return kind == "comment" or (line.is_system and bool(kind) and kind != "narrator")


def is_aside(line: ChatLine) -> bool:
    narrates = line.extra.unknown.get("type") == "narrator" or line.role in ("narrator", "system")
    return narrates or is_note(line)
