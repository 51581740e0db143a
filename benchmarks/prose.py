"""How often the finished prompt holds the words that a turn of prose role-play needs, beside a plain search.

Usage: python benchmarks/prose.py [--half tuning|held-out] [--buried] [--embeddings NAME] [--plot FILE]
"""

import argparse
import math
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from statistics import mean, median
from typing import NamedTuple
from unittest.mock import patch

import numpy as np
from prose_stories import RECENT, Line, Probe, Story, followed_by, played, stories, with_budget

import storykeeper
from storykeeper.models.local import LOCAL_MODELS
from storykeeper.recall import ranking
from storykeeper.story.text import estimate_tokens
from storykeeper.story.words import terms

BUDGETS = (2_000, 6_500)
BURIED_UNDER = 2_000  # messages
SENT_BY_THE_FRONT_END = 12  # messages
KINDS = ("direct", "allusion", "changed")


class Result(NamedTuple):
    probe: Probe
    is_found: bool
    tokens: int  # of recalled text


Method = Callable[
    [Probe], tuple[str, int]
]  # gives the text that is sent for a probe, and the tokens recalled


def through_the_library(chat: storykeeper.Chat, story: Story) -> Method:
    def ask(probe: Probe) -> tuple[str, int]:
        asked = chat.add(story.user, probe.turn)
        prompt = chat.prompt(probe.reader)
        chat.delete(asked.number)
        assert prompt.report.window_start > len(story.lines), "the story is still in the live window"
        return "\n".join(each["content"] for each in prompt.messages), prompt.report.sections.get(
            "recalled_scenes", 0
        )

    return ask


def through_the_proxy(
    keeper: storykeeper.Keeper, chat: storykeeper.Chat, story: Story, lines: Sequence[Line]
) -> Method:
    """Each probe takes the last one's place, as if the player had edited it."""
    is_group = len(story.characters) > 1

    def as_sent(line: Line) -> dict[str, str]:
        label = f"{line.speaker}: " if is_group and not line.by_user else ""
        return {"role": "user" if line.by_user else "assistant", "content": label + line.text}

    def ask(probe: Probe) -> tuple[str, int]:
        prompt = {
            "role": "system",
            "content": f"Play on. [storykeeper char={probe.reader}; user={story.user}]",
        }
        history = map(as_sent, [*lines[-SENT_BY_THE_FRONT_END:], Line(story.user, True, probe.turn)])
        relayed = keeper.proxy.relay({"messages": [prompt, *history], "stream": True}, name=chat.id)
        assert relayed.chat_id == chat.id and not relayed.problem, relayed.problem
        text = "\n".join(each["content"] for each in relayed.body["messages"])
        return text, relayed.memory.fitted.report.sections.get("recalled_scenes", 0)

    return ask


def by_paragraph(lines: Sequence[Line], embeddings: str) -> Callable[[int], Method]:
    """The baseline: paragraphs as written, ranked by BM25 plus cosine, each scaled to its best, filling a budget."""
    paragraphs = [
        (line.speaker, each)
        for line in lines[:-SENT_BY_THE_FRONT_END]
        for each in line.text.split("\n\n")
        if each.strip()
    ]
    shown = [f"{speaker}: {text}" for speaker, text in paragraphs]
    counts = [Counter(terms(text)) for _, text in paragraphs]
    holders, average = (
        Counter(term for each in counts for term in each),
        mean(each.total() for each in counts),
    )
    model = LOCAL_MODELS.get(embeddings)
    vectors = model.embed([text for _, text in paragraphs], awaited=True) if model else None

    def bm25(count: Counter[int], asked: set[int]) -> float:
        damper = 1.2 * (0.25 + 0.75 * count.total() / average)
        return sum(
            math.log1p((len(counts) - holders[term] + 0.5) / (holders[term] + 0.5))
            * count[term]
            / (count[term] + damper)
            for term in asked & count.keys()
        )

    def within(budget: int) -> Method:
        def ask(probe: Probe) -> tuple[str, int]:
            asked = set(terms(probe.turn))
            parts = [np.array([bm25(each, asked) for each in counts])]
            parts += [vectors @ model.embed([probe.turn])[0]] if model else []
            chosen, used = [], 0
            for at in np.argsort(-sum(each / max(each.max(), 1e-9) for each in parts))[:300]:
                if used + (size := estimate_tokens(shown[at]) + 1) <= budget:
                    chosen.append(shown[at])
                    used += size
            return "\n".join(chosen), used

        return ask

    return within


def results_of(method: Method, story: Story) -> Iterator[Result]:
    for probe in story.probes:
        text, tokens = method(probe)
        yield Result(probe, probe.is_answered_by(text), tokens)


def found(results: Sequence[Result], kinds: Sequence[str] = KINDS) -> float:
    return mean(each.is_found for each in results if each.probe.kind in kinds)


def median_tokens(results: Sequence[Result], kinds: Sequence[str]) -> float:
    return median(each.tokens for each in results if each.probe.kind in kinds)


def print_row(name: str, results: Sequence[Result]) -> None:
    shares = (f"{found(results, kinds):9.1%}" for kinds in (KINDS, *([kind] for kind in KINDS)))
    sizes = (f"{median_tokens(results, kinds):11,.0f}" for kinds in (KINDS, ["small_talk"]))
    print(f"{name:<32}", *shares, *sizes, sep="", flush=True)


def measure(keeper: storykeeper.Keeper, chosen: Sequence[Story], more: int, embeddings: str) -> None:
    rows: dict[str, list[Result]] = {}
    print(
        f"{'':<32}{'All':>9}", *(f"{kind:>9}" for kind in KINDS), f"{'Tokens':>11}{'Small talk':>11}", sep=""
    )
    for story in chosen:
        lines = followed_by(story, more)
        chat, baseline = played(keeper, story, lines), by_paragraph(lines, embeddings)
        for budget in BUDGETS:
            with_budget(chat, budget)
            for_the_proxy = chat.branch(len(lines))
            for_the_proxy.configure(max_context=None)
            methods = {
                "library": through_the_library(chat, story),
                "proxy": through_the_proxy(keeper, for_the_proxy, story, lines),
                "paragraphs": baseline(budget),
            }
            for name, method in methods.items():
                results = list(results_of(method, story))
                rows.setdefault(f"{budget:,}, {name}", []).extend(results)
                if budget == BUDGETS[0] and name != "proxy":
                    print_row(f"  {story.name}, {name}", results)
    for name, results in rows.items():
        print_row(name, results)


def plot(keeper: storykeeper.Keeper, chosen: Sequence[Story], path: str) -> None:
    """What is found, against what small talk is given, as its share of the room is moved."""
    from matplotlib import pyplot  # the benchmarks extra

    chats = [
        (with_budget(played(keeper, each, followed_by(each, RECENT)), BUDGETS[0]), each) for each in chosen
    ]
    shipped, points = ranking.SHARE_FOR_SMALL_TALK, {}
    for share in sorted({0, 0.1, 0.2, 0.3, 0.6, 0.8, 1, shipped}):
        with patch.object(ranking, "SHARE_FOR_SMALL_TALK", share):
            results = [
                r for chat, story in chats for r in results_of(through_the_library(chat, story), story)
            ]
        points[share] = median_tokens(results, ["small_talk"]), 100 * found(results)
        print_row(f"{share:.0%} of the room", results)
    figure, axes = pyplot.subplots(figsize=(6.4, 3.6), layout="constrained")
    axes.plot(*zip(*points.values(), strict=True), marker="o")
    axes.annotate(
        "as shipped",
        points[shipped],
        xytext=(8, -22),
        textcoords="offset points",
        arrowprops={"arrowstyle": "-"},
    )
    axes.set(
        xlabel="Tokens recalled for small talk, at the median",
        ylabel="Turns whose words are in the prompt, %",
    )
    axes.grid(alpha=0.3)
    figure.savefig(path, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", default="held-out")
    parser.add_argument("--only", nargs="*", help="the names of some stories")
    parser.add_argument(
        "--buried", action="store_true", help=f"follow each story with {BURIED_UNDER:,} messages"
    )
    parser.add_argument("--embeddings", default="builtin")
    parser.add_argument("--plot", help="draw the trade-off with small talk into this file")
    options = parser.parse_args()
    chosen = [each for each in stories(options.half) if not options.only or each.name in options.only]
    with (
        tempfile.TemporaryDirectory() as home,
        storykeeper.open(home, embeddings=options.embeddings, helper="none") as keeper,
    ):
        keeper.connections.add(
            "provider", base_url="http://127.0.0.1:9/v1"
        )  # for the proxy, and never called
        if options.plot:
            plot(keeper, chosen, options.plot)
        else:
            measure(keeper, chosen, BURIED_UNDER if options.buried else RECENT, options.embeddings)


if __name__ == "__main__":
    main()
