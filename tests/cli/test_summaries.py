import io
import json
import sys
import warnings
from dataclasses import dataclass

import pytest
from support.stories import line, write_json
from support.summarisers import PLACES, copying, talk, talk_daily

from storykeeper.cli import main


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def data(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def run(monkeypatch, capsys):
    """The command line in this process, which spares each command a second of imports."""

    def run(*arguments, typed=""):
        monkeypatch.setattr(sys, "argv", ["storykeeper", *map(str, arguments)])
        monkeypatch.setattr(sys, "stdin", io.StringIO(typed))
        with pytest.raises(SystemExit) as ended, warnings.catch_warnings():
            main()
        return Result(ended.value.code or 0, *capsys.readouterr())

    monkeypatch.setattr("logging.Logger.setLevel", lambda *_: None)  # it would outlast the test
    return run


@pytest.fixture
def paid(keeper, server):
    keeper.connections.add("mock", base_url=server.url, model="scribe")
    server.otherwise = copying
    return server


@pytest.fixture
def log(tmp_path):
    lines = [
        line(
            speaker, f"{opening} the {place} and its {place}{speaker}.", send_date=f"2026-03-0{day}T10:00:00Z"
        )
        for day, place in enumerate(PLACES[:4], 2)
        for speaker, opening in [("Asha", "Later we saw"), ("Mira", "I like"), ("Kaito", "So do I like")]
    ]
    return write_json(tmp_path / "log.jsonl", *lines)


def test_entries_are_written_combined_edited_switched_and_erased(run, solo):
    solo.configure(scenes=False, review=True)
    talk(solo, *PLACES)
    typed = run("summaries", "add", solo.id, "--messages", "1-4", "--json", typed="Piped [bold]in.\n").data
    made = run("summaries", "generate", solo.id, "--newest", "14", "--title", "Coins", "--json").data
    assert (typed["text"], made["first"], made["state"]) == ("Piped [bold]in.", 5, "awaiting approval")
    assert made["id"][:6] in run("health", solo.id).out
    run("summaries", "approve", solo.id, "--all")
    assert "Piped [bold]in." in run("summaries", solo.id).out

    run("summaries", "edit", solo.id, typed["id"], typed="They buried a coin at the harbour. " * 10)
    assert run("summaries", "combine", solo.id, typed["id"], made["id"], "--json").data["last"] == 18
    run("summaries", "edit", solo.id, made["id"][:6], "--title", "Bells")
    assert made["text"] in run("summaries", "show", solo.id, made["id"]).out
    run("summaries", "edit", solo.id, made["id"], "Mine.")
    assert (solo.summaries.get(made["id"]).title, solo.summaries.get(made["id"]).text) == ("Bells", "Mine.")

    assert run("summaries", "disable", solo.id, "--all").out == "Disabled 3 summaries.\n"
    run("summaries", "enable", solo.id, typed["id"])
    assert len(run("summaries", solo.id, "--enabled", "--json").data["summaries"]) == 1
    assert run("summaries", "delete", solo.id, "--all", typed="n\n").code == 1
    assert len(solo.summaries.all()) == 3
    run("summaries", "delete", solo.id, "--all", typed="y\n")
    assert solo.summaries.all() == []


def test_a_log_is_imported_as_a_conversation_and_its_missing_days_are_backfilled(run, log, paid):
    imported = run("import", log, "--mode", "conversation")
    assert "done by scribe" in imported.out and "storykeeper cast" in imported.out and imported.err == ""
    assert "Missing days: 2026-03-02, 2026-03-03, 2026-03-04." in run("summaries", "log").out
    asked = run("summaries", "backfill", "log", typed="y\n")
    assert "about 4 requests to scribe" in asked.err and "Wrote 3 summaries." in asked.out
    assert "4 requests to scribe" in run("prompt", "log").out

    changed = run("settings", "log", "rollover_hour=6")
    assert changed.err == "The days already summarised keep the old hour and time zone.\n"


@pytest.mark.parametrize(
    "command",
    ["prepare", "fix", "summaries generate", "summaries rewrite", "summaries backfill", "scenes rescan"],
)
def test_paid_work_is_asked_about_first(run, keeper, paid, command):
    chat = keeper.create_chat(
        ["Mira"], user="Asha", mode="roleplay" if "scenes" in command else "conversation"
    )
    chat.configure(helper="none")
    talk_daily(chat, "2026-03-02", 3)
    chat.summaries.generate()
    chat.configure(helper=None)
    refused = run(*command.split(), chat.id, typed="n\n")
    assert (refused.code, paid.seen) == (1, []) and "scribe" in refused.err
    assert run(*command.split(), chat.id, "--yes").code == 0 and paid.seen


def test_scenes_are_listed_searched_changed_and_cleared(run, keeper, log, paid):
    run("import", log)
    run("cast", "log", "--knows", "Mira=1", "--knows", "Kaito=1")
    estimated = run("prepare", "log", "--estimate").out
    assert "requests to scribe" in estimated and "That is a guess" in estimated and paid.seen == []
    run("prepare", "log", "--yes")
    chat = keeper.chat("log")
    assert "Mira, Kaito" in run("scenes", "log").out
    assert [scene["number"] for scene in run("scenes", "search", "log", "orchard", "--json").data] == [2]
    assert "I like the orchard" in run("scenes", "show", "log", 2, "--messages").out

    run("scenes", "edit", "log", 1, "They saw the harbour.")
    assert run("scenes", "audience", "log", 2, "Mira", "--json").data["audience"] == ["Mira"]
    assert run("scenes", "audience", "log", 2, "--nobody", "--json").data["audience"] == []
    assert run("scenes", "audience", "log", 2, "--automatic", "--json").data["decided_by"] != "user"
    run("scenes", "disable", "log", 3)
    assert not chat.scenes.get(3).enabled
    run("scenes", "enable", "log", 3)
    run("scenes", "end", "log")
    run("scenes", "reopen", "log", 3)
    assert [(scene.last, scene.enabled) for scene in chat.scenes.all()] == [(3, True), (6, True), (12, True)]

    asked = run("scenes", "delete", "log", 2, typed="y\n")
    assert "orchard" in asked.out and "Remembered by Mira, Kaito" in asked.out
    assert chat.scenes.get(2).recap.state == "deleted"
    assert "recap you wrote" in run("scenes", "rescan", "log", "--messages", "1-12", "--yes").err
    run("scenes", "clear", "log", "--yes")
    assert [scene.recap.text for scene in chat.scenes.all() if scene.recap] == ["They saw the harbour."]


def test_the_report_names_recalled_scenes(run, keeper, paid):
    chat = keeper.create_chat(["Mira"], user="Asha")
    for place in PLACES:
        talk(chat, place, "road", "road")
        chat.scenes.end()
    chat.configure(max_context=1200, memory_budget=600, helper="none")
    chat.prepare()
    chat.add("Asha", "Where is the orchardcoin?")
    assert "Recalled scenes, by their messages: 7-12" in run("prompt", chat.id).out


def test_a_failure_fails_prepare_shows_in_health_and_is_fixed(run, log, paid):
    run("import", log, "--mode", "conversation")
    run("cast", "log", "--confirm")
    paid.otherwise = lambda _: (429, {})
    assert [run(command, "log", "--yes").code for command in ("prepare", "fix")] == [1, 1]
    assert "answered 429" in run("health", "log").out

    paid.otherwise = copying
    assert run("fix", "log", "--yes").out == "Nothing is left to fix.\n"
    run("pause", "log")
    assert run("health", "log", "--json").data["state"] == "paused"
    run("cancel", "log")
    assert run("health", "log").out.startswith("Memory has no problems.")


def test_the_terminal_chat_announces_a_problem_once_and_fixes_it(run, keeper, log, paid):
    run("import", log)
    run("cast", "log", "--confirm")
    played = run("chat", "log", typed="Mira, hello.\n/fix\nn\n/health\nMira, again.\n/fix\ny\n")
    assert played.err.count("has not been prepared") == played.out.count("has not been prepared") == 1
    assert "Fixed 3 scenes." in played.out and keeper.chat("log").upkeep.health() == []


def test_a_new_chat_says_which_model_does_its_memory_work(run, keeper):
    assert "without a model" in run("new", "Mira").out
    keeper.connections.add("keyless", provider="openai", model="dear")
    started = run("new", "Mira")
    assert started.code == 0 and "needs an API key" in started.out
    run("connections", "add", "cheap", "--provider", "ollama", "--model", "small")
    run("connections", "helper", "cheap")
    assert "done by small" in run("new", "Mira").out and "Default helper: cheap" in run("connections").out


def test_templates_are_copied_edited_chosen_and_erased(run, keeper):
    run("templates", "add", "terse", "--summary", "Be terse.")
    run("templates", "edit", "terse", "--combine", "Join them.")
    run("templates", "use", "terse")
    assert "terse (in use)\nSummary: Be terse.\nCombine: Join them." in run("templates").out
    run("templates", "delete", "terse", "--yes")
    assert run("templates", "--json").data["chosen"] == "default"


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("summaries disable Mira", "ids of some summaries or --all"),
        ("summaries show Mira abcdef", "no summary abcdef"),
        ("summaries add Mira", "A summary needs"),
        ("summaries generate Mira --messages x", "Give a message number"),
        ("summaries combine Mira", "two summaries or more"),
        ("summaries rewrite Mira", "no helper model"),
        ("scenes show Mira 3", "no scene 3"),
        ("scenes audience Mira 1", "Give either"),
        ("scenes end Mira 99999999999999999999", "no message"),
        ("scenes nowhere", "no chat nowhere"),
        ("templates use nothing", "no template called"),
    ],
)
def test_a_mistake_is_one_line(run, solo, arguments, cause):
    talk(solo, "harbour")
    result = run(*arguments.split())
    assert (result.code, result.out, result.err.count("\n")) == (1, "", 1) and cause in result.err


def test_who_missed_what_is_listed_and_put_right(run, group):
    group.add("Asha", "*Kaito leaves the room.* I forged it.")
    group.add("Mira", "Quite.")
    assert "Kaito leaves the room." in run("presence", group.id).out
    assert run("presence", "there", group.id, "Kaito", "1-2").out == "Kaito was there for messages 1–2.\n"
    run("presence", "missed", group.id, "Mira", "1")
    run("presence", "reset", group.id, "Kaito", "1")
    listed = run("presence", group.id, "--json").data
    assert [(each["character"], each["first"], each["cause"], each["decided_by"]) for each in listed] == [
        ("Mira", 1, "away", "user"),
        ("Kaito", 1, "away", "wording"),
        ("Kaito", 2, "there", "user"),
    ]


def test_importing_says_how_to_copy_a_chat_that_is_here_and_how_to_give_it_a_card(run, keeper, tmp_path):
    run("import", log := write_json(tmp_path / "log.jsonl", line("Mira", "Ahoy.")))
    again = run("import", log)
    assert ("already here, as “log”" in again.err, "--separate" in again.out) == (True, True)
    offered = run("import", write_json(tmp_path / "card.json", {"name": "Mira", "description": "A sailor."}))
    run(*offered.out.split("run: storykeeper")[-1].split())
    assert keeper.chat("log").cast.get("Mira").character.card.description == "A sailor."
