"""Prepare's estimate, against what the helper is then sent."""

import random

import pytest

from benchmarks.scripted_helper import ScriptedHelper

THINGS = "lantern compass ledger saddle anvil harp kettle ribbon chisel banner goblet quiver".split()  # noqa: SIM905
PLACES = "cellar orchard belfry harbour quarry stable chapel market".split()  # noqa: SIM905
DEEDS = "carried mended buried borrowed painted traded".split()  # noqa: SIM905
MESSAGES, SCENE = 42, 7


def name(number):
    return f"{'BDGKLM'[number % 6]}{'aeiou'[number // 6]}ran"


@pytest.fixture
def helper():
    """In a group, someone walks out of every other scene."""
    return ScriptedHelper(range(SCENE, 999, SCENE), {n: name(n % 3) for n in range(4, MESSAGES, 2 * SCENE)})


def play(chat, cast):
    pick = random.Random(0).choice
    for number in range(1, MESSAGES + 1):
        said = (
            f"{pick(cast)} {pick(DEEDS)} the {pick(THINGS)} by the {pick(PLACES)} on day {number}."
            for _ in range(16)
        )
        listeners = [pick(cast)] if len(cast) > 1 and number % 5 == 0 else None
        chat.add("Asha" if number % 2 else pick(cast), " ".join(said), whisper_to=listeners)


def cost(estimates):
    paid = [each for each in estimates if each.paid]
    return sum(each.requests for each in paid), sum(each.tokens for each in paid)


def spent(helper):
    return helper.requests.total(), helper.tokens.total()


@pytest.mark.parametrize("recollections", [False, True])
@pytest.mark.parametrize("size", [1, 3, 30])
def test_an_estimate_is_never_low_and_is_close_once_the_scenes_are_found(keeper, helper, size, recollections):
    cast = [name(number) for number in range(size)]
    chat = keeper.create_chat(cast, user="Asha")
    chat.configure(max_context=8_000, memory_budget=2_000, recollections=recollections)
    play(chat, cast)
    at_first = chat.upkeep.estimate()
    assert {each.job: each.guessed for each in at_first}.items() >= {("scenes", False), ("summaries", True)}

    chat.prepare(
        lambda step: step.stage == "Finding scenes" and step.done == step.total and chat.upkeep.pause()
    )
    on_scenes, with_scenes = spent(helper), chat.upkeep.estimate()
    chat.prepare()

    assert chat.upkeep.estimate() == []
    for in_all, before, guess, closer in zip(
        spent(helper), on_scenes, cost(at_first), cost(with_scenes), strict=True
    ):
        assert in_all <= guess <= 3 * in_all
        assert in_all - before <= closer <= 1.6 * (in_all - before)
