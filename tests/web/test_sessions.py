"""Signing out in a real browser: open pages close, and drafts are kept from the next person."""

import re
import time
from types import SimpleNamespace

import httpx2
import pytest
from playwright.sync_api import expect
from support.browser import PATIENCE, SIZES, choose, dialog, finish, message, press, send, served

import storykeeper
from storykeeper.api.hosting import parked_drafts_of
from storykeeper.store.sqlite import Seal

SOON = 5  # seconds; about one on an idle machine
NO_WEBSOCKETS = "WebSocket = class extends WebSocket { constructor() { super('/blocked'); } }"


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """Two servers on one store, whose two accounts have imported the same archive."""
    one, two = tmp_path_factory.mktemp("one"), tmp_path_factory.mktemp("two")
    (two / "home").symlink_to(one / "home")
    with storykeeper.open(one / "home", embeddings="none") as keeper:
        chat = keeper.create_chat(["Mira"], "Asha", title="The Weir")
        chat.add("Mira", "The heron nests by the weir.")
        chat.export(one / "story.json")
        tokens = {name: keeper.accounts.add(name) for name in ("asha", "noor")}
        with (
            storykeeper.open(one / "home", account="asha", embeddings="none") as ashas,
            storykeeper.open(one / "home", account="noor", embeddings="none") as noors,
            served(one) as url,
            served(two) as other_url,
        ):
            noors.import_chat(one / "story.json")
            chat = ashas.import_chat(one / "story.json")
            yield SimpleNamespace(
                url=url, other_url=other_url, keeper=keeper, ashas=ashas, chat=chat, **tokens
            )


@pytest.fixture
def context(browser, shared):
    with browser.new_context(base_url=shared.url, **SIZES["desktop"]) as context:
        context.set_default_timeout(PATIENCE)
        yield context


def sign_in(page, token):
    page.goto("/sign-in")
    page.get_by_label("Token").fill(token)
    press(page, "Sign in")
    expect(page.get_by_role("button", name="Sign out")).to_be_visible()


def open_story(context, shared, url=""):
    page = context.new_page()
    page.goto(f"{url}/chat/{shared.chat.id}")
    expect(message(page, 1)).to_contain_text("heron")
    page.wait_for_function("window.did_handshake")
    return page


def assert_leave(*pages):
    began = time.monotonic()
    for page in pages:
        expect(page).to_have_url(re.compile("/sign-in$"))
        expect(page.get_by_label("Token")).to_be_visible()
    assert time.monotonic() - began < SOON


def stored(page):
    return page.evaluate("JSON.stringify([{...localStorage}, {...sessionStorage}])")


@pytest.mark.parametrize("transport", ["websocket", "polling"])
@pytest.mark.parametrize("ending", ["signing out", "signing in as another", "revoking"])
def test_idle_pages_on_every_server_leave_when_their_session_ends(context, shared, ending, transport):
    if transport == "polling":
        context.add_init_script(NO_WEBSOCKETS)
    home = context.new_page()
    sign_in(home, shared.keeper.accounts.new_token("asha", f"{ending} {transport}"))
    pages = [open_story(context, shared, url) for url in (shared.url, shared.other_url)]
    assert pages[0].evaluate("socket.io.engine.transport.name") == transport
    if ending == "signing out":
        press(home, "Sign out")
    elif ending == "revoking":
        shared.keeper.accounts.revoke("asha", shared.keeper.accounts.all()[0].tokens[-1].id)
    else:
        sign_in(home, shared.noor)
    assert_leave(*pages)
    if ending == "signing in as another":  # or its abandoned long poll would hold up the server's shutdown
        press(home, "Sign out")
        assert_leave(home)


def test_a_page_that_stays_open_can_neither_act_nor_hear(context, shared):
    sign_in(context.new_page(), shared.asha)
    frames = []
    context.on(
        "page",
        lambda page: page.on("websocket", lambda each: each.on("framereceived", lambda f: frames.append(f))),
    )
    context.route("**/web/caller", lambda route: route.abort())  # so that it does not leave at once
    acting, hearing = open_story(context, shared), open_story(context, shared)
    choose(acting, 1, "Delete")
    delete = acting.get_by_role("dialog").get_by_role("button", name="Delete").element_handle()

    cookies = {each["name"]: each["value"] for each in context.cookies()}
    httpx2.post(f"{shared.other_url}/sign-out", cookies=cookies)
    delete.evaluate("button => button.click()")
    said = shared.chat.add("Mira", "Said after she left.")
    hearing.wait_for_timeout(2500)
    assert frames and "after she left" not in str(frames)
    assert shared.chat.message(1).text == "The heron nests by the weir."
    shared.chat.delete(said.number)


def test_the_back_button_shows_no_story(context, shared):
    page = context.new_page()
    sign_in(page, shared.asha)
    page.goto(f"/chat/{shared.chat.id}")
    page.get_by_role("link", name="Your stories").click()
    press(page, "Sign out")
    expect(page.get_by_label("Token")).to_be_visible()
    for _ in range(2):
        page.go_back()
        expect(page.get_by_label("Token")).to_be_visible()


def test_drafts_are_kept_from_the_next_account_and_given_back_to_their_own(context, shared):
    home = context.new_page()
    home.goto("/sign-in")
    home.evaluate("id => localStorage.setItem(`draft ${id}`, 'Whose is this?')", shared.chat.id)
    sign_in(home, shared.asha)
    page = open_story(context, shared)
    expect(page.get_by_label("Your message")).to_have_value("Whose is this?")
    page.get_by_label("Your message").fill("I never told anyone 灯塔")
    press(message(page, 1), "Edit")
    page.get_by_label("Text", exact=True).fill("A half-made edit")
    press(home, "Sign out")
    assert_leave(page, home)
    assert not re.search("never told|灯塔|half-made|Whose", stored(home))

    sign_in(home, shared.noor)
    page = open_story(context, shared)
    expect(page.get_by_label("Your message")).to_have_value("")
    send(page, "Noor was here.")
    expect(message(page, 2)).to_be_visible()

    sign_in(home, shared.asha)
    page = open_story(context, shared)
    expect(page.get_by_label("Your message")).to_have_value("I never told anyone 灯塔")
    press(message(page, 1), "Edit")
    expect(page.get_by_label("Text", exact=True)).to_have_value("A half-made edit")


def test_a_lone_user_keeps_the_first_releases_drafts(browser, tmp_path):
    with storykeeper.open(tmp_path / "home", embeddings="none") as keeper:
        chat_id = keeper.create_chat(["Mira"], "Asha").id
    token = "correct horse battery"
    with served(tmp_path, "--token", token) as url, browser.new_context(base_url=url) as context:
        page = context.new_page()
        page.set_default_timeout(PATIENCE)
        page.goto("/sign-in")
        page.evaluate("id => localStorage.setItem(`draft ${id}`, 'From last year')", chat_id)
        sign_in(page, token)
        page.goto(f"/chat/{chat_id}")
        expect(page.get_by_label("Your message")).to_have_value("From last year")
        press(page, "Send")  # with one character, there is no audience to choose
        expect(message(page, 1)).to_contain_text("From last year")
        expect(page.get_by_label("Your message")).to_have_value("")
        assert "last year" not in stored(page)


@pytest.fixture
def group(shared):
    chat = shared.ashas.create_chat(["Mira", "Kaito"], "Asha")
    chat.add("Mira", "The heron has flown.")
    yield SimpleNamespace(chat=chat)
    shared.ashas.delete_chat(chat.id)


@pytest.fixture
def home(context, shared):
    sign_in(page := context.new_page(), shared.asha)
    return page


def box(page):
    return page.get_by_label("Your message")


def whisper_to(page, name, button="Whisper or hide"):
    press(page, button)
    page.get_by_label("Whisper to…").check()
    dialog(page).get_by_label(name).check()
    finish(page, "Done")
    expect(page.get_by_role("button", name=f"Whispering to {name}")).to_be_visible()


def sign_out(page):
    press(page, "Sign out")
    expect(page.get_by_label("Token")).to_be_visible()


def parked(shared):
    return "".join(each.body for each in parked_drafts_of(shared.ashas).all())


def test_signing_in_over_a_session_parks_its_drafts_with_their_audiences(context, shared, home, group):
    page = open_story(context, group)
    whisper_to(page, "Mira")
    box(page).fill("I have the key.")
    sign_in(home, shared.noor)
    assert "the key" in parked(shared) and "the key" not in stored(home) + home.content()

    with context.expect_event("response", lambda answer: answer.url.endswith("/drafts/received")):
        sign_in(home, shared.asha)
    assert parked(shared) == ""
    page = open_story(context, group)
    expect(page.get_by_role("button", name="Whispering to Mira")).to_be_visible()
    expect(box(page)).to_have_value("I have the key.")


@pytest.mark.parametrize("trouble", ["no writes", "no answer", "no sign-out", "too long", "revoked"])
def test_a_draft_outlasts_a_sign_out_that_goes_wrong(context, shared, group, trouble):
    sign_in(home := context.new_page(), shared.keeper.accounts.new_token("asha", trouble))
    text = "I have the key." + " " * (1_000_000 if trouble == "too long" else 0)
    box(page := open_story(context, group)).fill(text)
    page.close()
    database = shared.ashas._engine.database
    if trouble == "no writes":
        database.seal(Seal.MOVED)
    elif trouble == "no answer":
        home.route("**/drafts/park", lambda route: (route.fetch(), route.abort()))
    elif trouble == "no sign-out":
        home.route("**/sign-out", lambda route: route.fulfill(status=502, body="Bad gateway"))
    if trouble == "revoked":
        shared.keeper.accounts.revoke("asha", shared.keeper.accounts.all()[0].tokens[-1].id)
    else:
        press(home, "Sign out")
    expect(home.get_by_text("Bad gateway" if trouble == "no sign-out" else "still stored in")).to_be_visible()
    database.seal(Seal.NONE)

    sign_in(home, shared.asha)
    assert box(open_story(context, group)).input_value() == text


def test_a_draft_that_stays_in_the_browser_is_not_shown_to_another_account(context, shared, home):
    box(page := open_story(context, shared)).fill("I have the key.")
    page.close()
    context.clear_cookies()  # as when the session expires
    sign_in(home, shared.noor)
    expect(box(open_story(context, shared))).to_have_value("")
    sign_out(home)
    assert "I have the key." in stored(home)


def test_two_tabs_keep_both_their_drafts(context, shared, home, group):
    one, two = open_story(context, group), open_story(context, group)
    box(one).fill("From one tab.")
    box(two).fill("From another.")
    sign_out(home)
    assert "From" not in stored(home)
    sign_in(home, shared.asha)
    expect(box(page := open_story(context, group))).to_have_value("From one tab.\n\nFrom another.")
    press(page, "Send")
    expect(box(page)).to_have_value("")
    page.reload()
    page.wait_for_function("window.did_handshake")
    expect(box(page)).to_have_value("")


def test_a_parked_whisper_joins_a_newer_draft_and_waits_for_an_audience(
    browser, context, shared, home, group
):
    whisper_to(page := open_story(context, group), "Mira")
    box(page).fill("I have the key.")
    with browser.new_context(base_url=shared.url) as phone:
        sign_in(phone.new_page(), shared.asha)
        box(page := open_story(phone, group)).fill("Supper is ready!")
        sign_out(home)
        page.reload()
        expect(box(page)).to_have_value("I have the key.\n\nSupper is ready!")
        expect(page.get_by_role("button", name="Choose who hears it")).to_be_visible()


def test_a_full_browser_loses_neither_a_parked_draft_nor_a_new_one(context, shared, home, group):
    home.evaluate("""() => {
        for (let size = 2 ** 22; size; size >>= 1) try { localStorage.setItem(size, "x".repeat(size)); } catch {}
    }""")
    parked_drafts_of(shared.ashas).park([(group.chat.id, '{"text": "Parked."}')])
    box(page := open_story(context, group)).fill("Typed.")
    page.reload()
    expect(box(page)).to_have_value("Typed.")
    assert "Parked." in parked(shared)
    home.evaluate("localStorage.clear()")
    page.reload()
    expect(box(page)).to_have_value("Parked.\n\nTyped.")


def test_an_old_draft_waits_for_its_own_field_and_then_for_an_audience(context, shared, group):
    (home := context.new_page()).goto("/sign-in")
    old = {f"draft {group.chat.id}": "I have the key.", f"draft {group.chat.id} as another": "A door creaks."}
    home.evaluate("old => Object.assign(localStorage, old)", old)
    sign_in(home, shared.noor)
    open_story(context, shared)
    sign_in(home, shared.asha)
    assert home.evaluate("({...localStorage})").items() >= old.items()

    page = open_story(context, group)
    expect(box(page)).to_have_value("I have the key.")
    assert old.keys() & page.evaluate("Object.keys(localStorage)") == {f"draft {group.chat.id} as another"}
    page.reload()
    expect(page.get_by_role("button", name="Choose who hears it")).to_be_visible()
    press(page, "Send")
    expect(page.locator(".composer").get_by_role("alert")).to_contain_text("earlier version")
    press(page, "Story menu")
    finish(page, "Narrate, or write as someone else")
    expect(page.get_by_label("Text", exact=True)).to_have_value("A door creaks.")
    press(dialog(page), "Add")
    expect(dialog(page).get_by_role("alert")).to_contain_text("Choose who hears it")
    assert len(group.chat.messages()) == 1

    page.get_by_label("Everyone").check()
    finish(page, "Add")
    whisper_to(page, "Mira", "Choose who hears it")
    press(page, "Send")
    expect(message(page, 3)).to_contain_text("I have the key.")
    assert group.chat.cast.unknown_to("Kaito") == {3: "unseen"}
