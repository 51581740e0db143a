"""The built-in model: a GGUF file, run in this process."""

import os
import shutil
import sys

import pytest

import storykeeper
from storykeeper import InvalidInput, ModelError
from storykeeper.models import judge


@pytest.fixture
def keeper():
    with storykeeper.open() as keeper:
        yield keeper


def add(keeper, source):
    return keeper.connections.add("local", provider="builtin", model=str(source), context_window=1_200)


def test_it_writes_a_reply_and_is_free_again_after_one_that_is_stopped(keeper, solo, gguf):
    add(keeper, gguf)
    solo.configure(max_reply=24, samplers={"temperature": 0, "unheard_of": 1})
    solo.add("Asha", "What is the capital of France?")
    reply = solo.reply().finish()
    assert "Paris" in reply.message.text
    assert reply.report.usage.input_tokens > 50 and 0 < reply.report.usage.output_tokens <= 25
    assert os.sep not in reply.report.model
    for _ in range(3):
        with solo.regenerate() as again:
            next(again)
        assert again.message.interrupted


def test_it_serves_as_the_helper_and_as_the_decision_model(keeper, group, gguf, monkeypatch):
    for limit in ("SHORTEST_STAGE", "LONGEST_STAGE"):
        monkeypatch.setattr(judge, limit, 600)  # the test machine may be busy
    add(keeper, gguf)
    group.configure(auto_visibility=True, samplers={"temperature": 0})
    group.add("Asha", "Kaito has gone home.")
    group.configure(decision_model="local")
    group.add("Asha", "Are we alone?")
    by_the_decision_model, _ = group.upkeep.decisions()
    assert [0 < verdict.score < 1 for verdict in by_the_decision_model.verdicts] == [True, True]
    assert group.upkeep.usage()[0].requests == 3


def test_a_missing_file_cannot_be_told_from_one_that_is_no_model(keeper, gguf, tmp_path):
    def refusal(folder, make):
        (tmp_path / folder).mkdir()
        make(add(keeper, tmp_path / folder / "model.gguf").model)
        with pytest.raises(ModelError, match="could not be loaded") as failed:
            keeper.connections.test("local")
        return str(failed.value)

    makers = {"missing": str, "folder": os.mkdir, "text": lambda path: shutil.copy(__file__, path)}
    assert len({refusal(*each) for each in makers.items()}) == 1


@pytest.mark.parametrize("source", ["", "notes.txt", "../keys.json", "owner/name:../file", "a\0.gguf"])
def test_only_a_gguf_file_or_a_repository_can_be_named(keeper, source):
    with pytest.raises(InvalidInput, match="gguf file, or a repository"):
        add(keeper, source)


def test_without_the_extra_it_says_what_to_install(keeper, monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "llama_cpp", None)
    add(keeper, tmp_path / "model.gguf")
    with pytest.raises(ModelError, match=r"storykeeper\[local\]"):
        keeper.connections.test("local")


def test_a_repository_is_downloaded_when_first_asked_and_then_found_offline(
    keeper, gguf, monkeypatch, tmp_path
):
    files = ["README.md", "tiny-Q8_0.gguf", "tiny-q4_k_m.gguf", "mmproj-Q4_K_M.gguf"]
    folder, fetched = tmp_path / "hub" / "models--owner--tiny" / "snapshots" / ("0" * 40), []

    def download(_, file):
        folder.mkdir(parents=True)
        (folder / file).symlink_to(gguf)
        fetched.append(file)
        return folder / file

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr("huggingface_hub.list_repo_files", lambda _: files)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", download)
    add(keeper, "owner/tiny")
    assert fetched == []
    keeper.connections.test("local")
    files[:] = ["tiny-Q8_0.gguf"]
    add(keeper, "owner/tiny:Q4_K_M")
    keeper.connections.test("local")
    assert fetched == ["tiny-q4_k_m.gguf"]
    add(keeper, "owner/tiny:Q2")
    with pytest.raises(ModelError, match=r"It has: tiny-Q8_0\.gguf"):
        keeper.connections.test("local")
