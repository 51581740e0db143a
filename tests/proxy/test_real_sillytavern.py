"""A prose story, played in the real SillyTavern through the proxy, with the context and the model both at 8,192."""

import json
from itertools import pairwise
from types import SimpleNamespace

import pytest
from playwright.sync_api import sync_playwright
from support.mock_provider import chunk
from support.real_tavern import real_tavern
from support.serving import serving
from support.summarisers import settle
from tokenizers import Tokenizer

import storykeeper

WINDOW = 8_192
CORRECTION = "(OOC: Rhys's eyes are green, not grey.)"
CARDS = [
    {
        "ch_name": "Rhys",
        "description": "A disgraced captain of the guard, broad and weary, with grey eyes. " * 12,
    },
    {
        "ch_name": "Vesna",
        "description": "A caravan guide who knows every ford and toll on the Salt Road. " * 12,
    },
]


@pytest.fixture
def table(sillytavern, chromium, server, tmp_path):
    """The provider counts with Llama 3's tokenizer, and refuses what does not fit its window."""
    tokenizer = Tokenizer.from_file(str(sillytavern / "src/tokenizers/llama3.json"))
    table = SimpleNamespace(next_reply="", requests=[], refused=[])

    def answer(body):
        tokens = body["max_tokens"] + sum(
            len(tokenizer.encode(m["content"]).ids) + 4 for m in body["messages"]
        )
        if tokens > WINDOW:
            table.refused.append(tokens)
            return 400, {"error": {"message": "Too much."}}
        table.requests.append(SimpleNamespace(messages=body["messages"], tokens=tokens))
        return [chunk(table.next_reply), chunk(finish="stop")]

    server.otherwise = answer
    with storykeeper.open(embeddings="builtin", background=True) as keeper:
        keeper.connections.add("main", base_url=server.url, context_window=WINDOW)
        with (
            serving(keeper) as url,
            sync_playwright() as playwright,
            playwright.chromium.launch(executable_path=chromium) as browser,
            real_tavern(
                sillytavern, tmp_path, browser, user="Tamsin", address=f"{url}/v1", context=WINDOW
            ) as tavern,
        ):
            table.keeper, table.tavern = keeper, tavern
            yield table


def cached_part(messages):
    """All that comes before this turn's own memory."""
    is_own = (each["content"].endswith("</facts>") for each in messages)
    return messages[: list(is_own).index(True)]


def live(request):
    return {number for first, last in request.report.live for number in range(first, last + 1)}


def text_of(request):
    return "\n".join(each["content"] for each in request.messages)


def test_a_long_story_fits_carries_its_memory_and_keeps_its_prefix(table, data):
    lines = (data / "stories/salt-road/story.jsonl").read_text("utf-8").splitlines()[1:]
    (_, greeting), *story = [(row["name"], row["mes"]) for row in map(json.loads, lines)]
    story[0] = story[0][0], f"{story[0][1]}\n\n{CORRECTION}"
    tavern, keeper, requests = table.tavern, table.keeper, table.requests
    tavern.start_group([CARDS[0] | {"first_mes": greeting}, CARDS[1]])
    for name, text in story:
        if name == "Tamsin":
            tavern.type(text)
        else:
            table.next_reply = text
            tavern.ask(name)
            settle(keeper)  # as it would while the player reads
            [listed] = keeper.chats()
            requests[-1].name, requests[-1].report = name, keeper.chat(listed.id).report()

    chat, last = keeper.chat(listed.id), requests[-20:]
    assert table.refused == []
    assert [(m.speaker, m.text) for m in chat.messages(set_aside=True)] == [
        (name, text.partition("\n\n[OOC Storykeeper")[0]) for name, text in tavern.log[:-1]
    ]
    assert "Saved in this story" in tavern.log[2][1]
    assert all("Rhys's eyes: green" in text_of(each) and "Storykeeper" not in text_of(each) for each in last)
    assert all(each.report.summarised or each.report.nothing_recalled == "nothing earlier" for each in last)
    assert not any(2 in live(each) for each in last[-10:])

    pairs = [pair for name in ("Rhys", "Vesna") for pair in pairwise(r for r in requests if r.name == name)]
    pairs = [(before, after) for before, after in pairs if after in last]
    # Messages leave at a jump, and when a scene closes that the character was not in.
    steady = [(before, after) for before, after in pairs if live(before) <= live(after)]
    jumps = [(b, a) for b, a in pairs if b.report.window_start != a.report.window_start]
    assert len(jumps) <= 0.2 * len(pairs) and len(steady) >= 0.6 * len(pairs)
    for before, after in (pair for pair in pairs if pair not in steady and pair not in jumps):
        missed = (scene for scene in chat.scenes.all() if after.name not in scene.audience)
        assert live(before) - live(after) <= {n for each in missed for n in range(each.first, each.last + 1)}
    for before, after in steady:
        prefix = cached_part(before.messages)
        assert after.messages[: len(prefix)] == prefix

    # Commands, narration and secrets, as SillyTavern really sends them.
    tavern.type("(/facts)")
    paid = len(requests)
    tavern.ask("Vesna")
    assert ("green" in tavern.log[-1][1], len(requests)) == (True, paid)
    tavern.type("/sys A comet crosses the sky over Karsk.")
    tavern.type("(/whisper Vesna: The emerald is sewn into my hem.)")
    for name, table.next_reply in [
        ("Vesna", "Keep that emerald hidden."),
        ("Rhys", "What a night."),
        ("Rhys", "Bed."),
    ]:
        tavern.ask(name)
    assert "emerald" in text_of(requests[-3])
    assert "emerald" not in text_of(requests[-2]) + text_of(requests[-1])
    assert "comet" in chat.recall("comet", reader="Rhys").text
    assert (len(keeper.chats()), keeper.proxy.failure) == (1, "")
