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
from storykeeper.transfer.formats.documents import Foreign, parse

MAX_CARD_BYTES = 32_000_000
MAX_PIXELS = 40_000_000
ZIP_FAULTS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError)

_PNG = b"\x89PNG\r\n\x1a\n"
_OTHER_IMAGES = (b"\xff\xd8\xff", b"RIFF", b"GIF8")


def _known_as(*names: str) -> Any:
    return Field("", validation_alias=AliasChoices(*names))


class _Asset(Foreign):
    uri: str = Field("", max_length=MAX_CARD_BYTES)  # it may hold the picture itself


class _CardData(Foreign):
    name: str = Field(validation_alias=AliasChoices("name", "char_name"))
    nickname: str = Field("", max_length=MAX_NAME)
    description: str = _known_as("description", "char_persona")
    personality: str = ""
    scenario: str = _known_as("scenario", "world_scenario")
    examples: str = _known_as("mes_example", "example_dialogue")
    greeting: str = _known_as("first_mes", "char_greeting")
    alternate_greetings: list[str] = []
    group_greetings: list[str] = Field([], validation_alias="group_only_greetings")
    system_prompt: str = ""
    post_history_instructions: str = ""
    creator_notes: str = _known_as("creator_notes", "creatorcomment")
    creator: str = ""
    character_version: str = ""
    tags: list[str] = []
    assets: list[_Asset] = []
    character_book: dict[str, Any] = {}


def _innermost(value: dict[str, Any]) -> dict[str, Any]:
    """V2 and V3 put the card under `data`, and Marinara wraps that once more."""
    while isinstance(value.get("data"), dict):
        value = value["data"]
    return value


def is_card(value: dict[str, Any]) -> bool:
    telling = {"description", "personality", "first_mes", "char_name"}
    return str(value.get("spec")).startswith("chara_card") or not telling.isdisjoint(_innermost(value))


def read(value: dict[str, Any]) -> Card:
    data = parse(_CardData, _innermost(value), "the card")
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
            "lorebook": lorebooks.read(data.character_book, name) if data.character_book else None,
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
