"""A front end that lists its messages, and what its prompts then hold."""

import json
import random
from dataclasses import replace

import httpx2
import pytest
from support.serving import serving
from support.syncing import USER, Shown, SyncingFrontEnd

from storykeeper.web.play.numbering import Numbering

KEY = "The brass key is under the third step."
WHERE = "Where is the brass key?"
WHISPER = "(/whisper Mira: The password is marzipan.)"


@pytest.fixture
def alone(keeper):
    return SyncingFrontEnd(keeper, "Mira").add("Mira", "Welcome aboard.")


@pytest.fixture
def company(keeper):
    return (
        SyncingFrontEnd(keeper, "Mira", "Kaito").add("Mira", "Welcome aboard.").add("Kaito", "Mind the rope.")
    )


def texts(front_end):
    return [each.text for each in front_end.chat.messages()]


def test_an_old_detail_is_recalled_within_the_context_and_only_new_texts_are_sent(alone):
    alone.add(USER, KEY).pass_time(30).sync()
    prompt = alone.add(USER, WHERE).prompt()

    assert KEY in alone.answer.prompt.recalled
    assert "Mile 29 passes" in prompt
    assert alone.answer.prompt.first > 20
    assert alone.answer.prompt.tokens + 100 + 200 <= 2_500
    assert alone.texts_sent == 1


def test_an_edit_and_a_deletion_far_back_are_followed_and_nothing_is_erased(alone):
    alone.add(USER, KEY).add("Mira", "The brass key is cursed, they say.").pass_time(30).add(
        USER, WHERE
    ).sync()
    alone.messages[1].text = "The brass key is in the flour barrel."
    deleted = alone.messages.pop(2)
    prompt = alone.prompt()

    assert "flour barrel" in prompt
    assert "third step" not in prompt and "cursed" not in prompt
    assert [each.text for each in alone.chat.versions(2)] == [KEY, "The brass key is in the flour barrel."]

    alone.messages.insert(2, deleted)
    assert "cursed" in alone.prompt()
    assert alone.keeper.sync.numbers(alone.chat.id)[:4] == [1, 2, 3, 4]


def test_a_swipe_is_a_version_with_a_report_of_its_own_and_keeps_its_audience(company):
    company.add(USER, "Tell me something.").prompt()
    company.add("Mira", "I sank the Petrel.").sync()
    company.chat.hide(4, ["Kaito"])

    assert "Petrel" not in company.prompt(kind="swipe")
    company.swipe("I stole the Gannet.")

    assert "Gannet" not in company.prompt("Kaito")
    assert [each.text for each in company.chat.versions(4)] == ["I sank the Petrel.", "I stole the Gannet."]
    assert company.chat.report(4).live == ((1, 3),)


def test_a_swipe_forgets_the_discarded_reply_though_a_message_was_inserted_after_it(alone):
    alone.pass_time(30).add(USER, WHERE).add("Mira", "The brass key is in my boot.").sync()
    alone.messages.insert(3, Shown(USER, "It rained that day."))
    assert "boot" not in alone.prompt(kind="swipe")


def test_a_whisper_and_its_answer_reach_only_its_listener(company):
    company.add(USER, WHISPER).add("Mira", "Marzipan it is.").add(USER, "Onward.")

    assert "arzipan" not in company.prompt("Kaito")
    assert "arzipan" not in company.prompt("Mira", "utility")
    assert company.prompt("Mira").count("arzipan") == 2
    assert company.answer.has_secrets
    assert company.answer.secrets == {2: "Whisper: Mira", 3: "Whisper: Mira"}


def test_a_secret_that_is_erased_here_is_not_sent_and_does_not_come_back(company):
    company.add(USER, WHISPER).add(USER, "Onward.").sync()
    company.chat.delete(3)
    assert "arzipan" not in company.add(USER, "Faster.").prompt("Kaito")
    assert "arzipan" not in " ".join(texts(company))


def test_another_members_reasoning_and_a_tools_result_after_a_secret_are_left_out(company):
    company.add("Mira", "<think>I am the thief.</think>Fine weather.").add(USER, WHISPER)
    company.add("Tools", "Looked up marzipan.", role="note").add(USER, "Onward.")
    prompt = company.prompt("Kaito")
    assert "Fine weather." in prompt
    assert "thief" not in prompt and "arzipan" not in prompt


def test_a_utility_gets_no_memory_and_neither_it_nor_a_draft_leaves_a_report(alone):
    alone.add(USER, KEY).pass_time(30).add(USER, WHERE)
    assert KEY not in alone.prompt(kind="utility")
    assert KEY in alone.prompt(kind="impersonate")
    alone.add("Mira", "No idea.").sync()
    with pytest.raises(Exception, match="no reply"):
        alone.chat.report()


def test_a_correction_holds_and_its_words_go_once_it_is_undone(alone):
    alone.sync()
    assert "<facts>" in alone.add(USER, "I wave. (OOC: Mira's eyes are green, not blue.)").prompt()
    alone.chat.facts.undo()
    prompt = alone.prompt()
    assert "I wave." in prompt and "green" not in prompt


def test_a_hidden_message_is_archived_and_still_remembered(alone):
    alone.add(USER, KEY).add("Mira", "Noted.").add(USER, WHERE).sync()
    alone.messages[1].hidden = True
    assert KEY in alone.prompt()
    assert alone.chat.message(2).archived and alone.texts_sent == 0


@pytest.mark.parametrize("key", ["its own", "Harbour"])  # an older SillyTavern gave a branch its parent's
def test_a_branch_has_its_parents_secrets_and_facts_but_nothing_later(company, key):
    company.sync()
    company.add(USER, "(OOC: Mira's eyes are green, not blue.)").add(USER, "I owe the Guild.").sync()
    company.add(USER, KEY).add(USER, "(OOC: Kaito's hair is red, not black.)").sync()
    company.chat.hide(4, ["Kaito"])
    branch = company.branch(4, "Harbour - Branch", key)
    prompt = branch.add(USER, WHERE).prompt("Kaito")

    assert branch.chat.id != company.chat.id
    assert [each.value for each in branch.chat.facts.current()] == ["green"]
    assert "Guild" not in prompt and "third step" not in prompt
    assert KEY in company.prompt() and len(texts(company)) == 6


def test_a_renamed_chat_and_a_renamed_character_carry_on(alone):
    before = alone.add(USER, KEY).add("Mira", "Noted.").sync().chat
    alone.rename_chat("The Voyage")
    alone.rename_card("Mira", "Miranda")
    for each in alone.messages[::2]:
        each.speaker = "Miranda"

    assert alone.sync().chat == before
    assert alone.chat.title == "The Voyage"
    assert [each.speaker for each in alone.chat.messages()] == ["Miranda", USER, "Miranda"]
    assert len(alone.chat.versions(1)) == 1


def test_two_chats_with_one_greeting_stay_apart(keeper, alone):
    alone.add(USER, "Hello.").add("Mira", KEY).sync()
    other = SyncingFrontEnd(keeper, "Mira", name="Another").add("Mira", "Welcome aboard.").add(USER, "Hello.")
    assert other.sync().chat != alone.chat.id
    assert KEY in texts(alone)


def test_a_chat_that_came_by_another_door_carries_on_as_one_story(keeper):
    known = keeper.create_chat(["Mira"], user=USER)
    front_end = SyncingFrontEnd(keeper, "Mira").add("Mira", "Welcome aboard.").pass_time(3)
    for each in front_end.messages:
        known.add(each.speaker, each.text)

    assert front_end.add(USER, KEY).sync().chat == known.id
    known.add("Mira", "Said through the proxy.")
    front_end.add("Mira", "Said through the proxy.").add(USER, WHERE).sync()
    assert texts(front_end) == [each.text for each in front_end.messages]
    assert len(keeper.chats()) == 1


def test_a_chat_that_was_played_through_the_proxy_carries_on_with_its_corrections(keeper, alone, server):
    keeper.connections.add("main", base_url=server.url)
    alone.pass_time(2).add(USER, "(OOC: Mira's eyes are green, not blue.)")
    request = [
        {"role": "system", "content": f"Write Mira's next reply in a fictional chat between Mira and {USER}."}
    ]
    request += [
        {"role": "user" if m.speaker == USER else "assistant", "content": m.text} for m in alone.messages
    ]
    relayed = keeper.proxy.relay({"model": "bard", "messages": request}, key="unused")
    note = relayed.finish("Green they are.", whole=True)

    prompt = alone.add("Mira", f"Green they are.{note}").add(USER, "Onward.").prompt()

    assert alone.chat.id == relayed.chat_id
    assert "<facts>" in prompt and "Saved" in note
    assert texts(alone)[-2:] == ["Green they are.", "Onward."]
    assert "Saved" not in prompt


def test_a_long_history_waits_for_prepare_and_a_late_speakers_knowledge_is_a_guess(keeper, helper):
    front_end = SyncingFrontEnd(keeper, "Mira", "Kaito").add("Mira", KEY).pass_time(20)
    assert front_end.sync().waits_for_prepare
    assert not front_end.add(USER, WHERE).sync().waits_for_prepare
    assert KEY not in front_end.prompt("Kaito")
    assert KEY in front_end.prompt("Mira")


@pytest.mark.parametrize("seed", range(12))
def test_any_changes_leave_the_story_as_the_front_end_has_it(alone, seed):
    chance, shown, deleted = random.Random(seed), alone.messages, []
    for step in range(40):
        place, text = chance.randrange(len(shown)), chance.choice(["Yes.", f"Line {step}."])
        said = Shown(chance.choice([USER, "Mira"]), text)
        if seed % 2:  # old chats have times only to the minute
            said.id = f"{said.speaker}{step // 8}"
        match chance.choice(["add", "add", "add", "insert", "edit", "delete", "restore", "move", "hide"]):
            case "insert":
                shown.insert(place, said)
            case "edit":
                shown[place] = replace(shown[place], text=text)
            case "delete" if len(shown) > 1:
                deleted.append(shown.pop(place))
            case "restore" if deleted:
                shown.insert(place, deleted.pop())
            case "move":
                shown.insert(chance.randrange(len(shown)), shown.pop(place))
            case "hide":
                shown[place].hidden = not shown[place].hidden
            case _:
                shown.append(said)
        if chance.random() < 0.6:
            alone.sync()
            stored = {each.number: (each.speaker, each.text, each.archived) for each in alone.chat.messages()}
            in_order = [stored.pop(number) for number in alone.keeper.sync.numbers(alone.chat.id)]
            assert (in_order, stored) == ([(each.speaker, each.text, each.hidden) for each in shown], {})


def test_the_route_asks_for_what_it_lacks_and_refuses_bad_input(keeper):
    chat = {
        "key": "k",
        "name": "n",
        "title": "Harbour",
        "user": {"name": USER},
        "characters": [{"name": "Mira"}],
    }
    content = {"role": "user", "speaker": USER, "text": KEY, "at": "2024-05-01T10:00:00Z"}
    with serving(keeper) as url, httpx2.Client(base_url=f"{url}/api/v1", trust_env=False) as client:

        def post(**body):
            return client.post(
                "/sync", content=json.dumps(chat | body), headers={"content-type": "application/json"}
            )

        assert post(messages=[{"id": "1", "hash": "a"}]).json()["needs_content"] == [0]
        assert keeper.chats() == []
        version = post(messages=[{"id": "1", "hash": "a", "content": content}]).json()["version"]
        assert post(messages=[], unchanged=1, version="stale").json()["needs_list"]
        assert post(messages=[], unchanged=1, version=version).json()["version"] == version
        assert post(messages=[], characters=[]).status_code == 422
        assert post(messages=[{"id": "1", "hash": "a", "hiden": True}]).status_code == 422
        asked = {"kind": "reply", "speaker": "Mira", "context": -5, "reply_tokens": 0}
        assert post(messages=[], unchanged=1, version=version, generation=asked).status_code == 422
        [message] = keeper.chat("Harbour").messages()
        assert (message.text, message.at.year) == (KEY, 2024)


def test_the_panel_speaks_in_the_front_ends_numbers(alone):
    alone.add(USER, "One.").add("Mira", "Two.").sync()
    alone.chat.send("/remember Mira hates figs")  # number 4, which the front end lacks
    alone.add(USER, "Three.").sync()
    alone.messages.insert(0, Shown(USER, "Before all."))
    numbering = Numbering(tuple(alone.keeper.sync.numbers(alone.sync().chat)))

    assert [numbering.span(*each) for each in ((2, 5), (4, 4), (6, 6))] == [
        "Messages 2–4",
        "After message 3",
        "Message 0",
    ]
    assert numbering.reworded("Scene 1 (messages 1–4) is stale.") == "Scene 1 (messages 1–3) is stale."
    assert [numbering.stored(each) for each in (0, 4)] == [1, 5]
