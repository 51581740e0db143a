"""Memory is made from a message's story, and not from its reasoning, markup, panels or asides."""

import pytest
from support.stories import CopyingHelper, recalled, sent
from support.tavern import GROUP, Tavern, play

import storykeeper

STORY = "Mira buries the sextant under the willow."
REASONING = [
    ("<think>", "</think>"),
    ("<thinking>\n", "\n</thinking>"),
    ("<Thoughts>", "</Thoughts>"),
    ("<seed:think>", "</seed:think>"),
    ("[THINK]", "[/THINK]"),
    ("[thinking]", "[/thinking]"),
    ("◁think▷", "◁/think▷"),
    ("<|channel>thought\n", "<channel|>"),
    ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ("<|START_THINKING|>", "<|END_THINKING|>"),
    ("", "</think>"),
    ("<planning>", "</planning>"),
    ('<thought_process mode="deep">', "</thought_process>"),
]


@pytest.mark.parametrize("size", [1, 7, 1_000])
@pytest.mark.parametrize(("opens", "closes"), REASONING)
def test_reasoning_is_kept_apart_however_a_stream_cuts_its_tags(opens, closes, size):
    whole = f"{opens}The ferryman could be a traitor.{closes}\n{STORY}"
    with storykeeper.open(
        model=lambda _: [whole[at : at + size] for at in range(0, len(whole), size)]
    ) as keeper:
        chat = keeper.create_chat(["Mira", "Kaito"], user="Asha")
        chat.say("Row, Mira.")
        message = chat.reply("Mira").finish().message
        assert (message.text, message.reasoning) == (STORY, "The ferryman could be a traitor.")


@pytest.mark.parametrize(
    "written",
    [
        f"Mira looks up. <thoughts>The ferryman is a traitor.</thoughts> {STORY}",
        f"{STORY}<details><summary>Thinking</summary>The ferryman is a traitor.</details>",
        f"{STORY}\n<thinking>The ferryman is a traitor, and",
    ],
)
def test_reasoning_inside_a_reply_stays_in_it_and_reaches_nobody(group, written):
    assert group.add("Mira", written).text == written
    assert "traitor" not in sent(group, "Kaito") + recalled(group, "ferryman traitor sextant", "Kaito")
    assert STORY in sent(group, "Kaito")


def test_the_proxy_does_not_show_one_members_reasoning_to_another(provider):
    play(tavern := Tavern(provider, GROUP), 1)
    tavern.log += [
        ("Asha", "Row, Mira."),
        ("Mira", f"<thinking>The ferryman is a traitor.</thinking>\n{STORY}"),
    ]
    tavern.reply(GROUP[1])
    assert ("traitor" in provider.text, STORY in provider.text) == (False, True)


@pytest.mark.parametrize(
    "written",
    [
        "<style>.junk{top:0}</style><div class='junk' style='top:1px'><b>Junk:</b> 40%<br>Mood: calm</div>\n\n{}",
        "{}\n<details><ul><li>Junk: none</li><li>Mind: I do.</li></ul></details>",
        "<table><tr><td>Junk</td><td>12</td></tr></table>{}<script>let junk = 1 < 2;</script><!-- junk -->",
        '<content><p><font color="#f00">{}</font></p></content><status>Junk: high</status><Junk/>',
        "{}\n\n```\n📍 The junk yard | 🕒 Day 1\nMira: wary\n```",
        "{}\n[Time: 4:15 AM | Junk: 86/100]",
        "📍 The junk yard | 🕗 Thursday\n{}",
        "{}\n\n---\n**Hour:** noon\n**Junk:** plenty",
        "{}\n\n| Day | Junk |\n|---|---|\n| 5 | 2 |",
        "{}\n\n> **Day 37** · The junk yard\n> Lost: hat",
        "{}\n\n【状态】\n地点：junk\n时间：夜晚",
        "{}\n\n**Place:** the junk yard\n\n**Mood:** wary\n\n**Thoughts:** I like junk.",
        "{}\n<status>Place: The junk yard.\nMood: Wary.</status>",
        "{}\n\n|Stat|Value|\n|-|-|\n|Junk|4|",
        '{}\n```json\n{"junk": 4}\n```',
        "{}<tracker><place>Junk yard</place><time>Noon</time></tracker>",
        "{}\n> 📍 The junk yard | 🕒 9:40 p.m.",
        "{}<div style='display: none'>She hides the junk.</div>[](#'junk')",
        "{} (ooc: brb, junk)",
        "{}（OOC：junk）",
        "{} ((one line,\nand more junk))",
        "((junk)) {}\n\nOOC: more junk",
        "{} ![junk](https://example.org/junk.png)",
    ],
)
@pytest.mark.parametrize("helper", ["none", CopyingHelper()])
def test_only_the_story_is_recalled_and_summarised(solo, written):
    written = written.replace("{}", STORY)
    solo.add("Mira", written)
    solo.scenes.end()
    solo.prepare()
    assert [each.text for each in solo.recall("sextant", reader="Mira").messages] == [STORY]
    assert "junk" not in (recalled(solo, "junk") + solo.scenes.get(1).recap.text).lower()
    assert (solo.message(1).text, written in sent(solo)) == (written, True)


@pytest.mark.parametrize(
    ("speaker", "written"),
    [
        ("Mira", "<I can hear you> she thinks, and <b is less than c> holds. I <3 the sextant."),
        ("Mira", "Mira: The sextant is mine.\nKaito: It is not."),
        ("Mira", "It was out of character for him to sell the sextant."),
        ("Mira", "The letter ends.\nP.S.: the sextant is under the step."),
        ("Mira", "She counts three things: a rope, a lamp, the sextant"),
        ("Mira", "[Thoughts] The sextant must be hers."),
        ("Mira", "Mira: *slides the sextant across the table*\nKaito: *pockets it*"),
        ("Mira", "*Mira grins* my price: the sextant and 20% of the haul~"),
        ("Mira", "😭 i lost the old sextant today\n💀 mom is gonna kill me now"),
        ("Mira", "Her phone buzzes.\n\n`Dad: the sextant is in locker 12`"),
        ("Mira", "**Mira:** got the sextant\n\n**Kaito:** nice"),
        ("Asha", "ну вот(( я потеряла sextant у реки"),
        ("Mira", "The screen reads SECTOR 7 // DENIED. You acquire the [[Brass Sextant]]."),
        ("Asha", "Name: Asha\nAge: 23\nCarries: a sextant"),
    ],
)
def test_what_only_looks_like_markup_is_story(solo, speaker, written):
    solo.add(speaker, written)
    assert [each.text for each in solo.recall("sextant", reader="Mira").messages] == [written]


@pytest.mark.parametrize("box", ['<div style="font-style:italic">{}</div>', "```\n{}\n```", "> {}"])
def test_a_letter_in_a_box_is_story(solo, box):
    solo.add("Mira", "She reads.\n\n" + box.format("Come at dawn. Bring the sextant."))
    assert "Bring the sextant." in recalled(solo, "sextant")


@pytest.mark.parametrize(
    "written",
    [
        "{}\n</thinking>",
        "{}\n</think>",
        '{}\n<thinking mode="x">No.</thinking>\nShe sits.',
        '<content>\nTime: 21:00\n\nMira said: "{}"\n</content>',
    ],
)
def test_a_stray_tag_costs_no_prose(solo, written):
    assert STORY in solo.add("Mira", written.format(STORY)).text
    assert STORY in recalled(solo, "sextant")


def test_a_question_in_an_aside_still_calls_up_a_memory(solo):
    solo.add("Mira", STORY)
    solo.window.mark(2)
    solo.say("(OOC: where did she put the sextant?)")
    assert STORY in sent(solo)


@pytest.mark.parametrize("tag", ["battle_plan", "blood_analysis", "mirror-reflection"])
def test_a_tag_that_names_a_thing_in_the_story_is_no_reasoning(solo, tag):
    solo.add("Mira", f"She unrolls it. <{tag}>The sextant goes under the willow.</{tag}>")
    assert "under the willow" in recalled(solo, "sextant")
