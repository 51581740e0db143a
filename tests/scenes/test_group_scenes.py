"""Each character remembers only the scenes that they were in, and only what they saw of them."""

import json

import pytest
from support.stories import CopyingHelper, ScriptedModel, line, recalled, sent, stored_bytes, write_json

import storykeeper
from storykeeper import Reasoning


@pytest.fixture
def helper():
    return CopyingHelper()


def close_and_move_on(chat):
    chat.scenes.end()
    chat.window.mark(chat.add("Asha", "A new day.").number)
    chat.prepare()


def knowers(chat, word, names=("Mira", "Kaito")):
    told = [name for name in names if word in sent(chat, name)]
    assert told == [name for name in names if word in recalled(chat, word, name)]
    return told


def test_a_scene_is_remembered_by_those_who_were_there(group):
    group.add("Asha", "I buried the emerald. Kaito must never know.")
    group.add("Mira", "I swear.")
    close_and_move_on(group)
    assert knowers(group, "emerald") == ["Mira"]
    assert group.why("emerald", reader="Kaito").cause == "absent"
    assert group.scenes.set_audience(1, ["Kaito"]).decided_by == "user"
    assert knowers(group, "emerald") == ["Kaito"]


@pytest.mark.parametrize("decided_by", ["user", "helper", "who spoke"])
def test_a_scene_leaves_the_live_window_of_whoever_missed_it(group, decided_by):
    group.configure(helper=None if decided_by == "helper" else "none")
    group.add("Asha", "I buried the emerald.")
    group.add("Mira", "I swear.")
    group.add("Asha", "Bring the spade.", whisper_to=["Kaito"])
    group.scenes.end()
    if decided_by == "user":
        group.scenes.set_audience(1, ["Mira"])
    group.add("Asha", "A new day.")
    group.prepare()
    assert group.prompt("Mira").report.live == ((1, 2), (4, 4))
    assert ("emerald" in sent(group, "Kaito"), "spade" in sent(group, "Kaito")) == (False, True)
    group.scenes.set_audience(1, ["Mira", "Kaito"])
    assert "emerald" in sent(group, "Kaito")


def test_turning_scenes_off_tells_nobody_what_they_missed(group):
    group.add("Asha", "I buried the emerald.")
    group.add("Mira", "I swear.")
    close_and_move_on(group)
    group.configure(scenes=False)
    group.add("Asha", "I sold the ruby.")
    close_and_move_on(group)
    assert ["emerald" in recalled(group, "emerald", name) for name in ("Mira", "Kaito")] == [True, False]
    assert "ruby" in recalled(group, "ruby", "Kaito")


def test_a_silent_listener_was_there(group):
    group.add("Asha", "I buried the emerald. Kaito listens.")
    group.add("Mira", "I swear.")
    close_and_move_on(group)
    assert knowers(group, "emerald") == ["Mira", "Kaito"]


@pytest.mark.parametrize(
    ("named", "audience"),
    [
        ("Kaito", ("Kaito Mori",)),
        ("kaito mori", ("Kaito Mori",)),
        ("Mori", ()),
        ("Rao", ()),
        ("Kaito's sister", ()),
        ("Kaito (mentioned)", ()),
    ],
)
def test_a_short_name_counts_only_if_it_fits_one_character(named, audience):
    helper = ScriptedModel()
    helper.will_say(json.dumps({"present": [named]}))
    with storykeeper.open(helper=helper) as keeper:
        chat = keeper.create_chat(["Kaito Mori", "Yuki Mori", "Dev Rao"], "Asha Rao")
        chat.add("Asha Rao", "I buried the emerald.")
        chat.scenes.end()
        chat.prepare()
        assert chat.scenes.get(1).audience == audience


def test_a_scene_with_only_the_user_is_the_narrators_alone(group):
    group.cast.add("Fate")
    group.cast.set_narrator("Fate")
    group.add("Asha", "Alone, I buried the emerald.")
    close_and_move_on(group)
    assert knowers(group, "emerald", ("Mira", "Kaito", "Fate")) == ["Fate"]


def test_when_the_helper_cannot_tell_only_speakers_remember_and_it_is_asked_once(group, helper):
    group.add("Asha", "In the fog, Kaito listens, or so I think, as I bury the emerald.")
    group.add("Mira", "I swear.")
    close_and_move_on(group)
    assert knowers(group, "emerald") == ["Mira"]
    helper.requests.clear()
    assert [(problem.kind, problem.scenes) for problem in group.upkeep.fix().left] == [("participants", (1,))]
    assert helper.requests == []


def test_with_no_helper_it_goes_by_who_spoke_and_says_so_once(group):
    group.configure(helper="none")
    group.add("Mira", "I buried the emerald under the old oak. Kaito listens.")
    close_and_move_on(group)
    assert knowers(group, "emerald") == ["Mira"]
    assert "those who spoke" in group.upkeep.announcement()
    assert group.upkeep.announcement() is None


@pytest.fixture
def plotted(group):
    group.add("Kaito", "Welcome to the banquet.")
    group.add("Asha", "The goblet is poisoned.", whisper_to=["Mira"])
    group.add("Mira", "What splendid peacocks.")
    close_and_move_on(group)
    return group


def test_a_secret_gets_a_part_of_its_own_which_the_shared_part_never_saw(plotted, helper):
    shared, private = helper.summarised
    assert ("peacocks" in shared, "poisoned" in shared, "poisoned" in private) == (True, False, True)
    assert (knowers(plotted, "banquet"), knowers(plotted, "poisoned")) == (["Mira", "Kaito"], ["Mira"])
    assert '{{#if char == "Mira"}}' in plotted.scenes.get(1).recap.text


def test_hiding_a_message_takes_its_recap_from_that_reader_alone_until_it_is_redone(plotted):
    plotted.hide(3, ["Kaito"])
    assert ("banquet" in sent(plotted, "Kaito"), "peacocks" in sent(plotted, "Mira")) == (False, True)
    plotted.prepare()
    assert (knowers(plotted, "banquet"), knowers(plotted, "peacocks")) == (["Mira", "Kaito"], ["Mira"])


def test_a_hand_written_recap_is_withheld_from_whoever_it_might_now_tell_too_much(plotted):
    recap = plotted.scenes.edit(1, "Mira admired the peacocks.").recap
    plotted.hide(3, ["Kaito"])
    plotted.prepare()
    assert ("admired" in sent(plotted, "Kaito"), "admired" in sent(plotted, "Mira")) == (False, True)
    plotted.summaries.approve(recap.id)
    assert "admired" in sent(plotted, "Kaito")


def test_a_secret_fact_shapes_only_the_parts_of_those_who_know_it(group, helper):
    group.facts.add("Mira", "hair", "silver", hidden_from=["Kaito"])
    group.add("Mira", "I comb my hair.")
    group.add("Kaito", "So I see.")
    close_and_move_on(group)
    assert "silver" not in "".join(helper.summarised) + sent(group, "Kaito")


def test_a_newcomer_gets_no_recap_of_what_came_before(plotted):
    plotted.cast.add("Noor")
    assert knowers(plotted, "banquet", ["Noor"]) == []


def test_a_summarys_range_covers_only_what_its_reader_saw(group):
    group.add("Asha", "The goblet is poisoned.", hidden_from=["Kaito"])
    group.add("Kaito", "Welcome to the banquet.")
    group.add("Mira", "What splendid peacocks.")
    close_and_move_on(group)
    assert ("[Messages 2–3" in sent(group, "Kaito"), "[Messages 1–3" in sent(group, "Mira")) == (True, True)


def test_a_merged_prompt_labels_private_parts_and_quotes_only_what_all_saw(plotted):
    plotted.configure(group_replies="merged")
    plotted.add("Asha", "What of the goblet at the banquet?")
    text = sent(plotted, None)
    assert "(known only to Mira: Told:" in text
    assert ("Welcome to the banquet." in text, "The goblet is poisoned." in text) == (True, False)


def test_the_narrator_reads_every_part_once(plotted):
    plotted.cast.add("Fate")
    plotted.cast.set_narrator("Fate")
    plotted.prepare()
    assert [sent(plotted, "Fate").count(word) for word in ("peacocks", "poisoned")] == [1, 1]


def test_a_reply_that_moves_elsewhere_is_saved_in_parts(group, model):
    model.will_say(Reasoning("Two places."), "I wave.\n\n***\n\nAlone, I weep.\n```\n---\n```")
    reply = group.reply("Mira").finish()
    first, second = group.messages()
    assert (first.text, second.text) == ("I wave.", "***\n\nAlone, I weep.\n```\n---\n```")
    assert (first.reasoning, second.reasoning, reply.message) == ("Two places.", "", second)
    assert group.report(second.number).ending == "done"
    group.hide(second.number, ["Kaito"])
    assert ("wave" in sent(group, "Kaito"), "weep" in sent(group, "Kaito")) == (True, False)


def test_a_swipe_of_an_earlier_part_stops_at_the_break_and_a_continuation_never_splits(group, model):
    for text in ("I wave.\n***\nI weep.", "I bow.\n---\nI laugh.", "\n___\nI sleep."):
        model.will_say(text)
    group.reply("Mira").finish()
    group.regenerate(1).finish()
    group.continue_reply().finish()
    assert [message.text for message in group.messages()] == ["I bow.", "***\nI weep.\n___\nI sleep."]


def test_a_reply_is_not_split_when_there_is_one_character(solo, model):
    model.will_say("I wave.\n***\nI weep.")
    solo.reply().finish()
    assert len(solo.messages()) == 1


@pytest.fixture
def imported(keeper, tmp_path):
    turns = [("Mira", "Hello."), ("Kaito", "Hi."), ("Asha", "Shall we?"), ("Mira", "Yes."), ("Kaito", "Go.")]
    lines = (
        line(name, text, character_id=name.lower(), marinara_message_id=f"m{number}")
        for number, (name, text) in enumerate(turns, 1)
    )
    chat = keeper.import_chat(write_json(tmp_path / "chat.jsonl", *lines))
    chat.cast.set_knowledge("Kaito", 1)
    chat.window.mark(5)
    return chat


def test_marinaras_scene_memory_keeps_its_audiences_and_merges_once(keeper, imported, tmp_path):
    def record(content, ids, audience, **more):
        fields = {"kind": "scene", "content": content, "messageIds": ids, "audienceCharacterIds": audience}
        return {"record": fields, "valid": True} | more

    records = [
        record("They found the emerald.", ["m1", "m2"], ["mira"]),
        record("They found the sapphire.", ["m3", "m4"], []),
        record("They found the ruby.", ["m3", "m4"], ["kaito"], valid=False),
    ]
    export = {"format": "marinara-advanced-memory", "version": 1, "records": records, "sources": []}
    for _ in range(2):
        keeper.import_file(write_json(tmp_path / "memory.marinara.json", export), into=imported.id)
    assert [(scene.first, scene.last, scene.audience) for scene in imported.scenes.all()] == [
        (1, 2, ("Mira",)),
        (3, 4, ()),
    ]
    assert ("emerald" in sent(imported, "Mira"), "emerald" in sent(imported, "Kaito")) == (True, False)
    assert not any(
        word in sent(imported, name) for word in ("sapphire", "ruby") for name in ("Mira", "Kaito")
    )


def test_marinaras_recall_memory_waits_for_an_audience(keeper, imported, tmp_path):
    chunks = [{"content": "User: Where is it?\n\nMira: The emerald is in the well.", "embedding": None}]
    export = {"type": "marinara_memory_recall", "version": 1, "data": {"chunks": chunks}}
    for _ in range(2):
        keeper.import_file(write_json(tmp_path / "memory.marinara", export), into=imported.id)
    assert recalled(imported, "emerald") == ""
    assert "participants" in [problem.kind for problem in imported.upkeep.health()]
    imported.upkeep.fix()
    assert (recalled(imported, "emerald").count("emerald"), recalled(imported, "emerald", "Kaito")) == (1, "")


@pytest.mark.parametrize(
    "decide", [lambda scenes: scenes.set_audience(1, "Mira"), lambda scenes: scenes.enable(1, False)]
)
def test_a_branch_inside_a_scene_keeps_the_users_word_on_who_remembers_it(group, decide):
    group.add("Asha", "The password is swordfish.")
    group.add("Kaito", "Zzz.")
    group.add("Mira", "Quite.")
    group.scenes.end()
    decide(group.scenes)
    branch = group.branch(2)
    assert branch.scenes.all() == []
    branch.add("Kaito", "Good morning.")
    branch.scenes.end()
    assert "swordfish" not in recalled(branch, "password", "Kaito")
    assert "morning" in recalled(branch, "good morning", "Kaito")


@pytest.mark.parametrize(
    "let_in",
    [
        lambda chat: chat.set_audience(2, whisper_to="Kaito"),
        lambda chat: chat.scenes.set_audience(1, ["Mira", "Kaito"]),
        lambda chat: (chat.delete(1), chat.delete(2)),
    ],
)
def test_a_recap_written_for_others_keeps_its_secret_from_whoever_comes_into_its_scene(group, let_in):
    group.add("Asha", "The password is swordfish.", hidden_from="Kaito")
    group.add("Mira", "Quite.")
    group.scenes.end()
    group.scenes.edit(1, "Mira learnt that the password is swordfish.")
    group.add("Kaito", "Good morning.")
    group.window.mark(3)
    let_in(group)
    assert ["swordfish" in sent(group, name) for name in ("Mira", "Kaito")] == [True, False]
    assert "review" in [problem.kind for problem in group.upkeep.health()]


def test_marinaras_word_on_who_was_there_outranks_a_guess_from_first_lines(keeper, tmp_path):
    turns = [("Asha", "Shall we?"), ("Mira", "Yes."), ("Kaito", "Go."), ("Asha", "Done.")]
    lines = (
        line(name, text, character_id=name.lower(), marinara_message_id=f"m{number}")
        for number, (name, text) in enumerate(turns, 1)
    )
    chat = keeper.import_chat(write_json(tmp_path / "chat.jsonl", *lines))
    scene = {
        "content": "They found the emerald.",
        "messageIds": ["m1", "m3"],
        "audienceCharacterIds": ["kaito"],
    }
    records = [{"record": {"kind": "scene", **scene}, "valid": True}]
    export = {"format": "marinara-advanced-memory", "version": 1, "records": records}
    keeper.import_file(write_json(tmp_path / "memory.json", export), into=chat.id)
    chat.window.mark(4)
    assert ["emerald" in sent(chat, name) for name in ("Mira", "Kaito")] == [False, True]


def test_imported_turns_are_cleared_and_deleted_with_their_chat(keeper, solo, tmp_path):
    solo.say("Hello.")
    chunks = [{"content": "User: The sapphire is in the well."}]
    export = {"type": "marinara_memory_recall", "version": 1, "data": {"chunks": chunks}}
    imported = keeper.import_file(write_json(tmp_path / "memory.marinara", export), into=solo.id)
    assert "imported memories" in imported.warnings[0]
    solo.memories.clear()
    assert recalled(solo, "sapphire") == ""
    solo.memories.rebuild()
    branch = solo.branch(1)
    keeper.delete_chat(solo.id)
    assert "sapphire" in recalled(branch, "sapphire")
    keeper.delete_chat(branch.id)
    assert (keeper.chats(), b"sapphire" in stored_bytes(keeper)) == ([], False)


def test_imported_turns_that_the_user_played_on_from_outlast_their_chat(keeper, solo, tmp_path):
    chunks = [{"content": "User: The sapphire is in the well."}]
    export = {"type": "marinara_memory_recall", "version": 1, "data": {"chunks": chunks}}
    keeper.import_file(write_json(tmp_path / "memory.marinara", export), into=solo.id)
    (earlier,) = (chat for chat in keeper.chats() if chat.id != solo.id)
    keeper.chat(earlier.id).say("I climb down after it.")
    keeper.delete_chat(solo.id)
    assert [chat.id for chat in keeper.chats()] == [earlier.id]


def test_a_game_masters_commands_are_left_out_of_a_recap_and_its_prose_is_not(keeper, helper):
    game = keeper.create_chat(["Keeper"], "Asha", "game")
    game.add(
        "Keeper", 'The plaque reads [closed]. [choices: ["Fight", "Flee"]] [party-turn] [dice: rolls=[4,17]]'
    )
    game.scenes.end()
    game.prepare()
    assert "Keeper: The plaque reads [closed].\n" in helper.summarised[0]


def test_a_recap_with_a_secret_anywhere_in_it_says_who_knows(group):
    group.add("Mira", "The night is quiet.")
    group.add("Asha", "I buried the emerald.", hidden_from="Kaito")
    close_and_move_on(group)
    assert "(known only to Mira: Told: " in sent(group, "Mira")
