"""An audience as it is stored: JSON, or null for everyone."""

import json
from dataclasses import asdict
from functools import lru_cache

from storykeeper.story.messages import EVERYONE, Audience


def dump_audience(audience: Audience) -> str | None:
    return None if audience == EVERYONE else json.dumps(asdict(audience), default=sorted)


@lru_cache(maxsize=1024)
def load_audience(stored: str | None) -> Audience:
    if stored is None:
        return EVERYONE
    values = json.loads(stored)
    whisper_to = None if values["whisper_to"] is None else frozenset(values["whisper_to"])
    return Audience(frozenset(values["hidden_from"]), whisper_to, values["off_record"], values["set_aside"])
