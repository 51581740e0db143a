from datetime import UTC, datetime, timedelta

import pytest
from support.stories import pass_time, push_out_of_the_window, recalled, sent


def test_an_answer_comes_with_its_question_in_story_order(solo):
    pass_time(solo, 20)
    solo.add("Asha", "Where did you hide the sextant?", at=datetime(2026, 3, 1, tzinfo=UTC))
    solo.add("Mira", "Under the third stair.", at=datetime(2026, 3, 1, tzinfo=UTC))
    pass_time(solo, 20)
    found = solo.recall("Where is the sextant?", reader="Mira", budget=80)
    assert "#21 Asha: Where did you hide the sextant?\n#22 Mira: Under the third stair." in found.text
    assert "2026-03-01" in found.text
    assert [m.number for m in found.messages] == sorted(m.number for m in found.messages)


def test_something_never_discussed_recalls_nothing(solo):
    pass_time(solo)
    for query in ("What did Mira say about the submarine?", "the", "", "?!"):
        assert solo.recall(query, reader="Mira").messages == []


def test_one_cue_in_a_paragraph_finds_its_memory(solo):
    solo.add("Mira", "The obsidian locket was my mother's.")
    push_out_of_the_window(solo)
    solo.add(
        "Asha",
        "*I shake the cold wind out of my coat and sit on the deck.* What weather! We should go below before "
        "dark. Is that the obsidian thing you always wear? Anyway, the nets can wait until morning.",
    )
    assert "my mother's" in sent(solo)


def test_it_and_she_are_resolved_from_the_messages_before(solo):
    solo.add("Mira", "The astrolabe belonged to my uncle.")
    push_out_of_the_window(solo)
    solo.add("Mira", "*I polish the astrolabe.*")
    solo.add("Asha", "Where did it come from?")
    assert "my uncle" in sent(solo)


def test_everything_the_user_said_since_the_reader_spoke_is_the_query(solo):
    solo.add("Mira", "The astrolabe belonged to my uncle.")
    push_out_of_the_window(solo)
    solo.add("Asha", "Tell me about the astrolabe.")
    solo.add("Asha", "Please.")
    assert "my uncle" in sent(solo)


def test_a_long_message_is_found_by_its_middle_and_quoted_in_part(solo):
    filler = "The sea was grey and nothing much happened that hour. " * 200
    solo.add("Mira", f"{filler}Then a narwhal surfaced beside us. {filler}")
    (found,) = solo.recall("narwhal", reader="Mira", budget=400).messages
    assert "narwhal surfaced" in found.text
    assert found.text.startswith("[…]")
    assert found.text.endswith("[…]")


@pytest.mark.parametrize("budget", [0, 30, 100, 400])
def test_recall_stays_inside_its_budget(solo, budget):
    pass_time(solo, 100)
    text = recalled(solo, "Who counted the barrels?", budget=budget)
    assert len(text) / 3.7 <= budget
    assert bool(text) == (budget > 0)


@pytest.mark.parametrize(
    ("said", "other", "query"),
    [
        ("She hid the daggers.", "She had a dog.", "Who was hiding a dagger?"),
        ("माँ ने दाल बनाई थी।", "मेरा दिल टूट गया।", "दाल किसने बनाई?"),
        ("Я спрятала ключи под ковром.", "Мы пили чай.", "Где ключ?"),
        ("我把钥匙藏在花盆下面了。", "今天天气很好。", "钥匙在哪里？"),
        ("指輪は井戸に落ちてしまった。", "今日は晴れです。", "指輪はどこ？"),
        ("We met at the café.", "We left early.", "CAFE"),
    ],
)
def test_words_match_in_many_scripts(solo, said, other, query):
    for text in (said, other):
        solo.add("Mira", text)
        pass_time(solo, 12)
    assert said in recalled(solo, query)
    assert other not in recalled(solo, query)


def test_a_named_speaker_and_a_named_date_pick_among_equals(group):
    day = datetime(2026, 5, 1, tzinfo=UTC)
    for month, speaker in enumerate(["Mira", "Kaito", "Mira"]):
        for text in ["Good morning.", "I bought a hat.", "Good night.", *["Zzz."] * 10]:
            group.add(speaker, text, at=day + timedelta(days=31 * month))

    def best(query):
        return group.recall(query, reader="Mira", budget=20).messages[0].number

    assert best("What hat did Kaito buy?") == 15
    assert best("Which hat was bought on 2 July 2026?") == 28


def test_forgetting_keeps_the_messages_and_only_a_rebuild_undoes_it(solo):
    solo.add("Asha", "I keep a tortoise.")
    pass_time(solo, 11)
    assert [(memory.first, memory.last) for memory in solo.memories.all()] == [(1, 5), (6, 10), (11, 12)]

    solo.memories.forget(1, 5)
    solo.edit(1, "I keep an old tortoise.")
    solo.prepare()
    assert recalled(solo, "tortoise") == recalled(solo.branch(12), "tortoise") == ""
    assert (len(solo.messages()), len(solo.memories.all())) == (12, 2)

    solo.memories.rebuild()
    assert "old tortoise" in recalled(solo, "tortoise")
    solo.memories.clear()
    assert solo.memories.all() == []


def test_switching_recall_off_keeps_memories_out_of_the_prompt_and_deletes_nothing(solo):
    solo.configure(recall=False, scenes=False)
    solo.add("Asha", "My tortoise is called Magistrate.")
    push_out_of_the_window(solo)
    solo.add("Asha", "What is my tortoise called?")
    assert "Magistrate" not in sent(solo)
    solo.configure(recall=True)
    assert "Magistrate" in sent(solo)


def test_a_date_recalls_its_day_only_when_it_is_all_that_is_asked(solo):
    day = datetime(2026, 5, 1, 20, tzinfo=UTC)
    solo.add("Mira", "The sheep got out.", at=day)
    solo.add("Mira", "Good morning.", at=day + timedelta(hours=14))
    assert "sheep" in recalled(solo, "What happened last night?")
    assert recalled(solo, "I dreamt of volcanoes last night.") == ""


def test_a_calendar_date_finds_its_day_though_no_message_spells_it_out(solo):
    day = datetime(2025, 5, 3, 20, tzinfo=UTC)
    solo.add("Mira", "Mother and I shared a pie.", at=day)
    for later in range(30, 50):
        solo.add("Mira", "The wind turned cold again.", at=day + timedelta(days=later))
    assert "pie" in recalled(solo, "Who did Mira have dinner with on May 3, 2025?")
    assert recalled(solo, "Who did Mira have dinner with on May 3, 2019?") == ""


def test_a_date_inside_the_fiction_is_found_by_its_words(solo):
    solo.add("Mira", "The coronation is on 9 March 1412.")
    pass_time(solo, 20)
    assert "coronation" in recalled(solo, "What happens on 9 March 1412?")
