"""A secret reaches nobody else through the proxy, wherever it stands and whether or not it could be stored."""

import pytest
from support.stories import line, sent, write_json
from support.tavern import GROUP, PICTURE, Tavern, full_disk, play, tool_call

from storykeeper import InvalidInput, StorageError

KAITO = GROUP[1]
WHISPER = "(/whisper Mira: The emerald is under the oak.)"


@pytest.fixture
def tavern(provider):
    play(tavern := Tavern(provider, GROUP), 2)
    return tavern


def answer_in_secret(provider, tavern, typed=WHISPER):
    usual, provider.writes = provider.writes, lambda: "The emerald, yes. I will fetch it tonight."
    tavern.say(typed, "Mira")
    provider.writes = usual
    assert "under the oak" in provider.text


def knows(provider, tavern, name):
    tavern.reply(name)
    return "emerald" in provider.text


@pytest.mark.parametrize("names", ["default", "content", "completion"])
@pytest.mark.parametrize("post_processing", ["", "merge", "strict"])
def test_the_answer_to_a_whisper_is_a_whisper(provider, names, post_processing):
    play(tavern := Tavern(provider, GROUP, names=names, post_processing=post_processing), 2)
    answer_in_secret(provider, tavern)
    assert not knows(provider, tavern, KAITO)
    play(tavern, 1)
    assert "emerald" not in provider.text
    assert knows(provider, tavern, "Mira")
    assert provider.chat.recall("emerald", reader=KAITO).text == ""


def test_an_answer_stays_secret_if_its_whisper_is_deleted_before_it_is_stored(provider, tavern):
    answer_in_secret(provider, tavern)
    del tavern.log[-2]
    assert not knows(provider, tavern, KAITO)


@pytest.mark.parametrize(
    "wrapper",
    ["<user_input>\n{}\n</user_input>", "<a1><b_2>{}</b_2></a1>", "The latest input:\n{}\nAnswer it."],
)
@pytest.mark.parametrize("typed", [WHISPER, WHISPER[1:-1], f"I yawn. {WHISPER} Then I stretch."])
def test_a_whisper_is_known_inside_whatever_wraps_it(provider, tavern, wrapper, typed):
    tavern.wrapper = wrapper
    answer_in_secret(provider, tavern, typed)
    assert not knows(provider, tavern, KAITO)
    assert ("I yawn." in provider.text) == ("yawn" in typed)
    play(tavern, 2)
    assert "emerald" not in provider.text + provider.chat.recall("emerald", reader=KAITO).text
    assert "under the oak" in provider.chat.recall("emerald", reader="Mira").text


def test_a_note_after_a_whisper_does_not_make_its_answer_public(provider, tavern):
    tavern.injected = [(0, "user", "Keep the mood of a ghost story.")]
    answer_in_secret(provider, tavern)
    assert not knows(provider, tavern, KAITO)


def test_a_secret_that_a_prompt_repeats_is_cut_from_it(provider, tavern):
    answer_in_secret(provider, tavern)
    quoted = f"The user said: {WHISPER} The answer was:  The emerald,\nyes. I will fetch it tonight. Go on."
    tavern.after_history = [("system", quoted)]
    assert not knows(provider, tavern, KAITO)
    assert provider.messages[-1]["content"].split() == "The user said: The answer was: Go on.".split()  # noqa: SIM905


def test_an_extensions_own_prompt_gets_no_secret(provider, tavern):
    answer_in_secret(provider, tavern)
    play(tavern, 1)
    log, before = "\n\n".join(f"{name}: {text}" for name, text in tavern.log), provider.stored
    chat = provider.chat
    provider({"messages": [{"role": "system", "content": "Sum up."}, {"role": "user", "content": log}]})
    assert ("emerald" in provider.text, "Welcome aboard" in provider.text) == (False, True)
    assert [(each.speaker, each.text) for each in chat.messages()] == before


def test_a_secret_that_is_both_moved_and_edited_stays_one(provider, tavern):
    tavern.say("The emerald is under the oak, by the north gate.")
    play(tavern, 2)
    provider.chat.hide(8, [KAITO])
    tavern.log.insert(3, ("Asha", tavern.log.pop(7)[1].replace("north", "south")))
    assert not knows(provider, tavern, KAITO)


def test_a_whisper_that_gives_way_to_open_words_is_open(provider, tavern):
    tavern.say(WHISPER)
    del tavern.log[-2:]
    tavern.say("Look at that albatross!", KAITO)
    assert ("albatross" in provider.text, "emerald" in provider.text) == (True, False)


def test_a_whisper_that_cannot_be_stored_is_still_kept_and_its_answer_waits(provider, tavern):
    with full_disk(provider.keeper):
        assert "disk is full" in tavern.say(WHISPER, KAITO)
        assert "emerald" not in provider.text
        with pytest.raises(StorageError, match="could not be kept secret"):
            tavern.reply("Mira")
    assert (knows(provider, tavern, "Mira"), knows(provider, tavern, KAITO)) == (True, False)


def test_a_whisper_in_a_chat_that_could_not_be_started_is_kept(provider):
    with full_disk(provider.keeper):
        Tavern(provider, GROUP).say(WHISPER, KAITO)
    assert "emerald" not in provider.text


def test_a_whisper_in_another_story_under_the_same_name_is_kept(provider):
    provider.name = "Heron"
    play(Tavern(provider, GROUP), 4)
    Tavern(provider, GROUP, log=[("Mira", "A different story altogether.")]).say(WHISPER, KAITO)
    assert "emerald" not in provider.text


def test_a_squashed_history_with_a_whisper_is_refused(provider):
    body = Tavern(provider, GROUP).request(KAITO)
    body["messages"][6]["content"] += f"\n\n**Asha:** {WHISPER}"
    with pytest.raises(InvalidInput, match="squashes the history"):
        provider(body)


@pytest.mark.parametrize(
    "typed", ["(/wisper Mira: The emerald.)", "(/w Mira: The emerald.)", "/whisper The emerald."]
)
def test_a_mistyped_whisper_is_explained_and_reaches_nobody(provider, tavern, typed):
    assert tavern.say(typed).startswith("[OOC Storykeeper: ")
    assert provider.relayed[-1].is_answered
    tavern.say("Never mind.")
    assert "emerald" not in provider.text


def test_hidden_narration_is_not_sent(provider, tavern):
    tavern.log.append(("Narrator", "An emerald glints in the bilge."))
    play(tavern, 2)
    [narration] = [each for each in provider.chat.messages() if each.role == "narration"]
    provider.chat.hide(narration.number, [KAITO])
    assert (knows(provider, tavern, "Mira"), knows(provider, tavern, KAITO)) == (True, False)


def test_a_closed_scene_is_not_sent_to_someone_who_was_not_in_it_nor_what_is_inserted_there(provider):
    tavern = Tavern(provider, GROUP)
    tavern.say("The emerald is under the oak.", "Mira")
    tavern.say("(/scene)", "Mira")
    tavern.say("Later, on deck, we all meet.", KAITO)
    assert "emerald" not in provider.text
    tavern.log.insert(2, ("Asha", "And the second emerald is in the well."))
    assert (knows(provider, tavern, KAITO), knows(provider, tavern, "Mira")) == (False, True)


def test_a_list_of_facts_does_not_carry_a_whispered_one_to_others(provider, tavern):
    tavern.say("(/whisper Mira: /remember Asha: gem = emerald)")
    assert "emerald" in tavern.say("(/facts)")
    tavern.after_history = [("system", f"The last message was: {tavern.log[-1][1]}")]
    tavern.say("Good night.", KAITO)
    assert "emerald" not in provider.text


def test_an_imported_log_keeps_the_whispers_that_were_typed_in_it(provider, tavern, tmp_path):
    answer_in_secret(provider, tavern)
    tavern.say("(/whisper Mira: /remember Asha: gem = emerald)")
    tavern.say("(/facts)")
    play(tavern, 1)
    chat = provider.keeper.import_chat(
        write_json(tmp_path / "log.jsonl", *(line(*each) for each in tavern.log))
    )
    assert "emerald" not in sent(chat, KAITO) and "That was watch" in sent(chat, KAITO)
    assert "under the oak" in sent(chat, "Mira") and "/facts" not in sent(chat, "Mira")


@pytest.mark.parametrize("name", ["", "Heron"])
@pytest.mark.parametrize("names", ["default", "content", "completion"])
@pytest.mark.parametrize("prompt", [None, "You are {}.", "Tell a story. [storykeeper char={}; user=Asha]"])
def test_a_group_that_does_not_say_that_it_is_one_keeps_its_secrets(provider, name, names, prompt):
    provider.name = name
    tavern = Tavern(provider, GROUP, names=names, before_history=[], nudges=False, main_prompt=prompt)
    answer_in_secret(provider, tavern)
    assert not knows(provider, tavern, KAITO)
    play(tavern, 2)
    assert "emerald" not in provider.text
    assert knows(provider, tavern, "Mira")
    assert len(provider.keeper.chats()) == 1
    tavern.say("And then?")
    assert [who for who, _ in provider.stored if who in GROUP] == [
        who for who, _ in tavern.kept if who in GROUP
    ]


def test_someone_who_is_not_in_the_cast_gets_no_secret_even_if_no_reply_has_a_name(provider):
    tavern = Tavern(provider, GROUP, names="none", before_history=[], nudges=False, main_prompt="You are {}.")
    for number in range(3):
        tavern.say(f"We talk about the weather for time {number}.")
    answer_in_secret(provider, tavern)
    assert not knows(provider, tavern, KAITO)


@pytest.mark.parametrize("post_processing", ["merge", "strict"])
def test_a_secret_answer_that_writes_a_line_for_someone_else_is_secret_throughout(provider, post_processing):
    play(tavern := Tavern(provider, GROUP, post_processing=post_processing), 2)
    usual, provider.writes = (
        provider.writes,
        lambda: f"I nod, and lean closer.\n\n{KAITO}: Eh?\n\nThe emerald, yes.",
    )
    tavern.say(WHISPER, "Mira")
    provider.writes = usual
    assert not knows(provider, tavern, KAITO)
    tavern.edit(-2, tavern.log[-2][1].replace("I nod", "I grin"))
    play(tavern, 2)
    assert "emerald" not in provider.text


@pytest.mark.parametrize("edited", [WHISPER, f"I lean in. {WHISPER}"])
def test_a_turn_that_is_edited_into_a_whisper_takes_its_answer_along(provider, tavern, edited):
    answer_in_secret(provider, tavern, "I lean in. The emerald is under the oak.")
    play(tavern, 1)
    tavern.edit(-5, edited)
    assert not knows(provider, tavern, KAITO)
    assert tavern.log[-3][1] in provider.text
    assert provider.chat.recall("emerald", reader=KAITO).text == ""


def test_a_command_inside_a_whisper_does_not_let_it_out(provider, tavern):
    told = tavern.say("(/whisper Mira: Listen. (/correct Asha: gem = emerald) Tell nobody of the emerald.)")
    assert "Nobody heard" in told
    assert (knows(provider, tavern, KAITO), provider.chat.facts.current()) == (False, [])


def test_a_turn_that_looks_like_a_note_is_a_turn(provider, tavern):
    answer_in_secret(provider, tavern, f"[Summary: we rest.] {WHISPER} [End]")
    tavern.say("[System note: a storm is coming.]")
    assert not knows(provider, tavern, KAITO)
    assert ("Asha", "[System note: a storm is coming.]") in provider.stored


def test_an_open_reply_may_start_as_a_secret_one_did(provider, tavern):
    opening = "Mira leans back against the rail and looks out over the grey water for a while. "
    provider.writes = lambda: opening + "The emerald, yes."
    tavern.say(WHISPER, "Mira")
    provider.writes = lambda: opening + "Rain is coming."
    tavern.say("What of the weather?", "Mira")
    assert not knows(provider, tavern, KAITO)
    assert "Rain is coming" in provider.text


def test_a_member_whose_card_adds_instructions_is_still_replying(provider):
    play(tavern := Tavern(provider, GROUP, streams=False), 2)
    tavern.say(f"(/whisper {KAITO}: The emerald is under the oak.)", "Mira")
    tavern.after_history = [("system", "Kaito speaks in short sentences.")]
    assert knows(provider, tavern, KAITO)
    assert provider.stored == [
        (who, text.removeprefix(f"(/whisper {KAITO}: ").rstrip(")")) for who, text in tavern.kept
    ]


def test_a_picture_and_a_tools_result_go_with_a_secret_and_not_with_a_command(provider, tavern):
    def with_more(body, place):
        body["messages"][place]["content"] = [
            {"type": "text", "text": body["messages"][place]["content"]},
            PICTURE,
        ]
        body["messages"][place + 1 : place + 1] = tool_call("The emerald is worth a ship.")
        return body

    tavern.log.append(("Asha", f"Look. {WHISPER}"))
    provider(with_more(tavern.request(KAITO), -2 % len(tavern.request(KAITO)["messages"])))
    assert not any(word in str(provider.messages) for word in ("emerald", "image_url", "tool"))
    tavern.log[-1] = "Asha", "Look. (/remember Mira: hair = red)"
    provider(with_more(tavern.request(KAITO), -2 % len(tavern.request(KAITO)["messages"])))
    assert all(word in str(provider.messages) for word in ("worth a ship", "image_url", "tool_calls"))


def test_what_is_said_while_someone_is_out_of_the_room_is_not_sent_to_them(provider):
    tavern = Tavern(provider, GROUP)
    tavern.say("What a fine lantern.", KAITO)
    tavern.say("*Kaito leaves the room.* The emerald is under the oak.", "Mira")
    assert "emerald" in provider.text
    tavern.say("*Kaito comes back.* Any peacocks?", KAITO)
    assert [word in provider.text for word in ("lantern", "emerald", "peacocks")] == [True, False, True]
