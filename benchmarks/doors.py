"""How long each feature takes through each door, in stories of long replies. It takes a quarter of an hour."""

import argparse
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import door_timing
import served_doors
from door_timing import TITLE, Story, Timings, once, usually
from long_story import READER, USER

import storykeeper

NEW_TURNS = 50
EARLY = 7  # a message far outside the live window


def library(story: Story) -> Timings:
    folder, size = story.folder, story.size
    with storykeeper.open(folder, model=lambda _: [next(story.replies)], helper="none") as keeper:
        chat = keeper.chat(TITLE)

        def say() -> None:
            chat.add(USER, next(story.turns))

        def answer() -> None:
            chat.add(READER, next(story.replies))
            chat.prepare()

        def and_prompt(change: Callable[[], object]) -> float:
            return usually(lambda: (change(), chat.prompt(READER)))

        chat.prompt(READER)
        yield "add a turn and build the prompt", usually(lambda: (say(), chat.prompt(READER)), answer)
        yield "add a turn and reply", usually(lambda: (say(), chat.reply().finish()))
        yield "swipe", usually(lambda: chat.regenerate().finish())
        yield "recall", usually(lambda: chat.recall(next(story.questions), reader=READER))
        yield "why was this forgotten?", usually(lambda: chat.why(chat.message(EARLY).text[:40]))
        yield "list the state", usually(lambda: chat.state.current(reader=READER))
        yield "list the scenes", usually(chat.scenes.all)
        yield "list the summaries", usually(chat.summaries.all)
        yield "list the stored memories", usually(chat.memories.all)
        yield "health", usually(chat.upkeep.health)
        counted, numbers = iter(range(100)), iter(range(EARLY + 1, size))
        yield (
            "correct a fact, then prompt",
            and_prompt(lambda: chat.add(USER, f"/correct {READER}: age = {30 + next(counted)}")),
        )
        yield "add to the state, then prompt", and_prompt(lambda: chat.state.add(next(story.questions)))
        yield "edit an early message, then prompt", and_prompt(lambda: chat.edit(EARLY, next(story.replies)))
        yield "hide one, then prompt", and_prompt(lambda: chat.hide(next(numbers), [READER]))
        yield "delete one, then prompt", and_prompt(lambda: chat.delete(next(numbers)))
        chat.prepare()
        for _ in range(NEW_TURNS):
            say()
            chat.add(READER, next(story.replies))
        yield f"embed {NEW_TURNS} turns and their replies", once(chat.prepare)
        branches: list[storykeeper.Chat] = []
        yield "branch", usually(lambda: branches.append(chat.branch(size - 1)))
        yield "delete a branch", once(lambda: keeper.delete_chat(branches[-1].id))
        yield "start a sequel, then prompt", usually(lambda: chat.sequel().prompt(READER))
        yield "export with all memory", once(lambda: chat.export(folder / "archive.json"))
    with storykeeper.open(folder / "another", helper="none") as keeper:
        yield "import that", once(lambda: keeper.import_chat(folder / "archive.json"))


def command_line(story: Story) -> Timings:
    def run(*arguments: str | Path) -> None:
        command = [sys.executable, "-m", "storykeeper", *arguments]
        subprocess.run(command, env=story.environment, capture_output=True, check=True)

    for arguments in (
        ["--help"],
        ["list"],
        ["prompt", TITLE],
        ["recall", TITLE, next(story.questions)],
        ["state", TITLE],
        ["scenes", "list", TITLE],
        ["health", TITLE],
    ):
        yield arguments[0], min(once(lambda given=arguments: run(*given)) for _ in range(2))
    yield "backup", once(lambda: run("backup", story.folder.with_name("backup.zip")))


DOORS: dict[str, Callable[[Story], Timings]] = {
    "library": library,
    "command": command_line,
    "rest": served_doors.rest,
    "proxy": served_doors.proxy,
    "extension": served_doors.extension,
    "web": served_doors.web,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[200, 2_000, 20_000])
    parser.add_argument("--doors", nargs="*", choices=DOORS, default=list(DOORS))
    parser.add_argument("--keep", type=Path, help="a folder in which the prepared stories are kept and found")
    options, table = parser.parse_args(), dict[tuple[str, str], dict[int, float]]()

    def record(door: str, size: int, timings: Timings) -> None:
        for name, taken in timings:
            table.setdefault((door, name), {})[size] = taken
            print(f"{size:>6} {door:<10}{name:<40}{taken:9,.0f}", file=sys.stderr, flush=True)

    for size in options.sizes:
        with tempfile.TemporaryDirectory() as scratch:
            built = (options.keep or Path(scratch)) / str(size)
            if not built.exists():
                record("library", size, door_timing.build(built, size))
            for door in options.doors:
                record(door, size, DOORS[door](door_timing.copied(built, Path(scratch, "home"), size)))
    print("| Door | Milliseconds to |", *(f"{size:,} |" for size in options.sizes))
    for (door, name), row in table.items():
        print(f"| {door} | {name} |", *(f"{row[s]:,.0f} |" if s in row else "|" for s in options.sizes))


if __name__ == "__main__":
    main()
