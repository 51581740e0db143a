"""Character cards, V1 to V3, as JSON, inside a PNG or inside a CHARX archive."""

import base64
import io
import zipfile
import zlib
from typing import Any

from pydantic import AliasChoices, Field

from storykeeper.errors import InvalidInput
from storykeeper.story.cards import Card
from storykeeper.story.text import MAX_NAME, clean_name
from storykeeper.transfer.formats import lorebooks
from storykeeper.transfer.formats.documents import Foreign
from storykeeper.transfer.formats.loose import Role, Text, Texts, Words, described, known_as, parse_loosely

MAX_CARD_BYTES = 32_000_000
MAX_PIXELS = 40_000_000
ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError)

_PNG = b"\x89PNG\r\n\x1a\n"
_OTHER_IMAGES = (b"\xff\xd8\xff", b"RIFF", b"GIF8")
_UNSUPPORTED = {
    "regex_scripts": "the card's regex scripts",
    "tavern_helper": "the card's scripts",
    "TavernHelper_scripts": "the card's scripts",
}


class _Asset(Foreign):
    uri: str = Field("", max_length=MAX_CARD_BYTES)  # it may hold the picture itself


class _Note(Foreign):
    prompt: Text = ""
    depth: int = Field(4, ge=0)
    role: Role = "system"


class _CardData(Foreign):
    name: str = Field(validation_alias=AliasChoices("name", "char_name"))
    nickname: Text = Field("", max_length=MAX_NAME)
    description: Text = known_as("", "description", "char_persona")
    personality: Text = ""
    scenario: Text = known_as("", "scenario", "world_scenario")
    examples: Text = known_as("", "mes_example", "example_dialogue")
    greeting: Text = known_as("", "first_mes", "char_greeting")
    alternate_greetings: Texts = []
    group_greetings: Texts = known_as([], "group_only_greetings")
    system_prompt: Text = ""
    post_history_instructions: Text = ""
    creator_notes: Text = known_as("", "creator_notes", "creatorcomment")
    creator: Text = ""
    character_version: str = ""
    tags: Words = []
    assets: list[_Asset] = []
    character_book: dict[str, Any] = {}
    extensions: dict[str, Any] = {}


def innermost(value: dict[str, Any]) -> dict[str, Any]:
    """V2 and V3 put the card under `data`, and Marinara wraps that once more."""
    while isinstance(value.get("data"), dict):
        value = value["data"]
    return value


def is_card(value: dict[str, Any]) -> bool:
    telling = {"description", "personality", "first_mes", "char_name"}
    return str(value.get("spec")).startswith("chara_card") or not telling.isdisjoint(innermost(value))


def read(value: dict[str, Any]) -> Card:
    """Read a card. An optional field that makes no sense is left out, and named in `unsupported`."""
    data, unreadable = parse_loosely(_CardData, innermost(value), "the card", strict=("name", "char_name"))
    given = data.extensions.get("depth_prompt") or {}
    note, odd = parse_loosely(
        _Note, given if isinstance(given, dict) else {"prompt": given}, "the card's note"
    )
    unsupported = described([*unreadable, *(f"depth_prompt.{name}" for name in odd)])
    unsupported += [feature for name, feature in _UNSUPPORTED.items() if data.extensions.get(name)]
    if (world := data.extensions.get("world")) and not data.character_book:
        unsupported.append(f"the linked lorebook {world}, which is a file of its own")
    name = clean_name(data.name)
    fields = {
        field: getattr(data, field) for field in Card.model_fields.keys() & _CardData.model_fields.keys()
    }
    return Card.model_validate(
        {field: text.strip() if isinstance(text, str) else text for field, text in fields.items()}
        | {
            "name": name,
            "nickname": " ".join(data.nickname.split()),
            "assets": [asset.uri for asset in data.assets],
            "lorebook": lorebooks.read(data.character_book, name, in_card=True)
            if data.character_book
            else None,
            "unsupported": tuple(dict.fromkeys(unsupported)),
            "note": note.prompt.strip(),
            **({"note_depth": note.depth, "note_role": note.role} if note.prompt.strip() else {}),
        }
    )


def packed_json(data: bytes) -> bytes | None:
    """The card inside an image or archive; nothing if the file is neither."""
    if zipfile.is_zipfile(io.BytesIO(data)):  # first, because a CHARX may begin with a picture
        return _from_charx(data)
    if data.startswith(_PNG):
        return _from_png(data)
    if data.startswith(_OTHER_IMAGES):
        raise InvalidInput("it is a picture with no card in it. Only the original PNG holds the card.")
    return None


def unpacked(archive: zipfile.ZipFile, name: str) -> bytes:
    """A member, cut off just past the limit."""
    # zipfile unpacks the other methods whole, however little of them is asked for.
    if archive.getinfo(name).compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise zipfile.BadZipFile("it is not packed with Deflate")
    with archive.open(name) as file:
        return file.read(MAX_CARD_BYTES + 1)


def _from_charx(data: bytes) -> bytes:
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            card = unpacked(archive, "card.json")
    except KeyError:
        raise InvalidInput("it is a ZIP archive with no card.json. Unpack it and import its files.") from None
    except ZIP_FAULTS as error:
        raise InvalidInput(f"the archive cannot be unpacked ({error}).") from None
    if len(card) > MAX_CARD_BYTES:
        raise InvalidInput(f"its card.json unpacks to more than {MAX_CARD_BYTES // 10**6} MB.")
    return card or b" "


def _from_png(data: bytes) -> bytes:
    from PIL import Image, PngImagePlugin

    try:
        with Image.open(io.BytesIO(data), formats=["PNG"]) as image:
            assert isinstance(image, PngImagePlugin.PngImageFile)
            if image.width * image.height > MAX_PIXELS:  # reading the text unpacks the picture
                raise InvalidInput(f"its picture has more than {MAX_PIXELS // 10**6} million pixels.")
            chunks = {keyword.lower(): text for keyword, text in image.text.items()}
        card = base64.b64decode(chunks.get("ccv3") or chunks.get("chara") or "")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise InvalidInput(f"the PNG is damaged or too large ({type(error).__name__}).") from None
    if not card:
        raise InvalidInput("it is a picture with no card in it. Editors and chat apps often strip the card.")
    return card
