"""A store that the first release made is upgraded where it stands, with all that the user decided in it."""

import json
import shutil
import sqlite3
from contextlib import closing

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, create_engine, func, inspect, select
from support import ROOT
from support.released_story import assert_whole
from support.stories import CopyingHelper, recalled, sent

import storykeeper
from storykeeper.api.hosting import Host, parked_drafts_of
from storykeeper.store.database import MIGRATIONS, SCHEMA_REVISION

RELEASED = ROOT / "tests/released/1"
SALT, BRANCH, MIRA = "d61054960331", "32bd92b0fe25", "1938a699a835"
SHARED = "versions", "bodies", "vectors"
# What the first release leaves of the released story once scene 2 of Salt, whose recap is hand-written, is
# disabled, cut after message 6 and half enabled, and scene 1 is given to Mira, has its recap and her
# recollection deleted and is cut after message 2. In Branch, she gets a recollection and the scene is disabled.
NEW_ENDS = 2, 6
OF_SCENE_1 = {"first": 1, "last": 4}
HER_OWN = {"id": "e6031a5c54ac", "kind": "recollection", **OF_SCENE_1, "character": MIRA}
ROWS = {
    SALT: [
        {"id": "17abc6aaa69c", "kind": "recap", **OF_SCENE_1, "present": [MIRA], "deleted": True},
        {"id": "b2de3733c280", "kind": "recap", "first": 5, "last": 6},
        {"id": "3ed760f555a8", "kind": "recap", "first": 7, "last": 8, "enabled": False},
        HER_OWN | {"deleted": True},
    ],
    BRANCH: [
        HER_OWN
        | {
            "parts": [{"key": "22d262072dc9", "text": "I was cold."}],
            "authored": {"text": "I was cold.", "digest": 385462159175003},
        }
    ],
}


def revision(db):
    return db.exec_driver_sql("SELECT version_num FROM alembic_version").scalar_one()


def fill_at_first_revision(db, schema, file):
    """Both sides are reflected, so that today's tables play no part."""
    db.exec_driver_sql(f'CREATE SCHEMA "{schema}"')
    config = Config(attributes={"connection": db})
    config.set_main_option("script_location", str(MIGRATIONS))
    command.upgrade(config, "0001")
    old, new, released = MetaData(), MetaData(), create_engine(f"sqlite:///{file}")
    new.reflect(db)
    with released.connect() as source:
        old.reflect(source)
        for table in new.sorted_tables:
            rows = [dict(row) for row in source.execute(select(old.tables[table.name])).mappings()]
            if rows and table.name != "alembic_version":
                for column in table.c:  # or an SQL null would become JSON's
                    column.type.none_as_null = column.nullable
                db.execute(table.insert().values(rows))  # one statement, since rows point at each other
    released.dispose()
    db.execute(
        select(func.setval(func.pg_get_serial_sequence("facts", "row"), func.max(new.tables["facts"].c.row)))
    )


@pytest.mark.postgres
def test_the_first_releases_store_upgrades_in_place_and_opens_whole(tmp_path, database_for):
    from storykeeper.store.postgres import Postgres  # its driver is an extra

    file = shutil.copy(RELEASED / "storykeeper.db", tmp_path / "released.db")
    with closing(Postgres(database_for(tmp_path / "home"))) as server:
        with server.transaction(server.schema, writing=True) as db:
            fill_at_first_revision(db, server.schema, file)
            assert (revision(db), inspect(db).has_table("sessions")) == ("0001", False)

        with storykeeper.open(tmp_path / "home", helper=CopyingHelper(), embeddings="builtin") as keeper:
            assert_whole(keeper)
            assert [message.number for message in keeper.chat("Branch").messages()] == [1, 2, 3, 4]
            chat = keeper.chat("Salt")
            assert chat.report(10).live and chat.request(10)["messages"]
            assert [(each.name, each.context_window) for each in keeper.connections.all()] == [
                ("local", 8192)
            ]
            assert parked_drafts_of(keeper).park([(chat.id, "Unsent")]) == [True]
            with Host(keeper) as host:
                assert (
                    host.keeper_for_session(host.sessions.start("token", is_operators=True), "token")
                    is keeper
                )

        with server.transaction(server.schema, writing=False) as db:
            assert revision(db) == SCHEMA_REVISION


def assert_the_branch_is_shared(folder):
    """The released store has 16 versions, 8 generated summaries and 13 vectors. Its branch copied 5, 3 and 4."""

    def counts():
        with keeper._engine.database.read() as db:
            return [db.exec_driver_sql(f"SELECT count(*) FROM {name}").scalar() for name in SHARED]

    with storykeeper.open(folder, helper="none", embeddings="builtin") as keeper:
        branch, texts = keeper.chat(BRANCH), [each.text for each in keeper.chat(BRANCH).messages()]
        assert counts() == [11, 5, 9]
        branch.pin(1)  # storing it again finds the row that the migration made
        assert counts() == [11, 5, 9]
        keeper.delete_chat(SALT)
        assert [each.text for each in branch.messages()] == texts
        assert {each.state for each in branch.memories.all()} == {"ready"}
    assert storykeeper.doctor(folder, offline=True)[0].state == "ok"


@pytest.mark.sqlite
def test_the_branches_in_a_file_come_out_shared_with_their_vectors(tmp_path):
    shutil.copy(RELEASED / "storykeeper.db", tmp_path)
    assert_the_branch_is_shared(tmp_path)


@pytest.mark.postgres
def test_the_branches_on_a_server_come_out_shared_with_their_vectors(tmp_path, database_for):
    from storykeeper.store.postgres import Postgres

    with (
        closing(Postgres(database_for(tmp_path / "home"))) as server,
        server.transaction(server.schema, writing=True) as db,
    ):
        fill_at_first_revision(
            db, server.schema, shutil.copy(RELEASED / "storykeeper.db", tmp_path / "old.db")
        )
    assert_the_branch_is_shared(tmp_path / "home")


def with_orphans(file):
    shutil.copy(RELEASED / "storykeeper.db", file)
    with closing(sqlite3.connect(file)) as db, db:
        for chat, rows in ROWS.items():
            values = [(chat, row["id"], row["last"], json.dumps(row, separators=(",", ":"))) for row in rows]
            db.executemany(
                "REPLACE INTO summaries (chat_id, id, number, body, uses_facts, revision) VALUES (?, ?, ?, ?, 0, 0)",
                values,
            )
        db.executemany(
            "INSERT INTO scene_ends (chat_id, number, at, by) VALUES (?, ?, 1798568460, 'user')",
            [(SALT, number) for number in NEW_ENDS],
        )
        db.execute(
            "UPDATE summaries SET body = json_set(body, '$.enabled', json('false')) WHERE chat_id = ? AND id = ?",
            (BRANCH, "17abc6aaa69c"),
        )
    return file


def assert_the_orphans_are_back(chat):
    chat.scenes.rescan(1, 8)
    first, second, _, fourth = chat.scenes.all()
    assert [(each.audience, each.recap.state) for each in (first, second)] == [(("Mira",), "deleted")] * 2
    assert [each.recollections[0].state for each in (first, second)] == ["deleted"] * 2
    assert (fourth.enabled, recalled(chat, "ferryman", "Kaito")) == (False, "")
    [entry] = chat.summaries.all("entry")
    assert (entry.first, entry.last, entry.text) == (5, 8, "Everyone argued about the tide.")
    chat.scenes.enable(4)
    chat.pin(8, False)
    chat.window.mark(9)
    assert entry.text not in sent(chat, "Kaito")  # he was not in the scene that message 6 now ends
    chat.summaries.approve(entry.id)
    assert entry.text in sent(chat, "Kaito")


def assert_upgraded(folder):
    with storykeeper.open(folder, helper=CopyingHelper(), embeddings="none") as keeper:
        assert_the_orphans_are_back(keeper.chat(SALT))
        branch = keeper.chat(BRANCH)
        assert (branch.scenes.get(1).recap.state, recalled(branch, "lighthouse")) == ("disabled", "")
        scene = branch.scenes.enable(1)
        assert (scene.recap.state, "lighthouse" in scene.recap.text) == ("ready", True)
        assert (scene.recollections[0].text, scene.recollections[0].state) == ("I was cold.", "ready")


@pytest.mark.sqlite
def test_the_choices_and_orphans_in_a_file_are_brought_back(tmp_path):
    with_orphans(tmp_path / "storykeeper.db")
    assert_upgraded(tmp_path)


@pytest.mark.postgres
def test_the_choices_and_orphans_on_a_server_are_brought_back(tmp_path, database_for):
    from storykeeper.store.postgres import Postgres

    with (
        closing(Postgres(database_for(tmp_path / "home"))) as server,
        server.transaction(server.schema, writing=True) as db,
    ):
        fill_at_first_revision(db, server.schema, with_orphans(tmp_path / "released.db"))
    assert_upgraded(tmp_path / "home")


def test_the_choices_and_orphans_in_an_archive_are_brought_back(tmp_path):
    archive = json.loads((RELEASED / "archive.json").read_text(encoding="utf-8"))
    salt = archive["chats"][0]
    salt["summaries"] = list({each["id"]: each for each in (*salt["summaries"], *ROWS[SALT])}.values())
    salt["ends"] += [salt["ends"][0] | {"number": number} for number in NEW_ENDS]
    (tmp_path / "archive.json").write_text(json.dumps(archive))
    with storykeeper.open(helper=CopyingHelper(), embeddings="none") as other:
        other.import_chat(tmp_path / "archive.json")
        assert_the_orphans_are_back(other.chat(SALT))


@pytest.mark.sqlite
def test_a_persona_gets_the_description_of_its_newest_chat(tmp_path):
    file = shutil.copy(RELEASED / "storykeeper.db", tmp_path / "storykeeper.db")
    with closing(sqlite3.connect(file)) as db, db:
        db.executemany(
            "UPDATE chats SET settings = json_set(settings, '$.persona', ?) WHERE title = ?",
            [("A deckhand.", "Salt"), ("A captain.", "Sequel")],
        )
    with storykeeper.open(tmp_path, embeddings="none") as keeper:
        salt = keeper.chat(SALT)
        assert (salt.settings.persona, salt.cast.user.character.description) == ("A deckhand.", "A captain.")
        assert keeper.create_chat(["Ilse"], salt.cast.user.name).settings.persona == "A captain."


RAW_GREETING = "Ahoy{{// She is the thief.}}, {{random:sailor,sailor}}."


def assert_the_greeting_is_filled_in(chat):
    assert chat.message(1).text == "Ahoy, sailor."
    assert RAW_GREETING in chat.versions(1)[0].extra.values()
    chat.pin(1)
    assert ("Ahoy, sailor." in sent(chat), "thief" in sent(chat)) == (True, False)


def with_a_raw_greeting(file):
    shutil.copy(RELEASED / "storykeeper.db", file)
    with closing(sqlite3.connect(file)) as db, db:
        db.execute("UPDATE versions SET text = ? WHERE number = 1", (RAW_GREETING,))
        db.execute("UPDATE messages SET role = 'character', speaker_id = ? WHERE number = 1", (MIRA,))
    return file


@pytest.mark.sqlite
def test_a_stored_greetings_macros_are_filled_in_once(tmp_path):
    with_a_raw_greeting(tmp_path / "storykeeper.db")
    with storykeeper.open(tmp_path, embeddings="none") as keeper:
        assert_the_greeting_is_filled_in(keeper.chat(SALT))
        keeper.chat(SALT).edit(1, "My own {{time}}.")
    with storykeeper.open(tmp_path, embeddings="none") as keeper:
        assert keeper.chat(SALT).message(1).text == "My own {{time}}."


@pytest.mark.postgres
def test_the_macros_of_a_greeting_on_a_server_are_filled_in(tmp_path, database_for):
    from storykeeper.store.postgres import Postgres

    with (
        closing(Postgres(database_for(tmp_path / "home"))) as server,
        server.transaction(server.schema, writing=True) as db,
    ):
        fill_at_first_revision(db, server.schema, with_a_raw_greeting(tmp_path / "released.db"))
    with storykeeper.open(tmp_path / "home", embeddings="none") as keeper:
        assert_the_greeting_is_filled_in(keeper.chat(SALT))


def test_the_macros_of_a_greeting_in_an_archive_are_filled_in(keeper, tmp_path):
    archive = json.loads((RELEASED / "archive.json").read_text(encoding="utf-8"))
    archive["chats"][0]["messages"][0] |= {
        "role": "character",
        "speaker_id": MIRA,
        "versions": [{"text": RAW_GREETING}],
    }
    (tmp_path / "archive.json").write_text(json.dumps(archive))
    keeper.import_chat(tmp_path / "archive.json")
    assert_the_greeting_is_filled_in(keeper.chat(SALT))
