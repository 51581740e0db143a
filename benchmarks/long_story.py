"""The campaign, made as long as wanted, with scenes, facts and hidden messages in play."""

import json
import random
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from functools import cache
from itertools import count, islice
from pathlib import Path
from typing import Any

from common import data_folder, json_lines
from wordfreq import zipf_frequency

import storykeeper

READER, USER = "Matt", "Liam"
_ENDINGS = ["", "ek", "ul", "ith", "or", "az", "im", "ux"]
_HIDDEN_EVERY, _FACTS, SCENE_LENGTH = 500, 50, 24


@cache
def _is_rare(word: str) -> bool:
    return zipf_frequency(word, "en") < 3.3


def lines(size: int | None) -> Iterator[dict[str, Any]]:
    """Each time round, rare words get a new ending, so that the vocabulary and the vectors keep growing."""
    campaign, start = json_lines(data_folder() / "campaign.jsonl")[1:], datetime(2020, 1, 1, tzinfo=UTC)
    rounds = ((_ENDINGS[turn % len(_ENDINGS)], line) for turn in count() for line in campaign)
    for number, (ending, line) in enumerate(islice(rounds, size)):
        text = re.sub(
            r"[A-Za-z]{4,}", lambda word, end=ending: word[0] + end * _is_rare(word[0]), line["mes"]
        )
        at = start + timedelta(days=number // 2_500 * 7, seconds=number % 2_500 * 6)
        yield line | {"mes": text, "send_date": at.isoformat()}


def prose(size: int, seed: int = 0) -> Iterator[dict[str, Any]]:
    """The same words as a story for two: turns of 150 to 400 characters, and replies of 1,000 to 4,000."""
    chance, start = random.Random(seed), datetime(2020, 1, 1, tzinfo=UTC)
    spoken = (line["mes"] for line in lines(None) if "(" not in line["mes"] and len(line["mes"]) < 500)
    for number in range(size):
        is_user = number % 2 == 1
        length, text = chance.randint(150, 400) if is_user else chance.randint(1_000, 4_000), ""
        while len(text) < length:
            line = next(spoken)
            text += chance.choice([line, line, f'"{line}"']) + chance.choice([" ", " ", " ", "\n\n"])
        opens_a_scene = number and number % SCENE_LENGTH == 0
        yield {
            "name": USER if is_user else READER,
            "is_user": is_user,
            "mes": f"***\n{text.strip()}" if opens_a_scene else text.strip(),
            "send_date": (start + timedelta(days=number // 60, minutes=number % 60 * 2)).isoformat(),
        }


def written(folder: Path, messages: Iterable[dict[str, Any]]) -> Path:
    path = folder / "story.jsonl"
    path.write_text("\n".join(map(json.dumps, messages)), encoding="utf-8")
    return path


def complicate(chat: storykeeper.Chat, size: int) -> None:
    for number in range(_HIDDEN_EVERY // 2, size, _HIDDEN_EVERY):
        chat.hide(number, [READER])
    cast = [member.name for member in chat.cast.all()]
    for place in range(_FACTS):
        chat.facts.add(cast[place % len(cast)], f"keepsake {place}", f"a token from room {place}")
    chat.add(USER, f"/correct {READER}: eyes = green != blue")


def questions() -> list[str]:
    """Short questions: the campaign's own."""
    asked = (
        line["mes"] for line in lines(30_000) if line["mes"].endswith("?") and 30 < len(line["mes"]) < 80
    )
    return list(islice(asked, 0, None, 9))


def paragraphs() -> list[str]:
    return list(islice((line["mes"] for line in lines(30_000) if 350 < len(line["mes"]) < 700), 0, None, 3))
