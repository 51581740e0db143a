"""Asking before paid work, and reporting how it went."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from storykeeper.cli.arguments import confirm
from storykeeper.cli.output import counted, print_json, progress_bar, say, warn
from storykeeper.cli.views import helper_usage
from storykeeper.errors import Error, ModelError

if TYPE_CHECKING:
    from storykeeper import Chat, Estimate, Problem
    from storykeeper.story.chats import ModeRules

_MOST_NAMED = 10


def mode_rules(chat: "Chat") -> "ModeRules":
    """Return what a chat's mode decides."""
    from storykeeper.story.chats import MODE_RULES

    return MODE_RULES[chat.mode]


def who_helps(chat: "Chat") -> str:
    """Return a sentence that says which model does a chat's memory work."""
    try:
        helper = chat.upkeep.helper
    except Error as error:  # a missing key must not fail the command that only mentions the helper
        return f"Memory work waits for its model. {error}"
    if helper:
        return f"Memory work is done by {helper}. For none, run: storykeeper settings {chat.id} helper=none"
    is_group = sum(member.character.kind == "character" for member in chat.cast.all()) > 1
    rules = mode_rules(chat)
    goes_by_presence = is_group and not (rules.has_days or rules.has_game_master)
    presence = " A scene is remembered by those who spoke in it." if goes_by_presence else ""
    return f"Memory work is done without a model, by quoting key sentences.{presence}"


def cost(work: "Estimate") -> str:
    if not work.paid:
        return f"{work.job.capitalize()}: free, on this machine."
    requests = counted(work.requests, "request")
    told = f"{work.job.capitalize()}: about {requests} to {work.model}, with {work.tokens:,} tokens to read."
    return f"{told} That is a guess, and meant to be high." if work.guessed else told


def confirm_cost(work: Sequence["Estimate"], yes: bool) -> None:
    paid = [each for each in work if each.paid]
    for each in paid:
        warn(cost(each))
    confirm("The provider may charge for this. Go ahead?", yes or not paid)


def raise_failures(chat: "Chat", kinds: Sequence[str] = ("failure",)) -> None:
    if failures := [each.text for each in chat.upkeep.health() if each.kind in kinds]:
        raise ModelError(" ".join(failures))


def repair(chat: "Chat", yes: bool, json: bool = False) -> None:
    confirm_cost(chat.upkeep.estimate(), yes)
    with progress_bar("Fixing") as progress:
        fixed = chat.upkeep.fix(progress)
    if json:
        print_json(fixed)
    else:
        if fixed.scenes:
            say(f"Fixed {counted(fixed.scenes, 'scene')}.", end=" ")
        say("Still to be seen to:" if fixed.left else "Nothing is left to fix.")
        show_problems(fixed.left)
    if any(problem.kind == "failure" for problem in fixed.left):
        raise ModelError("Some of the work failed. What was finished is kept.")


def show_health(chat: "Chat") -> None:
    problems = chat.upkeep.health()
    show_problems(problems)
    if any(problem.fixable for problem in problems):
        say(f"To repair what needs no decision, run: storykeeper fix {chat.id}")
    elif not problems:
        say("Memory has no problems.")
    say("\n".join([who_helps(chat), *map(helper_usage, chat.upkeep.usage())]), "dim")


def show_problems(problems: Sequence["Problem"]) -> None:
    for problem in problems:
        say(f"- {problem.text}", None if problem.passing else "yellow")
        named = {
            "Scenes": problem.scenes,
            "Summaries": [each[:6] for each in problem.summaries],
            "Entries": [each[:6] for each in problem.entries],
        }
        for label, which in named.items():
            if which and problem.kind == "review":
                more = ", …" if len(which) > _MOST_NAMED else ""
                say(f"  {label}: {', '.join(map(str, which[:_MOST_NAMED]))}{more}", "dim")
