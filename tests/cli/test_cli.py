import json
import subprocess
import sys

import pytest
from support import ROOT
from support.mock_provider import chunk
from support.processes import cli

EXAMPLES = ROOT / "examples"


def printed(*arguments):
    result = cli(*arguments, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_a_story_is_imported_searched_previewed_and_exported(tmp_path):
    imported = printed("import", EXAMPLES.parent / "src/storykeeper/web/the-dark-light.jsonl")
    chat = imported["id"]
    assert imported["messages"] == printed("list")[0]["messages"] == 52
    assert cli("prepare", chat).stdout == "Memory is ready.\n"
    assert "my brother Devan" in cli("recall", "the dark light", "Devan", "--as", "Mira").stdout
    assert printed("recall", chat[:6], "Devan", "--as", "Kaito")["messages"] == []
    assert "hidden from this character" in cli("why", chat, "Devan", "--as", "Kaito").stdout

    assert (
        printed("settings", chat, "max_context=900", "memory_budget=200", "persona=123")["persona"] == "123"
    )
    assert printed("prompt", chat)["report"]["tokens"] <= 900
    assert "of 900 tokens" in cli("prompt", chat, "--as", "Mira").stdout
    assert "hidden from Kaito" in cli("show", chat).stdout
    assert printed("cast", chat, "--knows", "Kaito=30")[2]["knows_from"] == 30

    assert cli("memories", chat, "--clear", typed="n\n").returncode == 1
    assert printed("memories", chat, "--forget", "1-5", "--yes")["count"] == 10
    assert printed("memories", chat, "--restore", "2-4")["forgotten"] == [1, 5]
    cli("export", chat, tmp_path / "all.json")
    cli("delete", chat, "--yes")
    assert printed("list") == []
    assert printed("import", tmp_path / "all.json")["id"] == chat


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["import", "missing.jsonl"], "Cannot read missing.jsonl"),
        (["recall", "nowhere", "key"], "There is no chat nowhere"),
        (["settings", "Mira", "max_contxt=5"], "Did you mean max_context?"),
        (["settings", "Mira", "samplers=hot"], "written as JSON"),
        (["connections", "add", "x", "--base-url", "localhost"], "expected an address"),
    ],
)
def test_a_failure_is_one_line_and_a_non_zero_exit(solo, arguments, cause):
    result = cli(*arguments)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (1, "", 1)
    assert cause in result.stderr


def test_a_connection_is_added_only_if_it_answers_and_its_removal_names_its_chats(group, server):
    add = ("connections", "add", "mock", "--base-url", server.url, "--model", "m", "--test")
    server.answers.append((404, {"error": {"message": "No such path."}}))
    assert ("No such path" in cli(*add).stderr, printed("connections")["connections"]) == (True, [])
    cli(*add)
    group.configure(connection="mock")
    assert printed("connections", "uses", "mock") == [group.title]
    assert group.title in cli("connections", "remove", "mock").stdout


def test_the_terminal_chat_streams_swipes_edits_and_whispers(group, server):
    cli("connections", "add", "mock", "--base-url", server.url, "--model", "m")
    cli("connections", "key", "mock", typed="sk-piped\n")
    server.answers += [
        [chunk(text, "stop")] for text in ("First [bold]try\x1b[2J.", "Second try.", "Mum's the word.")
    ]
    typed = [
        "Hello, Kaito.",
        "/swipe",
        "/version 1",
        "/edit #1 Hi, Kaito.",
        "/whisper Mira: Psst.",
        "/help",
        "/quit",
    ]
    result = cli("chat", group.id, typed="\n".join(typed))

    assert (result.returncode, result.stderr) == (0, "")
    assert "First [bold]try[2J." in result.stdout
    assert server.seen[0].headers["authorization"] == "Bearer sk-piped"
    assert [(m.speaker, m.text[:5], m.audience.whisper_to is not None) for m in group.messages()] == [
        ("Asha", "Hi, K", False),
        ("Kaito", "First", False),
        ("Asha", "Psst.", True),
        ("Mira", "Mum's", True),
    ]


def test_a_file_goes_with_the_next_message_of_the_story(solo, tmp_path):
    solo.configure(turn_order="picked")
    (letter := tmp_path / "the letter.txt").write_text("Meet me at the pagoda.", "utf-8-sig")
    typed = [f'/attach "{letter}"', "/attach ~nobody.txt", "/remember Mira can read", "Read this.", "Well?"]
    result = cli("chat", solo.id, typed="\n".join(typed))
    assert "There is no file called ~nobody.txt" in result.stderr
    attached = [[each.text for each in message.attachments] for message in solo.messages()]
    assert attached == [[], ["Meet me at the pagoda."], []]


def test_what_was_typed_is_kept_when_no_model_answers(solo):
    result = cli("chat", solo.id, typed="Is anyone there?\n")
    assert (result.returncode, solo.message(1).text) == (1, "Is anyone there?")
    assert "No chat model is set up" in result.stderr


def test_paid_embedding_is_asked_about_first(keeper, solo, server):
    keeper.connections.add("vectors", base_url=server.url, embedding_model="toy")
    solo.configure(embeddings="vectors")
    solo.add("Asha", "Hello.")
    assert "1 request to toy" in cli("prepare", solo.id, typed="n\n").stderr
    assert server.seen == []
    assert printed("prepare", solo.id, "--yes")["done"][0]["requests"] == 1


def test_help_loads_none_of_the_engine():
    check = "import sys, storykeeper.cli; print({'numpy', 'sqlalchemy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"


def test_the_tour_shows_a_memory_by_meaning_and_a_kept_secret(monkeypatch):
    monkeypatch.delenv("STORYKEEPER_EMBEDDINGS")
    shown = subprocess.check_output([sys.executable, "-X", "utf8", EXAMPLES / "tour.py"], encoding="utf-8")
    assert "One mussel" in shown
    assert shown.endswith("Kaito remembers nothing about that.\n")
