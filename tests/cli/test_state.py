"""The `state` command, and state in the terminal chat."""

import json

import pytest
from support.processes import cli
from support.state_writer import StateWriter, scene, texts

from storykeeper.cli import output


@pytest.fixture
def helper():
    return StateWriter()


@pytest.fixture
def story(group):
    """Kaito has missed that Mira has the compass."""
    scene(group, "Mira: Who keeps it?", "Kaito: I do. NOTE‹Kaito has the compass›")
    scene(group, "Asha: Take it.", "Mira: NOTE‹Mira has the compass|Kaito has›", hidden_from=["Kaito"])
    group.prepare()
    return group


@pytest.fixture(autouse=True)
def wide(monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")


def rows(printed):
    return [" ".join(line.split()) for line in printed.splitlines()]


def test_state_is_listed_for_a_reader_and_with_its_history(story):
    old, new = (each.id[:6] for each in story.state.history())
    assert rows(cli("state", story.id, "--all").stdout)[1:] == [
        f"{new} Mira Mira has the compass. #4 known to Mira",
        f"{old} Kaito Kaito has the compass. #2 replaced by {new}",
    ]
    [believed] = json.loads(cli("state", story.id, "--as", "Kaito", "--json").stdout)
    assert (believed["text"], believed["sources"]) == ("Kaito has the compass.", [2])


def test_a_very_long_list_has_a_line_for_each_row_and_tabs_between_its_cells(monkeypatch, capsys):
    monkeypatch.setattr(output, "_MOST_LAID_OUT", 1)
    output.table(["Id", "Text"], [(1, "Two\nlines\x1b."), (2, None)])
    assert capsys.readouterr().out == "Id\tText\n1\tTwo lines.\n2\t\n"


def test_entries_are_added_edited_pinned_and_deleted(story):
    old, new = (each.id[:6] for each in story.state.history())
    cli("state", story.id, "--add", "The well is dry.", "--known-to", "Kaito", "--about", "The well")
    well = story.state.current()[-1]
    assert (well.text, well.about, well.known_to) == ("The well is dry.", "The well", ["Kaito"])

    said = cli("state", story.id, "--edit", f"{well.id}=Depth = 0.", "--pin", old, "--delete", new).stdout
    assert f"Erased entry {new}." in said
    assert [(each.text, each.pinned, each.known_to) for each in story.state.current()] == [
        ("Kaito has the compass.", True, ["Mira", "Kaito"]),
        ("Depth = 0.", False, ["Kaito"]),
    ]
    cli("state", story.id, "--unpin", old)
    assert not story.state.get(old).pinned


@pytest.mark.parametrize(
    ("mistake", "told"),
    [(["--pin", "nonesuch"], "no state entry nonesuch"), (["--known-to", "Nobody"], "Nobody")],
)
def test_a_mistake_changes_nothing(story, mistake, told):
    refused = cli("state", story.id, "--add", "The well is dry.", *mistake)
    assert refused.returncode == 1 and told in refused.stderr
    assert texts(story.state.current()) == ["Mira has the compass."]


def test_the_terminal_chat_lists_and_changes_state(story, keeper, server):
    keeper.connections.add("mock", base_url=server.url, model="m")
    story.configure(connection="mock", helper="none")
    old, new = (each.id[:6] for each in story.state.history())
    typed = [
        "/state Kaito",
        "/entry add The bridge is down.",
        "/entry tell Mira = The well is dry.",
        f"/entry edit {old} Kaito keeps the compass.",
        f"/entry delete {new}",
        f"/entry pin {old}",
        "/entry tell Mira a secret",
    ]
    played = cli("chat", story.id, typed="\n".join(typed))
    assert f"{old} Kaito Kaito has the compass. #2" in rows(played.stdout)
    assert "tell NAMES = TEXT" in played.stderr and len(story.messages()) == 4
    assert [(each.text, each.pinned, each.known_to) for each in story.state.current()] == [
        ("Kaito keeps the compass.", True, ["Mira", "Kaito"]),
        ("The bridge is down.", False, ["Mira", "Kaito"]),
        ("The well is dry.", False, ["Mira"]),
    ]
