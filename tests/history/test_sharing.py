"""Chats share texts and vectors, yet none can change another, and what the last one lets go of is erased."""

import os
import random
import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pytest
from sqlalchemy import select
from support.mock_provider import toy_vector
from support.state_writer import StateWriter
from support.stories import line, recalled, sent, stored_bytes, write_json

import storykeeper
from storykeeper import Lorebook, LoreEntry
from storykeeper.history import lineage
from storykeeper.models.embeddings import normalised, pack
from storykeeper.store import long_writes, pacing, tables

MARK = re.compile(r"zq\d+qz")
FILLER = "The road wound on between the hills, and the rain kept pace with them for most of that day. " * 2


def paragraph(number):
    """One passage, known by a word that no other has."""
    return f"{FILLER}They came to zq{number}qz."


def prose(*numbers):
    return "\n\n".join(map(paragraph, numbers))


def rows(keeper, column):
    with keeper._engine.database.read() as db:
        return list(db.scalars(select(column)))


def embedded(server):
    """The marks of the passages that were sent to be embedded, by model. A query has no filler."""
    requests = (seen.body for seen in server.seen if seen.path.endswith("/embeddings"))
    texts = [(body["model"], text) for body in requests for text in body["input"] if FILLER in text]
    return [(model, mark) for model, text in texts for mark in MARK.findall(text)]


def states(chat):
    return {each.state for each in chat.memories.all()}


@pytest.fixture
def helper():
    return "none"


@pytest.fixture
def chat(keeper, solo, server):
    for name in ("one", "two"):
        keeper.connections.add(name, base_url=server.url, embedding_model=name, embedding_batch=4)
    solo.configure(embeddings="one", scenes=False)
    return solo


def test_no_text_is_embedded_twice_and_the_newest_goes_first(keeper, chat, server, tmp_path):
    for text in (prose(1, 2, 3), prose(4, 5, 6), prose(7, 1, 8)):
        chat.add("Mira", text)
    early = chat.branch(3)
    chat.prepare()
    assert [mark for _, mark in embedded(server)] == [f"zq{n}qz" for n in (8, 1, 7, 6, 5, 4, 3, 2)]
    server.seen.clear()

    chat.edit(2, prose(9, 4, 6))
    chat.prepare()
    chat.choose_version(2, 0)
    chat.memories.forget(1)
    chat.memories.restore(1)
    log = write_json(tmp_path / "log.jsonl", line("Mira", prose(5, 6)), line("Mira", prose(9, 3)))
    (imported := keeper.import_chat(log)).configure(embeddings="one", scenes=False)
    for each in (chat, early, chat.branch(2), imported):
        assert each.upkeep.estimate() == []
        each.prepare()
        assert states(each) == {"ready"}
    assert embedded(server) == [("one", "zq9qz")]


def test_a_lorebook_is_embedded_once_for_all_its_chats(keeper, chat, server):
    book = Lorebook(name="Zoo", entries=(LoreEntry(keys=("zoo",), content="A reptile lives long."),))
    (other := keeper.create_chat(["Mira"], user="Asha")).configure(embeddings="one", scenes=False)
    for each in (chat, other):
        each.lorebooks.add(book)
        each.add("Asha", "How is my pet?")
        each.prepare()
        assert "lives long" in sent(each)
    assert sum("lives long" in text for texts in server.embedded for text in texts) == 1


def test_another_model_or_a_rebuild_in_one_chat_leaves_its_branch_ready(chat, server):
    chat.add("Mira", prose(1, 2))
    chat.prepare()
    branch = chat.branch(1)
    for change in (lambda: chat.configure(embeddings="two"), lambda: chat.configure(embeddings="one")):
        change()
        chat.prepare()
        assert (states(chat), states(branch), branch.upkeep.estimate()) == ({"ready"}, {"ready"}, [])
    assert Counter(model for model, _ in embedded(server)) == {"one": 2, "two": 2}

    server.answers = [(500, {})]
    chat.memories.rebuild()
    assert chat.upkeep.estimate()
    assert (states(branch), branch.upkeep.estimate()) == ({"ready"}, [])
    server.seen.clear()
    chat.memories.rebuild()
    assert embedded(server) == [("one", "zq2qz"), ("one", "zq1qz")]


def test_a_message_with_more_passages_than_a_batch_keeps_what_was_paid_for(chat, server):
    chat.add("Mira", prose(*range(10)))
    server.answers = [
        (200, {"data": [{"index": i, "embedding": toy_vector("a")} for i in range(4)]}),
        (500, {}),
    ]
    chat.prepare()
    assert states(chat) != {"ready"}
    server.seen.clear()
    chat.prepare()
    assert (states(chat), len(embedded(server))) == ({"ready"}, 4)


@pytest.mark.parametrize("helper", [StateWriter()])
def test_recaps_and_state_are_shared_until_the_last_chat_lets_go(keeper, chat, server):
    chat.configure(scenes=True)
    chat.add("Asha", "We met at the mill. NOTE‹Pim has the zeppelin›")
    chat.add("Mira", "So we did.")
    chat.scenes.end()
    chat.prepare()
    stored = rows(keeper, tables.bodies.c.body), rows(keeper, tables.state_vectors.c.vectors)
    branch = chat.branch(2)
    assert all(stored) and branch.upkeep.estimate() == []
    assert (rows(keeper, tables.bodies.c.body), rows(keeper, tables.state_vectors.c.vectors)) == stored

    chat.delete(1)
    assert (chat.state.current(), [each.text for each in branch.state.current()]) == (
        [],
        ["Pim has the zeppelin."],
    )
    assert "zeppelin" in branch.scenes.get(1).recap.text and branch.upkeep.estimate() == []
    keeper.delete_chat(branch.id)
    assert b"zeppelin" not in stored_bytes(keeper) and rows(keeper, tables.state_vectors.c.vectors) == []


@pytest.mark.sqlite
@pytest.mark.parametrize("embeddings", ["none", "large"])
def test_a_branch_costs_under_a_tenth_of_its_chat(keeper, server, tmp_path, embeddings):
    keeper.connections.add("large", base_url=server.url, embedding_model="toy", embedding_batch=200)

    def size():
        with keeper._engine.database.read() as db:
            return db.exec_driver_sql("PRAGMA page_count").scalar_one()

    lines = (line("Mira", prose(*range(8 * n, 8 * n + 8))) for n in range(150))
    empty = size()
    (long := keeper.import_chat(write_json(tmp_path / "log.jsonl", *lines))).configure(embeddings=embeddings)
    long.prepare()
    before = size()
    for _ in range(5):
        long.branch(150)
    assert (size() - before) / 5 < (before - empty) / 10


@pytest.fixture
def long(keeper, chat, tmp_path):
    """A chat that is too long to erase in one transaction, with a fact that reaches other chats."""
    lines = (line("Mira", f"They came to zq{n}qz.") for n in range(1, 301))
    long = keeper.import_chat(write_json(tmp_path / "log.jsonl", *lines), separate=True)
    long.facts.add("Mira", "pet", "a zeppelin", scope="character")
    return long


def marks_stored(keeper):
    return {int(mark[2:-2]) for mark in MARK.findall(stored_bytes(keeper).decode("latin-1"))}


def test_a_long_chat_is_erased_by_the_time_that_deleting_it_returns(keeper, long):
    branch, sequel = long.branch(250), long.sequel()
    keeper.delete_chat(long.id, keep_facts=False)
    assert marks_stored(keeper) == set(range(1, 251)) and len(branch.messages()) == 250
    assert recalled(sequel, "zq7qz") == "" and "zq7qz" in recalled(branch, "zq7qz")
    keeper.delete_chat(branch.id, keep_facts=False)
    assert marks_stored(keeper) == set() and b"zeppelin" not in stored_bytes(keeper)


def test_a_long_deletion_that_is_cut_short_is_finished_at_the_next_opening(keeper, chat, long, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(long_writes, "erase_discarded", lambda _: None)
        keeper.delete_chat(long.id, keep_facts=False)
    assert [each.id for each in keeper.chats()] == [chat.id] and chat.facts.current() == []
    assert marks_stored(keeper)
    storykeeper.open(keeper.folder).close()
    assert marks_stored(keeper) == set()


@pytest.mark.parametrize("helper", [StateWriter()])
def test_a_chat_whose_recap_is_garbled_can_be_deleted(keeper, chat):
    chat.configure(scenes=True)
    chat.add("Asha", "We met at the mill.")
    chat.scenes.end()
    chat.prepare()
    with keeper._engine.database.write() as db:
        assert db.exec_driver_sql("UPDATE bodies SET body = 'garbled'").rowcount
    keeper.delete_chat(chat.id)
    assert rows(keeper, tables.bodies.c.body) == []


@pytest.mark.parametrize(
    "meanwhile",
    [
        lambda chat: chat.add("Kaito", "A newcomer."),
        lambda chat: chat.configure(max_context=9_000),
        lambda chat: chat.hide(5, ["Mira"]),
        lambda chat: chat.delete(5),
    ],
)
def test_a_long_branch_has_what_was_done_to_its_chat_while_it_was_copied(
    keeper, long, monkeypatch, meanwhile
):
    def as_seen(chat):
        said = [(m.number, m.text, m.audience) for m in chat.messages()]
        return said, chat.settings, [m.name for m in chat.cast.all()], [f.value for f in chat.facts.current()]

    def let_the_user_in(db):
        if waiting:
            with pacing.unlocked(db):
                assert len(keeper.chats()) == 2
                waiting.pop()(long)

    waiting = [meanwhile]
    with monkeypatch.context() as patch:
        patch.setattr(lineage, "_COPIED_AT_ONCE", 100)
        patch.setattr(pacing, "give_way", let_the_user_in)
        branch = long.branch(250)
    assert not waiting and as_seen(branch) == as_seen(long.branch(250))
    assert len(rows(keeper, tables.chats.c.id)) == len(keeper.chats()) == 4
    assert (5 in marks_stored(keeper)) == (len(branch.messages()) == 250)


@dataclass(frozen=True)
class Plain:
    """A message in the plain model, where every chat has its own copy."""

    versions: tuple[str, ...]
    active: int = 0
    forgotten: bool = False

    @property
    def text(self):
        return self.versions[self.active]


class Game:
    """Does random things to some chats, and the same to a dictionary for each."""

    def __init__(self, keeper, chat, seed):
        self.keeper, self.chance, self.marks = keeper, random.Random(seed), 0
        self.chats = {chat.id: {}}

    def text(self):
        """Mostly new paragraphs, and some that have been written before."""
        self.marks += 2
        return prose(self.marks - 1, self.chance.randint(1, self.marks), self.marks)

    def play(self):
        chat = self.keeper.chat(self.chance.choice(list(self.chats)))
        plain = self.chats[chat.id]
        moves = [
            self.add,
            self.edit,
            self.swipe,
            self.delete,
            self.delete_version,
            self.forget,
            self.branch,
        ] * 2
        move = (
            self.chance.choice([*moves, self.delete_chat, self.embed, self.embed, self.rebuild])
            if plain
            else self.add
        )
        move(chat, plain, self.chance.choice(list(plain) or [0]))

    def add(self, chat, plain, _):
        text = self.text()
        plain[chat.add("Mira", text).number] = Plain((text,))

    def edit(self, chat, plain, number):
        """Half the time to what it says, or once said, in some chat, which makes the same version again."""
        known = [text for each in self.chats.values() if number in each for text in each[number].versions]
        old, text = plain[number], self.chance.choice([self.text(), self.chance.choice(known)])
        chat.edit(number, text)
        if text != old.text:
            plain[number] = replace(old, versions=(*old.versions, text), active=len(old.versions))

    def swipe(self, chat, plain, number):
        chat.choose_version(number, index := self.chance.randrange(len(plain[number].versions)))
        plain[number] = replace(plain[number], active=index)

    def delete(self, chat, plain, number):
        chat.delete(number)
        del plain[number]

    def delete_version(self, chat, plain, number):
        if len((old := plain[number]).versions) > 1:
            chat.delete_version(number, index := self.chance.randrange(len(old.versions)))
            active = max(0, old.active - (index <= old.active))
            plain[number] = replace(
                old, versions=old.versions[:index] + old.versions[index + 1 :], active=active
            )

    def forget(self, chat, plain, number):
        (chat.memories.restore if plain[number].forgotten else chat.memories.forget)(number)
        plain[number] = replace(plain[number], forgotten=not plain[number].forgotten)

    def branch(self, chat, plain, number):
        if len(self.chats) < 4:
            number = self.chance.choice([number, max(plain)])
            self.chats[chat.branch(number).id] = {n: each for n, each in plain.items() if n <= number}

    def delete_chat(self, chat, *_):
        if len(self.chats) > 1:
            self.keeper.delete_chat(chat.id)
            del self.chats[chat.id]

    def embed(self, chat, *_):
        chat.configure(embeddings=self.chance.choice(["one", "one", "two"]))
        chat.prepare()
        assert states(chat) <= {"ready"}

    def rebuild(self, chat, plain, _):
        chat.memories.rebuild()
        plain.update({number: replace(each, forgotten=False) for number, each in plain.items()})

    def check(self):
        for chat_id, plain in self.chats.items():
            chat = self.keeper.chat(chat_id)
            assert plain == {
                m.number: Plain(tuple(v.text for v in chat.versions(m.number)), m.version, m.forgotten)
                for m in chat.messages()
            }
            self.check_the_index(chat, plain)
        held = [text for plain in self.chats.values() for each in plain.values() for text in each.versions]
        assert marks_stored(self.keeper) == {int(mark[2:-2]) for mark in MARK.findall(" ".join(held))}
        paragraphs = {each for text in held for each in text.split("\n\n")}
        assert set(rows(self.keeper, tables.vectors.c.vector)) <= set(map(vector_of, paragraphs))

    def check_the_index(self, chat, plain):
        """The index that was patched at each step has the right passages, and each vector is its passage's."""
        index = self.keeper._engine.load_story(chat.id).story[-1].index
        found = index.passages
        texts = [
            plain[n].text[a:b].strip()
            for n, a, b in zip(found["number"], found["start"], found["end"], strict=True)
        ]
        assert texts == [
            text for each in plain.values() if not each.forgotten for text in each.text.split("\n\n")
        ]
        for row in np.flatnonzero(found["embedded"]):
            assert index.vectors[found["slot"][row]].tobytes() == vector_of(texts[row])


def vector_of(text):
    return pack(normalised([toy_vector(text)])[0])


@pytest.mark.parametrize("seed", range(int(os.environ.get("STORYKEEPER_TEST_STORIES", 2))))
def test_any_branches_edits_and_deletions_agree_with_chats_that_share_nothing(keeper, chat, seed):
    game = Game(keeper, chat, seed)
    for _ in range(60):
        game.play()
        game.check()
    assert storykeeper.doctor(offline=True)[0].state == "ok"
    for chat_id, plain in game.chats.items():
        for each in plain.values():
            mark = MARK.findall(each.text)[0]
            assert each.forgotten or mark in recalled(keeper.chat(chat_id), mark)
        keeper.delete_chat(chat_id)
    for column in (tables.versions.c.id, tables.passages.c.terms, tables.vectors.c.vector):
        assert rows(keeper, column) == []
