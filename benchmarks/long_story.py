"""The campaign, made as long as wanted, with scenes, facts and hidden messages in play."""

import json
import re
from collections.abc import Iterator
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
_HIDDEN_EVERY, _FACTS = 500, 50


@cache
def _is_rare(word: str) -> bool:
    return zipf_frequency(word, "en") < 3.3


def lines(size: int) -> Iterator[dict[str, Any]]:
    """Each time round, rare words get a new ending, so that the vocabulary and the vectors keep growing."""
    campaign, start = json_lines(data_folder() / "campaign.jsonl")[1:], datetime(2020, 1, 1, tzinfo=UTC)
    rounds = ((_ENDINGS[turn % len(_ENDINGS)], line) for turn in count() for line in campaign)
    for number, (ending, line) in enumerate(islice(rounds, size)):
        text = re.sub(
            r"[A-Za-z]{4,}", lambda word, end=ending: word[0] + end * _is_rare(word[0]), line["mes"]
        )
        at = start + timedelta(days=number // 2_500 * 7, seconds=number % 2_500 * 6)
        yield line | {"mes": text, "send_date": at.isoformat()}


def written(folder: Path, size: int) -> Path:
    path = folder / f"story-{size}.jsonl"
    path.write_text("\n".join(map(json.dumps, lines(size))), encoding="utf-8")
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
