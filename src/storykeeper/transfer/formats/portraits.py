"""A character's picture, redrawn small. Nothing but its pixels survives, so it hides no card or script."""

import io
import zipfile
from pathlib import PurePosixPath

from storykeeper.transfer.formats.cards import MAX_PIXELS, ZIP_FAULTS, unpacked

_SIDE = 256  # pixels
_FORMATS = ["PNG", "JPEG", "WEBP", "GIF"]


def thumbnail(picture: bytes) -> bytes | None:
    """A square WebP from near the top, where a face usually is. Nothing if this is no picture."""
    from PIL import Image, ImageOps

    try:
        with Image.open(io.BytesIO(picture), formats=_FORMATS) as image:
            image.draft(None, (4 * _SIDE, 4 * _SIDE))  # a photograph is unpacked at a fraction of its size
            if image.width * image.height > MAX_PIXELS:
                return None
            upright = ImageOps.exif_transpose(image).convert("RGBA")
        square = ImageOps.fit(upright, (_SIDE, _SIDE), centering=(0.5, 0.2))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError):
        return None
    square.info.clear()
    square.save(small := io.BytesIO(), "WEBP", quality=85)
    return small.getvalue()


def of_card(file: bytes) -> bytes | None:
    """The picture that a card came in, or a CHARX archive's icon."""
    if not zipfile.is_zipfile(io.BytesIO(file)):
        return thumbnail(file)
    try:
        with zipfile.ZipFile(io.BytesIO(file)) as archive:
            icons = [
                name for name in archive.namelist() if name.startswith("assets/icon/") and name[-1] != "/"
            ]
            if not icons:
                return thumbnail(file)
            main = min(icons, key=lambda name: PurePosixPath(name).stem != "main")
            return thumbnail(unpacked(archive, main))
    except ZIP_FAULTS:
        return None
