import json

import pytest
from support.stories import line, sent, write_json

LINES = [line("Mira", "Ahoy."), line("Asha", "Hello."), line("Mira", "Fine weather.")]


@pytest.fixture
def load(keeper, tmp_path):
    return lambda *values, **options: keeper.import_file(
        write_json(tmp_path / "log.jsonl", *values), **options
    )


def texts(chat):
    return [message.text for message in chat.messages()]


def test_the_same_log_is_recognised_whatever_was_done_with_its_chat_since(keeper, load):
    chat = load(*LINES).item
    chat.prepare()
    chat.edit(1, "My own edit.")
    chat.add("Asha", "Played on here.")
    chat.branch(3)
    keeper.characters.rename("Mira", "Mirabel")
    again = load(*LINES)
    assert (again.id, again.recognised, len(keeper.chats())) == (chat.id, True, 2)
    assert again.warnings == ["This chat is already here, as “log”. The file has no new messages."]
    assert texts(chat) == ["My own edit.", "Hello.", "Fine weather.", "Played on here."]
    copy = load(*LINES, separate=True)
    assert (copy.recognised, copy.warnings, texts(copy.item)[0]) == (False, [], "Ahoy.")


def test_a_chat_that_went_to_sillytavern_and_came_back_is_recognised(keeper, solo, tmp_path):
    solo.say("Hello.")
    solo.export(path := tmp_path / "away.jsonl")
    path.write_text(path.read_text() + json.dumps(line("Asha", "Typed there.")))
    assert (keeper.import_chat(path).id, texts(solo)[-1]) == (solo.id, "Typed there.")


def test_a_longer_copy_extends_its_chat_unasked(load):
    chat = load(*LINES).item
    assert "New messages added to it: 1." in load(*LINES, line("Asha", "More.")).warnings[0]
    assert texts(chat)[-1] == "More."


@pytest.mark.parametrize(
    "other",
    [
        [LINES[0], line("Asha", "Go away.")],
        [LINES[0], line("Asha", "Hello.", send_date="2026-04-01T10:00:00Z"), LINES[2]],
        [{"chat_metadata": {"main_chat": "log"}}, *LINES, line("Asha", "In a branch.")],
        [line("Noor", "Ahoy."), LINES[1]],
        LINES[:1],
    ],
    ids=["another answer", "another day", "a branch", "another speaker", "only the greeting"],
)
def test_a_chat_that_only_looks_alike_is_its_own(load, other):
    first, second = load(*LINES), load(*other)
    assert (second.id != first.id, second.warnings, len(first.item.messages())) == (True, [], 3)


@pytest.mark.parametrize("deleted", [False, True])
def test_a_log_that_went_another_way_is_its_own_and_says_where(load, deleted):
    first = load(*LINES).item
    if deleted:
        first.delete(3)
    second = load(*LINES[:2], line("Mira", "Foul weather."), line("Asha", "So it is."))
    assert (len(second.item.messages()), "So it is." in texts(first)) == (4, False)
    assert second.warnings == ["It begins like “log” but differs from message 3, so it is a chat of its own."]


def test_a_card_is_offered_to_the_speaker_of_its_name(keeper, load):
    chat, card = load(*LINES).item, {"name": "Mira", "description": "A sailor."}
    imported = load(card)
    assert imported.warnings == [
        "Mira in “log” has no card. If this one is theirs, merge the two characters."
    ]
    assert ("A sailor." in sent(chat), load(*LINES).id) == (False, chat.id)
    keeper.characters.merge(imported.namesakes[0].id, into=imported.id)
    assert ("A sailor." in sent(chat), load(card).namesakes, load(*LINES).id) == (True, [], chat.id)


@pytest.mark.parametrize("hiding", [{"hiddenFromAI": True}, None], ids=["a log", "an archive"])
def test_a_message_that_was_unhidden_here_stays_so(keeper, load, tmp_path, hiding):
    lines = [*LINES, line("Asha", "The key is brass.", extra=hiding or {})]
    chat, path = load(*lines).item, tmp_path / "log.jsonl"
    if not hiding:
        chat.hide(4)
        chat.export(path := tmp_path / "archive.json")
    assert "brass" not in sent(chat)
    chat.set_audience(4)
    again = keeper.import_file(path)
    assert (again.id, "brass" in sent(chat)) == (chat.id, True)
    assert "these messages keep the audience that you gave them here: 4." in again.warnings[-1]


def test_a_message_that_was_hidden_there_since_is_hidden_here_too(load):
    chat = load(*LINES, line("Asha", "The key is brass.")).item
    chat.hide(4, "Mira")
    load(*LINES, line("Asha", "The key is brass.", extra={"hiddenFromAI": True}))
    assert (len(chat.message(4).audience.hidden_from), chat.message(4).audience.off_record) == (1, True)


@pytest.mark.parametrize("is_edited", [False, True])
def test_macros_that_an_earlier_import_left_are_filled_in_under_the_users_edit(load, solo, is_edited):
    raw = "Ahoy, {{user}}.{{// She lies.}}"
    solo.add("Mira", raw)
    if is_edited:
        solo.edit(1, "My own edit.")
    load({"user_name": "Asha"}, line("Mira", raw), into=solo.id)
    assert texts(solo) == ["My own edit." if is_edited else "Ahoy, Asha."]
    assert [each.text for each in solo.versions(1)] == ["Ahoy, Asha.", "My own edit."][: 1 + is_edited]


def test_a_wording_that_was_deleted_here_does_not_come_back_over_the_users_edit(load):
    lines = [*LINES, line("Mira", "I am the thief.", send_date="2026-03-01T10:00:07Z")]
    chat = load(*lines).item
    chat.edit(4, "I am no thief.")
    chat.delete_version(4, 0)
    assert load(*lines).id == chat.id
    assert [each.text for each in chat.versions(4)] == ["I am no thief."]


def test_a_chats_own_lore_that_was_removed_here_stays_out(load):
    said = [{"role": "char", "data": "Ahoy."}, {"role": "user", "data": "Hello."}]
    lore = [{"content": "The reef is sharp.", "alwaysActive": True}]
    file = {"type": "risuChat", "data": {"name": "Sail", "message": said, "localLore": lore}}
    chat = load(file).item
    chat.lorebooks.remove("Sail")
    assert (load(file).id, chat.lorebooks.all()) == (chat.id, {})
    lore[0]["content"] = "The reef is gone."
    assert "The file's lorebook Sail differs from the one here" in load(file).warnings[-1]
