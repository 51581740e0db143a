"""The extension in the real SillyTavern, at an 8,192-token context. The tests share one browser."""

import json

import pytest
from playwright.sync_api import expect
from support.tavern_with_extension import CONTEXT, TOKEN, USER, tavern_with_extension

KEY = "I hide the brass key under the third step of the lighthouse."
WHERE = "Where is the brass key?"
SECRET = "the password is marzipan"
# What SillyTavern's renames do to its files, without their events.
RENAME_UNSEEN = """async ([avatar, name, title]) => {
    const tavern = SillyTavern.getContext();
    const post = (path, body) =>
        fetch(path, { method: "POST", headers: tavern.getRequestHeaders(), body: JSON.stringify(body) });
    const group = tavern.groups.find((each) => each.id === tavern.groupId);
    await tavern.saveChat();
    const renamed = await (await post("/api/characters/rename", { avatar_url: avatar, new_name: name })).json();
    const files = { original_file: `${group.chat_id}.jsonl`, renamed_file: `${title}.jsonl` };
    await post("/api/chats/rename", { is_group: true, ...files });
    const members = group.members.map((each) => (each === avatar ? renamed.avatar : each));
    await post("/api/groups/edit", { ...group, members, chat_id: title, chats: [title] });
    await tavern.getCharacters();
    await tavern.reloadCurrentChat();
}"""

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def shared_table(sillytavern, chromium, tmp_path_factory):
    with tavern_with_extension(sillytavern, chromium, tmp_path_factory.mktemp("extension")) as table:
        yield table


@pytest.fixture
def table(shared_table):
    errors = []
    listener = lambda error: errors.append(error.stack)  # noqa: E731
    shared_table.page.on("pageerror", listener)
    shared_table.clear_notices()
    yield shared_table
    shared_table.page.remove_listener("pageerror", listener)
    assert [each for each in errors if "storykeeper" in each] == []


def begin(table, *names, said=(), rounds=0):
    """Open a new chat with a history, of which `rounds` push what was `said` out of the context."""
    cards = [
        {"ch_name": name, "description": f"{name} is a guide.", "first_mes": f"I am {name}."}
        for name in names
    ]
    table.tavern.start_group(cards) if len(names) > 1 else table.tavern.start_solo(cards[0])
    history = list(said)
    for step in range(rounds):
        history.append(
            (USER, f"We walk on, mile {step}. " + "The road is long, dusty and quiet today. " * 14)
        )
        history.append(
            (names[step % len(names)], f"Mile {step} passes. " + "A dry wind blows over the plain. " * 30)
        )
    table.tavern.load_history(history)
    return table.synced()


@pytest.mark.parametrize(
    ("connection", "names"),
    [("text", ["Rhys"]), ("text", ["Odo", "Vesna"]), ("chat", ["Ilse"]), ("chat", ["Bram", "Nell"])],
)
def test_a_request_holds_what_its_speaker_should_know_and_nothing_else(table, connection, names):
    tavern, speaker, is_group = table.tavern, names[0], len(names) > 1
    table.connect(connection)
    old = [KEY, "I put a second brass key in my boot.", "I drop a third brass key down the well."]
    chat = begin(table, *names, said=[(USER, each) for each in old], rounds=32)
    ask, first = f"/trigger await=true {speaker if is_group else ''}", len(names)
    table.api("POST", f"{chat}/state", {"text": "The ferryman is owed nine crowns."})
    tavern.enter(f"/send (OOC: {speaker}'s eyes are green, not grey.)")
    table.edit(first + 1, "I put a second brass key in the flour barrel.")
    tavern.enter(f"/cut {first + 2}")
    if is_group:
        assert SECRET in table.request_for(f"/whisper {names[1]}: {SECRET}", "Marzipan, then.")
        tavern.enter("/send We set off.")
    table.request_for(ask, "I threw the brass key to the kraken.")
    assert "kraken" not in table.request_for("/swipe await=true", "I say nothing {{setvar::run::yes}}of it.")
    tavern.enter(f"/send {WHERE}")
    stored = tavern.log

    request = table.request_for(ask)

    assert "Mile 3 passes" not in request
    for known in (KEY, "nine crowns", "flour barrel", "I say nothing"):
        assert known in request
    assert "green" in request.partition("<facts>")[2]
    assert (
        request.index("Mile 31 passes" if not is_group else "Mile 30 passes")
        < request.rindex(KEY)
        < request.index(WHERE)
    )
    for unknown in ("kraken", "in my boot", "down the well", "arzipan"):
        assert unknown not in request
    assert tavern.log[:-1] == stored

    # SillyTavern has trimmed nothing that Storykeeper took to be sent.
    table.synced()
    report = table.api("GET", f"{chat}/report")
    assert table.api("GET", f"{chat}/messages/{report['live'][0][0]}")["text"] in request
    assert CONTEXT / 4 < report["tokens"] < CONTEXT

    tavern.enter(f"/branch-create {first + 1}")
    tavern.enter(f"/send {WHERE}")
    assert table.synced() != chat
    request = table.request_for(ask)
    assert "flour barrel" in request
    assert "green" not in request and "nine crowns" not in request and "Mile" not in request


def test_quiet_requests_drafts_and_continuations_neither_leak_nor_pollute(table):
    table.connect("chat")
    chat = begin(table, "Pim", "Sorrel", said=[(USER, f"(/whisper Pim: {SECRET})"), (USER, "We set off.")])
    assert SECRET in table.request_for("/trigger await=true Pim", "The road")

    assert SECRET not in table.request_for("/gen Summarise the story.", "A summary.")
    table.request_for("/impersonate await=true", "A draft.")
    assert table.request_for("/continue await=true", " is clear.").count("The road") >= 1

    table.synced()
    stored = [each["text"] for each in table.api("GET", f"{chat}/messages")["items"]]
    assert stored[2:] == [SECRET, "We set off.", table.tavern.log[-1][1]]
    assert stored[-1].endswith("is clear.")


@pytest.mark.parametrize(("connection", "names"), [("chat", ["Ada", "Bo"]), ("text", ["Cy", "Di"])])
def test_a_macro_quotes_a_whisper_only_to_its_listener(table, connection, names):
    table.connect(connection)
    begin(table, *names, said=[(USER, f"(/whisper {names[0]}: {SECRET})")])
    # A macro may change what it quotes, and so may whatever else has copied a message.
    quoting = "Heed <{{lastUserMessage}}> <{{reverse::{{lastUserMessage}}}}>"
    copied = f"/WHISPER *{names[0]}* - The password is 'Marzipan'"
    table.page.evaluate(
        "text => SillyTavern.getContext().setExtensionPrompt('quote', text, 1, 0)", f"{quoting} {copied}"
    )
    try:
        assert "Heed <(/whisper" in table.request_for(f"/trigger await=true {names[0]}")
        request = table.request_for(f"/trigger await=true {names[1]}")
    finally:
        table.page.evaluate("SillyTavern.getContext().setExtensionPrompt('quote', '', 1, 0)")
    assert "Heed <> <>" in request and "arzipan" not in request
    assert SECRET in table.page.evaluate("SillyTavern.getContext().substituteParams('{{lastUserMessage}}')")


def test_a_card_and_a_chat_that_are_renamed_with_no_event_carry_on(table):
    table.connect("chat")
    chat = begin(table, "Jory", "Kesh", said=[(USER, KEY), (USER, f"(/whisper Kesh: {SECRET})")])
    table.tavern.enter("/hide-from 2 Kesh")

    table.page.evaluate(RENAME_UNSEEN, ["Kesh.png", "Lorne", "The other road"])

    request = table.request_for("/trigger await=true Lorne")
    assert KEY not in request and SECRET in request
    assert table.synced() == chat
    assert {each["name"] for each in table.api("GET", f"{chat}/cast")["items"]} == {USER, "Jory", "Lorne"}


def test_an_attached_document_is_recalled(table):
    table.connect("chat")
    begin(table, "Nim", said=[(USER, "Good day.")])
    letter = {"name": "letter.txt", "mimeType": "text/plain", "buffer": KEY.encode()}
    table.page.locator("#file_form_input").set_input_files(letter)
    assert table.request_for("Read this.").count(KEY) == 1
    table.tavern.load_history([("Nim", f"Mile {step}. " + "A dry wind blows. " * 60) for step in range(40)])
    assert "letter.txt" in (request := table.request_for(WHERE)) and KEY in request


def test_a_whisper_asks_a_listener_who_was_renamed_here_and_keeps_the_players_draft(table):
    page = table.page
    table.connect("chat")
    chat = begin(table, "Ulla", "Yann", "Zeno", said=[(USER, "We set off.")])
    yann = next(each for each in table.api("GET", f"{chat}/cast")["items"] if each["name"] == "Yann")
    table.api("PATCH", f"/characters/{yann['id']}", {"name": "Quill"})
    page.locator("#send_textarea").fill("My next words")

    page.evaluate(
        "typed => SillyTavern.getContext().executeSlashCommandsWithOptions(typed).then(() => {})",
        f"/whisper Quill, Zeno: {SECRET}",
    )

    assert page.evaluate("SillyTavern.getContext().chat.slice(-2).map(each => each.name)") == ["Yann", "Zeno"]
    expect(page.locator("#send_textarea")).to_have_value("My next words")


def test_what_is_hidden_while_the_panel_is_open_is_known_when_it_closes(table):
    chat = begin(table, "Hob", "Ivy", said=[(USER, KEY)])
    table.tavern.enter("/memory")
    close = table.page.frame_locator("#storykeeper-panel iframe").get_by_role("button", name="Close memory")
    close.wait_for()
    table.api("POST", f"{chat}/sync/hide", {"first": 2, "last": 2, "names": ["Ivy"], "hidden": True})
    table.clear_notices()
    close.dispatch_event("click")
    expect(table.page.locator("#chat .storykeeper-label")).to_have_text("Hidden from Ivy")


def test_memory_is_seen_and_steered_in_the_chat(table):
    page, tavern = table.page, table.tavern
    table.connect("chat")
    chat = begin(table, "Wren", "Osk", said=[(USER, KEY), ("Wren", "I owe the Guild a favour.")], rounds=32)

    tavern.enter("/remember Wren hates figs")
    table.notice("hates figs").get_by_role("button", name="Undo").click()
    expect(table.notice("Undone")).to_be_visible()
    tavern.enter("/whisper Nobody: hello")
    expect(table.notice("Nobody heard that whisper")).to_be_visible()
    expect(page.locator("#send_textarea")).to_have_value("/whisper Nobody: hello")

    tavern.enter("/cut 1")  # from here on, SillyTavern's numbers are not one less than Storykeeper's
    tavern.enter("/hide-from 2 Osk")
    assert table.api("GET", f"{chat}/messages/4")["audience"]["hidden_from"]
    page.locator('.mes[mesid="2"] .storykeeper-remember').dispatch_event("click")
    expect(table.notice("Guild")).to_be_visible()
    page.locator(".last_mes .storykeeper-whisper").dispatch_event("click")
    page.locator(".storykeeper-audience").get_by_label("Osk").check()
    page.locator(".popup[open] .popup-button-ok").click()
    expect(page.locator(".last_mes .storykeeper-label")).to_have_text("Whisper: Osk")

    tavern.enter(f"/send {WHERE}")
    assert "Mile 31 passes" not in table.request_for("/trigger await=true Wren")
    table.clear_notices()
    page.locator(".last_mes .storykeeper-remembered").click()
    panel = page.frame_locator("#storykeeper-panel iframe")
    expect(panel.get_by_role("dialog")).to_contain_text("third step of the lighthouse")
    expect(panel.get_by_role("dialog")).to_contain_text(f"What message {len(tavern.log) - 1} remembered")
    expect(key := page.locator('#chat .mes[mesid="1"]')).not_to_be_in_viewport()
    panel.get_by_role("dialog").get_by_role("button", name="#1", exact=True).click()
    expect(key).to_be_in_viewport()
    expect(key).to_contain_text(KEY)
    expect(panel.get_by_role("heading", name="The last prompt")).to_be_visible()
    panel.get_by_role("button", name="Close memory").click()
    expect(page.locator("#storykeeper-panel")).to_have_count(0)


def test_a_long_chat_is_imported_with_the_cost_of_prepare_and_then_only_changes_are_sent(table):
    table.connect("chat")
    table.tavern.start_solo({"ch_name": "Hale", "first_mes": "I am Hale."})
    lines = [((USER, "Hale")[step % 2], f"Line {step} of a long road.") for step in range(5_000)]
    table.tavern.load_history([(USER, KEY), *lines])
    table.notice("Preparing its scenes and summaries is free").get_by_text("Prepare…").click(timeout=120_000)
    expect(table.page.frame_locator("#storykeeper-panel iframe").get_by_role("dialog")).to_contain_text(
        "Prepare"
    )
    table.tavern.enter("/renamechat The long road")
    table.synced()

    with table.page.expect_request(
        lambda asked: "generation" in (asked.post_data or "") and "/sync" in asked.url
    ) as sent:
        request = table.request_for(WHERE)

    assert KEY in request
    assert [each["content"]["text"] for each in json.loads(sent.value.post_data)["messages"]] in ([WHERE], [])
    assert len(sent.value.post_data) < 1_000
    assert [each["title"] for each in table.api("GET", "/chats")["items"] if each["messages"] > 5_000] == [
        "Hale - The long road"
    ]


def test_a_renamed_card_and_a_renamed_chat_carry_on_as_one_story(table):
    chat = begin(table, "Wren", said=[(USER, KEY)])
    table.tavern.enter("/rename-char Wrenna")
    table.tavern.enter("/renamechat The short road")

    assert table.synced() == chat
    assert table.api("GET", f"{chat}/messages")["items"][0]["speaker"] == "Wrenna"


def test_with_the_proxy_too_memory_is_added_once_to_one_story(table):
    table.run("connections", "add", "main", "--base-url", table.provider.url)
    table.connect("chat", f"http://127.0.0.1:{table.port}/v1")
    chat = begin(table, "Maud", said=[(USER, KEY)], rounds=32)
    chats = table.api("GET", "/chats")["total"]

    request = table.request_for(WHERE)

    assert KEY in request and "storykeeper" not in request
    assert request.count("<earlier_in_this_scene>") == 1
    table.synced()
    assert table.api("GET", "/chats")["total"] == chats
    assert table.api("GET", chat)["messages"] == len(table.tavern.log)

    with table.page.expect_request("**/chat-completions/generate") as raw:
        table.request_for("/genraw Name a colour.")
    assert "storykeeper" not in raw.value.post_data


def test_play_goes_on_while_storykeeper_is_stopped_and_all_is_caught_up(table):
    page, tavern = table.page, table.tavern
    table.connect("chat")
    chat = begin(table, "Ebba", "Finn", said=[(USER, KEY), (USER, "We set off.")])
    table.stop()
    try:
        assert KEY in table.request_for("/trigger await=true Ebba", "Said in the dark.")
        expect(table.notice("Storykeeper is not running")).to_be_visible()
        table.edit(2, "I sell the brass key.")
        tavern.enter(f"/send (/whisper Ebba: {SECRET})")
        count = len(table.requests)
        page.evaluate("() => void SillyTavern.getContext().executeSlashCommandsWithOptions('/trigger Finn')")
        page.locator(".popup[open]", has_text="This chat has secrets").get_by_text("Wait", exact=True).click()
        page.wait_for_function("!document.body.dataset.generating")
        assert len(table.requests) == count
    finally:
        table.start()

    assert SECRET not in table.request_for("/trigger await=true Finn")
    expect(table.notice("has caught up")).to_be_visible()
    stored = [each["text"] for each in table.api("GET", f"{chat}/messages")["items"]]
    assert stored[2:6] == ["I sell the brass key.", "We set off.", "Said in the dark.", SECRET]


def test_a_token_opens_the_panel_and_is_kept_from_files_and_addresses_and_other_pages_get_nothing(table):
    page, addresses = table.page, []
    chat = begin(table, "Gil", said=[(USER, KEY)])
    with table.browser.new_page() as other:
        other.goto(f"{table.provider.url}/models")
        assert (
            other.evaluate(
                "url => fetch(url).then(() => 'read', () => 'refused')", f"{table.url}/api/v1/chats"
            )
            == "refused"
        )
        with other.expect_response(lambda answer: "/panel/" in answer.url) as framed:
            other.set_content(f'<iframe src="{table.url}{chat.replace("chats", "panel")}"></iframe>')
        assert framed.value.status == 403

    table.stop()
    table.start(TOKEN)
    try:
        page.on("request", lambda asked: addresses.append(asked.url))
        table.tavern.enter("/memory")
        expect(table.notice("needs its token").first).to_be_visible()
        field = "#storykeeper-settings [type=password]"
        page.eval_on_selector(
            field, "(box, token) => { box.value = token; box.dispatchEvent(new Event('change')) }", TOKEN
        )
        table.tavern.enter("/remember Gil hates figs")
        table.tavern.enter("/facts")
        expect(page.frame_locator("#storykeeper-panel iframe").locator(".panel")).to_contain_text(
            "hates figs"
        )
    finally:
        table.stop()
        table.start()

    assert not [each for each in addresses if TOKEN in each]
    files = (each for each in (table.folder / "data/default-user").rglob("*") if each.is_file())
    assert not [each for each in files if TOKEN.encode() in each.read_bytes()]
