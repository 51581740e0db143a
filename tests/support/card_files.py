"""Character cards in the files that carry them."""

import base64
import io
import json
import zipfile

from PIL import Image, PngImagePlugin


def png(**chunks):
    info, file = PngImagePlugin.PngInfo(), io.BytesIO()
    for keyword, card in chunks.items():
        info.add_text(keyword, base64.b64encode(json.dumps(card).encode()).decode())
    Image.new("RGB", (2, 2)).save(file, "PNG", pnginfo=info)
    return file.getvalue()


def charx(content, name="card.json"):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return file.getvalue()
