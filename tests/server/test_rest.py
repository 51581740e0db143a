import io
import json
import threading
import time
from urllib.parse import quote, unquote

import pytest
from PIL import Image
from support.rest import client_of
from support.serving import post_and_leave
from support.stories import CHORES, CopyingHelper, line
from support.summarisers import eventually

import storykeeper
from storykeeper import ModelError, Reasoning
from storykeeper.server.api import streams

STORY = "\n".join(json.dumps(line(name, text)) for name in ("Asha", "Mira") for text in CHORES).encode()
KEY = "sk-a-key-that-must-not-travel"


@pytest.fixture
def helper():
    return CopyingHelper()


@pytest.fixture
def api(keeper):
    with client_of(keeper) as api:
        yield api


@pytest.fixture
def chat(api):
    return api.at("/chats/" + api("POST /chats", {"characters": ["Mira", "Kaito"], "user": "Asha"})["id"])


def recalled(chat, query, reader):
    return chat("POST /recall", {"query": query, "reader": reader})["text"]


# --- Journeys ---


def test_a_story_is_played_swiped_edited_branched_and_deleted(api, chat, model):
    chat(
        "POST /messages", {"speaker": "Asha", "text": "The key is under the step.", "hidden_from": ["Kaito"]}
    )
    assert [("step" in recalled(chat, "key", who)) for who in ("Mira", "Kaito", None)] == [True, False, True]
    assert "step" not in json.dumps(chat("GET /prompt", reader="Kaito"))
    assert chat("GET /cast/Kaito/unknown")["items"] == [{"number": 1, "why": "unseen"}]
    assert chat("POST /why", {"phrase": "under the step", "reader": "Kaito"})["cause"] == "hidden"

    for words in ("I know.", "Which step", "would that be?", "The top one."):
        model.will_say(words)
    assert chat("POST /reply", {"reader": "Mira"})["message"]["number"] == 2
    chat("POST /regenerate")
    chat("POST /continue")
    assert chat("POST /draft")["text"] == "The top one."
    assert chat.each("text", "/messages/2/versions") == ["I know.", "Which step would that be?"]
    assert "under the step" in json.dumps(chat("GET /request", number=2))
    assert chat("GET /report")["ending"] == "done"

    swiped = chat("PATCH /messages/2", {"version": 0, "pinned": True})
    assert (swiped["text"], swiped["pinned"]) == ("I know.", True)
    chat("DELETE /messages/2/versions/1")
    assert chat.each("text", "/messages/2/versions") == ["I know."]

    branch = api.at("/chats/" + chat("POST /branch", {"number": 1})["id"])
    chat("PATCH /messages/1", {"text": "The key is in the well."})
    chat("PUT /messages/1/audience", {})
    sequel = api.at("/chats/" + chat("POST /sequel", {"title": "Later"})["id"])
    assert "well" in recalled(sequel, "key", "Kaito")
    assert branch.each("text", "/messages") == ["The key is under the step."]

    chat("DELETE /messages/2")
    renamed = chat("PATCH", {"title": "Keys"})
    assert (renamed["title"], renamed["messages"]) == ("Keys", 1)
    branch("DELETE")
    assert api.each("title", "/chats") == ["Keys", "Later"]


def test_a_correction_is_confirmed_asked_about_and_taken_back(chat):
    chat("POST /messages/say", {"text": "(OOC: Mira's eyes are green, not blue.)"})
    [confirmation] = chat("POST /confirmations")
    assert "green" in confirmation["text"] and chat("POST /confirmations") == []
    [question] = chat.each("id", "/questions")
    assert (
        chat(f"POST /questions/{question}/answer", {"choice": "every story"})["fact"]["scope"] == "character"
    )

    fact = chat.at(f"/facts/{confirmation['fact']['id']}")
    fact("PATCH", {"value": "grey"})
    fact("POST /undo")
    assert (chat.each("id", "/facts"), chat.each("status", "/facts", history=True)) == ([], ["undone"])
    fact("POST /redo")
    chat("POST /arcs/start", {"name": "Ball"})
    chat("POST /arcs/rename", {"name": "The ball"})
    cloak = chat(
        "POST /facts", {"subject": "Mira", "attribute": "cloak", "value": "red", "whisper_to": ["Mira"]}
    )
    chat(f"PUT /facts/{cloak['fact']['id']}/scope", {"scope": "arc"})
    assert chat.each("value", "/facts") == ["grey", "red"]
    assert chat.each("value", "/facts", reader="Kaito") == ["grey"]

    chat.say("We dance until dawn.")
    chat("POST /arcs/end")
    chat.say("Morning comes.")
    fact("DELETE")
    chat("POST /preferences", {"wish": "Keep it short", "character": "Mira"})
    assert chat.each("kind", "/facts") == ["preference"]
    assert chat.each("name", "/arcs") == ["The ball"]


def test_scenes_are_cut_recapped_and_put_right(chat):
    chat.say("Kaito listens as the lantern is hidden.", *CHORES, "Later, the harbour is empty.", *CHORES)
    assert [each["job"] for each in chat("GET /upkeep/estimate")]
    chat("POST /scenes/end", {"last": 5})
    prepared = chat("POST /upkeep/prepare")
    assert (prepared["state"], prepared["usage"][0]["model"]) == ("idle", "function")
    assert "lantern" in chat("GET /scenes/1")["recap"]["text"]
    assert [chat.each("number", "/scenes", search=word) for word in ("lantern", "dragon")] == [[1], []]

    assert chat("PUT /scenes/1/audience", {"names": ["Mira"]})["audience"] == ["Mira"]
    assert chat("POST /upkeep/fix")["problems"] == []
    assert chat("PUT /scenes/1/recap", {"text": "We hid it."})["recap"]["by_hand"]
    assert "recap you wrote" in chat.refusal("POST /scenes/rescan", {"first": 1, "last": 5})
    chat("PATCH /scenes/1", {"enabled": False})
    assert "lantern" not in recalled(chat, "lantern", "Mira")
    chat("DELETE /scenes/1/recap")
    chat("POST /scenes/1/reopen")
    assert chat("GET /scenes")["total"] == 0


def test_summaries_are_typed_generated_and_written_to_a_template(api, chat, helper):
    api("POST /templates", {"name": "short/dry", "summary": "Be as dry as dust."})
    api("PATCH /templates/short%2Fdry", {"summary": "Be as dry as bone."})
    assert api("PUT /defaults/template", {"name": "short/dry"})["template"] == "short/dry"
    chat("PATCH /settings", {"scenes": False, "summary_interval": 4, "hide_summarised": True, "tail": 0})
    chat.say(*CHORES * 3)
    chat.say("Good.", speaker="Mira")
    typed = chat("POST /summaries", {"text": "Chores were done.", "first": 1, "last": 4})["id"]
    made = chat("POST /summaries/generate", {"first": 5, "last": 8})["id"]
    assert "dry as bone" in json.dumps(helper.requests[-1].messages)
    coverage = chat("GET /summaries/coverage")
    assert (coverage["uncovered"], coverage["collapsed"]) == (5, [[1, 8]])
    assert chat.each("first", "/summaries/missing") == [9]

    chat("POST /summaries/backfill")
    chat("POST /summaries/enable", {"ids": [made], "enabled": False})
    assert chat.each("first", "/summaries", disabled=False) == [1, 9]
    assert chat(f"PATCH /summaries/{typed}", {"title": "Work"})["title"] == "Work"
    chat(f"DELETE /summaries/{typed}")
    assert chat.each("first", "/summaries") == [5, 9]
    api("DELETE /templates/short%2Fdry")
    assert api.each("name", "/templates") == [api("GET /status")["template"]]


def test_the_cast_their_cards_and_their_lore_reach_the_prompt(api, chat):
    chat.say("We pass the cliffs.", "Gulls circle the cliffs.")
    oren = api("POST /characters", {"card": {"name": "Oren", "description": "A tired keeper."}})["id"]
    assert chat("POST /cast", {"character": oren})["knows_from"] == 3
    chat("PATCH /cast/Oren", {"knows_from": 1})
    chat("PATCH /cast/Mira", {"muted": True})
    chat("PUT /narrator", {"name": "Kaito"})
    assert chat.each("narrator", "/cast") == [False, False, True, False]
    assert chat.each("name", "/up-next") == ["Kaito"]
    assert api(f"PATCH /characters/{oren}", {"name": "Old Oren"})["aliases"] == ["Oren"]

    book = {"name": "Coast", "entries": [{"keys": ["cliffs"], "content": "They are chalk."}]}
    chat("POST /lorebooks", {"lorebook": book})
    prompt = json.dumps(chat("GET /prompt", reader=oren))
    assert "tired keeper" in prompt and "chalk" in prompt
    [book_id] = chat.each("id", "/lorebooks")
    chat(f"DELETE /lorebooks/{book_id}")
    assert chat.each("id", "/lorebooks") == [] and api(f"GET /lorebooks/{book_id}")["name"] == "Coast"

    chat("PUT /window", {"start": 2})
    assert chat("GET /window") == {"start": 2}
    chat("DELETE /window")
    assert chat("GET /window") == {"start": 1}
    api("POST /characters/Kaito/merge", {"into": oren})
    assert chat.each("name", "/cast") == ["Asha", "Mira", "Old Oren"]


def test_what_is_forgotten_comes_back_with_a_rebuild(chat):
    chat.say("The key is under the step.")
    assert chat("GET /memories")["tokens"] > 0
    chat("POST /memories/forget", {"first": 1})
    assert recalled(chat, "key", None) == ""
    assert chat("GET /memories/forgotten")["items"] == [1]
    chat("POST /memories/restore", {"first": 1})
    assert "step" in recalled(chat, "key", None)
    chat("POST /memories/forget", {"first": 1})
    chat("POST /memories/rebuild")
    assert "step" in recalled(chat, "key", None)


def test_settings_change_all_or_none_and_say_what_follows(api):
    chat = api.at("/chats/" + api("POST /chats", {"characters": ["Mira"], "mode": "conversation"})["id"])
    chat("POST /messages", {"speaker": "User", "text": CHORES[0], "at": "2026-03-02T12:00:00Z"})
    chat("POST /messages", {"speaker": "User", "text": CHORES[1], "at": "2026-03-03T12:00:00Z"})
    chat("POST /upkeep/prepare")
    assert "old hour" in chat("PATCH /settings", {"rollover_hour": 6, "tail": 3})["warnings"][0]
    assert "must be less than" in chat.refusal("PATCH /settings", {"tail": 5, "max_context": 500})
    assert chat("PATCH /settings", {"rollover_hour": None})["settings"] == chat("GET /settings")
    assert [chat("GET /settings")[name] for name in ("rollover_hour", "tail")] == [4, 3]


# --- Files ---


def test_a_download_can_be_uploaded_again(api):
    imported = api("POST /import", STORY)
    chat = api.at(f"/chats/{imported['id']}")
    assert imported["kind"] == "chat"
    for format in ("archive", "sillytavern"):
        copy = api("POST /import", chat.send("GET /export", format=format).content, separate=True)["id"]
        assert copy != imported["id"]
        assert api.each("text", f"/chats/{copy}/messages") == chat.each("text", "/messages")


def test_a_recap_that_has_lost_its_sources_can_still_be_listed(api, chat):
    chat.say(*CHORES, speaker="Mira")
    chat("POST /scenes/end", {})
    chat("POST /upkeep/prepare")
    archive = chat("GET /export")
    archive["chats"][0]["summaries"][0]["parts"][0]["covers"] = []
    copy = api("POST /import", archive, separate=True)["id"]
    assert api(f"GET /chats/{copy}/scenes/1")["recap"]["state"] == "stale"


def test_an_upload_says_that_its_chat_is_here_already_or_whose_card_it_may_be(api):
    log = json.dumps(line("Odile", "Ahoy.")).encode()
    first, again = api("POST /import", log), api("POST /import", log)
    assert (first["recognised"], again["recognised"], again["id"]) == (False, True, first["id"])
    card = api("POST /import", json.dumps({"name": "Odile", "description": "A sailor."}).encode())
    assert card["namesakes"] == api.each("speaker_id", f"/chats/{first['id']}/messages")


def test_an_upload_says_which_character_a_speaker_is(api):
    _, second = (api("POST /characters", {"card": {"name": "Mira", "description": d}})["id"] for d in "ab")
    log = json.dumps(line("Mira", "Ahoy.")).encode()
    assert api.refusal("POST /import", log).startswith("409 ambiguous")
    chat = api("POST /import", log, character=f"Mira={second}")["id"]
    assert api.each("speaker_id", f"/chats/{chat}/messages") == [second]


@pytest.mark.parametrize("name", ["..", "../escaped.jsonl", "a\x00b", "क" * 500])
def test_the_name_of_an_upload_is_never_a_path(api, name, tmp_path, monkeypatch):
    (uploads := tmp_path / "uploads").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(uploads))
    assert api("POST /import", json.dumps(line("Mira", "Ahoy.")).encode(), name=name)["kind"] == "chat"
    assert str(uploads) not in api.refusal("POST /import", b"not a chat", name=name)
    assert list(uploads.iterdir()) == []


def test_a_title_stays_text_in_the_name_of_a_download(chat):
    chat("PATCH", {"title": 'दिल"; filename=x.exe\r\nSet-Cookie: a/b'})
    headers = chat.send("GET /export").headers
    _, name = headers["content-disposition"].split(";")
    assert unquote(name) == " filename*=UTF-8''दिल_; filename=x.exe Set-Cookie_ a_b.json"
    assert "set-cookie" not in headers


def test_a_portrait_is_uploaded_as_a_picture_and_nothing_else(api, chat):
    Image.new("RGB", (30, 40), "teal").save(picture := io.BytesIO(), "PNG")
    api("PUT /characters/Mira/portrait", picture.getvalue())
    assert api.refusal("PUT /characters/Mira/portrait", b"<svg/>").startswith("422")
    assert Image.open(io.BytesIO(api.send("GET /characters/Mira/portrait").content)).format == "WEBP"
    api("DELETE /characters/Mira/portrait")
    assert api.refusal("GET /characters/Mira/portrait").startswith("404")


# --- Paging ---


def pages(api, field, path, **query):
    page = api(f"GET {path}", **query)
    yield [item[field] for item in page["items"]]
    if page["next"] is not None:
        yield from pages(api, field, path, **query | {"cursor": page["next"]})


def test_messages_page_backwards_over_gaps_and_new_arrivals(chat):
    chat.say(*"abcdefg")
    chat("DELETE /messages/4")
    walk = pages(chat, "number", "/messages", limit=2)
    assert next(walk) == [6, 7]
    chat.say("h")
    assert list(walk) == [[3, 5], [1, 2]]


def test_other_lists_page_forwards_and_give_their_total(api):
    for title in "abcd":
        api("POST /chats", {"characters": ["Mira"], "title": title})
    assert list(pages(api, "title", "/chats", limit=2)) == [["a", "b"], ["c", "d"]]
    assert api("GET /chats", cursor=9) == {"items": [], "next": None, "total": 4}


# --- Streams ---


def test_each_piece_is_sent_before_the_next_is_written(chat, model):
    heard = threading.Event()
    model.will_say(Reasoning("Hm."), "Aye", lambda: heard.wait(20) or 1 / 0, ".\n\nevent: done\u2028data: 1")
    with chat.events("/reply", {"reader": "Mira"}) as events:
        assert next(events) == ("text", {"text": "Aye"})
        heard.set()
        (_, rest), (name, result) = events
    assert (name, result["reasoning"]) == ("done", "Hm.")
    assert result["message"]["text"] == "Aye" + rest["text"] == chat("GET /messages/1")["text"]


@pytest.mark.parametrize("stream", [True, False])
def test_leaving_stops_the_model_and_keeps_what_had_arrived(chat, model, stream):
    written = []
    model.will_say("Once", *[lambda: written.append(time.sleep(0.02)), " more"] * 1500)
    if stream:
        with chat.events("/reply", {"reader": "Mira"}) as events:
            next(events)
    else:
        url = chat.http.build_request("POST", f"{chat.prefix}/reply").url
        post_and_leave(url, {"reader": "Mira"}, once=lambda: len(written) > 1)
    [message] = eventually(lambda: chat("GET /messages")["items"])
    assert message["interrupted"] and message["text"].startswith("Once")
    time.sleep(0.3)
    assert len(written) <= message["text"].count("more") + 2


def test_leaving_a_silent_model_saves_at_once(chat, model):
    saved = threading.Event()
    model.will_say("Once", lambda: saved.wait(30), " too late")
    with chat.events("/reply", {"reader": "Mira"}) as events:
        next(events)
    assert eventually(lambda: chat.each("text", "/messages")) == ["Once"]
    saved.set()


def test_a_failure_has_a_status_before_the_first_piece_and_is_an_event_after(chat, model):
    model.will_say(ModelError("No credit."))
    assert chat.refusal("POST /reply", {"reader": "Mira"}, stream=True) == "502 model_error: No credit."
    model.will_say("Well", ModelError("It broke off."))
    with chat.events("/reply", {"reader": "Mira"}) as events:
        assert list(events)[1:] == [("error", {"error": {"type": "model_error", "message": "It broke off."}})]
    assert chat.each("text", "/messages") == ["Well"]


def test_a_crash_has_the_same_shape_and_does_not_give_its_text(chat, model):
    model.will_say("Well", RuntimeError(KEY))
    with chat.events("/reply", {"reader": "Mira"}) as events:
        assert list(events)[-1][1]["error"]["type"] == "internal_error"
    model.will_say(RuntimeError(KEY))
    refusal = chat.refusal("POST /reply", {"reader": "Mira"})
    assert refusal.startswith("500 internal_error") and KEY not in refusal


def test_a_silent_stream_is_kept_alive(chat, model, monkeypatch):
    monkeypatch.setattr(streams, "_PING_SECONDS", 0.01)
    heard = threading.Event()
    model.will_say(lambda: heard.wait(20), "Aye.")
    with chat.http.stream("POST", f"{chat.prefix}/draft?stream=true") as answer:
        lines = answer.iter_lines()
        assert next(lines).startswith(":")
        heard.set()
        assert "event: done" in list(lines)


@pytest.mark.parametrize("how", ["pause", "disconnect"])
def test_a_long_prepare_is_paused_and_later_resumed(how):
    hurry, copy = threading.Event(), CopyingHelper()

    def slow(request):
        hurry.wait(0.3)
        return copy(request)

    with storykeeper.open(helper=slow) as keeper, client_of(keeper) as api:
        chat = api.at("/chats/" + api("POST /chats", {"characters": ["Mira"], "user": "Asha"})["id"])
        chat("PATCH /settings", {"scenes": False, "auto_summary": True, "summary_interval": 1})
        chat.say(*CHORES * 8)
        with chat.events("/upkeep/prepare") as events:
            name, progress = next(events)
            assert name == "progress" and 0 < progress["done"] <= progress["total"]
            if how == "pause":
                chat("POST /upkeep/pause")
                assert list(events)[-1][1]["state"] == "paused"
        eventually(lambda: chat("GET /upkeep")["state"] == "paused")
        assert "paused" in chat("POST /upkeep/announcement")["text"]
        assert chat("GET /summaries/missing")["total"] > 0
        hurry.set()
        assert chat("POST /upkeep/prepare")["state"] == "idle"
        assert chat("GET /summaries/missing")["total"] == 0


# --- Errors ---


def test_bad_requests_get_one_shape_and_change_nothing(api, chat):
    chat.say("Hello.")
    before = chat("GET /messages"), chat("GET /settings")
    deep = b'{"samplers": {"a": %s}}' % (b"[" * 200 + b"]" * 200)
    for expected, request, body in [
        ("422 invalid_input: body.reader: Field required", "POST /recall", {"query": "key"}),
        (
            "422 invalid_input: body.hiden_from",
            "POST /messages",
            {"speaker": "Asha", "text": "", "hiden_from": []},
        ),
        ("404 not_found: Nobody", "PUT /messages/1/audience", {"hidden_from": ["\ud83d\x00"]}),
        (
            "404 not_found: Message 1 has",
            "PATCH /messages/1",
            {"version": 7, "text": "Lost.", "pinned": True},
        ),
        ("422 invalid_input: path.number", f"GET /messages/{10**30}", None),
        ("422 invalid_input: body: a number", "PATCH /settings", {"tail": 10**400}),
        ("422 invalid_input: body: a number", "PATCH /settings", {"samplers": {"top_p": float("nan")}}),
        ("422 invalid_input: body: values may be nested", "PATCH /settings", deep),
        ("422 invalid_input", "PATCH /settings", b"{"),
        ("400 invalid_input", "PATCH /settings", b'"\xff"'),
        ("404 not_found", "DELETE /facts/%2E%2E", None),
        ("404 not_found", "GET /summaries/%00", None),
        ("404 not_found", "GET /no-such-thing", None),
        ("404 not_found: There is no route DELETE", "DELETE /messages", None),
        ("404 not_found: There is no route DELETE", "DELETE /", None),
    ]:
        assert chat.refusal(request, body).startswith(expected)
    assert api.refusal("GET /chats/%2E%2E").startswith("404 not_found: There is no chat ..")
    assert (chat("GET /messages"), chat("GET /settings")) == before


def test_lore_of_endless_weight_does_not_break_a_prompt(chat):
    entries = [
        {"content": rock, "keys": ["cliff"], "group": "rock", "group_weight": "inf"}
        for rock in ("Chalk", "Flint")
    ]
    chat("POST /lorebooks", {"lorebook": {"name": "Coast", "entries": entries}})
    chat.say("A cliff.")
    assert len(chat("GET /prompt")["report"]["lore"]) == 1


def test_half_an_emoji_does_not_cost_a_message(chat, model):
    assert chat("POST /messages", {"speaker": "Asha", "text": "Hi \ud83d\x00"})["text"] == "Hi \ufffd\ufffd"
    model.will_say("Oh \ud83d")
    with chat.events("/reply", {"reader": "Mira"}) as events:
        assert [data["text"] for _, data in events] == ["Oh \ufffd"] * 2


def test_a_token_guards_the_api(keeper):
    with client_of(keeper, token="open sesame") as api:
        assert api.refusal("GET /status").startswith("401 unauthorized")
        api.http.headers["Authorization"] = "Bearer open sesame"
        keeper.proxy.failure = "The disk is full."
        assert api("GET /status")["proxy_failure"] == "The disk is full."


def test_a_chat_can_be_named_by_its_title(api, chat):
    chat("PATCH", {"title": "दिल?"})
    assert api(f"GET /chats/{quote('दिल?')}") == chat("GET")


def test_who_missed_what_is_listed_and_put_right(chat):
    chat.say("*Kaito leaves the room.* I forged it.", "It is in the well.")
    assert chat.each("quote", "/presence") == ["Kaito leaves the room."]
    chat("PUT /presence/Kaito", {"first": 2, "present": True})
    assert chat.each("cause", "/presence") == ["away", "there"]
    assert "misses nothing" in chat.refusal("PUT /presence/Asha", {"first": 1, "present": False})
