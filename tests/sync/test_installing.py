"""Installing the extension, and who may then call."""

import httpx2
import pytest
from support.serving import serving

from storykeeper import InvalidInput
from storykeeper.sillytavern.installing import install

SERVER = "http://127.0.0.1:8765"


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "tavern/public/scripts/extensions").mkdir(parents=True)
    (tmp_path / "tavern/config.yaml").write_text("ssl:\n  port: 1\nport: 8123 # mine\n")
    return tmp_path / "tavern"


def test_installing_again_replaces_the_files_and_the_origins(keeper, folder):
    first = install(folder, keeper.folder, server=SERVER)
    (first.path / "outdated.js").touch()
    assert first.path == folder / "public/scripts/extensions/third-party/storykeeper"
    assert first.origins == ["http://127.0.0.1:8123", "http://localhost:8123"]

    with serving(keeper) as url:

        def ask(origin):
            answer = httpx2.get(f"{url}/api/v1/chats", headers={"Origin": origin}, trust_env=False)
            return answer.status_code, answer.headers.get("access-control-allow-origin")

        assert ask("http://localhost:8123") == (200, "http://localhost:8123")
        assert ask("http://localhost:8124") == ask("null") == (403, None)
        install(folder, keeper.folder, server="http://box:9000/", origins=["https://Tavern.example:443/"])
        assert ask("https://tavern.example") == (200, "https://tavern.example")
        assert ask("http://localhost:8123") == (403, None)

    assert not (first.path / "outdated.js").exists()
    assert '"http://box:9000"' in (first.path / "address.js").read_text()


def test_a_wrong_folder_or_origin_installs_nothing(keeper, folder, tmp_path):
    with pytest.raises(InvalidInput, match="not SillyTavern's folder"):
        install(tmp_path, keeper.folder, server=SERVER)
    with pytest.raises(InvalidInput, match="not an address"):
        install(folder, keeper.folder, server=SERVER, origins=["*"])
    assert not list(folder.rglob("storykeeper"))
