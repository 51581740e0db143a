"""Files on their way in. The browser sends each to the server first, and then tells the page its ticket."""

import secrets
import shutil
import tempfile
from collections.abc import AsyncIterable, Callable, Iterable
from functools import cache
from pathlib import Path

import anyio
import regex
from nicegui import ui
from nicegui.events import GenericEventArguments

from storykeeper import InvalidInput
from storykeeper.web.kit.actions import attempt
from storykeeper.web.kit.elements import box, text

_LONGEST_NAME = 60  # characters, each of up to four bytes
_waiting: dict[str, Path] = {}


@cache
def _folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="storykeeper-")


async def receive(name: str, body: AsyncIterable[bytes]) -> str:
    """The file keeps its name, which becomes the title of a chat that has none."""
    plain = regex.sub(r'[\x00-\x1f<>:"/\\|?*]', "_", name)[-_LONGEST_NAME:].strip(". ") or "file"
    path = Path(tempfile.mkdtemp(dir=_folder().name), plain)
    try:
        async with await anyio.open_file(path, "wb") as file:
            async for piece in body:
                await file.write(piece)
    except BaseException:
        discard([path])
        raise
    _waiting[ticket := secrets.token_hex(16)] = path
    return ticket


def discard(paths: Iterable[Path]) -> None:
    for path in paths:
        shutil.rmtree(path.parent, ignore_errors=True)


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

    is_bare = "icon" in style.split()
    with text("" if is_bare else label, f"button {style}", "label", data_icon=icon, title=label) as control:
        chooser = box("unseen", "input", type="file", multiple=True, aria_label=label, data_drops=takes_drops)
    chooser.on("change", arrived, js_handler="(event) => storykeeper.upload(event.target, emit)")
    return control
