"""What a release has promised: its names, flags and routes, and that what it stored still opens."""

import shutil

import pytest
from reference import FILES, ROOT
from released_story import SECRET
from support import CopyingHelper, recalled, sent

import storykeeper

RELEASES = [
    pytest.param(path.parent, id=path.parent.name) for path in ROOT.glob("tests/released/*/archive.json")
]


@pytest.mark.parametrize("name", FILES)
def test_the_public_surface_and_its_reference_pages_are_as_recorded(name):
    """To add to them, run tests/reference.py. Nothing in the surface may go, or change its meaning."""
    assert FILES[name]().splitlines() == (ROOT / name).read_text(encoding="utf-8").splitlines()


def assert_whole(keeper):
    chat, sequel = keeper.chat("Salt"), keeper.chat("Sequel")
    assert [message.number for message in chat.messages()] == [1, 2, 3, 4, 6, 7, 8, 9, 10]
    first, _, third = chat.messages()[:3]
    assert (first.at.isoformat(), first.attachments[0].text) == (
        "2026-03-01T09:00:00+00:00",
        "Beware the eels.",
    )
    assert (third.text, third.reasoning) == ("मुझे नक्शा मिल गया। 灯塔很高。", "She should sound pleased.")
    assert [version.text for version in chat.versions(4)] == ["I brought a crowbar.", "I brought a lantern."]
    assert (chat.message(8).pinned, chat.settings.time_zone) == (True, "Asia/Kolkata")

    assert {(fact.subject, fact.value, fact.kind) for fact in sequel.facts.current()} == {
        ("Mira", "green", "fact"),
        ("Kaito", "keep Kaito's lines short", "preference"),
    }
    one, two = chat.scenes.all()
    assert (one.recap.state, [each.character for each in one.recollections]) == ("ready", ["Mira", "Kaito"])
    assert (two.recap.by_hand, two.recap.text) == (True, "Everyone argued about the tide.")
    assert "floods at every new moon" in sent(chat, "Mira")

    assert SECRET in recalled(sequel, "astrolabe", "Mira")
    assert "灯塔" in recalled(sequel, "灯塔", "Kaito")
    assert "astrolabe" not in sent(sequel, "Kaito") + recalled(sequel, "astrolabe", "Kaito")
    assert "ferryman" not in sent(chat, "Mira")
    assert [each for each in chat.upkeep.estimate() if each.paid] == []
    assert {memory.state for memory in chat.memories.all()} == {"ready"}


@pytest.mark.sqlite
@pytest.mark.parametrize("release", RELEASES)
def test_a_released_database_opens_whole(release, tmp_path):
    shutil.copy(release / "storykeeper.db", tmp_path)
    with storykeeper.open(tmp_path, helper=CopyingHelper(), embeddings="builtin") as keeper:
        assert_whole(keeper)
        assert [message.number for message in keeper.chat("Branch").messages()] == [1, 2, 3, 4]
        assert keeper.chat("Salt").report(10).live
        assert keeper.chat("Salt").request(10)["messages"]
        assert [(each.name, each.context_window) for each in keeper.connections.all()] == [("local", 8192)]


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_archive_imports_whole(release):
    with storykeeper.open(helper=CopyingHelper(), embeddings="builtin") as keeper:
        keeper.import_chat(release / "archive.json")
        assert_whole(keeper)
