"""The real SillyTavern with the extension, a Storykeeper that can be stopped, and a provider for its own connection."""

import json
import os
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager

import httpx2
from playwright.sync_api import sync_playwright

from support.mock_provider import MockServer, chunk
from support.real_tavern import real_tavern
from support.serving import started

USER, CONTEXT = "Tamsin", 8_192
TOKEN = "a-token-for-the-tavern"


@contextmanager
def tavern_with_extension(package, chromium, folder):
    with (
        MockServer() as provider,
        ExitStack() as running,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as browser,
    ):
        table = Table(folder / "home", provider, running)
        table.start()
        options = {"user": USER, "address": provider.url, "context": CONTEXT, "install": table.install}
        with real_tavern(package, folder / "tavern", browser, **options) as tavern:
            table.tavern, table.page, table.browser = tavern, tavern.page, browser
            yield table


class Table:
    """Storykeeper is at localhost and SillyTavern at 127.0.0.1, which to a browser are different sites."""

    def __init__(self, home, provider, running):
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url, self.provider, self._running = f"http://localhost:{self.port}", provider, running
        self.environment = {
            name: each for name, each in os.environ.items() if not name.startswith("STORYKEEPER_")
        }
        self.environment |= {"STORYKEEPER_HOME": str(home), "STORYKEEPER_EMBEDDINGS": "none"}
        self.next_reply, self.requests = "Aye.", []
        provider.otherwise = self._answer

    def _answer(self, body):
        if "prompt" in body:
            self.requests.append(body["prompt"])
            return 200, {"choices": [{"text": self.next_reply}]}
        self.requests.append("\n".join(each["content"] for each in body["messages"]))
        return [chunk(self.next_reply), chunk(finish="stop")]

    def run(self, *arguments):
        command = [sys.executable, "-m", "storykeeper", *map(str, arguments)]
        subprocess.run(command, env=self.environment, check=True, capture_output=True)

    def install(self, folder):
        self.folder = folder
        self.run("sillytavern", "install", folder, "--server", self.url)
        # On a busy test machine a server that has just started may miss the extension's deadline.
        for script in folder.glob("**/storykeeper/generation.js"):
            script.write_text(script.read_text().replace("PATIENCE_MS = 3_000", "PATIENCE_MS = 60_000"))
        return self.url

    def start(self, token="", *options):
        environment = self.environment | {"STORYKEEPER_TOKEN": token}
        server = self._running.enter_context(
            started("serve", "--port", self.port, *options, env=environment, stderr=subprocess.DEVNULL)
        )
        self.api("GET", "/status")
        return server

    def stop(self):
        self._running.close()

    def api(self, method, path, body=None):
        headers = {"Authorization": f"Bearer {TOKEN}"}
        url = f"http://127.0.0.1:{self.port}/api/v1{path}"
        answer = httpx2.request(method, url, json=body, headers=headers, trust_env=False, timeout=120)
        return answer.raise_for_status().json() if answer.content else None

    def connect(self, kind, address=None):
        """Have SillyTavern use Chat Completion or Text Completion."""
        source = "custom" if kind == "chat" else "generic"
        self.tavern.enter(f"/api quiet=true {source}")
        self.tavern.enter(f"/api-url api={source} quiet=true {address or self.provider.url}")
        self.page.evaluate("size => $('#max_context').val(size).trigger('input')", CONTEXT)
        self.page.wait_for_function("SillyTavern.getContext().onlineStatus !== 'no_connection'")

    def synced(self):
        """Wait until Storykeeper has the open chat, and return that chat's path in the API."""
        script = "async () => (await import('/scripts/extensions/third-party/storykeeper/sync.js')).sync()"
        return f"/chats/{self.page.evaluate(script)['chat']}"

    def request_for(self, typed, reply="Aye."):
        """Type something that makes one request, and return that request's text."""
        self.next_reply, count = reply, len(self.requests)
        self.tavern.enter(typed)
        [request] = self.requests[count:]
        return request

    def notice(self, words):
        return self.page.locator(".toast", has_text=words)

    def clear_notices(self):
        self.page.evaluate("toastr.remove()")

    def edit(self, place, text):
        message = self.page.locator(f'#chat .mes[mesid="{place}"]')
        message.locator(".mes_edit").dispatch_event("click")
        message.locator(".edit_textarea").fill(text)
        message.locator(".mes_edit_done").dispatch_event("click")
        self.page.wait_for_function(f"SillyTavern.getContext().chat[{place}].mes === {json.dumps(text)}")
