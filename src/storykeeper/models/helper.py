"""Asking the helper model for one whole answer. What is cut off, empty or refused is never returned."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from storykeeper.errors import ModelError
from storykeeper.models.chat import ChatModel, Rejected, Request, Stopped, Usage, split_thinking
from storykeeper.story.reasoning import reasoning_apart
from storykeeper.story.text import MAX_TEXT, estimate_tokens, storable

SCENE_OUTPUT = 8_196  # a model that thinks first needs room for that too
_UNKNOWN_WINDOW = 8_192
_Parsed = TypeVar("_Parsed", bound=BaseModel)


class Unusable(ModelError):
    """The helper answered, but not with anything that can be stored."""


@dataclass(frozen=True, slots=True)
class Helper:
    """The model that does memory work, with a function that is told what each request used."""

    model: ChatModel
    on_usage: Callable[[Usage], None] = lambda _: None

    @property
    def window(self) -> int:
        return self.model.context_window or _UNKNOWN_WINDOW

    def output_allowance(self, wanted: int) -> int:
        return min(wanted, self.window // 3)

    def room(self, max_output: int) -> int:
        """The tokens that a request may hold, with a margin for our estimate of them."""
        return (self.window - self.output_allowance(max_output)) * 9 // 10

    def text(
        self, instructions: str, content: str, max_output: int, schema: dict[str, Any] | None = None
    ) -> str:
        """Ask for a whole answer as text. A server that rejects the schema is asked again without it."""
        request = Request(
            [{"role": "system", "content": instructions}, {"role": "user", "content": content}],
            self.output_allowance(max_output),
            schema=schema,
        )
        try:
            return self._whole(request)
        except Rejected:
            if schema is None:
                raise
            return self._whole(replace(request, schema=None))  # not every server knows schemas

    def typed(self, instructions: str, content: str, max_output: int, kind: type[_Parsed]) -> _Parsed:
        """Ask for an answer in JSON, and parse it as this pydantic model."""
        from json_repair import repair_json

        text = self.text(instructions, content, max_output, kind.model_json_schema())
        try:
            return kind.model_validate(repair_json(text, return_objects=True))
        except (ValidationError, ValueError, RecursionError):
            raise Unusable(
                f"The helper {self.model.name} did not answer in the form that it was asked for."
            ) from None

    def _whole(self, request: Request) -> str:
        answer, stop, usage = "", Stopped("done"), None
        events = self.model.stream(request)
        try:
            for event in split_thinking(events):
                if isinstance(event, str):
                    answer += event
                usage = event if isinstance(event, Usage) else usage
                stop = event if isinstance(event, Stopped) else stop
                if len(answer) > MAX_TEXT:
                    stop = Stopped("cut_off")
                    break
        finally:
            answer = storable(answer)
            if usage or answer:
                asked = sum(estimate_tokens(message["content"]) for message in request.messages)
                self.on_usage(usage or Usage(asked, estimate_tokens(answer)))
        answer = reasoning_apart(answer)[0].strip()
        if stop.reason != "done" or not answer:
            held_by_window = request.max_tokens == self.output_allowance(self.window)
            problems = {
                "cut_off": f"was cut off. Raise {'its context_window' if held_by_window else 'max_output'}",
                "refused": "refused. Try another",
                "done": "said nothing",
            }
            raise Unusable(f"The helper {self.model.name} {problems[stop.reason]}.")
        return answer
