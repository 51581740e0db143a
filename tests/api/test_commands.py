"""Typed commands, and answers to whispers: one rule, whichever door they come through."""

import pytest
from support.processes import cli
from support.stories import recalled, sent

import storykeeper
from storykeeper import Error, InvalidInput

SECRET = "The emerald is under the oak."


def hearers(chat, message):
    return {member.name for member in chat.cast.all() if member.id in (message.audience.whisper_to or ())}


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        (f"/whisper Mira: {SECRET}", SECRET),
        (f"  /Whisper mira：{SECRET}", SECRET),
        (f"(/whisper Mira: {SECRET})", SECRET),
        (f"[[OOC: /whisper Mira: {SECRET}]]", SECRET),
        (f"(/whisper Mira: {SECRET}", SECRET),
        (f"(/whisper Mira: Listen :) {SECRET})", f"Listen :) {SECRET}"),
        (f"(/whisper Mira: (softly) {SECRET}) I yawn (twice).", f"(softly) {SECRET} I yawn (twice)."),
        (f"I lean over.\n/whisper Mira: {SECRET}", f"I lean over.\n{SECRET}"),
        (f"我靠近她/whisper Mira：{SECRET}", f"我靠近她{SECRET}"),
        (f"I lean in/whisper Mira: {SECRET}", f"I lean in{SECRET}"),
        (f"I lean in and /whisper mira: {SECRET}", f"I lean in and {SECRET}"),
        (f"（／whisper Mira：{SECRET}）", SECRET),
        (f"( / whisper Mira: {SECRET})", SECRET),
    ],
)
@pytest.mark.parametrize("door", ["send", "say", "add", "edit"])
def test_a_typed_whisper_is_a_whisper(group, door, typed, stored):
    if door == "edit":
        group.edit(group.say("Hello.").number, typed)
    else:
        getattr(group, door)(*(["Asha", typed] if door == "add" else [typed]))
    [message] = group.messages()
    assert (message.text, hearers(group, message)) == (stored, {"Mira"})
    assert "emerald" not in sent(group, "Kaito")


@pytest.mark.parametrize(
    "typed",
    [
        f"/wisper Mira: {SECRET}",
        f"/whisper Mria: {SECRET}",
        f"/whisper {SECRET}",
        f"/w Mira: {SECRET}",
        f"(/tell Mira: {SECRET})",
        f"I lean over. (/whsiper Mira: {SECRET})",
        f"(/whisper Mira: {SECRET}) (/whisper Kaito: It is not.)",
        f"*I lean in.* /whisper Mira {SECRET}",
        f"I lean in and /whisper Mira {SECRET}",
        f"I lean in. /wisper Mira: {SECRET}",
        f"I lean in. (/w mira: {SECRET})",
        f"I lean in. /tell Mira: {SECRET}",
        f"(/whisper Mira: Listen. (/correct {SECRET}) Tell nobody.)",
        f"/whisper Mira: Listen.\n/whisper Kaito: {SECRET}",
        "/hide Kaito",
        "/hide 9-2",
        "/scene in the tavern",
        "/undo",
        "/",
    ],
)
def test_a_mistyped_command_is_refused_and_nothing_is_posted(group, typed):
    with pytest.raises(Error) as refused:
        group.send(typed)
    assert group.messages() == []
    assert "emerald" not in str(refused.value)


@pytest.mark.parametrize(
    "typed",
    [
        "// her eyes are green",
        "[b]Halt[/b] and [hide]this[/hide] <whisper>now</whisper>: go.",
        "See example.org/whisper too: it is odd (and/or funny).",
        "(OOC: how does /whisper work?)",
        "是/否 选择：请回答。 Да/нет Ответ: да.",
        "HP: 10/12 Mana: 3/5. Yes/No: pick one. I take tea w/ Mira: it is late /s",
    ],
)
def test_a_slash_in_the_story_is_story(group, typed):
    message = group.send(typed).message
    assert (message.text, message.audience.whisper_to, message.audience.off_record) == (typed, None, False)


def test_a_program_may_add_a_slash_of_its_own_but_not_a_slip_for_a_whisper(group):
    assert not group.add("Asha", "/me waves").audience.off_record
    with pytest.raises(InvalidInput, match="Did you mean /whisper"):
        group.add("Asha", f"/wisper Mira: {SECRET}")


def test_commands_say_what_they_did_and_leave_no_story(group):
    group.say(SECRET)
    assert group.send("(/remember Mira: hair = red)").message.audience.off_record
    assert "red" in group.send("/facts").notice
    assert "Undone" in group.send("/undo").notice
    assert group.send("/hide #1 Kaito").notice == "Hidden from Kaito: message 1."
    assert "emerald" not in sent(group, "Kaito")
    assert "No longer hidden" in group.send("/unhide 1").notice
    assert "/whisper NAME" in group.send("/help").notice
    assert (group.send("/scene").message, len(group.scenes.all())) == (None, 1)
    assert (len(group.messages()), group.facts.current()) == (2, [])


def test_commands_inside_a_turn_are_carried_out_and_are_no_part_of_it(group):
    done = group.send(
        "Hello. (/remember Mira: hair = red) Sit down. (/remember Kaito: hair = grey) (/hide 99)"
    )
    assert (done.message.text, done.notice) == ("Hello. Sit down.", "This chat has no message 99.")
    assert [fact.value for fact in group.facts.current()] == ["red", "grey"]
    assert "/remember" not in sent(group)


def test_a_command_on_a_line_of_its_own_ends_with_that_line(group):
    done = group.send("Hello.\n/remember Mira: hair = red\nSit down.\n/shrug\n/remember Kaito: hair = grey")
    assert done.message.text.split() == ["Hello.", "Sit", "down.", "/shrug"]
    assert [fact.value for fact in group.facts.current()] == ["red", "grey"]


def test_a_fact_can_be_whispered(group):
    group.send("(/whisper Mira: /remember Asha: hair = vermilion)")
    assert ("vermilion" in sent(group, "Mira"), "vermilion" in sent(group, "Kaito")) == (True, False)


def test_a_message_that_is_edited_into_a_whisper_takes_its_answer_along(group):
    number = group.say(SECRET).number
    group.add("Kaito", "It is late.")
    group.add("Mira", "The emerald, yes.")
    group.say("Shall we go?")
    group.add("Mira", "At once.")
    group.edit(number, f"/whisper Mira: {SECRET}")
    assert [bool(hearers(group, each)) for each in group.messages()] == [True, False, True, False, False]


def test_a_command_that_a_program_adds_is_carried_out_off_the_record(group):
    group.add("Asha", "/remember Mira: hair = red")
    assert group.add("Asha", "/undo").audience.off_record
    assert (group.facts.current(), "undo" in sent(group)) == ([], False)


@pytest.fixture
def whispering(group):
    group.say("We wait for the ferry.")
    group.say(SECRET, whisper_to=["Mira"])
    return group


@pytest.mark.parametrize("own_model", [False, True])
def test_an_answer_to_a_whisper_is_a_whisper_even_if_another_speaks_first(whispering, model, own_model):
    def speak(name, text):
        if own_model:
            whispering.prompt(name)
            return whispering.add(name, text)
        model.will_say(text)
        return whispering.reply(name).finish().message

    assert hearers(whispering, speak("Kaito", "It is late.")) == set()
    assert hearers(whispering, speak("Mira", "The emerald, yes.")) == {"Asha", "Mira"}
    assert hearers(whispering, speak("Mira", "I will fetch the emerald.")) == {"Asha", "Mira"}
    assert "emerald" not in sent(whispering, "Kaito") + recalled(whispering, "emerald", "Kaito")
    speak("Kaito", "What are you two up to?")
    assert hearers(whispering, speak("Mira", "Nothing.")) == set()


def test_a_line_that_a_program_scripts_is_no_reply_and_has_the_audience_that_it_is_given(whispering):
    assert hearers(whispering, whispering.add("Mira", "What splendid peacocks.")) == set()


def test_an_answer_to_two_whispers_is_for_those_who_heard_both(whispering):
    whispering.say("The ferryman is a spy.", whisper_to=["Mira", "Kaito"])
    assert hearers(whispering, whispering.reply("Mira").finish().message) == {"Asha", "Mira"}


def test_a_whisper_is_over_once_the_user_speaks_aloud(whispering):
    whispering.say("Any sign of the boat?")
    assert hearers(whispering, whispering.reply("Mira").finish().message) == set()


def test_a_command_in_between_does_not_end_a_whisper(whispering):
    whispering.say("/prefer short replies")
    assert whispering.reply("Mira").audience.whisper_to


def test_a_caller_can_give_the_answer_another_audience(whispering):
    assert hearers(whispering, whispering.reply("Mira", hidden_from=[]).finish().message) == set()


def test_a_merged_answer_to_a_whisper_is_a_whisper(whispering):
    whispering.configure(group_replies="merged")
    assert hearers(whispering, whispering.reply().finish().message) == {"Asha", "Mira"}


def test_a_swipe_answers_in_a_whisper_what_has_since_been_made_one(group, model):
    group.say(SECRET)
    group.reply("Mira").finish()
    group.set_audience(1, whisper_to=["Mira"])
    model.will_say("The emerald, yes.")
    group.regenerate().finish()
    assert "emerald" not in sent(group, "Kaito")


def test_all_who_were_whispered_to_answer_whatever_the_turn_order(keeper):
    chat = keeper.create_chat(["Mira", "Kaito", "Noor"], user="Asha")
    chat.configure(turn_order="picked")
    chat.send("Hello.")
    assert (chat.cast.next_replies(), len(chat.cast.next_replies(asked=True))) == ([], 1)
    chat.send(f"/whisper Noor, Mira: {SECRET}")
    assert [chat.cast.get(each).name for each in chat.cast.next_replies()] == ["Mira", "Noor"]


def test_the_terminal_whispers_and_refuses_by_the_same_rule(server):
    with storykeeper.open(helper="none") as keeper:
        keeper.connections.add("mock", base_url=server.url, model="bard")
        keeper.connections.set_default_helper("none")
        chat = keeper.create_chat(["Mira", "Kaito"], user="Asha")
        played = cli("chat", chat.id, typed=f"/wisper Mira: {SECRET}\n(/whisper Mira: {SECRET})\n")
        assert "Did you mean /whisper" in played.stderr
        assert [hearers(chat, each) for each in chat.messages()] == [{"Mira"}, {"Asha", "Mira"}]
