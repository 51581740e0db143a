"""Drafts that a browser hands to the server: their owner, their limit, and where they may travel."""

import html
import json
import re

import httpx2
import pytest
from support.serving import started
from support.stories import stored_bytes

import storykeeper
from storykeeper.api.hosting import parked_drafts_of
from storykeeper.store.access.parked_drafts import MAX_CHARACTERS, MAX_DRAFTS

SECRET = "I never told anyone"


@pytest.fixture
def keeper():
    with storykeeper.open() as keeper:
        yield keeper


@pytest.fixture
def chat(keeper):
    return keeper.create_chat(["Mira"], "Asha")


def bodies(keeper):
    return sorted(each.body for each in parked_drafts_of(keeper).all())


def offered(browser):
    return json.loads(html.unescape(re.search('data-parked-drafts="(.*?)"', browser.get("/").text)[1]))


def test_parked_drafts_are_offered_to_their_own_account_until_it_has_them(keeper):
    tokens = [keeper.accounts.add(name) for name in ("asha", "noor")]
    with (
        storykeeper.open(account="asha") as hers,
        started("serve", "--port", "0") as process,
        httpx2.Client(base_url=process.url, timeout=60) as asha,
        httpx2.Client(base_url=process.url, timeout=60) as noor,
    ):
        draft = {"field": hers.create_chat(["Mira"], "Asha").id, "body": '"></head> & {{ 灯塔 }} `${x}`'}
        handed = {"account": hers.account_id, "drafts": [draft]}
        assert asha.post("/web/drafts/park", json=handed).status_code == 401
        for browser, token in zip((asha, noor), tokens, strict=True):
            browser.post("/sign-in", data={"token": token})
        assert noor.post("/web/drafts/park", json=handed).status_code == 403
        assert asha.post("/web/drafts/park", json=handed | {"drafts": [{}]}).status_code == 422
        assert asha.post("/web/drafts/park", json=handed).json() == [True]

        [parked] = offered(asha)
        assert (parked, offered(noor)) == (draft | {"id": parked["id"]}, [])
        noor.post("/web/drafts/received", json=[parked["id"]])
        assert offered(asha) == [parked]
        asha.post("/web/drafts/received", json=[parked["id"]])
        assert offered(asha) == []


def test_a_second_draft_for_a_field_overwrites_nothing(keeper, chat):
    for body in ("From the laptop", "From the phone"):
        assert parked_drafts_of(keeper).park([(chat.id, body)]) == [True]
    assert bodies(keeper) == ["From the laptop", "From the phone"]


def test_what_is_over_the_limit_is_left_with_the_browser(keeper, chat):
    parked, half = parked_drafts_of(keeper), (chat.id, "灯" * (MAX_CHARACTERS // 2))
    assert parked.park([half]) == [True]
    assert parked.park([half, (chat.id, "Short")]) == [False, True]
    assert parked.park([(chat.id, "x")] * (MAX_DRAFTS - 1)) == [True] * (MAX_DRAFTS - 2) + [False]
    assert len(parked.all()) == MAX_DRAFTS


def test_parked_drafts_are_in_no_export_and_are_erased_with_their_chat(keeper, chat, tmp_path):
    chat.add("Asha", "Hello.")
    cards = [(f"{chat.cast.get('Mira').id} description", "Tall"), ("new character description", "Short")]
    assert all(parked_drafts_of(keeper).park([(chat.id, SECRET), (f"{chat.id} 1 0", SECRET), *cards]))
    for name in ("story.json", "story.jsonl"):
        chat.export(tmp_path / name)
        assert SECRET not in (tmp_path / name).read_text("utf-8")
    assert SECRET.encode() in stored_bytes(keeper)
    keeper.delete_chat(chat.id)
    assert bodies(keeper) == ["Short", "Tall"] and SECRET.encode() not in stored_bytes(keeper)


def test_a_draft_of_an_erased_chat_never_enters_the_store(keeper):
    keeper.accounts.add("asha")
    with storykeeper.open(account="asha") as hers:
        may_remove = [parked_drafts_of(each).park([("0123456789ab", SECRET)]) for each in (hers, keeper)]
        assert (may_remove, bodies(hers), bodies(keeper)) == ([[True], [False]], [], [])
