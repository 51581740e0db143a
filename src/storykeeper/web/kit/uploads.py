"""Files on their way in. The browser sends each to the server first, and then tells the page its ticket."""

import asyncio
import secrets
import shutil
import tempfile
from collections.abc import Callable, Iterable
from functools import cache
from pathlib import Path

import anyio
import regex
from fastapi import Request
from nicegui import ui
from nicegui.events import GenericEventArguments

from storykeeper import InvalidInput
from storykeeper.web.kit.actions import Result, attempt
from storykeeper.web.kit.elements import box, button_element

_LONGEST_NAME = 60  # characters, each of up to four bytes
_waiting: dict[str, Path] = {}


@cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="storykeeper-")


async def receive(request: Request, name: str) -> dict[str, str]:
    """Store an upload and answer with its ticket. It keeps its name, which may become a chat's title."""
    plain = regex.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", name)[-_LONGEST_NAME:].strip(". ") or "file"
    path = Path(tempfile.mkdtemp(dir=_folder().name), plain)
    try:
        async with await anyio.open_file(path, "wb") as file:
            async for piece in request.stream():
                await file.write(piece)
    except BaseException:
        discard([path])
        raise
    _waiting[ticket := secrets.token_hex(16)] = path
    return {"ticket": ticket}


def discard(paths: Iterable[Path]) -> None:
    for path in paths:
        shutil.rmtree(path.parent, ignore_errors=True)


async def consume(paths: Iterable[Path], read: Callable[[], Result]) -> Result:
    """Read uploaded files in a thread, and then discard them."""
    try:
        return await asyncio.to_thread(read)
    finally:
        discard(paths)


def _claimed(sent: dict[str, list[str]]) -> list[Path]:
    paths = [_waiting.pop(ticket) for ticket in sent["tickets"] if ticket in _waiting]
    if sent["failures"]:
        discard(paths)
        raise InvalidInput(" ".join(sent["failures"]))
    return paths


def file_button(
    label: str, take: Callable[[list[Path]], object], icon: str, style: str = "", *, takes_drops: bool = False
) -> ui.element:
    """`take` must `discard` the files once it is done with them."""

    async def arrived(event: GenericEventArguments) -> None:
        await attempt(control, lambda: take(_claimed(event.args)))

    with button_element(label, style, icon, "label", title=label, aria_label=None) as control:
        chooser = box("unseen", "input", type="file", multiple=True, aria_label=label, data_drops=takes_drops)
    chooser.on("change", arrived, js_handler="(event) => storykeeper.upload(event.target, emit)")
    return control
