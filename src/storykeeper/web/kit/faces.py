"""How a character is recognised at a glance: a portrait or an initial, and a colour."""

import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import regex

from storykeeper import Character, Keeper
from storykeeper.web.kit.elements import box, text
from storykeeper.web.kit.words import clipped

_HUES = (25, 195, 300, 145, 250, 345, 90, 170, 275, 55, 220, 120)


@dataclass(frozen=True, slots=True)
class Face:
    name: str
    hue: int = _HUES[0]
    picture: str = ""  # its address

    @property
    def style(self) -> str:
        return f"--hue: {self.hue}"

    def draw(self, size: str = "") -> None:
        if self.picture:
            box(f"face {size}", "img", src=self.picture, alt="")
        else:
            initial = "".join(regex.findall(r"\X", self.name)[:1]).upper()
            text("", f"face {size}", style=self.style, data_initial=initial, aria_hidden="true")


def faces(keeper: Keeper, characters: Iterable[Character]) -> dict[str, Face]:
    """By id. A name keeps its colour from chat to chat, unless someone before it has that one."""
    found: dict[str, Face] = {}
    for character in characters:
        start, taken = zlib.crc32(character.name.encode()) % len(_HUES), {face.hue for face in found.values()}
        hue = next((each for each in _HUES[start:] + _HUES[:start] if each not in taken), _HUES[start])
        portrait = keeper.characters.portrait(character.id)
        address = f"/api/v1/characters/{character.id}/portrait?{zlib.crc32(portrait)}" if portrait else ""
        found[character.id] = Face(character.name, hue, address)
    return found


def told_apart(characters: Sequence[Character]) -> dict[str, str]:
    """Names by id, with a few words more for those who share one."""
    counts = Counter(each.name for each in characters)

    def mark(character: Character) -> str:
        return clipped(character.card.description, 30) or character.id[:6] if character.card else "no card"

    return {c.id: c.name if counts[c.name] == 1 else f"{c.name} ({mark(c)})" for c in characters}
