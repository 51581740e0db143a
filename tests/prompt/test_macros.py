import re
from datetime import UTC, datetime, timedelta

import pytest
from support.stories import sent, write_json

from storykeeper import Card, Lorebook, LoreEntry

NOON = datetime(2024, 3, 9, 12, 5, tzinfo=UTC)


def chat_with(keeper, **card):
    return keeper.create_chat([keeper.characters.add(Card(name="Mira", **card))], user="Asha")


def described(chat):
    return re.search(r"(?s)Name: Mira\n?(.*?)\n?(Personality:|</character>)", sent(chat))[1]


@pytest.mark.parametrize(
    ("written", "filled"),
    [
        ("<char>, <BOT>, {{ Char }} and <user>", "Mira, Mira, Mira and Asha"),
        ("a{{// {{char}} is the\nthief}}b{{comment: no}}c{{hidden_key:no}}d", "abcd"),
        ("a{{//}}no }} never{{///}}b", "ab"),
        ("a{{// left open }\nand so on\n\nb", "a\n\nb"),
        (r"{{random:x\,y}} {{pick::a,b::a,b}} {{random::{{user}}::{{user}}}}", "x,y a,b Asha"),
        ("{{roll:1}} {{roll:D1}} {{roll::3d1+2}} {{roll 2d1-1}}", "1 1 5 1"),
        ("a{{newline}}b\n{{trim}}\nc{{noop}}{{space::2}}{{reverse:pot}}", "a\nbc  top"),
        ("{{setvar::n::2}}{{addvar::n::3}}{{incvar::n}} {{.n}} [{{getglobalvar::n}}]", "6 6 []"),
        ("{{getvar::mood}}, {{personality}}", "calm, Bold, like Asha."),
        ("{{if scenario}}a{{else}}b{{/if}}{{if !.gone}}c{{/if}}{{if::0::d}}", "bc"),
        ('{{#if char == "Kaito"}}a{{else if char == "Mira"}}b{{else}}c{{/if}}', "b"),
        ("a{{description}}", "aa"),
        ("a{{lastMessage}}{{creatorNotes}}{{outlet::x}}b", "ab"),
        ('{{mood: {{user}}}} {"a": {"b": 1}} {{', '{{mood: Asha}} {"a": {"b": 1}} {{'),
    ],
)
def test_a_cards_macros_are_filled_in(keeper, written, filled):
    card = {
        "personality": "Bold, like {{user}}.",
        "creator_notes": "Mine.",
        "greeting": "{{setvar::mood::calm}}Hi.",
    }
    assert described(chat_with(keeper, description=written, **card)) == filled


def test_a_draw_holds_through_turns_and_branches_and_differs_between_stories(keeper):
    chat = chat_with(keeper, description="{{roll:999999999}} {{roll:999999999}}")
    drawn = described(chat)
    chat.add("Asha", "Hello.")
    chat.add("Mira", "Hm.")
    assert {described(each) for each in (chat, chat.branch(1), chat.branch(2).sequel())} == {drawn}
    other = described(keeper.create_chat(["Mira"], user="Asha"))
    assert len({*drawn.split(), *other.split()}) == 4


def test_the_clock_stands_at_the_start_of_a_sitting(keeper):
    chat = chat_with(keeper, description="{{weekday}}, {{date}}, {{time}} ({{isodate}} {{isotime}})")
    chat.configure(time_zone="Asia/Kolkata")
    shown = []
    for minutes in (0, 40, 80, 600):
        chat.add("Asha", "Hm.", at=NOON + timedelta(minutes=minutes))
        shown.append(described(chat))
    assert shown[:3] == ["Saturday, March 9, 2024, 5:35 PM (2024-03-09 17:35)"] * 3
    assert shown[3] == "Sunday, March 10, 2024, 3:35 AM (2024-03-10 03:35)"


def test_a_comment_reaches_neither_a_prompt_nor_a_greeting(keeper):
    text = "Seen.{{// PRIVATE}}"
    fields = ["description", "personality", "scenario", "examples", "greeting", "system_prompt", "note"]
    book = Lorebook(name="Own", entries=(LoreEntry(content=text, constant=True),))
    chat = chat_with(
        keeper,
        **dict.fromkeys([*fields, "post_history_instructions"], text),
        alternate_greetings=[text],
        lorebook=book,
    )
    chat.configure(persona=text, authors_note=text)
    assert ("PRIVATE" in sent(chat), sent(chat).count("Seen.")) == (False, 11)
    assert [version.text for version in chat.versions(1)] == ["Seen.", "Seen."]


def test_what_is_typed_in_the_story_is_no_macro(solo):
    solo.add("Asha", "I write {{// this}} and {{roll:6}} on the wall.")
    assert "{{// this}} and {{roll:6}}" in sent(solo)


@pytest.mark.parametrize(
    "written",
    [
        "{{setvar::a::ab}}" + "{{setvar::a::{{.a}}{{.a}}}}" * 80 + "{{.a}}",
        "{{reverse:" * 3_000 + "}}" * 3_000,
        "{{if 1}}" * 3_000,
    ],
    ids=["doubling", "nested", "conditions"],
)
def test_runaway_macros_do_not_stop_the_prompt(keeper, written):
    assert "Name: Mira" in sent(chat_with(keeper, description=written))


def test_a_logs_macros_are_filled_in_and_it_is_still_the_same_log(keeper, tmp_path):
    greeting = {
        "name": "Mira",
        "mes": "Hi, {{user}}.{{// PRIVATE}} {{roll:99999}}",
        "send_date": "2024-03-09T12:00:00Z",
    }
    lines = [{"user_name": "Asha", "character_name": "Mira"}, greeting, greeting | {"mes": "{{weather}}"}]
    imported = keeper.import_file(write_json(tmp_path / "log.jsonl", *lines))
    chat = imported.item
    assert re.fullmatch(r"Hi, Asha\. \d+", chat.messages()[0].text)
    assert imported.warnings == ["These macros are unknown, and are sent as they were typed: {{weather}}."]
    assert keeper.import_file(tmp_path / "log.jsonl").id == chat.id
    [version] = chat.versions(1)
    assert greeting["mes"] in version.extra.values()


@pytest.mark.parametrize(("words", "is_copied"), [(10, True), (5_000, False)])
def test_an_entry_copies_a_cards_text_only_up_to_a_limit(keeper, words, is_copied):
    book = Lorebook(name="Book", entries=(LoreEntry(content="Of her: {{description}}.", constant=True),))
    prompt = sent(chat_with(keeper, description="tall " * words, lorebook=book))
    assert ("Of her: tall" in prompt, "Of her: ." in prompt) == (is_copied, not is_copied)
