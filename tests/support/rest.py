"""A client of the REST API that expects success unless told otherwise."""

import json
from contextlib import contextmanager

import httpx2

from support.serving import serving


class Api:
    def __init__(self, http, prefix=""):
        self.http, self.prefix = http, prefix

    def at(self, prefix):
        return Api(self.http, self.prefix + prefix)

    def __call__(self, line, body=None, **query):
        answer = self.send(line, body, **query)
        assert answer.is_success, answer.text
        return answer.json() if answer.content else None

    def send(self, line, body=None, **query):
        method, _, path = line.partition(" ")
        if isinstance(body, bytes):
            return self.http.request(method, self.prefix + path, params=query, content=body)
        content = None if body is None else json.dumps(body)  # which can spell NaN and half a character
        return self.http.request(method, self.prefix + path, params=query, content=content)

    def refusal(self, line, body=None, **query):
        answer = self.send(line, body, **query)
        [(kind, message)] = [(each["type"], each["message"]) for each in answer.json().values()]
        assert answer.json() == {"error": {"type": kind, "message": message}}
        return f"{answer.status_code} {kind}: {message}"

    def each(self, field, path, **query):
        return [item[field] for item in self(f"GET {path}", **query)["items"]]

    def say(self, *texts, speaker="Asha"):
        for text in texts:
            self("POST /messages", {"speaker": speaker, "text": text})

    @contextmanager
    def events(self, path, body=None):
        with self.http.stream("POST", self.prefix + path, params={"stream": True}, json=body) as answer:
            assert answer.headers["content-type"].startswith("text/event-stream")
            lines = answer.iter_lines()
            yield (
                (line.removeprefix("event: "), json.loads(next(lines).removeprefix("data: ")))
                for line in lines
                if line.startswith("event: ")
            )


@contextmanager
def client_of(keeper, **access):
    with (
        serving(keeper, **access) as url,
        httpx2.Client(
            base_url=f"{url}/api/v1", headers={"Content-Type": "application/json"}, timeout=30
        ) as http,
    ):
        yield Api(http)
