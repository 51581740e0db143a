"""In a real browser: nothing typed is dropped unasked, and no choice overwrites a newer one unasked."""

import json

from playwright.sync_api import expect
from support.browser import choose, dialog, drawer, finish, press, send
from support.stories import sent
from support.summarisers import talk


def field(page, label):
    return dialog(page).get_by_label(label, exact=True)


def is_refused(page, words):
    press(dialog(page), "Save")
    expect(dialog(page).get_by_role("alert")).to_contain_text(words)


def test_an_older_tabs_audience_replaces_a_newer_one_only_when_saved_again(page, app):
    chat = app.keeper.create_chat(["Ilse", "Tomas", "Wren"], user="Asha")
    talk(chat, "harbour")
    chat.scenes.end()
    chat.scenes.set_audience(1, ["Ilse", "Tomas"])
    entry = chat.state.add("The well is dry.", known_to=["Ilse", "Tomas"])
    page.goto(f"/chat/{chat.id}")

    press(drawer(page, "Now").get_by_role("article"), "More")
    finish(page, "Edit")
    field(page, "Wren").check()
    chat.state.edit(entry.id, known_to=["Ilse"])
    is_refused(page, "“Who knows it” was changed elsewhere after you began, to “Ilse”.")
    field(page, "Tomas").uncheck()
    finish(page, "Save")
    assert list(chat.state.get(entry.id).known_to) == ["Ilse", "Wren"]

    press(drawer(page, "Scenes").get_by_role("article"), "More")
    finish(page, "Change who remembers it")
    expect(field(page, "Tomas")).to_be_checked()
    chat.scenes.set_audience(1, ["Ilse"])
    is_refused(page, "to “Ilse”.")
    finish(page, "Cancel")

    choose(page, 1, "Hide or whisper")
    expect(field(page, "Everyone")).to_be_checked()
    chat.hide(1, ["Wren"])
    is_refused(page, "to “Hide from Wren”.")
    assert (chat.scenes.get(1).audience, chat.message(1).audience.is_restricted) == (("Ilse",), True)


def test_what_is_typed_outlasts_a_reload_and_another_tabs_save(page, context, app):
    chat = app.keeper.create_chat(["Ilse", "Tomas"], user="Asha")
    chat.add("Ilse", "The tide is out.")
    page.goto(f"/chat/{chat.id}")
    choose(page, 1, "Edit")
    field(page, "Text").fill("The tide is in.")
    other = context.new_page()
    other.goto(page.url)
    choose(other, 1, "Edit")
    field(other, "Text").fill("The tide has turned.")
    finish(other, "Save")
    other.close()
    page.reload()
    choose(page, 1, "Edit")
    expect(field(page, "Text")).to_have_value("The tide is in.")
    is_refused(page, "to “The tide has turned.”")
    finish(page, "Save")

    press(drawer(page, "Now"), "Add an entry")
    field(page, "What is true").fill("Ilse has the pearl.")
    field(page, "Tomas").uncheck()
    page.reload()
    press(drawer(page, "Now"), "Add an entry")
    finish(page, "Save")
    assert [(each.text, *each.known_to) for each in chat.state.current()] == [("Ilse has the pearl.", "Ilse")]

    page.goto("/")
    press(page, "New story")
    field(page, "Anyone new?").fill("Odile")
    with page.expect_event("dialog") as asked:
        page.once("dialog", lambda question: question.dismiss())
        page.keyboard.press("Escape")
    assert asked.value.message == "Discard what you typed?"
    page.reload()
    press(page, "New story")
    expect(field(page, "Anyone new?")).to_have_value("Odile")
    press(page, "Begin")
    page.wait_for_url("**/chat/*")
    assert page.evaluate("Object.keys(localStorage).filter((key) => key.includes('draft'))") == []


def test_a_namesake_is_asked_about_and_a_lorebooks_ids_are_given_names(page, app):
    chat = app.keeper.create_chat(["Mira", "Kaito"], user="Asha")
    page.goto("/characters")
    press(page, "New character")
    field(page, "Name").fill("mira")
    is_refused(page, "You already have a character called Mira.")
    field(page, "Name").fill("Myra")
    dialog(page).get_by_text("More of the card").click()
    field(page, "Character's Note").fill("She hums.")
    finish(page, "Save")
    assert "She hums." in sent(app.keeper.create_chat(["Myra"]), "Myra")

    entry = {
        "content": "A cave.",
        "constant": True,
        "characterFilterMode": "include",
        "characterFilterIds": ["x9"],
    }
    book = {"type": "marinara_lorebook", "data": {"lorebook": {"name": "Coast"}, "entries": [entry]}}
    file = {"name": "coast.json", "mimeType": "text/plain", "buffer": json.dumps(book).encode()}
    page.locator("[data-drops]").set_input_files(file)
    finish(page, "Import")
    press(page, "Say who is who")
    field(page, "x9").fill("Kaito")
    page.reload()
    press(page, "Open Coast")
    press(page, "Say who is who")
    expect(field(page, "x9")).to_have_value("Kaito")
    finish(page, "Save")
    chat.lorebooks.add("Coast")
    assert ["A cave." in sent(chat, name) for name in ("Kaito", "Mira")] == [True, False]


def test_a_story_whose_model_was_removed_leads_to_another(page, app, server):
    app.keeper.connections.add("gone", base_url=server.url, model="bard")
    chat = app.keeper.create_chat(["Ilse"], user="Asha")
    chat.configure(connection="gone", max_context=9000)
    app.keeper.connections.remove("gone")
    app.keeper.connections.add("spare", base_url=server.url, model="skald")
    page.goto(f"/chat/{chat.id}")
    send(page, "Anyone there?")
    expect(page.locator(".note")).to_have_text(
        ["Nobody can reply: this story's model, gone, was removed.Choose anotherModels"]
    )
    press(page, "Choose another")
    for section in ("Models", "Budget"):
        page.locator(".settings").get_by_text(section, exact=True).click()
    page.get_by_label("Replies are written by").select_option("")
    page.get_by_label("Largest prompt", exact=True).fill("")
    press(page, "Save settings")
    expect(page.locator(".toast")).to_contain_text("“Largest prompt” is back to its default, 65,000.")
    expect(page.locator(".note")).to_have_count(0)
