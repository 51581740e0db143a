"""Two processes on one chat."""

import json
import multiprocessing
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import cache

import pytest
from support.stories import CopyingHelper, ScriptedModel, push_out_of_the_window, sent
from support.summarisers import PLACES, kinds_of_problem, talk

import storykeeper


@cache
def opened(chat_id):
    """In each of the two processes, one keeper stays open, with all that it has cached."""

    def helper(request):
        with (keeper.folder / "paid").open("a") as log:
            log.write(json.dumps(request.messages) + "\n")
        time.sleep(0.2)  # long enough for the other process to want the same step
        return CopyingHelper()(request)

    keeper = storykeeper.open(model=ScriptedModel(), helper=helper)
    return keeper.chat(chat_id)


def perform(chat_id, action, *arguments, barrier=None):
    chat = opened(chat_id)
    if barrier:
        barrier.wait(60)
    return action(chat, *arguments)


class Pair:
    def __init__(self, chat, processes, barrier):
        self._chat, self._processes, self._barrier = chat, processes, barrier

    def one(self, which, action, *arguments):
        return self._processes[which].submit(perform, self._chat.id, action, *arguments).result(120)

    def both(self, action):
        """At the same moment. Each is told which it is."""
        calls = [
            process.submit(perform, self._chat.id, action, which, barrier=self._barrier)
            for which, process in enumerate(self._processes)
        ]
        return [call.result(120) for call in calls]


@pytest.fixture
def pair(group):
    context = multiprocessing.get_context("spawn")
    with (
        context.Manager() as manager,
        ProcessPoolExecutor(1, context) as first,
        ProcessPoolExecutor(1, context) as second,
    ):
        yield Pair(group, [first, second], manager.Barrier(2))


def write_away(chat, which):
    numbers = []
    for turn in range(25):
        numbers.append(chat.add("Asha", f"Draft {turn} from {which}.").number)
        chat.prompt("Mira")
        chat.edit(numbers[-1], f"Line {turn} from {which}.")
    return numbers


def edit(chat, number, text):
    chat.edit(number, text)


def hide(chat, number):
    chat.set_audience(number, hidden_from=["Kaito"])


def prepare(chat, _):
    chat.prepare()


def prompt_of_a_reply(chat, _):
    chat.reply("Kaito").finish()
    return str(chat.request())


def paid(keeper):
    return Counter((keeper.folder / "paid").read_text().splitlines())


def test_writing_at_once_loses_nothing(group, pair):
    numbers = pair.both(write_away)
    assert max(map(min, numbers)) < min(map(max, numbers)), "they never overlapped"
    written = {n: f"Line {turn} from {which}." for which in (0, 1) for turn, n in enumerate(numbers[which])}
    assert {message.number: message.text for message in group.messages()} == written
    assert len(written) == 50
    assert pair.one(0, sent) == pair.one(1, sent) == sent(group)


def test_each_sees_the_others_edits_and_hides_in_its_very_next_prompt(group, pair):
    recalled = group.add("Asha", "The key is under the step.").number
    push_out_of_the_window(group)
    live = group.add("Asha", "I wear a scarlet cloak. Now, where is the key?").number
    assert all("under the step" in pair.one(which, sent, "Kaito") for which in (0, 1))

    pair.one(0, edit, recalled, "The key is under the anvil.")
    assert "under the anvil" in (prompt := pair.one(1, sent, "Kaito")) and "the step" not in prompt
    pair.one(1, edit, live, "I wear an indigo cloak. Now, where is the key?")
    assert "indigo" in (prompt := pair.one(0, sent, "Kaito")) and "scarlet" not in prompt
    pair.one(0, hide, recalled)
    assert "anvil" not in pair.one(1, sent, "Kaito")
    pair.one(1, hide, live)
    assert "indigo" not in pair.one(0, sent, "Kaito")


def test_they_never_both_pay_for_one_step(keeper, group, pair):
    for place in PLACES[:4]:
        talk(group, place)
        group.scenes.end(group.messages()[-1].number)
    pair.both(prepare)
    assert len(paid(keeper)) >= 4 and set(paid(keeper).values()) == {1}
    assert not {"gap", "stale", "failure"} & set(kinds_of_problem(group))

    # Nor for deciding who is elsewhere, which both replies must wait for.
    group.configure(auto_visibility=True)
    group.add("Mira", "Kaito is away, so I can tell you about the smuggler.")
    assert ["smuggler" in prompt for prompt in pair.both(prompt_of_a_reply)] == [False, False]
    asked = {request: count for request, count in paid(keeper).items() if "smuggler" in request}
    assert set(asked.values()) == {1}
