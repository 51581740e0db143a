"""Characters, personas and lorebooks, and replies that go wrong, in a real browser."""

import threading
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from support.browser import dialog, drawer, finish, flaws, message, press, send, served
from support.mock_provider import MockServer, chunk

import storykeeper
from storykeeper import Card


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    with (
        MockServer() as provider,
        served(folder) as url,
        storykeeper.open(folder / "home", embeddings="none") as keeper,
    ):
        keeper.connections.add("mock", base_url=provider.url, model="bard")
        keeper.connections.set_default_helper("none")
        yield SimpleNamespace(url=url, keeper=keeper, provider=provider)


on_a_phone = pytest.mark.parametrize("size", ["phone"])


def fill(page, **fields):
    for label, words in fields.items():
        dialog(page).get_by_label(label.replace("_", " "), exact=True).fill(words)


def test_a_card_is_saved_whole_and_its_character_is_renamed_and_deleted(page, app):
    people = app.keeper.characters
    holt = people.add(Card(name="Guard", description="Tall.", alternate_greetings=("Halt!\r\nNow. ",)))
    chat = app.keeper.create_chat([holt, "Elara"], user="Asha", title="The Gate")
    page.goto("/characters")
    press(page, "Edit Guard")
    fill(page, Name="Elara", Description="Short.")
    press(page, "Save")
    expect(dialog(page).get_by_role("alert")).to_contain_text("already called Elara")
    assert people.get(holt.id) == holt

    newer = holt.card.model_copy(update={"description": "Stooped.", "personality": "Gruff."})
    people.set_card(holt.id, newer)
    fill(page, Name="Captain Holt")
    press(page, "Save")
    expect(dialog(page).get_by_role("alert")).to_contain_text(
        "changed elsewhere after you began, to “Stooped.”"
    )
    fill(page, Description="Tall.", Greeting="Papers.")
    finish(page, "Save")
    assert people.get(holt.id).card == newer.model_copy(update={"greeting": "Papers."})

    press(page, "New character")
    fill(page, Name="Guard")
    finish(page, "Save")
    assert (people.get(holt.id).name, people.get("Guard").card) == ("Captain Holt", None)
    press(page, "Edit Asha")
    fill(page, Description="A smuggler.")
    finish(page, "Save")

    press(page, "More for Captain Holt")
    finish(page, "Delete")
    expect(dialog(page)).to_contain_text("They stay as a name in “The Gate”")
    finish(page, "Delete")
    expect(page.get_by_role("heading", name="Captain Holt")).to_have_count(0)
    press(page, "New story with Guard")
    fill(page, Your_name_in_the_story="Asha")
    press(page, "Begin")
    page.wait_for_url("**/chat/*")
    assert app.keeper.chat("Guard").settings.persona == "A smuggler."
    page.goto(f"/chat/{chat.id}")
    expect(drawer(page, "Cast").get_by_role("article", name="Captain Holt")).to_contain_text("Deleted")


@on_a_phone
def test_a_lorebook_is_written_and_deleted_and_a_story_is_found(page, app):
    chat = app.keeper.create_chat(["Ilse"], title="Café Noir")
    for number in range(12):
        app.keeper.create_chat(["Ilse"], title=f"Tale {number}")
    page.goto("/")
    page.get_by_label("Find a story").fill("zebra")
    expect(page.get_by_text("Nothing matches “zebra”.")).to_be_visible()
    page.get_by_label("Find a story").fill("noir cafe")
    expect(page.locator(".no-match")).to_have_count(0)
    page.locator(".cover:visible").click()

    press(drawer(page, "Cast"), "New lorebook")
    fill(page, Name="Coast")
    finish(page, "Create")
    press(page, "Add an entry")
    fill(page, Words_that_call_it_up="lamp, /o{1,2}il/i", Text="It burns whale oil.")
    finish(page, "Save")
    [book] = chat.lorebooks.all().values()
    assert [entry.keys for entry in book.entries] == [("lamp", "/o{1,2}il/i")]
    press(dialog(page), "Edit")
    newer = book.entries[0].model_copy(update={"content": "It burns tallow."})
    app.keeper.edit_lorebook("Coast", book.replacing(book.entries[0], newer))
    fill(page, Text="It burns gas.")
    press(dialog(page), "Save")
    expect(dialog(page).get_by_role("alert")).to_contain_text("changed or deleted elsewhere")
    finish(page, "Save")
    expect(dialog(page).get_by_role("article")).to_contain_text(["tallow", "gas"])
    assert flaws(page) == []
    press(dialog(page), "Delete")
    expect(dialog(page)).to_contain_text("erased for good")
    finish(page, "Delete")
    assert app.keeper.lorebook("Coast").entries == (newer,)

    page.goto("/characters")
    press(page, "More for Coast")
    finish(page, "Delete")
    expect(dialog(page)).to_contain_text("It is used in “Café Noir”.")
    finish(page, "Delete")
    assert app.keeper.lorebooks() == {}


def waiting(words, gate):
    yield chunk(words)
    gate.wait(120)


@on_a_phone
def test_a_reply_that_is_cut_stopped_or_split_is_replaced_whole(page, app):
    chat, gate = app.keeper.create_chat(["Vesna", "Pim"], user="Asha"), threading.Event()

    def story():
        return [each.text for each in chat.messages() if not each.audience.off_record][1:]

    app.provider.answers = [
        waiting("I was about", gate),
        [chunk("I had begun"), {"error": {"message": "Overloaded"}}],
        [chunk("I agree.", "stop")],
        [chunk("I wave.\n***\nI weep.", "stop")],
        [chunk("I bow.\n***\nI laugh.", "stop")],
    ]
    page.goto(f"/chat/{chat.id}")
    page.get_by_label("Your message").fill("1987. What a year.\n>_< Vesna? >_<")
    place = page.get_by_role("button", name="Send").bounding_box()
    page.mouse.dblclick(place["x"] + 9, place["y"] + 9, delay=120)
    expect(message(page, 1).locator(".prose p")).to_have_text("1987. What a year. >_< Vesna? >_<")
    expect(page.locator(".writing").get_by_role("timer")).to_contain_text("Nothing more for")
    press(page, "Stop")
    press(page, "Try again")
    gate.set()
    expect(page.locator(".note")).to_contain_text("Overloaded")
    press(page, "Try again")
    expect(message(page, 2)).to_contain_text("I agree.")
    assert story() == ["I agree."]

    press(page, "Let Pim speak")
    expect(message(page, 4)).to_contain_text("I weep.")
    press(message(page, 4), "Write another version")
    press(page, "Of the whole reply")
    expect(message(page, 4)).to_contain_text("I laugh.")
    assert story() == ["I agree.", "I bow.", "***\nI laugh."]
    chat.choose_version(2, 0)
    expect(message(page, 2)).to_contain_text("1 / 3")
    expect(message(page, 2).locator(".when")).to_have_css("opacity", "1")

    page.set_viewport_size({"width": 320, "height": 568})
    send(page, "/help")
    expect(page.locator(".notes")).to_contain_text("/whisper")
    assert page.locator(".scroller").bounding_box()["height"] > 240
    for address in (page.url, "/characters"):
        page.goto(address)
        page.get_by_role("heading", level=1).first.wait_for(state="attached")
        page.evaluate("document.documentElement.style.fontSize = '200%'")
        edges = page.locator(".bar > :visible, .masthead :visible").evaluate_all(
            "(all) => all.map((each) => each.getBoundingClientRect().right)"
        )
        assert max(edges) <= 320
