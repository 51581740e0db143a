"""Files that other people's programs wrote."""

from collections import Counter

import pytest
from support.stories import recalled, sent


@pytest.mark.parametrize(
    ("name", "speakers", "user", "hidden", "versions", "reasoned"),
    [
        (
            "en-narrator-hidden-swipes",
            {"Seraphina": 4, "User": 2, "System": 1, "Note": 1},
            "User",
            [4, 6],
            {1: (2, 0), 3: (2, 1)},
            [3],
        ),
        ("de-swipes-mixed-dates", {"Theo Lindqvist": 3, "Jonas": 2}, "Jonas", [], {1: (2, 0), 3: (3, 1)}, []),
        (
            "zh-branch-reasoning",
            {"林舟": 3, "阿宁": 3, "System": 1},
            "阿宁",
            [6],
            {1: (2, 0), 4: (3, 1)},
            [1, 4, 5],
        ),
        ("zh-group", {"旅人": 1, "系统": 1, "岚": 1}, "旅人", [2], {1: (3, 2), 3: (3, 2)}, []),
        ("zh-no-header", {"旅人": 1, "星野": 1}, "旅人", [], {}, []),
        ("legacy-2023", {"Megumin": 1}, "You", [], {}, []),
    ],
)
def test_a_sample_chat_imports_and_survives_export(
    keeper, data, tmp_path, name, speakers, user, hidden, versions, reasoned
):
    original = keeper.import_chat(data / "samples" / "chats" / f"{name}.jsonl")
    original.export(tmp_path / "again.jsonl")
    again = keeper.import_chat(tmp_path / "again.jsonl", separate=True)
    for chat in (original, again):
        messages = chat.messages()
        swipes = {m.number: (len(chat.versions(m.number)), m.version) for m in messages}
        assert (Counter(m.speaker for m in messages), chat.cast.user.name) == (speakers, user)
        assert [m.number for m in messages if m.archived] == hidden
        assert {number: swipe for number, swipe in swipes.items() if swipe[0] > 1} == versions
        assert [m.number for m in messages if m.reasoning] == reasoned
    assert [(m.text, m.at) for m in again.messages()] == [(m.text, m.at) for m in original.messages()]
    assert again.prompt().messages == original.prompt().messages


@pytest.mark.parametrize(
    ("file", "name", "nickname", "alternates", "entries"),
    [
        ("v1-grumpy-purrsnatch.json", "Grumpy Purrsnatch", "", 0, 0),
        ("v2-only.png", "V2 Test Character", "", 0, 0),
        ("v2-v3-two-chunks.png", "Test Character", "TestChar", 2, 0),
        ("v3-diana.json", "Diana", "Princess D", 2, 1),
        ("v3-with-lorebook.charx", "Lorebook Test Character", "TestChar", 2, 2),
        ("seraphina.png", "Seraphina", "", 0, 4),
    ],
)
def test_a_sample_card_imports_and_plays(keeper, data, file, name, nickname, alternates, entries):
    character = keeper.import_file(data / "samples" / "cards" / file).item
    card = character.card
    assert (card.name, card.nickname, len(card.alternate_greetings)) == (name, nickname, alternates)
    assert len(card.lorebook.entries if card.lorebook else ()) == entries
    assert "{{" not in sent(keeper.create_chat([character], "Asha"), name)


@pytest.mark.parametrize(
    ("file", "entries", "said", "fired"),
    [
        ("lorebooks/eldoria.json", 4, "A glade.", [2, 0, 1, 3]),
        ("lorebooks/eldoria.json", 4, "Eldoria!", [0, 1, 2, 3]),
        ("lorebooks/world-one.json", 1, "A dragon.", [0]),
        ("marinara/arcadia-world-lore.marinara.json", 4, "My ledger.", [2]),
    ],
)
def test_a_sample_lorebook_imports_and_fires(keeper, solo, data, file, entries, said, fired):
    book = keeper.import_file(data / "samples" / file, into=solo.id).item
    solo.add("Asha", said)
    titles = [entry.title or ", ".join(entry.keys) for entry in book.entries]
    assert (len(titles), list(solo.prompt("Mira").report.lore)) == (entries, [titles[i] for i in fired])


def test_a_whole_campaign_is_searchable_at_once_and_its_prompt_fits(keeper, data):
    chat = keeper.import_chat(data / "campaign.jsonl")
    assert chat.messages(limit=1)[0].number == 29_982
    assert "Nestled Nook" in recalled(chat, "Which inn were we staying at in Trostenwald?", "Matt")
    assert chat.prompt("Matt").report.tokens <= 65_000
