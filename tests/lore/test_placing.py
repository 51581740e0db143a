"""Where entries and the Character's Note go, and the V3 specification's decorators."""

import re

import pytest
from support.stories import sent

from storykeeper import Card, Lorebook, LoreEntry


@pytest.fixture
def chat(keeper):
    card = Card(
        name="Mira", description="CARD", examples="EXAMPLES", greeting="M1", alternate_greetings=["Other."]
    )
    chat = keeper.create_chat([keeper.characters.add(card)], user="Asha")
    for number in range(2, 5):
        chat.add("Mira" if number % 2 else "Asha", f"M{number} king")
    return chat


def use(chat, *entries, **book):
    chat.lorebooks.add(Lorebook(name="Book", entries=entries, **book))


def order(chat):
    return " ".join(re.findall(r"\b[A-Z][A-Z\d]+\b", sent(chat)))


def role_of(chat, text):
    return next(each["role"] for each in chat.prompt("Mira").messages if text in each["content"])


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ({"position": "before_card"}, "LORE CARD EXAMPLES M1 M2 NOTE M3 M4"),
        ({"position": "after_card"}, "CARD LORE EXAMPLES M1 M2 NOTE M3 M4"),
        ({"position": "before_examples"}, "CARD LORE EXAMPLES M1 M2 NOTE M3 M4"),
        ({"position": "after_examples"}, "CARD EXAMPLES LORE M1 M2 NOTE M3 M4"),
        ({"position": "before_note"}, "CARD EXAMPLES M1 M2 LORE NOTE M3 M4"),
        ({"position": "after_note"}, "CARD EXAMPLES M1 M2 NOTE LORE M3 M4"),
        ({"position": "at_depth", "depth": 3}, "CARD EXAMPLES M1 LORE M2 NOTE M3 M4"),
        ({"position": "at_depth", "depth": 99}, "CARD EXAMPLES LORE M1 M2 NOTE M3 M4"),
        ({"position": "nowhere"}, "CARD EXAMPLES M1 M2 NOTE M3 M4"),
        ({"content": "@@depth -1\n\nLORE"}, "CARD EXAMPLES M1 M2 NOTE M3 M4 LORE"),
        ({"content": "@@depth 0\r\n@@position before_desc\r\nLORE"}, "LORE CARD EXAMPLES M1 M2 NOTE M3 M4"),
        (
            {"content": "@@instruct_depth 9\n@@@depth 3\n@@@depth 0\nLORE"},
            "CARD EXAMPLES M1 LORE M2 NOTE M3 M4",
        ),
    ],
)
def test_an_entry_goes_where_its_author_put_it(chat, entry, expected):
    chat.configure(authors_note="NOTE", authors_note_depth=2)
    use(chat, LoreEntry(**{"content": "LORE", "constant": True} | entry))
    assert (order(chat), "@@" in sent(chat)) == (expected, False)


def test_entries_that_come_and_go_leave_the_cached_start_alone(chat):
    use(
        chat,
        LoreEntry(content="STEADY " * 20, constant=True, order=1, position="before_card"),
        LoreEntry(content="KEYED " * 20, keys=["queen"], essential=True, position="before_card"),
        LoreEntry(content="SMALL", keys=["queen"], position="before_card"),
    )
    chat.configure(lore_budget=70)
    before = chat.prompt("Mira")
    chat.add("Asha", "The queen.")
    assert chat.prompt("Mira").messages[: before.stable_messages] == before.messages[: before.stable_messages]
    assert order(chat).endswith("STEADY CARD EXAMPLES M1 M2 M3 M4 SMALL")


def test_entries_at_many_depths_keep_within_the_budget(chat):
    use(
        chat,
        *(LoreEntry(content=f"Fact {n}.", constant=True, position="at_depth", depth=n) for n in range(50)),
    )
    chat.configure(lore_budget=100)
    assert 70 < chat.prompt("Mira").report.sections["lore"] <= 100


def test_a_role_is_kept_but_never_leaves_the_prompt_ending_as_the_model(chat):
    use(chat, LoreEntry(content="@@depth 0\n@@role assistant\nLORE", constant=True))
    assert (role_of(chat, "LORE"), chat.prompt("Mira").messages[-1]["role"]) == ("assistant", "system")


def test_the_characters_note_is_sent_at_its_depth_to_its_owner_alone(keeper, chat):
    keeper.characters.set_card(
        "Mira", Card(name="Mira", note="NOTE on {{char}}", note_depth=2, note_role="user")
    )
    chat.cast.add("Kaito")
    assert (order(chat), role_of(chat, "NOTE on Mira")) == ("M1 M2 NOTE M3 M4", "user")
    assert "NOTE" not in sent(chat, "Kaito")


@pytest.mark.parametrize(
    ("decorator", "expected"),
    [
        ("", "yy-y"),
        ("@@activate_only_after 2", "-y-y"),
        ("@@activate_only_every 2", "-y-y"),
        ("@@keep_activate_after_match", "yyyy"),
        ("@@dont_activate_after_match", "y---"),
        ("@@scan_depth 3", "yyyy"),
        ("@@additional_keys old, mad", "-y--"),
        ("@@exclude_keys old, mad", "y--y"),
        ("@@is_greeting 0", "yy-y"),
        ("@@is_greeting 1", "----"),
        ("@@dont_activate\n@@activate", "yyyy"),
        ("@@activate_only_after soon", "yy-y"),
    ],
)
def test_decorators_say_when_an_entry_is_sent(keeper, decorator, expected):
    chat = keeper.create_chat([keeper.characters.add(Card(name="Mira", greeting="Hi."))], user="Asha")
    use(chat, LoreEntry(content=f"{decorator}\nLORE", keys=["king"]))
    fired = ""
    for text in ("A king.", "An old king.", "A queen.", "A king."):
        chat.add("Asha", text)
        fired += "y" if "LORE" in sent(chat) else "-"
        chat.add("Mira", "Hm.")
    assert fired == expected


def test_a_hidden_key_calls_up_an_entry_and_is_not_sent(chat):
    parent = LoreEntry(content="A{{hidden_key:gryphon}}", keys=["king"])
    use(chat, parent, LoreEntry(content="LORE", keys=["gryphon"]), recursive=True)
    assert ("LORE" in sent(chat), "gryphon" in sent(chat)) == (True, False)


def test_an_empty_entry_can_win_its_group(chat):
    use(
        chat,
        LoreEntry(content="LORE", constant=True, group="g"),
        LoreEntry(content="", constant=True, group="g", group_override=True),
    )
    assert chat.prompt("Mira").report.lore == ()


def test_a_swipe_is_an_occasion_of_its_own(chat):
    use(chat, LoreEntry(title="again", content="LORE", constant=True, only_on=["regenerate"]))
    first = chat.reply()
    assert list(first)
    assert (first.report.lore, chat.regenerate().report.lore) == ((), ("again",))


def test_a_cooldown_keeps_its_rhythm_in_a_long_chat(solo):
    use(solo, LoreEntry(content="LORE", constant=True, cooldown=4))
    fired = ""
    for turn in range(66):
        solo.add("Asha", "Hm.")
        fired += "" if turn < 58 else "y" if "LORE" in sent(solo) else "-"
        solo.add("Mira", "Hm.")
    assert fired == "y-y-y-y-"


def test_a_large_book_finds_the_same_keys_as_a_small_one(chat):
    use(
        chat,
        *(
            LoreEntry(content=f"Fact {key}.", keys=[key])
            for key in [*map(str, range(1_000, 1_400)), "ox", "龙"]
        ),
    )
    chat.add("Asha", "An OX, a 龙, a fox and 1234, not 13000.")
    assert sorted(chat.prompt("Mira").report.lore) == ["1234", "ox", "龙"]
