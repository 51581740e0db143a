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
