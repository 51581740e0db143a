"""Putting the extension into a SillyTavern folder, and remembering which origins that allows."""

import json
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from storykeeper.errors import InvalidInput, StorageError

_SOURCE = Path(__file__).with_name("extension")
_ALLOWED = "sillytavern.json"  # in the data folder: each installed copy's path, and its origins
_ORIGIN = re.compile(r"https?://(?:[a-z0-9.-]+|\[[0-9a-f:]+\])(?::\d{1,5})?")
_DEFAULT_PORT = "8000"


@dataclass(frozen=True, slots=True)
class Installed:
    """Where the extension was put."""

    path: Path
    """Its own folder."""
    origins: Sequence[str]
    """The addresses from which that SillyTavern may call."""


def install(tavern: Path, data_folder: Path, *, server: str, origins: Sequence[str] = ()) -> Installed:
    """Install or update the extension. `origins` replace those that SillyTavern's configuration implies."""
    path = _extensions_folder(tavern.expanduser().resolve()) / "storykeeper"
    allowed = [_origin(each) for each in origins] or _own_origins(tavern.expanduser())
    address = f"export const SERVER = {json.dumps(_origin(server))};\n"
    try:
        if path.exists():
            shutil.rmtree(path)
        shutil.copytree(_SOURCE, path)
        (path / "address.js").write_text(address, "utf-8")
        data_folder.mkdir(parents=True, exist_ok=True)
        (data_folder / _ALLOWED).write_text(
            json.dumps(_allowed(data_folder) | {str(path): allowed}, indent=2), "utf-8"
        )
    except OSError as error:
        raise StorageError(f"The extension could not be installed: {error}") from None
    return Installed(path, allowed)


def installed_origins(data_folder: Path) -> list[str]:
    """Return the origins of every SillyTavern that the extension was installed into."""
    return [each for origins in _allowed(data_folder).values() for each in origins if _ORIGIN.fullmatch(each)]


def _allowed(data_folder: Path) -> dict[str, list[str]]:
    try:
        return {
            path: list(map(str, each))
            for path, each in json.loads((data_folder / _ALLOWED).read_bytes()).items()
        }
    except (OSError, ValueError, TypeError, AttributeError):  # a file that cannot be read allows nobody
        return {}


def _extensions_folder(tavern: Path) -> Path:
    """The program's own folder serves all its users. Docker and npx show only the data."""
    if (everyones := tavern / "public/scripts/extensions").is_dir():
        return everyones / "third-party"
    for data in (tavern / (_setting(tavern, "dataRoot") or "data"), tavern):
        if (data / "default-user").is_dir():
            return data / "default-user/extensions"
    raise InvalidInput(
        f"{tavern} is not SillyTavern's folder. Give the one that holds server.js, or its data folder."
    )


def _own_origins(tavern: Path) -> list[str]:
    port = _setting(tavern, "port") or _DEFAULT_PORT
    return [_origin(f"http://{host}:{port}") for host in ("127.0.0.1", "localhost")]


def _setting(tavern: Path, name: str) -> str:
    """Read a top-level value from SillyTavern's config.yaml."""
    for file in (tavern / "config.yaml", tavern / "config/config.yaml"):
        text = file.read_text("utf-8", "replace") if file.is_file() else ""
        if found := re.search(rf"^{name}:([^#\n]*)", text, re.MULTILINE):
            return found[1].strip(" \t\r\"'")
    return ""


def _origin(address: str) -> str:
    """Write an address as a browser sends it."""
    origin = address.strip().lower().rstrip("/")
    if not _ORIGIN.fullmatch(origin):
        raise InvalidInput(f"{address} is not an address like http://127.0.0.1:8000, with no path.")
    return origin.removesuffix(":443" if origin.startswith("https:") else ":80")
