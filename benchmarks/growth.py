"""How the CPU time of a turn, of its upkeep and of Prepare grows when one thing in a story is ten times as large.

Messages are prose of 1,000 to 4,000 characters, the helper is scripted, and there are no vectors.
"""

import argparse
import multiprocessing
import random
import re
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from itertools import count, islice
from statistics import fmean, median

from prose_stories import stories
from scripted_helper import ScriptedHelper
from wordfreq import zipf_frequency

import storykeeper
from storykeeper.models.embeddings import ignore_progress
from storykeeper.upkeep.background import Allowance

USER, TURNS = "Asha", 12
_SYLLABLES = ["ka", "mi", "ro", "te", "su", "la", "ven", "dor", "ish", "ob", "ny", "gar", "pel", "zu"]
_WHISPER_EVERY, _EXIT_EVERY = 17, 27  # messages


@dataclass(frozen=True)
class Shape:
    """The sizes of one story."""

    cast: int = 1
    messages: int = 60
    scene: int = 20
    """The messages in a scene."""
    facts: int = 0
    lore: int = 0
    recursive: bool = False
    sticky: int = 0
    recollections: bool = False


CASES = {
    "cast": (Shape(cast=3), Shape(cast=30)),
    "cast, recollections": (Shape(cast=3, recollections=True), Shape(cast=30, recollections=True)),
    "scene length": (Shape(cast=3, messages=38), Shape(cast=3, messages=380, scene=200)),
    "scenes": (Shape(cast=3, messages=30, scene=5), Shape(cast=3, messages=300, scene=5)),
    # The helper writes about two and a half entries for each message.
    "state entries": (Shape(messages=120), Shape(messages=1_200)),
    "facts": (Shape(facts=100), Shape(facts=1_000)),
    "lorebook": (Shape(lore=200), Shape(lore=2_000)),
    "lorebook, recursive": (Shape(lore=200, recursive=True), Shape(lore=2_000, recursive=True)),
    "lorebook, sticky": (Shape(lore=200, sticky=4), Shape(lore=2_000, sticky=4)),
    "lorebook, both": (
        Shape(lore=200, recursive=True, sticky=4),
        Shape(lore=2_000, recursive=True, sticky=4),
    ),
}


def made_up(number: int) -> str:
    """A name of its own for each number."""
    size = len(_SYLLABLES)
    return (
        "".join(_SYLLABLES[(number // size**place + number) % size] for place in (2, 1)).title()
        + (_SYLLABLES[number % size])
    )


@cache
def _paragraphs() -> list[str]:
    """Those of the English tuning stories, with @ in place of their characters' names."""
    found = []
    for story in (each for each in stories("tuning") if each.language == "en"):
        names = "|".join(name.split()[0] for name in story.characters)
        texts = (re.sub(names, "@", line.text) for line in story.lines)
        found += [
            each for text in texts for each in text.split("\n") if len(each) > 80 and each[0] not in "[(<"
        ]
    return found


@cache
def _is_rare(word: str) -> bool:
    return zipf_frequency(word, "en") < 3.3


def prose(cast: list[str]) -> Iterator[str]:
    """Paragraphs without end. Each time round, rare words get a new ending, so that the vocabulary keeps growing."""
    chance = random.Random(0)
    for turn in count():
        ending = made_up(turn)[-3:] if turn else ""
        for text in _paragraphs():
            text = re.sub(r"[A-Za-z]{4,}", lambda w, end=ending: w[0] + end if _is_rare(w[0]) else w[0], text)
            yield re.sub("@", lambda _: chance.choice(cast), text)


class Game:
    """A story of some shape, to which messages can be added. A group's has whispers, and people who walk out."""

    def __init__(self, folder: str, shape: Shape) -> None:
        self.shape, self.cast = shape, [made_up(number) for number in range(shape.cast)]
        self._chance, self._prose, self._added = random.Random(0), prose(self.cast), 0
        leaving = range(_EXIT_EVERY // 2, 10_000, _EXIT_EVERY) if shape.cast > 1 else ()
        exits = {number: self._chance.choice(self.cast) for number in leaving}
        self.helper = ScriptedHelper(range(shape.scene, 10**9, shape.scene), exits)
        self.keeper = storykeeper.open(folder, helper=self.helper, embeddings="none")
        self.chat = self.keeper.create_chat(self.cast, user=USER)
        self.chat.configure(max_context=8_000, memory_budget=2_000, recollections=shape.recollections)
        if shape.lore:
            self.chat.lorebooks.add(self._lorebook())
        self._notes = (each[:120] for each in prose(self.cast))
        for number in range(shape.facts):
            self.add_fact(number)
        for _ in range(shape.messages):
            self.add(self._chance.choice(self.cast) if self._added % 2 else USER)

    def _lorebook(self) -> storykeeper.Lorebook:
        """Each entry has a made-up name and a rare word of the story as keys, and names three other entries."""
        size, chance = self.shape.lore, self._chance
        rare = sorted(
            {word for text in _paragraphs() for word in re.findall("[a-z]{5,}", text) if _is_rare(word)}
        )
        entries = (
            storykeeper.LoreEntry(
                keys=(made_up(100 + number), chance.choice(rare)),
                content=" ".join([text[:400], *(made_up(100 + chance.randrange(size)) for _ in range(3))]),
                sticky=self.shape.sticky,
            )
            for number, text in enumerate(islice(prose(self.cast), size))
        )
        return storykeeper.Lorebook(name="World", entries=tuple(entries), recursive=self.shape.recursive)

    def add_fact(self, number: int) -> None:
        subject = made_up(number % 40)
        self.chat.facts.add(subject, f"keepsake {made_up(number)}", " ".join(next(self._notes).split()[:6]))

    def add(self, speaker: str) -> None:
        text, length = (
            next(self._prose),
            self._chance.randrange(1_000, 3_700),
        )
        while len(text) < length:
            text += f"\n\n{next(self._prose)}"
        self._added += 1
        is_whisper = len(self.cast) > 1 and self._added % _WHISPER_EVERY == 0
        self.chat.add(
            speaker, text[:4_000], whisper_to=[self._chance.choice(self.cast)] if is_whisper else None
        )

    def turn(self) -> None:
        """The user's message, a character's prompt, and their reply."""
        speaker = self._chance.choice(self.cast)
        self.add(USER)
        self.chat.prompt(speaker)
        self.add(speaker)

    def upkeep(self) -> None:
        """What the background thread does after a change."""
        allowance = Allowance()
        while self.keeper._engine.work(self.chat.id, allowance, ignore_progress) is not None:
            pass

    def timed(self, work: Callable[[], object]) -> float:
        """Milliseconds of CPU time, less the helper's own."""
        start = time.process_time() - self.helper.seconds
        work()
        return 1_000 * (time.process_time() - self.helper.seconds - start)


def measure(shape: Shape) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        game = Game(folder, shape)
        with game.keeper:
            figures = {"Prepare": game.timed(game.chat.prepare)}
            figures["Prepare, a request"] = figures["Prepare"] / game.helper.requests.total()
            game.turn()
            turns = [(game.timed(game.turn), game.timed(game.upkeep)) for _ in range(TURNS)]
            figures |= {"turn": median(t for t, _ in turns), "upkeep": fmean(u for _, u in turns)}
            if shape.facts:
                more = range(shape.facts, shape.facts + 5)
                figures["one more fact"] = median(game.timed(partial(game.add_fact, n)) for n in more)
            return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of: {'; '.join(CASES)}")
    cases = parser.parse_args().cases or CASES
    measure(Shape(cast=2, messages=8, scene=4))  # so that no figure holds the loading of code and word lists
    print("| Ten times the | Work | Small, ms | Large, ms | Ratio |\n|---|---|---|---|---|")
    for name in cases:
        # Each in a process of its own, or one would find the other's texts in its caches.
        with multiprocessing.get_context("fork").Pool(1, maxtasksperchild=1) as pool:
            small, large = pool.map(measure, CASES[name], chunksize=1)
        for work, took in small.items():
            figures = f"{took:,.0f} | {large[work]:,.0f} | {large[work] / took:.1f}"
            print(f"| {name} | {work} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
