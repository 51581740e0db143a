"""The two ways to get a probability from a server: one token's log-probabilities, and System One."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

import openai

from storykeeper.models import openai_api
from storykeeper.models.chat import Rejected, Usage
from storykeeper.models.connections import Endpoint
from storykeeper.models.deciding import (
    TOP_TOKENS,
    Answers,
    YesNoQuestion,
    ask_by_word,
    question_prompt,
    score_of_tokens,
    score_of_word,
)
from storykeeper.models.failures import translating_errors

SYSTEM_ONE_MODEL, SYSTEM_ONE_BATCH = "jev-latest", 8
_NO_THINKING = {"reasoning_format": "none", "chat_template_kwargs": {"enable_thinking": False}}


def log_probabilities(endpoint: Endpoint, questions: Sequence[YesNoQuestion], seconds: float) -> Answers:
    preset = endpoint.connection.preset
    body = {
        "model": endpoint.connection.model,
        "messages": question_prompt(questions[0]),
        preset.output_limit_field: 1,
        "temperature": 0,
        "logprobs": True,
        "top_logprobs": TOP_TOKENS,
        **(_NO_THINKING if preset.takes_template_options else {}),
    }
    try:
        with translating_errors(endpoint, openai):
            answer = _post(endpoint, "/chat/completions", body, seconds)
            choice = (answer.get("choices") or [{}])[0]
            first = ((choice.get("logprobs") or {}).get("content") or [{}])[0]
            likeliest = [(each.get("token"), each.get("logprob")) for each in first.get("top_logprobs") or ()]
            word = (choice.get("message") or {}).get("content") or ""
            score = score_of_tokens(likeliest) if likeliest else score_of_word(word)
            return Answers([score], _usage(answer, "prompt_tokens", "completion_tokens"))
    except Rejected:  # many hosted models refuse to give them
        return ask_by_word(openai_api.chat_model(endpoint))(questions, seconds)


def system_one(endpoint: Endpoint, questions: Sequence[YesNoQuestion], seconds: float) -> Answers:
    asked = {f"q{n}": {"type": "noul", "instructions": each.text} for n, each in enumerate(questions)}
    body = {
        "model": endpoint.connection.model or SYSTEM_ONE_MODEL,
        "state": {"recent_messages": [asdict(said) for said in questions[0].about]},
        "questions": asked,
    }
    with translating_errors(endpoint, openai):
        answer = _post(endpoint, f"{'' if endpoint.url.endswith('/v1') else '/v1'}/systemone", body, seconds)
        given = ((answer.get("answers").get(name) or {}).get("noul") for name in asked)
        scores = [float(each) if isinstance(each, int | float) and 0 <= each <= 1 else None for each in given]
        return Answers(scores, _usage(answer, "input_tokens", "output_tokens"))


def _post(endpoint: Endpoint, path: str, body: dict[str, Any], seconds: float) -> Any:
    """Never retried, and dropped when its time is up, so that a local server is free for the reply."""
    with openai_api.client(endpoint) as client:
        timeout = min(seconds, endpoint.connection.timeout)
        return client.post(path, cast_to=object, body=body, options={"timeout": timeout, "max_retries": 0})


def _usage(answer: dict[str, Any], read: str, written: str) -> Usage | None:
    usage = answer.get("usage") or {}
    return Usage(int(usage[read]), int(usage.get(written) or 0)) if usage.get(read) else None
