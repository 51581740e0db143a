"""Changing settings for someone who would not see a Python warning."""

import threading
import warnings
from collections.abc import Mapping
from typing import Any

from storykeeper import Chat, Notice, Settings

_listening = threading.Lock()  # warnings are caught for the whole process


def configured(chat: Chat, values: Mapping[str, Any]) -> tuple[Settings, list[str]]:
    """The new settings, and anything that the user should be told about the change."""
    with _listening, warnings.catch_warnings(record=True, action="always", category=Notice) as heard:
        settings = chat.configure(**values)
    return settings, [str(each.message) for each in heard or () if each.category is Notice]
