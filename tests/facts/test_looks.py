"""A correction of one side of someone's looks leaves the others as they were."""

import random
import re

import pytest
from support.stories import sent


def say(chat, *remarks, **how):
    for remark in remarks:
        chat.facts.confirmations()
        chat.add("Asha", remark if remark.startswith("/") else f"(OOC: {remark})", **how)


def hair(chat, reader="Mira"):
    return re.findall(r"^- Mira's hair: (.+)$", sent(chat, reader), re.MULTILINE)


@pytest.mark.parametrize(
    ("remark", "line"),
    [
        ("Mira cut her hair short", "short (a change; before it: long; still dark red)"),
        ("Mira's hair is black", "black (corrected; not dark red; still long)"),
        ("Mira's hair isn't long, it's short", "short (corrected; not long; still dark red)"),
        ("in this scene Mira's hair is black", "black (for this scene; still long)"),
        ("Mira's hair is long", "long (still dark red)"),
        ("Mira's hair is short, not long and red", "short (corrected; not long and red)"),
        ("Mira's hair is short and opalescent", "short and opalescent (corrected; not long dark red)"),
        ("Mira's hair is a black pixie cut", "black pixie cut (corrected; not long dark red)"),
        ("Mira has blonde curls", "blonde (corrected; not long dark red)"),
        ("no, Mira is bald", "bald (corrected; not long dark red)"),
    ],
)
def test_what_a_correction_does_not_speak_of_stays_true(solo, remark, line):
    say(solo, "Mira has long, dark red hair", remark)
    assert hair(solo) == [line]


def test_the_confirmation_says_what_stays_and_undo_restores_the_whole(solo):
    say(solo, "Mira's hair is long and red", "no, Mira's hair is short")
    [saved] = solo.facts.confirmations()
    assert saved.text == "Saved in this story. Mira's hair: short (not long), and still red."
    solo.facts.undo()
    assert hair(solo) == ["long and red"]


def test_forgetting_a_colour_does_not_bring_an_older_one_back(solo):
    say(solo, "Mira has long red hair", "Mira's hair is short", "Mira's hair is black", "/forget black hair")
    assert hair(solo) == ["short (corrected; not long red)"]


@pytest.mark.parametrize("value", ["long with a white streak", "long strawberry blonde"])
def test_a_value_with_an_unknown_word_is_replaced_whole(solo, value):
    say(solo, f"Mira's hair is {value}", "Mira's hair is short")
    assert hair(solo) == [f"short (corrected; not {value})"]


def test_an_unknown_colour_replaces_a_shade(solo):
    say(solo, "/remember Mira has pale skin", "/remember Mira has tanned skin")
    assert [fact.value for fact in solo.facts.current()] == ["tanned"]


def test_no_length_outlives_a_shaved_head(solo):
    say(solo, "Mira has long red hair", "Mira's hair is black", "/remember Mira shaved her head")
    assert hair(solo) == ["black (corrected; not long red)"]


def test_a_secret_colour_stays_only_beside_a_fact_that_is_as_secret(group):
    say(group, "Mira has long red hair", hidden_from=["Kaito"])
    say(group, "Mira's hair is short", hidden_from=["Kaito"])
    assert hair(group, "Mira") == ["short (corrected; not long; still red; known only to Mira)"]
    say(group, "Mira's hair is cropped")
    assert hair(group, "Mira") == ["cropped (corrected; not short)"]
    assert hair(group, "Kaito") == ["cropped"]


@pytest.mark.parametrize(
    ("remark", "value"),
    [
        ("Mira has thick, wavy, brown hair", "thick wavy brown"),
        ("Mira has long, braided hair", "long braided"),
        ("Mira's hair is long, curly, and red", "long curly and red"),
        ("Mira's hair is long, green eyes", "long"),
        ("Mira's hair is not curly, straight", "straight"),
    ],
)
def test_a_comma_between_adjectives_does_not_cut_a_description(solo, remark, value):
    say(solo, remark)
    assert [(fact.attribute, fact.value) for fact in solo.facts.current()] == [("hair", value)]


@pytest.mark.parametrize("seed", range(8))
def test_the_prompt_gives_the_latest_word_on_each_side_and_no_other(solo, seed):
    sides = [("long", "short", "cropped"), ("curly", "straight", "wavy"), ("red", "black", "dark", "blonde")]
    dice, latest = random.Random(seed), {}
    for _ in range(8):
        said = {side: dice.choice(sides[side]) for side in sorted(dice.sample(range(3), dice.randint(1, 3)))}
        say(solo, f"Mira has {', '.join(said.values())} hair")
        latest |= said
        asserted = re.sub(r"corrected|not [\w ]+|still|[();]", " ", " ".join(hair(solo)))
        assert set(asserted.split()) == set(latest.values())
