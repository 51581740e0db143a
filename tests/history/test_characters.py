"""Names are not identities; personas; deleting; and who is in a branch."""

import pytest
from support.processes import cli
from support.stories import sent

from storykeeper import Card, InvalidInput, Lorebook, LoreEntry, NotFound


def cast_of(chat):
    return [member.name for member in chat.cast.all()]


def test_a_name_that_was_given_up_makes_someone_new(keeper):
    holt = keeper.characters.add(Card(name="Guard"))
    first = keeper.create_chat([holt], user="Asha")
    keeper.characters.rename("Guard", "Captain Holt")
    keeper.characters.rename("Asha", "Noor")
    assert first.add("Guard", "Halt!").speaker == "Captain Holt"  # his own story still knows him by it

    other = keeper.create_chat(["Mira"], user="Asha")
    guard = other.add("Guard", "Who goes there?").speaker_id
    assert cast_of(other) == ["Asha", "Mira", "Guard"]
    assert guard != holt.id
    keeper.characters.rename(guard, "Sentry")
    assert first.cast.add("Guard").id not in (holt.id, guard)
    assert keeper.characters.add(Card(name="Guard")).id != holt.id
    assert cast_of(first) == ["Noor", "Captain Holt", "Guard"]


def test_an_edit_is_whole_or_nothing(keeper, group):
    with pytest.raises(InvalidInput, match="already called Kaito"):
        keeper.characters.edit("Mira", new_name="Kaito", aliases=["M"], card=Card(name="Mira"))
    mira = keeper.characters.get("Mira")
    assert (mira.card, mira.aliases) == (None, ())
    with pytest.raises(InvalidInput, match="already have a persona"):
        keeper.characters.create("asha", "persona")
    assert len(keeper.characters.all()) == 3


def test_a_persona_keeps_its_description_from_story_to_story(keeper, solo):
    solo.configure(persona="A cartographer.")
    second = keeper.create_chat(["Kaito"], user="Asha")
    assert "A cartographer." in sent(second, "Kaito")
    second.configure(persona="A cartographer, in disguise.")
    assert keeper.create_chat(["Kaito"], user="Asha").settings.persona == "A cartographer."
    cli("characters", "describe", "Asha", "A pilot.")
    assert keeper.create_chat(["Kaito"], user="Asha").settings.persona == "A pilot."
    assert solo.settings.persona == "A cartographer."
    assert keeper.create_chat(["Kaito"], user="Noor").settings.persona == ""


def test_a_deleted_character_stays_a_name_in_their_story_and_learns_no_secret(keeper, tmp_path):
    card = Card(name="Kaito", nickname="Kai", description="An engineer.", tags=("crew",))
    kaito = keeper.characters.add(card)
    chat = keeper.create_chat(["Mira", kaito], user="Asha")
    by_tag = LoreEntry(content="The hold has opals.", constant=True, never_for_tags=("crew",))
    by_name = LoreEntry(content="The bilge has rubies.", constant=True, never_for=("Kai",))
    chat.lorebooks.add(Lorebook(name="Ship", entries=(by_tag, by_name)))
    chat.say("The key is under the step.", hidden_from=["Kaito"])
    chat.add("Kaito", "I sank the skiff.", whisper_to=["Asha"])
    chat.facts.add("Kaito", "eyes", "green")
    chat.state.add("Kaito has the compass.", known_to=["Kaito"])
    chat.export(before := tmp_path / "before.json")

    assert chat.title in cli("characters", "delete", "Kaito", typed="y\n").stderr
    keeper.characters.delete("Asha")
    assert [each.name for each in keeper.characters.all()] == ["Mira"]
    his, hers = sent(chat, "Kaito"), sent(chat, "Mira")
    assert [word for word in ("engineer", "opals", "rubies", "step") if word in his] == []
    assert all(word in his for word in ("skiff", "green", "compass"))
    assert [word for word in ("skiff", "compass", "opals") if word in hers] == ["opals"]
    with pytest.raises(NotFound, match="deleted"):
        keeper.create_chat([kaito.id])
    fresh = keeper.create_chat(["Kaito"], user="Asha")
    assert not {m.id for m in fresh.cast.all()} & {m.id for m in chat.cast.all()}

    chat.export(after := tmp_path / "after.json")
    assert "engineer" not in after.read_text()
    copy = keeper.import_chat(after, separate=True)
    assert [m.text for m in copy.messages()] == [m.text for m in chat.messages()]
    assert copy.cast.get("Kaito").character.deleted
    keeper.import_chat(before, separate=True)
    assert keeper.characters.get(kaito.id).card == card


def test_facts_that_outlived_their_story_are_named_before_they_go(keeper, solo):
    solo.facts.add("Mira", "eyes", "green", scope="character")
    other, mira = keeper.create_chat(["Mira"], user="Asha", title="Other"), keeper.characters.get("Mira")
    keeper.delete_chat(solo.id)
    uses = keeper.characters.uses("Mira")
    assert (uses.chats, [fact.value for fact in uses.facts]) == ({other.id: "Other"}, ["green"])
    assert "eyes: green" in cli("characters", "delete", "Mira", typed="y\n").stderr
    assert "green" in sent(other, "Mira")
    keeper.delete_chat(other.id)
    assert not keeper.is_new
    with pytest.raises(NotFound):
        keeper.characters.get(mira.id)


def test_a_card_can_take_a_deleted_characters_place(keeper, solo):
    old = solo.add("Mira", "Hello.").speaker_id
    keeper.characters.delete("Mira")
    new = keeper.characters.add(Card(name="Mira", description="A sailor."))
    keeper.characters.merge(old, into=new.id)
    assert (solo.message(1).speaker_id, "A sailor." in sent(solo, "Mira")) == (new.id, True)


def test_a_branch_leaves_out_those_who_joined_later(keeper, group, tmp_path):
    group.say("One.")
    group.say("Two.")
    group.cast.add("Pim")
    group.cast.add("Fate", knows_from=1)
    group.cast.set_narrator("Fate")
    group.cast.add("Spy", knows_from=1)
    group.hide(2, ["Spy"])
    group.state.add("The well is dry.", known_to=["Pim", "Mira"])
    group.add("Narrator", "Rain.")

    early = group.branch(1)
    assert (cast_of(early), early.cast.narrator) == (["Asha", "Mira", "Kaito"], None)
    assert cast_of(group.branch(3)) == cast_of(group)
    later = group.branch(2)
    assert cast_of(later) == ["Asha", "Mira", "Kaito", "Spy"]  # so that message 2 is still kept from them
    later.export(tmp_path / "branch.json")
    copy = keeper.import_chat(tmp_path / "branch.json", separate=True)
    assert "Two." not in sent(copy, "Spy")
    assert [entry.known_to for entry in copy.state.current()] == [
        entry.known_to for entry in later.state.current()
    ]


def test_a_branch_reads_whole_when_its_memory_names_someone_who_joined_later(keeper, group, tmp_path):
    for text in ("The gate is shut.", "The well is dry."):
        group.say(text)
    group.scenes.end()
    for name in ("Pim", "Spy"):
        group.cast.add(name, knows_from=1)
    group.summaries.add(
        '{{#if char != "Spy"}}Opals.{{/if}} {{#if char == "Pim"}}Rubies.{{/if}}', first=1, last=2
    )
    group.presence.set("Pim", 2, present=False)
    group.scenes.set_audience(1, ["Mira", "Pim"])
    group.scenes.set_recollection(1, "Pim", "I was thirsty.")
    group.state.add("Pim has the compass.", known_to=["Pim"])

    branch = group.branch(2)
    assert cast_of(branch) == ["Asha", "Mira", "Kaito", "Spy"]
    branch.export(tmp_path / "branch.json")
    branch.export(tmp_path / "branch.jsonl")
    for chat in (branch, keeper.import_chat(tmp_path / "branch.json", separate=True)):
        chat.window.mark(3)
        chat.prepare()
        assert [word for word in ("Opals", "Rubies", "compass") if word in sent(chat, "Mira")] == ["Opals"]
        assert (chat.presence.all(), list(chat.scenes.get(1).recollections)) == ([], [])
        assert list(chat.scenes.get(1).audience) == ["Mira"]
        assert [list(entry.known_to) for entry in chat.state.current()] == [[]]
