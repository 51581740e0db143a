"""Finding the GGUF file that a built-in connection names: a path, or a Hugging Face repository."""

import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from storykeeper.errors import ModelError

_REPOSITORY = re.compile(r"(?P<name>\w[\w.-]*/\w[\w.-]*(?<!\.gguf))(?::(?P<file>\w[\w./-]*))?", re.ASCII)
_USUAL_SIZE = "Q4_K_M"


def normalise(source: str) -> str:
    """Return a source as it is stored. The disk is not looked at, so this tells nobody what is on it."""
    if _REPOSITORY.fullmatch(source):
        return source
    if not source.lower().endswith(".gguf") or not source.isprintable():
        raise ValueError("a built-in model is a .gguf file, or a repository such as owner/name:Q4_K_M")
    return str(Path.home() / source[2:] if source.startswith("~/") else Path(source).absolute())


def label(source: str) -> str:
    """Return a name for reports, which leaves out where the file is kept."""
    return source if _REPOSITORY.fullmatch(source) else Path(source).stem


def fetch(source: str) -> Path:
    """Return the path of a source's file. The hub is contacted only if the file is not here yet."""
    if not (named := _REPOSITORY.fullmatch(source)):
        return Path(source)
    import httpx2
    from huggingface_hub import hf_hub_download, list_repo_files, scan_cache_dir
    from huggingface_hub.errors import CacheNotFound

    repository, wanted = named["name"], named["file"]
    with suppress(CacheNotFound):
        revisions = (
            each for repo in scan_cache_dir().repos if repo.repo_id == repository for each in repo.revisions
        )
        if here := _chosen((str(file.file_path) for each in revisions for file in each.files), wanted):
            return Path(here)
    try:
        files = list_repo_files(repository)
        if not (file := _chosen(files, wanted)):
            choices = ", ".join(_models(files)[:12]) or "none"
            raise ModelError(
                f"Name one of the GGUF files of {repository}, as in {repository}:FILE. It has: {choices}."
            )
        return Path(hf_hub_download(repository, file))
    except (OSError, ValueError, httpx2.HTTPError) as error:
        raise ModelError(
            f"{repository} could not be downloaded ({type(error).__name__}). Check its name and your network."
        ) from None


def _models(files: Iterable[str]) -> list[str]:
    """Whole models: neither a shard nor a vision adapter."""
    return [each for each in files if each.endswith(".gguf") and not re.search(r"mmproj|-of-\d{5}\.", each)]


def _chosen(files: Iterable[str], wanted: str | None) -> str | None:
    """The file that was named, or else the only one, or else the usual size."""
    models = _models(files)
    if wanted is None and len(models) == 1:
        return models[0]
    part = Path(wanted or _USUAL_SIZE).name.lower()
    return min((each for each in models if part in Path(each).name.lower()), key=len, default=None)
