import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext

import storykeeper
from storykeeper.store.tables import metadata


def test_the_migrations_build_the_schema_that_the_code_expects(keeper):
    with keeper._engine.database.read() as db:
        assert compare_metadata(MigrationContext.configure(db), metadata) == []


def test_a_database_from_a_newer_release_is_refused(keeper):
    with keeper._engine.database.write() as db:
        db.exec_driver_sql("UPDATE alembic_version SET version_num = '9999'")
    with pytest.raises(storykeeper.StorageError, match="newer Storykeeper"):
        storykeeper.open()


@pytest.mark.sqlite
def test_a_file_that_is_not_a_database_is_named_and_left_alone(tmp_path):
    (tmp_path / "storykeeper.db").write_text("Dear diary, " * 100)
    with pytest.raises(storykeeper.StorageError, match=r"storykeeper\.db"):
        storykeeper.open(tmp_path)
    assert (tmp_path / "storykeeper.db").read_text() == "Dear diary, " * 100


def test_an_endless_number_and_the_word_for_it_are_both_kept(solo):
    entry = storykeeper.LoreEntry(content='To "Infinity\\", NaN.', keys=["sky"], group_weight=float("inf"))
    solo.lorebooks.add(storykeeper.Lorebook(name="Sky", entries=[entry]))
    assert [list(book.entries) for book in solo.lorebooks.all().values()] == [[entry]]


def test_a_closed_keeper_says_so(keeper, solo):
    keeper.close()
    with pytest.raises(storykeeper.StorageError, match="closed"):
        solo.messages()
