import json
import random
from datetime import UTC, datetime, timedelta

import pytest
from support import ROOT

import storykeeper

START = datetime(2024, 3, 1, 18, tzinfo=UTC)
STORIES = ROOT / "benchmarks" / "stories" / "tuning"
TALK = [
    "I never trusted that innkeeper.",
    "He watered the ale, and charged us for the water.",
    "We could have complained.",
    "To whom? His brother is the magistrate.",
    "You always know these things.",
    "I listen. You should try it.",
    "That was unkind.",
]


@pytest.fixture
def keeper():
    with storykeeper.open(helper="none") as keeper:
        yield keeper


def talk(count, speakers=("Asha", "Mira")):
    return [(speakers[turn % len(speakers)], TALK[turn % len(TALK)]) for turn in range(count)]


def around(text):
    """The text is message 10 of 22."""
    return [*talk(9), ("Mira", text), *talk(12)]


def imported(keeper, lines, hours=lambda number: 0):
    rows = (
        {
            "name": name,
            "is_user": name == "Asha",
            "mes": text,
            "send_date": (START + timedelta(hours=hours(number))).isoformat(),
        }
        for number, (name, text) in enumerate(lines, 1)
    )
    path = keeper.folder / "story.jsonl"
    path.write_text("\n".join(map(json.dumps, rows)))
    return keeper.import_chat(path, separate=True)


def ends(chat):
    chat.prepare()
    return [scene.last for scene in chat.scenes.all()]


@pytest.mark.parametrize(
    "text",
    [
        "The next morning, the yard is white with frost.",
        "*Three days later* Did you miss me?",
        "Meanwhile, at the docks, a crate is being prised open.",
        'She nods. Weeks pass, and the snow comes down to the tree line. "Still nothing," she says.',
        'Mira finds her at the forge the following day. "You left early."',
        '*The harbour is deserted at this hour of the evening.* "Stay close."',
        "[Time skip]",
        "अगली सुबह वे नदी के किनारे पहुँचे।",
        "На следующее утро выпал снег.",
        "三天后，他们到了京城。",
        "翌朝、雪が積もっていた。",
    ],
)
def test_narration_that_moves_the_story_starts_a_scene(keeper, text):
    assert ends(imported(keeper, around(text))) == [9]


@pytest.mark.parametrize(
    "setting",
    [
        "Gulls wheel over the fish market, where porters drag crates of herring past rusted cranes and tarred nets.",
        "Martılar balık pazarının üstünde dönüyor, hamallar paslı vinçlerin önünden ringa kasaları taşıyor.",
    ],
)
def test_narration_that_sets_a_new_scene_starts_one_though_it_names_no_skip(keeper, setting):
    def story(text):
        quoted = [(name, f'"{said}"') for name, said in talk(12)]
        return [*quoted[:9], ("Mira", text), *quoted]

    assert ends(imported(keeper, story(f'{setting} "Stay close."'))) == [9]
    assert ends(imported(keeper, story(f'"{setting}" She sighs.'))) == []
    assert ends(imported(keeper, around(f'{setting} They call it "the pit".'))) == []  # nobody narrates here


@pytest.mark.parametrize(
    "text",
    [
        'She rolls up the map. "Tomorrow we ride. The next morning, the city is ours."',
        "She shrugs. 'He left. Three days later he's back, begging.'",
        "At dawn we ride.",
        "Next week is my sister's wedding.",
        "The next morning we will leave early.",
        "Three days later? Are you sure?",
        "*sighs* I told him so. Two days later he sold the horse.",
        "She remembers how, the next morning, he had gone.",
        "(OOC: The next morning is fine for the duel, but not yet.)",
        "A moment later she laughs.",
        "अगले दिन हम बाज़ार जाएँगे।",
    ],
)
def test_plans_memories_and_speech_move_nothing(keeper, text):
    assert ends(imported(keeper, around(text))) == []


def test_a_message_that_skips_ahead_at_its_close_stays_with_the_old_scene(keeper):
    text = "She banks the fire, bars the door and lies awake listening to the rain. Morning comes."
    assert ends(imported(keeper, around(text))) == [10]


def test_a_reply_that_echoes_the_skip_starts_no_second_scene(keeper):
    skip = "The next morning is cold."
    assert ends(imported(keeper, [*talk(8), ("Asha", skip), *talk(2), ("Mira", skip), *talk(12)])) == [8]


def test_a_skip_just_before_a_break_line_makes_one_end(keeper):
    lines = [*talk(8), ("Asha", "Hours pass."), ("Mira", "***\nThe yard is white with frost."), *talk(12)]
    assert ends(imported(keeper, lines)) == [9]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ("**Location:** The mill | **Time:** 14:00", "**Location:** Harbour | **Time:** 14:20", [9]),
        ("📍 The mill 🕐 9:00 PM", "📍 The mill 🕐 7:30 AM", [9]),
        ("[The mill | Day 3, evening]", "[The mill | Day 4, evening]", [9]),
        ("Location: The mill\nTime: 14:00:10", "Location: The mill, upstairs\nTime: 14:25:40", []),
        ("Date: 3 May | Time: 23:55", "Date: 4 May | Time: 00:05", []),
        ("[HP 20 | Steady]", "[HP 12 | Bleeding]", []),
    ],
)
def test_a_status_panel_ends_a_scene_when_its_place_or_time_jumps(keeper, before, after, expected):
    lines = [
        (name, f"{before if number < 10 else after}\n{text}" if name == "Mira" else text)
        for number, (name, text) in enumerate(talk(22), 1)
    ]
    assert ends(imported(keeper, lines)) == expected


def test_a_panel_under_every_few_replies_ends_nothing_but_one_that_heads_a_reply_does(keeper):
    def story(layout):
        panels = {2: "📍 The mill | 🕐 9:00 PM", 10: "📍 Harbour | 🕐 9:30 PM"}
        return [
            (name, layout.format(panel=panels[number], text=text) if number in panels else text)
            for number, (name, text) in enumerate(talk(22), 1)
        ]

    assert ends(imported(keeper, story("{text}\n\n{panel}"))) == []
    assert ends(imported(keeper, story("{panel}\n\n{text}"))) == [9]


def test_a_week_away_ends_a_scene_but_a_nights_sleep_does_not(keeper):
    assert ends(imported(keeper, talk(22), lambda number: 7 * 24 * (number >= 10))) == [9]
    assert ends(imported(keeper, talk(22), lambda number: 10 * (number >= 10))) == []


def test_a_night_between_goodbye_and_hello_ends_a_scene(keeper):
    lines = [*talk(8), ("Asha", "Good night, Mira."), ("Mira", "Good morning!"), *talk(12)]
    assert ends(imported(keeper, lines, lambda number: 12 * (number >= 10))) == [9]


def test_a_story_played_a_message_a_week_is_not_cut_at_every_message(keeper):
    assert ends(imported(keeper, talk(30), lambda number: 7 * 24 * number)) == []


def test_a_scene_ends_when_the_user_turns_to_other_characters_but_only_once_that_is_clear(keeper):
    lines = [*talk(18, ("Asha", "Mira", "Kaito")), *talk(12, ("Asha", "Ren", "Odile"))]
    assert ends(imported(keeper, lines[:22])) == []
    assert ends(imported(keeper, lines)) == [18]


def test_the_turn_that_other_characters_answer_opens_their_scene(keeper):
    lines = [*talk(18), ("Asha", "Mira must never hear of this."), *talk(15, ("Ren", "Odile", "Asha"))]
    assert ends(imported(keeper, lines)) == [18]


def test_short_scenes_are_told_apart_by_their_speakers_though_one_is_in_both(keeper):
    casts = ("Mira", "Kaito"), ("Ren", "Odile"), ("Pim", "Vesna", "Kaito"), ("Ren", "Mira")
    lines = [line for cast in casts for line in talk(6, cast)]
    assert ends(imported(keeper, [*lines, *talk(8, casts[-1])])) == [6, 12, 18]


def test_someone_joining_or_a_crowd_taking_turns_ends_nothing(keeper):
    assert ends(imported(keeper, [*talk(18), *talk(18, ("Asha", "Kaito", "Mira"))])) == []
    assert ends(imported(keeper, talk(60, [f"Guest {letter}" for letter in "ABCDEFGHIJKLMN"]))) == []


def test_a_whole_new_subject_ends_a_scene(keeper):
    chance = random.Random(1)
    subjects = ["sail", "mast", "rope", "tide", "anchor"], ["dough", "oven", "yeast", "crust", "flour"]
    lines = [(name, " ".join(chance.sample(words, 4))) for words in subjects for name, _ in talk(14)]
    assert ends(imported(keeper, lines)) == [14]


def test_talk_with_no_cue_stays_one_scene_until_it_is_cut_at_its_likeliest_end(keeper):
    lines = [*talk(69), ("Mira", "Later, she fetches the cards."), *talk(100)]
    assert ends(imported(keeper, lines[:140])) == []
    assert ends(imported(keeper, lines)) == [69]


def test_filler_that_repeats_a_cue_is_cut_only_for_its_length(keeper):
    lines = [(name, f"{number} days later, nothing.") for number, (name, _) in enumerate(talk(320))]
    assert ends(imported(keeper, lines)) == [150, 300]


def test_live_play_finds_the_same_ends_as_an_import(keeper):
    lines = [
        *around("The next morning, the yard is white with frost."),
        *talk(48, ("Asha", "Ren", "Odile")),
        ("Ren", "Later, he fetches the cards."),
        *talk(120, ("Asha", "Ren", "Odile")),
    ]
    live = keeper.create_chat(["Mira", "Ren", "Odile"], user="Asha")
    for number, (name, text) in enumerate(lines, 1):
        live.add(name, text, at=START)
        if number % 7 == 0:
            live.prepare()
    assert ends(live) == ends(imported(keeper, lines)) == [9, 22, 70]


def test_an_end_that_the_user_took_away_is_not_put_back_beside_itself(keeper):
    chat = imported(keeper, around("The next morning, the yard is white with frost."))
    assert ends(chat) == [9]
    chat.scenes.reopen(1)
    for name, text in talk(12):
        chat.add(name, text, at=START)
    assert ends(chat) == []


def test_a_real_story_is_cut_alike_in_play_and_in_an_import(keeper):
    rows = map(json.loads, (STORIES / "salvage-crew" / "story.jsonl").read_bytes().splitlines()[1:60])
    lines = [("Asha" if row["is_user"] else row["name"], row["mes"]) for row in rows]
    live = keeper.create_chat(["Marit", "Zoli", "Ferrule"], user="Asha")
    for number, (name, text) in enumerate(lines, 1):
        live.add(name, text, at=START)
        if number % 4 == 0:
            live.prepare()
    assert ends(live) == ends(imported(keeper, lines))
    assert {17, 33, 41} <= set(ends(live))
