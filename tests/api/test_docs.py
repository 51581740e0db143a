import re

import pytest
from support import ROOT
from support.serving import serving

import storykeeper

ADDRESS = "http://127.0.0.1:8765"
PAGES = {page.name: page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]}
EXAMPLES = [
    pytest.param(code, id=name)
    for name, page in PAGES.items()
    for code in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_an_example_runs_and_its_assertions_hold(code, tmp_path, monkeypatch, server):
    assert "assert " in code
    monkeypatch.chdir(tmp_path)
    if ADDRESS not in code:
        exec(code, {})
        return
    with storykeeper.open(helper="none") as keeper, serving(keeper) as url:
        keeper.connections.add("provider", base_url=server.url, model="any")
        exec(code.replace(ADDRESS, url), {})


@pytest.mark.parametrize("name", PAGES)
def test_links_lead_somewhere(name):
    links = re.findall(r"\]\((?!https?:)([^)#]+)", PAGES[name].read_text(encoding="utf-8"))
    assert [link for link in links if not (PAGES[name].parent / link).exists()] == []
