"""Saying what a file really is, when it is nothing that can be imported."""

import io
import json
import re
import zipfile
from typing import Any

_ZIP = b"PK\x03\x04"
_NO_CARD = "a picture with no card in it. Only the original PNG or CHARX file holds the card."
_SIGNATURES = {
    rb"....ftyp(avi[fs]|hei[cx]|m[is]f1)|BM....\0\0\0\0|II\*\0|MM\0\*|\0\0\1\0[^\0]\0|\xff\x0a|....JXL ": _NO_CARD,
    rb"....ftyp|\x1a\x45\xdf\xa3|ID3|OggS|fLaC|RIFF....(WAVE|AVI )": "a video or a sound.",
    rb"%PDF": "a PDF document. Export the chat from its app as JSON or JSONL.",
    rb"\x1f\x8b|7z\xbc\xaf|Rar!|BZh|\xfd7zXZ|\x28\xb5\x2f\xfd": "a packed archive. Unpack it and import its files.",
    rb"SQLite format 3\0": "a database. If it is a Storykeeper backup, use: storykeeper restore",
    rb"(\xef\xbb\xbf)?\s*<(?i:!doctype html|html)": "a web page. Download the file itself, or export it as JSON.",
    rb"\0+\Z": "filled with zeros, as after a failed download or copy. Get it again.",
}
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x1f]")
_VIA_SILLYTAVERN = "Import it into SillyTavern, and export it from there as JSONL."
# By a field that only they have.
_OTHER_FORMATS = {
    "savedsettings": f"a KoboldAI Lite save. {_VIA_SILLYTAVERN}",
    "data_visible": f"a chat of text-generation-webui. {_VIA_SILLYTAVERN}",
    "storyContainerVersion": "a NovelAI story. Export its lorebook, which can be imported.",
    "scenarioVersion": "a NovelAI scenario. Export its lorebook, which can be imported.",
    "prompt_order": "a SillyTavern preset, which holds no story.",
}
_MARINARA_READ = ("marinara_character", "marinara_lorebook", "marinara_memory_recall")


def what_bytes_are(data: bytes) -> str | None:
    """Say what a file that could not be read is, unless it is JSON or a whole picture or ZIP archive."""
    for signature, kind in _SIGNATURES.items():
        if re.match(signature, data, re.DOTALL):
            return f"it is {kind}"
    if data.startswith(b"\x89PNG"):
        return (
            None if b"IEND" in data else "the PNG is damaged: its end is cut off. Download or copy it again."
        )
    if zipfile.is_zipfile(io.BytesIO(data)):
        return None
    if data.startswith(_ZIP) or (data.startswith(b"\xff\xd8") and _ZIP in data):
        return "the archive is cut off. Download or copy it again."
    if data.startswith((b"\xff\xd8", b"RIFF", b"GIF8")):
        return None
    opening = data[:2_000].decode(json.detect_encoding(data), "replace").lstrip("\ufeff \t\r\n")
    if not opening or opening.startswith(("{", "[")):
        return None
    if _CONTROL.search(opening) or opening.count("\ufffd") > len(opening) // 4:
        return "it is neither text, a PNG card nor a CHARX archive."
    if "{" in opening:  # perhaps JSON, with something wrong before it
        return None
    return "it is plain text. Export the chat from its app as JSON or JSONL."


def what_json_is(value: dict[str, Any]) -> str | None:
    """Say what a JSON object is, if it is another app's file that cannot be imported."""
    if (kind := str(value.get("type"))).startswith("marinara_") and kind not in _MARINARA_READ:
        name = " ".join(re.findall(r"[a-z]+", kind[:60])[1:])
        return (
            f"it is a Marinara {name} export. Only chats, characters, lorebooks and memory can be imported."
        )
    return next((f"it is {kind}" for field, kind in _OTHER_FORMATS.items() if field in value), None)
