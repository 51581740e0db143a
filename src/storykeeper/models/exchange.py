"""One chat request to a provider: how it is put, and how it is put again after a refusal. It does no sending."""

from collections.abc import Collection

from storykeeper.errors import InvalidInput
from storykeeper.models.anthropic_api import Anthropic
from storykeeper.models.chat import Json
from storykeeper.models.completions import with_cache_marks
from storykeeper.models.connections import Endpoint
from storykeeper.models.dialects import Dialect
from storykeeper.models.ollama_api import Ollama
from storykeeper.models.providers import known_quirks
from storykeeper.models.quirks import Quirks, adapted
from storykeeper.models.refusals import error_message, is_too_long, lesson_from

# What reading or translating raises for JSON of the wrong shape.
MISSHAPEN = (ValueError, TypeError, AttributeError, LookupError, RecursionError, AssertionError)
_MOST_ADJUSTMENTS = 6


def quirks_of(endpoint: Endpoint, model: str) -> Quirks:
    """Return what is known of a model, and what it has taught."""
    return known_quirks(endpoint.connection.provider, endpoint.url, model) | endpoint.lessons.of(model).quirks


class Exchange:
    """Send what `prepare` returns to `dialect.url()`. If that is refused, `adjust`; if it is taken, `accepted`."""

    def __init__(
        self, endpoint: Endpoint, model: str, *, spare_schema: bool = False, required: Collection[str] = ()
    ) -> None:
        """A `spare_schema` is left out even after a refusal that gives no reason, and what is `required` never is."""
        self._endpoint, self._model = endpoint, model
        self._spare_schema, self._required = spare_schema, required
        self._known = quirks_of(endpoint, model)
        self._guessed, self._tries = Quirks(), 0
        self._adapted: Json = {}
        self.dialect = self._dialect()
        self.changes: list[str] = []

    @property
    def quirks(self) -> Quirks:
        """What the request is fitted to."""
        return self._known | self._guessed

    @property
    def is_translated(self) -> bool:
        """Whether it goes to an API other than chat completions."""
        return type(self.dialect) is not Dialect

    @property
    def is_streamed_as_lines(self) -> bool:
        """Whether its stream is a JSON object to a line, and not server-sent events."""
        return isinstance(self.dialect, Ollama)

    @property
    def adjustments(self) -> list[str]:
        """A sentence on what was changed in the request, if anything was."""
        return (
            [f"Adjusted for {self._model or 'the model'}: {'; '.join(self.changes)}."] if self.changes else []
        )

    def asking_for_usage(self) -> Json:
        """Return the parameter that makes a stream report its usage, unless the model refuses it."""
        return {} if "stream_options" in self.quirks.refused else {"stream_options": {"include_usage": True}}

    def prepare(self, body: Json, stable_messages: int = 0) -> Json:
        """Return what to send for a chat completion request, whose first messages the next will repeat."""
        self.dialect = self._dialect()
        if self._spare_schema and self.quirks.no_schema:
            body = {name: value for name, value in body.items() if name != "response_format"}
        self._adapted, self.changes = adapted(body, self.quirks)
        sent = self._adapted
        try:
            if stable_messages and self.quirks.cache_marks:
                sent = sent | {"messages": with_cache_marks(sent["messages"], stable_messages)}
            return self.dialect.request(sent)
        except MISSHAPEN:
            raise InvalidInput(
                f"The request cannot be put to connection {self._endpoint.connection.name}. "
                "Check the form of its messages, tools and parameters."
            ) from None

    def adjust(self, status: int, error: str) -> bool:
        """Take a lesson from a refusal, and return whether the request is now worth preparing and sending again."""
        lesson = self._lesson(status, error) if self._tries < _MOST_ADJUSTMENTS else None
        if lesson is None or self.quirks | lesson == self.quirks:
            return False
        self._guessed, self._tries = self._guessed | lesson, self._tries + 1
        return True

    def accepted(self) -> None:
        """Remember the adjustments. A guess counts only once it has worked."""
        self._endpoint.lessons.of(self._model).learn(self._guessed)

    def _lesson(self, status: int, error: str) -> Quirks | None:
        message = error_message(error)
        if isinstance(self.dialect, Ollama) and status in (404, 405) and "model" not in message:
            return Quirks(compatible_only=True)
        if status not in (400, 422):
            return None
        if lesson := lesson_from(message, self._adapted):
            return lesson if lesson.refused.keys().isdisjoint(self._required) else None
        return Quirks(no_schema=True) if self._spare_schema and not is_too_long(status, message) else None

    def _dialect(self) -> Dialect:
        connection, quirks = self._endpoint.connection, self.quirks
        if connection.preset.protocol == "anthropic":
            return Anthropic(self._endpoint, quirks)
        if connection.provider == "ollama" and not quirks.compatible_only:
            return Ollama(self._endpoint, quirks)
        return Dialect(self._endpoint, quirks)
