import threading
from datetime import UTC, datetime

import pytest
from support.processes import cli
from support.stories import push_out_of_the_window, recalled, sent, stored_bytes

import storykeeper
from storykeeper import Attachment, Card


def test_a_deleted_number_is_never_used_again(solo):
    numbers = [solo.add("Asha", text).number for text in ("one", "two", "three")]
    solo.delete(3)
    solo.add("Mira", "four")
    assert numbers == [1, 2, 3]
    assert [(m.number, m.speaker, m.text) for m in solo.messages()][1:] == [
        (2, "Asha", "two"),
        (4, "Mira", "four"),
    ]


def test_messages_are_paged_from_the_end(solo):
    for number in range(1, 8):
        solo.add("Asha", f"line {number}")
    assert [m.number for m in solo.messages(limit=2)] == [6, 7]
    assert [m.number for m in solo.messages(before=6, limit=2)] == [4, 5]
    assert solo.messages(before=1) == []


def test_an_edit_keeps_the_old_wording_but_never_remembers_it(solo):
    solo.add("Asha", "The lantern is in the attic.")
    solo.edit(1, "The lantern is in the cellar.")
    assert [version.text for version in solo.versions(1)] == [
        "The lantern is in the attic.",
        solo.message(1).text,
    ]
    assert "attic" not in recalled(solo, "lantern attic") + sent(solo)

    solo.choose_version(1, 0)
    assert "attic" in recalled(solo, "lantern")
    assert "cellar" not in recalled(solo, "lantern cellar")


def test_a_deleted_message_leaves_the_disk(keeper, solo):
    solo.add("Asha", "My name is really Zebulon.")
    solo.edit(1, "My name is really Zebediah.")
    solo.reply().finish()
    assert b"Zebediah" in stored_bytes(keeper)

    solo.delete(1)
    assert b"Zeb" not in stored_bytes(keeper)
    with pytest.raises(storykeeper.NotFound, match="no longer kept"):
        solo.request(2)
    assert solo.report(2).tokens > 0


def test_a_deleted_version_leaves_the_disk(keeper, solo):
    solo.add("Asha", "My name is really Zebulon.")
    solo.reply().finish()
    solo.edit(1, "Call me Asha.")
    assert solo.delete_version(1, 0).text == "Call me Asha."
    assert b"Zebulon" not in stored_bytes(keeper)
    with pytest.raises(storykeeper.InvalidInput, match="only version"):
        solo.delete_version(1, 0)


def test_a_deleted_chat_leaves_its_sequels_saved_requests_too(keeper, solo):
    solo.add("Asha", "The password is Zebulon.")
    sequel = solo.sequel()
    sequel.add("Asha", "What is the password?")
    sequel.reply().finish()
    assert "Zebulon" in str(sequel.request())

    keeper.delete_chat(solo.id)
    assert b"Zebulon" not in stored_bytes(keeper)
    assert "Zebulon" not in sent(sequel)
    with pytest.raises(storykeeper.NotFound):
        solo.add("Asha", "Hello?")


def test_a_branch_has_the_past_and_none_of_the_future(keeper, solo):
    solo.add("Asha", "We buried the chest on the island.")
    solo.add("Mira", "Later the chest was stolen by pirates.")
    branch = solo.branch(1)
    solo.edit(1, "We sank the chest in the harbour.")
    keeper.delete_chat(solo.id)
    assert [message.text for message in branch.recall("chest", reader="Mira").messages] == [
        "We buried the chest on the island."
    ]
    assert branch.add("Mira", "It is still there.").number == 2


def test_a_sequel_recalls_its_predecessor_up_to_where_it_began(keeper, solo):
    solo.add("Asha", "The lighthouse was dark.")
    sequel = solo.sequel()
    solo.add("Asha", "The lighthouse fell down.")
    sequel.add("Asha", "The lighthouse is painted red.")

    found = sequel.recall("lighthouse", reader="Mira").messages
    assert [(message.chat, message.number) for message in found] == [(solo.id, 1), (sequel.id, 1)]
    assert "red" not in recalled(solo, "lighthouse")
    assert recalled(keeper.create_chat(["Mira"], "Asha"), "lighthouse") == ""


def test_documents_are_remembered_but_reasoning_and_pictures_are_not(solo):
    attachments = [
        Attachment("will.txt", "I leave my vineyard to Mira."),
        Attachment("a.png", "A walrus.", "image"),
    ]
    solo.add(
        "Asha", "Read this. ![a narwhal](n.png)", attachments=attachments, reasoning="Think of a pelican."
    )
    assert "vineyard" in recalled(solo, "vineyard")
    assert recalled(solo, "walrus narwhal pelican") == ""
    assert "pelican" not in sent(solo)


def test_a_pinned_message_is_always_sent_and_an_archived_one_only_recalled(solo):
    solo.pin(solo.add("Asha", "Never trust the harbourmaster.").number)
    push_out_of_the_window(solo)
    solo.archive(solo.add("Asha", "I keep a tortoise.").number)
    solo.add("Mira", "Good night.")
    solo.add("Asha", "Sleep well.")
    assert "harbourmaster" in sent(solo)
    assert "tortoise" not in sent(solo)
    assert "tortoise" in recalled(solo, "tortoise")


def test_a_time_without_a_zone_is_in_the_chats_zone(solo):
    solo.configure(time_zone="Asia/Kolkata")
    assert solo.add("Asha", "Hi", at=datetime(2026, 1, 1, 5, 30)).at == datetime(2026, 1, 1, tzinfo=UTC)


def test_a_different_card_with_the_same_name_is_someone_else(keeper):
    sailor = keeper.characters.add(Card(name="Mira", description="A sailor."))
    assert keeper.characters.add(Card(name="Mira", description="A sailor.")) == sailor
    assert keeper.create_chat(["mira"]).cast.get("Mira").id == sailor.id

    witch = keeper.characters.add(Card(name="Mira", description="A witch."))
    with pytest.raises(storykeeper.Ambiguous, match=witch.id):
        keeper.create_chat(["Mira"])
    assert "A witch." in sent(keeper.create_chat([witch.id]))


def test_renaming_and_merging_keep_messages_and_secrets(keeper, group):
    group.add("Kaito", "I fixed the boiler.")
    group.add("Asha", "The boiler was sabotaged.", hidden_from=["Kaito"])
    group.add("Kai", "I oiled the boiler.")
    keeper.characters.rename("Mira", "Miranda")
    keeper.characters.merge("Kaito", into="Kai")

    assert [message.speaker for message in group.messages()] == ["Kai", "Asha", "Kai"]
    assert [message.number for message in group.recall("boiler", reader="Kaito").messages] == [1, 3]
    assert "sabotaged" in recalled(group, "boiler", "Miranda")


def test_a_cards_greetings_are_the_first_messages_versions(keeper):
    card = Card(name="Mira", greeting="Hello, {{user}}.", alternate_greetings=("I am {{char}}.",))
    chat = keeper.create_chat([keeper.characters.add(card)], user="Asha")
    assert [version.text for version in chat.versions(1)] == ["Hello, Asha.", "I am Mira."]


@pytest.mark.parametrize(
    "mistake",
    [
        lambda chat: chat.add("", "Hello"),
        lambda chat: chat.add("Asha", "x" * 2_000_001),
        lambda chat: chat.add("Asha", "Hello", at="yesterday"),
        lambda chat: chat.add("Stranger", "Hello", hidden_from=["Kiato"]),
        lambda chat: chat.edit(9, "Hello"),
        lambda chat: chat.edit(10**30, "Hello"),
        lambda chat: chat.choose_version(1, 5),
        lambda chat: chat.branch(0),
        lambda chat: chat.configure(max_context=1000, memory_budget=2000),
        lambda chat: chat.configure(tail=3, max_contxt=1000),
        lambda chat: chat.configure(time_zone="Middle/Earth"),
        lambda chat: chat.configure(connection="missing"),
        lambda chat: chat.configure(persona="caf\udce9"),
        lambda chat: chat.configure(self=1),
        lambda chat: chat.recall("key", reader="Nobody"),
        lambda chat: chat.regenerate(1),
    ],
)
def test_a_mistake_raises_and_changes_nothing(group, mistake):
    group.add("Asha", "Hello.")
    before = group.messages(), group.settings, group.cast.all()
    with pytest.raises(storykeeper.Error):
        mistake(group)
    assert (group.messages(), group.settings, group.cast.all()) == before


def test_two_keepers_on_one_folder_lose_nothing_and_see_each_other(solo):
    with storykeeper.open() as other:
        twin = other.chat(solo.id)

        def write(chat, name):
            for turn in range(20):
                chat.add("Asha", f"{name} {turn}")
                chat.prompt("Mira")

        threads = [
            threading.Thread(target=write, args=pair) for pair in [(solo, "a"), (solo, "b"), (twin, "c")]
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
        assert len({message.text for message in solo.messages()}) == 60

        twin.edit(1, "An albatross landed.")
        assert "albatross" in sent(solo)


@pytest.mark.parametrize(
    "extra",
    [
        "<think>A platypus.</think>",
        "![A platypus](my picture (1).png)",
        "[Mira sends Asha a picture that contains: a platypus]",
        "data:image/png;base64,AA/platypus/AA== ",
    ],
)
def test_reasoning_and_pictures_inside_an_added_text_are_not_remembered(solo, extra):
    message = solo.add("Mira", f"{extra}Look at the heron.")
    assert "platypus" in message.text + message.reasoning
    assert recalled(solo, "heron platypus").endswith("Mira: Look at the heron.")


def test_merging_two_characters_keeps_both_cards(keeper):
    old, new = (
        keeper.characters.add(Card(name="Mira", description=text)) for text in ("A mate.", "A captain.")
    )
    keeper.characters.merge(old.id, into=new.id)
    cards = {each.name: each.card.description for each in keeper.characters.all()}
    assert cards == {"Mira": "A captain.", "Mira (earlier card)": "A mate."}


def test_the_attachment_that_is_too_large_is_the_one_named(solo):
    solo.configure(max_context=1_000, memory_budget=300)
    files = [Attachment("note.txt", "Hello."), Attachment("log.txt", "Rain all day. " * 2_000)]
    solo.add("Asha", "Read these.", attachments=files)
    with pytest.raises(storykeeper.PromptTooLarge, match=r"attachment log\.txt"):
        solo.prompt("Mira")


def test_a_character_answers_to_an_alias_given_in_the_terminal(solo):
    assert "The Captain" in cli("characters", "alias", "Mira", "The Captain").stdout
    assert solo.add("The Captain", "Aye.").speaker == "Mira"


def test_a_renamed_character_is_one_person_in_the_prompt(keeper, group):
    keeper.characters.set_card("Mira", Card(name="Mira", description="Mira steers."))
    group.add("Mira", "I buried the emerald under the old oak last winter.")
    group.scenes.end()
    group.window.mark(group.add("Asha", "A new day.").number)
    group.configure(helper="none", recall=False)
    group.prepare()
    keeper.characters.rename("Mira", "Noor")
    assert "Name: Noor (also called Mira)" in sent(group, "Noor")
    assert "Noor: I buried the emerald" in sent(group, "Noor")
    with pytest.raises(storykeeper.InvalidInput, match="already called Kaito"):
        keeper.characters.rename("Noor", "Kaito")
