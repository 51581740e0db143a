import base64
import io
import json

import pytest
from PIL import Image, PngImagePlugin
from support.card_files import charx, png
from support.stories import sent, write_json

import storykeeper

BOOK = {"entries": [{"keys": ["reef"], "content": "The reef sings.", "extensions": {"case_sensitive": True}}]}
DATA = {
    "name": "Mīra",
    "description": "A sailor.",
    "first_mes": "Ahoy.",
    "character_book": BOOK,
    "tags": None,
}
CARD = {"spec": "chara_card_v3", "name": "Stale", "data": DATA}


@pytest.fixture
def load(keeper, tmp_path):
    def load(content, **options):
        (tmp_path / "file").write_bytes(content)
        return keeper.import_file(tmp_path / "file", **options).item

    return load


def test_a_card_is_one_character_whatever_holds_it(load):
    plain = load(json.dumps(CARD).encode())
    holders = [png(chara={"name": "Old", "description": ""}, CCV3=CARD), png() + charx(json.dumps(CARD))]
    assert [load(holder) for holder in holders] == [plain, plain]
    assert (plain.name, plain.card.lorebook.entries[0].case_sensitive) == ("Mīra", True)


def test_a_first_generation_card_is_read_by_its_old_names(load):
    card = load(
        json.dumps({"char_name": "Old", "char_persona": " Gruff.", "char_greeting": "Hm."}).encode()
    ).card
    assert (card.name, card.description, card.greeting) == ("Old", "Gruff.", "Hm.")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (png(), "no card in it"),
        (png(chara=CARD)[:60], "damaged"),
        (charx("{}", "other.json"), "no card.json"),
        (charx(" " * 33_000_000), "more than 32 MB"),
        (b'{"spec": "chara_card_v2", "data": {}}', "name: field required"),
        (b'{"name": "A", "description": "B"} {"name": "C"}', "second item"),
        (b'{"temperature": 1}', "does not begin a chat"),
        (b'{"entries": {"0": {"key": 5}}}', "entry 1: key"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_card_or_book_is_refused_with_its_cause(keeper, load, content, cause):
    with pytest.raises(storykeeper.InvalidInput, match=cause):
        load(content)
    assert (keeper.characters.all(), keeper.lorebooks()) == ([], {})


def test_world_info_joins_a_chat(keeper, solo, tmp_path):
    entries = {
        "0": {
            "key": ["reef"],
            "content": "The reef sings.",
            "selective": True,
            "keysecondary": [],
            "sticky": None,
        },
        "1": {"key": ["reef"], "content": "The reef bites.", "disable": True},
    }
    keeper.import_file(write_json(tmp_path / "sea.json", {"entries": entries}), into=solo.id)
    solo.add("Asha", "Mind the reef.")
    assert ("sings" in sent(solo), "bites" in sent(solo)) == (True, False)


def test_a_marinara_entry_in_a_closed_folder_is_off(load):
    folders = [{"id": "a", "enabled": False}, {"id": "b", "parentFolderId": "a"}]
    entries = [{"content": "x", "folderId": "b"}, {"content": "y", "keys": ["a.c"], "useRegex": True}]
    book = {
        "type": "marinara_lorebook",
        "data": {"lorebook": {"name": "N"}, "entries": entries, "folders": folders},
    }
    assert [(e.enabled, e.keys) for e in load(json.dumps(book).encode()).entries] == [
        (False, ()),
        (True, ("/a.c/i",)),
    ]


def test_a_cards_picture_becomes_a_small_portrait_that_survives_a_merge(keeper, tmp_path):
    chunks = PngImagePlugin.PngInfo()
    chunks.add_text("chara", base64.b64encode(b'{"name": "Mira", "description": "A pilot."}').decode())
    Image.new("RGB", (800, 1200), "red").save(tmp_path / "mira.png", pnginfo=chunks)
    mira = keeper.import_file(tmp_path / "mira.png").id
    portrait = keeper.characters.portrait(mira)
    with Image.open(io.BytesIO(portrait)) as image:
        assert (image.format, image.size, "chara" in image.info) == ("WEBP", (256, 256), False)
    keeper.create_chat(["Captain"], user="Asha")
    assert keeper.characters.portrait("Captain") is None
    keeper.characters.merge(mira, into="Captain")
    with pytest.raises(storykeeper.InvalidInput, match="not a PNG"):
        keeper.characters.set_portrait("Captain", b"<svg onload='alert(1)'/>")
    assert keeper.characters.portrait("Captain") == portrait
