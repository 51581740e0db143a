"""What a card's or a lorebook's file asks for is kept, or named."""

import base64
import io
import json
import zipfile

import pytest
from PIL import Image
from support.stories import sent, write_json

import storykeeper
from storykeeper import Card, Lorebook, LoreEntry


@pytest.fixture
def load(keeper, tmp_path):
    return lambda value, **options: keeper.import_file(write_json(tmp_path / "file.json", value), **options)


def card(**data):
    return {"spec": "chara_card_v3", "data": {"name": "Mira", "description": "A pilot."} | data}


def marinara(*entries):
    entries = [{"constant": True} | entry for entry in entries]
    return {"type": "marinara_lorebook", "data": {"lorebook": {"name": "Book"}, "entries": entries}}


def picture(colour):
    Image.new("RGB", (8, 8), colour).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def is_red(portrait):
    return Image.open(io.BytesIO(portrait)).getpixel((9, 9))[0] > 200


def test_a_loosely_typed_field_is_read_or_named_and_never_refuses_the_card(load):
    entries = [{"keys": "reef, shoal", "content": "Sharp.", "extensions": {"sticky": "long"}}, "stray"]
    imported = load(
        card(
            tags="sailor, fantasy",
            alternate_greetings="Good morning, all.",
            group_only_greetings=["Hi.", None],
            personality=["Bold.", "Kind."],
            scenario={"where": "sea"},
            assets="",
            extensions={"depth_prompt": {"prompt": "Be brief.", "depth": "", "role": 1}},
            character_book={"scan_depth": "", "entries": entries},
        )
    )
    read = imported.item.card
    assert (read.tags, read.greetings(group=True)) == (("sailor", "fantasy"), ["Good morning, all.", "Hi."])
    assert (read.personality, read.note, read.note_depth, read.note_role) == (
        "Bold.\nKind.",
        "Be brief.",
        4,
        "user",
    )
    assert [entry.keys for entry in read.lorebook.entries] == [("reef", "shoal")]
    assert imported.warnings == [
        "Not used: the unreadable field scenario, the unreadable field sticky, the unreadable entry 2.",
    ]


def test_what_is_not_supported_is_named_once(load):
    entries = [
        {
            "content": "@@is_user_icon a\n@@other\n@@@depth 1\n{{weather}}",
            "extensions": {"automation_id": "x"},
        },
        {"comment": "Tides", "content": "{{idle_duration}}", "extensions": {"position": 7}},
    ]
    data = {"first_mes": "{{weather}} {{roll:6}} {{// {{secret}}}}", "character_book": {"entries": entries}}
    assert load(card(**data, extensions={"regex_scripts": [{}]})).warnings == [
        "These macros are not supported as they are written, and are left out: {{idle_duration}}.",
        "These macros are unknown, and are sent as they were typed: {{weather}}.",
        "These decorators have no effect: @@is_user_icon.",
        "These entries are not sent, since outlets are not supported: Tides.",
        "Not used: the card's regex scripts, entries' automations.",
    ]


def test_a_books_own_budget_and_owner_are_named_where_they_would_matter(load):
    book = {"entries": [{"content": "A long entry. " * 20}]}
    assert load(book | {"token_budget": 500, "characterIds": []}).warnings == []
    [warning] = load(book | {"token_budget": 50, "characterIds": ["k-1"]}).warnings
    assert ("token budget" in warning, "link to characters" in warning) == (True, True)


def test_each_format_has_its_own_positions_patterns_and_recursion(load):
    theirs = {"content": "x", "position": 2, "depth": 1, "role": "user"}
    assert [(e.position, e.depth, e.role) for e in load(marinara(theirs)).item.entries] == [
        ("at_depth", 1, "user")
    ]
    assert load({"entries": {"0": theirs}}).item.entries[0].position == "before_note"
    v3 = {"keys": ["dra(ke|gon)", "wyrm"], "use_regex": True}
    book = load({"recursive_scanning": False, "entries": [v3, v3 | {"extensions": {"position": 0}}]}).item
    assert [entry.keys for entry in book.entries] == [("/dra(ke|gon)/i", "wyrm"), ("dra(ke|gon)", "wyrm")]
    assert not book.recursive


FILTERED = marinara(
    {"name": "his", "content": "A.", "characterFilterMode": "include", "characterFilterIds": ["k-1"]},
    {"name": "not his", "content": "B.", "characterFilterMode": "exclude", "characterFilterIds": ["k-1"]},
    {"name": "all", "content": "C.", "characterFilterMode": "any", "characterFilterIds": ["k-1"]},
)


def lore_of(chat):
    return [sorted(chat.prompt(name).report.lore) for name in ("Kaito", "Mira")]


def test_marinaras_filtered_entries_reach_nobody_until_their_ids_have_names(group, load):
    [warning] = load(FILTERED, into=group.id).warnings
    assert ("k-1" in warning, lore_of(group)) == (True, [["all"], ["all"]])
    assert load(FILTERED, characters={"k-1": "Kaito"}).warnings == []
    assert (lore_of(group), len(group.lorebooks.all())) == ([["all", "his"], ["all", "not his"]], 1)


def test_a_marinara_chat_says_whose_an_id_is(keeper, tmp_path, load):
    lines = [
        {"name": name, "mes": "Hm.", "character_id": f"{name[0].lower()}-1"} for name in ("Kaito", "Mira")
    ]
    chat = keeper.import_chat(write_json(tmp_path / "log.jsonl", {"user_name": "Asha"}, *lines))
    assert (load(FILTERED, into=chat.id).warnings, lore_of(chat)) == (
        [],
        [["all", "his"], ["all", "not his"]],
    )


def test_tags_and_modes_filter_too_and_an_unreadable_filter_withholds(keeper, group, load):
    keeper.characters.set_card("Kaito", Card(name="Kaito", tags=["Spy"]))
    book = marinara(
        {
            "name": "spies",
            "content": "A.",
            "characterTagFilterMode": "include",
            "characterTagFilters": ["spy"],
        },
        {"content": "B.", "generationTriggerFilterMode": "exclude", "generationTriggerFilters": ["roleplay"]},
        {"content": "C.", "characterFilterMode": "include", "characterFilterIds": {"k": 1}},
    )
    assert load(book, into=group.id).warnings == ["Not used: entry 3, whose filter is unreadable."]
    assert lore_of(group) == [["spies"], []]


def test_importing_a_card_again_completes_the_one_that_was_read_without_its_note(keeper, load):
    book = Lorebook(name="Mira", entries=[LoreEntry(content="Deep.", keys=["reef"])])
    old = keeper.characters.add(Card(name="Mira", description="A pilot.", lorebook=book))
    chat = keeper.create_chat([old])

    def with_note(note):
        entry = {"content": "Deep.", "keys": ["reef"], "position": "before_char"}
        return load(
            card(extensions={"depth_prompt": {"prompt": note}}, character_book={"entries": [entry]})
        ).id

    assert (with_note("Be brief."), with_note("Ramble.") == old.id) == (old.id, False)
    assert "Be brief." in sent(chat, old.id)


@pytest.mark.parametrize("uri", ["embeded://art/me.png", "__asset:art/me.png", "data"])
def test_the_portrait_is_the_icon_that_the_card_calls_main(keeper, tmp_path, uri):
    uri = uri if uri != "data" else "data:image/png;base64," + base64.b64encode(picture("red")).decode()
    assets = [
        {"type": "icon", "name": "alt", "uri": "embeded://alt.png"},
        {"type": "icon", "name": "main", "uri": uri},
    ]
    with zipfile.ZipFile(tmp_path / "mira.charx", "w") as archive:
        archive.writestr("card.json", json.dumps(card(assets=assets)))
        archive.writestr("alt.png", picture("blue"))
        archive.writestr("art/me.png", picture("red"))
    assert is_red(keeper.characters.portrait(keeper.import_file(tmp_path / "mira.charx").id))


def test_an_archive_carries_portraits_and_overwrites_none(keeper, solo, tmp_path):
    for name in ("Mira", "Asha"):
        keeper.characters.set_portrait(name, picture("red"))
    solo.export(tmp_path / "story.json")
    portrait = keeper.characters.portrait("Mira")
    keeper.characters.set_portrait("Mira", picture("blue"))
    keeper.import_chat(tmp_path / "story.json")
    assert not is_red(keeper.characters.portrait("Mira"))
    with storykeeper.open(tmp_path / "elsewhere") as other:
        other.import_chat(tmp_path / "story.json")
        assert [other.characters.portrait(name) for name in ("Mira", "Asha")] == [portrait, portrait]


def test_an_entrys_priority_outranks_its_order_when_room_is_short(keeper, load):
    entries = [
        {"content": f"{name} " * 60, "constant": True, "insertion_order": order, "priority": priority}
        for name, order, priority in (("reef", 1, 9), ("gull", 200, 2))
    ]
    chat = keeper.create_chat([load(card(character_book={"entries": entries})).item], user="Asha")
    chat.configure(lore_budget=120)
    assert ("reef" in sent(chat), "gull" in sent(chat)) == (True, False)
