"""Play the sample story with a scripted helper, and export it with its memory for the web app."""

import json
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import storykeeper
from storykeeper import Card, Chat, Keeper, Request
from storykeeper.web.sample import ARCHIVE

MEMORY = tomllib.loads(Path(__file__).with_name("memory.toml").read_text("utf-8"))
CARDS = (
    Card(
        name="Mira",
        description="Owner and skipper of the mail boat Patience, which she won at cards. She has grey eyes.",
        personality="Dry, watchful and loyal. She keeps a promise longer than is good for her.",
    ),
    Card(
        name="Kaito",
        description="Engineer of the mail boat Patience. He has a bad knee, and a licence that he is proud of.",
        personality="Gloomy, superstitious and kind. He makes tea when he is worried.",
    ),
)
SCENE_ENDS = (14, 24, 40, 52)


def helper(request: Request) -> Iterator[str]:
    """Answer a recap's request from memory.toml."""
    if request.schema:  # who was in the one scene where that is not plain, or what replaces what
        yield json.dumps({"present": ["Mira"]} if "present" in request.schema["properties"] else {})
        return
    said, known, cards = (_section(request, name) for name in ("transcript", "known", "cards"))
    recaps, entries, recollections = (
        [each for each in MEMORY[kind] if each["quote"] in said]
        for kind in ("recaps", "entries", "recollections")
    )
    yield " ".join(each["text"] for each in recaps)
    yield "\n<state>\n" + "\n".join(_entry(each, known) for each in entries) + "\n</state>"
    for each in recollections:
        if cards:
            yield f'\n<recollection name="{each["name"]}">{each["text"]}</recollection>'


def _section(request: Request, name: str) -> str:
    found = re.search(rf"<{name}>\n(.*?)\n</{name}>", request.messages[-1]["content"], re.DOTALL)
    return found[1] if found else ""


def _entry(entry: dict[str, Any], known: str) -> str:
    replaced = [line for line in known.splitlines() if "replaces" in entry and entry["replaces"] in line]
    return json.dumps(entry | {"replaces": [int(line.partition(".")[0]) for line in replaced]})


def play(keeper: Keeper) -> Chat:
    """Import the transcript, and have its scenes recapped."""
    cast = {card.name: keeper.characters.add(card).id for card in CARDS}
    chat = keeper.import_chat(ARCHIVE.with_suffix(".jsonl"), characters=cast)
    chat.configure(helper="none")
    _cut_into_scenes(chat)
    chat.configure(helper=None, recollections=True)
    chat.summaries.rewrite()
    chat.prepare()
    return chat


def _cut_into_scenes(chat: Chat) -> None:
    """The history is read, so that none of it waits to be prepared, and then cut where the recaps say."""
    chat.scenes.rescan(1, SCENE_ENDS[-1])
    for scene in reversed(chat.scenes.all()):
        if scene.last not in SCENE_ENDS:
            chat.scenes.reopen(scene.number)
    for last in SCENE_ENDS:
        chat.scenes.end(last)
    chat.prepare()


def main() -> None:
    """Write the archive, unless the engine refused some of what the helper said."""
    with TemporaryDirectory() as home, storykeeper.open(home, helper=helper, embeddings="none") as keeper:
        chat = play(keeper)
        scenes = chat.scenes.all()
        kept = {each.text for each in chat.state.history()}
        kept |= {each.text for scene in scenes for each in (scene.recap, *scene.recollections) if each}
        if lost := {each["text"] for items in MEMORY.values() for each in items} - kept:
            raise SystemExit("\n".join(["These were not kept:", *sorted(lost)]))
        chat.export(ARCHIVE, overwrite=True)
    # The app says which model wrote a recap, and calls any function "function".
    ARCHIVE.write_text(ARCHIVE.read_text("utf-8").replace('"function"', '"a script"') + "\n", "utf-8")


if __name__ == "__main__":
    main()
