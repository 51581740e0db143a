"""`pytest --postgres`: the same tests on the server at STORYKEEPER_TEST_POSTGRES, a schema for each data folder.

Tests marked `sqlite` are left out of that run, and those marked `postgres` out of any other.
"""

import os
import secrets

import pytest
from sqlalchemy import create_engine, make_url

from storykeeper.store.opening import storage_at
from storykeeper.story.text import fingerprint

# These files and folders never open a store, spend their time outside it, or run programs that name folders.
_LEFT_OUT = {
    "proxy/test_aligning",
    "transfer/test_any_input",
    "models/test_builtin_model",
    "summaries/test_conditions",
    "api/test_docs",
    "cli/test_facts",
    "facts/test_stories",
    "transfer/test_limits",
    "proxy/test_any_group_play",
    "proxy/test_any_play",
    "transfer/test_public_data",
    "proxy/test_real_sillytavern",
    "sync/test_real_extension",
    "facts/test_spotting",
    "cli/test_summaries",
    "lore/test_as_in_sillytavern",
    "web",
}


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="run on the server at STORYKEEPER_TEST_POSTGRES")


def pytest_collection_modifyitems(config, items):
    def is_wanted(item):
        if not config.option.postgres:
            return not item.get_closest_marker("postgres")
        name = f"{item.path.parent.name}/{item.path.stem}"
        by_name = any(item.path.name in argument for argument in config.args)
        return not item.get_closest_marker("sqlite") and (
            by_name or _LEFT_OUT.isdisjoint([name, item.path.parent.name])
        )

    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


@pytest.fixture(scope="session", autouse=True)
def database_for(request):
    """Gives the address that stands in for a data folder, or None on SQLite."""
    if not request.config.option.postgres:
        yield lambda folder: None
        return
    if "STORYKEEPER_TEST_POSTGRES" not in os.environ:
        pytest.exit("Set STORYKEEPER_TEST_POSTGRES to a server's URL, or run scripts/test-postgres.")
    url = make_url(os.environ["STORYKEEPER_TEST_POSTGRES"]).set(drivername="postgresql+psycopg")
    name, server = (
        f"storykeeper_test_{secrets.token_hex(4)}",
        create_engine(url, isolation_level="AUTOCOMMIT"),
    )

    def address(folder):
        own = url.set(database=name).update_query_dict({"schema": f"t{fingerprint(str(folder))}"})
        return own.render_as_string(hide_password=False)

    def in_place_of(folder, given):
        folder.mkdir(parents=True, exist_ok=True)  # tests keep their own files there
        return storage_at(folder, address(folder) if not given or name in given else given)

    with server.connect() as db, pytest.MonkeyPatch.context() as patch:
        db.exec_driver_sql(f"CREATE DATABASE {name}")
        patch.setattr("storykeeper.home.storage_at", in_place_of)
        yield address
        db.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    server.dispose()
