"""Killing prepare at random points. STORYKEEPER_TEST_KILLS=200 makes the run longer."""

import json
import multiprocessing
import os
import random
import time
from collections import Counter

from summarisers import kinds_of_problem
from support import CopyingHelper, line, sent, write_json

import storykeeper

KILLS = int(os.environ.get("STORYKEEPER_TEST_KILLS", "8"))


def a_long_story(path, scenes):
    lines = []
    for scene in range(scenes):
        other = ["Mira", "Kaito"][scene % 2]
        lines.append(line("Asha", f"Later we came to island{scene}. {'Kaito listens.' * (scene % 4 == 0)}"))
        lines += [line([other, "Asha"][turn % 2], f"I saw relic{scene}x{turn} there.") for turn in range(5)]
    return write_json(path, *lines)


def prepare(folder, database=None):
    if database:  # in a process of its own
        os.environ["STORYKEEPER_DATABASE_URL"] = database

    def logged(request):
        with (folder / "requests").open("a") as log:
            log.write(json.dumps(request.messages) + "\n")
        return CopyingHelper()(request)

    with storykeeper.open(folder, helper=logged, embeddings="none") as keeper:
        keeper.chat("story").prepare()


def requests(folder):
    return (folder / "requests").read_text().splitlines()


def memory(folder):
    with storykeeper.open(folder, helper="none") as keeper:
        chat = keeper.chat("story")
        assert not {"stopped", "gap", "stale", "failure"} & set(kinds_of_problem(chat))
        return chat.scenes.all(), chat.summaries.all(), sent(chat, "Mira"), sent(chat, "Kaito")


def test_a_prepare_that_is_killed_again_and_again_ends_the_same_and_repeats_only_what_was_in_flight(
    tmp_path, database_for
):
    log = a_long_story(tmp_path / "story.jsonl", scenes=2 * KILLS)
    unbroken, broken = tmp_path / "unbroken", tmp_path / "broken"
    for folder in (unbroken, broken):
        with storykeeper.open(folder) as keeper:
            keeper.import_chat(log).configure(max_context=900, memory_budget=400)
        (folder / "requests").touch()
    prepare(unbroken)

    processes, chance = multiprocessing.get_context("forkserver"), random.Random(4)
    processes.set_forkserver_preload(["storykeeper.keeper", "pytest"])
    in_flight = Counter()
    for point in sorted(chance.sample(range(1, len(requests(unbroken))), KILLS)):
        started_at = len(requests(broken))
        process = processes.Process(target=prepare, args=(broken, database_for(broken)))
        process.start()
        while process.is_alive() and not (
            len(asked := requests(broken)) > started_at and len(set(asked)) >= point
        ):
            time.sleep(0.001)
        time.sleep(chance.uniform(0, 0.02))
        process.kill()
        process.join()
        in_flight[requests(broken)[-1]] += process.exitcode < 0
    prepare(broken)

    assert in_flight.total() >= KILLS // 2
    assert memory(broken) == memory(unbroken)
    assert any(summary.kind == "merge" for summary in memory(broken)[1])
    assert Counter(requests(broken)) - Counter(requests(unbroken)) <= in_flight
