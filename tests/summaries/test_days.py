import re
import warnings
from datetime import datetime

import pytest
from support.stories import sent
from support.summarisers import Scribe, spans, talk, talk_daily

from storykeeper import InvalidInput, Notice


@pytest.fixture
def helper():
    return Scribe()


@pytest.fixture
def chat(keeper):
    chat = keeper.create_chat(["Mira"], user="Asha", mode="conversation")
    chat.configure(recall=False, tail=2)
    return chat


def headings(chat, reader="Mira"):
    return re.findall(r"^\[((?:Week of )?\d{4}-\d\d-\d\d), messages", sent(chat, reader), re.MULTILINE)


def days_of(chat, *times):
    for place, at in enumerate(times):
        talk(chat, f"place{place}", at=datetime.fromisoformat(at))
    chat.prepare()
    return sorted((day.day, day.first, day.last) for day in chat.summaries.all("day"))


def test_the_prompt_carries_weeks_then_this_weeks_days_then_today(chat):
    talk_daily(chat, "2026-03-06", 6)  # Friday to Wednesday
    chat.configure(scenes=False, auto_summary=False)  # nothing switches days off
    chat.prepare()
    assert headings(chat) == ["Week of 2026-03-02", "2026-03-09", "2026-03-10"]
    assert [m.number for m in chat.messages() if m.text in sent(chat)] == [11, 12]
    assert [(each.kind, each.state) for each in chat.summaries.all()] == [
        ("week", "ready"),
        *[("day", "ready")] * 2,
        *[("day", "covered")] * 3,
    ]


def test_the_tail_and_a_day_with_no_summary_stay_word_for_word(chat):
    talk_daily(chat, "2026-03-02", 4)
    assert all(message.text in sent(chat) for message in chat.messages())
    chat.prepare()
    chat.configure(tail=3)
    chat.edit(1, "We stayed at home.")
    assert [m.number for m in chat.messages() if m.text in sent(chat)] == [1, 2, 6, 7, 8]


@pytest.mark.parametrize(
    ("times", "first_day", "second_day"),
    [
        # Four in the morning is 08:00 UTC once the clocks have gone forward, and 09:00 once they go back.
        (["2026-03-07T20:00Z", "2026-03-08T07:59Z", "2026-03-08T08:00Z"], "2026-03-07", "2026-03-08"),
        (["2026-10-31T20:00Z", "2026-11-01T08:59Z", "2026-11-01T09:00Z"], "2026-10-31", "2026-11-01"),
        (["2026-12-31T20:00Z", "2027-01-01T08:59Z", "2027-01-01T09:00Z"], "2026-12-31", "2027-01-01"),
    ],
)
def test_a_day_starts_at_the_rollover_hour_on_the_local_clock(chat, times, first_day, second_day):
    chat.configure(time_zone="America/New_York")
    assert days_of(chat, *times, "2027-06-01T12:00Z") == [(first_day, 1, 4), (second_day, 5, 6)]


def test_a_week_that_crosses_the_new_year_is_one_week(chat):
    talk_daily(chat, "2026-12-30", 6)
    chat.prepare()
    assert [(week.day, week.first, week.last) for week in chat.summaries.all("week")] == [
        ("2026-12-28", 1, 10)
    ]


def test_a_clock_that_runs_backwards_loses_no_day(chat):
    times = ["2026-03-03T12:00Z", "2026-03-02T12:00Z", "2026-03-03T13:00Z", "2026-03-04T12:00Z"]
    assert len(days_of(chat, *times)) == 3
    assert all(f"place{place}coin" in sent(chat) for place in range(4))


def test_changing_the_hour_warns_once_there_are_summaries_and_leaves_them_alone(chat):
    with warnings.catch_warnings():
        warnings.simplefilter("error", Notice)
        chat.configure(rollover_hour=0)
    before = days_of(chat, "2026-03-02T12:00Z", "2026-03-03T02:00Z", "2026-03-04T12:00Z")
    with pytest.warns(Notice, match="old hour"):
        chat.configure(rollover_hour=6)
    assert days_of(chat) == before
    with pytest.raises(InvalidInput):
        chat.configure(rollover_hour=12)


def test_an_edited_day_keeps_its_key_details_and_its_week_is_written_again(chat):
    talk_daily(chat, "2026-03-07", 3)
    chat.prepare()
    day = chat.summaries.edit(chat.summaries.all("day")[0].id, "A quiet Saturday.\n- Asha keeps ferrets")
    assert day.details == ["Asha keeps ferrets"]
    assert "ferrets" in sent(chat) and "place0coin" not in sent(chat)
    chat.prepare()
    assert "ferrets" in chat.summaries.all("week")[0].text
    assert headings(chat) == ["Week of 2026-03-02"]


def test_missing_days_are_listed_and_backfilled_fourteen_at_a_time_newest_first(chat):
    talk_daily(chat, "2026-03-02", 18)
    assert len(chat.summaries.missing()) == 17
    chat.summaries.backfill()
    assert [each.day for each in chat.summaries.missing()] == ["2026-03-02", "2026-03-03", "2026-03-04"]
    assert spans(chat.summaries.all("week")) == [(15, 28)]
    chat.summaries.backfill()
    assert (chat.summaries.missing(), spans(chat.summaries.all("week"))) == ([], [(1, 14), (15, 28)])


def test_an_estimate_counts_the_weeks_that_the_days_will_make(chat):
    talk_daily(chat, "2026-03-07", 4)
    estimates = [chat.upkeep.estimate(), chat.summaries.backfill_estimate()]
    chat.prepare()
    assert [each.requests for (each,) in estimates] == [chat.upkeep.usage()[0].requests] * 2 == [4, 4]


def test_a_long_real_conversation_gets_its_days_and_weeks_with_no_model(keeper, data):
    chat = keeper.import_chat(data / "locomo" / "chat-1.jsonl", mode="conversation")
    chat.configure(helper="none", recall=False)
    chat.prepare()

    days, weeks = chat.summaries.all("day"), chat.summaries.all("week")
    assert (len(days), len(weeks), chat.upkeep.health()) == (18, 12, [])
    assert sum(bool(day.details) for day in days) >= 15
    assert headings(chat, "Melanie") == [*(f"Week of {week.day}" for week in weeks), "2023-10-20"]
    today = [message for message in chat.messages() if message.at.day == 22 and message.at.month == 10]
    assert chat.prompt().report.live == ((today[0].number, today[-1].number),)


def test_an_import_cannot_take_an_unknown_mode_or_change_a_chats_own(keeper, chat, tmp_path):
    talk(chat, "harbour")
    chat.export(log := tmp_path / "log.jsonl")
    for options in ({"mode": "diary"}, {"mode": "game", "into": chat.id}):
        with pytest.raises(InvalidInput, match=r"diary|conversation chat"):
            keeper.import_chat(log, **options)
    assert len(keeper.chats()) == 1


def test_a_day_is_summarised_under_its_date_unless_no_character_saw_it(keeper, helper):
    chat = keeper.create_chat(["Mira"], "Asha", "conversation")
    talk_daily(chat, "2026-03-02", 3)
    chat.hide(1)
    chat.hide(2)
    assert [each.day for each in chat.summaries.missing()] == ["2026-03-03"]
    chat.summaries.backfill()
    assert ["[2026-03-03]" in shown for shown in helper.summarised] == [True]
