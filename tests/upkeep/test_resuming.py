"""Cutting prepare short. STORYKEEPER_TEST_KILLS=200 kills it at more points."""

import json
import os
import random
import time
from collections import Counter

import pytest
from support.processes import forked
from support.stories import CopyingHelper, line, sent, write_json
from support.summarisers import kinds_of_problem

import storykeeper

KILLS = int(os.environ.get("STORYKEEPER_TEST_KILLS", "8"))


def a_long_story(path, scenes):
    lines = []
    for scene in range(scenes):
        other = ["Mira", "Kaito"][scene % 2]
        lines.append(line("Asha", f"Later we came to island{scene}. {'Kaito listens.' * (scene % 4 == 0)}"))
        lines += [line([other, "Asha"][turn % 2], f"I saw relic{scene}x{turn} there.") for turn in range(5)]
    return write_json(path, *lines)


def imported_twice(tmp_path, scenes):
    log = a_long_story(tmp_path / "story.jsonl", scenes)
    folders = tmp_path / "unbroken", tmp_path / "broken"
    for folder in folders:
        with storykeeper.open(folder) as keeper:
            keeper.import_chat(log).configure(max_context=900, memory_budget=400)
        (folder / "requests").touch()
    return folders


def prepare(folder, progress=None, seconds_a_request=0):
    def logged(request):
        with (folder / "requests").open("a") as log:
            log.write(json.dumps(request.messages) + "\n")
        time.sleep(seconds_a_request)
        return CopyingHelper()(request)

    with storykeeper.open(folder, helper=logged, embeddings="none") as keeper:
        keeper.chat("story").prepare(progress)


def prepare_to_be_killed(folder, database):
    if database:
        os.environ["STORYKEEPER_DATABASE_URL"] = database
    prepare(folder, seconds_a_request=0.01)  # or a fast machine would finish before most of the kills


def requests(folder):
    return (folder / "requests").read_text().splitlines()


def memory(folder):
    with storykeeper.open(folder, helper="none") as keeper:
        chat = keeper.chat("story")
        assert not {"stopped", "gap", "stale", "failure"} & set(kinds_of_problem(chat))
        return chat.scenes.all(), chat.summaries.all(), sent(chat, "Mira"), sent(chat, "Kaito")


@pytest.mark.parametrize("done", range(1, 20, 3))
def test_a_prepare_that_is_interrupted_while_summarising_ends_the_same_and_repeats_nothing(tmp_path, done):
    unbroken, broken = imported_twice(tmp_path, scenes=16)
    prepare(unbroken)

    def interrupt(progress):
        if (progress.stage, progress.done) == ("Summarising", done):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        prepare(broken, interrupt)
    prepare(broken)

    assert memory(broken) == memory(unbroken)
    assert requests(broken) == requests(unbroken)


def test_a_prepare_that_is_killed_again_and_again_ends_the_same_and_repeats_only_what_was_in_flight(
    tmp_path, database_for
):
    unbroken, broken = imported_twice(tmp_path, scenes=2 * KILLS)
    prepare(unbroken)

    chance, in_flight = random.Random(4), Counter()
    for point in sorted(chance.sample(range(1, len(requests(unbroken))), KILLS)):
        started_at = len(requests(broken))
        process = forked(prepare_to_be_killed, broken, database_for(broken))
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
