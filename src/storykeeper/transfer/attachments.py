"""A file that the user picks, as an attachment."""

import mimetypes
from pathlib import Path

from storykeeper.errors import InvalidInput
from storykeeper.story.messages import Attachment
from storykeeper.story.text import MAX_TEXT

PICTURES_ARE_NOT_KEPT = "Only a picture's name is kept and sent. Describe it in your message."


def attachment(path: Path) -> Attachment:
    if not path.is_file():
        raise InvalidInput(f"There is no file called {path}.")
    if (mimetypes.guess_type(path)[0] or "").startswith("image/"):
        return Attachment(path.name, kind="image")
    if path.stat().st_size > MAX_TEXT:
        raise InvalidInput(f"{path.name} is too large to attach. The limit is {MAX_TEXT // 10**6} MB.")
    try:
        return Attachment(path.name, path.read_text("utf-8-sig"))
    except UnicodeDecodeError:
        raise InvalidInput(f"{path.name} is neither a picture nor UTF-8 text.") from None
    except OSError as error:
        raise InvalidInput(f"Cannot read {path.name}: {error.strerror}.") from None
