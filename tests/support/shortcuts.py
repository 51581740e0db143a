"""Work that each of thousands of tests would repeat, and that none of them is about, is done once or not at all.

Each test still has a store, an engine and a server of its own. Programs that a test starts take no shortcut.
"""

import gc
from functools import cache

import httpcore2
import pytest
from alembic import command
from sqlalchemy import event, inspect
from sqlalchemy.util import LRUCache

from storykeeper.store import database, sqlite


@pytest.fixture(scope="session", autouse=True)
def shortcuts():
    gc.freeze()  # the collector need not go through every imported module again and again
    gc.set_threshold(50_000, 20)  # as in the command line and the server
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(command, "upgrade", _replaying_for_new_stores(command.upgrade))
        patch.setitem(database.ENGINE_OPTIONS, "execution_options", {"compiled_cache": _Statements(2_000)})
        patch.setattr(sqlite, "_configure", _without_syncs(sqlite._configure))
        patch.setattr(httpcore2, "default_ssl_context", cache(httpcore2.default_ssl_context))
        yield


def _replaying_for_new_stores(upgrade):
    """The first empty store is migrated by Alembic, and the later ones are sent the same SQL."""
    recorded = {}

    def replay_or_upgrade(config, revision):
        db = config.attributes["connection"]
        if inspect(db).has_table("alembic_version"):
            upgrade(config, revision)
        elif (key := (db.dialect.name, revision)) in recorded:
            for statement, parameters in recorded[key]:
                db.exec_driver_sql(statement, parameters).close()
        else:
            sent = []

            @event.listens_for(db, "before_cursor_execute", named=True)
            def record(statement, parameters, **_):
                sent.append((statement, parameters))

            upgrade(config, revision)
            recorded[key] = list(sent)

    return replay_or_upgrade


class _Statements(LRUCache):
    """Compiled SQL for all engines. SQLAlchemy's keys begin with one engine's own dialect, and these with its name."""

    def get(self, key, default=None):
        return super().get((key[0].name, *key[1:]), default)

    def __setitem__(self, key, compiled):
        super().__setitem__((key[0].name, *key[1:]), compiled)


def _without_syncs(configure):
    """Waiting for the disk guards only against a power cut."""

    def configured(connection, record):
        configure(connection, record)
        connection.execute("PRAGMA synchronous = OFF")

    return configured
