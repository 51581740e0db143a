"""How fast memory is as a story grows, beside a floor and beside mem0. It takes a quarter of an hour or more."""

import argparse
import compileall
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from statistics import median

import long_story
import numpy as np
from common import prepared
from long_story import READER, USER

import storykeeper
from storykeeper.models.local import LOCAL_MODELS

SAMPLES = 60
LARGEST_FOR_THE_PEER = 10_000
SENT_BY_A_FRONT_END = 100  # messages
BACKLOG = 10_000  # messages
MODEL = LOCAL_MODELS["builtin"]
# `ru_maxrss` would include the benchmark's own memory, which a child inherits.
IN_A_NEW_PROCESS = """
import pathlib, sys, storykeeper
keeper = storykeeper.open(sys.argv[1], helper="none")
{}
print(pathlib.Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0], flush=True)
"""
FIRST_PROMPT = "assert keeper.chat(keeper.chats()[0].id).prompt(sys.argv[2]).report.recalled"
IMPORT = "keeper.import_chat(sys.argv[2])"

Figures = dict[str, float]


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def milliseconds(
    work: Callable[[str], object],
    texts: Sequence[str],
    percentile: int,
    before: Callable[[str], object] = len,
) -> float:
    times = []
    for text in texts[: SAMPLES + 1]:
        before(text)
        times.append(seconds(lambda text=text: work(text)))
    return float(np.percentile(times[1:], percentile)) * 1_000


def building(keeper: storykeeper.Keeper, size: int) -> tuple[storykeeper.Chat, Figures]:
    path = long_story.written(keeper.folder, long_story.lines(size))
    figures = {"import, s": seconds(lambda: keeper.import_chat(path))}
    chat = keeper.chat(keeper.chats()[0].id)
    long_story.complicate(chat, size)
    chat.configure(embeddings="none")
    figures["model-free prepare, s"] = seconds(lambda: prepared(chat))
    chat.configure(embeddings="builtin")
    texts = [message.text for message in chat.messages()]
    figures["indexing, messages/s"] = size / seconds(lambda: prepared(chat))
    sample = texts[:: max(1, size // 2_000)]
    figures["bare model, messages/s"] = len(sample) / seconds(lambda: MODEL.embed(sample, awaited=True))
    return chat, figures


@contextmanager
def upkeep_running(folder: Path, chat_id: str) -> Iterator[storykeeper.Chat]:
    """The chat as an app holds it, while the background embeds another that has just been imported."""
    with storykeeper.open(folder, helper="none", background=True) as keeper:
        chat = keeper.chat(chat_id)
        chat.prompt(READER)
        # Reworded, since a text that any chat has embedded is not embedded again.
        backlog = (line | {"mes": f"{line['mes']} {chat.revision}."} for line in long_story.lines(BACKLOG))
        imported = keeper.import_chat(long_story.written(folder, backlog), separate=True)
        time.sleep(2)  # the background lets a change settle first
        yield chat
        if all(due.job != "embedding" for due in imported.upkeep.estimate()):
            raise SystemExit("The background finished embedding before the turns ended.")
        keeper.delete_chat(imported.id)


def turn(chat: storykeeper.Chat, texts: Sequence[str], *, editing: bool = False) -> float:
    def reply(text: str) -> None:
        chat.add(READER, "Very well.")
        if editing:
            chat.edit(7, text)

    return milliseconds(lambda text: (chat.add(USER, text), chat.prompt(READER)), texts, 95, reply)


def playing(folder: Path, chat: storykeeper.Chat, size: int, turns: dict[str, list[str]]) -> Figures:
    vectors, figures = np.random.default_rng(0).random((size, 384), np.float32), Figures()
    for kind, texts in turns.items():
        figures[f"floor, {kind}, p95 ms"] = milliseconds(lambda t: vectors @ MODEL.embed([t])[0], texts, 95)
        figures[f"recall, {kind}, p50 ms"] = milliseconds(
            lambda t: chat.recall(t, reader=READER, budget=1_000), texts, 50
        )
        figures[f"add and prompt, {kind}, p95 ms"] = turn(chat, texts)
        figures[f"after an early edit, {kind}, p95 ms"] = turn(chat, texts, editing=True)
        with upkeep_running(folder, chat.id) as busy:
            figures[f"during upkeep, {kind}, p95 ms"] = turn(busy, texts)
        prepared(chat)
    chat.configure(recall=False)
    figures["with recall off, question, p95 ms"] = turn(chat, turns["question"])
    chat.configure(recall=True)
    figures["finding no upkeep due, p50 ms"] = milliseconds(
        lambda _: chat.upkeep.estimate(), turns["question"], 50
    )
    return figures


def relaying(keeper: storykeeper.Keeper, chat: storykeeper.Chat, turns: dict[str, list[str]]) -> Figures:
    """All that the proxy does between reading a request and sending it on."""
    keeper.connections.add("unused", provider="llama.cpp")
    # The turns so far repeat old messages word for word, which no front end's history does.
    for place, text in enumerate(turns["question"][: SENT_BY_A_FRONT_END // 2]):
        chat.add(READER, f"You have asked {place} things so far.")
        chat.add(USER, f"{text} That is question {place}.")
    history = [
        {"role": "user", "content": m.text}
        if m.role == "user"
        else {"role": "assistant", "content": f"{m.speaker}: {m.text}"}
        for m in chat.messages(limit=SENT_BY_A_FRONT_END)
    ]
    nudge = {"role": "system", "content": f"[Write the next reply only as {READER}.]"}

    def relay(text: str) -> None:
        reply = {
            "role": "assistant",
            "content": f"{READER}: That makes {len(history)} things that you have told me.",
        }
        history.extend([reply, {"role": "user", "content": text}])
        relayed = keeper.proxy.relay({"messages": [*history[-SENT_BY_A_FRONT_END:], nudge], "stream": True})
        if relayed.problem or relayed.chat_id != chat.id:
            raise SystemExit(f"The proxy did not follow the chat. {relayed.problem}")

    return {
        f"proxy, {kind}, p95 ms": milliseconds(relay, texts[SAMPLES + 1 :], 95)
        for kind, texts in turns.items()
    }


def in_a_new_process(work: str, folder: Path, argument: str | Path) -> tuple[float, float]:
    """Its seconds, start-up included, and its peak megabytes."""
    start, command = (
        time.perf_counter(),
        [sys.executable, "-c", IN_A_NEW_PROCESS.format(work), folder, argument],
    )
    with subprocess.Popen(command, stdout=subprocess.PIPE) as child:
        kilobytes = float(next(iter(child.stdout or ())))
        return time.perf_counter() - start, kilobytes / 1024


def starting(folder: Path, size: int) -> Figures:
    taken, peak = in_a_new_process(FIRST_PROMPT, folder, READER)
    _, importing = in_a_new_process(
        IMPORT, folder / "another", long_story.written(folder, long_story.lines(size))
    )
    return {
        "first prompt in a new process, s": taken,
        "its peak, MB": peak,
        "an import's peak, MB": importing,
    }


def of_the_peer(folder: Path, size: int, turns: dict[str, list[str]]) -> Figures:
    from peer import Mem0

    mem0, texts = Mem0(folder), [f"{line['name']}: {line['mes']}" for line in long_story.lines(size)]
    figures = {"mem0 indexing, messages/s": size / seconds(lambda: mem0.add(texts))}
    return figures | {
        f"mem0 search, {kind}, p50 ms": milliseconds(mem0.search, own, 50) for kind, own in turns.items()
    }


def measured(folder: Path, size: int, with_peer: bool) -> Figures:
    turns = {"question": long_story.questions(), "paragraph": long_story.paragraphs()}
    with storykeeper.open(folder, helper="none") as keeper:
        chat, figures = building(keeper, size)
        figures["branch, s"] = median(seconds(lambda: chat.branch(size)) for _ in range(3))
        figures |= playing(folder, chat, size, turns) | relaying(keeper, chat, turns)
        chat.add(USER, turns["question"][0])
    figures |= starting(folder, size)
    return figures | (of_the_peer(folder / "mem0", size, turns) if with_peer else {})


def plot(results: dict[int, Figures], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(6.4, 3.6), layout="constrained")
    axes = figure.subplots()
    for name in (
        "mem0 search, question, p50",
        "add and prompt, question, p95",
        "recall, question, p50",
        "floor, question, p95",
    ):
        points = {size: each[f"{name} ms"] for size, each in results.items() if f"{name} ms" in each}
        axes.loglog(list(points), list(points.values()), marker="o", label=name.replace(", question", ""))
    axes.set(xlabel="Messages in the chat", ylabel="Milliseconds for a short question")
    axes.minorticks_off()
    axes.set_xticks(list(results), [f"{size:,}" for size in results])
    axes.set_yticks(ticks := [1, 3, 10, 30, 100], map(str, ticks))
    figure.legend(loc="outside upper center", ncols=2, frameon=False)
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[1_000, 10_000, 100_000])
    parser.add_argument("--no-peer", action="store_true", help="leave mem0 out")
    parser.add_argument("--plot", type=Path, help="an image file to draw latency in")
    options, results = parser.parse_args(), dict[int, Figures]()
    MODEL.load(lambda _: None)
    compileall.compile_dir(storykeeper.__path__[0], quiet=1)  # as installing does, for the new processes
    for size in options.sizes:
        with tempfile.TemporaryDirectory() as folder:
            results[size] = measured(Path(folder), size, not options.no_peer and size <= LARGEST_FOR_THE_PEER)
        print(size, json.dumps(results[size]), file=sys.stderr, flush=True)
    print(f"{'':<42}", *(f"{size:>9,}" for size in results))
    for name in dict.fromkeys(name for each in results.values() for name in each):
        print(
            f"{name:<42}", *(f"{each[name]:9.2f}" if name in each else " " * 9 for each in results.values())
        )
    asking_for_help = [sys.executable, "-m", "storykeeper", "--help"]
    best = min(
        seconds(lambda: subprocess.run(asking_for_help, capture_output=True, check=True)) for _ in range(5)
    )
    print(f"storykeeper --help takes {best:.2f} s")
    if options.plot:
        plot(results, options.plot)


if __name__ == "__main__":
    main()
