"""Whether corrections hold, judged on the prompts of scripted stories. The store is reopened for every step.

Usage: python benchmarks/fact_stories.py [FILE]

In a script, `# Title` starts a story in a fresh store and `Name: text` adds a message. `do ACTION ARGUMENT`
calls a method of `Story`. `SCORE CHECK TEXT` counts one of `CHECKS` towards one of `SCORES`.
"""

import re
import sys
import tempfile
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from common import CASES

import storykeeper
from storykeeper import Card, Chat, Keeper

SCORES = {
    "retrieved": "the right value is retrieved",
    "replaced": "the old value is replaced",
    "scoped": "scopes stay apart",
    "unsure": "uncertainty is admitted",
}
CARDS = {
    "Mira": Card(name="Mira", description="Mira is a navigator. She has blue eyes and long black hair."),
    "Tom": Card(name="Tom", description="Tom is the cook. He has blue eyes."),
}
CHORES = ["We mended the nets.", "The wind turned cold.", "We scrubbed the deck.", "We counted the barrels."]


@dataclass(frozen=True)
class View:
    """What the model is sent, and the kinds of question that the user is asked."""

    prompt: str
    questions: list[str]

    def listed(self, preface: str) -> list[str]:
        """The lines under one of the facts' prefaces, without the remarks in brackets."""
        lines = "".join(re.findall(rf"{preface}.*\n((?:- .*\n)+)", self.prompt)).splitlines()
        return [re.sub(r"^- | \(.*\)$", "", line) for line in lines]

    def marks_on(self, phrase: str) -> set[str]:
        """How each clause with this phrase is marked: "Corrected", "Now", or not at all."""
        return set(re.findall(rf"{re.escape(phrase)}[^.,\[\n]*(?:\[(Corrected|Now):)?", self.prompt))


CHECKS: dict[str, Callable[[View, str], bool]] = {
    "states": lambda view, fact: fact in view.listed("are settled"),
    "omits": lambda view, words: not any(words in fact for fact in view.listed("are settled")),
    "wishes": lambda view, words: any(words in wish for wish in view.listed("wants replies written")),
    "doubts": lambda view, label: label in view.listed("records disagree"),
    "has": lambda view, words: words in view.prompt,
    "lacks": lambda view, words: words not in view.prompt,
    "corrects": lambda view, phrase: view.marks_on(phrase) == {"Corrected"},
    "dates": lambda view, phrase: view.marks_on(phrase) == {"Now"},
    "leaves": lambda view, phrase: view.marks_on(phrase) == {""},
    "asks": lambda view, kind: view.questions == ([] if kind == "nothing" else [kind]),
}


class Story:
    """Only ids and numbers last from one step to the next."""

    keeper: Keeper

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._chat_ids: list[str] = []
        self._place = 0
        self._reader = "Mira"

    @property
    def chat(self) -> Chat:
        return self.keeper.chat(self._chat_ids[self._place])

    def step(self, line: str) -> bool | None:
        """Play one line. A check gives whether it passed."""
        with storykeeper.open(self._folder / "home", helper="none", embeddings="none") as self.keeper:
            if not self._chat_ids and not line.startswith("do new"):
                self.new()
            first, second, rest = [*line.split(" ", 2), ""][:3]
            if first in SCORES:
                prompt = "\n".join(each["content"] for each in self.chat.prompt(self._reader).messages)
                return CHECKS[second](View(prompt, [each.kind for each in self.chat.facts.questions()]), rest)
            if first == "do":
                getattr(self, second)(*filter(None, [rest]))
            else:
                self.chat.add(*line.split(": ", 1))
        return None

    def _enter(self, chat: Chat) -> None:
        self._place = len(self._chat_ids)
        self._chat_ids.append(chat.id)

    def new(self, names: str = "Mira") -> None:
        cast = [self.keeper.characters.add(CARDS[n]) if n in CARDS else n for n in names.split()]
        self._enter(self.keeper.create_chat(cast, "Asha"))
        self.chat.configure(max_context=1_200, memory_budget=400)

    def branch(self, number: str) -> None:
        self._enter(self.chat.branch(int(number)))

    def sequel(self) -> None:
        self._enter(self.chat.sequel())

    def visit(self, place: str) -> None:
        """Go back to the first chat, the second, and so on."""
        self._place = int(place) - 1

    def read_as(self, name: str) -> None:
        self._reader = name

    def whisper(self, text: str) -> None:
        self.chat.add("Asha", text, whisper_to="Mira")

    def hide(self, number: str) -> None:
        self.chat.hide(int(number), "Tom")

    def edit(self, number_and_text: str) -> None:
        number, text = number_and_text.split(" ", 1)
        self.chat.edit(int(number), text)

    def delete(self, number: str) -> None:
        self.chat.delete(int(number))

    def delete_chat(self, facts: str) -> None:
        self.keeper.delete_chat(self.chat.id, keep_facts=facts == "keeping facts")

    def undo(self) -> None:
        self.chat.facts.undo()

    def answer(self, choice: str) -> None:
        self.chat.facts.answer(self.chat.facts.questions()[0].id, choice)

    def end_scene(self) -> None:
        self.chat.scenes.end()

    def start_arc(self, name: str) -> None:
        self.chat.arcs.start(name)

    def rebuild(self) -> None:
        self.chat.memories.rebuild()

    def play_on(self, messages: str) -> None:
        chat = self.chat
        for turn in range(int(messages)):
            chat.add(["Asha", "Mira"][turn % 2], CHORES[turn % len(CHORES)])

    def merge(self, name: str) -> None:
        self.keeper.characters.merge(name, into="Mira")

    def import_archive(self, text: str) -> None:
        """From another machine, where the user typed this."""
        self._enter(self.keeper.import_chat(self._exported(text, "archive.json")))

    def import_log(self, text: str) -> None:
        self._enter(self.keeper.import_chat(self._exported(text, "log.jsonl")))

    def _exported(self, text: str, name: str) -> Path:
        with storykeeper.open(self._folder / "laptop", helper="none", embeddings="none") as keeper:
            chat = keeper.create_chat([keeper.characters.add(CARDS["Mira"])], "Asha")
            chat.add("Mira", "Ahoy.")
            chat.add("Asha", text)
            chat.export(self._folder / name)
        return self._folder / name


def main() -> None:
    path = Path(sys.argv[1]) if sys.argv[1:] else CASES / "fact-stories.txt"
    scripts = re.split(r"(?m)^# ", path.read_text(encoding="utf-8"))[1:]
    total, right = Counter[str](), Counter[str]()
    for title, *lines in map(str.splitlines, scripts):
        with tempfile.TemporaryDirectory() as folder:
            story = Story(Path(folder))
            for line in filter(None, lines):
                if (passed := story.step(line)) is not None:
                    total[line.split()[0]] += 1
                    right[line.split()[0]] += passed
                    if not passed:
                        print(f"Failed in “{title}”: {line}")
    print(f"{len(scripts)} stories")
    for score, meaning in SCORES.items():
        print(f"{right[score]} of {total[score]}: {meaning}")
    sys.exit(right != total)


if __name__ == "__main__":
    main()
