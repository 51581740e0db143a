"""Which chat and which character a front end means, through branches, copies, renames and namesakes."""

from dataclasses import replace

import pytest
from support.syncing import USER, Shown, SyncingFrontEnd

from storykeeper import Ambiguous
from storykeeper.sync.wire import ChatUpdate, Generation, Person

WHISPER = "(/whisper Kaito: The password is marzipan.)"
QUEEN, MECHANIC = Person("Mira", "An elf queen.", id="1"), Person("Mira", "A mechanic.", id="2")


@pytest.fixture
def company(keeper):
    front_end = SyncingFrontEnd(keeper, "Mira", "Kaito")
    return front_end.add("Mira", "Welcome aboard.").add(USER, "Hello all.").add("Mira", "Mind the rope.")


def update_of(name, *cards):
    said = Shown(USER, f"Hello, {name}.", id=name).listed(with_content=True)
    return ChatUpdate(name, name, name, Person(USER), cards, [said], is_group=len(cards) > 1)


def played(chat):
    return [each for each in chat.cast.all() if each.character.kind == "character"]


def cast_of(keeper, update):
    return [each.id for each in played(keeper.chat(keeper.sync.update(update).chat))]


@pytest.mark.parametrize("length", [3, 5])
def test_a_branch_with_a_deleted_branchs_name_comes_from_its_parent(company, length):
    company.sync()
    deleted = company.branch(3, "Branch 1", "first")
    deleted.sync()
    deleted.chat.send("/remember Kaito is dead.")
    company.add(USER, "I poisoned the well.").add("Mira", "Oh dear.").sync()
    company.chat.hide(4, ["Kaito"])

    branch = company.branch(length, "Branch 1", "second")
    prompt = branch.add(USER, "Kaito?").prompt("Kaito")

    assert branch.chat.id != deleted.chat.id
    assert "poisoned" not in prompt and "dead" not in prompt
    assert "dead" not in branch.branch(3, "Branch 2", "third").prompt()


def test_two_front_ends_with_one_name_for_a_chat_each_keep_their_own(keeper, company):
    other = SyncingFrontEnd(keeper, "Zed", key="other").add(USER, "Good day.")
    first = company.sync().chat, other.sync().chat
    assert (company.sync().chat, other.sync().chat) == first


def test_a_branch_has_an_early_insertion_with_its_audience_and_nothing_later(company):
    company.add(USER, "I draw my sword.").add("Mira", "Kaito falls.").sync()
    company.chat.send("/remember Kaito is dead.")
    company.messages.insert(2, Shown(USER, "I poisoned the well."))
    company.sync()
    company.keeper.sync.hide(company.chat.id, 2, 2, ["Kaito"], hidden=True)

    branch = company.branch(4, "Branch", "branch").add(USER, "Tea?")

    assert "poisoned" not in branch.prompt("Kaito")
    assert "poisoned" in branch.prompt("Mira") and "dead" not in branch.prompt("Mira")


def test_a_branch_has_what_was_decided_of_early_insertions(company):
    company.add(USER, "I draw my sword.").add("Mira", "Kaito falls.").sync()
    inserted = ["(/remember Kaito is a spy.)", "I keep bees.", "I poisoned the well."]
    company.messages[2:2] = [Shown(USER, each) for each in inserted]
    company.sync()
    chat = company.chat
    chat.facts.undo()
    chat.facts.from_message(7)
    chat.pin(7)
    chat.memories.forget(8)

    branch = company.branch(6, "Branch", "branch")
    branch.sync()

    assert [each.text for each in branch.chat.messages() if each.pinned] == ["I keep bees."]
    assert [each.text for each in branch.chat.messages() if each.forgotten] == ["I poisoned the well."]
    assert [each.text for each in branch.chat.facts.current()] == [each.text for each in chat.facts.current()]
    assert ["bees" in each.text for each in branch.chat.facts.current()] == [True]


def test_a_branch_keeps_the_commands_given_at_its_last_message_but_no_later_remark(company):
    company.sync()
    company.chat.send("/correct Mira's eyes are green, not blue.")
    company.add(USER, "(OOC: Kaito's hair is red, not black.)").sync()
    branch = company.branch(3, "Branch", "branch")
    branch.sync()
    assert [each.value for each in branch.chat.facts.current()] == ["green"]


def test_a_renamed_branch_carries_on_though_its_parent_was_renamed_too(company):
    company.sync()
    branch = company.branch(3, "Branch", "branch")
    before = branch.sync().chat
    branch.rename_chat("Detour")
    branch.rename_chat("The long way")
    branch.parent = "The Voyage"
    assert branch.sync().chat == before


def test_a_copy_goes_its_own_way_with_the_secrets_so_far(company):
    company.sync()
    company.chat.hide(2, ["Kaito"])
    copy = company.branch(3, "Imported", company.key)
    copy.parent = ""
    assert "Hello all" not in copy.prompt("Kaito")
    copy.chat.send("/remember Mira is dead.")
    assert "dead" not in company.add(USER, "Tea?").prompt()


def test_a_chat_imported_under_another_card_renames_nobody(keeper):
    original = SyncingFrontEnd(keeper, "Mira").add("Mira", "Welcome aboard.").add(USER, "Hello.")
    original.sync()
    copy = SyncingFrontEnd(keeper, "Zed", name="Imported", key=original.key)
    copy.messages = original.messages
    copy.sync()
    assert [each.speaker for each in original.chat.messages()] == ["Mira", USER]


@pytest.mark.parametrize("new_name", ["Kaito Mori", USER])
def test_a_renamed_member_who_never_spoke_still_lacks_what_was_hidden(company, new_name):
    company.add(USER, "I poisoned the well.").sync()
    company.chat.hide(4, ["Kaito"])
    company.rename_card("Kaito", new_name)
    prompt = company.add(USER, "Well?").prompt(new_name)
    assert "poisoned" not in prompt and "Mind the rope" in prompt
    assert len(played(company.chat)) == 2


@pytest.mark.parametrize("in_a_branch", [False, True])
def test_a_card_that_joins_as_another_vanishes_lacks_what_that_one_did(company, in_a_branch):
    company.add(USER, "I sold the map.").add(USER, "Lunch.").add(USER, "(OOC: Mira's eyes are green.)").sync()
    company.chat.presence.set("Kaito", 4, 4, present=False)
    company.chat.hide(6, ["Kaito"])
    company = company.branch(6, "Branch", "branch") if in_a_branch else company
    company.cast[1] = "Mori"
    company.gone.append("Kaito")

    prompt = company.add(USER, "What of the map, and her eyes?").prompt("Mori")

    assert "Lunch." in prompt and "sold" not in prompt and "green" not in prompt
    assert "Mori may be Kaito" in company.answer.remarks[0]
    assert not company.sync().remarks


def test_a_card_that_takes_the_place_of_one_that_still_exists_is_someone_else(company):
    company.sync()
    company.chat.hide(2, ["Kaito"])
    company.cast[1] = "Zed"
    assert "Hello all" in company.prompt("Zed") and not company.answer.remarks


def test_a_new_card_with_someones_old_name_does_not_get_their_whispers(company):
    company.add(USER, WHISPER).sync()
    company.rename_card("Kaito", "Kaito Mori")
    company.cast.insert(0, "Kaito")
    assert "marzipan" not in company.add(USER, "Who are you?").prompt("Kaito")
    assert "marzipan" in company.prompt("Kaito Mori")


def test_a_merge_made_here_holds(keeper, company):
    company.sync()
    keeper.characters.merge("Kaito", into="Mira")
    company.add("Kaito", "Aye.").sync()
    assert [each.name for each in played(company.chat)] == ["Mira"]
    assert company.chat.messages()[-1].speaker == "Mira"


def test_two_cards_with_one_name_are_two_characters_and_an_edited_card_is_one(keeper):
    queen = cast_of(keeper, update_of("Court", QUEEN))
    assert cast_of(keeper, update_of("Hangar", MECHANIC)) != queen
    assert cast_of(keeper, update_of("Garden", replace(QUEEN, description="An old elf."))) == queen


def test_namesakes_in_one_group_keep_their_own_secrets(keeper):
    update = update_of("Court", QUEEN, MECHANIC)
    _, mechanic = cast_of(keeper, update)
    keeper.chat(keeper.sync.update(update).chat).hide(1, [mechanic])

    def sees_it(card):
        asked = Generation("reply", "Mira", 2_500, 200, speaker_id=card.id)
        changes = keeper.sync.update(replace(update, generation=asked)).prompt
        return changes.first == 0 and 0 not in changes.left_out

    assert sees_it(QUEEN) and not sees_it(MECHANIC)


def test_namesakes_are_told_apart_by_number(keeper):
    answer = keeper.sync.update(update := update_of("Court", QUEEN, MECHANIC))
    assert answer.members == ["Mira 1", "Mira 2"]
    with pytest.raises(Ambiguous, match=r"Mira 1 \(An elf queen.\), Mira 2 \(A mechanic.\)"):
        keeper.sync.listeners(answer.chat, "(/whisper Mira: Hush.)")
    assert keeper.sync.listeners(answer.chat, "(/whisper mira 2: Hush.)") == ["Mira 2"]

    keeper.sync.hide(answer.chat, 0, 0, ["Mira 1"], hidden=True)
    answer = keeper.sync.update(replace(update, characters=[MECHANIC, QUEEN]))

    assert (answer.members, answer.secrets) == (["Mira 2", "Mira 1"], {0: "Hidden from Mira 1"})


def test_a_deleted_card_stays_deleted_and_a_new_chat_starts_afresh(keeper):
    court = update_of("Court", QUEEN)
    before = cast_of(keeper, court)
    keeper.characters.delete("Mira")
    assert cast_of(keeper, update_of("Garden", QUEEN)) != before
    [member] = played(keeper.chat(keeper.sync.update(court).chat))
    assert [member.id] == before and member.character.card is None


def test_names_that_are_too_long_are_cut(company):
    company.cast.append("y" * 201)
    company.add("x" * 201, "Ahoy.").add("y" * 201, "Aye.").sync()
    assert [each.speaker for each in company.chat.messages()][-2:] == ["x" * 200, "y" * 200]
