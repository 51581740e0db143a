"""A character's picture, redrawn small. Nothing but its pixels survives, so it hides no card or script."""

import base64
import io
import re
import zipfile
from contextlib import suppress
from pathlib import PurePosixPath

from storykeeper.errors import InvalidInput
from storykeeper.transfer.formats.cards import MAX_PIXELS, ZIP_FAULTS, innermost, unpacked
from storykeeper.transfer.formats.documents import documents

_SIDE = 256  # pixels
_FORMATS = ["PNG", "JPEG", "WEBP", "GIF"]
_EMBEDDED = re.compile(r"^(?:embedd?ed://|__asset:)/?")  # the specification itself spells it with one d


def thumbnail(picture: bytes) -> bytes | None:
    """A square WebP from near the top, where a face usually is. Nothing if this is no picture."""
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(picture), formats=_FORMATS) as image:
            image.draft(None, (4 * _SIDE, 4 * _SIDE))  # a photograph is unpacked at a fraction of its size
            if image.width * image.height > MAX_PIXELS:
                return None
            if _is_thumbnail(picture, image.size):  # drawing it again would blur it a little each time
                image.load()
                return picture
            upright = ImageOps.exif_transpose(image).convert("RGBA")
        square = ImageOps.fit(upright, (_SIDE, _SIDE), centering=(0.5, 0.2))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    square.info.clear()
    square.save(small := io.BytesIO(), "WEBP", quality=85)
    return small.getvalue()


def _is_thumbnail(picture: bytes, size: tuple[int, int]) -> bool:
    """Whether a file is a WebP of our size with one chunk, its pixels, and nothing after that."""
    pixels = int.from_bytes(picture[16:20], "little")
    is_plain = picture[8:16] == b"WEBPVP8 " and len(picture) == 20 + pixels + pixels % 2
    return is_plain and size == (_SIDE, _SIDE) and pixels < _SIDE * _SIDE


def of_card(file: bytes) -> bytes | None:
    """The icon that a card names and holds, or else the picture that it came in."""
    if not zipfile.is_zipfile(io.BytesIO(file)):
        return thumbnail(file) or next(filter(None, map(_of_data_uri, _icons(file))), None)
    with suppress(KeyError, *ZIP_FAULTS), zipfile.ZipFile(io.BytesIO(file)) as archive:
        names = archive.namelist()
        filed = (name for name in names if name.startswith("assets/icon/") and name[-1] != "/")
        unnamed = sorted(filed, key=lambda name: PurePosixPath(name).stem != "main")
        for uri in [*_icons(unpacked(archive, "card.json")), *unnamed][:3]:
            name = _EMBEDDED.sub("", uri)
            if portrait := thumbnail(unpacked(archive, name)) if name in names else _of_data_uri(uri):
                return portrait
    return thumbnail(file)


def _icons(card_json: bytes) -> list[str]:
    """The addresses of a card's icons, the main one first."""
    try:
        card = next(each.value for each in documents(card_json))
    except (InvalidInput, StopIteration):
        return []
    assets = innermost(card).get("assets") if isinstance(card, dict) else None
    listed = (each for each in assets if isinstance(each, dict)) if isinstance(assets, list) else ()
    icons = [each for each in listed if each.get("type") == "icon"]
    return [str(each.get("uri")) for each in sorted(icons, key=lambda each: each.get("name") != "main")[:3]]


def _of_data_uri(uri: str) -> bytes | None:
    with suppress(ValueError):
        return thumbnail(base64.b64decode(uri.partition(",")[2])) if uri.startswith("data:") else None
    return None
