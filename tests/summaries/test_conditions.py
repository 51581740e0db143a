import pytest
from support.stories import sent
from support.summarisers import Scribe, talk

import storykeeper
from storykeeper import InvalidInput


@pytest.fixture
def chat(keeper):
    chat = keeper.create_chat(["Mira", "Kaito", "Old Tom"], user="Asha")
    chat.configure(scenes=False)
    talk(chat, "harbour")
    return chat


def told(chat, word):
    return [member.name for member in chat.cast.all()[1:] if word in sent(chat, member.name)]


@pytest.mark.parametrize(
    ("condition", "readers"),
    [
        ('char == "Kaito"', ["Kaito"]),
        ("character is 'kaito'", ["Kaito"]),
        ("char = “Old Tom”", ["Old Tom"]),
        ('char != "Kaito"', ["Mira", "Old Tom"]),
        ('char == "Mira" || "Kaito"', ["Mira", "Kaito"]),
        ('char == "Mira" || char == "Old Tom"', ["Mira", "Old Tom"]),
        ('char contains "Tom"', ["Old Tom"]),
        ('(char is not "Mira") && char not includes "Tom"', ["Kaito"]),
        ("false", []),
    ],
)
def test_a_condition_gives_a_part_to_certain_readers(chat, condition, readers):
    chat.summaries.add(f"All sailed. {{{{#if {condition}}}}}The zeppelin burned.{{{{/if}}}}")
    assert told(chat, "zeppelin") == readers
    assert len(told(chat, "All sailed.")) == 3 and told(chat, "{{") == []


def test_branches_nest_and_the_text_is_kept_as_typed(chat):
    text = (
        '{{#if char == "Mira"}}Amber.{{else if char == "Kaito"}}Beryl.{{else}}Coral.{{/if}}'
        '{{#if char != "Mira"}}{{#if char != "Kaito"}}Diamond.{{/if}}{{/if}}'
    )
    assert chat.summaries.add(text).text == text
    assert [told(chat, word) for word in ("Amber", "Beryl", "Coral", "Diamond")] == [
        ["Mira"],
        ["Kaito"],
        ["Old Tom"],
        ["Old Tom"],
    ]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{{#if char != "Kiato"}}Secret.{{/if}}', "who is not in this chat"),
        ('{{#if chra != "Kaito"}}Secret.{{/if}}', "Cannot read"),
        ('{{#if char == "Kaito"}}Secret.', "has no {{/if}}"),
        ("Secret.{{/if}}", "before it"),
        ('{{#if char == "Kaito"}Secret.', "Cannot read"),
        ("{{#if char ==}}Secret.{{/if}}", "Cannot read"),
        ("{{#if true}}" * 40 + "Secret." + "{{/if}}" * 40, "too deeply"),
    ],
)
def test_a_mistyped_condition_is_refused_so_that_no_secret_is_left_open(chat, text, cause):
    entry = chat.summaries.add("As it was.")
    with pytest.raises(InvalidInput) as refusal:
        chat.summaries.edit(entry.id, text)
    assert cause in str(refusal.value) and chat.summaries.all() == [entry]


def test_names_are_stored_as_macros_and_filled_in_when_sent(chat):
    entry = chat.summaries.add("{{user}} owes {{char}} a fare.")
    assert entry.text == "{{user}} owes {{char}} a fare."
    assert "Asha owes Kaito a fare." in sent(chat, "Kaito")


def test_a_private_part_follows_a_renamed_character_and_is_not_told_to_a_newcomer(keeper, chat):
    chat.summaries.add('{{#if char == "Kaito"}}The zeppelin burned.{{/if}}')
    keeper.characters.rename("Kaito", "Kai")
    chat.cast.add("Nell")
    chat.cast.set_knowledge("Nell", 1)
    assert told(chat, "zeppelin") == ["Kai"]


def test_a_narrator_gets_every_part_and_a_merged_prompt_says_who_knows_it(chat):
    chat.summaries.add('{{#if char == "Kaito"}}The zeppelin burned.{{/if}}')
    chat.cast.set_narrator("Old Tom")
    assert told(chat, "zeppelin") == ["Kaito", "Old Tom"]
    chat.configure(group_replies="merged")
    assert "known only to Kaito: The zeppelin burned." in sent(chat, None)


def test_a_generated_secret_shows_as_a_condition_and_stays_secret_once_edited(model):
    with storykeeper.open(model=model, helper=Scribe()) as keeper:
        chat = keeper.create_chat(["Mira", "Kaito"], user="Asha")
        chat.configure(scenes=False)
        talk(chat, "harbour")
        chat.add("Asha", "I burned the zeppelin myself.", whisper_to=["Mira"])
        entry = chat.summaries.generate()
        assert "zeppelin" in entry.text.partition('{{#if char == "Mira"}}')[2]
        chat.summaries.edit(entry.id, entry.text.replace("zeppelin", "airship"))
        assert told(chat, "airship") == ["Mira"]


def test_a_condition_inside_a_message_stays_text(chat):
    chat.configure(helper="none")
    chat.add("Mira", 'I painted {{#if char == "Mira"}} on the zeppelin yesterday.')
    entry = chat.summaries.generate(3, 3)
    chat.summaries.edit(entry.id, entry.text.replace("zeppelin", "airship"))
    assert len(told(chat, "airship")) == 3
