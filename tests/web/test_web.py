"""The web app in a real browser. Browsers are slow to start, so these are a few long journeys."""

import json
import re
import threading
from types import SimpleNamespace

import httpx2
import pytest
from playwright.sync_api import expect
from support.browser import (
    PATIENCE,
    SIZES,
    choose,
    dialog,
    drawer,
    drop,
    finish,
    flaws,
    message,
    press,
    send,
    served,
)
from support.deciders import deciding
from support.mock_provider import HANG, MockServer, chunk
from support.summarisers import PLACES, copying, eventually, talk

import storykeeper


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web")
    with (
        MockServer() as provider,
        served(folder) as url,
        storykeeper.open(folder / "home", embeddings="none") as keeper,
    ):
        yield SimpleNamespace(url=url, provider=provider, keeper=keeper)


@pytest.fixture(params=SIZES)
def size(request):
    return request.param


@pytest.fixture
def page(page, app):
    """A page on a server with no chats and no connections."""
    for chat in app.keeper.chats():
        app.keeper.delete_chat(chat.id, keep_facts=False)
    for connection in app.keeper.connections.all():
        app.keeper.connections.remove(connection.name)
    app.keeper.connections.set_default_helper("none")
    app.provider.answers, app.provider.otherwise = [], None
    return page


desktop_only = pytest.mark.parametrize("size", ["desktop"])


def new_chat(app, *cast):
    """Its characters have cards, so that they are not confused with those of another test."""
    app.keeper.connections.add("mock", base_url=app.provider.url, model="bard")
    characters = [app.keeper.characters.add(storykeeper.Card(name=name)) for name in cast]
    return app.keeper.create_chat(characters, user="Asha")


def in_two_parts(first, gate, second):
    yield chunk(first)
    gate.wait(120)
    yield chunk(second, "stop")


def test_a_newcomer_explores_the_sample_connects_a_model_and_plays(page, app):
    page.goto("/")
    assert flaws(page) == []
    press(page, "Open the sample story")
    expect(message(page, 21)).to_contain_text("Hidden from Kaito")
    expect(drawer(page, "Overview")).to_contain_text("Memory is in good order")
    expect(drawer(page, "Facts").get_by_role("article")).to_contain_text("green")

    scene = drawer(page, "Scenes").get_by_role("article", name="Scene 2")
    expect(scene).to_contain_text(re.compile("Remembered by Mira$"))
    press(scene, "Edit the recap")
    page.get_by_label("Recap", exact=True).fill("They traded secrets under a paper lantern.")
    finish(page, "Save")
    expect(scene).to_contain_text("paper lantern")
    chat = app.keeper.chat("The Dark Light")
    assert chat.scenes.get(2).recap.text == "They traded secrets under a paper lantern."
    for tab, words in {
        "Summaries": "No summaries",
        "Search": "Stored memories",
        "Cast": "Lorebooks",
        "Settings": "Budget",
    }.items():
        expect(drawer(page, tab)).to_contain_text(words)
        assert flaws(page) == []

    page.goto("/models")
    press(page, "Add a connection")
    page.get_by_label("Another", exact=True).check()
    dialog(page).get_by_label("Model", exact=True).fill("bard")
    page.get_by_label("API key").fill("sk-never-shown")
    press(page, "Save and test")
    expect(dialog(page).get_by_role("alert")).to_contain_text("This provider needs a “Base URL”")
    page.get_by_label("Base URL", exact=True).fill(app.provider.url)
    press(page, "Save and test")
    expect(dialog(page)).to_contain_text("It works")
    assert app.provider.seen[-1].headers["authorization"] == "Bearer sk-never-shown"
    assert "sk-never-shown" not in page.reload().text()

    page.goto(f"/chat/{chat.id}")
    gate = threading.Event()
    app.provider.answers = [
        in_two_parts("In the *tea caddy*,", gate, " of course."),
        [chunk("Under the oolong.", "stop")],
    ]
    press(page, "Let Kaito speak")
    expect(page.locator(".writing em")).to_have_text("tea caddy")
    page.get_by_label("Your message").fill("A half-written thought")
    page.reload()
    expect(page.locator(".writing em")).to_have_text("tea caddy")
    expect(page.get_by_label("Your message")).to_have_value("A half-written thought")
    gate.set()
    expect(message(page, 60)).to_contain_text("In the tea caddy, of course.")

    press(page, "Write another version")
    expect(message(page, 60)).to_contain_text("Under the oolong.")
    press(page, "Previous version")
    expect(message(page, 60)).to_contain_text("1 / 2")
    assert chat.message(60).text == "In the *tea caddy*, of course."

    press(page, "What it remembered")
    expect(dialog(page).locator(".quotation", has_text="inside the tea caddy")).to_contain_text("Matches “")
    page.get_by_label("A few words of what was forgotten").fill("Devan")
    press(dialog(page), "Search")
    expect(dialog(page)).to_contain_text("Message 21 is hidden from this character")
    assert flaws(page) == []


def test_a_message_is_kept_as_a_fact_and_the_user_is_asked_what_that_replaces(page, app):
    chat = new_chat(app, "Ilse", "Tomas")
    chat.facts.add("Ilse", "note", "has the compass")
    number = chat.add("Ilse", "I threw the compass overboard.").number
    page.goto(f"/chat/{chat.id}")
    choose(page, number, "Keep as a fact")
    expect(page.get_by_text("Saved in this story. Ilse: I threw the compass")).to_be_visible()
    press(page, "Replace")
    expect(page.get_by_text("in place of “Ilse: has the compass”")).to_be_visible()
    assert [fact.value for fact in chat.facts.current()] == ["I threw the compass overboard."]


def test_a_correction_is_undone_and_a_hidden_message_is_seen_as_missing(page, app):
    chat = new_chat(app, "Ilse", "Tomas")
    page.goto(f"/chat/{chat.id}")
    send(page, "(OOC: Ilse's eyes are green, not blue.)")
    expect(page.get_by_text("Saved in this story. Ilse's eyes: green")).to_be_visible()
    expect(message(page, 2)).to_contain_text("Aye.")
    press(page, "Every story")
    expect(page.get_by_text("Saved in every story with Ilse")).to_be_visible()
    press(page, "Undo")
    expect(page.get_by_text("Undone: Ilse's eyes: green")).to_be_visible()
    assert chat.facts.current() == []

    send(page, "Ilse, the pearl is in my boot.")
    expect(message(page, 4)).to_contain_text("Aye.")
    expect(page.get_by_label("Your message")).to_have_value("")
    choose(page, 3, "Hide or whisper")
    page.get_by_label("Hide from…").check()
    dialog(page).get_by_label("Tomas").check()
    finish(page, "Save")
    expect(message(page, 3)).to_contain_text("Hidden from Tomas")
    press(page, "Dismiss")
    press(page, "View as")
    press(dialog(page), "Tomas")
    expect(page.get_by_text("1 message that Tomas cannot see")).to_be_visible()
    expect(page.get_by_role("main")).not_to_contain_text("pearl")
    press(page, "See everything")

    press(page, "Whisper or hide")
    page.get_by_label("Whisper to…").check()
    dialog(page).get_by_label("Tomas").check()
    finish(page, "Done")
    app.provider.answers = [[chunk("I never trusted her, and I never will, because"), HANG]]
    send(page, "Do you trust her?")
    expect(page.locator(".writing")).to_contain_text("I never trusted her")
    press(page, "Stop")
    expect(message(page, 6)).to_contain_text("Unfinished")
    assert "trust" not in json.dumps(chat.prompt(chat.cast.get("Ilse").id).messages)

    choose(page, 6, "Delete")
    finish(page, "Cancel")
    assert len(chat.messages()) == 6
    choose(page, 6, "Delete")
    finish(page, "Delete")
    expect(message(page, 6)).to_have_count(0)
    assert len(chat.messages()) == 5


def test_a_chat_dropped_twice_is_recognised_and_a_card_is_offered_to_its_speaker(page, app):
    name = f"Odile {page.viewport_size['width']}"  # characters outlast a test
    log = json.dumps({"name": name, "mes": "Ahoy."})

    def bring(file, text):
        page.goto("/")
        drop(page, file, text)
        press(dialog(page), "Import")

    bring("Twice.jsonl", log)
    expect(message(page, 1)).to_be_visible()
    bring("Twice.jsonl", log)
    expect(dialog(page)).to_contain_text("This story is already here, as “Twice”.")
    assert (flaws(page), len(app.keeper.chats())) == ([], 1)
    press(dialog(page), "Make a separate copy")
    expect(message(page, 1)).to_be_visible()
    assert len(app.keeper.chats()) == 2

    bring("card.json", json.dumps({"name": name, "description": "A sailor."}))
    expect(dialog(page)).to_contain_text("has no card")
    press(dialog(page), f"Give {name} this card")
    expect(page.get_by_text("now has this card")).to_be_visible()
    assert app.keeper.characters.get(name).card.description == "A sailor."


def test_a_dropped_file_is_imported_then_prepared_with_a_pause(page, app):
    lines = [
        {
            "name": name,
            "is_user": name == "Asha",
            "mes": f"{'***' * (turn == 0)}\nAt the {place}, step {turn} is taken.",
        }
        for place in PLACES
        for turn, name in enumerate(["Asha", "Wren"] * 6)
    ]
    app.keeper.connections.add("mock", base_url=app.provider.url, model="scribe")
    app.keeper.connections.set_default_helper(None)
    asked, gate = [], threading.Event()

    def held_at_the_second(body):
        asked.append(json.dumps(body))
        if len(asked) == 2:
            gate.wait(120)
        return copying(body)

    app.provider.otherwise = held_at_the_second
    page.goto("/")
    drop(page, "notes.jsonl", "not a chat")
    press(dialog(page), "Import")
    expect(dialog(page).get_by_role("alert")).to_contain_text("Cannot import notes.jsonl")
    finish(page, "Cancel")
    drop(page, "The Long Walk.jsonl", "\n".join(map(json.dumps, lines)))
    press(dialog(page), "Import")
    expect(message(page, 108)).to_be_visible()
    chat = app.keeper.chat("The Long Walk")

    press(drawer(page, "Overview"), "Prepare")
    expect(dialog(page)).to_contain_text("to scribe")
    assert asked == []
    finish(page, "Start")
    press(page, "Close memory")
    eventually(lambda: len(asked) == 2)
    press(page, "Pause")
    expect(page.get_by_text("Pausing")).to_be_visible()
    gate.set()
    expect(page.get_by_text("Memory work is paused.")).to_be_visible()
    assert len(asked) == 2
    press(page, "Resume")
    finish(page, "Start")
    expect(page.get_by_text("Memory is ready.")).to_be_visible()
    assert len(set(asked)) == len(asked) > 2
    assert chat.upkeep.health() == []

    prepared = len(asked)
    press(drawer(page, "Summaries"), "New summary")
    finish(page, "Save")
    expect(dialog(page)).to_contain_text("About 1 request to scribe")
    assert len(asked) == prepared
    finish(page, "Start")
    expect(page.get_by_text("Summarised: ")).to_be_attached()


def test_markup_in_a_story_runs_nothing_and_fetches_nothing(page, app):
    trap = f'<img src="{app.url}/trap" onerror="window.sprung=1"></script><script>window.sprung=1</script>'
    words = (
        f"{trap} ![x]({app.url}/trap) [go](javascript:window.sprung=1)"
        + " `${window.sprung=1}` {{ window.sprung=1 }}"
    )
    character = app.keeper.characters.add(storykeeper.Card(name=trap, description=words, greeting=words))
    chat = app.keeper.create_chat([character, "Wren"], user="Asha", title=f"</title>{trap}")
    chat.scenes.end()
    chat.scenes.edit(1, words.partition("{{")[0])
    chat.summaries.add(words.partition("{{")[0], title=trap)
    chat.facts.add(character.id, "eyes", words)
    fetched = []
    page.on("request", lambda sent: fetched.append(sent.url))

    def is_inert(where):
        expect(where).to_contain_text("<img src=")
        assert page.locator("#app img, #app script, [href^=javascript]").count() == 0
        assert page.evaluate("window.sprung") is None

    for address in ("/", "/characters", f"/chat/{chat.id}"):
        page.goto(address)
        is_inert(page.get_by_role("main"))
    for tab in ("Overview", "Facts", "Scenes", "Summaries", "Search", "Cast"):
        memory = drawer(page, tab)
        expect(memory.locator("[aria-current]")).to_have_text(tab)
        is_inert(memory)
    assert [url for url in fetched if "trap" in url] == []


def test_a_dropped_connection_loses_neither_a_draft_nor_a_reply(page, app):
    chat, gate = new_chat(app, "Ilse"), threading.Event()
    app.provider.answers = [in_two_parts("The tide is turning,", gate, " so cast off.")]
    page.goto(f"/chat/{chat.id}")
    send(page, "Shall we sail?")
    expect(page.locator(".writing")).to_contain_text("The tide is turning,")
    page.context.set_offline(True)
    page.evaluate("socket.io.engine.close()")
    expect(page.get_by_text("Connection lost")).to_be_visible()
    page.get_by_label("Your message").fill("Written in a tunnel")
    page.keyboard.press("Control+Enter")
    gate.set()
    eventually(lambda: len(chat.messages()) == 2)
    page.context.set_offline(False)
    expect(message(page, 2)).to_contain_text("The tide is turning, so cast off.")
    expect(page.get_by_label("Your message")).to_have_value("Written in a tunnel")
    press(page, "Send")
    expect(message(page, 4)).to_contain_text("Aye.")
    assert [each.text for each in chat.messages()[2:]] == ["Written in a tunnel", "Aye."]


def test_a_long_chat_pages_back(page, app):
    chat = new_chat(app, "Mira")
    talk(chat, *(f"place{number}" for number in range(110)))
    page.goto(f"/chat/{chat.id}")
    expect(page.locator(".message")).to_have_count(40)
    for number in (141, 101, 61, 21, 1):
        page.locator(".message").first.scroll_into_view_if_needed()
        expect(message(page, number)).to_be_attached()
    assert page.locator(".message").count() <= 160
    press(page, "Back to the latest")
    expect(message(page, 220)).to_be_in_viewport()


@desktop_only
def test_a_chat_is_steered_from_the_keyboard_and_the_drawer(page, app):
    chat = new_chat(app, "Mira")
    talk(chat, *(f"place{number}" for number in range(15)))
    for first in (1, 11, 21):
        chat.summaries.add(f"Ten messages from {first}.", first, first + 9)
    page.goto(f"/chat/{chat.id}")
    page.get_by_label("Your message").fill("Is the bell safe?")
    page.keyboard.press("Enter")
    expect(message(page, 32)).to_contain_text("Aye.")
    page.keyboard.press("ArrowRight")
    expect(message(page, 32)).to_contain_text("2 / 2")
    page.keyboard.press("ArrowUp")
    page.get_by_label("Text", exact=True).fill("Is the coin safe?")
    page.keyboard.press("Control+Enter")
    expect(message(page, 31)).to_contain_text("Is the coin safe?")
    page.keyboard.press("Alt+m")
    expect(page.get_by_role("complementary")).to_be_visible()

    boxes = drawer(page, "Summaries").get_by_role("checkbox")
    boxes.first.click()
    boxes.last.click(modifiers=["Shift"])
    press(page, "Disable")
    eventually(lambda: [each.state for each in chat.summaries.all()] == ["disabled"] * 3)

    drawer(page, "Settings").get_by_text("Budget", exact=True).click()
    assert set(page.locator(".settings [name]").evaluate_all("all => all.map(each => each.name)")) >= (
        storykeeper.Settings.model_fields.keys() - {"preset"}
    )
    page.get_by_label("Largest prompt", exact=True).fill("900")
    press(page, "Save settings")
    expect(page.get_by_role("complementary").get_by_role("alert")).to_contain_text("must be less than")
    page.get_by_label("Room for memory").fill("200")
    press(page, "Save settings")
    eventually(
        lambda: chat.settings.model_dump(exclude_defaults=True) == {"max_context": 900, "memory_budget": 200}
    )
    press(page, "Preset")
    press(page, "Move down: Instructions")
    expect(dialog(page).locator("summary").first).to_have_text("Character")
    finish(page, "Save")
    assert [section.marker for section in chat.settings.preset.sections[:2]] == ["character", "instructions"]
    with page.expect_download() as download:
        page.get_by_role("link", name="Export for SillyTavern").click()
    assert "Is the coin safe?" in download.value.path().read_text()


def test_characters_have_minds_of_their_own(page, app):
    chat = new_chat(app, "Ilse", "Tomas")
    chat.add("Ilse", "The ferry is late.")
    chat.add("Tomas", "I will go and look for it.")
    chat.scenes.end()
    judged = deciding(lambda said, question: 0.93 if "pearl" in said and "Tomas" in question else 0.04)
    with MockServer() as judge:
        judge.otherwise = judged
        page.goto("/models")
        press(page, "Add a connection")
        page.get_by_label("System One").check()
        expect(dialog(page).get_by_text("writes no replies")).to_be_visible()
        dialog(page).get_by_label("Model", exact=True).fill("judge")
        page.get_by_label("Base URL", exact=True).fill(judge.url)
        finish(page, "Save")

        page.goto(f"/chat/{chat.id}")
        memory = drawer(page, "Settings")
        memory.get_by_text("Minds of their own").click()
        expect(memory.get_by_text("A hosted one receives")).to_contain_text("several dozen")
        page.get_by_label("Decision model").select_option("systemone")
        page.get_by_label("Hide messages from those who are elsewhere").check()
        page.get_by_label("Write recollections").check()
        press(page, "Save settings")
        press(page, "Dismiss")

        scene = drawer(page, "Scenes").get_by_role("article", name="Scene 1")
        press(scene, "Write Ilse's recollection")
        page.get_by_label("Recollection", exact=True).fill("I was colder than I let on.")
        finish(page, "Save")
        expect(scene).to_contain_text("colder than I let on")
        assert chat.scenes.get(1).recollections[0].text == "I was colder than I let on."
        assert flaws(page) == []
        press(scene, "Delete Ilse's recollection")
        finish(page, "Delete")
        expect(scene).not_to_contain_text("colder")
        press(page, "Close memory")

        send(page, "Ilse, I have the pearl.")
        expect(message(page, 3)).to_contain_text("Hidden automatically from Tomas")
        expect(message(page, 4)).to_contain_text("Aye.")
        press(drawer(page, "Overview"), "Recent decisions")
        expect(dialog(page)).to_contain_text(re.compile(r"Tomas[^.]*Elsewhere0\.93"))
        assert flaws(page) == []
        finish(page, "Close")

    app.keeper.connections.remove("systemone")
    page.reload()
    memory = drawer(page, "Settings")
    memory.get_by_text("Minds of their own").click()
    expect(memory.get_by_text("Decisions cannot be made now")).to_be_visible()


@desktop_only
def test_a_variable_that_holds_a_key_never_follows_a_connection_to_another_address(page, app):
    app.keeper.connections.add("mine", base_url=app.provider.url, model="bard", key_env="SOME_SECRET")
    page.goto("/models")
    for field, typed, kept in (("Model", "skald", "SOME_SECRET"), ("Base URL", f"{app.url}/v1", None)):
        press(page, "Edit mine")
        dialog(page).get_by_label(field, exact=True).fill(typed)
        finish(page, "Save")
        assert [each.key_env for each in app.keeper.connections.all()] == [kept]


@desktop_only
def test_a_built_in_model_is_added_by_someone_at_the_machine(page, app, tmp_path):
    page.goto("/models")
    press(page, "Add a connection")
    page.get_by_label("Built-in", exact=True).check()
    expect(page.get_by_label("API key")).to_be_hidden()
    dialog(page).get_by_label("Model", exact=True).fill(str(tmp_path / "bard.gguf"))
    finish(page, "Save")
    expect(page.get_by_role("article")).to_contain_text("bard.gguf · Built-in")


def test_a_story_is_begun_with_one_of_many_characters_then_narrated_and_branched(page, app):
    app.keeper.connections.add("mock", base_url=app.provider.url, model="bard")
    for name in ("林月", *(f"Sailor {number}" for number in range(15))):
        app.keeper.characters.add(storykeeper.Card(name=name, greeting="*她笑了。*你来了。"))
    page.goto("/")
    press(page, "New story")
    page.get_by_label("Find one").fill("林")
    expect(dialog(page).get_by_role("checkbox")).to_have_count(1)
    dialog(page).get_by_role("checkbox").check()
    page.get_by_label("Your name in the story").fill("आशा")
    assert flaws(page) == []
    press(page, "Begin")
    expect(message(page, 1).locator("em")).to_contain_text("她笑了。")

    press(page, "Story menu")
    press(page, "Narrate, or write as someone else")
    page.get_by_label("Text", exact=True).fill("बारिश होने लगी।")
    finish(page, "Add")
    expect(message(page, 2)).to_have_class(re.compile("by-narration"))
    choose(page, 1, "Branch from here")
    page.get_by_label("Title").fill("A dry day")
    press(dialog(page), "Branch")
    expect(page.get_by_role("heading", name="A dry day")).to_be_visible()
    expect(page.locator(".message")).to_have_count(1)


def test_with_a_token_a_browser_signs_in_first(browser, tmp_path):
    token = "correct horse battery"
    with (
        served(tmp_path, "--token", token, "--sample") as url,
        browser.new_context(base_url=url, **SIZES["phone"]) as context,
    ):
        assert httpx2.post(f"{url}/web/upload/?name=a", content=b"a").status_code == 401
        unknown = httpx2.get(f"{url}/v1/nothing/here", headers={"Authorization": f"Bearer {token}"})
        assert unknown.json()["error"]["type"] == "not_found"
        page = context.new_page()
        page.set_default_timeout(PATIENCE)
        headers = page.goto("/characters").headers
        assert "default-src 'self'" in headers["content-security-policy"]
        assert headers["x-frame-options"] == "DENY"
        page.get_by_label("Token").fill("wrong")
        press(page, "Sign in")
        expect(page.get_by_role("alert")).to_contain_text("not this server's token")
        page.get_by_label("Token").fill(token)
        press(page, "Sign in")
        expect(page.get_by_role("heading", name="The Dark Light")).to_be_visible()
        assert token not in page.evaluate("document.cookie")
        press(page, "New story")  # which only the socket can answer
        expect(dialog(page)).to_contain_text("Memory work is done by")

        page.goto("/models")
        press(page, "Add a connection")
        page.get_by_label("Built-in", exact=True).check()
        dialog(page).get_by_label("Model", exact=True).fill(str(tmp_path / "model.gguf"))
        press(dialog(page), "Save")
        expect(dialog(page).get_by_role("alert")).to_contain_text("a file on the server")
        page.once("dialog", lambda question: question.accept())
        finish(page, "Close")

        press(page, "Sign out")
        with storykeeper.open(tmp_path / "home", embeddings="none") as keeper:
            page.get_by_label("Token").fill(keeper.accounts.add("asha"))
        press(page, "Sign in")
        expect(page.get_by_role("heading", name="Stories that remember")).to_be_visible()  # none of another's
        page.goto("/models")
        press(page, "Add a connection")
        dialog(page).get_by_label("Model", exact=True).fill("bard")
        expect(page.get_by_label("Base URL")).to_have_count(0)
        finish(page, "Save")
        expect(page.get_by_role("article")).to_contain_text("bard")
        assert flaws(page) == []
