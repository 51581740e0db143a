"""The ways in which a model departs from OpenAI's chat completions, and fitting a request to them."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any

LIMIT_FIELDS = ("max_completion_tokens", "max_tokens")
_CONTINUE = "[Continue your last message from where it stops, without repeating any of it.]"


@dataclass(frozen=True, slots=True)
class Quirks:
    """What a model does its own way. `a | b` holds both, and `b` wins where they differ."""

    # The parameters that it refuses, each with the one value that it refuses, or `None` for all.
    refused: Mapping[str, float | None] = field(default_factory=dict)
    output_limit_field: str = ""  # the only name that it takes for the limit on an answer
    most_output: int = 0  # the highest such limit
    highest_temperature: float = 0
    one_sampler: bool = False  # it takes temperature or top_p, but not both
    no_prefill: bool = False  # a prompt may not end with the assistant's words
    cache_marks: bool = False  # it caches a prompt only as far as it is marked
    counts_on_request: bool = False  # a stream reports its usage only if asked to
    thinks: bool = False  # even one word needs room for thinking first
    no_probabilities: bool = False  # a yes or no is asked for as a word
    no_schema: bool = False  # the helper asks it for JSON in words alone
    least_effort: str = ""  # the reasoning_effort that thinks least
    adaptive_thinking: bool = False  # Anthropic's API takes an effort for it, and no budget
    compatible_only: bool = False  # an Ollama whose own API cannot be reached, as behind a gateway
    token_scale: float = 0  # its count of the helper's prompts over our estimate

    def __or__(self, other: "Quirks") -> "Quirks":
        return replace(replace(self, **other.given()), refused={**self.refused, **other.refused})

    def given(self) -> dict[str, Any]:
        """Return the fields that say something."""
        return {each.name: value for each in fields(self) if (value := getattr(self, each.name))}

    def refuses(self, name: str, value: object) -> bool:
        """Return whether it is known to refuse this value of a parameter."""
        return name in self.refused and self.refused[name] in (None, value)


def refusing(*names: str) -> Quirks:
    """Return the quirk of refusing these parameters, whatever their values."""
    return Quirks(dict.fromkeys(names))


def limit_field(body: Mapping[str, Any]) -> str | None:
    """Return the name under which a request limits its answer, if it does."""
    return next((name for name in LIMIT_FIELDS if isinstance(body.get(name), int)), None)


def adapted(body: Mapping[str, Any], quirks: Quirks) -> tuple[dict[str, Any], list[str]]:
    """Return a chat completion request as a model takes it, and a few words on each change."""
    left_out = [name for name, value in body.items() if quirks.refuses(name, value)]
    if quirks.one_sampler and all(
        body.get(n) is not None and n not in left_out for n in ("temperature", "top_p")
    ):
        # Front ends send both, and 1 is how a user leaves one alone.
        left_out.append("temperature" if body["temperature"] == 1 != body["top_p"] else "top_p")
    sent = {name: value for name, value in body.items() if name not in left_out}
    changes = [f"{', '.join(left_out)} left out"] if left_out else []

    if name := limit_field(sent):
        limit, wanted = sent[name], quirks.output_limit_field or name
        if quirks.output_limit_field:
            sent = {key: value for key, value in sent.items() if key not in LIMIT_FIELDS} | {wanted: limit}
        if wanted != name:
            changes.append(f"{name} sent as {wanted}")
        if 0 < quirks.most_output < limit:
            sent[wanted] = quirks.most_output
            changes.append(f"{wanted} lowered to {quirks.most_output:,}")

    temperature = sent.get("temperature")
    if isinstance(temperature, int | float) and 0 < quirks.highest_temperature < temperature:
        sent["temperature"] = quirks.highest_temperature
        changes.append(f"temperature lowered to {quirks.highest_temperature:g}")

    if quirks.no_prefill and ends_with_prefill(sent):
        sent["messages"] = [*sent["messages"], {"role": "user", "content": _CONTINUE}]
        changes.append("a request to continue added after the reply's first words")
    return sent, changes


def ends_with_prefill(body: Mapping[str, Any]) -> bool:
    """Return whether a request ends with words for the model to go on from."""
    match body.get("messages"):
        case [*_, {"role": "assistant"}]:
            return True
    return False


def described(learnt: Quirks) -> list[str]:
    """Return a few words on each way in which requests are changed by what a model has taught."""
    words = [
        f"{name}{'' if value is None else f' {value:g}'} left out" for name, value in learnt.refused.items()
    ]
    others = (
        (learnt.output_limit_field, f"the output limit sent as {learnt.output_limit_field}"),
        (learnt.most_output, f"the output limit held to {learnt.most_output:,}"),
        (learnt.one_sampler, "only one of temperature and top_p sent"),
        (learnt.no_prefill, "no reply begun for it"),
        (learnt.no_schema, "memory work asked for without a JSON schema"),
        (learnt.no_probabilities, "a yes or no asked for as a word"),
        (learnt.thinks, "room to think before a yes or no"),
        (learnt.compatible_only, "context_window not passed to Ollama"),
    )
    return words + [text for holds, text in others if holds]
