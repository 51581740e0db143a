"""Chat completions, translated to and from Ollama's own API, which alone can set a model's window."""

import json
from collections.abc import Iterator
from uuid import uuid4

from storykeeper.models import completions
from storykeeper.models.chat import Json, Usage
from storykeeper.models.completions import is_system, parts_of
from storykeeper.models.connections import Endpoint
from storykeeper.models.dialects import Dialect
from storykeeper.models.quirks import LIMIT_FIELDS, Quirks

_SAME = ("model", "tools", "logprobs", "top_logprobs", "think", "keep_alive")
_OPTIONS = dict.fromkeys(LIMIT_FIELDS, "num_predict") | {"repetition_penalty": "repeat_penalty"}
# Every other number is a sampler. Ollama passes over those that it does not have.
_NO_OPTIONS = (*_SAME, "stream", "n")


class Ollama(Dialect):
    """Ollama's /api/chat."""

    def __init__(self, endpoint: Endpoint, quirks: Quirks) -> None:
        super().__init__(endpoint, quirks)
        self._id, self._calls = f"chatcmpl-{uuid4().hex}", 0

    def url(self) -> str:
        return f"{self.endpoint.url.removesuffix('/v1')}/api/chat"

    def request(self, body: Json) -> Json:
        options: Json = {
            _OPTIONS.get(name, name): value
            for name, value in body.items()
            if isinstance(value, int | float) and name not in _NO_OPTIONS
        }
        if stops := completions.stop_texts(body):
            options["stop"] = stops
        sent = {name: body[name] for name in _SAME if body.get(name) is not None} | {
            "messages": [_message(each) for each in body["messages"]],
            "stream": body.get("stream") is True,
            "options": options
            | (body.get("options") or {})
            | {"num_ctx": self.endpoint.connection.context_window},
        }
        if (effort := body.get("reasoning_effort")) in ("none", "low", "medium", "high"):
            sent["think"] = False if effort == "none" else effort
        match body.get("response_format"):
            case {"json_schema": {"schema": schema}}:
                sent["format"] = schema
            case {"type": "json_object"}:
                sent["format"] = "json"
        return sent

    def completion(self, answer: Json) -> Json:
        choice = self._choice(answer, "message")
        return completions.answer(
            "chat.completion", self._id, answer.get("model", ""), choice, _usage(answer)
        )

    def chunks(self, event: Json) -> Iterator[Json]:
        if "error" in event:
            yield {"error": {"message": event["error"]}}
            return
        model = event.get("model", "")
        yield completions.answer("chat.completion.chunk", self._id, model, self._choice(event, "delta"))
        if usage := _usage(event):
            yield completions.answer("chat.completion.chunk", self._id, model, None, usage)

    def _choice(self, answer: Json, part: str) -> Json:
        said = answer["message"]
        message: Json = {"role": "assistant", "content": said.get("content", "")}
        if said.get("thinking"):
            message["reasoning"] = said["thinking"]
        if said.get("tool_calls"):
            message["tool_calls"] = [self._call(each) for each in said["tool_calls"]]
        choice: Json = {part: message}
        if answer.get("logprobs"):
            choice["logprobs"] = {"content": answer["logprobs"]}
        if answer.get("done"):
            reason = answer.get("done_reason") or "stop"
            choice["finish_reason"] = "tool_calls" if self._calls and reason == "stop" else reason
        return choice

    def _call(self, call: Json) -> Json:
        self._calls += 1
        function = {"name": call["function"]["name"], "arguments": json.dumps(call["function"]["arguments"])}
        identity = call.get("id") or f"call_{uuid4().hex[:8]}"
        return {"index": self._calls - 1, "id": identity, "type": "function", "function": function}


def _usage(answer: Json) -> Usage | None:
    if "prompt_eval_count" not in answer:
        return None
    return Usage(answer["prompt_eval_count"], answer.get("eval_count", 0))


def _message(message: Json) -> Json:
    parts = parts_of(message)
    sent: Json = {
        "role": "system" if is_system(message) else message["role"],
        "content": "\n\n".join(part["text"] for part in parts if part["type"] == "text"),
    }
    if urls := [part["image_url"]["url"] for part in parts if part["type"] == "image_url"]:
        sent["images"] = [url.rpartition("base64,")[2] for url in urls]
    if calls := message.get("tool_calls"):
        sent["tool_calls"] = [
            call
            | {
                "function": call["function"]
                | {"arguments": json.loads(call["function"]["arguments"] or "{}")}
            }
            for call in calls
        ]
    if "tool_call_id" in message:
        sent["tool_call_id"] = message["tool_call_id"]
    return sent
