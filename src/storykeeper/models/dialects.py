"""What it takes to speak to one API, and the case in which nothing needs translating."""

from collections.abc import Iterator

from storykeeper.models.chat import Json
from storykeeper.models.connections import Endpoint
from storykeeper.models.quirks import Quirks


class Dialect:
    """OpenAI's chat completions. A subclass translates one request, and its answer, for another API."""

    def __init__(self, endpoint: Endpoint, quirks: Quirks) -> None:
        self.endpoint, self.quirks = endpoint, quirks

    def url(self) -> str:
        """Return the address for chat requests."""
        return f"{self.endpoint.url}/chat/completions"

    def request(self, body: Json) -> Json:
        """Return what to send for a chat completion request."""
        return body

    def completion(self, answer: Json) -> Json:
        """Return a whole answer as a chat completion."""
        return answer

    def chunks(self, event: Json) -> Iterator[Json]:
        """Yield the chunks of a chat completion that the next event of a stream amounts to."""
        yield event


class StreamEvents:
    """Cuts a stream into its events' data, whether it is server-sent events or a JSON object to a line."""

    def __init__(self) -> None:
        self._line, self._data = bytearray(), list[bytes]()

    def feed(self, received: bytes) -> Iterator[bytes]:
        """Yield the events that these bytes complete."""
        *ended, rest = received.split(b"\n")
        for piece in ended:
            line, self._line = bytes(self._line + piece).strip(), bytearray()
            if line.startswith(b"data:"):
                self._data.append(line.removeprefix(b"data:").strip())
            elif line.startswith(b"{"):
                yield line
            elif not line:
                if data := b"\n".join(self._data).strip():
                    yield data
                self._data = []
        self._line += rest

    def end(self) -> Iterator[bytes]:
        """Yield a last event that nothing closed."""
        return self.feed(b"\n\n")
