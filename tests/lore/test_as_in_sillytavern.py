"""The same books and chats are put to Storykeeper and to the real SillyTavern, as it is shipped."""

import pytest
from playwright.sync_api import sync_playwright
from support.lore_cases import CASES
from support.real_tavern import real_tavern
from support.stories import write_json

from storykeeper import Card

DESCRIPTION = "A harbour pilot."
PLAY = """async ([cases, description]) => {
    const tavern = SillyTavern.getContext(), lore = await import("/scripts/world-info.js");
    const body = JSON.stringify({ ch_name: "Mira", description });
    await fetch("/api/characters/create", { method: "POST", headers: tavern.getRequestHeaders(), body });
    await tavern.getCharacters();
    await tavern.selectCharacterById(SillyTavern.getContext().characters.findIndex(c => c.name === "Mira"));
    lore.selected_world_info.push("case");
    const results = {};
    for (const [name, { world, said, trigger }] of Object.entries(cases)) {
        lore.worldInfoCache.set("case", world);
        delete SillyTavern.getContext().chatMetadata.timedWorldInfo;
        const lines = said.map((text, place) => `${place % 2 ? "Mira" : "Asha"}: ${text}`);
        results[name] = [];
        for (let length = 1; length <= lines.length; length += 2) {
            const scanned = { trigger, characterDescription: description };
            const found = await lore.checkWorldInfo(lines.slice(0, length).reverse(), 8000, false, scanned);
            results[name].push([...found.allActivatedEntries].map(entry => entry.comment).sort().join(" "));
        }
    }
    return results;
}"""


@pytest.mark.parametrize("name", CASES)
def test_storykeeper_calls_up_these_entries(keeper, tmp_path, name):
    case, fired = CASES[name], []
    chat = keeper.create_chat(
        [keeper.characters.add(Card(name="Mira", description=DESCRIPTION))], user="Asha"
    )
    keeper.import_file(write_json(tmp_path / "book.json", case.world), into=chat.id)
    for place, text in enumerate(case.said):
        chat.add("Mira" if place % 2 else "Asha", text)
        if not place % 2:
            asked = chat.draft() if case.trigger == "impersonate" else chat.prompt("Mira")
            fired.append(" ".join(sorted(asked.report.lore)))
    assert fired == case.fired


def test_the_real_sillytavern_calls_up_the_same(sillytavern, chromium, server, tmp_path):
    cases = {name: {"world": c.world, "said": c.said, "trigger": c.trigger} for name, c in CASES.items()}
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as browser,
        real_tavern(sillytavern, tmp_path, browser, user="Asha", address=server.url, context=8_000) as tavern,
    ):
        fired = tavern.page.evaluate(PLAY, [cases, DESCRIPTION])
    assert fired == {name: case.fired for name, case in CASES.items()}
