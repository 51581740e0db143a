"""Buttons, and what happens when one is pressed. The engine is synchronous, so its calls run in threads."""

import asyncio
import inspect
import json
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Any, TypeVar

from nicegui import Client, ui

from storykeeper import Chat, Error
from storykeeper.web.kit.elements import box, button_element, remove, text
from storykeeper.web.kit.labels import relabelled

Action = Callable[[], object]
Result = TypeVar("Result")

_AFTER_ACTION, _TOASTS = "after action", "toasts"
_TOAST_SECONDS = 9


def ignore(_: object) -> None:
    pass


def doing(work: Callable[[], Result], then: Callable[[Result], object] = ignore) -> Action:
    """An action that calls the engine off the event loop, and then shows what came of it."""

    async def action() -> None:
        then(await asyncio.to_thread(work))

    return action


async def abandonable(work: Callable[[], Result]) -> Result:
    """Wait for a call that stores nothing and may hang, in a thread that shutting down does not wait for."""
    outcome: Future[Result] = Future()

    def run() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(work())
            except Exception as error:
                outcome.set_exception(error)

    threading.Thread(target=run, name="storykeeper-web", daemon=True).start()
    return await asyncio.wrap_future(outcome)


def after_each_action(refresh: Action) -> None:
    ui.context.client.storage[_AFTER_ACTION] = refresh


async def perform(action: Action) -> None:
    """Call an action, and wait for it if it is asynchronous."""
    if inspect.isawaitable(result := action()):
        await result


def warn(words: str) -> None:
    toast(relabelled(words), tone="trouble")


async def reported(client: Client, action: Action, on_error: Callable[[str], object]) -> None:
    """Run an action and refresh its page. An expected failure is shown, not raised."""
    with client.content:  # which outlives whatever control began it
        try:
            await perform(action)
            await perform(client.storage.get(_AFTER_ACTION, lambda: None))
        except Error as error:
            on_error(relabelled(str(error)))
        except Exception as crash:  # or it would look as if it had worked; its text may hold a key
            on_error(f"That failed with a {type(crash).__name__}. The server's log says more.")
            raise


async def attempt(control: ui.element, action: Action, on_error: Callable[[str], object] = warn) -> None:
    """Run a control's action, one at a time."""
    if control.props.get("aria-busy"):
        return
    control.props["aria-busy"] = True
    try:
        await reported(control.client, action, on_error)
    finally:
        if not control.is_deleted:
            del control.props["aria-busy"]


def button(label: str, action: Action, icon: str | None = None, style: str = "", **more: Any) -> ui.element:
    control = button_element(label, style, icon, type="button", **more)
    return control.on("click", lambda: attempt(control, action), [])


def in_browser(function: str, *arguments: object) -> None:
    """Call a function of app.js."""
    ui.run_javascript(f"storykeeper.{function}(...{json.dumps(arguments)})")


def toast_area() -> None:
    ui.context.client.storage[_TOASTS] = box("toasts", popover="manual", role="status")


def toast(words: str, undo: Action | None = None, *, tone: str = "") -> None:
    area: ui.element = ui.context.client.storage[_TOASTS]

    def dismiss() -> None:
        remove(shown)

    def undone() -> Awaitable[None]:
        dismiss()
        return perform(undo or dismiss)

    with area.clear(), box(f"toast {tone}") as shown:
        text(words, dir="auto")
        if undo:
            button("Undo", undone, style="quiet")
        button("Dismiss", dismiss, "close", "icon")
    if not tone:  # trouble stays until it has been read
        asyncio.get_running_loop().call_later(_TOAST_SECONDS, dismiss)


def dismiss_good_news() -> None:
    """Take away a toast that tells of a success, which would mislead beside a refusal."""
    for shown in list(ui.context.client.storage[_TOASTS]):
        if "trouble" not in shown.classes:
            remove(shown)


def open_chat(chat: Chat) -> None:
    ui.navigate.to(f"/chat/{chat.id}")
