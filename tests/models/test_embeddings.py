import json
import threading

import pytest
from huggingface_hub.constants import HF_HOME
from support.mock_provider import HANG
from support.processes import cli
from support.stories import CHORES, line, pass_time, push_out_of_the_window, recalled, sent, write_json
from support.summarisers import eventually

import storykeeper
from storykeeper import Lorebook, LoreEntry
from storykeeper.recall import meaning
from storykeeper.recall.meaning import DEADLINE_SECONDS as USUAL_DEADLINE


@pytest.fixture(autouse=True)
def only_embedding_is_due(solo):
    solo.configure(helper="none", scenes=False)


@pytest.fixture
def chat(keeper, solo, server):
    keeper.connections.add("vectors", base_url=server.url, embedding_model="toy", embedding_batch=8)
    solo.configure(embeddings="vectors")
    solo.add("Asha", "I keep a tortoise.")
    for turn in range(19):  # all different, since no text is embedded twice
        solo.add(["Asha", "Mira"][turn % 2], f"{CHORES[turn % len(CHORES)]} {turn}")
    return solo


def test_the_built_in_model_finds_a_paraphrase_and_ignores_a_stranger(solo):
    solo.configure(embeddings="builtin")
    solo.add("Asha", "Shellfish makes my throat close up.")
    pass_time(solo, 30)
    assert recalled(solo, "Is she allergic to seafood?") == ""
    solo.prepare()
    assert solo.upkeep.health() == []
    assert "Shellfish" in recalled(solo, "Is she allergic to seafood?")
    assert recalled(solo, "How do I file my tax return?") == ""


def test_the_built_in_model_leaves_no_telemetry(solo, monkeypatch, tmp_path):
    solo.configure(embeddings="builtin")
    solo.say("The lighthouse is dark.")
    monkeypatch.delenv("ORT_DISABLE_TELEMETRY", raising=False)
    monkeypatch.setenv("HF_HOME", HF_HOME)
    for folder in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(folder, str(tmp_path / "user"))
    (tmp_path / "user").mkdir()
    assert cli("prepare", solo.id, afresh=True).returncode == 0
    assert [each.state for each in solo.memories.all()] == ["ready"]
    assert list((tmp_path / "user").rglob("*onnxruntime*")) == []


def test_the_multilingual_model_finds_a_memory_across_languages(solo, multilingual):
    solo.configure(embeddings=multilingual)
    solo.add("Asha", "मेरी बिल्ली खिड़की पर सोती है।")
    pass_time(solo, 30)
    solo.prepare()
    assert "बिल्ली" in recalled(solo, "Где спит кошка?")


def test_a_model_that_cannot_be_downloaded_leaves_recall_by_words_and_says_so(solo, monkeypatch, tmp_path):
    solo.add("Asha", "I keep a tortoise.")
    solo.configure(embeddings="builtin")
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path / "empty"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    assert "could not be downloaded" in cli("prepare", solo.id).stderr
    found = json.loads(cli("recall", solo.id, "tortoise", "--json").stdout)
    assert "tortoise" in found["text"]
    assert "could not be downloaded" in found["fallbacks"][0]


def test_an_endpoint_gets_batches_within_its_limit_newest_first_and_only_once(chat, server):
    chat.add("Asha", "The newest message.")
    chat.add("Asha", "A private note.", off_record=True)
    assert [(work.job, work.requests, work.paid) for work in chat.upkeep.estimate()] == [
        ("embedding", 3, True)
    ]
    progress = []
    chat.prepare(progress.append)
    chat.prepare()
    chat.branch(21).prepare()
    assert [len(batch) for batch in server.embedded] == [8, 8, 5]
    assert server.embedded[0][0] == "The newest message."
    assert (progress[-1].done, progress[-1].total) == (3, 3)
    assert {memory.state for memory in chat.memories.all()} == {"ready"}
    assert "tortoise" in recalled(chat, "pet")


def test_an_edit_drops_the_old_vector_at_once(chat):
    chat.prepare()
    chat.edit(1, "I keep a diary.")
    assert recalled(chat, "pet") == ""
    assert chat.memories.all()[0].state == "waiting"
    [note] = chat.recall("pet", reader="Mira").fallbacks
    assert note == "Recall went by words alone for 1 passage not yet indexed by meaning."


def test_a_private_note_is_not_said_to_wait_for_a_vector(chat):
    chat.add("Asha", "Note to self: the tortoise is a spy.", off_record=True)
    chat.prepare()
    found = chat.recall("tortoise spy", reader=None)
    assert "a spy" in found.text
    assert not found.fallbacks


def test_two_models_vectors_are_never_compared(keeper, chat, server):
    chat.prepare()
    keeper.connections.add("vectors", base_url=server.url, embedding_model="another")
    found = chat.recall("pet", reader="Mira")
    assert found.messages == []
    assert "words alone" in found.fallbacks[0]
    assert "tortoise" in recalled(chat, "tortoise")
    chat.prepare()
    assert "tortoise" in recalled(chat, "pet")


@pytest.mark.parametrize("trouble", [HANG, (500, {"error": {"message": "on fire"}}), (200, {"data": []})])
def test_a_reply_goes_by_words_when_the_query_cannot_be_embedded(chat, server, model, trouble, monkeypatch):
    monkeypatch.setattr(meaning, "DEADLINE_SECONDS", USUAL_DEADLINE)
    push_out_of_the_window(chat)
    chat.prepare()
    chat.add("Asha", "What about my tortoise?")
    server.answers.append(trouble)
    reply = chat.reply().finish()
    assert "I keep a tortoise" in model.last_prompt
    assert "words alone" in reply.report.fallbacks[0]


def test_a_failed_prepare_keeps_its_work_shows_its_problem_and_resumes(chat, server):
    server.answers += [(200, {"data": [{"index": i, "embedding": [1.0] * 256} for i in range(8)]}), (401, {})]
    chat.prepare()
    assert "API key" in chat.upkeep.health()[0].text
    assert chat.memories.all()[1].state == "embedding unavailable"
    assert chat.upkeep.estimate()[0].requests == 1
    chat.prepare()
    assert chat.upkeep.health() == chat.upkeep.estimate() == []


def test_a_connection_without_embeddings_names_the_choices(keeper, solo):
    keeper.connections.add("claude", provider="anthropic", model="claude")
    with pytest.raises(storykeeper.ModelError, match=r"has no embeddings.*builtin"):
        solo.configure(embeddings="claude")


def test_a_connection_can_borrow_anothers_address_and_key(keeper, solo, server):
    keeper.connections.add("lender", base_url=server.url, api_key="sk-lent")
    keeper.connections.add(
        "claude", provider="anthropic", model="c", embedding_model="toy", embedding_via="lender"
    )
    solo.configure(connection="claude")
    solo.add("Asha", "Hello.")
    solo.prepare()
    assert server.seen[0].headers["authorization"] == "Bearer sk-lent"


def test_lore_is_found_by_meaning(chat):
    chat.lorebooks.add(
        Lorebook(name="Zoo", entries=(LoreEntry(keys=("zoo",), content="A reptile lives long."),))
    )
    chat.add("Asha", "How is my pet?")
    assert "lives long" not in sent(chat)
    chat.prepare()
    assert "lives long" in sent(chat)


def test_no_thread_runs_unless_asked_for(chat):
    chat.prepare()
    chat.reply("Mira").finish()
    assert not [thread for thread in threading.enumerate() if thread.name == "storykeeper-upkeep"]


def test_the_worker_embeds_new_messages_but_pays_nothing_for_imported_history(keeper, server, tmp_path):
    keeper.connections.add("vectors", base_url=server.url, embedding_model="toy")
    path = write_json(tmp_path / "old.jsonl", line("Asha", "Long ago."), line("Mira", "Far away."))
    with storykeeper.open(embeddings="vectors", background=True) as working:
        chat = working.import_chat(path)
        chat.configure(scenes=False)
        chat.add("Asha", "Just now.")
        assert eventually(lambda: chat.upkeep.estimate()[0].requests == 1)
    assert server.embedded == [["Just now."]]


def test_a_hanging_worker_holds_up_no_reply(keeper, server, model):
    keeper.connections.add("vectors", base_url=server.url, embedding_model="toy")
    server.answers.append(HANG)
    with storykeeper.open(model=model, embeddings="vectors", background=True) as working:
        chat = working.create_chat(["Mira"], "Asha")
        chat.add("Asha", "Hello.")
        assert eventually(lambda: server.seen)
        assert chat.reply().finish().message.text == "As you say."
        server.released.set()


def test_every_request_to_a_connection_counts_in_the_chats_usage(chat, server):
    server.answers += [(429, {}), (500, {})]
    server.headers = {"retry-after": "0"}
    chat.prepare()
    chat.prepare()
    assert "tortoise" in recalled(chat, "Which reptile?")
    [used] = chat.upkeep.usage()
    assert (used.model, used.requests) == ("toy", len(server.seen))
    server.answers.append((200, {"data": [{"embedding": [1] * 256}], "usage": {"prompt_tokens": 777}}))
    recalled(chat, "reptile")
    assert chat.upkeep.usage()[0].input_tokens == used.input_tokens + 777 > 777
