"""Asking before paid work, and reporting how it went."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from storykeeper.cli.arguments import confirm
from storykeeper.cli.output import counted, warn
from storykeeper.errors import ModelError

if TYPE_CHECKING:
    from storykeeper import Chat, Estimate


def confirm_cost(work: Sequence["Estimate"], yes: bool) -> None:
    paid = [each for each in work if each.paid]
    for each in paid:
        requests = counted(each.requests, "request")
        warn(
            f"{each.job.capitalize()}: about {requests} to {each.model}, with {each.tokens:,} tokens to read."
        )
    confirm("The provider may charge for this. Go ahead?", yes or not paid)


def raise_failures(chat: "Chat") -> None:
    if failures := [problem.text for problem in chat.upkeep.health() if problem.kind == "failure"]:
        raise ModelError(" ".join(failures))
