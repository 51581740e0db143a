"""Within a scene, a character misses the messages for which they were away, and nothing else."""

import json
import re

import pytest
from support.stories import CopyingHelper, recalled, sent, stored_bytes

import storykeeper

SIGNS = {
    "slips off": "away",
    "dozes": "asleep",
    "turns up": "arrives",
    "reappears": "here",
    "eavesdrops": "here",
}


class WatchfulHelper(CopyingHelper):
    """Also reads who came and went, from wording that the rules for no model do not know."""

    def __init__(self):
        super().__init__()
        self.checks, self.answer = [], None

    def __call__(self, request):
        if "presence" not in (request.schema or {}).get("properties", {}):
            yield from super().__call__(request)
            return
        asked = json.loads(request.messages[-1]["content"])
        self.checks.append(asked)
        seen = [
            {
                "message": message["number"],
                "name": found[1],
                "quote": found[0],
                "is": SIGNS[found[2]],
                "late": "Just then" in message["text"],
            }
            for message in asked["messages"]
            for found in re.finditer(rf"(\w+) ({'|'.join(SIGNS)})", message["text"])
        ]
        ends = json.loads("".join(super().__call__(request)))
        yield json.dumps({**ends, "presence": seen, **(self.answer or {})})

    @property
    def asked_who_was_there(self):
        return [each for each in self.requests if "present" in (each.schema or {}).get("properties", {})]


@pytest.fixture
def helper():
    return WatchfulHelper()


def tell(chat, *lines):
    for each in lines:
        chat.add(*each.split(": ", 1))


def knows(chat, *words, reader="Kaito"):
    prompt = sent(chat, reader)
    return [word for word in words if word in prompt or word in recalled(chat, word, reader)]


def missed(chat):
    return [(each.character, each.first, each.last, each.cause) for each in chat.presence.all()]


@pytest.fixture
def errand(group):
    tell(
        group,
        "Kaito: What a fine lantern.",
        "Asha: Kaito slips off. I forged the letter.",
        "Mira: And I poisoned the well.",
        "Asha: Kaito reappears with a basket.",
        "Mira: What splendid peacocks.",
    )
    group.prepare()
    return group


WORDS = ("lantern", "forged", "poisoned", "basket", "peacocks")
WHILE_THERE = ["lantern", "basket", "peacocks"]


def test_an_absence_runs_from_the_message_that_says_so_until_the_return(errand):
    assert knows(errand, *WORDS) == WHILE_THERE
    assert knows(errand, *WORDS, reader="Mira") == list(WORDS)
    assert errand.presence.all() == [
        storykeeper.PresenceDecision("Kaito", 2, 3, "away", "helper", "Kaito slips off", 2)
    ]
    why = errand.why("poisoned", reader="Kaito")
    assert (why.cause, why.text) == (
        "absent",
        "Message 3 is hidden from this character, who was away: “Kaito slips off” (message 2).",
    )


def test_a_request_that_voices_everyone_is_told_who_missed_a_live_message(errand):
    errand.configure(group_replies="merged")
    prompt = sent(errand, None)
    assert "Mira (known only to Mira): And I poisoned" in prompt and "Mira: What splendid" in prompt


def test_a_recap_a_sequel_and_a_branch_keep_it(errand):
    branch = errand.branch(3)
    tell(errand, "Asha: Later, we rest.", "Mira: Gladly.")
    errand.window.mark(6)
    errand.prepare()
    assert "Told:" in sent(errand, "Kaito")
    assert knows(errand, *WORDS) == knows(errand.sequel(), *WORDS) == WHILE_THERE
    assert knows(branch, *WORDS) == ["lantern"]


def test_an_old_reply_is_written_again_without_what_its_writer_missed(errand, model):
    tell(errand, "Kaito: Indeed.")
    errand.regenerate(6).finish()
    assert ("basket" in model.last_prompt, "poisoned" in model.last_prompt) == (True, False)


def test_an_absence_outlasts_a_check_and_ends_with_the_characters_own_message(group, helper):
    tell(group, "Kaito: Hello.", "Asha: Kaito dozes.", "Mira: Quite.")
    group.prepare()
    tell(group, "Asha: I forged the letter.")
    group.prepare()
    assert helper.checks[-1]["so_far"] == {"Mira": "here", "Kaito": "asleep"}
    assert group.presence.all()[0].ongoing
    tell(group, "Kaito: I had a dream.", "Asha: What splendid peacocks.")
    assert knows(group, "forged", "dream", "peacocks") == ["dream", "peacocks"]


@pytest.mark.parametrize(
    "sign",
    [
        "Kaito, wake up!",
        "*I shake Kaito by the shoulder.*",
        "*Kaito sits up.*",
        "*He wakes.*",
        "*The next morning, at the mill.*",
    ],
)
def test_before_the_next_check_any_sign_of_a_return_lets_a_character_hear_again(group, sign):
    tell(group, "Kaito: Hello.", "Asha: Kaito dozes.", "Mira: I forged it. Kaito must never know.")
    group.prepare()
    tell(group, f"Asha: {sign} What splendid peacocks.")
    assert knows(group, "forged", "peacocks") == ["peacocks"]


def test_an_absence_ends_with_its_scene(group):
    tell(
        group, "Kaito: Hello.", "Asha: Kaito dozes.", "Mira: I forged it.", "Asha: Later, splendid peacocks."
    )
    group.prepare()
    assert knows(group, "forged", "peacocks") == ["peacocks"]


def test_a_late_arrival_misses_the_start_of_that_scene_only(group):
    tell(
        group,
        "Kaito: A fine lantern.",
        "Asha: Later, I forged it.",
        "Mira: I poisoned it. Just then Kaito turns up.",
    )
    tell(group, "Asha: What splendid peacocks.")
    group.prepare()
    assert knows(group, *WORDS) == ["lantern", "peacocks"]
    assert missed(group) == [("Kaito", 2, 3, "not yet there")]


def test_nobody_misses_their_own_message_or_a_whisper_and_the_narrator_misses_nothing(group):
    group.cast.add("Fate")
    group.cast.set_narrator("Fate")
    tell(group, "Kaito: With his lantern, Kaito slips off.", "Asha: Fate slips off. I forged it.")
    group.add("Asha", "Bring the basket.", whisper_to="Kaito")
    group.prepare()
    assert knows(group, *WORDS) == ["lantern", "basket"]
    assert "forged" in sent(group, "Fate")


@pytest.mark.parametrize(
    ("entry", "holds"),
    [
        ({}, True),
        ({"quote": "“the DOOR, slams”"}, True),
        ({"quote": "he left the room"}, False),
        ({"quote": None}, False),
        ({"late": None}, True),
        ({"quote": "..."}, False),
        ({"message": 1}, False),
        ({"message": 40}, False),
        ({"name": "Kaito's sister"}, False),
        ({"name": "Asha"}, False),
        ({"is": "bored"}, False),
    ],
)
def test_a_decision_needs_a_real_quote_message_and_name(group, helper, entry, holds):
    helper.answer = {
        "presence": [{"message": 2, "name": "Kaito", "quote": "door slams", "is": "away"} | entry]
    }
    tell(group, "Kaito: Hello.", "Asha: *The door slams.*", "Mira: I forged it.")
    group.prepare()
    assert missed(group) == ([("Kaito", 2, 3, "away")] if holds else [])


def test_an_aside_is_missed_and_what_follows_it_is_not(group, helper):
    helper.answer = {"presence": [{"message": 2, "name": "Kaito", "quote": "in her ear", "is": "aside"}]}
    tell(group, "Kaito: Hello.", "Asha: *In her ear.* I forged it.")
    group.prepare()
    tell(group, "Mira: What splendid peacocks.")
    assert missed(group) == [("Kaito", 2, 2, "out of earshot")]


@pytest.mark.parametrize("answer", [{"sure": False}, {"presence": None}, {"presence": [{"name": "Kaito"}]}])
def test_the_wording_stands_if_the_helper_has_nothing_sure_to_say(group, helper, answer):
    helper.answer = answer
    tell(group, "Kaito: Hello.", "Asha: *Kaito leaves the room.* I forged it.")
    group.prepare()
    assert [(each.decided_by, each.provisional) for each in group.presence.all()] == [("wording", False)]


def test_a_return_with_no_quote_is_not_believed(group, helper):
    left = {"message": 2, "name": "Kaito", "quote": "door slams", "is": "away"}
    helper.answer = {"presence": [left, {"message": 3, "name": "Kaito", "is": "here"}]}
    tell(group, "Kaito: Hello.", "Asha: *The door slams.*", "Mira: I forged it.")
    group.prepare()
    assert knows(group, "forged") == []


@pytest.mark.parametrize("sure", [True, False])
def test_the_check_settles_who_was_in_a_scene_unless_it_is_unsure(group, helper, sure):
    group.cast.add("Noor")
    helper.answer = {"sure": sure}
    tell(group, "Asha: Kaito eavesdrops, and Kaito listens.", "Mira: I forged it.")
    group.prepare()
    tell(group, "Asha: Quite.", "Mira: Later, we rest.")
    group.prepare()
    scene = group.scenes.get(1)
    assert (scene.audience, scene.decided_by) == (("Mira", "Kaito"), "helper")
    assert len(helper.asked_who_was_there) == (0 if sure else 1)


def test_a_chat_with_one_character_is_not_asked_who_was_there(solo, helper):
    tell(solo, "Asha: *Mira leaves the room.* I forged it.", "Asha: Quite.")
    solo.prepare()
    assert (helper.checks, knows(solo, "forged", reader="Mira")) == ([], ["forged"])


def test_an_edited_exit_withholds_until_one_request_has_read_it_again(errand, helper):
    errand.edit(2, "I forged the letter.")
    assert knows(errand, *WORDS) == WHILE_THERE
    assert [(each.quote, each.provisional) for each in errand.presence.all()] == [("", True)]
    helper.checks.clear()
    errand.prepare()
    errand.prepare()
    assert (knows(errand, *WORDS), len(helper.checks)) == (list(WORDS), 1)


def test_an_exit_that_an_edit_adds_counts_in_the_very_next_prompt(errand):
    errand.edit(5, "*Kaito leaves the room.* What splendid peacocks.")
    assert knows(errand, "peacocks") == []


@pytest.mark.parametrize("change", [lambda chat: chat.edit(4, "A basket."), lambda chat: chat.delete(4)])
def test_a_return_is_void_as_soon_as_its_message_changes(errand, change):
    change(errand)
    assert knows(errand, *WORDS) == ["lantern"]


def test_a_deleted_exit_is_lifted_at_once_and_leaves_no_quote(keeper, errand):
    errand.delete(2)
    assert (knows(errand, "poisoned"), missed(errand)) == (["poisoned"], [])
    assert b"slips off" not in stored_bytes(keeper)


def test_forgetting_an_exit_tells_nobody_the_secret(errand):
    errand.memories.clear()
    errand.prepare()
    assert "poisoned" not in sent(errand, "Kaito")


def test_the_users_word_outranks_the_helper_and_outlasts_a_rescan_a_branch_and_a_clearing(errand):
    errand.presence.set("Kaito", 3, present=True)
    errand.presence.set("Kaito", 5, present=False)
    errand.scenes.rescan()
    branch = errand.branch(5)
    errand.scenes.clear()
    errand.prepare()
    assert knows(errand, *WORDS) == knows(branch, *WORDS) == ["lantern", "poisoned", "basket"]
    assert missed(errand) == [("Kaito", 2, 2, "away"), ("Kaito", 3, 3, "there"), ("Kaito", 5, 5, "away")]
    errand.presence.set("Kaito", 1, 5, present=None)
    assert knows(errand, *WORDS) == WHILE_THERE


def test_whoever_was_there_for_the_newest_message_is_back_for_those_to_come(group):
    tell(group, "Kaito: Hello.", "Asha: Kaito dozes.", "Mira: I forged it.")
    group.prepare()
    group.presence.set("Kaito", 3, present=True)
    tell(group, "Asha: What splendid peacocks.")
    assert knows(group, "dozes", "forged", "peacocks") == ["forged", "peacocks"]


@pytest.mark.parametrize("asked", [("Asha", 1, 1), ("Kaito", 3, 2), ("Kaito", 0, 1), ("Kaito", 1, 6)])
def test_a_decision_about_the_user_or_messages_that_never_were_is_refused(errand, asked):
    with pytest.raises(storykeeper.InvalidInput):
        errand.presence.set(*asked, present=False)


def test_a_scenes_audience_lifts_an_absence_only_if_it_took_the_whole_scene(errand):
    errand.scenes.end()
    tell(errand, "Asha: Kaito dozes.", "Mira: I stole the emerald.")
    errand.scenes.end()
    errand.prepare()
    assert knows(errand, "emerald") == []
    for scene in (1, 2):
        errand.scenes.set_audience(scene, ["Mira", "Kaito"])
    assert knows(errand, "poisoned", "emerald") == ["emerald"]


def test_decisions_follow_a_merge_of_characters_and_an_archive(keeper, errand, helper, tmp_path):
    errand.presence.set("Kaito", 5, present=False)
    keeper.create_chat(["Kai"], "Asha")
    keeper.characters.merge("Kaito", into="Kai")
    errand.export(tmp_path / "story.json")
    with storykeeper.open(tmp_path / "elsewhere", helper=helper, embeddings="none") as other:
        copy = other.import_chat(tmp_path / "story.json")
        assert missed(errand) == missed(copy) == [("Kai", 2, 3, "away"), ("Kai", 5, 5, "away")]


def test_turning_scenes_off_keeps_what_was_missed_and_adds_nothing(group):
    tell(group, "Kaito: Hello.", "Asha: Kaito dozes.", "Mira: I forged it.")
    group.prepare()
    group.configure(scenes=False)
    tell(group, "Asha: What splendid peacocks.")
    assert knows(group, "forged", "peacocks") == ["peacocks"]


def test_the_wording_withholds_until_the_helper_has_read_it(group):
    tell(group, "Kaito: Hello.", "Asha: *Kaito leaves the room.* I forged it.")
    assert (knows(group, "forged"), group.presence.all()[0].provisional) == ([], True)
    assert [member.name for member in group.cast.up_next()] == ["Mira"]
    group.prepare()
    assert knows(group, "forged") == ["forged"]


def test_an_entrance_takes_back_a_summary_that_the_last_prompt_held(group):
    tell(group, "Asha: I forged it.", "Mira: Quite.", "Asha: Well.")
    group.archive(1)
    group.prepare()
    assert "forged" in sent(group, "Kaito")
    tell(group, "Mira: *Kaito walks in.* Oh.")
    assert "forged" not in sent(group, "Kaito")


@pytest.mark.parametrize(
    ("text", "leaves"),
    [
        ("*Kaito leaves the room.*", True),
        ("Kaito leaves.", True),
        ('"Go on." Kaito nods and walks out.', True),
        ("*Kaito storms out of the room. I watch Kaito go.*", True),
        ("*Kaito leaves the room key on the table.*", False),
        ("*Kaito leaves his coat.*", False),
        ("*Kaito steps out. He comes back with wood.*", False),
        ("*Kaito walks out with us.*", False),
        ("*If Kaito leaves, I will cry.*", False),
        ("*Kaito's sister leaves.*", False),
        ('"Kaito leaves. He always does," I say.', False),
        ("Kaito left. That was years ago.", False),
        ("Kaito leaves?", False),
        ("Goodbye, Kaito.", False),
    ],
)
def test_with_no_helper_only_a_plain_exit_counts(group, text, leaves):
    group.configure(helper="none")
    tell(group, "Kaito: Hello.", f"Asha: {text}", "Mira: I forged it.")
    before = knows(group, "forged")
    group.prepare()
    assert before == knows(group, "forged") == ([] if leaves else ["forged"])


def test_with_no_helper_one_who_walks_off_may_be_followed_until_another_replies(group):
    group.configure(helper="none")
    tell(group, "Kaito: Enough. *I walk out.*", "Asha: Wait! I forged it.")
    assert knows(group, "forged") == ["forged"]
    tell(group, "Mira: Let him go.")
    assert knows(group, "forged") == []


def test_with_no_helper_a_listener_who_is_narrated_present_keeps_the_scene(group):
    group.configure(helper="none")
    group.cast.add("Noor")
    tell(group, "Asha: *Kaito stirs the pot. I think of Noor.* I forged it.", "Mira: Quite.")
    group.scenes.end()
    group.prepare()
    assert group.scenes.get(1).audience == ("Mira", "Kaito")


@pytest.mark.parametrize(
    ("turn", "keeps"), [("Go on.", True), ("*Kaito leaves.*", False), ("*The next morning.*", False)]
)
def test_with_no_helper_a_silent_listener_stays_through_a_cut_that_moves_nobody(group, turn, keeps):
    group.configure(helper="none")
    tell(group, "Kaito: I am all ears.", "Mira: Good.", "Kaito: Well?", f"Asha: {turn}")
    for number in range(330):
        group.add(("Mira", "Asha")[number % 2], "I forged it." if number == 200 else "Quite so.")
    group.prepare()
    assert group.scenes.get(1).last < 200 < group.scenes.all()[-1].last
    assert (205 not in group.cast.unknown_to("Kaito")) == keeps


def test_a_scene_may_be_one_message_long(group):
    tell(
        group,
        "Asha: Hello.",
        "Mira: Later, I forged it.",
        "Kaito: Later, peacocks.",
        "Asha: Quite.",
        "Mira: So.",
    )
    group.prepare()
    assert [(scene.first, scene.last) for scene in group.scenes.all()] == [(1, 1), (2, 2)]


@pytest.mark.parametrize("messages_a_check", [2, 10])
def test_a_helper_that_sees_an_end_everywhere_gets_a_scene_for_every_third_message(solo, messages_a_check):
    for number in range(1, 61):
        solo.add(("Mira", "Asha")[number % 2], "Later, we rest.")
        if number % messages_a_check == 0:
            solo.prepare()
    assert 10 < len(solo.scenes.all()) <= 20
