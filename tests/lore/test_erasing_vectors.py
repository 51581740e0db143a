"""An entry's vector goes with the last entry that has its text."""

import pytest
from sqlalchemy import select

from storykeeper import Card, Lorebook, LoreEntry
from storykeeper.recall import job
from storykeeper.store import tables

REPTILE = LoreEntry(keys=("zoo",), content="@@depth 1\nA reptile lives long.")
BIRD = LoreEntry(keys=("sky",), content="A bird flies far.")
ZOO = Lorebook(name="Zoo", entries=(REPTILE, BIRD))


def vectors(keeper):
    with keeper._engine.database.read() as db:
        return len(set(db.scalars(select(tables.lore_vectors.c.fingerprint))))


@pytest.fixture
def helper():
    return "none"


@pytest.fixture
def chat(keeper, solo, server):
    keeper.connections.add("one", base_url=server.url, embedding_model="one")
    solo.configure(embeddings="one", scenes=False)
    solo.add("Asha", "How is my pet?")
    return solo


def test_they_go_with_their_book_from_branches_and_from_chats_that_once_used_it(keeper, chat):
    chat.lorebooks.add(ZOO)
    chat.prepare()
    chat.branch(1).lorebooks.remove("Zoo")
    assert vectors(keeper) == 2
    keeper.delete_lorebook("Zoo")
    assert vectors(keeper) == 0


def test_an_edit_erases_those_of_the_texts_that_it_takes_away_and_no_other(keeper, chat):
    chat.lorebooks.add(ZOO)
    chat.prepare()
    keeper.edit_lorebook(
        "Zoo", Lorebook(name="Zoo", entries=(REPTILE.model_copy(update={"enabled": False}),))
    )
    assert vectors(keeper) == 1
    keeper.edit_lorebook("Zoo", Lorebook(name="Zoo", entries=(REPTILE,)))
    assert chat.upkeep.estimate() == []


def test_a_card_that_has_the_same_entry_keeps_it_until_it_is_edited_or_deleted(keeper, chat):
    keeper.characters.set_card("Mira", Card(name="Mira", lorebook=ZOO))
    chat.lorebooks.add(ZOO)
    chat.prepare()
    keeper.delete_lorebook("Zoo")
    assert vectors(keeper) == 2
    keeper.characters.set_card("Mira", Card(name="Mira", lorebook=ZOO.replacing(BIRD, None)))
    assert vectors(keeper) == 1
    keeper.characters.delete("Mira")
    assert vectors(keeper) == 0


def test_a_book_that_is_deleted_while_it_is_being_embedded_gets_none(keeper, chat, monkeypatch):
    chat.prepare()
    chat.lorebooks.add(ZOO)
    monkeypatch.setattr(job, "get_ready", lambda *_: keeper.delete_lorebook("Zoo"))
    chat.prepare()
    assert vectors(keeper) == 0
