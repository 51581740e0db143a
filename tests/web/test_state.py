"""The Now tab in a real browser."""

import re
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from support.browser import SIZES, dialog, drawer, finish, flaws, message, press, served
from support.state_writer import StateWriter, scene

import storykeeper
from storykeeper.web.sample import add_sample


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    """The server has no model. What the test prepares is written by a scripted helper."""
    folder = tmp_path_factory.mktemp("web")
    with (
        served(folder) as url,
        storykeeper.open(folder / "home", helper=StateWriter(), embeddings="none") as keeper,
    ):
        yield SimpleNamespace(url=url, keeper=keeper)


@pytest.fixture(params=SIZES)
def size(request):
    return request.param


desktop_only = pytest.mark.parametrize("size", ["desktop"])


def now(page, chat):
    page.goto(f"/chat/{chat.id}")
    return drawer(page, "Now")


def pick(page, words, item):
    press(page.get_by_role("article", name=words), "More")
    finish(page, item)


def test_the_sample_shows_sources_history_and_who_knows_what(page, app):
    chat = add_sample(app.keeper)
    assert not any(each.by_hand for each in chat.state.history())
    tab = now(page, chat)
    expect(tab.get_by_role("heading", level=3)).to_have_text(
        ["Asha", "Mira", "Kaito", "The keeper", "Tern Rock", "The Marguerite"]
    )
    secret = tab.get_by_role("article", name="forged its letter")
    for words in (
        "my brother Devan, and I forged",
        "Only Mira",
        "Kaito still believes:The Lighthouse Board sent",
    ):
        expect(secret).to_contain_text(words)
    expect(tab.get_by_role("article", name="took out the lens")).to_contain_text(
        re.compile("Before:.*nobody knows")
    )
    assert flaws(page) == []
    press(secret, "#21")
    expect(message(page, 21)).to_be_in_viewport()

    press(drawer(page, "Overview"), "See what is in it")
    expect(dialog(page).locator(".sent-entry", has_text="tea caddy")).to_be_visible()
    expect(dialog(page).locator(".sent-entry", has_text="forged")).to_have_count(0)
    finish(page, "Kaito")
    finish(page, "Close")
    expect(drawer(page, "Now")).to_contain_text("What Kaito believes")
    expect(tab.get_by_role("article", name="The Lighthouse Board sent Asha")).to_be_visible()
    expect(tab).not_to_contain_text("forged")


@desktop_only
def test_an_entry_is_added_edited_pinned_and_deleted(page, app):
    chat = app.keeper.create_chat(["Ilse", "Tomas"], user="Asha")
    tab = now(page, chat)
    expect(tab).to_contain_text("This story has none, so there is only what you add")
    press(tab, "Add an entry")
    dialog(page).get_by_label("What is true").fill("The well is <b>dry</b>.")
    dialog(page).get_by_label("About whom, or what").fill("The well")
    dialog(page).get_by_label("Tomas").uncheck()
    finish(page, "Save")
    expect(tab.get_by_role("region", name="The well")).to_contain_text(re.compile("<b>dry</b>.*Only Ilse"))

    pick(page, "The well", "Pin it, so that it is always sent")
    expect(tab).to_contain_text("Pinned")
    pick(page, "The well", "Edit")
    dialog(page).get_by_label("What is true").fill("The well is foul.")
    finish(page, "Save")
    assert [(e.text, e.known_to, e.pinned) for e in chat.state.current()] == [
        ("The well is foul.", ["Ilse"], True)
    ]
    pick(page, "The well is foul", "Delete")
    finish(page, "Delete")
    expect(tab.get_by_role("article")).to_have_count(0)
    assert chat.state.history() == []


@desktop_only
def test_an_empty_tab_says_what_it_is_waiting_for(page, app, server):
    app.keeper.connections.add("mock", base_url=server.url, model="bard")
    chat = app.keeper.create_chat(["Ilse"], user="Asha")
    chat.configure(helper="mock")
    expect(now(page, chat)).to_contain_text("When a scene ends")

    chat.configure(helper="none")
    scene(chat, "Asha: Who keeps the compass these days?", "Ilse: I do, in the pocket of my oilskin.")
    chat.prepare()
    chat.configure(helper="mock")
    tab = now(page, chat)
    expect(tab).to_contain_text("has not been read for what is true")
    press(tab, "Prepare")
    expect(dialog(page)).to_contain_text(re.compile("Noting what is true now.*About 1 request to bard"))
    assert server.seen == []
    app.keeper.delete_chat(chat.id)
    app.keeper.connections.remove("mock")


@desktop_only
def test_a_review_gives_an_entry_only_to_those_who_are_ticked(page, app):
    chat = app.keeper.create_chat(["Ilse", "Tomas"], user="Asha")
    scene(chat, "Tomas: Who keeps it?", "Ilse: I do. NOTE‹Ilse has the compass›")
    chat.prepare()
    entry = chat.state.edit(chat.state.current()[0].id, "Ilse keeps the compass.", known_to=["Ilse", "Tomas"])
    chat.hide(2, "Tomas")
    page.goto(f"/chat/{chat.id}")
    memory = drawer(page, "Overview")
    expect(memory).to_contain_text("1 entry under “Now” that you edited")
    press(memory, "Review it")
    press(memory.get_by_role("region", name="Needs review"), "Review")
    finish(page, "Save")
    expect(memory.get_by_role("region", name="Ilse")).to_contain_text("Only Ilse")
    assert not chat.state.get(entry.id).needs_review and chat.state.history("Tomas") == []


@desktop_only
def test_a_long_list_shows_a_little_of_each_subject_and_can_be_searched(page, app):
    chat = app.keeper.create_chat(["Ilse"], user="Asha")
    for first in range(0, 120, 40):
        notes = (f"NOTE‹{'Ilse' if n % 4 else f'Inn{n}'} keeps crate{n}x›" for n in range(first, first + 40))
        scene(chat, "Asha: What is in store?", f"Ilse: {' '.join(notes)}")
    chat.prepare()
    tab = now(page, chat)
    hers = tab.get_by_role("region", name="Ilse").get_by_role("article")
    expect(hers).to_have_count(4)
    press(tab, "See all 90")
    press(tab, "Show more (40 left)")
    expect(hers).to_have_count(90)
    expect(tab.get_by_role("region")).to_have_count(1)
    press(tab, "Back to all entries")
    expect(tab.get_by_role("region")).to_have_count(25)
    press(tab, "Show more (6 left)")
    expect(tab.get_by_role("region", name="Inn0")).to_be_visible()
    tab.get_by_label("Search what is true").fill("CRATE8x")
    page.keyboard.press("Enter")
    expect(tab.get_by_role("article")).to_have_text([re.compile("^Inn8 keeps crate8x")])
