import pytest
from support.stories import push_out_of_the_window, recalled, sent

from storykeeper import Lorebook, LoreEntry

SECRET = "I poisoned the admiral."


def knows(chat, reader):
    return "poisoned" in sent(chat, reader) + recalled(chat, "What happened to the admiral?", reader)


def test_a_hidden_message_reaches_others_but_not_that_character(group):
    group.add("Asha", SECRET, hidden_from=["Kaito"])
    assert (knows(group, "Mira"), knows(group, "Kaito")) == (True, False)
    assert "Asha (known only to Mira)" in sent(group)

    push_out_of_the_window(group)
    group.add("Asha", "What happened to the admiral?")
    assert "poisoned" in sent(group, "Mira")
    assert not knows(group, "Kaito")
    assert SECRET in recalled(group, "admiral", None)


def test_hiding_and_unhiding_count_from_the_very_next_prompt(group):
    group.add("Mira", SECRET)
    assert knows(group, "Kaito")
    group.hide(1)
    assert not knows(group, "Kaito")
    assert not knows(group, "Mira")  # even its author, since the user said so
    group.unhide(1, "Kaito")
    assert (knows(group, "Mira"), knows(group, "Kaito")) == (False, True)


def test_unhiding_does_not_widen_a_whisper_or_a_private_note(group):
    group.add("Asha", SECRET, whisper_to=["Mira"])
    group.add("Asha", SECRET, off_record=True)
    for number in (1, 2):
        group.unhide(number, "Kaito")
        group.unhide(number)
    assert not knows(group, "Kaito")


def test_a_whisper_excludes_whoever_joins_later(group):
    group.add("Mira", SECRET, whisper_to=["Asha"])
    group.cast.add("Noor", knows_from=1)
    assert [knows(group, name) for name in ("Mira", "Asha", "Kaito", "Noor")] == [True, True, False, False]


def test_a_newcomer_knows_nothing_from_before_except_whispers_to_them(group):
    group.add("Asha", SECRET)
    group.add("Noor", "Sorry I am late.")
    assert not knows(group, "Noor")
    group.set_audience(1, whisper_to=["Noor"])
    assert knows(group, "Noor")
    group.set_audience(1)
    group.cast.set_knowledge("Noor", 1)
    assert knows(group, "Noor")


def test_the_narrator_sees_everything_but_the_users_private_notes(group):
    group.add("Asha", SECRET, whisper_to=["Mira"])
    group.add("Asha", "Note to self: buy milk.", off_record=True)
    group.cast.set_narrator("Kaito")
    assert knows(group, "Kaito")
    assert "milk" not in sent(group, "Kaito") + recalled(group, "milk", "Kaito")


@pytest.mark.parametrize("successor", [lambda chat: chat.branch(1), lambda chat: chat.sequel()])
def test_secrets_hold_in_branches_and_sequels(group, successor):
    group.add("Asha", SECRET, hidden_from=["Kaito"])
    chat = successor(group)
    chat.add("Asha", "What happened to the admiral?")
    assert (knows(chat, "Mira"), knows(chat, "Kaito")) == (True, False)


def test_a_pinned_secret_is_still_a_secret(group):
    group.pin(group.add("Asha", SECRET, hidden_from=["Kaito"]).number)
    assert not knows(group, "Kaito")


def test_a_secret_triggers_no_lore_and_no_recall_for_those_who_missed_it(group):
    group.lorebooks.add(
        Lorebook(name="Navy", entries=(LoreEntry(keys=("admiral",), content="He has a parrot."),))
    )
    group.configure(scenes=False)  # or the scene's key lines would quote it to everyone
    group.add("Asha", "The admiral owes me money.")
    push_out_of_the_window(group)
    group.add("Asha", SECRET, whisper_to=["Mira"])
    assert all(word in sent(group, "Mira") for word in ("parrot", "owes me"))
    assert not any(word in sent(group, "Kaito") for word in ("parrot", "owes me"))


def test_in_a_large_cast_a_secret_is_labelled_with_the_few_who_missed_it(group):
    for name in ("Oda", "Piet", "Runa"):
        group.cast.add(name)
    group.add("Asha", SECRET, hidden_from=["Kaito"])
    assert f"Asha (known to all but Kaito): {SECRET}" in sent(group, "Mira")


def test_a_merged_prompt_labels_secrets_and_leaves_out_the_narrators(group, model):
    group.cast.add("Fate")
    group.cast.set_narrator("Fate")
    group.configure(group_replies="merged")
    group.add("Asha", SECRET, hidden_from=["Kaito"])
    group.add("Asha", "The ship will sink.", whisper_to=["Fate"])
    group.reply().finish()
    assert f"(known only to Mira): {SECRET}" in model.last_prompt
    assert "sink" not in model.last_prompt


def test_a_swipe_does_not_reuse_a_memory_that_has_since_been_hidden(group, model):
    group.add("Asha", SECRET)
    push_out_of_the_window(group)
    group.add("Asha", "What happened to the admiral?")
    group.reply("Kaito").finish()
    assert "poisoned" in model.last_prompt
    group.hide(1, ["Kaito"])
    group.regenerate().finish()
    assert "poisoned" not in model.last_prompt
