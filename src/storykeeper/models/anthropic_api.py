"""Chat completions, translated to and from Anthropic's Messages API."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress

from storykeeper.models import completions
from storykeeper.models.chat import STORY_BEGINS, Json, Usage
from storykeeper.models.completions import in_alternating_turns, is_system, parts_of
from storykeeper.models.connections import Endpoint
from storykeeper.models.dialects import Dialect
from storykeeper.models.quirks import LIMIT_FIELDS, Quirks, limit_field

_FINISH_REASONS = {
    "end_turn": "stop",
    "stop_sequence": "stop",
    "tool_use": "tool_calls",
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "content_filter",
}
_COUNTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens", "output_tokens")
# These are put another way, or say nothing to this API. Any other parameter goes as it came.
_TRANSLATED = (
    *LIMIT_FIELDS,
    *(
        "messages",
        "stop",
        "tools",
        "tool_choice",
        "parallel_tool_calls",
        "response_format",
        "reasoning_effort",
    ),
    *("stream_options", "user"),
)
_USUAL_OUTPUT = 4_096  # the API requires a limit
_THINKING_BUDGETS = {
    "minimal": 1_024,
    "low": 1_024,
    "medium": 4_096,
    "high": 16_384,
    "xhigh": 24_576,
    "max": 24_576,
}


class Anthropic(Dialect):
    """The Messages API."""

    def __init__(self, endpoint: Endpoint, quirks: Quirks) -> None:
        super().__init__(endpoint, quirks)
        self._id = self._model = ""
        self._counts = dict.fromkeys(_COUNTS, 0)
        self._calls: dict[int, int] = {}  # a tool call's number, by its block's
        self._lacking_arguments: set[int] = set()

    def url(self) -> str:
        return f"{self.endpoint.url.removesuffix('/v1')}/v1/messages"

    def request(self, body: Json) -> Json:
        sent = {name: value for name, value in body.items() if name not in _TRANSLATED and value is not None}
        sent |= _prompt(body["messages"]) | _tools(body)
        sent["max_tokens"] = body[name] if (name := limit_field(body)) else _USUAL_OUTPUT
        if stops := [each for each in completions.stop_texts(body) if each.strip()]:
            sent["stop_sequences"] = stops
        if schema := ((body.get("response_format") or {}).get("json_schema") or {}).get("schema"):
            from anthropic import transform_schema  # the SDK takes a second to import

            shape = {"type": "json_schema", "schema": transform_schema(schema)}
            sent["output_config"] = sent.get("output_config", {}) | {"format": shape}
        return self._with_thinking(sent, body.get("reasoning_effort"))

    def _with_thinking(self, sent: Json, effort: str | None) -> Json:
        last = sent["messages"][-1]
        # Thinking cannot start in the middle of a turn, and a front end does not send back what was thought.
        mid_turn = last["role"] == "assistant" or any(
            each["type"] == "tool_result" for each in last["content"]
        )
        forced = sent.get("tool_choice", {}).get("type") in ("any", "tool")
        if effort in _THINKING_BUDGETS and "thinking" not in sent and not (mid_turn or forced):
            if self.quirks.adaptive_thinking:
                level = "low" if effort == "minimal" else effort
                sent["thinking"] = {"type": "adaptive", "display": "summarized"}
                sent["output_config"] = sent.get("output_config", {}) | {"effort": level}
            else:  # the budget is part of the limit, and must leave room for the answer
                budget = max(
                    min(_THINKING_BUDGETS[effort], sent["max_tokens"] // 2), _THINKING_BUDGETS["low"]
                )
                sent["thinking"] = {"type": "enabled", "budget_tokens": budget}
                sent["max_tokens"] += budget if sent["max_tokens"] < 2 * budget else 0
        if sent.get("thinking", {}).get("type") in ("enabled", "adaptive"):  # which takes no samplers
            return {
                name: value for name, value in sent.items() if name not in ("temperature", "top_p", "top_k")
            }
        return sent

    def completion(self, answer: Json) -> Json:
        blocks = answer["content"]
        message: Json = {"role": "assistant", "content": "".join(each.get("text", "") for each in blocks)}
        if thought := "".join(each.get("thinking", "") for each in blocks):
            message["reasoning_content"] = thought
        if calls := [_call(each, json.dumps(each["input"])) for each in blocks if each["type"] == "tool_use"]:
            message["tool_calls"] = calls
        choice = {"message": message, "finish_reason": _finish_reason(answer["stop_reason"])}
        identity, model = answer.get("id", ""), answer.get("model", "")
        return completions.answer("chat.completion", identity, model, choice, self._usage(answer))

    def chunks(self, event: Json) -> Iterator[Json]:
        match event:
            case {"type": "error"}:
                yield {"error": event["error"]}
            case {"type": "message_start", "message": message}:
                self._id, self._model = message.get("id", ""), message.get("model", "")
                yield self._chunk({"delta": {"role": "assistant", "content": ""}})
                yield self._chunk(None, self._usage(message))
            case {"type": "message_delta"}:
                if reason := event["delta"].get("stop_reason"):
                    yield self._chunk({"delta": {}, "finish_reason": _finish_reason(reason)})
                yield self._chunk(None, self._usage(event))
            case {"index": index} if delta := self._delta(event, index):
                yield self._chunk({"delta": delta})

    def _delta(self, event: Json, index: int) -> Json | None:
        """Return what an event of one block adds to the message."""
        part: Json = event.get("delta") or event.get("content_block") or {}
        match part:
            case {"type": "text" | "text_delta", "text": text} if text:
                return {"content": text}
            case {"type": "thinking" | "thinking_delta", "thinking": thought} if thought:
                return {"reasoning_content": thought}
            case {"type": "tool_use"}:
                self._calls[index] = len(self._calls)
                self._lacking_arguments.add(index)
                return {"tool_calls": [{"index": self._calls[index], **_call(part, "")}]}
            case {"type": "input_json_delta", "partial_json": more} if more and index in self._calls:
                return self._arguments(index, more)
            case _ if not part and index in self._lacking_arguments:  # its end, and callers parse what came
                return self._arguments(index, "{}")
        return None

    def _arguments(self, index: int, more: str) -> Json:
        self._lacking_arguments.discard(index)
        return {"tool_calls": [{"index": self._calls[index], "function": {"arguments": more}}]}

    def _chunk(self, choice: Json | None, usage: Usage | None = None) -> Json:
        return completions.answer("chat.completion.chunk", self._id, self._model, choice, usage)

    def _usage(self, holder: Json) -> Usage:
        self._counts |= {name: count for name in _COUNTS if (count := (holder.get("usage") or {}).get(name))}
        fresh, written, read, output = self._counts.values()
        return Usage(fresh + written + read, output, read)


def _finish_reason(stop_reason: str) -> str:
    return _FINISH_REASONS.get(stop_reason, stop_reason)


def _call(block: Json, arguments: str) -> Json:
    return {
        "id": block["id"],
        "type": "function",
        "function": {"name": block["name"], "arguments": arguments},
    }


def _prompt(messages: Sequence[Json]) -> Json:
    """The opening system text goes apart, and later system text becomes the user's."""
    opening = next((n for n, each in enumerate(messages) if not is_system(each)), len(messages))
    system = [block for message in messages[:opening] for block in _blocks(message)]
    turns = in_alternating_turns(
        [
            {"role": "assistant" if each["role"] == "assistant" else "user", "content": _blocks(each)}
            for each in messages[opening:]
        ]
    )
    if not turns or turns[0]["role"] == "assistant":
        turns.insert(0, {"role": "user", "content": [{"type": "text", "text": STORY_BEGINS}]})
    for turn in turns:  # a tool's result must come straight after its call
        turn["content"].sort(key=lambda block: block["type"] != "tool_result")
    if turns[-1]["role"] == "assistant" and "text" in (last := turns[-1]["content"][-1]):
        turns[-1]["content"][-1] = last | {"text": last["text"].rstrip()}  # trailing space is refused
    return {"system": system, "messages": turns} if system else {"messages": turns}


def _blocks(message: Json) -> list[Json]:
    blocks = [_block(part) for part in parts_of(message)]
    if message["role"] == "tool":
        return [{"type": "tool_result", "tool_use_id": _tool_id(message["tool_call_id"]), "content": blocks}]
    if (name := message.get("name")) and blocks and "text" in blocks[0]:  # the API has no field for it
        blocks[0] = blocks[0] | {"text": f"{name}: {blocks[0]['text'].removeprefix(f'{name}: ')}"}
    return blocks + [_tool_use(call) for call in message.get("tool_calls") or ()]


def _block(part: Json) -> Json:
    if part["type"] != "image_url":
        return part
    url = part["image_url"]["url"]
    source = {"type": "url", "url": url}
    if url.startswith("data:"):
        head, _, data = url.removeprefix("data:").partition(",")
        source = {"type": "base64", "media_type": head.partition(";")[0], "data": data}
    mark = {"cache_control": part["cache_control"]} if "cache_control" in part else {}
    return {"type": "image", "source": source, **mark}


def _tool_use(call: Json) -> Json:
    function, given = call["function"], {}
    with suppress(ValueError):  # another model may have written them badly
        given = json.loads(function.get("arguments") or "{}")
    return {"type": "tool_use", "id": _tool_id(call["id"]), "name": function["name"], "input": given}


def _tool_id(identity: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", identity)


def _tools(body: Json) -> Json:
    if not body.get("tools"):
        return {}
    choice: Json
    match body.get("tool_choice"):
        case {"function": {"name": name}}:
            choice = {"type": "tool", "name": name}
        case other:
            choice = {"type": "any" if other == "required" else "none" if other == "none" else "auto"}
    if body.get("parallel_tool_calls") is False and choice["type"] != "none":
        choice["disable_parallel_tool_use"] = True
    tools = [_tool(each["function"]) if "function" in each else each for each in body["tools"]]
    return {"tools": tools, "tool_choice": choice}


def _tool(function: Json) -> Json:
    return {
        "name": function["name"],
        "description": function.get("description") or "",
        "input_schema": {"type": "object", **(function.get("parameters") or {})},
    }
