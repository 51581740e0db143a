"""A real `storykeeper serve`, and short words for using its pages."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager

PATIENCE = 60_000  # milliseconds
SIZES = {
    "desktop": {"viewport": {"width": 1280, "height": 800}},
    "phone": {"viewport": {"width": 390, "height": 800}, "is_mobile": True, "has_touch": True},
}


@contextmanager
def served(folder, *arguments, logging=""):
    """Gives the address. The server must leave its working directory empty, and log only `logging`."""
    (working := folder / "working").mkdir()
    clean = {
        k: v for k, v in os.environ.items() if not (k.startswith("STORYKEEPER_") or k.endswith("_API_KEY"))
    }
    own = {
        "STORYKEEPER_HOME": str(folder / "home"),
        "STORYKEEPER_EMBEDDINGS": "none",
        "PYTHONUNBUFFERED": "1",
    }
    command = [sys.executable, "-m", "storykeeper", "serve", "--port", "0", *arguments]
    with (
        (folder / "log").open("w") as log,
        subprocess.Popen(
            command, cwd=working, env=clean | own, stdout=subprocess.PIPE, stderr=log, text=True
        ) as process,
    ):
        try:
            yield re.search(r"http://\S+", process.stdout.readline())[0]
        finally:
            process.terminate()
            process.wait(60)
    assert list(working.iterdir()) == []
    assert (folder / "log").read_text() == logging


def press(within, name):
    within.get_by_role("button", name=name, exact=isinstance(name, str)).last.click()


def dialog(page):
    return page.get_by_role("dialog").last


def finish(page, label):
    """Press a dialog's button, and wait for it to close."""
    opened = dialog(page).element_handle()
    press(dialog(page), label)
    opened.wait_for_element_state("hidden")


def message(page, number):
    return page.locator(f'[data-key="message {number}"]')


def choose(page, number, item):
    """Pick from a message's menu, and let it close: the dialog that follows may have a button of that name."""
    press(message(page, number), "More")
    finish(page, item)


def send(page, words):
    page.get_by_label("Your message").fill(words)
    press(page, "Send")


def drawer(page, tab):
    memory = page.get_by_role("complementary", name="Memory")
    if not memory.is_visible():
        press(page, re.compile("^Memory"))
    press(memory.get_by_role("navigation"), tab)
    return memory


def drop(page, name, text):
    script = """([name, text]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([text], name));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
    }"""
    page.locator("[data-drops]").wait_for(state="attached")
    page.evaluate(script, [name, text])


def flaws(page):
    """Controls that have no label, and anything that makes the page scroll sideways."""
    return page.evaluate("""() => [
        ...[...document.querySelectorAll("a, button, select, textarea, input:not([type=hidden])")]
            .filter((each) => !(each.ariaLabel || each.labels?.length || each.textContent.trim())),
        ...[...document.querySelectorAll("html, dialog, .panel, .scroller")]
            .filter((each) => each.scrollWidth > each.clientWidth + 1),
    ].map((each) => each.outerHTML.slice(0, 150))""")
