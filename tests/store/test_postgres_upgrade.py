"""A PostgreSQL store that the first release made is upgraded where it stands."""

import shutil
from contextlib import closing

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, create_engine, func, inspect, select
from support import ROOT
from support.released_story import assert_whole
from support.stories import CopyingHelper

import storykeeper
from storykeeper.api.hosting import Host, parked_drafts_of
from storykeeper.store.database import MIGRATIONS, SCHEMA_REVISION

pytestmark = pytest.mark.postgres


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


def test_the_first_releases_store_upgrades_in_place_and_opens_whole(tmp_path, database_for):
    from storykeeper.store.postgres import Postgres  # its driver is an extra

    file = shutil.copy(ROOT / "tests/released/1/storykeeper.db", tmp_path / "released.db")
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
