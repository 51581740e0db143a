"""A provider on loopback that speaks OpenAI's and Anthropic's protocols, and misbehaves on request."""

import json
import select
import threading
import zlib
from contextlib import suppress
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

HANG = object()  # in place of an answer, or of one event of a stream


class Lines(list):
    """A stream of a JSON object to a line, as Ollama sends."""


@dataclass
class Seen:
    path: str
    headers: dict
    body: dict


def chunk(content=None, finish=None, **delta):
    return {"choices": [{"index": 0, "delta": {"content": content, **delta}, "finish_reason": finish}]}


def anthropic_stream(*deltas, stop="end_turn"):
    usage = {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 1}
    return [
        {"type": "message_start", "message": {"usage": usage}},
        *({"type": "content_block_delta", "index": 0, "delta": delta} for delta in deltas),
        {"type": "message_delta", "delta": {"stop_reason": stop}, "usage": {"output_tokens": 7}},
        {"type": "message_stop"},
    ]


def toy_vector(text):
    """Texts are alike as far as they share words, except that any two animals mean the same."""
    vector = [0.0] * 256
    for word in text.lower().replace(".", " ").replace("?", " ").split():
        animal = word in ("tortoise", "pet", "reptile")
        vector[0 if animal else 1 + zlib.crc32(word.encode()) % 255] += 5 if animal else 1
    return vector


class MockServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.seen = []
        self.models = [{"id": "usual"}]
        self.answers = []  # each a list of events, a (status, body) pair, the text of a web page, or HANG
        self.otherwise = None  # a function from a chat request to its answer, once those run out
        self.headers = {"x-should-retry": "false"}  # sent with every answer
        self.released = threading.Event()
        self.hung_up = threading.Event()  # a caller left while it was kept waiting

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.released.set()
        self.shutdown()
        self.server_close()

    @property
    def embedded(self):
        return [seen.body["input"] for seen in self.seen if seen.path.endswith("/embeddings")]


class _Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def do_GET(self):
        self.server.seen.append(Seen(self.path, {k.lower(): v for k, v in self.headers.items()}, {}))
        self._start(200, "application/json")
        self.wfile.write(json.dumps({"data": self.server.models}).encode())

    def _hang(self):
        while not self.server.released.wait(0.02):
            if select.select([self.connection], [], [], 0)[0]:
                self.server.hung_up.set()
                return

    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.seen.append(Seen(self.path, {k.lower(): v for k, v in self.headers.items()}, body))
        answer = self.server.answers.pop(0) if self.server.answers else self._usual(body)
        with suppress(ConnectionError):
            if answer is HANG:
                self._hang()
            elif isinstance(answer, tuple):
                self._start(answer[0], "application/json")
                self.wfile.write(json.dumps(answer[1]).encode())
            elif isinstance(answer, str):
                self._start(200, "text/html")
                self.wfile.write(answer.encode())
            elif isinstance(answer, Lines):
                self._start(200, "application/x-ndjson")
                self.wfile.write("".join(f"{json.dumps(each)}\n" for each in answer).encode())
            else:
                self._stream(answer)

    def _usual(self, body):
        if self.path.endswith("/embeddings"):
            return 200, {
                "data": [{"index": i, "embedding": toy_vector(t)} for i, t in enumerate(body["input"])]
            }
        if self.server.otherwise:
            return self.server.otherwise(body)
        if self.path.endswith("/messages"):
            return anthropic_stream({"type": "text_delta", "text": "Aye."})
        return [chunk("Aye."), chunk(finish="stop")]

    def _start(self, status, kind):
        self.send_response(status)
        self.send_header("Content-Type", kind)
        for name, value in self.server.headers.items():
            self.send_header(name, value)
        self.end_headers()

    def _stream(self, events):
        self._start(200, "text/event-stream")
        self.wfile.write(b": a comment, as some routers send\n\n")
        for event in events:
            if event is HANG:
                self._hang()
                return
            if isinstance(event, str):
                self.wfile.write(f"data: {event}\n\n".encode())
                continue
            name = f"event: {event['type']}\n" if "type" in event else ""
            self.wfile.write(f"{name}data: {json.dumps(event)}\n\n".encode())
