"""What the web app's forms rely on: changes that are whole, connections that are tried first, and plain words."""

import pytest

from storykeeper import InvalidInput, ModelError, NotFound
from storykeeper.web.kit.labels import relabelled


def test_a_refused_edit_of_a_fact_leaves_its_scope(keeper):
    facts = keeper.create_chat(["Mira"], user="Asha").facts
    fact = facts.add("Mira", "eyes", "green").fact
    with pytest.raises(InvalidInput):
        facts.edit(fact.id, value="", scope="character")
    assert [(each.value, each.scope) for each in facts.current()] == [("green", "story")]
    facts.edit(fact.id, value="grey", scope="character")
    assert [(each.value, each.scope) for each in facts.current()] == [("grey", "character")]


def test_knowledge_is_confirmed_for_all_or_none(keeper):
    chat = keeper.create_chat(["Mira", "Kaito"], user="Asha")
    chat.add("Asha", "Hello.")
    with pytest.raises(InvalidInput):
        chat.cast.confirm_knowledge({"Mira": 2, "Kaito": 99})
    assert chat.cast.get("Mira").knows_from == 1
    chat.cast.confirm_knowledge({"Mira": 2, "Kaito": 2})
    assert [chat.cast.get(name).knows_from for name in ("Mira", "Kaito")] == [2, 2]


def test_defaults_are_set_all_or_none(keeper):
    with pytest.raises(NotFound):
        keeper.connections.set_defaults(helper="none", connection="missing")
    assert keeper.connections.default_helper != "none"


def test_a_key_stays_on_its_server_whether_a_connection_is_tried_or_saved(keeper, server):
    connections = keeper.connections
    connections.add("main", base_url=f"{server.url}/typo", model="bard", api_key="sk-kept")
    connections.try_out("main", base_url=server.url, model="bard")
    assert [each.base_url for each in connections.all()] == [f"{server.url}/typo"]
    connections.add("main", base_url=server.url, model="bard")
    connections.test("main")
    connections.try_out("main", base_url=server.url.replace("127.0.0.1", "localhost"), model="bard")
    sent = [each.headers.get("authorization") for each in server.seen]
    assert sent == ["Bearer sk-kept", "Bearer sk-kept", "Bearer none"]


def test_fix_is_not_offered_for_a_connection_that_is_gone(keeper, server):
    keeper.connections.add("main", base_url=server.url, model="bard")
    chat = keeper.create_chat(["Mira"], user="Asha")
    chat.configure(connection="main")
    chat.add("Asha", "We sail at dawn, and the harbour master is not to know.")
    chat.scenes.end()
    keeper.connections.remove("main")
    assert "no connection called main" in chat.upkeep.announcement()
    assert [each for each in chat.upkeep.health() if each.kind == "failure" and each.fixable] == []


def test_the_app_words_errors_without_commands_patterns_or_field_names(keeper, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    connections = keeper.connections

    def shown(call, *arguments, **more):
        with pytest.raises((InvalidInput, ModelError)) as raised:
            call(*arguments, **more)
        return relabelled(str(raised.value))

    assert shown(connections.add, "my model", provider="ollama") == (
        "“Name”: use 1 to 60 letters, digits, dots and hyphens, with no spaces."
    )
    assert shown(connections.add, "a", provider="ollama", timeout=0) == (
        "“Seconds to wait” should be greater than 0."
    )
    assert shown(connections.try_out, "a", provider="openai", model="m") == (
        "Connection a needs an API key. Give it one."
    )


def test_the_app_says_story_and_memory_model_but_leaves_quotations_alone():
    assert relabelled("This chat has no helper model.") == "This story has no memory model."
    assert relabelled("The helper bard refused “the helper in this chat”.") == (
        "The memory model bard refused “the helper in this chat”."
    )
