"""What the extension adds to a turn of a long prose story, in the real SillyTavern, with the built-in embeddings.

It needs Linux, Chromium on the PATH, STORYKEEPER_TEST_DATA and STORYKEEPER_TEST_SILLYTAVERN. Most of its time goes
on embedding the history, which `--keep` saves the next run of the same length.
"""

import argparse
import os
import shutil
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import long_story
from long_story import READER, USER

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from support.tavern_with_extension import Table, tavern_with_extension

TURNS = 15
READING_SECONDS = 3  # between turns, as the player reads
# A turn waits for the extension in its interceptor, and in its listener on the finished prompt.
TIMERS = """() => {
    const { eventSource, eventTypes } = SillyTavern.getContext();
    const [intercept, event] = [storykeeperBeforeGeneration, eventTypes.GENERATE_AFTER_DATA];
    let started;
    globalThis.storykeeperBeforeGeneration = async (...given) => {
        await serverClock();
        started = performance.now();
        await intercept(...given);
        const waited = performance.now() - started;
        const [call] = performance.getEntriesByType("resource").filter((each) => each.name.endsWith("/sync")).slice(-1);
        globalThis.turn = { waited, call: call.duration };
        await serverClock();
    };
    eventSource.makeFirst(event, () => { started = performance.now(); });
    eventSource.makeLast(event, (_, isDryRun) => { if (!isDryRun) turn.waited += performance.now() - started; });
    performance.setResourceTimingBufferSize(100_000);
}"""
LOAD = """async (messages) => {
    const tavern = SillyTavern.getContext();
    tavern.chat.length = 0;
    for (const each of messages) tavern.chat.push({ ...each, is_system: false, extra: {} });
    await tavern.saveChat();
    await tavern.reloadCurrentChat();
}"""


def cpu_seconds(pid: int) -> float:
    """Return a process's CPU time, in all its living threads."""
    threads = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(int(each.read_text().split()[0]) for each in threads) / 1e9


def play(table: Table, said: list[str], clock: list[float], sizes: list[int], label: str) -> None:
    """Play turns, and print what the extension added to them."""
    waits, calls, cpu, sent = [], [], [], []
    for turn, reply in zip(said[1::2], said[::2], strict=True):
        time.sleep(READING_SECONDS)
        table.request_for(turn, reply)
        timed = table.page.evaluate("turn")
        waits.append(timed["waited"])
        calls.append(timed["call"])
        cpu.append(1000 * (clock[-1] - clock[-2]))
        sent.append(sizes[-1])
    print(
        f"{label}: median {median(waits):.0f} ms (first {waits[0]:.0f}, slowest {max(waits):.0f}), "
        f"of which the call {median(calls):.0f} ms; server CPU {median(cpu):.0f} ms; {median(sent):,.0f} bytes sent",
        flush=True,
    )


def measure(table: Table, length: int) -> None:
    story = list(long_story.prose(length + 4 * TURNS))
    later = [each["mes"] for each in story[length + length % 2 - 2 :]]
    clock, sizes = list[float](), list[int]()
    table.stop()
    del table.environment["STORYKEEPER_EMBEDDINGS"]
    server = table.start()
    table.page.expose_function("serverClock", lambda: clock.append(cpu_seconds(server.pid)))
    table.page.on(
        "request", lambda each: '"generation"' in (each.post_data or "") and sizes.append(len(each.post_data))
    )
    table.page.evaluate(TIMERS)
    table.tavern.enter(f"/persona-set mode=temp {USER}")
    table.tavern.start_solo({"ch_name": READER, "first_mes": "Welcome."})
    table.page.evaluate(LOAD, story[:length])
    chat = table.synced()

    def is_embedding() -> bool:
        return any(each["job"] == "embedding" for each in table.api("GET", f"{chat}/upkeep/estimate"))

    if is_embedding():
        play(table, later[: 2 * TURNS], clock, sizes, "While the history is being embedded")
    while is_embedding():
        time.sleep(15)
    play(table, later[2 * TURNS : 4 * TURNS], clock, sizes, f"{length:,} messages")
    print("Fallbacks:", table.api("GET", f"{chat}/report")["fallbacks"] or "none")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("length", type=int, nargs="?", default=5_000, help="of the chat, in messages")
    parser.add_argument("--keep", type=Path, help="a folder for Storykeeper's data, to use again")
    arguments = parser.parse_args()
    package, chromium = Path(os.environ["STORYKEEPER_TEST_SILLYTAVERN"]), shutil.which("chromium")
    with tempfile.TemporaryDirectory() as folder:
        if arguments.keep:
            arguments.keep.mkdir(parents=True, exist_ok=True)
            Path(folder, "home").symlink_to(arguments.keep.resolve())
        with tavern_with_extension(package, chromium, Path(folder)) as table:
            measure(table, arguments.length)


if __name__ == "__main__":
    main()
