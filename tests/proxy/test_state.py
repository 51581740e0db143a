"""State in what a provider is sent, through a real server."""

import httpx2
import pytest
from support.serving import serving
from support.state_writer import StateWriter
from support.tavern import GROUP, Tavern, play

import storykeeper

MIRA, KAITO = GROUP[:2]


@pytest.fixture
def keeper(server):
    with storykeeper.open(helper=StateWriter()) as keeper:
        keeper.connections.add("provider", base_url=server.url, model="usual")
        yield keeper


@pytest.fixture
def tavern(keeper, server):
    """A group whose front end no longer sends the scene in which Asha got the compass."""

    def answer(_):
        message = {"role": "assistant", "content": f"I have an answer, and it is number {len(server.seen)}."}
        return 200, {"choices": [{"index": 0, "message": message, "finish_reason": "stop"}]}

    def send(body):
        relayed = httpx2.post(f"{url}/v1/chat/completions", json=body | {"stream": False}, timeout=60)
        return relayed.raise_for_status().json()["choices"][0]["message"]["content"]

    server.otherwise = answer
    with serving(keeper) as url:
        tavern = Tavern(send, GROUP, window=12)
        tavern.say("It is mine. NOTE‹Asha has the silver compass›")
        play(tavern, 2)
        end_the_scene(keeper)
        play(tavern, 4)
        yield tavern


def the_chat(keeper):
    [only] = keeper.chats()
    return keeper.chat(only.id)


def end_the_scene(keeper):
    chat = the_chat(keeper)
    chat.scenes.end()
    chat.prepare()


def sent_to(name, tavern, server):
    """Return what the provider was sent before the first turn of the history, and from that turn on."""
    first = tavern.sent[0][-1]
    tavern.reply(name)
    before, found, rest = "\n".join(each["content"] for each in server.seen[-1].body["messages"]).partition(
        first
    )
    assert found
    return before, rest


def test_an_entry_goes_before_the_history_and_a_change_after_it(keeper, tavern, server):
    before, rest = sent_to(MIRA, tavern, server)
    assert "- Asha has the silver compass." in before.partition("<story_state>")[2]
    assert "<latest_state>" not in before + rest

    last_of_the_history = tavern.log[-1][1]
    tavern.say("I lost it at dice. NOTE‹Pim has the silver compass|Asha has›")
    end_the_scene(keeper)
    before, rest = sent_to(MIRA, tavern, server)
    assert "Pim" not in before
    after = rest.partition(last_of_the_history)[2]
    assert "- Pim has the silver compass." in after.partition("<latest_state>")[2]


def test_a_private_entry_reaches_nobody_else(keeper, tavern, server):
    tavern.say(f"(/whisper {MIRA}: NOTE‹Pim has the silver compass|Asha has›)", MIRA)
    play(tavern, 1)
    end_the_scene(keeper)
    the_chat(keeper).state.add("The ferryman is a spy.", known_to=[MIRA])
    play(tavern, 5)
    hers = "".join(sent_to(MIRA, tavern, server))
    assert "- Pim has the silver compass." in hers and "- The ferryman is a spy." in hers
    tavern.reply(KAITO)
    his = str(server.seen[-1].body)
    assert "- Asha has the silver compass." in his and "Pim" not in his and "ferryman" not in his


@pytest.mark.parametrize("speaker", ["Asha", MIRA])
def test_state_that_comes_back_in_a_turn_is_not_stored(keeper, tavern, server, speaker):
    tavern.say("I lost it at dice. NOTE‹Pim has the silver compass|Asha has›")
    end_the_scene(keeper)
    whole = "".join(sent_to(MIRA, tavern, server))
    sections = [
        whole[whole.index(f"<{name}>") : whole.index(f"</{name}>")] + f"</{name}>"
        for name in ("story_state", "latest_state")
    ]
    tavern.log.append((speaker, "\n\n".join([*sections, "The wind is rising."])))
    tavern.say("So it is.")
    assert [each.text for each in the_chat(keeper).messages(limit=2)] == ["The wind is rising.", "So it is."]
