"""Kill Storykeeper at random moments, and check that nothing it acknowledged is lost and nothing is half done.

python benchmarks/crashes.py [--kills 250] [--seed 1] [--postgres]
"""

import argparse
import json
import multiprocessing
import os
import random
import re
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path

import storykeeper

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.cluster import Cluster

IMPORTED, REPLY_PIECES = 150, 20
KILLS_IN_A_FOLDER = 20  # each is checked along with all that came before it in the same folder


def helper(request):
    """It finds no scene ends or corrections, its recap is the end of what it was shown, and it notes each chest."""
    shown = request.messages[-1]["content"]
    words = re.findall(r"\w+", re.sub(r"<.*?>", "", shown))
    yield '{"last_messages": [], "corrections": []}' if request.schema else " ".join(words[-12:]) + "."
    if "<state>" in request.messages[0]["content"]:
        buried = re.findall(r"We buried the chest of \w+", shown.rpartition("<transcript>")[2])
        yield "\n".join(
            ["\n<state>", *(json.dumps({"text": f"{each}.", "quote": each}) for each in buried), "</state>"]
        )


def model(_):
    """It takes a moment, as a real one does."""
    for piece in range(REPLY_PIECES):
        time.sleep(0.0005)
        yield f"They sailed on for day {piece}. "


def home(folder):
    """On PostgreSQL, the folder only names the store."""
    if (address := folder / "address").exists():
        os.environ["STORYKEEPER_DATABASE_URL"] = address.read_text()
    return folder / "home"


def opened(folder):
    return storykeeper.open(home(folder), model=model, helper=helper, embeddings="none")


# Each activity does one piece of work, and gives the chat, number and text of any message that it stored.


def adding(keeper, name, _):
    chat = keeper.chat("story")
    message = chat.add("Asha", f"{name} came aboard. " * random.Random(name).choice([1, 30, 1_000]))
    return chat.id, message.number, message.text


def importing(keeper, name, folder):
    lines = (
        {"name": f"Guest {name}", "mes": f"Line {n} of {name}.", "extra": {"memory": "So far."}}
        for n in range(IMPORTED)
    )
    (log := folder / f"{name}.jsonl").write_text("\n".join(map(json.dumps, lines)), encoding="utf-8")
    return keeper.import_chat(log).id, IMPORTED, f"Line {IMPORTED - 1} of {name}."


def preparing(keeper, name, _):
    chat = keeper.chat("story")
    message = chat.add("Mira", f"We buried the chest of {name} under the old oak, and drew a map.")
    chat.scenes.end()
    chat.prepare()
    return chat.id, message.number, message.text


def replying(keeper, *_):
    chat = keeper.chat("story")
    message = chat.reply("Mira").finish().message
    return chat.id, message.number, message.text


def branching(keeper, name, _):
    """The branch shares the story's text, which must outlive its editing and its deletion."""
    chat = keeper.chat("story")
    message = chat.add("Asha", f"{name} took the other road.")
    branch = chat.branch(message.number, title=f"branch {name}")
    branch.edit(message.number, f"{name} turned back.")
    keeper.delete_chat(branch.id)
    return chat.id, message.number, message.text


ACTIVITIES = [adding, importing, preparing, replying, branching]


def play(folder, activity, life):
    """The journal is unbuffered, so whatever was written to it outlives the process."""
    with opened(folder) as keeper, (folder / f"journal{life}").open("ab", buffering=0) as journal:
        for turn in count():
            journal.write(b"null\n")  # begun
            journal.write(json.dumps(activity(keeper, f"n{life}x{turn}", folder)).encode() + b"\n")


def journal(folder, life):
    path = folder / f"journal{life}"
    return [json.loads(line) for line in path.read_bytes().split(b"\n")[:-1]] if path.exists() else []


def kill_one(folder, activity, life, chance):
    processes = multiprocessing.get_context("forkserver")
    processes.set_forkserver_preload(["storykeeper.api.keeper"])
    (process := processes.Process(target=play, args=(folder, activity, life))).start()
    try:
        # The first piece of work is slow, so time the second, and kill within the two that follow it.
        times = []
        for lines in (2, 4):
            while len(journal(folder, life)) < lines and process.is_alive():
                time.sleep(0.001)
            times.append(time.monotonic())
        time.sleep(chance.uniform(0, 2 * (times[1] - times[0]) + 0.005))
    finally:
        process.kill()
        process.join()
    if process.exitcode == 1:
        raise RuntimeError(f"{activity.__name__} failed before it was killed")
    return journal(folder, life)


def faults(folder, acknowledged):
    """All that is wrong with a folder, as it is found after a kill."""
    found = [each.text for each in storykeeper.doctor(home(folder), offline=True) if each.state == "failed"]
    with opened(folder) as keeper:
        chats = {listed.title: keeper.chat(listed.id) for listed in keeper.chats()}
        stored = {(m.chat, m.number, m.text) for chat in chats.values() for m in chat.messages()}
        found += [f"message {each[1]} of {each[0]} is lost" for each in acknowledged - stored]
        story = chats.pop("story")
        for title in [title for title in chats if title.startswith("branch")]:
            own = [message.text for message in chats.pop(title).messages()]
            if not own or own[:-1] != [message.text for message in story.messages()][: len(own) - 1]:
                found.append(f"{title} is half made")
        found += [
            f"{title} is half imported"
            for title, chat in chats.items()
            if (len(chat.messages()), len(chat.summaries.all("entry"))) != (IMPORTED, 1)
        ]
        guests = {each.name.removeprefix("Guest ") for each in keeper.characters.all()} - {
            "Asha",
            "Mira",
            "User",
        }
        found += [f"the import of {name} left only its cast" for name in guests - chats.keys()]
        found += [
            f"reply {m.number} is cut short and does not say so"
            for m in story.messages()
            if m.text.startswith("They sailed") and m.text.count(".") != REPLY_PIECES and not m.interrupted
        ]
        story.prepare()
        found += [problem.text for problem in story.upkeep.health() if problem.fixable]
        chests = [
            m.text.partition(" under")[0] + "." for m in story.messages() if m.text.startswith("We buried")
        ]
        noted = [entry.text for entry in story.state.current()]
        if noted not in (chests, chests[:-1]):  # the last may be in the open scene
            found.append(f"the state has {len(noted)} entries for {len(chests)} chests")
    return found


@dataclass
class Tally:
    kills: Counter = field(default_factory=Counter)
    in_flight: Counter = field(default_factory=Counter)  # kills that came in the middle of a piece of work
    acknowledged: Counter = field(default_factory=Counter)
    faults: list = field(default_factory=list)


def run(root, kills, seed, postgres_url=None):
    tally, chance = Tally(), random.Random(seed)
    for life in range(kills):
        if life % KILLS_IN_A_FOLDER == 0:
            folder, acknowledged = root / str(life), set()
            folder.mkdir()
            if postgres_url:
                (folder / "address").write_text(f"{postgres_url}?schema=life{life}")
            with opened(folder) as keeper:
                keeper.create_chat(["Mira"], "Asha", title="story").add("Asha", "We set sail.")
        activity = ACTIVITIES[life % len(ACTIVITIES)]
        entries = kill_one(folder, activity, life, chance)
        acknowledged |= (new := {tuple(entry) for entry in entries if entry})
        tally.kills[activity.__name__] += 1
        tally.in_flight[activity.__name__] += entries[-1] is None
        tally.acknowledged[activity.__name__] += len(new)
        tally.faults += [f"after kill {life + 1}: {fault}" for fault in faults(folder, acknowledged)]
    return tally


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=250)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--postgres", action="store_true", help="on a throw-away PostgreSQL server")
    options = parser.parse_args()
    if "STORYKEEPER_DATABASE_URL" in os.environ:
        parser.error("unset STORYKEEPER_DATABASE_URL: this must not run on your own stories")
    with tempfile.TemporaryDirectory() as root, ExitStack() as stack:
        url = stack.enter_context(Cluster(durable=True)).url if options.postgres else None
        tally = run(Path(root), options.kills, options.seed, url)
    print("| While | Kills | In the middle of a call | Calls acknowledged |\n|---|---|---|---|")
    for name, kills in tally.kills.items():
        print(f"| {name.capitalize()} | {kills} | {tally.in_flight[name]} | {tally.acknowledged[name]:,} |")
    print(f"\n{len(tally.faults)} faults", *tally.faults, sep="\n")
    raise SystemExit(bool(tally.faults))


if __name__ == "__main__":
    main()
