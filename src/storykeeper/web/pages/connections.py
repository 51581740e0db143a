"""The models that write replies, do memory work and search by meaning."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from nicegui import ui

from storykeeper import Keeper
from storykeeper.web.kit import forms
from storykeeper.web.kit.actions import button, doing, toast
from storykeeper.web.kit.dialogs import confirm
from storykeeper.web.kit.elements import box, empty, heading, hint, line, tag
from storykeeper.web.kit.words import dotted
from storykeeper.web.pages.connection_form import Details, edit_connection
from storykeeper.web.pages.frame import framed
from storykeeper.web.pages.model_choices import ModelChoices, model_name

_Edit = Callable[[Details], None]


@dataclass(frozen=True, slots=True)
class _Models:
    connections: list[tuple[str, Details]]  # each with its address
    choices: ModelChoices
    defaults: dict[str, str]


async def connections_page(keeper: Keeper, *, at_the_machine: bool = False) -> None:
    """Only a visitor who is `at_the_machine` may name a model file on it."""
    edit = partial(edit_connection, keeper, at_the_machine=at_the_machine)
    await framed(keeper, "/models", _load, partial(_draw, edit))


def _load(keeper: Keeper) -> _Models:
    own = keeper.connections
    defaults = {
        "replies": own.default or "",
        "helper": own.default_helper or "",
        "embeddings": own.default_embeddings,
    }
    return _Models([(each.url, each.model_dump()) for each in own.all()], ModelChoices.of(keeper), defaults)


def _draw(edit: _Edit, keeper: Keeper, models: _Models) -> None:
    with box("title-line"):
        heading("Models", 1)
        button("Add a connection", partial(edit, {}), "add", "primary")
    if not models.connections:
        empty("power", "Connect a hosted provider, or a model that runs on your own machine.")
    for address, details in models.connections:
        _connection(edit, keeper, address, details, is_default=details["name"] == models.defaults["replies"])
    _defaults(keeper, models)
    heading("Playing in another app", 2)
    address = f"{ui.context.client.request.base_url}v1"
    line(f"Give SillyTavern, or any front end, {address} as its OpenAI-compatible address.")
    hint("Its chats then get memory, and appear under Stories.")


def _connection(edit: _Edit, keeper: Keeper, address: str, details: Details, *, is_default: bool) -> None:
    name, connections = details["name"], keeper.connections
    with box("person", "article", data_key=name):
        with box("person-words"):
            with box("entry-head"):
                heading(name)
                if is_default:
                    tag("Default", "good")
            model = model_name(details["provider"], details["model"] or details["embedding_model"] or "")
            hint(dotted(model, "Built-in" if details["provider"] == "builtin" else address))
        with box("tools"):
            button(
                "Test",
                doing(partial(connections.test, name), lambda _: toast(f"{name} works.")),
                style="small",
            )
            if name != "environment":  # which only its variables can change
                button(f"Edit {name}", partial(edit, details), "edit", "icon")
                consequence = "Its key is erased. Chats that use it need another connection."
                remove = partial(
                    confirm, f"Remove {name}?", consequence, "Remove", partial(connections.remove, name)
                )
                button(f"Remove {name}", remove, "delete", "icon")


def _defaults(keeper: Keeper, models: _Models) -> None:
    connections, choices = keeper.connections, models.choices
    setters = {
        "replies": connections.set_default,
        "helper": lambda name: connections.set_default_helper(name or None),
        "embeddings": connections.set_default_embeddings,
    }

    def save(values: forms.Values) -> None:
        for job, set_default in setters.items():
            if values.text(job) != models.defaults[job]:
                set_default(values.text(job))

    def named(offered: dict[str, str]) -> dict[str, str]:
        return {name: words for name, words in offered.items() if name}

    heading("Defaults", 2)
    with forms.form(lambda values: doing(partial(save, values), lambda _: toast("Saved."))(), "form narrow"):
        if named(choices.replies):
            forms.select(
                "replies", "Replies are written by", named(choices.replies), models.defaults["replies"]
            )
        helpers = {"": "The model that writes the replies"} | named(choices.helpers)
        note = "Finding scenes and writing summaries. A small, cheap model is enough."
        forms.select("helper", "Memory work is done by", helpers, models.defaults["helper"], note)
        note = "The built-in models run on this machine, and download once."
        forms.select(
            "embeddings", "Search by meaning", named(choices.embeddings), models.defaults["embeddings"], note
        )
        with box("buttons"):
            forms.submit("Save defaults", "")
