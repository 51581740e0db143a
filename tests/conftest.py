import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings
from support.mock_provider import MockServer
from support.stories import ScriptedModel
from support.tavern import Provider, Tavern

import storykeeper

pytest_plugins = ["support.on_postgres", "support.shortcuts"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_xdist_auto_num_workers():
    """One more than there are cores, since tests also wait for servers and browsers."""
    return min((os.cpu_count() or 1) + 1, 4)


def pytest_collection_modifyitems(items):
    """The longest files go first, so that the workers finish together."""
    long = {each.path for each in items if "chromium" in each.fixturenames or "test_any_" in each.path.name}
    items.sort(key=lambda each: each.path not in long)


def needs(variable, what):
    """The value of an environment variable. Without it a test skips, except in CI."""
    if variable not in os.environ:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"set {variable} to {what}")
    return os.environ[variable]


@pytest.fixture(scope="session")
def chromium():
    """The headless shell is the same engine without a browser's own windows, and needs far less CPU."""
    names = "chromium-headless-shell", "chromium", "chromium-browser"
    if not (found := next(filter(None, map(shutil.which, names)), None)):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("put chromium on the PATH to test the web app")
    return found


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path, database_for):
    """No test sees the user's data folder, connections or keys."""
    for name in os.environ:
        if name.endswith("_API_KEY") or (name.startswith("STORYKEEPER_") and "_TEST_" not in name):
            monkeypatch.delenv(name)
    monkeypatch.setenv("STORYKEEPER_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("STORYKEEPER_EMBEDDINGS", "none")
    if url := database_for(tmp_path / "home"):
        monkeypatch.setenv("STORYKEEPER_DATABASE_URL", url)


@pytest.fixture(autouse=True)
def patient_recall(monkeypatch):
    """A busy machine must not turn recall by meaning into recall by words. A test of that sets its own deadline."""
    monkeypatch.setattr("storykeeper.recall.meaning.DEADLINE_SECONDS", 60)


@pytest.fixture
def model():
    return ScriptedModel()


@pytest.fixture
def helper():
    """A test file overrides this to choose who does memory work."""
    return


@pytest.fixture
def keeper(model, helper):
    with storykeeper.open(model=model, helper=helper) as keeper:
        yield keeper


@pytest.fixture
def solo(keeper):
    return keeper.create_chat(["Mira"], user="Asha")


@pytest.fixture
def group(keeper):
    return keeper.create_chat(["Mira", "Kaito"], user="Asha")


@pytest.fixture
def provider():
    """The far side of the proxy, for a keeper with no helper."""
    with storykeeper.open(helper="none") as keeper:
        yield Provider(keeper)


@pytest.fixture
def tavern(provider):
    return Tavern(provider)


@pytest.fixture
def server():
    with MockServer() as server:
        yield server


@pytest.fixture
def data():
    return Path(needs("STORYKEEPER_TEST_DATA", "the folder of public samples"))


@pytest.fixture(scope="session")
def sillytavern():
    return Path(needs("STORYKEEPER_TEST_SILLYTAVERN", "the folder of the sillytavern package from npm"))


@pytest.fixture
def real_model():
    return needs("STORYKEEPER_TEST_MODEL", "the address of a llama.cpp server, ending in /v1")


@pytest.fixture
def gguf():
    return needs("STORYKEEPER_TEST_GGUF", "a GGUF chat model's path once the local extra is installed")


@pytest.fixture
def multilingual():
    needs("STORYKEEPER_TEST_MULTILINGUAL", "1 once the multilingual extra is installed")
    return "multilingual"
