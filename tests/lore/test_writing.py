"""Writing, editing and deleting lorebooks."""

import pytest
from support.processes import cli
from support.stories import sent

from storykeeper import Lorebook, LoreEntry, NotFound


def test_a_book_is_written_used_edited_and_deleted_in_the_terminal(keeper, solo):
    cli("lorebooks", "new", "Coast")
    cli("lorebooks", "add", "Coast", "The lamp burns whale oil.", "--key", "lamp")
    cli("lorebooks", "add", "Coast", "It always rains.")
    cli("lorebooks", "use", "Coast", solo.id)
    solo.say("Light the lamp.")
    assert "whale oil" in sent(solo, "Mira")
    cli("lorebooks", "edit", "Coast", "1", "The lamp burns gas.")
    cli("lorebooks", "delete", "Coast", "--entry", "2", "--yes")
    assert [word for word in ("whale", "burns gas", "rains") if word in sent(solo, "Mira")] == ["burns gas"]
    assert "burns gas" in cli("lorebooks", "show", "Coast").stdout
    assert "Coast" in cli("lorebooks").stdout

    assert "used in “Mira”" in cli("lorebooks", "delete", "Coast", typed="y\n").stderr
    assert "burns gas" not in sent(solo, "Mira")
    with pytest.raises(NotFound):
        keeper.lorebook("Coast")


def test_an_edited_book_keeps_its_id_and_is_not_taken_for_what_it_was(keeper):
    first = Lorebook(name="Coast")
    edited = Lorebook(name="Hills", entries=(LoreEntry(content="Sheep."),))
    keeper.edit_lorebook(book_id := keeper.add_lorebook(first), edited)
    other_id = keeper.add_lorebook(first)
    assert keeper.lorebooks() == {book_id: edited, other_id: first}
