"""State over REST."""

import pytest
from support.rest import client_of
from support.state_writer import StateWriter, scene


@pytest.fixture
def helper():
    return StateWriter()


@pytest.fixture
def chat(keeper, group):
    """Kaito has missed that Mira has the compass."""
    scene(group, "Mira: Who keeps it?", "Kaito: I do. NOTE‹Kaito has the compass›")
    scene(group, "Asha: Take it.", "Mira: NOTE‹Mira has the compass|Kaito has›", hidden_from=["Kaito"])
    group.prepare()
    with client_of(keeper) as api:
        yield api.at(f"/chats/{group.id}")


def test_state_is_listed_for_a_reader_and_with_its_history(chat):
    assert chat.each("text", "/state") == ["Mira has the compass."]
    assert chat.each("text", "/state", reader="Kaito", history=True) == ["Kaito has the compass."]
    old, new = chat("GET /state", history=True)["items"]
    assert (old["status"], old["replaced_by"]) == ("replaced", [new["id"]])
    assert (new["sources"], new["quote"], new["known_to"]) == ([4], "Mira has the compass", ["Mira"])
    assert chat("GET /prompt", reader="Kaito")["report"]["state"] == [old["id"]]


def test_an_entry_is_added_changed_pinned_and_deleted(chat):
    added = chat("POST /state", {"text": "The well is dry.", "known_to": ["Kaito"]})
    entry = chat.at(f"/state/{added['id']}")
    assert entry("PATCH ", {"text": "The well is foul."})["known_to"] == ["Kaito"]
    assert entry("PATCH ", {"known_to": None})["known_to"] == ["Mira", "Kaito"]
    assert [entry(f"POST /{verb}")["pinned"] for verb in ("pin", "unpin")] == [True, False]
    assert entry("GET ")["text"] == "The well is foul."
    entry("DELETE ")
    assert entry.refusal("GET ").startswith("404 not_found")


@pytest.mark.parametrize("body", [{"text": " "}, {"knownto": ["Mira"]}, {"known_to": ["Nobody"]}])
def test_a_bad_entry_is_refused(chat, body):
    assert chat.send("POST /state", {"text": "The well is dry."} | body).is_client_error
    assert chat.each("text", "/state") == ["Mira has the compass."]
