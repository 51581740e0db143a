"""What a release has promised: its names, flags and routes, and that what it stored still opens."""

import shutil

import pytest
from support import ROOT, released_state
from support.reference import FILES
from support.released_story import assert_whole
from support.stories import CopyingHelper

import storykeeper

RELEASES = [
    pytest.param(path.parent, id=path.parent.name) for path in ROOT.glob("tests/released/*/archive.json")
]


@pytest.mark.parametrize("name", FILES)
def test_the_public_surface_and_its_reference_pages_are_as_recorded(name):
    """To add to them, run scripts/write-reference. Nothing in the surface may go, or change its meaning."""
    assert FILES[name]().splitlines() == (ROOT / name).read_text(encoding="utf-8").splitlines()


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
        if release.name != "1":
            released_state.assert_whole(keeper)
            released_state.assert_still_synced(keeper)


@pytest.mark.parametrize("release", RELEASES)
def test_a_released_archive_imports_whole(release):
    with storykeeper.open(helper=CopyingHelper(), embeddings="builtin") as keeper:
        keeper.import_chat(release / "archive.json")
        assert_whole(keeper)
        if release.name != "1":
            keeper.import_chat(release / "state.json")
            released_state.assert_whole(keeper)
