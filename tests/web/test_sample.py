"""`serve --sample`, from one start to the next."""

from support.browser import served

import storykeeper


def test_the_sample_is_added_once_and_stays_deleted(tmp_path):
    def titles_after_serving():
        with served(tmp_path, "--sample"), storykeeper.open(tmp_path / "home", embeddings="none") as keeper:
            titles = [each.title for each in keeper.chats()]
            for title in titles:
                keeper.delete_chat(title)
        (tmp_path / "working").rmdir()
        return titles

    assert [titles_after_serving(), titles_after_serving()] == [["The Dark Light"], []]
