import pytest
from support.stories import sent

from storykeeper import Card, Lorebook, LoreEntry


def fires(chat, *said, **entry):
    """Whether an entry is in the prompt after each message."""
    chat.lorebooks.add(Lorebook(name="Book", scan_depth=1, entries=(LoreEntry(content="LORE", **entry),)))
    return [bool(chat.add("Asha", text)) and "LORE" in sent(chat) for text in said]


@pytest.mark.parametrize(
    ("entry", "matching", "other"),
    [
        ({"keys": ("wood",)}, "Into the Wood!", "A wooden leg."),
        ({"keys": ("wood",), "whole_words": False}, "A wooden leg.", "A tin leg."),
        ({"keys": ("Rose",), "case_sensitive": True}, "Rose sang.", "The sun rose."),
        ({"keys": ("龙",)}, "我看见龙了", "我看见猫了"),
        ({"keys": (r"/silver\s+court/i",)}, "The Silver  Court.", "Silver spoons."),
        ({"keys": ("king",), "secondary_keys": ("old", "mad")}, "The mad king.", "The king."),
        (
            {"keys": ("king",), "secondary_keys": ("old", "mad"), "secondary_logic": "all"},
            "Mad old king",
            "Mad king",
        ),
        (
            {"keys": ("king",), "secondary_keys": ("old",), "secondary_logic": "none"},
            "A king.",
            "An old king.",
        ),
    ],
)
def test_keys_decide_whether_an_entry_is_sent(solo, entry, matching, other):
    assert fires(solo, matching, other, **entry) == [True, False]


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"constant": True}, [True, True, True, True]),
        ({"constant": True, "enabled": False}, [False] * 4),
        ({"probability": 0}, [False] * 4),
        ({"sticky": 4}, [True, True, True, True]),
        ({"cooldown": 1}, [True, False, True, False]),
        ({"delay": 2}, [False, True, True, False]),
        ({"only_for": ("Kaito",)}, [False] * 4),
        ({"never_for": ("Kaito",)}, [True, True, True, False]),
    ],
)
def test_gates_and_timers(solo, entry, expected):
    assert fires(solo, "king", "king", "king", "queen", keys=("king",), **entry) == expected


@pytest.mark.parametrize("pattern", ["/(a|aa)+$/", "/(/", "/((a{999}){999}){999}/"])
def test_a_runaway_or_broken_pattern_does_not_stop_the_prompt(solo, pattern):
    assert fires(solo, "a" * 80 + "!", keys=(pattern,)) == [False]


def test_recursion_groups_and_the_budget(solo):
    entries = (
        LoreEntry(keys=("king",), content="The king rides a gryphon.", order=9),
        LoreEntry(keys=("gryphon",), content="Gryphons eat turnips.", order=8),
        LoreEntry(keys=("king",), content="Mood: merry.", group="mood", order=7),
        LoreEntry(keys=("king",), content="Mood: grim.", group="mood", order=7),
        LoreEntry(keys=("king",), content="His lineage is long. " * 50, order=1),
    )
    solo.lorebooks.add(Lorebook(name="Realm", recursive=True, entries=entries))
    solo.configure(lore_budget=100)
    solo.add("Asha", "The king!")
    assert ("turnips" in sent(solo), sent(solo).count("Mood:"), "lineage" in sent(solo)) == (True, 1, False)
    assert "lore_budget" in solo.prompt("Mira").report.fallbacks[0]
    solo.lorebooks.remove("realm")
    assert "gryphon" not in sent(solo)


def test_a_cards_book_is_that_characters_own(keeper):
    book = Lorebook(name="Mine", entries=(LoreEntry(constant=True, content="{{char}} is a spy."),))
    chat = keeper.create_chat([keeper.characters.add(Card(name="Mira", lorebook=book)), "Kaito"])
    assert "Mira is a spy." in sent(chat, "Mira")
    assert "spy" not in sent(chat, "Kaito")


def test_an_entry_that_is_kept_from_a_character_stays_so_under_a_new_name(keeper, solo):
    keeper.characters.rename("Mira", "Lena")
    assert fires(solo, "The vault.", keys=("vault",), never_for=("Mira",)) == [False]
