"""How many corrections are saved rightly, what they replace, and how much else is saved by mistake.

Usage: python benchmarks/corrections.py [--helper-url URL] [--embeddings NAME] [--misses] [FILE...]

With no file it scores every set of cases, then imports chats that hold no corrections.
docs/benchmarks-corrections.md describes the cases.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from common import CASES, data_folder, json_lines

import storykeeper
from storykeeper import Chat, Fact

Case = dict[str, Any]
Options = argparse.Namespace


@dataclass
class Outcome:
    """For each measure that a case counts towards, whether it was met; and what was saved."""

    met: dict[str, bool]
    saved: list[Fact]
    bad_if_met: set[str] = field(default_factory=set)

    @property
    def is_a_miss(self) -> bool:
        main = (measure for measure in self.met if not measure.startswith(" "))
        return any(self.met[measure] == (measure in self.bad_if_met) for measure in main)


@contextmanager
def fresh_chat(case: Case, options: Options, embeddings: str = "none") -> Iterator[Chat]:
    helper = "helper" if options.helper_url else options.helper
    with (
        tempfile.TemporaryDirectory() as home,
        storykeeper.open(home, helper=helper, embeddings=embeddings) as keeper,
    ):
        if options.helper_url:
            keeper.connections.add("helper", base_url=options.helper_url, model=options.model, timeout=3_000)
        chat = keeper.create_chat(case["characters"], case["user"])
        chat.configure(scenes=False)
        yield chat


def say(chat: Chat, text: str) -> list[Fact]:
    """Type a message, let upkeep finish, and return the facts in force that came from it."""
    number = chat.add(chat.cast.user.id, text).number
    chat.prepare()
    return [fact for fact in chat.facts.current() if fact.number == number]


def asks(chat: Chat, kind: str) -> bool:
    return any(question.kind == kind for question in chat.facts.questions())


def having(facts: list[Fact], choices: list[str]) -> list[Fact]:
    return [fact for fact in facts if any(each.casefold() in fact.text.casefold() for each in choices)]


def remark(case: Case, options: Options) -> Outcome:
    """One remark after a reply, perhaps following up an earlier one."""
    expect = case["expect"]
    with fresh_chat(case, options, options.embeddings if case["earlier"] else "none") as chat:
        earlier = [fact for text in case["earlier"] for fact in say(chat, text)]
        chat.add(case["characters"][0], case["before"])
        saved = say(chat, case["text"])
        held, doubts, unclear = chat.facts.current(), asks(chat, "replaces"), asks(chat, "subject")
        offered = asks(chat, "remark")
    if expect == "none":
        return Outcome({"false saves": bool(saved) or unclear}, saved, {"false saves"})
    found = having(saved, case["contains"])
    if expect in ("fact", "pref"):
        found = [fact for fact in found if fact.kind.startswith(expect)]
    met = {"corrections right": bool(found)}
    if case["marked"]:
        met["marked corrections caught"] = bool(found)
        met["  caught or offered"] = bool(found) or offered
        met[f"  of them {'in English' if case['lang'] == 'en' else 'in other languages'}"] = bool(found)
    if expect in ("fact", "pref"):
        return Outcome(met, saved)
    earlier = having(earlier, case["earlier_contains"])
    stays = any(fact.id == old.id for fact in held for old in earlier)
    met["follow-ups rightly replaced or kept"] = bool(found and earlier) and stays == (expect == "keep")
    if expect == "keep":
        met["true facts retired unasked"] = bool(earlier) and not stays
    elif found and earlier:
        met["contradictions replaced or asked about, if both were caught"] = doubts or not stays
    return Outcome(met, held, {"true facts retired unasked"})


def pair(case: Case, options: Options) -> Outcome:
    """Two facts, each typed with /remember or /prefer."""
    with fresh_chat(case, options, options.embeddings) as chat:
        command = case.get("command", "remember")
        first = say(chat, f"/{command} {case['first']}")
        say(chat, f"/{command} {case['second']}")
        held, doubts = chat.facts.current(), asks(chat, "replaces")
    retired = any(all(old.id != fact.id for fact in held) for old in first)
    if case["relation"] == "contradicts":
        met = {"contradictions replaced or asked about": retired or doubts}
        return Outcome(met | ({"  of them replaced": retired} if retired or doubts else {}), held)
    met = {"true facts retired unasked": retired, f"{case['relation']} pairs asked about": doubts}
    return Outcome(met, held, set(met))


def table_talk(case: Case, options: Options) -> Outcome:
    """An aside from which nothing should be saved."""
    with fresh_chat(case, options) as chat:
        saved = say(chat, case["text"])
        met = {"false saves": bool(saved) or asks(chat, "subject"), "false offers": asks(chat, "remark")}
        return Outcome(met, saved, set(met))


def scoped(case: Case, options: Options) -> Outcome:
    """A remark whose subject and scope are judged too."""
    with fresh_chat(case, options) as chat:
        for speaker, text in case["before"]:
            chat.add(speaker, text)
        saved, unclear = say(chat, case["text"]), asks(chat, "subject")
    if case["expect"] == "none":
        return Outcome({"false saves": bool(saved) or unclear}, saved, {"false saves"})
    if case["expect"] == "ask":
        return Outcome({"unclear subjects asked about": unclear and not saved}, saved)
    subject = (case["subject"] or "").casefold().removeprefix("the ")
    right = any(
        (fact.kind, fact.scope) == (case["expect"], case["scope"]) and subject in fact.text.casefold()
        for fact in having(saved, [case["value"]])
    )
    return Outcome({"saved with the right subject and scope": right}, saved)


def way_to_play(case: Case) -> Callable[[Case, Options], Outcome]:
    return (
        pair
        if "relation" in case
        else remark
        if "earlier" in case
        else scoped
        if "expect" in case
        else table_talk
    )


def score(path: Path, options: Options) -> None:
    cases = json_lines(path)[:: options.every]
    with ThreadPoolExecutor(options.at_once) as pool:
        outcomes = list(pool.map(lambda case: way_to_play(case)(case, options), cases))
    total, met = Counter[str](), Counter[str]()
    print(path.name)
    for case, outcome in zip(cases, outcomes, strict=True):
        total.update(outcome.met.keys())
        met.update(measure for measure, is_met in outcome.met.items() if is_met)
        # Whoever has read the held-out misses can no longer measure with them.
        if options.misses and outcome.is_a_miss and "held" not in path.name:
            typed = [
                case[key]
                for key in ("expect", "relation", "earlier", "first", "second", "text")
                if case.get(key)
            ]
            print(f"    {typed} gave {[fact.text for fact in outcome.saved]}")
    for measure, count in total.items():
        print(f"  {measure}: {met[measure]} of {count} ({met[measure] / count:.1%})", flush=True)


def count_false_offers(path: Path, show_misses: bool) -> None:
    with (
        tempfile.TemporaryDirectory() as home,
        storykeeper.open(home, helper="none", embeddings="none") as keeper,
    ):
        chat = keeper.import_chat(path)
        typed = sum(message.role == "user" for message in chat.messages())
        offers = [question.text for question in chat.facts.questions()]
    if show_misses:
        for offer in offers:
            print(f"  {offer}")
    print(f"{path.name}: {len(offers)} corrections offered from {typed:,} of the user's messages")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path)
    parser.add_argument("--helper", default="none", help='"environment" uses STORYKEEPER_BASE_URL and _MODEL')
    parser.add_argument("--helper-url", help="an OpenAI-compatible endpoint, ending in /v1")
    parser.add_argument("--model", default="helper", help="the model to ask for there")
    parser.add_argument("--embeddings", default="builtin", help='"none" compares facts by their words alone')
    parser.add_argument("--at-once", type=int, default=1, help="how many cases are played at a time")
    parser.add_argument("--every", type=int, default=1, help="play only every so-manyth case")
    parser.add_argument("--misses", action="store_true")
    options = parser.parse_args()
    sets = (
        path for kind in ("remarks", "pairs", "table-talk") for path in sorted(CASES.glob(f"*-{kind}.jsonl"))
    )
    for path in options.files or [
        *sets,
        *sorted(CASES.glob("corrections-*.jsonl")),
        data_folder() / "corrections.jsonl",
    ]:
        score(path, options)
    if not options.files:
        for path in [data_folder() / "campaign.jsonl", *sorted(data_folder().glob("locomo/chat-*.jsonl"))]:
            count_false_offers(path, options.misses)


if __name__ == "__main__":
    main()
