"""Forms in a real browser: a save is whole and loses nothing, no state is a dead end, and a refusal is seen."""

import json
import re
import threading

import pytest
from playwright.sync_api import expect
from support.browser import PATIENCE, SIZES, choose, dialog, drawer, finish, flaws, press, send, served
from support.mock_provider import HANG, MockServer, chunk
from support.summarisers import eventually, talk

import storykeeper
from storykeeper.web.kit.labels import relabelled_notice
from storykeeper.web.play.activity import Activity, Note


@pytest.fixture
def page(page, app):
    for connection in app.keeper.connections.all():
        app.keeper.connections.remove(connection.name)
    page.on("dialog", lambda question: question.accept())
    return page


def refusal(within, words):
    """The refusal is on screen, and nothing lies over it."""
    alert = within.get_by_role("alert")
    expect(alert).to_contain_text(words)
    expect(alert).to_be_in_viewport(ratio=1)
    assert alert.evaluate("""(alert) => {
        const { x, y, width, height } = alert.getBoundingClientRect();
        return document.elementFromPoint(x + width / 2, y + height / 2) === alert;
    }""")


@pytest.mark.parametrize("size", SIZES)
def test_settings_keep_what_is_unsaved_and_overwrite_nothing_newer(page, app, server):
    app.keeper.connections.add("small", base_url=server.url, model="bard", context_window=4096)
    # A persona for each size, since one keeps its description from story to story.
    chat = app.keeper.create_chat(["Ilse"], user=f"Asha {page.viewport_size['width']}")
    page.goto(f"/chat/{chat.id}")
    memory = drawer(page, "Settings")
    for section in ("The story", "Models", "Budget"):
        memory.get_by_text(section, exact=True).click()
    page.get_by_label("Your character").fill("A forgotten draft.")
    page.get_by_label("Messages always kept").fill("-1")
    press(page, "Save settings")
    refusal(memory, "“Messages always kept” should be greater than or equal to 0.")
    page.get_by_label("Messages always kept").fill("7")
    page.get_by_label("Longest reply").fill("4096")
    press(page, "Save settings")
    refusal(memory, "“Longest reply” (4,096) leaves no room")

    press(page, "Preset")
    dialog(page).locator("summary").first.click()
    dialog(page).get_by_label("Name", exact=True).first.fill("Rules!")
    press(dialog(page), "Save")
    refusal(dialog(page), "In the section “Rules!”, “Name”: use up to 60 letters")
    dialog(page).get_by_label("Name", exact=True).first.fill("Rules")
    drawn = memory.locator(".settings").element_handle()
    finish(page, "Save")
    drawn.wait_for_element_state("hidden")
    expect(page.get_by_label("Messages always kept")).to_have_value("7")
    assert chat.settings.model_dump(exclude_defaults=True).keys() == {"preset"}

    chat.configure(persona="Newer, from another tab.", max_reply=5000)
    page.reload()
    expect(drawer(page, "Overview").locator(".problem")).to_contain_text("“Longest reply” (5,000) leaves no")
    press(memory, "Open settings")
    expect(page.get_by_label("Your character")).to_be_visible()  # its section has opened
    expect(page.get_by_label("Messages always kept")).to_have_value("7")
    expect(memory).to_contain_text("a draft that is not saved")
    page.get_by_label("Longest reply").fill("500")
    press(page, "Save settings")
    refusal(memory, "“Longest reply” was changed elsewhere after you began.")
    press(page, "Save settings")
    refusal(memory, "“Your character” was changed elsewhere after you began, to “Newer, from another tab.”")
    press(page, "Discard changes")
    expect(memory.get_by_role("alert")).to_be_hidden()
    page.get_by_label("Longest reply").fill("600")
    press(page, "Save settings")
    eventually(lambda: chat.settings.max_reply == 600)
    assert (chat.settings.persona, chat.settings.tail) == (
        "Newer, from another tab.",
        storykeeper.Settings().tail,
    )
    expect(page.locator(".toast")).to_contain_text("Saved.")
    expect(page.get_by_label("Longest reply")).to_have_attribute("value", "600")
    expect(memory).not_to_contain_text("a draft that is not saved")
    page.get_by_label("Sampler settings").fill("[1]")
    press(page, "Save settings")
    refusal(memory, "“Sampler settings” should be names and values in braces")
    assert page.locator(".toast").count() == 0
    press(page, "Discard changes")
    page.get_by_label("Room for memory").fill("9000000")
    press(page, "Save settings")
    refusal(memory, re.compile(r"must be less than “Largest prompt” \([\d,]+\)\.$"))
    press(page, "Discard changes")
    expect(drawer(page, "Overview")).to_contain_text("Memory is in good order")
    assert flaws(page) == []


def test_a_draft_outlasts_escape_and_comes_back_whole_and_marked(page):
    page = page.context.new_page()  # which answers no question by itself
    answers = ["dismiss"] * 4 + ["accept"] * 2
    page.on("dialog", lambda question: getattr(question, answers.pop(0))())
    name, description = (dialog(page).get_by_label(each, exact=True) for each in ("Name", "Description"))
    page.goto("/characters")
    press(page, "New character")
    name.fill("Wren")
    description.fill("A ferrywoman.")
    for _ in range(4):
        page.keyboard.press("Escape")
    assert answers == ["accept"] * 2
    expect(description).to_be_visible()
    expect(dialog(page)).not_to_contain_text("not saved")

    page.reload()
    press(page, "New character")
    expect(name).to_have_value("Wren")
    expect(description).to_have_value("A ferrywoman.")
    expect(dialog(page)).to_contain_text("a draft that is not saved")
    press(page, "Discard the draft")
    expect(name).to_have_value("")
    expect(dialog(page)).not_to_contain_text("not saved")
    name.fill("Rook")
    description.fill("A smith.")
    page.keyboard.press("Escape")
    expect(page.locator("dialog")).to_have_count(0)
    assert page.evaluate("Object.keys(localStorage).filter((key) => key.includes('draft'))") == []


def test_a_story_notices_what_another_tab_has_changed(page, app, server):
    app.keeper.connections.add("only", base_url=server.url, model="bard")
    chat = app.keeper.create_chat(["Ilse"], user="Asha")
    number = chat.add("Ilse", "The tide is out.").number
    page.goto(f"/chat/{chat.id}")
    choose(page, number, "Edit")
    dialog(page).get_by_label("Text", exact=True).fill("The tide is in.")
    chat.edit(number, "The tide has turned.")
    press(dialog(page), "Save")
    refusal(dialog(page), "changed elsewhere after you began, to “The tide has turned.”")
    finish(page, "Save")
    assert chat.message(number).text == "The tide is in."

    send(page, "/wisper Ilse: Hush.")
    expect(page.locator(".composer").get_by_role("alert")).to_be_visible()
    press(page, "Suggest my next message")
    expect(page.locator(".composer").get_by_role("alert")).to_be_hidden()
    expect(page.get_by_label("Your message")).not_to_have_value("/wisper Ilse: Hush.")

    app.keeper.connections.remove("only")
    send(page, "Anyone there?")
    expect(page.get_by_role("link", name="Connect a model")).to_have_attribute("href", "/models")

    tabs = drawer(page, "Overview").get_by_role("navigation")
    page.set_viewport_size({"width": 360, "height": 800})
    assert tabs.evaluate("(tabs) => tabs.scrollWidth - tabs.clientWidth") == 0


def test_the_drawers_editors_save_whole_and_only_what_was_changed(page, app):
    chat = app.keeper.create_chat(["Ilse", "Tomas"], user="Asha")
    talk(chat, "harbour", "market")
    secret = chat.add("Ilse", "The pearl is in my boot.", hidden_from=["Tomas"]).number
    chat.summaries.add("They walked about.", 1, 4, title="Walk")
    hers = chat.summaries.add("Ilse owned up about the pearl.", secret, secret, title="Pearl")
    entry = chat.state.add("The well is dry.", about="The well")
    page.goto(f"/chat/{chat.id}")

    press(drawer(page, "Facts"), "Add a fact")
    dialog(page).get_by_label("About whom, or what").fill("ilse")
    dialog(page).get_by_label("Every story with them").check()
    dialog(page).get_by_label("About whom, or what").fill("The ferry")
    expect(dialog(page).get_by_label("Every story with them")).to_be_hidden()
    dialog(page).get_by_label("What is true").fill("leaks")
    finish(page, "Save")
    memory = drawer(page, "Facts")
    press(memory.get_by_role("article"), "Edit")
    expect(dialog(page).get_by_role("radio")).to_have_count(3)
    dialog(page).get_by_label("This scene").check()
    dialog(page).get_by_label("What is true").fill("leaks " * 2000)
    press(dialog(page), "Save")
    refusal(dialog(page), "A fact needs 1 to")
    finish(page, "Cancel")
    assert [(each.value, each.scope) for each in chat.facts.current()] == [("leaks", "story")]

    press(drawer(page, "Now").get_by_role("article"), "More")
    finish(page, "Edit")
    dialog(page).get_by_label("About whom, or what").fill("The old well")
    chat.state.edit(entry.id, "The well is foul.")
    finish(page, "Save")
    assert [(each.text, each.about) for each in chat.state.current()] == [
        ("The well is foul.", "The old well")
    ]

    drawer(page, "Summaries").get_by_label("Select Walk").check()
    press(memory.get_by_role("article", name="Pearl"), "Edit")
    dialog(page).get_by_label("Text", exact=True).fill("Ilse has the pearl.")
    chat.summaries.edit(hers.id, "Ilse hid the pearl.")
    press(dialog(page), "Save")
    refusal(dialog(page), "changed elsewhere after you began, to “Ilse hid the pearl.”")
    finish(page, "Save")
    expect(memory).to_contain_text("Ilse has the pearl.")
    expect(memory.get_by_label("Select Walk")).to_be_checked()

    drawer(page, "Search").get_by_label("Search the whole story").fill("pearl boot")
    page.keyboard.press("Enter")
    expect(memory).not_to_contain_text("Stored memories")
    press(memory.get_by_role("article", name=f"Message {secret}"), "Forget")
    finish(page, "Forget")
    expect(memory).to_contain_text("Nothing that is remembered matches")
    drawer(page, "Search").get_by_text("Forgotten messages").click()
    press(memory, "Bring it back")
    expect(memory).not_to_contain_text("Forgotten messages")
    expect(memory).to_contain_text("5 messages")

    press(page, "View as")
    finish(page, "Tomas")
    expect(memory).to_contain_text("4 messages")
    expect(drawer(page, "Summaries")).to_contain_text("They walked about.")
    expect(memory).not_to_contain_text("pearl")


@pytest.mark.parametrize("size", ["phone"])
def test_each_imported_file_is_reported(page, app):
    files = {
        "Crossing.jsonl": json.dumps({"name": "Odile", "mes": "Ahoy."}),
        "notes.jsonl": "not a chat",
        "card.json": json.dumps({"name": "Bram", "description": "A cooper."}),
    }
    page.goto("/")
    page.locator("[data-drops]").set_input_files(
        [{"name": name, "mimeType": "text/plain", "buffer": text.encode()} for name, text in files.items()]
    )
    finish(page, "Import")
    expect(dialog(page)).to_contain_text("Imported 2 of 3 files")
    expect(dialog(page).get_by_role("article")).to_contain_text(
        ["Open the story", "Not imported", "See Bram"]
    )
    assert flaws(page) == []
    page.get_by_role("link", name="Open the story").click()
    expect(page.get_by_role("heading", name="Crossing")).to_be_visible()


def test_a_connection_is_tested_before_it_is_saved_and_its_removal_is_explained(page, app, server):
    connections = app.keeper.connections
    server.answers = [(404, {"error": {"message": "No such path."}})]
    page.goto("/models")
    press(page, "Add a connection")
    page.get_by_label("Another", exact=True).check()
    dialog(page).get_by_label("Model", exact=True).fill("bard")
    page.get_by_label("Base URL", exact=True).fill(server.url)
    press(page, "Save and test")
    refusal(dialog(page), re.compile("No such path.*Nothing was saved"))
    server.answers = ["<html><p>Welcome!</p></html>"]
    press(page, "Save and test")
    refusal(dialog(page), "This is not a model's address")
    dialog(page).get_by_text("More", exact=True).click()
    page.get_by_label("Context window").fill("lots")
    press(page, "Save and test")
    refusal(dialog(page), "“Context window” should be a whole number.")
    page.get_by_label("Context window").fill("")
    page.get_by_label("Seconds to wait").fill("1")
    server.answers = [HANG]
    press(page, "Save and test")
    refusal(dialog(page), "raise the connection's “Seconds to wait”")
    page.get_by_label("Seconds to wait").fill("")
    assert connections.all() == []
    finish(page, "Save")

    connections.add("spare", base_url=server.url, model="skald")
    chat = app.keeper.create_chat(["Ilse"], user="Asha", title="Its own")
    chat.configure(connection="custom")
    press(page, "Remove custom")
    expect(dialog(page)).to_contain_text(re.compile("It is the default.*the settings of “Its own”"))
    finish(page, "Remove")
    expect(page.get_by_label("Replies are written by").locator(":checked")).to_have_text("None is chosen")
    page.get_by_label("Replies are written by").select_option("spare")
    press(page, "Save defaults")
    eventually(lambda: connections.default == "spare")

    page.goto(f"/chat/{chat.id}")
    memory = drawer(page, "Overview")
    expect(memory.locator(".problem")).to_contain_text("There is no connection called custom")
    expect(memory.get_by_role("button", name="Fix")).to_have_count(0)
    press(memory, "Open settings")
    memory.get_by_text("Models", exact=True).click()
    page.get_by_label("Replies are written by").select_option("")
    press(page, "Save settings")
    expect(drawer(page, "Overview")).to_contain_text("Memory is in good order")
    server.answers = [(401, {"error": {"message": "Bad key."}})]
    press(page, "Send")
    expect(memory).to_contain_text(re.compile("A model needs attention.*Bad key"))


def test_a_silent_model_holds_up_neither_saving_nor_shutting_down(browser, tmp_path):
    over = threading.Event()

    def silent(_):
        over.wait(120)
        return [chunk("Too late.", "stop")]

    with MockServer() as provider, browser.new_context() as context:
        provider.otherwise = silent
        try:
            with served(tmp_path) as url:  # which fails if the server does not stop
                page = context.new_page()
                page.goto(f"{url}/models")
                press(page, "Add a connection")
                page.get_by_label("Another", exact=True).check()
                dialog(page).get_by_label("Model", exact=True).fill("bard")
                page.get_by_label("Base URL", exact=True).fill(provider.url)
                press(page, "Save and test")
                eventually(lambda: len(provider.seen) == 1)
                finish(page, "Save")
                press(page.get_by_role("article"), "Test")
                eventually(lambda: len(provider.seen) == 2)
        finally:
            over.set()


def test_a_cost_dialog_is_never_blank_and_a_notice_goes_with_its_cause(page, app, server):
    app.keeper.connections.add("gone", base_url=server.url, model="bard")
    chat = app.keeper.create_chat(["Ilse"], user="Asha")
    chat.configure(connection="gone")
    app.keeper.connections.remove("gone")
    page.goto(f"/chat/{chat.id}")
    press(drawer(page, "Scenes"), "More for scenes")
    finish(page, "Prepare everything that is due")
    expect(dialog(page)).to_contain_text("nothing for a model to do")
    finish(page, "Start")
    expect(page.get_by_text("Memory still needs attention.")).to_be_visible()
    chat.configure(connection=None)
    expect(page.get_by_text("Memory still needs attention.")).to_be_hidden()


def test_a_presets_draft_keeps_its_order_and_its_new_sections(page, app):
    chat = app.keeper.create_chat(["Ilse"], user="Asha")
    titles, texts = (dialog(page).locator(each) for each in ("summary", "textarea"))

    def reopen():
        page.goto(f"/chat/{chat.id}")
        press(drawer(page, "Settings"), "Preset")

    def rearrange():
        press(page, "Move down: Instructions")
        expect(titles.first).to_have_text("Character")
        press(page, "Add a section")
        expect(titles.last).to_have_text("Your own text")
        texts.last.fill("Keep it short.")  # its section is open

    reopen()
    rearrange()
    reopen()
    expect(titles.first).to_have_text("Character")
    expect(texts.last).to_have_value("Keep it short.")
    expect(texts.last).to_be_visible()
    press(page, "Discard the draft")
    expect(titles.first).to_have_text("Instructions")
    expect(titles.last).to_have_text("Next reply")
    reopen()
    expect(titles.first).to_have_text("Instructions")
    expect(dialog(page)).not_to_contain_text("a draft that is not saved")

    rearrange()
    usual = chat.settings.preset
    chat.configure(preset=usual.model_copy(update={"sections": usual.sections[::-1]}))
    reopen()
    expect(texts.last).to_have_value("Keep it short.")
    press(dialog(page), "Save")
    refusal(dialog(page), "“Preset” was changed elsewhere after you began.")
    finish(page, "Save")
    first, second, *rest, last = chat.settings.preset.sections
    assert [second, first, *rest] == list(usual.sections)
    assert last.text == "Keep it short."
    reopen()
    expect(titles.last).to_have_text("Your own text")
    expect(dialog(page)).not_to_contain_text("a draft that is not saved")


def test_failed_memory_work_says_what_it_was_and_can_be_tried_again(browser, server, tmp_path):
    error = (
        f"Connection scribe ({server.url}) answered 401: Unknown token [key]. Check the connection's API key."
    )
    with (
        served(tmp_path, logging=f"{error}\n") as url,
        storykeeper.open(tmp_path / "home", embeddings="none") as keeper,
        browser.new_page() as page,
    ):
        page.set_default_timeout(PATIENCE)
        keeper.connections.add("scribe", base_url=server.url, model="bard", api_key="k")
        chat = keeper.create_chat(["Ilse"], user="Asha")
        chat.add("Ilse", "The ferry is late, and the tide has turned.")
        chat.configure(helper="scribe")
        server.otherwise = lambda _: (401, {"error": {"message": "Unknown token k"}})
        page.goto(f"{url}/chat/{chat.id}")
        press(drawer(page, "Summaries"), "New summary")
        page.get_by_label("Title").fill("The ferry")
        page.get_by_label("Or the last so many").fill("1")
        finish(page, "Save")
        finish(page, "Start")
        notes = page.locator(".notes")
        expect(notes).to_contain_text(f"Summarising failed. {error}")
        server.otherwise = lambda _: [chunk("Ilse said that the ferry was late.", "stop")]
        press(notes, "Try again")
        expect(notes).to_contain_text("Summarised: The ferry")


def test_trying_again_shows_the_cost_of_more_than_the_failed_request(browser, server, tmp_path):
    error = f"Connection scribe ({server.url}) answered 401: No. Check the connection's API key."
    with (
        served(tmp_path, logging=f"{error}\n" * 2) as url,
        storykeeper.open(tmp_path / "home", embeddings="none") as keeper,
        browser.new_page() as page,
    ):
        page.set_default_timeout(PATIENCE)
        keeper.connections.add("scribe", base_url=server.url, model="bard", context_window=4096)
        chat = keeper.create_chat(["Ilse"], user="Asha")
        chat.configure(scenes=False, auto_summary=False, helper="none")
        for number in range(12):
            chat.add("Ilse", f"Ferry {number} is late, and the tide has turned. " * 40)
        chat.configure(helper="scribe")
        server.otherwise = lambda _: (401, {"error": {"message": "No"}})
        page.goto(f"{url}/chat/{chat.id}")
        press(drawer(page, "Summaries"), "New summary")
        page.get_by_label("Or the last so many").fill("12")
        finish(page, "Save")
        finish(page, "Start")
        notes = page.locator(".notes")
        expect(notes).to_contain_text("Summarising failed.")
        failed = len(server.seen)
        press(notes, "Try again")
        expect(dialog(page)).to_contain_text(re.compile(r"About \d+ requests to bard"))
        finish(page, "Cancel")
        assert len(server.seen) == failed
        press(notes, "Try again")
        finish(page, "Start")
        eventually(lambda: len(server.seen) > failed)
        expect(notes).to_contain_text("Summarising failed.")


def test_work_with_no_estimate_is_not_offered_again_unasked():
    def rebuild(_):
        raise storykeeper.ModelError("Overloaded.")

    activity = Activity()
    activity.start_job("Rebuilding", rebuild)
    eventually(lambda: activity.notes)
    assert activity.notes == (Note("Rebuilding failed. Overloaded.", "trouble", retry=None),)


def test_a_second_connection_to_a_provider_needs_no_name(page, app, server):
    page.goto("/models")
    for model in ("bard", "skald", "scop"):
        press(page, "Add a connection")
        page.get_by_label("Another", exact=True).check()
        dialog(page).get_by_label("Model", exact=True).fill(model)
        page.get_by_label("Base URL", exact=True).fill(server.url)
        finish(page, "Save")
    saved = {each.name: each.model for each in app.keeper.connections.all()}
    assert saved == {"custom": "bard", "custom-2": "skald", "custom-3": "scop"}
    press(page, "Remove custom-2")
    expect(dialog(page)).to_contain_text("Any key that was saved with it")


def test_confirmations_and_notices_say_story_but_keep_the_users_words(page, app):
    chat = app.keeper.create_chat(["Ilse"], user="Asha")
    wish = chat.facts.prefer("Never call this chat the helper", scope="everywhere")
    page.goto(f"/chat/{chat.id}")
    send(page, "/facts")
    expect(page.locator(".notes")).to_contain_text("Never call this chat the helper")
    send(page, "Hello. (/hide 99)")
    expect(page.locator(".notes")).to_contain_text("This story has no message 99.")
    press(drawer(page, "Facts"), "Undo")
    page.get_by_text("No longer in force").click()
    press(page, "Bring it back")
    expect(page.locator(".toast")).to_contain_text(
        re.compile(r"Saved in every story\. .*this chat the helper")
    )
    chat.facts.delete(wish.fact.id)
    assert relabelled_notice("Read again by the helper. Not kept: Ilse: the helper.") == (
        "Read again by the memory model. Not kept: Ilse: the helper."
    )


def test_the_narrowest_phone_cuts_off_no_name_and_no_tab(page, app, server):
    app.keeper.connections.add("openrouter", base_url=server.url, model="bard")
    chat = app.keeper.create_chat(["Seraphina"], user="Asha")
    page.set_viewport_size({"width": 320, "height": 640})
    for address, name in (("/characters", "Seraphina"), ("/models", "openrouter")):
        page.goto(address)
        assert page.get_by_role("heading", name=name).bounding_box()["height"] < 30  # one line
        links = page.get_by_role("navigation").bounding_box()
        assert page.get_by_label("Switch between").bounding_box()["y"] < links["y"] + links["height"] / 2
    page.goto(f"/chat/{chat.id}")
    expect(drawer(page, "Overview").get_by_role("button", name="Settings")).to_be_in_viewport(ratio=1)
