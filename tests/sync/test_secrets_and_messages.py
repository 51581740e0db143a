"""Secrets that must outlast swipes and edits, and messages that are easily lost on the way."""

import pytest
from support.mock_provider import MockServer
from support.syncing import USER, SyncingFrontEnd

from storykeeper import Attachment
from storykeeper.sync.wire import Generation

SECRET = "The password is marzipan."


@pytest.fixture
def company(keeper):
    front_end = SyncingFrontEnd(keeper, "Mira", "Kaito", "Zed")
    return front_end.add("Mira", "Welcome aboard.").add("Kaito", "Mind the rope.")


def with_a_hidden_reply(front_end):
    front_end.add("Mira", "I sank the Petrel.").sync()
    front_end.chat.hide(len(front_end.messages), ["Kaito"])
    return front_end


@pytest.mark.parametrize("blank", ["", "<think>Hmm, let me"])
def test_a_hidden_reply_stays_hidden_through_a_blank_swipe(company, blank):
    first = with_a_hidden_reply(company.add(USER, "Tell me.")).messages[-1]
    company.swipe(blank)
    assert "Petrel" not in company.prompt("Mira") and "Hmm" not in company.prompt("Kaito")
    assert "Tell me." in company.prompt("Mira", "swipe")

    company.swipe("I stole the Gannet.")
    assert "Gannet" in company.prompt("Mira") and "Gannet" not in company.prompt("Kaito")

    company.swipe(blank)
    company.sync()
    company.messages[-1] = first
    assert "Petrel" in company.prompt("Mira") and "Petrel" not in company.prompt("Kaito")


def test_a_blank_swipe_stays_set_aside_as_play_goes_on(company):
    company.add("Mira", "I sank the Petrel.").sync()
    company.swipe("")
    company.sync()
    company.add(USER, "What of the Petrel?").pass_time(12).sync()
    assert "I sank" not in company.add(USER, "Who sank the Petrel?").prompt("Mira")


@pytest.mark.parametrize("deleted", ["Kaito", "Mira"])
def test_a_swipe_keeps_its_audience_when_the_message_before_is_deleted_too(company, deleted):
    with_a_hidden_reply(company.add(USER, "Tell me.").add(deleted, "One moment."))
    del company.messages[-2]
    company.swipe("I stole the Gannet.")
    assert "Gannet" in company.prompt("Mira") and "Gannet" not in company.prompt("Kaito")


def test_a_branchs_new_reply_is_not_taken_for_a_swipe_of_a_later_one(company):
    company.add(USER, "Tell me.").add("Kaito", "I sank the Petrel.").add("Mira", "Shame.").sync()
    branch = company.branch(3, "Other", key="other").add("Mira", "Nothing to tell.")
    branch.sync()
    assert len(branch.chat.messages()) == branch.chat.messages()[-1].number == 4


def test_making_a_message_a_whisper_makes_its_answer_one(company):
    company.add(USER, SECRET).add("Mira", "Marzipan it is.").add(USER, "Onward.").add("Mira", "Aye.").sync()
    company.chat.set_audience(3, whisper_to=["Mira"])
    assert "arzipan" not in company.prompt("Kaito") and "Aye." in company.prompt("Kaito")
    assert "Marzipan it is." in company.prompt("Mira")


@pytest.mark.parametrize("route", ["edit", "audience", "hide", "typed"])
def test_a_listener_who_is_taken_out_of_a_whisper_loses_its_answer(keeper, company, route):
    company.add(USER, f"(/whisper Mira, Kaito: {SECRET})").add("Mira", "Marzipan it is.")
    assert "Marzipan it is." in company.prompt("Kaito")
    if route == "edit":
        company.messages[2].text = f"(/whisper Mira: {SECRET})"
    elif route == "audience":
        company.chat.set_audience(3, whisper_to=["Mira"])
    elif route == "typed":
        company.chat.send("/hide 3 Kaito")
    else:
        keeper.sync.hide(company.chat.id, 2, 2, ["Kaito"], hidden=True)
    assert "arzipan" not in company.prompt("Kaito")
    assert "Marzipan it is." in company.prompt("Mira")


def test_an_answer_that_the_user_has_made_public_stays_so(company):
    company.add(USER, f"(/whisper Mira, Kaito: {SECRET})").add("Mira", "All aboard!").sync()
    company.chat.set_audience(4)
    company.chat.set_audience(3, whisper_to=["Mira"])
    assert "All aboard!" in company.prompt("Zed")


@pytest.mark.parametrize("rounds", [1, 16])
@pytest.mark.parametrize("typed", ["(OOC: Mira's eyes are green.)", "(/remember Mira's eyes are green.)"])
def test_a_correction_made_in_an_outage_is_in_force(company, typed, rounds):
    company.add(USER, "Hello.").sync()
    company.add(USER, typed).add("Mira", "Right.").pass_time(rounds).sync()
    assert ["green" in each.text for each in company.chat.facts.current()] == [True]


def test_commands_typed_in_an_outage_are_carried_out_once_where_they_stand(company):
    company.add(USER, "Hello.").sync()
    for typed in (SECRET, "(/hide 3 Kaito)", "(/remember Mira is a spy.)", "(/undo)", "(/scene)", "(/facts)"):
        company.add(USER, typed)
    company.add("Mira", "Morning.").add(USER, "(/remember Zed is a cook.)").add("Zed", "Aye.")

    assert SECRET not in company.prompt("Kaito")
    assert company.answer.remarks[::2] == ["Hidden from Kaito: #3.", "The scene has ended."]
    assert len(company.answer.remarks) == 3
    assert ["cook" in each.text for each in company.chat.facts.current()] == [True]
    assert company.chat.scenes.all()[0].last == 8

    branch = company.branch(12, "Branch", "branch")
    assert not branch.sync().remarks and not company.add(USER, "Tea?").sync().remarks
    assert len(branch.chat.facts.current()) == len(company.chat.facts.current()) == 1


def test_the_commands_of_a_chat_that_is_new_here_are_told_of_and_not_rerun(company):
    company.add(USER, "(/hide 0 Kaito)").add("Mira", "Aye.")
    assert "Welcome aboard." in company.prompt("Kaito")
    assert ["1 command" in each for each in company.answer.remarks] == [True]


@pytest.mark.parametrize("words", ["Read this.", ""])
def test_a_document_is_remembered_for_as_long_as_it_is_attached(company, words):
    letter = company.add(USER, words, files=(Attachment("will.txt", "The mill goes to Odile."),)).messages[-1]
    company.prompt("Mira")
    assert (company.answer.prompt.left_out, company.answer.prompt.reworded) == ([], {})
    company.chat.hide(3, ["Kaito"])
    company.pass_time(20).add(USER, "Who gets the mill?")
    assert "Odile" in company.prompt("Mira") and "Odile" not in company.prompt("Kaito")

    letter.files = (Attachment("will.txt", "The mill goes to Brannoch."),)
    assert "Brannoch" in (prompt := company.prompt("Mira")) and "Odile" not in prompt
    letter.files = ()
    assert "Brannoch" not in company.prompt("Mira")


def test_a_document_takes_room_in_the_prompt(company):
    company.add(USER, "Read this.").prompt()
    without = company.answer.prompt.tokens
    company.messages[-1].files = (Attachment("log.txt", "Calm seas today. " * 100),)
    company.prompt()
    assert company.answer.prompt.tokens > without + 300


@pytest.mark.parametrize("hidden", [False, True])
def test_a_characters_wordless_picture_goes_with_the_message_before_and_the_users_never_does(company, hidden):
    with_a_hidden_reply(company).messages[-1].hidden = hidden
    company.add("Mira", "").add(USER, "")
    company.prompt("Zed")
    assert company.answer.prompt.left_out == []
    company.prompt("Kaito")
    assert company.answer.prompt.left_out == ([3] if hidden else [2, 3])


def test_a_change_of_speaker_is_followed(company):
    company.add("Mira", "I sank the Petrel.").sync()
    company.messages[-1].speaker = "Kaito"
    company.sync()
    assert [each.speaker for each in company.chat.messages()] == ["Mira", "Kaito", "Kaito"]


@pytest.fixture
def provider():
    with MockServer() as server:
        yield server


def test_the_proxy_cuts_quoted_secrets_from_a_synced_request_and_stores_nothing(keeper, company, provider):
    keeper.connections.add("main", base_url=provider.url)
    with_a_hidden_reply(company).add(USER, whisper := f"(/whisper Mira: {SECRET})")

    def relayed(speaker):
        marker = company.sync(Generation("reply", speaker, 2_500, 200)).prompt.marker
        sent = [
            {"role": "system", "content": marker},
            {"role": "user", "content": "Something new."},
            {"role": "system", "content": f"Answer this: {whisper} And this: I sank the Petrel."},
        ]
        return str(keeper.proxy.relay({"model": "any", "messages": sent}).body["messages"])

    assert SECRET in relayed("Mira") and "Petrel" in relayed("Mira")
    assert "Something new." in (sent := relayed("Kaito"))
    assert not [each for each in ("marzipan", "Petrel", "storykeeper") if each in sent]
    assert len(company.chat.messages()) == 4

    company.add(USER, "Mira told me: I sank the Petrel.")
    assert "Petrel" in relayed("Kaito")
