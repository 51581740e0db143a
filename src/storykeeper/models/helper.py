"""Asking the helper model for one whole answer. What is cut off, empty or refused is never returned."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from storykeeper.errors import ModelError
from storykeeper.models.chat import ChatModel, Request, Stopped, Usage, split_thinking
from storykeeper.models.counting import corrected_scale, cut_prompt
from storykeeper.models.metering import metered
from storykeeper.models.quirks import Quirks
from storykeeper.story.reasoning import reasoning_apart
from storykeeper.story.text import MAX_TEXT, estimate_tokens, storable

SCENE_OUTPUT = 8_196  # a model that thinks first needs room for that too
_UNKNOWN_WINDOW = 8_192
_TELLING_PROMPT = 1_000  # tokens; in a shorter one, what a provider adds would pass for a different scale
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
        room = (self.window - self.output_allowance(max_output)) * 9 // 10
        return int(room / self._scale)

    @property
    def _scale(self) -> float:
        return max(self.model.lessons.quirks.token_scale, 1)

    def text(
        self, instructions: str, content: str, max_output: int, schema: dict[str, Any] | None = None
    ) -> str:
        """Ask for a whole answer as text. A server that rejects the schema is asked again without it."""
        request = Request(
            [{"role": "system", "content": instructions}, {"role": "user", "content": content}],
            self.output_allowance(max_output),
            schema=schema,
        )
        return self._whole(request)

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
        texts = [message["content"] for message in request.messages]
        asked = sum(map(estimate_tokens, texts))
        answer, stop, usage = self._counted(request, asked)
        if cut := cut_prompt(texts, usage, self.model.cut_remedy):  # it was written from part of the story
            raise ModelError(f"Memory work was not kept. {cut}")
        if usage and asked >= _TELLING_PROMPT:
            self._learn_scale(asked + estimate_tokens(json.dumps(request.schema)), usage)
        answer = reasoning_apart(answer)[0].strip()
        if stop.reason != "done" or not answer:
            held_by_window = request.max_tokens == self.output_allowance(self.window)
            problems = {
                "cut_off": f"was cut off. Raise {'its context_window' if held_by_window else 'max_output'}",
                "refused": "refused, or was stopped by its provider. Try another",
                "done": "said nothing",
            }
            raise Unusable(f"The helper {self.model.name} {problems[stop.reason]}.")
        return answer

    def _counted(self, request: Request, asked: int) -> tuple[str, Stopped, Usage | None]:
        stop = Stopped("done")
        with metered(self.on_usage, asked) as meter:
            for event in split_thinking(self.model.stream(request)):
                if isinstance(event, str):
                    meter.answer += event
                meter.usage = event if isinstance(event, Usage) else meter.usage
                stop = event if isinstance(event, Stopped) else stop
                if len(meter.answer) > MAX_TEXT:
                    stop = Stopped("cut_off")
                    break
        return storable(meter.answer), stop, meter.usage

    def _learn_scale(self, estimate: int, usage: Usage) -> None:
        scale = corrected_scale(
            self._scale, expected=round(estimate * self._scale), reported=usage.input_tokens
        )
        if max(scale, 1) != self._scale:
            self.model.lessons.learn(Quirks(token_scale=scale))
