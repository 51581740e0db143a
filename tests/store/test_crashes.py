"""A short run of the benchmark that kills Storykeeper at random moments."""

import importlib

import pytest
from support import ROOT

pytestmark = pytest.mark.sqlite


@pytest.fixture
def crashes(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module("crashes")


def test_a_kill_loses_nothing_that_was_acknowledged_and_leaves_nothing_half_done(crashes, tmp_path):
    tally = crashes.run(tmp_path, kills=8, seed=1)
    assert tally.faults == []
    assert len(+tally.acknowledged) == len(crashes.ACTIVITIES) and tally.in_flight.total() >= 4


def test_the_check_sees_a_lost_message_and_half_an_import(crashes, tmp_path):
    with crashes.opened(tmp_path) as keeper:
        story = keeper.create_chat(["Mira"], "Asha", title="story")
        acknowledged = {activity(keeper, "one", tmp_path) for activity in (crashes.adding, crashes.importing)}
        assert crashes.faults(tmp_path, acknowledged) == []
        story.delete(1)
        keeper.chat("one").delete(7)
    assert crashes.faults(tmp_path, acknowledged) == [
        f"message 1 of {story.id} is lost",
        "one is half imported",
    ]
