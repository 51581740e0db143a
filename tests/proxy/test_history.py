"""The story survives what presets, regexes and players do to a front end's history."""

import re
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from support.stories import recalled
from support.tavern import GROUP, Tavern, play

CORRECTION = "(OOC: Mira's eyes are green, not blue.)"
PROMPTS = [
    ("user", "These are the rules of our game; keep to them."),
    ("assistant", "Understood, I will keep to the rules."),
    ("user", "Write in the past tense, and do not rush the plot."),
    ("assistant", "I will write slowly, in the past tense."),
]


def assert_all_is_kept(provider, tavern):
    """In any order, since what is inserted gets the next number."""
    assert (sorted(provider.stored), len(provider.keeper.chats())) == (sorted(tavern.kept), 1)


@pytest.mark.parametrize("speaker", ["Asha", "Mira"])
@pytest.mark.parametrize("place", [-1, -2, -5])
def test_an_inserted_message_is_stored_and_outlasts_the_window(provider, tavern, speaker, place):
    tavern.window = 10
    play(tavern, 6)
    tavern.log.insert(place, (speaker, "I slip the zinc whistle under the third stair."))
    play(tavern, 8)
    assert_all_is_kept(provider, tavern)
    tavern.say("Where is the zinc whistle?")
    assert "third stair" in provider.text


def test_an_inserted_message_can_be_edited_and_deleted(provider, tavern):
    play(tavern)
    tavern.log.insert(3, ("Asha", "I slip the zinc whistle under the third stair."))
    play(tavern, 2)
    tavern.edit(3, "I slip the zinc whistle under the ninth stair.")
    play(tavern, 1)
    assert_all_is_kept(provider, tavern)
    del tavern.log[3]
    play(tavern, 1)
    assert_all_is_kept(provider, tavern)


@pytest.mark.parametrize(("source", "target"), [(-6, -5), (-3, -7), (-7, -1), (-2, -3)])
def test_a_moved_message_keeps_its_number_and_its_correction(provider, tavern, source, target):
    tavern.window = 10
    play(tavern, 6)
    tavern.edit(-6, CORRECTION)
    tavern.swipe()
    numbers = {each.text: each.number for each in provider.chat.messages()}
    tavern.log.insert(len(tavern.log) + target, tavern.log.pop(source))
    play(tavern, 8)
    assert_all_is_kept(provider, tavern)
    assert numbers.items() <= {each.text: each.number for each in provider.chat.messages()}.items()
    assert "green" in provider.text


def test_a_branch_has_what_was_inserted_before_its_fork_and_nothing_later(provider, tavern):
    play(tavern, 3)
    tavern.say("I keep a tortoise called Magistrate.")
    play(tavern, 2)
    tavern.log.insert(2, ("Asha", "I slip the zinc whistle under the third stair."))
    play(tavern, 2)
    other = tavern.branch(8)
    play(other, 2)
    assert (sorted(provider.stored), recalled(provider.chat, "tortoise")) == (sorted(other.kept), "")


REGEXES = {
    "blanks the user's turns": lambda depth, name, text: "" if name == "Asha" and depth > 3 else text,
    "blanks replies": lambda depth, name, text: "" if name != "Asha" and depth > 3 else text,
    "leaves a placeholder": lambda depth, name, text: "[…]" if name == "Asha" and depth > 3 else text,
    "strips panels": lambda depth, name, text: re.sub("<panel>.*", "", text) if depth > 1 else text,
    "keeps only panels": lambda depth, name, text: re.sub(".*(?=<panel>)", "", text) if depth > 3 else text,
    "cuts all short": lambda depth, name, text: " ".join(text.split()[:4]) if depth > 3 else text,
}


@pytest.mark.parametrize("window", [8, 100])
@pytest.mark.parametrize("regex", REGEXES)
def test_what_a_regex_does_to_older_messages_is_no_edit_and_no_deletion(provider, tavern, regex, window):
    tavern.regex, tavern.window = REGEXES[regex], window
    provider.writes = lambda: (
        f"I have answer {len(provider.relayed)} to that. <panel>Day {len(provider.relayed)}</panel>"
    )
    tavern.say(CORRECTION)
    tavern.say("I buried the brass astrolabe under the walnut tree.")
    play(tavern, 8)
    tavern.say("Where is the astrolabe?")
    assert provider.stored == tavern.kept
    assert ("walnut" in provider.text, "Mira's eyes: green" in provider.text) == (True, True)


def test_with_such_a_regex_the_players_own_edits_and_deletions_still_count(provider, tavern):
    tavern.regex = lambda depth, name, text: "" if name == "Asha" and depth > 7 else text
    play(tavern, 8)
    del tavern.log[-2]
    tavern.edit(-2, "I have an answer.")
    play(tavern, 4)
    assert provider.stored == tavern.kept


def test_trimming_two_old_messages_by_hand_is_two_edits(provider, tavern):
    play(tavern, 6)
    for place in (5, 7):
        tavern.edit(place, tavern.log[place][1].partition(". ")[2])
        play(tavern, 1)
    assert provider.stored == tavern.kept


@pytest.mark.parametrize("wrapper", ["<user_input>\n{}\n</user_input>", "The latest input:\n{}\nAnswer it."])
def test_what_a_preset_wraps_the_newest_turn_in_is_not_kept(provider, tavern, wrapper):
    tavern.wrapper = wrapper
    assert "Saved" in tavern.say(CORRECTION)
    play(tavern, 5)
    assert provider.stored[:-1] == tavern.kept[:-1]
    assert len(provider.chat.facts.current()) == 1


@pytest.mark.parametrize("cast", [("Mira",), GROUP])
@pytest.mark.parametrize(
    "prompts", [PROMPTS[:1], PROMPTS[:2], PROMPTS, [*PROMPTS, ("system", "The world is flat.")]]
)
def test_trimming_after_a_presets_prompts_is_no_deletion(provider, prompts, cast):
    tavern = Tavern(provider, cast, before_history=prompts, window=8)
    tavern.say(CORRECTION)
    tavern.say("I hid the brass compass under the third pier.")
    play(tavern, 8)
    tavern.say("Where did I hide the brass compass?")
    assert ("third pier" in provider.text, "green" in provider.text) == (True, True)
    assert provider.stored[-len(tavern.kept) :] == tavern.kept
    assert len(provider.stored) - len(tavern.kept) == (len(prompts) == 1)  # a lone prompt could be story


def test_changing_the_prompts_loses_nothing(provider):
    tavern = Tavern(provider, window=8)
    for prompts in (PROMPTS, PROMPTS[2:], [], [("user", "New rules for all."), *PROMPTS[1:]], PROMPTS):
        tavern.before_history = prompts
        play(tavern, 6)
    assert_all_is_kept(provider, tavern)


@pytest.mark.parametrize("second", ["Mira", "Kaito"])
def test_a_shared_preset_joins_no_chats(provider, second):
    taverns = [
        Tavern(
            provider,
            (name,),
            log=[(name, f"Good day from {name}, in story {place}.")],
            before_history=PROMPTS,
        )
        for place, name in enumerate(["Mira", second])
    ]
    for tavern in (*taverns, *taverns):
        play(tavern, 2)
        assert provider.stored[len(PROMPTS) :] == tavern.kept
    assert len(provider.keeper.chats()) == 2


def test_deleting_the_first_exchange_is_a_deletion_even_where_nothing_marks_the_start(provider, tavern):
    tavern.before_history = []
    play(tavern)
    del tavern.log[1:3]
    play(tavern)
    assert provider.stored == tavern.kept


def leave(tavern, turns):
    proxy, tavern.send = tavern.send, lambda _: f"Nobody took this down at watch {len(tavern.log)}."
    play(tavern, turns)
    tavern.send = proxy


@pytest.mark.parametrize("prompts", [None, PROMPTS])
@pytest.mark.parametrize("before", [2, 6])
def test_a_named_chat_carries_on_after_a_gap_and_says_what_it_missed(provider, prompts, before):
    provider.name, tavern = "Heron", Tavern(provider, window=8, before_history=prompts)
    tavern.say(CORRECTION)
    play(tavern, before)
    leave(tavern, 8)
    assert "went on without Storykeeper" in tavern.say("I am back.")
    play(tavern)
    assert (provider.stored[-16:], len(provider.keeper.chats())) == (tavern.kept[-16:], 1)
    assert "green" in provider.text


def test_an_unnamed_chat_that_is_not_recognised_after_a_gap_says_how_to_go_on(provider, tavern):
    tavern.window = 8
    play(tavern)
    leave(tavern, 8)
    assert "/chats/NAME/v1" in tavern.say("I am back.")


def test_a_new_story_under_an_old_name_gets_a_chat_of_its_own_and_never_the_old_ones_memory(provider, tavern):
    provider.name, tavern.window = "Heron", 6
    tavern.say(CORRECTION)
    play(tavern)
    other = Tavern(provider, log=[("Mira", "A different story altogether.")], window=6)
    assert "nothing in common" in other.say("So it is, and a fine one.")
    assert "a chat of its own" in other.say("Let us begin it.")
    play(other)
    assert (provider.stored, "green" in provider.text) == (other.kept, False)
    play(tavern, 1)
    assert (provider.stored, provider.chat.upkeep.health()) == (tavern.kept, [])


@pytest.mark.parametrize("role", ["user", "assistant"])
def test_a_squashed_history_starts_one_chat_whose_health_says_why_it_is_empty(provider, tavern, role):
    def squashing(body):
        lines = (f"**Asha:** {text}" if name == "Asha" else text for name, text in tavern.log)
        return provider(
            body | {"messages": [body["messages"][0], {"role": role, "content": "\n\n".join(lines)}]}
        )

    tavern.send = squashing
    play(tavern)
    assert ["squashes the history" in text for name, text in tavern.log[2::2]] == [True, False, False, False]
    assert [each.messages for each in provider.keeper.chats()] == [0]
    assert "squashes the history" in provider.chat.upkeep.health()[0].text
    tavern.send = provider
    play(tavern, 1)
    assert_all_is_kept(provider, tavern)
    assert provider.chat.upkeep.health() == []


@pytest.mark.parametrize("is_a_branch", [False, True])
def test_requests_that_arrive_together_make_one_chat(provider, tavern, is_a_branch):
    if is_a_branch:
        play(tavern, 5)
        tavern = tavern.branch(5)
    tavern.log.append(("Asha", "Is anybody aboard?"))
    body, together = tavern.request("Mira"), Barrier(6)

    def relay(_):
        together.wait()
        return provider.keeper.proxy.relay(body).chat_id

    with ThreadPoolExecutor(6) as pool:
        [chat_id] = set(pool.map(relay, range(6)))
    assert len(provider.keeper.chats()) == 1 + is_a_branch
    assert len(provider.keeper.chat(chat_id).messages()) == len(tavern.log)


@pytest.mark.parametrize("before", [0, 3])
def test_narration_is_stored_and_a_system_note_is_not(provider, tavern, before):
    tavern.window, tavern.injected = 8, [(1, "system", "Keep the mood of a ghost story.")]
    play(tavern, before)
    tavern.log.append(("Narrator", "A comet crosses the sky over the harbour."))
    play(tavern, 8)
    assert_all_is_kept(provider, tavern)
    tavern.say("Did you see the comet?")
    assert "crosses the sky" in provider.text


def test_narration_that_is_deleted_is_set_aside(provider, tavern):
    play(tavern, 2)
    tavern.log.append(("Narrator", "A comet crosses the sky over the harbour."))
    play(tavern, 3)
    del tavern.log[5]
    play(tavern, 1)
    assert provider.stored == tavern.kept


def test_a_command_from_another_door_holds_and_one_that_the_front_end_deletes_does_not(provider, tavern):
    play(tavern, 2)
    tavern.say("(/remember Mira hates figs)")
    play(tavern, 2)
    provider.chat.say("/remember Mira owns a harp")
    play(tavern, 2)
    assert ("figs" in provider.text, "harp" in provider.text) == (True, True)
    tavern.log.remove(("Asha", "(/remember Mira hates figs)"))
    play(tavern, 1)
    assert ("figs" in provider.text, "harp" in provider.text) == (False, True)


@pytest.mark.parametrize("cast", [("Mira",), GROUP])
def test_an_empty_send_without_streaming_gets_memory_and_a_quiet_prompt_leaves_no_trace(provider, cast):
    tavern = Tavern(provider, cast, window=4, streams=False, after_history=[("system", "Be brief.")])
    tavern.say(CORRECTION)
    play(tavern)
    tavern.reply()
    assert ("green" in provider.text, provider.stored) == (True, tavern.kept)
    before = provider.stored
    tavern.quietly("Name the mood.")
    assert provider.stored == before


@pytest.mark.parametrize("post_processing", ["", "strict"])
def test_a_turn_that_is_only_a_command_is_answered_without_a_model_and_never_sent_to_one(
    provider, post_processing
):
    tavern = Tavern(provider, post_processing=post_processing)
    play(tavern, 1)
    for typed, told in [
        ("(/remember Mira: hair = red)", "Saved"),
        ("(/facts)", "red"),
        ("(/undo)", "Undone"),
    ]:
        assert (told in tavern.say(typed), provider.relayed[-1].is_answered) == (True, True)
    tavern.swipe()
    assert (provider.relayed[-1].is_answered, len(provider.chat.facts.history())) == (True, 1)
    assert tavern.reply().startswith("I have an answer")
    play(tavern, 1)
    assert "(/" not in provider.text and "Storykeeper" not in provider.text


def test_in_a_group_no_member_is_paid_to_answer_a_command(provider):
    tavern = Tavern(provider, GROUP)
    tavern.say("(/remember Mira: hair = red)", GROUP[0])
    tavern.reply(GROUP[1])
    tavern.reply(GROUP[0])
    assert [each.is_answered for each in provider.relayed] == [True, True, False]


@pytest.mark.parametrize("cast", [("Mira",), GROUP])
@pytest.mark.parametrize(
    "prompts",
    [
        [("assistant", "Understood."), ("user", "Now go on.")],
        [
            ("user", "Keep to the rules."),
            ("assistant", "I will."),
            ("user", "Begin."),
            ("assistant", "Here it is:"),
        ],
        [("assistant", "Here is the next part of our story:")],
    ],
)
def test_a_presets_turns_after_the_history_split_no_chat_and_swallow_no_command(provider, prompts, cast):
    tavern = Tavern(provider, cast, after_history=prompts)
    told = tavern.say("Hello there. (/remember Mira: hair = vermilion)") + tavern.say("How is the sea today?")
    assert (told.count("Saved"), "vermilion" in provider.text) == (1, True)
    assert "Saved" in tavern.say("Look. (/remember Mira: eyes = ochre)")
    assert "ochre" in provider.text
    play(tavern, 2)
    assert len(provider.keeper.chats()) == 1
    assert provider.stored[-4:] == tavern.kept[-4:]
    assert not {text for _, text in prompts} & {text for _, text in provider.stored}


@pytest.mark.parametrize("post_processing", ["", "strict"])
@pytest.mark.parametrize("role", ["user", "assistant"])
@pytest.mark.parametrize("depth", [0, 2, 4])
def test_a_note_that_changes_with_every_turn_is_a_note(provider, depth, role, post_processing):
    tavern = Tavern(provider, post_processing=post_processing)
    for turn, weather in enumerate(["rain", "fog", "sleet", "sun", "hail", "snow", "wind", "frost"]):
        tavern.injected = [
            (depth, role, f"[Tracker {turn}: it is {9 + turn}:00, and the weather is {weather}.]")
        ]
        play(tavern, 1)
    assert (len(provider.keeper.chats()), provider.stored[1:]) == (1, tavern.kept[1:])


def test_deleting_a_long_stretch_after_the_first_turn_is_a_deletion(provider, tavern):
    play(tavern, 10)
    del tavern.log[2:9]
    play(tavern, 2)
    assert provider.stored == tavern.kept


def test_cutting_the_first_replies_by_hand_counts_once_later_ones_are_left_whole(provider, tavern):
    provider.writes = lambda: (
        f"Answer {len(provider.relayed)} is the one that I give.\n\nA gull {len(provider.relayed)} cries."
    )
    tavern.edit(0, "Welcome aboard the Heron, stranger.\n\nA tortoise watches.")
    play(tavern, 3)
    for place in (0, 2):
        tavern.edit(place, tavern.log[place][1].partition("\n")[0])
    play(tavern, 8)
    assert provider.stored == tavern.kept
