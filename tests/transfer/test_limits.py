"""Each stated limit is passed, far enough to hurt, in a process with little memory and time."""

import io
import json
import re
import zipfile
from itertools import chain, repeat
from pathlib import Path

import httpx2
import pytest
from PIL import Image
from support import ROOT
from support.processes import forked
from support.serving import serving
from support.stories import line, sent, write_json

import storykeeper
from storykeeper import Attachment, Lorebook, LoreEntry

resource = pytest.importorskip("resource", reason="this system cannot cap a process")

MORE_MEGABYTES, CPU_SECONDS = 500, 10
RATE = 10  # requests a minute
LONG = "la " * 700_000


def importing(*documents):
    return lambda chat, keeper: keeper.import_file(write_json(Path("file"), *documents), into=chat.id)


def importing_bytes(content):
    def attempt(_, keeper):
        Path("file").write_bytes(content())
        keeper.import_file("file")

    return attempt


def importing_an_archive(change):
    def attempt(chat, keeper):
        chat.export("file", overwrite=True)
        archive = json.loads(Path("file").read_bytes())
        change(archive["chats"][0])
        keeper.import_file(write_json(Path("file"), archive), separate=True)

    return attempt


def a_huge_file(_, keeper):
    with Path("file").open("wb") as file:
        file.truncate(5 * 10**9)
    keeper.import_file("file")


def zip_bomb(method, megabytes):
    with (
        zipfile.ZipFile(packed := io.BytesIO(), "w", method) as archive,
        archive.open("card.json", "w") as card,
    ):
        for _ in range(megabytes):
            card.write(bytes(10**6))
    return packed.getvalue()


def huge_picture():
    Image.new("1", (9_000, 9_000)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def a_crowd(chat):
    chat["info"]["members"] += [{"character": {"id": f"id{n}", "name": f"N{n}"}} for n in range(30_000)]


def a_recollection(chat, _):
    chat.configure(recollections=True)
    chat.scenes.end()
    chat.scenes.set_recollection(1, "Mira", "x" * 4_001)


def posting(unit, millions, path=None):
    """With no length given, so that the server has to count as it reads."""

    def attempt(http, messages):
        body = chain([b"["], repeat(unit * 10**6, millions))
        return http.post(path or messages, content=body, headers={"Content-Type": "application/json"})

    return attempt


def hurrying(http, messages):
    # Enough that a new minute may begin meanwhile.
    return max((http.get(messages) for _ in range(2 * RATE + 1)), key=lambda answer: answer.status_code)


def attached(count):
    return {"attachments": [{"name": "map"}] * count}


# By their rows in the manual: what the refusal says, and the ways to provoke it.
LIMITS = {
    "A file": ("limit is 500 MB", a_huge_file),
    "Objects and lists in a file": (
        "5,000,000 objects",
        importing_bytes(lambda: b'{"entries":[' + b"{}," * 10**7),
    ),
    "JSON nesting": (
        "64 levels",
        importing_bytes(lambda: b"[" * 10**6),
        importing_bytes(lambda: b'{"a":' * 65 + b"1" + b"}" * 65),
    ),
    "A card inside a CHARX": (
        "32 MB|Deflate",
        importing_bytes(lambda: zip_bomb(zipfile.ZIP_DEFLATED, MORE_MEGABYTES)),
        importing_bytes(lambda: zip_bomb(zipfile.ZIP_BZIP2, 40)),
    ),
    "A picture": (
        "40 million pixels|not a PNG",
        importing_bytes(huge_picture),
        lambda _, keeper: keeper.characters.set_portrait("Mira", huge_picture()),
    ),
    "One text": (
        "2,?000,?000",
        lambda chat, _: chat.add("Asha", LONG),
        importing(line("Asha", LONG)),
        importing({"name": "Noor", "description": LONG}),
        importing({"entries": [{"content": LONG}]}),
        importing_an_archive(lambda chat: chat["messages"][0]["versions"].append({"text": LONG})),
    ),
    "A name or title": (
        "200",
        lambda chat, _: chat.rename("x" * 201),
        importing(line("x" * 201, "Hello.")),
        importing({"name": "Noor", "nickname": "x" * 201, "description": ""}),
    ),
    "Swipes in an imported message": (
        "10000",
        importing(line("Mira", "Hm.", swipes=["Hm."] * 10**6)),
        importing(line("Mira", "Hm.", swipe_info=[{}] * 10**6)),
    ),
    "Attachments on a message": (
        "50",
        lambda chat, _: chat.add("Asha", "Read.", attachments=[Attachment("map")] * 51),
        importing(line("Asha", "Read.", extra={"storykeeperVersion": attached(51)})),
        importing_an_archive(lambda chat: chat["messages"][0]["versions"][0].update(attached(51))),
    ),
    "Chats in a file": (
        "1,?000",
        importing({"type": "risuAllChats", "data": [{"message": []}] * 1_001}),
        importing({"histories": {"histories": [{}] * 1_001}}),
    ),
    "Speakers in a chat": (
        "2,000 speakers",
        importing(*(line(f"N{n}", "Hello.") for n in range(30_000))),
        importing_an_archive(a_crowd),
    ),
    "Entries in a lorebook": ("20,000", importing({"entries": [{}] * 10**6})),
    "Folders in a lorebook": ("2000", importing({"entries": [], "folders": [{"id": "a"}] * 10**5})),
    "Records in a memory export": (
        "100000",
        importing(
            {"type": "marinara_memory_recall", "version": 1, "data": {"chunks": [{"content": ""}] * 100_001}}
        ),
    ),
    "Day summaries in a file, or week summaries": (
        "10,?000",
        importing({"chat_metadata": {"marinara_metadata": {"daySummaries": {n: {} for n in range(10_001)}}}}),
    ),
    "A fact": ("2,000", lambda chat, _: chat.facts.add("Mira", "eyes", "x" * 2_001)),
    "A summary": ("200,000", lambda chat, _: chat.summaries.add("x" * 200_001)),
    "A recollection": ("4,000", a_recollection),
    "Nesting of conditions": (
        "nested too deeply|Cannot read the condition",
        lambda chat, _: chat.summaries.add("{{#if true}}" * 10_000 + "Hm." + "{{/if}}" * 10_000),
        lambda chat, _: chat.summaries.add("{{#if " + "(" * 90_000 + "true" + ")" * 90_000 + "}}Hm.{{/if}}"),
    ),
}
SERVER_LIMITS = {
    "A request's body": (
        413,
        "MB",
        posting(b" ", 600),
        posting(b" ", 600, "/v1/chat/completions"),
        posting(b" ", 600, "/api/v1/import"),
    ),
    "Objects and lists in a request": (
        413,
        "1,000,000 objects",
        posting(b"{},", 20),
        posting(b"{},", 20, "/v1/chat/completions"),
    ),
    "Requests from one address": (429, "a minute", hurrying),
    "Items in a page of a list": (422, "1000", lambda http, messages: http.get(f"{messages}?limit={10**9}")),
}
RUNAWAYS = {
    "backtracking": ["/(a|aa)+$/"],
    "counted repeats": ["/a{999999999}/", "/((((a{99}b){99}b){99}b){99}b){99}/"],
    "nested repeats": ["/" + "(" * 40 + "a" + "+b)" * 40 + "/"],
    "hidden repeats": ["/(?x)(((a{9 9 9}) {9 9 9}) {9 9 9})/", "/(?R)/"],
    "a bookful": [f"/(a|aa)+${n}?$/" for n in range(5_000)],
}


def capped(folder, check, *arguments):
    process = forked(_under_the_cap, folder, check, arguments)
    process.join()
    assert process.exitcode == 0


def _under_the_cap(folder, check, arguments):
    pytest.MonkeyPatch().chdir(folder)
    with storykeeper.open("home", helper="none", embeddings="none") as keeper:
        chat = keeper.create_chat(["Mira"], user="Asha")
        chat.add("Asha", "The king said " + "a" * 80 + "!")
        used = resource.getrusage(resource.RUSAGE_SELF)
        resource.setrlimit(resource.RLIMIT_DATA, ((MORE_MEGABYTES + 200) * 10**6,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (int(used.ru_utime + used.ru_stime) + CPU_SECONDS,) * 2)
        check(chat, keeper, *arguments)


def is_refused(chat, keeper, limit):
    said, *attempts = LIMITS[limit]
    for attempt in attempts:
        with pytest.raises(storykeeper.InvalidInput, match=said):
            attempt(chat, keeper)
    assert [listed.messages for listed in keeper.chats()] == [1]


def is_turned_away(chat, keeper, limit):
    status, said, *attempts = SERVER_LIMITS[limit]
    with serving(keeper, requests_a_minute=RATE) as url, httpx2.Client(base_url=url, timeout=60) as http:
        for attempt in attempts:
            answer = attempt(http, f"/api/v1/chats/{chat.id}/messages")
            assert (answer.status_code, said in answer.text) == (status, True)
    assert [listed.messages for listed in keeper.chats()] == [1]


def is_skipped(chat, _, kind):
    sound = LoreEntry(content="A sound entry.", keys=("/k[io]ng/",))
    runaways = [
        LoreEntry(content=f"Runaway {n}.", keys=(key,), sticky=5) for n, key in enumerate(RUNAWAYS[kind])
    ]
    chat.lorebooks.add(Lorebook(name="Book", entries=(sound, *runaways), recursive=True))
    assert "A sound entry." in sent(chat) and "Runaway" not in sent(chat)


def is_imported(_, keeper):
    swipes = line("Mira", "Hm.", swipes=["Hm."] * 10_000, swipe_info=[{}] * 10_000)
    macros = line("Mira", "a" * 10**6 + "b", swipes=["{{x}}ab" * 200_000])
    assert len(keeper.import_chat(write_json(Path("file"), swipes, macros)).versions(1)) == 10_000


def is_filled_in(_, keeper):
    doubling = "{{setvar::a::xx}}" + "{{addvar::a::{{getvar::a}}}}" * 60
    texts = dict.fromkeys(("first_mes", "system_prompt", "description", "personality", "scenario"), doubling)
    card = {"spec": "chara_card_v3", "data": {"name": "Mira", **texts}}
    chat = keeper.create_chat([keeper.import_file(write_json(Path("file"), card)).item], user="Asha")
    assert chat.prompt("Mira").report.tokens < 1_000


def test_macros_that_double_a_variable_stop_at_a_limit(tmp_path):
    capped(tmp_path, is_filled_in)


@pytest.mark.parametrize("limit", LIMITS)
def test_going_past_a_limit_is_refused(tmp_path, limit):
    capped(tmp_path, is_refused, limit)


@pytest.mark.parametrize("kind", RUNAWAYS)
def test_a_runaway_pattern_is_skipped(tmp_path, kind):
    capped(tmp_path, is_skipped, kind)


def test_a_file_that_is_just_within_the_limits_is_imported(tmp_path):
    capped(tmp_path, is_imported)


@pytest.mark.parametrize("limit", SERVER_LIMITS)
def test_going_past_a_limit_of_the_server_is_refused(tmp_path, limit):
    capped(tmp_path, is_turned_away, limit)


def test_the_manual_states_these_limits():
    page = (ROOT / "docs/limits.md").read_text(encoding="utf-8")
    sections = dict(section.split("\n", 1) for section in page.split("\n## "))
    for heading, limits in (("Files and stories", LIMITS), ("The server", SERVER_LIMITS)):
        assert re.findall(r"^\| (.+?) \| \d", sections[heading], re.MULTILINE) == list(limits)
