"""The real SillyTavern on loopback, played in a browser. It is set up to call nothing but Storykeeper."""

import json
import re
import socket
import subprocess
from contextlib import contextmanager, suppress

import httpx2

from support.summarisers import eventually

CONFIG = {
    "listen": False,
    "browserLaunch": {"enabled": False},
    "enableDownloadableTokenizers": False,
    "extensions": {"enabled": False, "autoUpdate": False, "models": {"autoDownload": False}},
}
_PICKED_BY_HAND = 2  # a group's activation strategy

_START_GROUP = """async ([cards, strategy]) => {
    const tavern = SillyTavern.getContext();
    const post = (path, body) =>
        fetch(path, { method: "POST", headers: tavern.getRequestHeaders(), body: JSON.stringify(body) });
    const members = [];
    for (const card of cards) members.push(await (await post("/api/characters/create", card)).text());
    const body = { name: "Company", members, activation_strategy: strategy };
    const group = await (await post("/api/groups/create", body)).json();
    await tavern.getCharacters();
    await (await import("/scripts/group-chats.js")).openGroupById(group.id);
}"""
_START_SOLO = """async (card) => {
    const tavern = SillyTavern.getContext();
    const options = { method: "POST", headers: tavern.getRequestHeaders(), body: JSON.stringify(card) };
    const avatar = await (await fetch("/api/characters/create", options)).text();
    await tavern.getCharacters();
    await tavern.selectCharacterById(tavern.characters.findIndex((each) => each.avatar === avatar));
}"""
_LOAD_HISTORY = """async (said) => {
    const tavern = SillyTavern.getContext();
    const start = Date.now() - said.length * 1000;
    for (const [at, [name, mes]] of said.entries()) {
        const send_date = new Date(start + at * 1000).toISOString();
        tavern.chat.push({ name, mes, send_date, is_user: name === tavern.name1, is_system: false, extra: {} });
    }
    await tavern.saveChat();
    await tavern.reloadCurrentChat();
}"""
_IS_READY = """() => window.SillyTavern && !document.querySelector("#preloader, #loader")
    && SillyTavern.getContext().onlineStatus !== "no_connection\""""
# What the Send button does, which unlike the button can be waited for. A popup would hold it for ever.
_SEND = """async () => {
    const popup = () => document.querySelector(".popup[open]")?.innerText;
    const stuck = new Promise((_, fail) => setTimeout(() => fail(new Error(`Stuck: ${popup()}`)), 180_000));
    stuck.catch(() => {});
    return Promise.race([(await import("/script.js")).sendTextareaMessage(), stuck]);
}"""


def _settings(package, user, address, context):
    settings = json.loads((package / "default/content/settings.json").read_text("utf-8"))
    settings |= {"firstRun": False, "username": user, "main_api": "openai"}
    settings["power_user"] |= {"personas": {settings["user_avatar"]: user}, "auto_connect": True}
    settings["oai_settings"] |= {
        "chat_completion_source": "custom",
        "custom_url": address,
        "custom_model": "bard",
        "openai_max_context": context,
        "max_context_unlocked": True,
    }
    settings["extension_settings"]["disabledExtensions"] = [
        each.name for each in (package / "public/scripts/extensions").iterdir() if each.name != "regex"
    ]
    return settings


@contextmanager
def real_tavern(package, folder, browser, *, user, address, context, install=None):
    """`package` is the npm package's folder, and `address` that of the Custom endpoint.

    `install` is given the folder, once that is set up, and returns the address that its extension may call.
    """
    (own := folder / "data/default-user").mkdir(parents=True)
    (own / "settings.json").write_text(json.dumps(_settings(package, user, address, context)))
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    url = f"http://127.0.0.1:{port}"
    config = CONFIG | {"port": port, "extensions": CONFIG["extensions"] | {"enabled": bool(install)}}
    (folder / "config.yaml").write_text(
        "".join(f"{name}: {json.dumps(each)}\n" for name, each in config.items())
    )
    allowed = (url, install(folder)) if install else (url,)
    # A pattern, since a function would have every request wait for this process.
    elsewhere = re.compile(f"^(?!{'|'.join(map(re.escape, allowed))})")
    options = ["--port", port, "--dataRoot", folder / "data", "--configPath", folder / "config.yaml"]

    def is_up():
        with suppress(httpx2.TransportError):
            return httpx2.get(url, trust_env=False).is_success

    with (
        (folder / "tavern.log").open("w") as log,
        subprocess.Popen(
            ["node", "server.js", *map(str, options)], cwd=package, stdout=log, stderr=log
        ) as process,
        browser.new_context(reduced_motion="reduce") as window,
    ):
        try:
            eventually(is_up, 300)
            window.route(elsewhere, lambda route: route.abort())
            page = window.new_page()
            page.set_default_timeout(120_000)
            page.goto(url)
            page.wait_for_function(_IS_READY)
            yield RealTavern(page)
        finally:
            process.terminate()


class RealTavern:
    def __init__(self, page):
        self.page = page

    @property
    def log(self):
        return [
            tuple(each)
            for each in self.page.evaluate("SillyTavern.getContext().chat.map(m => [m.name, m.mes])")
        ]

    def start_group(self, cards):
        """The player picks each speaker."""
        self.page.evaluate(_START_GROUP, [cards, _PICKED_BY_HAND])

    def start_solo(self, card):
        self.page.evaluate(_START_SOLO, card)

    def load_history(self, said):
        """Add (name, text) pairs to the open chat's file, as if they had been played before."""
        self.page.evaluate(_LOAD_HISTORY, said)

    def enter(self, text):
        """Send whatever is typed, and wait for all that it does."""
        self.page.locator("#send_textarea").fill(text)
        self.page.evaluate(_SEND)

    def type(self, text):
        """Send a message or a slash command, which must add one message."""
        length = len(self.log)
        self.enter(text)
        assert len(self.log) == length + 1

    def ask(self, name):
        self.type(f"/trigger await=true {name}")
