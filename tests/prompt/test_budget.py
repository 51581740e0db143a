"""Memory is filled in the same way, whether Storykeeper lays a prompt out or a front end does."""

import pytest
from support.stories import sent
from support.tavern import play

BUDGET = 1_000


def story_so_far(text):
    return text.partition("<story_so_far>")[2].partition("</story_so_far>")[0]


@pytest.fixture
def summarised(provider, tavern):
    """A chat through the proxy, with more summaries of what it no longer sends than the budget holds."""
    tavern.window = 4
    play(tavern, 16)
    chat = provider.chat
    chat.configure(memory_budget=BUDGET)
    for number in range(1, 25):
        chat.summaries.add(f"On day {number} they mended the nets, and then sailed on. " * 3, number, number)
    chat.window.mark(28)
    return chat


def test_summaries_get_the_same_share_through_the_proxy(summarised, provider, tavern):
    tavern.say("Where are we?")
    ours, theirs = (story_so_far(text).count("On day") for text in (sent(summarised), provider.text))
    assert abs(ours - theirs) <= 3  # one summary
    assert 0.62 * BUDGET < summarised.report().sections["chat_summary"] <= 0.7 * BUDGET


def test_facts_that_overrun_their_share_leave_the_start_of_a_request_alone(summarised, provider, tavern):
    tavern.say("Where are we?")
    before = story_so_far(provider.text)
    for number in range(40):
        summarised.facts.add("Mira", f"keepsake {number}", f"a token from room {number}", change=True)
    tavern.say("And now?")
    assert summarised.report().sections["facts"] > BUDGET / 2
    assert story_so_far(provider.text) == before != ""
