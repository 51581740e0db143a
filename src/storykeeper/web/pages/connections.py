"""The models that write replies, do memory work and search by meaning."""

import asyncio
from dataclasses import dataclass
from functools import partial
from typing import Any

from nicegui import ui

from storykeeper import InvalidInput, Keeper
from storykeeper.web.kit import forms
from storykeeper.web.kit.actions import button, doing, toast
from storykeeper.web.kit.dialogs import confirm, dialog
from storykeeper.web.kit.elements import box, empty, fold, heading, hint, line, tag, text
from storykeeper.web.kit.words import dotted
from storykeeper.web.pages.frame import framed
from storykeeper.web.pages.model_choices import ModelChoices

_PROVIDER_NAMES = {
    "openrouter": "OpenRouter",
    "openai": "OpenAI",
    "anthropic": "Anthropic",
    "gemini": "Gemini",
    "ollama": "Ollama",
    "lmstudio": "LM Studio",
    "koboldcpp": "KoboldCpp",
    "custom": "Another",
}
_ADVANCED = {
    "context_window": ("Context window", "In tokens. Give it if the model's is small."),
    "timeout": ("Seconds to wait", ""),
    "key_env": ("Variable that holds the key", "In place of a stored key."),
    "embedding_model": ("Embedding model", "For search by meaning, in place of the built-in one."),
    "embedding_url": ("Embedding address", "If it is not the one above."),
    "embedding_via": ("Connection to borrow for embeddings", "Its key and address are used."),
}
_Details = dict[str, Any]


@dataclass(frozen=True, slots=True)
class _Models:
    connections: list[tuple[str, _Details]]  # each with its address
    choices: ModelChoices
    defaults: dict[str, str]


async def connections_page(keeper: Keeper) -> None:
    await framed(keeper, "/models", _load, _draw)


def _load(keeper: Keeper) -> _Models:
    own = keeper.connections
    defaults = {
        "replies": own.default or "",
        "helper": own.default_helper or "",
        "embeddings": own.default_embeddings,
    }
    return _Models([(each.url, each.model_dump()) for each in own.all()], ModelChoices.of(keeper), defaults)


def _draw(keeper: Keeper, models: _Models) -> None:
    with box("title-line"):
        heading("Models", 1)
        button("Add a connection", partial(_edit, keeper, {}), "add", "primary")
    if not models.connections:
        empty("power", "Connect a hosted provider, or a model that runs on your own machine.")
    for address, details in models.connections:
        _connection(keeper, address, details, is_default=details["name"] == models.defaults["replies"])
    _defaults(keeper, models)
    heading("Playing in another app", 2)
    address = f"{ui.context.client.request.base_url}v1"
    line(f"Give SillyTavern, or any front end, {address} as its OpenAI-compatible address.")
    hint("Its chats then get memory, and appear under Stories.")


def _connection(keeper: Keeper, address: str, details: _Details, *, is_default: bool) -> None:
    name, connections = details["name"], keeper.connections
    with box("person", "article", data_key=name):
        with box("person-words"):
            with box("entry-head"):
                heading(name)
                if is_default:
                    tag("Default", "good")
            hint(dotted(details["model"] or details["embedding_model"] or "", address))
        with box("tools"):
            button(
                "Test",
                doing(partial(connections.test, name), lambda _: toast(f"{name} works.")),
                style="small",
            )
            if name != "environment":  # which only its variables can change
                button(f"Edit {name}", partial(_edit, keeper, details), "edit", "icon")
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
        if models.connections:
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


def _edit(keeper: Keeper, details: _Details) -> None:
    connections, own_name = keeper.connections, details.get("name", "")
    providers = connections.providers

    def save(values: forms.Values) -> str:
        nonlocal own_name
        name = own_name or values.text("name") or values.text("provider")
        if name != own_name and any(each.name == name for each in connections.all()):
            raise InvalidInput(f"There is already a connection called {name}. Give this one another name.")
        typed = {key: values.text(key) or None for key in ("provider", "base_url", "model", *_ADVANCED)}
        kept = {key: value for key, value in details.items() if key != "name"}
        own_name = connections.add(name, api_key=values.text("key") or None, **kept | typed).name
        return own_name

    async def send(values: forms.Values) -> None:
        outcome.set_text("")
        name = await asyncio.to_thread(save, values)
        if values.pressed != "test":
            return opened.close()
        await asyncio.to_thread(connections.test, name)
        outcome.set_text("It works, and is saved.")
        return None

    with dialog(f"Edit {own_name}" if own_name else "Add a connection") as opened, forms.form(send):
        known = {
            key: _PROVIDER_NAMES.get(key, key) for key in sorted(providers, key=lambda key: key == "custom")
        }
        forms.picks("provider", "Provider", known, [details.get("provider", "openrouter")], one=True)
        forms.field("model", "Model", details.get("model"), placeholder="Its name, as the provider spells it")
        note = (
            "Leave it empty to keep the stored key."
            if own_name
            else "It stays on this machine. A local model needs none."
        )
        forms.field("key", "API key", "", note, type="password", autocomplete="new-password")
        note = "Needed only for another provider, or an unusual port."
        forms.field(
            "base_url", "Address", details.get("base_url"), note, placeholder="http://127.0.0.1:8080/v1"
        )
        with fold("More"):
            if not own_name:
                forms.field("name", "Name of this connection", placeholder="The provider's")
            for key, (label, note) in _ADVANCED.items():
                forms.field(key, label, details.get(key), note)
        outcome = text("", "form-outcome", "p", role="status")
        with box("dialog-foot"):
            forms.submit("Save and test", "", "test")
            forms.submit("Save")
