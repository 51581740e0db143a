"""Every route and page of a real server, called with another account's ids."""

import io
import re
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest
from PIL import Image
from support.serving import started
from support.stories import pass_time, stored_bytes

import storykeeper
from storykeeper import Card, Lorebook, LoreEntry
from storykeeper.store.tables import metadata
from storykeeper.web import app

MARK = "zanzibar"  # in everything that the owner has, and in nothing that the stranger sends
SAID = "The key is under the step."
A_PAGE = {"Accept": "text/html"}
_MORE_PEOPLE = ["subject", "into", "hidden_from", "whisper_to", "known_to", "names"]
# Parameters and fields that take an id, by the kind of thing that it names.
NAMING = {
    "chat": ["chat", "chat_id", "name"],
    "character": ["character", "character_id", "characters", "member", "reader", "speaker", *_MORE_PEOPLE],
    "connection": ["connection", "helper", "embedding_via"],
    "summary": ["summary", "ids"],
    "lorebook": ["lorebook"],
    "template": ["template"],
    "fact": ["fact"],
    "entry": ["entry"],
    "question": ["question"],
}


def picture(colour):
    Image.new("RGB", (8, 8), colour).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def furnish(keeper, provider):
    """Gives the id of one of each thing."""
    keeper.connections.add("private", base_url=provider.url, model=MARK, api_key=f"sk-{MARK}")
    keeper.connections.set_default_helper("none")
    keeper.templates.add("private", summary=f"Summarise for {MARK}.")
    mira = keeper.characters.add(Card(name="Mira", description=f"Born in {MARK}."))
    keeper.characters.set_portrait(mira.id, picture("black"))
    chat = keeper.create_chat([mira, "Kaito"], "Asha", title=f"Voyage to {MARK}")
    chat.add("Asha", f"{SAID} It opens {MARK}.")
    pass_time(chat, 6)
    chat.scenes.end(4)
    chat.add("Asha", f"(OOC: Mira's eyes are {MARK}, not blue.)")
    chat.facts.add("Mira", "home", MARK, scope="character")
    chat.facts.prefer(f"Always mention {MARK}.", scope="everywhere")
    chat.lorebooks.add(Lorebook(name=MARK, entries=[LoreEntry(content=MARK, keys=["key"])]))
    summary = chat.summaries.add(f"They met in {MARK}.", 1, 3)
    chat.prepare()
    ids = {
        "chat": chat.id,
        "character": mira.id,
        "summary": summary.id,
        "entry": chat.state.add(f"Mira owns {MARK}.").id,
        "connection": "private",
        "template": "private",
    }
    ids |= {"fact": chat.facts.current()[0].id, "question": chat.facts.questions()[0].id}
    return ids | {"lorebook": next(iter(chat.lorebooks.all()))}


def everything_in(keeper):
    with keeper._engine.database.read() as db:
        return [sorted(map(repr, db.execute(table.select()))) for table in metadata.sorted_tables]


@pytest.fixture
def scene(keeper, server):
    tokens = {name: keeper.accounts.add(name) for name in ("owner", "stranger")}
    with (
        storykeeper.open(account="owner") as owners,
        storykeeper.open(account="stranger") as strangers,
        started("serve", "--port", "0", "--rate", "100000") as process,
        httpx2.Client(base_url=process.url, timeout=60) as owner,
        httpx2.Client(base_url=process.url, timeout=60) as stranger,
    ):
        owner.post("/sign-in", data={"token": tokens["owner"]})
        stranger.post("/sign-in", data={"token": tokens["stranger"]})
        ids = furnish(owners, server)
        yield SimpleNamespace(ids=ids, owner=owner, stranger=stranger, owners=owners, strangers=strangers)


def example(schema, name, ids, schemas):
    """The least that a schema asks for, and one of the owner's ids wherever one can go."""
    schema = schemas[schema["$ref"].rpartition("/")[2]] if "$ref" in schema else schema
    if "anyOf" in schema:
        return example(schema["anyOf"][0], name, ids, schemas)
    if "enum" in schema:
        return schema["enum"][0]
    match schema.get("type"):
        case "object":
            wanted = {*schema.get("required", ()), *ids}
            fields = schema.get("properties", {}).items()
            return {field: example(each, field, ids, schemas) for field, each in fields if field in wanted}
        case "array":
            return [example(schema["items"], name, ids, schemas)]
        case "string":
            return ids.get(name, SAID)
    return True if schema.get("type") == "boolean" else 1


def rest_calls(description, ids):
    schemas = description["components"]["schemas"]
    for path, methods in description["paths"].items():
        for method, operation in methods.items():
            given = {"path": {}, "query": {}}
            for each in operation.get("parameters", ()):
                if each["required"] or each["name"] in ids:
                    given[each["in"]][each["name"]] = example(each["schema"], each["name"], ids, schemas)
            body = operation.get("requestBody", {}).get("content", {}).get("application/json")
            options = {"params": given["query"], "json": body and example(body["schema"], "", ids, schemas)}
            options["content"] = picture("white") if "requestBody" in operation and not body else None
            yield method, path, path.format(**given["path"]), options


def page_paths(ids):
    pages = re.findall(r'ui\.page\(\s*"([^"]+)"', Path(app.__file__).read_text("utf-8"))
    files = ["/api/v1/chats/{chat_id}/export", "/api/v1/characters/{character_id}/portrait"]
    return [path.format(**ids) for path in (*pages, *files)]


def test_a_stranger_gets_nothing_and_changes_nothing(scene, server):
    ids = {field: scene.ids[kind] for kind, fields in NAMING.items() for field in fields}
    description, stranger = scene.stranger.get("/api/v1/openapi.json").json(), scene.stranger
    before, answers = everything_in(scene.owners), []

    # Every route. Those that make things go last, since an unknown id in a cast becomes a new character's name.
    for method, route, path, options in sorted(
        rest_calls(description, ids), key=lambda call: "{" not in call[1]
    ):
        answers.append(answer := stranger.request(method, path, **options))
        if "{chat}" in route or "{character}" in route:
            assert answer.status_code == 404, (method, route, answer.text)
    assert len(answers) > 100

    # The stranger's own chat, with the same cast, and the owner's ids for all that is within a chat.
    def own_chat():
        scene.strangers.connections.add("own", base_url=server.url, model="own")
        scene.strangers.connections.set_default_helper("none")
        chat = scene.strangers.create_chat(["Mira", "Kaito"], "Asha")
        chat.add("Asha", SAID)
        return chat.id

    chat_id = own_chat()
    for method, route, path, options in rest_calls(description, ids | {"chat": "OWN"}):
        if "{chat}" in route:
            answers.append(answer := stranger.request(method, path.replace("OWN", chat_id), **options))
            if re.search(r"\{(fact|entry|question|summary|lorebook)\}", route):
                assert answer.is_client_error, (method, route, answer.text)
            if method == "delete" and route.endswith("{chat}"):
                chat_id = own_chat()

    # What is found with no id: by words, by a character's name, or by a history that a front end sends.
    chat = f"/api/v1/chats/{own_chat()}"
    history = [{"role": "system", "content": "You are Mira."}]
    history += [
        {"role": "user" if message.speaker == "Asha" else "assistant", "content": message.text}
        for message in scene.owners.chat(ids["chat"]).messages()
        if MARK not in message.text
    ]
    request = {"model": "own", "messages": [*history, {"role": "user", "content": "Where is the key?"}]}
    searches = [
        stranger.post(f"{chat}/recall", json={"query": "Where is the key?", "reader": None}),
        stranger.get(f"{chat}/prompt", params={"reader": "Mira"}),
        stranger.get(f"{chat}/facts"),
        stranger.post("/v1/chat/completions", json=request),
        stranger.post("/v1/chat/completions", json=request, headers={"X-Storykeeper-Chat": ids["chat"]}),
        stranger.post(f"/chats/{ids['chat']}/v1/chat/completions", json=request),
        stranger.get(f"/chats/{ids['chat']}/v1/models"),
    ]
    assert [each.text for each in searches if not each.is_success] == []
    assert ids["chat"] not in {each.headers.get("x-storykeeper-chat") for each in searches}
    pages = [stranger.get(path, headers=A_PAGE) for path in page_paths(ids)]
    assert stranger.get(f"/api/v1/characters/{ids['character']}/portrait").status_code == 404

    assert [
        each.url for each in (*answers, *searches, *pages) if MARK in each.text or each.status_code == 500
    ] == []
    assert MARK not in str(server.seen)
    assert MARK.encode() not in stored_bytes(scene.strangers)
    assert everything_in(scene.owners) == before

    # The same calls do show the owner these things.
    for path in page_paths(ids):
        shown = scene.owner.get(path, headers=A_PAGE)
        assert MARK in shown.text or shown.headers["content-type"] == "image/webp", path
    reading = [call for call in rest_calls(description, ids) if call[0] == "get"]
    assert (
        sum(MARK in scene.owner.get(path, params=options["params"]).text for _, _, path, options in reading)
        > 15
    )
    assert scene.owner.get(f"/chats/{ids['chat']}/v1/models").is_success and MARK in str(
        server.seen[-1].headers
    )


def test_a_browser_signs_in_to_its_own_account_and_out_again(keeper):
    token = keeper.accounts.add("asha")
    with storykeeper.open(account="asha") as hers:
        hers.create_chat(["Mira"], title=MARK)
    with (
        started("serve", "--port", "0") as process,
        httpx2.Client(base_url=process.url, headers=A_PAGE, follow_redirects=True, timeout=60) as browser,
    ):
        assert browser.get("/").url.path == "/sign-in"
        assert browser.post("/sign-in", data={"token": token[:-1]}).status_code == 401
        assert MARK in browser.post("/sign-in", data={"token": token}).text
        browser.post("/sign-out")
        assert browser.get("/").url.path == "/sign-in"


def test_two_accounts_that_import_one_archive_each_have_their_own(keeper, solo, tmp_path):
    solo.add("Asha", SAID)
    solo.export(tmp_path / "story.json")
    keeper.accounts.add("asha")
    with storykeeper.open(account="asha") as hers:
        copy = hers.import_chat(tmp_path / "story.json")
        copy.edit(1, "The key is in the well.")
        assert (copy.id, [message.text for message in solo.messages()]) == (solo.id, [SAID])
