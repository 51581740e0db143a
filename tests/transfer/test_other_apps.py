import gzip
import json
from datetime import UTC, datetime

import pytest
from support.card_files import charx, png
from support.other_apps import AGNAI_CHARACTER, AGNAI_CHAT, BOOKS, CHARACTER_AI, NOVELAI_BOOK, RISU_CHAT
from support.stories import recalled, sent, write_json

import storykeeper


@pytest.fixture
def load(keeper, tmp_path):
    return lambda value, name="file.json", **options: keeper.import_file(
        write_json(tmp_path / name, value), **options
    )


def transcript(chat):
    return [(m.speaker, m.role, m.text) for m in chat.messages() if not m.audience.off_record]


@pytest.mark.parametrize("kind", BOOKS)
def test_a_lorebook_keeps_its_text_keys_and_priorities(load, solo, kind):
    imported = load(BOOKS[kind], into=solo.id)
    assert (imported.warnings, len(imported.item.entries), imported.item.entries[0].order) == ([], 2, 7)
    solo.add("Asha", "Is that a reef in winter?")
    assert ("freezes" in sent(solo), "sings" in sent(solo)) == (False, False)
    solo.add("Asha", "The Harbour, in winter.")
    assert "The harbour freezes." in sent(solo)


def test_what_a_lorebook_loses_is_named(load):
    entry = {"text": "Ice.", "advancedConditions": [{"type": "random"}]}
    assert load(NOVELAI_BOOK | {"entries": [entry]}).warnings == [
        "Not imported: the advanced conditions of entries."
    ]
    unknown = load({"entries": [{"keys": ["ice"], "body": "It freezes."}]})
    assert "No text was found in 1 of the lorebook's 1 entries." in unknown.warnings


def test_an_agnai_characters_persona_is_sent_and_its_description_is_not(keeper, load):
    imported = load(AGNAI_CHARACTER)
    chat = keeper.create_chat([imported.item], "Asha")
    chat.add("Asha", "To the harbour.")
    texts = (
        "fears: eels, praise",
        "At sea.",
        "Mind the rocks.",
        "Ahoy, Asha.",
        "limps",
        "freezes",
        "second try",
    )
    assert [text for text in texts if text not in sent(chat, "Tove")] == ["second try"]
    assert imported.warnings == ["Not imported: its prompt for pictures."]


def test_an_agnai_chat_keeps_its_speakers_and_its_asides_stay_out(load):
    imported = load(AGNAI_CHAT)
    chat = imported.item
    assert transcript(chat) == [
        ("Mira", "character", "Ahoy."),
        ("Asha", "user", "I keep a tortoise."),
        ("Kaito", "character", "So do I."),
    ]
    assert chat.message(1).at == datetime(2026, 3, 1, 10, 0, 5, tzinfo=UTC)
    assert ([each.text for each in chat.versions(4)], chat.message(3).text) == (
        ["Pah.", "So do I."],
        "Back in five.",
    )
    assert imported.warnings == ["Not imported: the chat's scenario (a card can bring one)."]


def test_a_risu_chat_brings_its_note_lore_summaries_and_cut(load):
    imported = load(RISU_CHAT, "Mira_2026-03-01T100005000Z_chat.json")
    chat = imported.item
    assert (chat.title, imported.warnings, transcript(chat)[1]) == (
        "Mira: Chat 1",
        [],
        ("Mira", "character", "How dull."),
    )
    texts = ("Slowly.", "freezes", "A pet was mocked.", "Back in five.")
    assert [text for text in texts if text not in sent(chat)] == ["Back in five."]
    assert (chat.prompt().report.live, "tortoise" in recalled(chat, "tortoise")) == (((4, 4),), True)


def test_speakers_with_no_name_stay_apart_and_the_user_is_told(load):
    turns = [{"role": "char", "data": "Hm.", "saying": who} for who in "aba"]
    imported = load({"type": "risuAllChats", "data": [{"message": turns}]})
    assert [m.speaker for m in imported.item.messages()] == ["Character 1", "Character 2", "Character 1"]
    assert "Rename Character 1, Character 2" in imported.warnings[0]


def test_each_chat_in_a_character_ai_dump_is_a_story_of_its_own_once(keeper, load):
    for is_again in (False, True):
        imported = load(CHARACTER_AI)
        assert [(each.title, each.messages) for each in keeper.chats()] == [("Mira 1", 2), ("Mira 2", 3)]
        assert (imported.recognised, "held 2 chats" in imported.warnings[0]) == (is_again, True)
    assert transcript(imported.item) == [("Mira", "character", "Ahoy."), ("User", "user", "Hello.")]
    assert (recalled(imported.item, "tortoise"), len(keeper.characters.all())) == ("", 2)
    with pytest.raises(storykeeper.InvalidInput, match="holds 2 chats"):
        load(CHARACTER_AI, into=imported.id)


def test_a_character_ai_swipe_that_was_not_chosen_is_no_part_of_the_story(load):
    mira = {"is_human": False, "name": "Mira"}
    turns = [
        {"src": mira, "text": "No.", "is_alternative": True},
        {"src": mira, "text": "Yes."},
        {"src": None, "text": "?"},
    ]
    imported = load({"histories": {"histories": [{"msgs": turns}]}})
    assert transcript(imported.item) == [("Mira", "character", "Yes.")]
    assert imported.warnings == ["Not imported: messages with no sender."]


def test_a_code_that_is_written_with_a_point_keeps_its_meaning(load):
    book = load(
        {"entries": [{"keys": ["a"], "secondary_keys": ["b"], "content": "C.", "selectiveLogic": 2.0}]}
    )
    assert book.item.entries[0].secondary_logic == "none"


CARD = {"name": "Mira", "description": "Où es-tu ?"}
CAUSES = {
    b"\0\0\0\x1cftypavif\0\0\0\0avifmif1\xff\xfe": "a picture with no card",
    b"II*\0\x08\0\0\0\xff": "a picture with no card",
    b"\xff\xd8\xff\xe0\0\x10JFIF": "a picture with no card",
    b"\0\0\0\x18ftypmp42\xff": "a video or a sound",
    b"%PDF-1.7\n\xe2\xe3": "a PDF",
    gzip.compress(b"{}", mtime=0): "Unpack it",
    b"<!DOCTYPE html><style>p {}</style>": "a web page",
    b"Mira: Ahoy.\n\nAsha: Hello.": "plain text",
    bytes(64): "filled with zeros",
    b"\0\0\0\x07\x93\x01\x02\xc8": "neither text",
    png(chara=CARD)[:-40]: "its end is cut off",
    charx(json.dumps(CARD).encode())[:-30]: "archive is cut off",
    json.dumps(CARD, indent=1).encode()[:-2]: "line 3 is not valid JSON: the file is cut off",
    json.dumps(CARD).encode()[:-5]: "the file is cut off",
    '{"name": "Où'.encode()[:-1]: "the file is cut off",
    b'{"savedsettings": {}, "actions": []}': "KoboldAI Lite save. Import it into SillyTavern",
    b'{"type": "marinara_preset", "data": {"name": "Mine", "description": "Hot."}}': "Marinara preset export",
}


@pytest.mark.parametrize(("content", "cause"), CAUSES.items(), ids=CAUSES.values())
def test_a_file_that_cannot_be_imported_gets_its_true_cause(keeper, tmp_path, content, cause):
    (tmp_path / "file.json").write_bytes(content)
    with pytest.raises(storykeeper.InvalidInput, match=cause):
        keeper.import_file(tmp_path / "file.json")
