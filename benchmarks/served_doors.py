"""Timings of the doors that `storykeeper serve` opens, in front of a provider on loopback that answers at once."""

import shutil
import subprocess
import sys
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2
import long_story
from door_timing import CONTEXT, TITLE, Story, Timings, once, usually
from long_story import READER, USER

import storykeeper

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support import browser
from support.mock_provider import MockServer, chunk
from support.serving import started

SENT_BY_A_FRONT_END = 12  # messages, about what its context holds


@contextmanager
def _served(story: Story) -> Iterator[tuple[httpx2.Client, storykeeper.Chat]]:
    with MockServer() as provider, storykeeper.open(story.folder) as keeper:
        provider.otherwise = lambda _: [chunk(next(story.replies), "stop")]
        keeper.connections.add("main", base_url=provider.url, model="any", context_window=CONTEXT + 2_000)
        checking = {"response": [httpx2.Response.raise_for_status]}
        with (
            started("serve", "--port", "0", env=story.environment) as server,
            httpx2.Client(base_url=server.url, timeout=600, event_hooks=checking) as http,
        ):
            chat = keeper.chat(TITLE)
            http.get(f"/api/v1/chats/{chat.id}/prompt")
            yield http, chat


def rest(story: Story) -> Timings:
    with _served(story) as (http, chat):
        path = f"/api/v1/chats/{chat.id}"

        def turn() -> None:
            http.post(f"{path}/messages", json={"speaker": USER, "text": next(story.turns)})
            http.post(f"{path}/reply", json={})

        yield "add a turn and reply", usually(turn)
        yield (
            "recall",
            usually(
                lambda: http.post(f"{path}/recall", json={"query": next(story.questions), "reader": READER})
            ),
        )
        for listed in ("messages", "state", "scenes", "summaries", "memories"):
            yield f"a page of {listed}", usually(lambda listed=listed: http.get(f"{path}/{listed}"))
        yield "health", usually(lambda: http.get(f"{path}/upkeep"))
        beside = list(_during_an_import(story, turn))
        yield "the slowest turn while as many are imported", max(beside)
        yield "the slowest of as many turns after that", max(_after_a_pause(turn) for _ in beside)


def _during_an_import(story: Story, turn: Callable[[], None]) -> Iterator[float]:
    """Time turns, a second apart, for as long as another process imports another chat."""
    log = long_story.written(story.folder, long_story.prose(story.size, seed=2))
    command = [sys.executable, "-m", "storykeeper", "import", log]
    with subprocess.Popen(command, env=story.environment, stdout=subprocess.DEVNULL) as importing:
        while importing.poll() is None:
            yield _after_a_pause(turn)


def _after_a_pause(turn: Callable[[], None]) -> float:
    time.sleep(1)
    return once(turn)


def proxy(story: Story) -> Timings:
    with _served(story) as (http, chat):
        preset = {
            "role": "system",
            "content": f"Write {READER}'s next reply in a fictional chat between {READER} and {USER}.",
        }
        history = [
            {"role": "user" if each.role == "user" else "assistant", "content": each.text}
            for each in chat.messages(limit=SENT_BY_A_FRONT_END + 1)
            if not each.audience.off_record
        ]

        def ask() -> None:
            body = {"model": "any", "messages": [preset, *history[-SENT_BY_A_FRONT_END:]], "stream": True}
            if problem := http.post("/v1/chat/completions", json=body).headers.get("X-Storykeeper-Problem"):
                raise SystemExit(problem)

        def play() -> None:
            history.append({"role": "assistant", "content": next(story.replies)})
            history.append({"role": "user", "content": next(story.turns)})

        yield "a turn", usually(ask, play)
        yield "a swipe", usually(ask)
        if chat.messages(limit=1)[0].text != history[-1]["content"]:
            raise SystemExit("The proxy did not follow the chat.")


def extension(story: Story) -> Timings:
    """The server's part. `extension.py` times the whole, in SillyTavern."""
    with _served(story) as (http, chat):
        said = [(each.speaker, each.text) for each in chat.messages() if not each.audience.off_record]
        synced: dict[str, Any] = {"version": "", "unchanged": 0}

        def listed(place: int) -> dict[str, Any]:
            speaker, text = said[place]
            content = {"role": "user" if speaker == USER else "character", "speaker": speaker, "text": text}
            return {"id": str(place), "hash": str(zlib.crc32(text.encode())), "content": content}

        def sync() -> None:
            about = {
                "key": TITLE,
                "name": TITLE,
                "title": TITLE,
                "user": {"name": USER},
                "characters": [{"name": READER}],
            }
            generation = {
                "kind": "reply",
                "speaker": READER,
                "context": CONTEXT,
                "reply_tokens": 500,
                "other_tokens": 500,
            }
            changed = list(map(listed, range(synced["unchanged"], len(said))))
            answer = http.post(
                "/api/v1/sync", json=about | synced | {"messages": changed, "generation": generation}
            ).json()
            if answer["chat"] != chat.id or not answer["prompt"]:
                raise SystemExit("The chat was not followed.")
            synced.update(version=answer["version"], unchanged=len(said))

        yield "the first turn of a chat that was imported", once(sync)
        yield (
            "a turn",
            usually(sync, lambda: said.extend([(READER, next(story.replies)), (USER, next(story.turns))])),
        )


def web(story: Story) -> Timings:
    from playwright.sync_api import sync_playwright

    with _served(story) as (http, chat), sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.set_default_timeout(600_000)

        def wait_for(selector: str, *, gone: bool = False) -> None:
            """At every frame, since Playwright's own waiting looks ever more seldom."""
            page.wait_for_function(
                "([css, gone]) => !document.querySelector(css) === gone", arg=[selector, gone]
            )

        def newest() -> int:
            return chat.messages(limit=1)[0].number

        def open_the_story() -> None:
            page.goto(str(http.base_url.join(f"/chat/{chat.id}")))
            wait_for(f'[data-key="message {newest()}"]')

        def turn() -> None:
            expected = newest() + 2
            browser.send(page, next(story.turns))
            wait_for(f'[data-key="message {expected}"]')

        def open_tab(name: str) -> None:
            tab = page.get_by_role("navigation", name="Parts of memory").get_by_role("button", name=name)
            tab.dispatch_event("click")
            page.wait_for_function(
                """(name) => document.querySelector(".tabs [aria-current=true]").textContent.includes(name)""",
                arg=name,
            )
            wait_for(".panel .pulse", gone=True)

        yield "open the story", usually(open_the_story)
        yield "send a turn and see the reply", usually(turn, lambda: page.wait_for_timeout(500))
        browser.drawer(page, "Cast")
        for tab in ("Overview", "Now", "Facts", "Scenes", "Summaries", "Search"):
            yield f"open {tab}", usually(lambda tab=tab: open_tab(tab), lambda: open_tab("Cast"))
