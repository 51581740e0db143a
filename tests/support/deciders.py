"""Decision models for a mock server to play, over either protocol."""

import math


def likeliest(*tokens):
    """A one-token completion, from pairs of a token and its probability."""
    listed = [{"token": token, "logprob": math.log(max(chance, 1e-9))} for token, chance in tokens]
    first = {**listed[0], "top_logprobs": listed}
    choice = {"message": {"content": tokens[0][0]}, "logprobs": {"content": [first]}}
    return 200, {"choices": [choice], "usage": {"prompt_tokens": 100, "completion_tokens": 1}}


def deciding(rule):
    """`rule` gets the last message and a question, and gives a probability or some other answer to send."""

    def answer(body):
        if "questions" in body:
            last = body["state"]["recent_messages"][-1]["content"]
            scores = {name: rule(last, each["instructions"]) for name, each in body["questions"].items()}
            if odd := [each for each in scores.values() if not isinstance(each, float | int)]:
                return odd[0]
            return 200, {
                "answers": {name: {"type": "noul", "noul": float(each)} for name, each in scores.items()}
            }
        messages, _, question = body["messages"][-1]["content"].partition("\n</messages>")
        score = rule(messages.splitlines()[-1].partition(": ")[2], question)
        return likeliest(("Yes", score), (" no", 1 - score)) if isinstance(score, float | int) else score

    return answer


def connect(keeper, server, protocol="logprobs", **details):
    provider = "systemone" if protocol == "systemone" else "custom"
    keeper.connections.add("judge", provider=provider, base_url=server.url, model="judge", **details)
