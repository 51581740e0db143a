"""The ways to get a probability from a server: one token's log-probabilities, the word itself, and System One."""

import json
import threading
from collections.abc import Sequence
from dataclasses import asdict

from storykeeper.models import remote
from storykeeper.models.chat import Json, Rejected, Usage
from storykeeper.models.completions import usage_of
from storykeeper.models.connections import Endpoint
from storykeeper.models.deciding import (
    THINKING_OUTPUT,
    TOP_TOKENS,
    WORD_OUTPUT,
    Answers,
    YesNoQuestion,
    answer_by_word,
    question_prompt,
    request_tokens,
    score_of_tokens,
    score_of_word,
)
from storykeeper.models.exchange import Exchange, quirks_of
from storykeeper.models.failures import translating_errors
from storykeeper.models.quirks import Quirks
from storykeeper.models.sending import Sender

SYSTEM_ONE_MODEL, SYSTEM_ONE_BATCH = "jev-latest", 8
_NO_THINKING = {"reasoning_format": "none", "chat_template_kwargs": {"enable_thinking": False}}


def chat_completion(endpoint: Endpoint, questions: Sequence[YesNoQuestion], seconds: float) -> Answers:
    """Ask a chat model for one token's log-probabilities, or if it cannot give them, for the word."""
    model = endpoint.connection.model or ""
    quirks, lessons = quirks_of(endpoint, model), endpoint.lessons.of(model)
    if quirks.thinks or quirks.no_probabilities or quirks.refuses("logprobs", True):
        return _by_word(endpoint, questions[0], seconds)
    try:
        answer = _one_token(endpoint, questions[0], seconds)
    except Rejected:  # many hosted models refuse to give them
        answers = _by_word(endpoint, questions[0], seconds)
        lessons.learn(Quirks(no_probabilities=True))
        return answers
    with translating_errors(endpoint):
        choice = (answer.get("choices") or [{}])[0]
        first = ((choice.get("logprobs") or {}).get("content") or [{}])[0]
        likeliest = [(each.get("token"), each.get("logprob")) for each in first.get("top_logprobs") or ()]
        message = choice.get("message") or {}
        score = score_of_tokens(likeliest) if likeliest else score_of_word(message.get("content") or "")
        thought = (
            message.get("reasoning") or message.get("reasoning_content") or "think>" in first.get("token", "")
        )
    usage = usage_of(answer) or Usage(request_tokens(questions), 1)
    if score is None and thought:  # it cannot be kept from thinking
        lessons.learn(Quirks(thinks=True))
        again = _by_word(endpoint, questions[0], seconds)
        return Answers(again.scores, again.usage, earlier=[usage])
    return Answers([score], usage)


def _one_token(endpoint: Endpoint, question: YesNoQuestion, seconds: float) -> Json:
    connection = endpoint.connection
    exchange = Exchange(endpoint, connection.model or "", required=("logprobs", "top_logprobs"))
    body = {
        "model": connection.model,
        "messages": question_prompt(question),
        connection.preset.output_limit_field: 1,
        "temperature": 0,
        "logprobs": True,
        "top_logprobs": TOP_TOKENS,
        **(_NO_THINKING if connection.preset.takes_template_options else {}),
        **_least_thinking(exchange.quirks),
    }
    # It is dropped when its time is up, so that a local server is free for the reply.
    with Sender(endpoint, seconds=seconds).chat(exchange, body) as answer:
        return exchange.dialect.completion(json.loads(answer.read()))


def _by_word(endpoint: Endpoint, question: YesNoQuestion, seconds: float) -> Answers:
    model = remote.chat_model(endpoint, seconds=seconds)
    quirks = quirks_of(endpoint, model.name)
    # A model that goes on thinking is never silent, so no timeout would end it.
    timer = threading.Timer(seconds, model.hang_up)
    timer.daemon = True
    timer.start()
    try:
        output = THINKING_OUTPUT if quirks.thinks else WORD_OUTPUT
        return answer_by_word(model, question, output, _least_thinking(quirks))
    finally:
        timer.cancel()


def _least_thinking(quirks: Quirks) -> Json:
    return {"reasoning_effort": quirks.least_effort} if quirks.least_effort else {}


def system_one(endpoint: Endpoint, questions: Sequence[YesNoQuestion], seconds: float) -> Answers:
    """Ask a System One model several questions about the same messages."""
    asked = {f"q{n}": {"type": "noul", "instructions": each.text} for n, each in enumerate(questions)}
    body = {
        "model": endpoint.connection.model or SYSTEM_ONE_MODEL,
        "state": {"recent_messages": [asdict(said) for said in questions[0].about]},
        "questions": asked,
    }
    path = f"{'' if endpoint.url.endswith('/v1') else '/v1'}/systemone"
    answer = Sender(endpoint, seconds=seconds).json(path, body)
    with translating_errors(endpoint):
        given = ((answer.get("answers").get(name) or {}).get("noul") for name in asked)
        scores = [float(each) if isinstance(each, int | float) and 0 <= each <= 1 else None for each in given]
        read, written = ((answer.get("usage") or {}).get(name) for name in ("input_tokens", "output_tokens"))
        return Answers(scores, Usage(int(read), int(written or 0)) if read else None)
