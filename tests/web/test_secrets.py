"""Secrets in a real browser: commands in the text box, a draft's audience, and viewing as a character."""

import socket
import threading
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect
from support.browser import choose, dialog, finish, flaws, message, press, send, served
from support.mock_provider import MockServer, chunk

import storykeeper

# Notes every text that the transcript holds, however briefly.
RECORD = """() => {
    window.shown = "";
    const messages = document.querySelector(".messages");
    new MutationObserver(() => (window.shown += messages.textContent))
        .observe(messages, {childList: true, subtree: true, characterData: true});
}"""


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secrets")
    with (
        MockServer() as provider,
        served(folder) as url,
        storykeeper.open(folder / "home", embeddings="none") as keeper,
    ):
        keeper.connections.add("mock", base_url=provider.url, model="bard")
        keeper.connections.set_default_helper("none")
        yield SimpleNamespace(url=url, provider=provider, keeper=keeper)


@pytest.fixture
def chat(app, request):
    """Its characters have cards of their own, since one test merges two."""
    app.provider.answers = []
    cards = [storykeeper.Card(name=name, description=request.node.name) for name in ("Mira", "Kaito", "Wren")]
    cast = [app.keeper.characters.add(card) for card in cards]
    return app.keeper.create_chat(cast, user="Asha")


@pytest.fixture
def page(context, app, chat):
    return opened(context, app.url, chat)


def opened(context, url, chat):
    page = context.new_page()
    page.goto(f"{url}/chat/{chat.id}")
    page.wait_for_function("window.did_handshake")
    return page


def box(page):
    return page.get_by_label("Your message")


def pick(page, how, *names):
    page.get_by_label(how, exact=True).check()
    for name in names:
        dialog(page).locator(".privacy").get_by_label(name).check()


def lock(page, how, *names):
    press(page, "Whisper or hide")
    pick(page, how, *names)
    finish(page, "Done")
    expect(page.locator(".composer .secret")).to_be_visible()


def open_add_dialog(page):
    press(page, "Story menu")
    finish(page, "Narrate, or write as someone else")


def view_as(page, name):
    press(page, "View as")
    finish(page, name)
    expect(page.get_by_text(f"as {name} knows it")).to_be_visible()


def seen_by(chat, number):
    return {
        each.name
        for each in chat.cast.all()
        if each.character.kind == "character" and number not in chat.cast.unknown_to(each.id)
    }


def replied(page, number):
    expect(message(page, number)).to_be_visible()
    expect(page.get_by_role("button", name="Send", exact=True)).to_be_visible()


def test_commands_in_the_box_are_carried_out_or_refused(page, chat):
    send(page, "/wisper Mira: I have the key.")
    expect(page.locator(".composer").get_by_role("alert")).to_contain_text("Did you mean /whisper?")
    expect(box(page)).to_have_value("/wisper Mira: I have the key.")
    assert chat.messages() == []

    send(page, "/whisper Mira: I have the key.")
    replied(page, 2)
    assert (chat.message(1).text, seen_by(chat, 1), seen_by(chat, 2)) == (
        "I have the key.",
        {"Mira"},
        {"Mira"},
    )

    for typed, notice in {
        "/remember Mira: eyes = green": "Mira's eyes: green",
        "/facts": "Facts in force",
        "/undo": "Undone",
        "/hide 2 Wren": "Hidden from Wren: ",
        "/scene": "The scene has ended.",
    }.items():
        send(page, typed)
        expect(page.locator(".note", has_text=notice).first).to_be_visible()
        expect(box(page)).to_have_value("")
        expect(page.locator(".note", has_text="Undone")).to_have_count(int(typed == "/undo"))
    assert (chat.facts.current(), len(chat.scenes.all()), len(chat.messages())) == ([], 1, 3)


def test_a_lock_applies_to_replies_and_never_makes_a_whisper_louder(page, chat):
    lock(page, "Hide from…", "Kaito")
    send(page, "Mira, come closer.")
    replied(page, 2)
    send(page, "/whisper Mira: I have the key.")
    replied(page, 4)
    press(page, "Let Mira speak")
    replied(page, 5)
    assert [seen_by(chat, number) for number in range(1, 6)] == [{"Mira", "Wren"}] * 2 + [{"Mira"}] * 3

    press(page, "Hiding from Kaito")
    expect(page.locator(".composer .secret")).to_have_count(0)
    lock(page, "Whisper to…", "Wren")
    press(page, "Send")
    replied(page, 6)
    assert (chat.message(6).speaker, seen_by(chat, 6)) == ("Wren", {"Wren"})


def test_a_lock_does_not_make_the_answer_to_an_old_whisper_louder(page, chat):
    chat.add("Asha", "I have the key.", whisper_to=["Mira"])
    for _ in range(60):
        chat.add("Wren", "The tide is turning.", hidden_from=[])
    lock(page, "Hide from…", "Kaito")
    press(page, "Let Mira speak")
    replied(page, 62)
    assert seen_by(chat, 62) == {"Mira"}


def test_a_message_added_for_everyone_is_public_even_after_a_whisper(page, chat):
    send(page, "/whisper Mira: I have the key.")
    replied(page, 2)
    view_as(page, "Mira")
    press(page, "Memory")  # which previews Mira's prompt, so that her next message counts as a reply
    expect(page.get_by_text("The next prompt, for Mira")).to_be_visible()
    open_add_dialog(page)
    dialog(page).get_by_role("radio", name="Mira").check()
    page.get_by_label("Text", exact=True).fill("Supper is ready!")
    finish(page, "Add")
    assert seen_by(chat, 3) == {"Mira", "Kaito", "Wren"}


def test_a_draft_keeps_its_audience_across_a_restart(context, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = str(probe.getsockname()[1])
    with storykeeper.open(tmp_path / "home", embeddings="none") as keeper:
        chat = keeper.create_chat(["Mira", "Kaito"], "Asha")
        with served(tmp_path, "--port", port) as url:
            page = opened(context, url, chat)
            box(page).fill("I have the key.")
            lock(page, "Whisper to…", "Mira")
            open_add_dialog(page)
            page.get_by_label("Text", exact=True).fill("A door creaks.")
            pick(page, "Hide from…")
            page.close()
        (tmp_path / "working").rmdir()
        with served(tmp_path, "--port", port) as url:
            page = opened(context, url, chat)
            expect(page.get_by_role("button", name="Whispering to Mira")).to_be_visible()
            box(page).press("Enter")
            expect(message(page, 1)).to_contain_text("I have the key.")
            open_add_dialog(page)
            expect(page.get_by_label("Hide from…")).to_be_checked()
            finish(page, "Add")
            page.close()
        assert (seen_by(chat, 1), seen_by(chat, 2)) == ({"Mira"}, {"Kaito"})


def test_another_tab_cannot_unlock_a_draft(page, context, app, chat):
    lock(page, "Whisper to…", "Mira")
    box(page).fill("I have the key.")
    other = opened(context, app.url, chat)
    expect(box(other)).to_have_value("I have the key.")
    press(other, "Whispering to Mira")
    expect(other.locator(".composer .secret")).to_have_count(0)
    box(page).press("Enter")
    replied(page, 2)
    assert seen_by(chat, 1) == seen_by(chat, 2) == {"Mira"}


def test_a_draft_for_someone_who_has_left_is_refused(page, app, chat):
    lock(page, "Hide from…", "Kaito")
    box(page).fill("I have the key.")
    open_add_dialog(page)
    page.get_by_label("Text", exact=True).fill("A door creaks.")
    app.keeper.characters.merge(chat.cast.get("Kaito").id, into=chat.cast.get("Wren").id)
    page.reload()
    expect(page.get_by_role("button", name="Hiding from someone who has left")).to_be_visible()
    press(page, "Send")
    expect(page.locator(".composer").get_by_role("alert")).to_contain_text("has left this story")
    expect(box(page)).to_have_value("I have the key.")

    open_add_dialog(page)
    dialog(page).locator(".privacy").get_by_label("Mira").check()
    press(dialog(page), "Add")
    expect(dialog(page).get_by_role("alert")).to_contain_text("has left this story")
    assert (chat.messages(), flaws(page)) == ([], [])
    dialog(page).get_by_label("Someone who has left").click()
    finish(page, "Add")
    assert seen_by(chat, 1) == {"Wren"}


def held(gate, words):
    yield chunk(f"<think>Pondering the {words}.</think>")
    yield chunk(f"Here is the {words}, and a good deal more besides,")
    gate.wait(120)
    yield chunk(" as promised.", "stop")


def test_what_is_being_written_shows_only_to_a_viewer_who_may_see_it(page, context, app, chat):
    chat.add("Asha", "Mira, what do you have?")
    chat.add("Mira", "Nothing much.")
    page.reload()
    onlooker, listener = opened(context, app.url, chat), opened(context, app.url, chat)
    view_as(onlooker, "Kaito")
    view_as(listener, "Mira")
    expect(message(onlooker, 2)).to_be_visible()
    onlooker.evaluate(RECORD)

    def while_streaming(start, words, *watchers):
        gate = threading.Event()
        app.provider.answers = [held(gate, words)]
        start()
        for each in (page, *watchers):
            expect(each.locator(".writing")).to_contain_text(f"Here is the {words}")
        expect(onlooker.get_by_role("button", name="Stop")).to_be_visible()
        onlooker.wait_for_timeout(300)
        gate.set()
        for each in (page, onlooker):
            expect(each.get_by_role("button", name="Send", exact=True)).to_be_visible()

    chat.set_audience(1, whisper_to=["Mira"])  # so a swipe of its public answer becomes a whisper
    while_streaming(lambda: press(page, "Write another version"), "secret swipe", listener)
    while_streaming(lambda: send(page, "/whisper Mira: The secret question?"), "secret reply", listener)
    while_streaming(lambda: press(page, "Continue"), "secret sequel", listener)
    while_streaming(lambda: press(page, "Suggest my next message"), "secret draft")
    while_streaming(lambda: send(page, "Mira, say it aloud."), "open reply", onlooker)
    assert "secret" not in onlooker.evaluate("window.shown")


def test_a_secret_never_flashes_on_screen(page, chat):
    chat.add("Asha", "The first secret.", whisper_to=["Mira"])
    expect(message(page, 1)).to_be_visible()
    page.evaluate("""() => new MutationObserver(() => {
        const text = document.querySelector(".story").textContent;
        window.flashed ||= text.includes("as Kaito knows it") && text.includes("secret");
    }).observe(document.body, {childList: true, subtree: true})""")
    press(page, "View as")
    finish(page, "Kaito")
    assert "secret" not in page.locator(".messages").text_content()
    for count in range(2, 6):
        chat.add("Asha", "Another secret.", hidden_from=["Kaito"])
        expect(page.get_by_text(f"{count} messages that Kaito cannot see")).to_be_visible()
    assert page.evaluate("window.flashed") is False


def test_a_message_that_a_model_may_yet_hide_is_withheld(page, chat):
    chat.configure(auto_visibility=True)
    assert chat.add("Mira", "The pearl is in my boot.").audience_by == "pending"
    view_as(page, "Kaito")
    expect(page.get_by_text("1 message that Kaito may have missed")).to_be_visible()
    view_as(page, "Mira")
    expect(message(page, 1)).to_contain_text("pearl")


def test_an_absence_is_shown_with_its_quote_and_one_click_changes_it(app, chat, context):
    chat.add("Kaito", "What a fine lantern.")
    chat.add("Asha", "*Kaito leaves the room.* I forged the letter.")
    chat.add("Mira", "He must never know.")
    page = opened(context, app.url, chat)
    note = page.locator(".presence")
    expect(note).to_contain_text("Kaito is away from message 2 on: “Kaito leaves the room.”")
    note.get_by_role("button", name="They were there").click()
    expect(note).to_contain_text("Kaito was there for messages 2–3, as you set it.")
    assert chat.cast.unknown_to("Kaito") == {}
    choose(page, 3, "Who was there")
    dialog(page).get_by_label("Wren").check()
    finish(page, "Save")
    expect(note.last).to_contain_text("Wren missed message 3, as you set it.")
