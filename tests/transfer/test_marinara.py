import pytest
from support.marinara import log, memory
from support.stories import recalled, sent, write_json
from support.summarisers import Scribe

HIDDEN = {"extra": {"hiddenFromAI": True}}
FROM_THE_START = {"knowledgeStarts": {"mira": None, "kaito": None}}
NEW_START = {"extra": {"isConversationStart": True}}


@pytest.fixture
def helper():
    return Scribe()


@pytest.fixture
def load(keeper, tmp_path):
    return lambda turns, **metadata: keeper.import_file(write_json(tmp_path / "log", *log(turns, **metadata)))


def readers(chat, word):
    return [name for name in ("Mira", "Kaito") if word in sent(chat, name)]


def scene_with(turn, *records):
    turns = [("Mira", "Hello."), turn, ("Kaito", "Hi."), ("Asha", "Next day.", NEW_START)]
    return {"turns": turns, "advancedMemory": FROM_THE_START, "advancedMemoryTransfer": list(records)}


def test_each_audience_gets_its_own_record_of_a_scene_and_it_is_not_written_again(load, helper):
    secret = ("Asha", "I have the emerald.", {"extra": {"hiddenFromAICharacterIds": ["kaito"]}})
    hers = memory("Asha showed an emerald.", 1, 3, ["mira"])
    his = memory("Greetings were traded.", 1, 3, ["kaito"], messageIds=["m3"])
    imported = load(**scene_with(secret, hers, his))
    chat = imported.item
    assert [(scene.first, scene.last) for scene in chat.scenes.all()] == [(1, 3)]
    assert (readers(chat, "emerald"), readers(chat, "Greetings")) == (["Mira"], ["Kaito"])
    assert imported.warnings == []
    assert "summaries" not in [due.job for due in chat.upkeep.estimate()]
    chat.hide(3, "Kaito")
    assert readers(chat, "Greetings") == []


@pytest.mark.parametrize(("command", "expected"), [("whisper", ["Mira"]), ("notes", ["Mira", "Kaito"])])
def test_a_recap_may_tell_of_a_turns_whisper_but_not_of_its_private_notes(load, command, expected):
    activity = {"command": {"type": command, "text": "psst"}}
    activity |= {"whisperRecipient": {"kind": "persona"}} if command == "whisper" else {}
    turn = ("Mira", "Hm.", {"extra": {"roleplayCommandActivity": [activity]}})
    chat = load(**scene_with(turn, memory("They met.", 1, 3, ["mira", "kaito"]))).item
    assert readers(chat, "They met.") == expected


def test_a_memory_for_someone_who_never_spoke_is_not_given_to_those_who_did(load):
    chat = load(**scene_with(("Asha", "So."), memory("Noor overheard.", 1, 3, ["noor"]))).item
    chat.upkeep.fix()
    assert readers(chat, "overheard") == []


def test_what_was_switched_off_stays_off_and_what_is_left_out_is_counted(load):
    imported = load(
        **scene_with(
            ("Asha", "I have the emerald."),
            memory("Switched off.", 1, 3, ["mira"], enabled=False),
            memory("By hand.", 1, 2, ["mira"], valid=False, manualOverride=True),
            memory("Stale.", 1, 2, ["mira"], valid=False),
            memory("So far.", 4, 4, [], kind="temporary"),
        )
    )
    chat = imported.item
    assert (recalled(chat, "emerald"), readers(chat, "Switched off"), readers(chat, "By hand")) == (
        "",
        [],
        [],
    )
    assert [("By hand." in each.text, each.enabled) for each in chat.summaries.all("entry")] == [
        (True, False)
    ]
    assert imported.warnings == [
        "Memories left out because they are out of date in Marinara: 1.",
        "Memories left out because they are not about a finished scene: 1.",
    ]


SUMMARISED = [
    (
        "Mira",
        "The compass is under the pier.",
        {"extra": {"hiddenFromAI": True, "hiddenFromAICharacterIds": ["kaito"]}},
    ),
    ("Asha", "Kill off the tortoise later.", HIDDEN),
    ("Kaito", "The ferry has a crimson sail.", HIDDEN),
    ("Asha", "Shall we eat?"),
]
ENTRY = {"content": "They talked of a compass.", "messageIds": ["m1", "m3"]}


@pytest.mark.parametrize(
    "metadata",
    [
        {"summaryEntries": [ENTRY | {"hiddenMessageIds": ["m1", "m3"]}]},
        {"summaryEntries": [ENTRY], "hideSummarisedMessages": True},
    ],
)
def test_summarised_messages_are_archived_and_recalled_and_secrets_stay(load, metadata):
    chat = load(SUMMARISED, advancedMemory=FROM_THE_START, **metadata).item
    chat.upkeep.fix()
    assert [(m.archived, m.audience.off_record) for m in chat.messages()] == [
        (True, False),
        (False, True),
        (True, False),
        (False, False),
    ]
    assert "under the pier" in recalled(chat, "compass pier")
    assert (recalled(chat, "compass pier", "Kaito"), readers(chat, "compass")) == ("", ["Mira"])


def test_a_turn_that_was_hidden_by_hand_after_it_was_summarised_stays_off_the_record(load):
    entry = {"content": "They talked.", "messageIds": ["m3", "m4"]}
    imported = load(SUMMARISED, summaryEntries=[entry], hideSummarisedMessages=True, gameStoryArc="Doom.")
    assert imported.item.message(3).audience.off_record
    assert imported.warnings == ["Not imported: the game master's story arc."]


def test_importing_again_puts_summarised_messages_back_on_the_record(keeper, load, tmp_path):
    chat = load(SUMMARISED, advancedMemory=FROM_THE_START, summaryEntries=[ENTRY]).item
    assert [m.audience.off_record for m in chat.messages()] == [True, True, True, False]
    chat.hide(3, "Mira")  # the user's own say about a message stands
    again = log(SUMMARISED, summaryEntries=[ENTRY | {"hiddenMessageIds": ["m1", "m3"]}])
    imported = keeper.import_file(write_json(tmp_path / "again", *again), into=chat.id)
    chat.upkeep.fix()
    assert "now remembered: 1." in imported.warnings[-1]
    assert "under the pier" in recalled(chat, "compass pier")
    assert (readers(chat, "compass"), readers(chat, "crimson"), len(chat.summaries.all("entry"))) == (
        ["Mira"],
        [],
        1,
    )


def dated(text, *details):
    return {"summary": text, "keyDetails": list(details)}


def test_a_week_that_comes_without_its_days_does_not_have_them_written(load):
    times = ["03-03T12:00", "03-04T12:00", "03-11T12:00"]
    turns = [("Mira", f"Turn {at}.", {"send_date": f"2026-{at}:00Z"}) for at in times]
    chat = load(turns=turns, mode="conversation", weekSummaries={"02.03.2026": dated("Bad weather.")}).item
    assert "summaries" not in [due.job for due in chat.upkeep.estimate()]


def test_days_and_weeks_are_kept_in_the_chats_own_calendar_and_not_paid_for_again(
    keeper, load, helper, tmp_path
):
    times = ["03-03T12:00", "03-04T20:00", "03-10T12:00", "03-10T16:00", "03-11T12:00"]
    conversation = {
        "turns": [("Mira", f"Turn {at}.", {"send_date": f"2026-{at}:00Z"}) for at in times],
        "mode": "conversation",
        "conversationTimeZone": "Asia/Tokyo",
        "dayRolloverHour": 2,
        "daySummaries": {
            "03.03.2026": dated("Rain."),
            "05.03.2026": dated("Snow."),
            "10.03.2026": dated("Sun.", "Mira likes soup"),
        },
        "weekSummaries": {
            "02.03.2026": dated("Bad weather."),
            "23.02.2026": dated("Its turns were deleted."),
        },
    }
    chat = load(**conversation).item
    keeper.import_file(tmp_path / "log", into=chat.id)
    chat.configure(tail=1)
    assert "summaries" not in [due.job for due in chat.upkeep.estimate()]
    chat.prepare()
    assert all("write no summary" in str(request.messages).lower() for request in helper.requests)
    assert sorted((s.day, s.first, s.last, s.details) for s in chat.summaries.all("day")) == [
        ("2026-03-03", 1, 1, []),
        ("2026-03-05", 2, 2, []),
        ("2026-03-10", 3, 4, ["Mira likes soup"]),
    ]
    texts = ("Its turns were deleted.", "Bad weather.", "Rain.", "Sun.", "likes soup")
    assert [text for text in texts if text not in sent(chat)] == ["Rain."]
    assert (len(chat.summaries.all()), chat.upkeep.health()) == (5, [])
