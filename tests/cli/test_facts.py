"""The `facts` command, and corrections in the terminal chat."""

import json

import pytest
from support.mock_provider import chunk
from support.processes import cli
from support.stories import sent

GREEN = "(OOC: Mira's eyes are green, not blue.)"


@pytest.fixture
def play(solo, keeper, server):
    keeper.connections.add("mock", base_url=server.url, model="m")
    solo.configure(connection="mock", helper="none")
    server.answers += [[chunk("As you say.", "stop")] for _ in range(3)]

    def typing(*lines):
        result = cli("chat", solo.id, typed="\n".join(lines))
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    return typing


def test_facts_are_added_answered_edited_rescoped_undone_and_deleted(solo):
    added = cli("facts", solo.id, "--add", "Mira: eyes = green != blue").stdout
    [fact] = solo.facts.current()
    short = fact.id[:6]
    assert "Saved in this story. Mira's eyes: green (not blue)." in added
    assert f"{short}  Should “Mira's eyes: green” hold in every story" in added
    assert "every story with Mira" in cli("facts", solo.id, "--answer", f"{short}=every story").stdout

    changes = ["--edit", f"{short}=grey", "--scope", f"{short}=story", "--undo", short]
    [listed] = json.loads(cli("facts", solo.id, *changes, "--all", "--json").stdout)["facts"]
    assert (listed["value"], listed["scope"], listed["status"]) == ("grey", "story", "undone")
    assert "Saved in this story" in cli("facts", solo.id, "--redo", short).stdout
    assert cli("facts", solo.id, "--delete", short).stdout.startswith(f"Erased fact {short}.\nNo facts yet.")


def test_the_full_list_labels_outdated_facts_and_keeps_to_one_characters_view(group):
    group.facts.add("Mira", "eyes", "blue")
    group.add("Asha", "/correct @story Mira: eyes = green", whisper_to="Mira")
    blue, green = cli("facts", group.id, "--all").stdout.splitlines()[1:]
    assert (blue.split()[-4:], green.split()[-3:]) == (
        ["story", "by", "hand", "outdated"],
        ["green", "story", "#1"],
    )
    assert "green" not in cli("facts", group.id, "--all", "--as", "Kaito").stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["--add", "/remembr Mira is 31"], "Start with one of"), (["--add", "x", "--edit", "x"], "NAME=VALUE")],
)
def test_a_mistyped_change_is_one_line_and_adds_no_message(solo, arguments, cause):
    result = cli("facts", solo.id, *arguments)
    assert (result.returncode, result.stderr.count("\n"), solo.messages()) == (1, 1, [])
    assert cause in result.stderr


def test_the_chat_confirms_asks_takes_a_plain_answer_and_undoes(play, server):
    shown = play(GREEN, "yes", "/undo")
    expected = [
        "Saved in this story. Mira's eyes: green (not blue). (/undo)",
        "hold in every story, or just this one?",
        "As you say.",
        "Saved in every story with Mira.",
        "Undone: Mira's eyes: green.",
    ]
    assert sorted(expected, key=shown.index) == expected
    assert len(server.seen) == 1


def test_a_short_second_correction_is_not_mistaken_for_an_answer(solo, play):
    play(GREEN, "OOC: Mira's eyes are grey")
    assert "Mira's eyes: grey" in sent(solo)


def test_a_swipe_straight_after_a_command_rewrites_the_last_reply(solo, play):
    play("Look at me.", "/correct Mira: eyes = green", "/swipe")
    assert "Mira's eyes: green" in json.dumps(solo.request(2))
