"""Stand-ins for providers, which refuse what the real ones are documented to refuse, in their words."""

import json

import storykeeper
from support.mock_provider import Lines, anthropic_stream, chunk
from support.stories import CopyingHelper

# What SillyTavern sends to a custom endpoint, unless the user changes it.
SAMPLERS = {"temperature": 1, "top_p": 1, "frequency_penalty": 0, "presence_penalty": 0}


def text_of(content):
    return content if isinstance(content, str) else "\n\n".join(each.get("text", "") for each in content)


def count(messages):
    return sum(len(text_of(each["content"])) // 4 + 4 for each in messages)


class StandIn:
    """A chat completions server. It answers the helper by copying, and anyone else with a new line."""

    def __init__(self, server):
        self.server, self.refused = server, []
        self.window, self.weight = None, 1  # where it cuts a prompt, and how heavily it counts
        server.otherwise = self

    def __call__(self, body):
        if message := self.objection(body):
            self.refused.append(message)
            return 400, self.error(message)
        return self.answer(body)

    def objection(self, body):
        return None

    def error(self, message):
        return {"error": {"message": message, "type": "invalid_request_error"}}

    def answer(self, body):
        schema = body.get("response_format", {}).get("json_schema", {}).get("schema")
        text = self.text(body["messages"], schema)
        usage = {"prompt_tokens": self.read(body["messages"], self.window), "completion_tokens": 5}
        if not body.get("stream"):
            return 200, {"choices": [{"message": {"content": text}, "finish_reason": "stop"}], "usage": usage}
        asked = body.get("stream_options", {}).get("include_usage")
        return [
            chunk(text),
            chunk(finish="stop"),
            *([{"choices": [], "usage": usage}] if asked else []),
            "[DONE]",
        ]

    def read(self, messages, window):
        return min(round(count(messages) * self.weight), window or 10**9)

    def text(self, messages, schema):
        plain = [{"role": each["role"], "content": text_of(each["content"])} for each in messages]
        if "Answer yes or no." in plain[-1]["content"]:
            return "Yes"
        if len(plain) == 2 and (schema or "<transcript>" in plain[-1]["content"]):
            return "".join(CopyingHelper()(storykeeper.Request(plain, 0, schema=schema)))
        return f"Aye, I have an answer to that, and it is number {len(self.server.seen)}."


class OpenAIReasoning(StandIn):
    def objection(self, body):
        if "max_tokens" in body:
            return (
                "Unsupported parameter: 'max_tokens' is not supported with this model. "
                "Use 'max_completion_tokens' instead."
            )
        if body.get("temperature", 1) != 1:
            return (
                f"Unsupported value: 'temperature' does not support {body['temperature']} with this model. "
                "Only the default (1) value is supported."
            )
        for name in ("top_p", "frequency_penalty", "presence_penalty", "stop", "logit_bias", "logprobs"):
            if name in body:
                return f"Unsupported parameter: '{name}' is not supported with this model."
        return None


class Gemini(StandIn):
    def objection(self, body):
        if "frequency_penalty" in body:
            return 'Invalid JSON payload received. Unknown name "frequency_penalty": Cannot find field.'
        return "Penalty is not enabled for this model" if "presence_penalty" in body else None

    def error(self, message):
        return [{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}]


class DeepSeek(StandIn):
    def objection(self, body):
        if body.get("max_tokens", 1) > 8_192:
            return "Invalid max_tokens value, the valid range of max_tokens is [1, 8192]"
        return None


def claude_objection(model, body):
    """Claude 4.5 takes one sampler, and Claude 5 takes none and no prefill."""
    if "sonnet-5" not in model:
        both = "temperature" in body and "top_p" in body
        return both and "`temperature` and `top_p` cannot both be specified for this model."
    if body["messages"][-1]["role"] == "assistant":
        return "This model does not support assistant message prefill."
    return next(
        (f"`{n}` is deprecated for this model." for n in ("temperature", "top_p", "top_k") if n in body), None
    )


class OpenRouter(StandIn):
    def objection(self, body):
        return claude_objection(body["model"], body)

    def error(self, message):
        raw = json.dumps({"type": "error", "error": {"message": message}})
        return {"error": {"message": "Provider returned error", "code": 400, "metadata": {"raw": raw}}}


class Anthropic(StandIn):
    FIELDS = (
        *("model", "messages", "max_tokens", "system", "stream", "stop_sequences", "temperature", "top_p"),
        *("top_k", "tools", "tool_choice", "thinking", "output_config", "metadata"),
    )

    def objection(self, body):
        assert self.server.seen[-1].path == "/v1/messages"
        turns = body["messages"]
        blocks = [*body.get("system", ()), *(block for turn in turns for block in turn["content"])]
        budget = body.get("thinking", {}).get("budget_tokens")
        faults = {
            **{f"{name}: Extra inputs are not permitted": name not in self.FIELDS for name in body},
            "max_tokens: Field required": "max_tokens" not in body,
            "temperature: range: 0..1": body.get("temperature", 1) > 1,
            "messages: Unexpected role": any(turn["role"] not in ("user", "assistant") for turn in turns),
            "messages: text content blocks must be non-empty": any(
                not b.get("text", "x").strip() for b in blocks
            ),
            "A maximum of 4 blocks with cache_control may be provided.": str(blocks).count("cache_control")
            > 4,
            "`max_tokens` must be greater than `thinking.budget_tokens`.": budget
            and budget >= body["max_tokens"],
            "`temperature` may only be set to 1 when thinking is enabled.": budget
            and body.get("temperature", 1) != 1,
        }
        return next((text for text, holds in faults.items() if holds), claude_objection(body["model"], body))

    def error(self, message):
        return {"type": "error", "error": {"type": "invalid_request_error", "message": message}}

    def answer(self, body):
        system = [{"role": "system", "content": body["system"]}] if "system" in body else []
        schema = body.get("output_config", {}).get("format", {}).get("schema")
        text = self.text([*system, *body["messages"]], schema)
        if body.get("stream"):
            return anthropic_stream({"type": "text_delta", "text": text})
        usage = {"input_tokens": 10, "cache_read_input_tokens": 90, "output_tokens": 7}
        return 200, {"content": [{"type": "text", "text": text}], "stop_reason": "end_turn", "usage": usage}


class Ollama(StandIn):
    """Its model thinks unless told not to. Only its own API can widen the window at which it cuts a prompt."""

    def __init__(self, server):
        super().__init__(server)
        self.window, self.always_thinks = 1_024, False

    def objection(self, body):
        is_own = self.server.seen[-1].path == "/api/chat"
        has_parts = any(isinstance(each["content"], list) for each in body["messages"])
        return is_own and has_parts and "json: cannot unmarshal array into Go struct field"

    def error(self, message):
        return {"error": message}

    def answer(self, body):
        if self.server.seen[-1].path != "/api/chat":
            thinks = self.always_thinks or body.get("reasoning_effort") != "none"
            if thinks and body.get("max_tokens") == 1:
                return 200, {
                    "choices": [{"message": {"content": "", "reasoning": "So"}, "finish_reason": "length"}]
                }
            return super().answer(body)
        options, message = body["options"], {"content": self.text(body["messages"], body.get("format"))}
        if self.always_thinks or body.get("think") is not False:
            message = {
                "content": "" if options.get("num_predict", 99) < 50 else message["content"],
                "thinking": "So",
            }
        end = {"done": True, "done_reason": "stop" if message["content"] else "length", "eval_count": 5}
        end["prompt_eval_count"] = self.read(body["messages"], options.get("num_ctx", self.window))
        if body.get("stream") is False:
            return 200, {"message": message, **end}
        return Lines([{"message": message, "done": False}, {"message": {"content": ""}, **end}])
