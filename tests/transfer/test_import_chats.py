import json
from dataclasses import replace
from datetime import UTC, datetime

import pytest
from support.stories import line, recalled, sent, write_json

import storykeeper
from storykeeper import Attachment, Card, Lorebook, LoreEntry

HEADER = {"user_name": "Asha", "character_name": "Mira", "chat_metadata": {"note_prompt": "Slowly.", "x": 1}}
LINES = [HEADER, line("Mira", "Où es-tu ?\u2028🌊"), line("Asha", "यहाँ।")]


@pytest.fixture
def load(keeper, tmp_path):
    return lambda *values, **options: keeper.import_chat(
        write_json(tmp_path / "log.jsonl", *values), **options
    )


def story(chat):
    """Everything that an export must keep, with names in place of ids."""
    names = {member.id: member.name for member in chat.cast.all()}

    def named(ids):
        return None if ids is None else sorted(map(names.get, ids))

    messages = [
        (
            replace(m, chat="", speaker_id="", audience=None),
            (named(m.audience.hidden_from), named(m.audience.whisper_to), m.audience.off_record),
            [replace(version, extra={}) for version in chat.versions(m.number)],
        )
        for m in chat.messages()
    ]
    cast = [(m.name, m.character.kind, m.knows_from, m.muted) for m in chat.cast.all()]
    return chat.title, chat.mode, chat.settings, cast, messages


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
        lambda text: text.replace("\n", "\r\n\r\n").encode(),
        lambda text: text.rstrip("\n").encode(),
        lambda text: "\n".join(json.dumps(value, indent=2) for value in LINES).encode(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(keeper, load, tmp_path, saved):
    clean = load(*LINES)
    path = tmp_path / "log.jsonl"
    path.write_bytes(saved(path.read_text(encoding="utf-8")))
    assert story(keeper.import_chat(path, separate=True)) == story(clean)
    assert (clean.message(1).text, clean.settings.authors_note) == ("Où es-tu ?\u2028🌊", "Slowly.")


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        (b'{"name": "Mira", "mes": "cut of', "line 4 is not valid JSON"),
        (b'{"name": "Mira", "mes": "a"\n{"mes": "b"}', "line 4 starts an entry that is unfinished"),
        (b'{"name": "Mira"}', "line 4: mes: field required"),
        (b'{"name": "Mira", "mes": ["a"]}', "line 4: mes"),
        (b"[1]", "line 4 should be a JSON object"),
        ('{"mes": "é"}'.encode("latin-1"), "line 4 is not UTF-8"),
        (b'{"mes": "a", "x": ' + b"[" * 100 + b"]" * 100 + b"}", "line 4 is nested"),
        (b"[" * 100_000, "line 4 is nested"),
        (json.dumps(HEADER).encode(), "line 4 is a second chat's header"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_broken_file_names_its_line_and_imports_nothing(keeper, tmp_path, broken, cause):
    path = write_json(tmp_path / "log.jsonl", *LINES)
    path.write_bytes(path.read_bytes() + broken)
    with pytest.raises(storykeeper.InvalidInput, match=cause):
        keeper.import_chat(path)
    assert (keeper.chats(), keeper.characters.all()) == ([], [])


def test_an_oversized_empty_or_missing_file_is_refused(keeper, tmp_path):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(600_000_000)
    (tmp_path / "empty").touch()
    for name, cause in {
        "huge": "limit is 500 MB",
        "empty": "empty",
        "gone": "Cannot read",
        ".": "not a file",
    }.items():
        with pytest.raises(storykeeper.InvalidInput, match=cause):
            keeper.import_file(tmp_path / name)


def test_half_an_emoji_does_not_spoil_an_import(keeper, tmp_path):
    (tmp_path / "log.jsonl").write_text('{"name": "Mira", "mes": "Bye \\ud83d"}')
    assert keeper.import_chat(tmp_path / "log.jsonl").message(1).text == "Bye \ufffd"


@pytest.mark.parametrize(
    "spelling",
    [
        1720747860000,
        1720747860,
        "1720747860000",
        "2024-07-12T01:31:00.000Z",
        "July 12, 2024 1:31am",
        "2024-7-12@01h31m00s",
        "2024-7-12 @01h 31m 00s 0ms",
    ],
)
def test_every_spelling_of_a_date_is_read(load, spelling):
    assert load(line("Mira", "Hi", send_date=spelling)).message(1).at == datetime(
        2024, 7, 12, 1, 31, tzinfo=UTC
    )


def test_an_unreadable_date_is_reported(keeper, tmp_path):
    path = write_json(tmp_path / "log.jsonl", line("Mira", "Hi"), line("Asha", "Hi", send_date="teatime"))
    assert "line 2" in keeper.import_file(path).warnings[0]


def test_hidden_turns_are_archived_and_comments_reach_no_model(load):
    chat = load(
        line("Asha", "I keep a tortoise.", is_system=True),
        line("Note", "Kill off the tortoise later.", is_system=True, extra={"type": "comment"}),
        line("Mira", {"message": "Good day."}, swipes=["A stale tortoise.", "Another tortoise."], swipe_id=0),
    )
    assert "tortoise" not in sent(chat)
    assert [message.number for message in chat.recall("tortoise", reader="Mira").messages] == [1, 3]
    assert [version.text for version in chat.versions(3)] == [
        "A stale tortoise.",
        "Another tortoise.",
        "Good day.",
    ]


def test_in_a_group_a_first_line_is_no_proof_of_knowing_what_came_before(load):
    chat = load(line("Mira", "I stole the sextant."), line("Kaito", "Hello, all."))
    assert (recalled(chat, "sextant", "Kaito"), chat.cast.get("Kaito").knowledge_confirmed) == ("", False)
    assert chat.cast.set_knowledge("Kaito", 1).knowledge_confirmed
    assert "sextant" in recalled(chat, "sextant", "Kaito")


def test_a_name_that_fits_two_characters_is_asked_about(keeper, load):
    _, witch = (
        keeper.characters.add(Card(name="Mira", description=text)) for text in ("A sailor.", "A witch.")
    )
    with pytest.raises(storykeeper.Ambiguous, match=witch.id):
        load(*LINES)
    assert "A witch." in sent(load(*LINES, characters={"Mira": witch.id}))


def test_marinaras_hidden_turns_and_whispers_stay_secret(keeper, load, tmp_path):
    def whisper(text, **more):
        command = {"type": "whisper", "character": "Kaito", "text": text}
        return {"command": command, "whisperRecipient": {"id": "k", "kind": "character"}, **more}

    memory = {"narratorCharacterId": "g", "knowledgeStarts": {"k": None, "n": "m2"}}
    activity = [whisper("beta", raw="[whisper: beta]"), whisper("gamma", deleted=True)]
    activity.append({"command": {"type": "notes", "content": "delta"}})
    chat = load(
        {
            "user_name": "Asha",
            "chat_metadata": {"marinara_metadata": {"mode": "conversation", "advancedMemory": memory}},
        },
        line("User", "alpha", is_user=True, extra={"hiddenFromAICharacterIds": ["k"]}),
        line(
            "Mira",
            "Hm. [whisper: beta]",
            character_id="m",
            marinara_message_id="m2",
            extra={"roleplayCommandActivity": activity},
        ),
        line("Mira", "omega", character_id="m", extra={"hiddenFromAI": True}),
        *(line(name, "Hello.", character_id=name[0].lower()) for name in ("Kaito", "Noor", "GM")),
    )
    chat.cast.set_knowledge("Mira", 1)
    chat.export(tmp_path / "again.jsonl")
    for each in (chat, keeper.import_chat(tmp_path / "again.jsonl", separate=True)):
        words = ("alpha", "Hm.", "beta", "gamma", "delta", "omega")
        known = {
            name: [w for w in words if w in sent(each, name)] for name in ("Mira", "Kaito", "Noor", "GM")
        }
        assert known == {
            "Mira": ["alpha", "Hm.", "beta", "delta"],
            "Kaito": ["Hm.", "beta"],
            "Noor": ["Hm."],
            "GM": ["alpha", "Hm.", "beta", "delta"],
        }
        assert (each.mode, each.message(1).speaker) == ("conversation", "Asha")


@pytest.fixture
def played(group, model):
    group.configure(authors_note="Slowly.", tail=3, samplers={"temperature": 0.7})
    group.add("Asha", "Read this.", attachments=[Attachment("will.txt", "All to the tortoise.")])
    group.delete(group.add("Asha", "Oops.").number)
    model.will_say("<think>Hmm.</think>First try.")
    group.reply("Mira").finish()
    group.regenerate().finish()
    group.choose_version(3, 0)
    group.pin(group.add("Kaito", "A secret.", whisper_to=["Asha"]).number)
    group.archive(group.add("Narrator", "Night fell.", hidden_from=["Mira"]).number)
    group.add("Asha", "A note.", off_record=True)
    group.archive(group.add("Noor", "I am new.").number)
    group.memories.forget(7)
    group.cast.mute("Kaito")
    return group


@pytest.mark.parametrize("name", ["chat.jsonl", "chat.json"])
def test_export_then_import_gives_the_same_chat(played, tmp_path, name):
    played.export(tmp_path / name)
    with storykeeper.open(tmp_path / "elsewhere") as other:
        copy = other.import_chat(tmp_path / name)
        assert story(copy) == story(played)
        assert [sent(copy, name) for name in ("Mira", "Noor")] == [
            sent(played, name) for name in ("Mira", "Noor")
        ]


def test_sillytavern_is_not_shown_secrets_and_gets_its_own_fields_back(played, load, tmp_path):
    played.export(tmp_path / "a.jsonl")
    rows = [json.loads(row) for row in (tmp_path / "a.jsonl").read_bytes().splitlines()]
    assert [row["mes"] for row in rows[1:] if not row["is_system"]] == ["Read this.", "First try."]

    load(HEADER, line("Mira", "Hi", original_avatar="Mira.png", extra={"api": "x"})).export(
        tmp_path / "b.jsonl"
    )
    header, row = map(json.loads, (tmp_path / "b.jsonl").read_bytes().splitlines())
    assert (header["chat_metadata"]["x"], row["original_avatar"], row["extra"]["api"]) == (1, "Mira.png", "x")


def test_an_export_overwrites_nothing_unasked(played, tmp_path):
    (tmp_path / "mine.json").write_text("precious")
    with pytest.raises(storykeeper.InvalidInput, match="already exists"):
        played.export(tmp_path / "mine.json")
    assert (tmp_path / "mine.json").read_text() == "precious"


def test_an_archive_carries_predecessors_cards_lore_and_vectors(keeper, tmp_path):
    first = keeper.create_chat([keeper.characters.add(Card(name="Mira", description="A sailor."))], "Asha")
    first.configure(embeddings="builtin", helper="none")
    first.lorebooks.add(Lorebook(name="Sea", entries=(LoreEntry(constant=True, content="The sea is pink."),)))
    first.add("Asha", "I keep a tortoise.")
    sequel = first.sequel()
    sequel.add("Asha", "Where is my tortoise?")
    sequel.prepare()
    sequel.export(tmp_path / "all.json")
    with storykeeper.open(tmp_path / "elsewhere") as other:
        copy = other.import_chat(tmp_path / "all.json")
        assert copy.upkeep.estimate() == []
        assert all(text in sent(copy) for text in ("A sailor.", "The sea is pink.", "I keep a tortoise."))


def test_an_archive_merges_without_duplicates_or_undoing_later_work(keeper, played, tmp_path):
    played.export(tmp_path / "old.json")
    played.edit(1, "Edited since.")
    played.delete(3)
    played.add("Asha", "Added since.")
    before = story(played)
    assert keeper.import_chat(tmp_path / "old.json").id == played.id
    assert (story(played), len(keeper.chats())) == (before, 1)
    assert keeper.import_chat(tmp_path / "old.json", separate=True).message(1).text == "Read this."


@pytest.mark.parametrize(
    "damage",
    [
        lambda archive: archive.update(version=99),
        lambda archive: archive["chats"][0]["messages"].reverse(),
        lambda archive: archive["chats"][0]["messages"][0].update(active=7),
        lambda archive: archive["chats"][0]["messages"][0].update(speaker_id="stranger"),
        lambda archive: archive["chats"][0]["info"].update(predecessor_id="missing"),
        lambda archive: archive["chats"][0]["info"].pop("members"),
    ],
)
def test_a_damaged_archive_is_refused(keeper, played, tmp_path, damage):
    played.export(tmp_path / "all.json")
    archive = json.loads((tmp_path / "all.json").read_bytes())
    damage(archive)
    with pytest.raises(storykeeper.InvalidInput):
        keeper.import_chat(write_json(tmp_path / "damaged.json", archive), separate=True)


def test_a_longer_copy_extends_a_chat_and_a_different_one_is_refused(load):
    chat = load(*LINES)
    chat.edit(1, "My own edit.")
    load(*LINES, line("Mira", "More."), into=chat.id)
    assert [message.text for message in chat.messages()] == ["My own edit.", "यहाँ।", "More."]
    with pytest.raises(storykeeper.InvalidInput, match="part ways at message 2"):
        load(
            *LINES[:2], line("Asha", "Else.", send_date=5), line("Mira", "x"), line("Mira", "y"), into=chat.id
        )
    assert len(chat.messages()) == 3


def test_a_longer_copy_brings_its_secrets_and_names_what_it_could_not_add(keeper, load, tmp_path):
    opening = [line("Kaito", "Hello.", character_id="k"), line("Mira", "I stole the sextant.")]
    chat = load(*opening)
    chat.delete(chat.add("Asha", "A false start.").number)
    opening[1]["extra"] = {"hiddenFromAICharacterIds": ["k"]}
    longer = write_json(tmp_path / "longer.jsonl", *opening, line("Asha", "Third."), line("Asha", "Fourth."))
    assert "deleted here: 3." in keeper.import_file(longer, into=chat.id).warnings[0]
    assert "sextant" not in sent(chat, "Kaito")


def test_an_older_archive_does_not_bring_back_an_erased_wording(keeper, solo, tmp_path):
    solo.add("Asha", "Old.", at=datetime(2026, 1, 1, 1, 1, 1))
    solo.export(tmp_path / "old.json")
    solo.edit(1, "New.")
    solo.delete_version(1, 0)
    keeper.import_chat(tmp_path / "old.json")
    assert [version.text for version in solo.versions(1)] == ["New."]


def test_a_whisper_in_a_discarded_marinara_swipe_stays_out_of_it(load):
    activity = [{"command": {"type": "whisper", "character": "Noor", "text": "psst"}, "raw": "[w: psst]"}]
    extra = {"marinara_swipes": [{"index": 0, "extra": {"roleplayCommandActivity": activity}}]}
    chat = load(line("Mira", "Two.", swipes=["One. [w: psst]", "Two."], swipe_id=1, extra=extra))
    assert chat.choose_version(1, 0).text == "One."
    assert "psst" not in str(chat.versions(1))


@pytest.mark.parametrize("text", ["<think>A plan.</think>Hi.", "A plan.</think>Hi.", "<think>A plan."])
def test_inline_thinking_imports_as_reasoning(load, text):
    message = load(line("Mira", text)).message(1)
    assert (message.reasoning, "plan" in message.text) == ("A plan.", False)


def test_a_swipe_with_macros_is_not_taken_for_an_edited_text(load):
    chat = load(line("Mira", "Quite different.", swipes=["{{char}} waves."], swipe_id=0))
    assert [version.text for version in chat.versions(1)] == ["Mira waves.", "Quite different."]


def test_a_card_imported_into_its_characters_chat_becomes_theirs(keeper, load, tmp_path):
    chat = load(*LINES)
    keeper.import_file(
        write_json(tmp_path / "card.json", {"name": "Mira", "description": "A sailor."}), into=chat.id
    )
    assert all(text in sent(chat) for text in ("A sailor.", "Où es-tu"))


def test_attached_files_are_remembered_if_the_log_has_their_text(keeper, tmp_path):
    lines = [
        line("Asha", "Read this.", extra={"file": {"name": "letter.txt", "text": "Meet me at the pagoda."}}),
        line(
            "Asha", "And this.", extra={"files": [{"name": "map.txt", "url": "/user/files/1.txt", "size": 9}]}
        ),
        line("Mira", "Hm.", extra={"files": "an extension's"}),
    ]
    imported = keeper.import_file(write_json(tmp_path / "log.jsonl", *lines))
    chat = keeper.chat("log")
    assert "Meet me at the pagoda." in chat.recall("pagoda", reader="Mira").text
    assert [[each.name for each in m.attachments] for m in chat.messages()] == [
        ["letter.txt"],
        ["map.txt"],
        [],
    ]
    assert "only the name of the file attached to message 2" in imported.warnings[0]
    chat.export(tmp_path / "back.jsonl")
    assert "/user/files/1.txt" in (tmp_path / "back.jsonl").read_text("utf-8")


def test_an_authors_note_that_was_switched_off_stays_off_and_goes_back_as_it_came(keeper, tmp_path):
    def exported_note():
        chat.export(tmp_path / "back.jsonl", overwrite=True)
        metadata = json.loads((tmp_path / "back.jsonl").read_bytes().splitlines()[0])["chat_metadata"]
        return metadata["note_prompt"], metadata["note_interval"]

    header = {"chat_metadata": {"note_prompt": "Be grim.", "note_interval": 0}}
    imported = keeper.import_file(write_json(tmp_path / "log.jsonl", header, *LINES[1:]))
    chat = imported.item
    assert ("grim" in sent(chat), exported_note()) == (False, ("Be grim.", 0))
    assert imported.warnings == ["The author's note was switched off, and stays off: “Be grim.”"]
    chat.configure(authors_note="Be merry.")
    assert exported_note() == ("Be merry.", 1)
