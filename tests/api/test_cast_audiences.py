"""What `chat.cast` tells a door about audiences agrees with what the engine then does."""

import pytest
from support.stories import ScriptedModel

import storykeeper


@pytest.fixture
def chat():
    with storykeeper.open(model=ScriptedModel()) as keeper:
        yield keeper.create_chat(["Mira", "Kaito", "Wren"], "Asha")


@pytest.mark.parametrize("between", [0, 60])
def test_the_next_replys_audience_is_told_however_long_ago_the_whisper_was(chat, between):
    chat.add("Asha", "I have the key.", whisper_to=["Mira"])
    for _ in range(between):
        chat.add("Wren", "The tide is turning.", hidden_from=[])
    assert not chat.cast.reply_audience("Kaito").is_restricted
    told = chat.cast.reply_audience("Mira")
    assert told.whisper_to == {chat.cast.user.id, chat.cast.get("Mira").id}
    assert chat.reply("Mira").finish().message.audience == told


@pytest.mark.parametrize(
    ("audience", "hearers"),
    [
        ({}, {"Mira", "Kaito", "Wren"}),
        ({"hidden_from": ["Kaito", "Wren"]}, {"Mira", "Wren"}),
        ({"whisper_to": ["Asha"]}, {"Mira", "Wren"}),
        ({"whisper_to": ["Kaito"]}, {"Mira", "Kaito", "Wren"}),
        ({"off_record": True}, set()),
    ],
)
def test_who_may_hear_includes_the_speaker_and_the_narrator(chat, audience, hearers):
    chat.cast.set_narrator("Wren")
    chat.set_audience(chat.add("Mira", "I have the key.").number, **audience)
    said, names = chat.message(1), ("Mira", "Kaito", "Wren")
    assert {name for name in names if chat.cast.may_hear(name, said.audience, said.speaker_id)} == hearers
    assert {name for name in names if 1 not in chat.cast.unknown_to(name)} == hearers
