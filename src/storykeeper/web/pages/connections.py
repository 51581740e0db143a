"""The models that write replies, do memory work and search by meaning."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import cast

from nicegui import ui

from storykeeper import Keeper
from storykeeper.api.connections import Defaults
from storykeeper.web.kit import forms
from storykeeper.web.kit.actions import abandonable, button, doing, toast
from storykeeper.web.kit.dialogs import form_dialog
from storykeeper.web.kit.elements import box, empty, heading, hint, line, tag
from storykeeper.web.kit.labels import SETTING_LABELS
from storykeeper.web.kit.words import dotted, listed
from storykeeper.web.pages.connection_form import ConnectionValues, edit_connection
from storykeeper.web.pages.frame import framed
from storykeeper.web.pages.model_choices import ModelChoices, model_name

_MOST_NAMED = 5  # stories
_OpenEditor = Callable[[ConnectionValues], None]


@dataclass(frozen=True, slots=True)
class _ModelsPage:
    connections: list[tuple[str, ConnectionValues]]  # each with its address
    choices: ModelChoices
    defaults: dict[str, str]


async def connections_page(keeper: Keeper, *, is_local: bool = False) -> None:
    """Only a visitor who `is_local`, on the server's own machine, may name a model file on it."""
    edit = partial(edit_connection, keeper, is_local=is_local)
    await framed(keeper, "/models", _load, partial(_draw, edit))


def _load(keeper: Keeper) -> _ModelsPage:
    own = keeper.connections
    defaults = {
        "connection": own.default or "",
        "helper": own.default_helper or "",
        "embeddings": own.default_embeddings,
    }
    return _ModelsPage(
        [(each.url, each.model_dump()) for each in own.all()], ModelChoices.of(keeper), defaults
    )


def _draw(edit: _OpenEditor, keeper: Keeper, models: _ModelsPage) -> None:
    with box("title-line"):
        heading("Models", 1)
        button("Add a connection", partial(edit, {}), "add", "primary")
    if not models.connections:
        empty("power", "Connect a hosted provider, or a model that runs on your own machine.")
    for address, details in models.connections:
        _connection(
            edit, keeper, address, details, is_default=details["name"] == models.defaults["connection"]
        )
    _defaults(keeper, models)
    heading("Playing in another app", 2)
    address = f"{ui.context.client.request.base_url}v1"
    line(f"Give SillyTavern, or any front end, {address} as its OpenAI-compatible address.")
    hint("Its chats then get memory, and appear under Stories.")


def _connection(
    edit: _OpenEditor, keeper: Keeper, address: str, details: ConnectionValues, *, is_default: bool
) -> None:
    name, connections = details["name"], keeper.connections

    async def test() -> None:
        toast(f"Waiting for {name} to answer.")
        await abandonable(partial(connections.test, name))
        toast(f"{name} works.")

    with box("person", "article", data_key=name):
        with box("person-words"):
            with box("entry-head"):
                heading(name)
                if is_default:
                    tag("Default", "good")
            model = model_name(details["provider"], details["model"] or details["embedding_model"] or "")
            hint(dotted(model, "Built-in" if details["provider"] == "builtin" else address))
        with box("tools"):
            button("Test", test, style="small")
            if name != "environment":  # which only its variables can change
                button(f"Edit {name}", partial(edit, details), "edit", "icon")
                ask = doing(partial(_uses, keeper, name), partial(_ask_to_remove, keeper, name))
                button(f"Remove {name}", ask, "delete", "icon")


def _uses(keeper: Keeper, name: str) -> list[str]:
    """Say what would be left without a connection."""
    own, uses = keeper.connections, []
    if name == own.default:
        uses.append(
            "It is the default, so stories that choose no model cannot reply until you choose another."
        )
    if name == own.default_helper:
        uses.append("It does memory work by default. The model that writes the replies will do that instead.")
    if name == own.default_embeddings:
        uses.append("It searches by meaning by default. The built-in model will do that instead.")
    if titles := [f"“{title}”" for title in own.used_by(name)]:
        named = titles[:_MOST_NAMED] + (
            [f"{len(titles) - _MOST_NAMED:,} more"] if titles[_MOST_NAMED:] else []
        )
        uses.append(f"You will need to choose another in the settings of {listed(named)}.")
    if borrowers := [each.name for each in own.all() if each.embedding_via == name]:
        uses.append(f"Its key and address are borrowed by {listed(borrowers)}.")
    return uses


def _ask_to_remove(keeper: Keeper, name: str, uses: list[str]) -> None:
    with form_dialog(f"Remove {name}?", "Remove", lambda _: keeper.connections.remove(name), tone="danger"):
        for use in uses or ["No story uses it."]:
            line(use)
        hint("Any key that was saved with it is erased.")


def _defaults(keeper: Keeper, models: _ModelsPage) -> None:
    connections, choices = keeper.connections, models.choices
    edit = forms.Edit(models.defaults, SETTING_LABELS)

    def save(values: forms.Values) -> None:
        changed = edit.changes(values, _load(keeper).defaults)
        connections.set_defaults(**cast(Defaults, {job: name or None for job, name in changed.items()}))

    def select(job: str, offered: dict[str, str], note: str = "", unset: str = "") -> None:
        """A default has no default to fall back on, so the empty choice is left out unless `unset` names it."""
        if named := {name: words for name, words in (offered | {"": unset}).items() if words}:
            forms.select(job, SETTING_LABELS[job], named, models.defaults[job], note)

    heading("Defaults", 2)
    with forms.form(
        lambda values: doing(partial(save, values), lambda _: toast("Saved."))(),
        "form narrow",
        keeps="defaults",
    ):
        is_unchosen = not models.defaults["connection"] and len(choices.replies) > 1
        select("connection", choices.replies, unset="None is chosen" if is_unchosen else "")
        if is_unchosen:
            line("Choose one, or only stories that name their own model can reply.", "caution")
        note = "Finding scenes and writing summaries. A small, cheap model is enough."
        select("helper", choices.helpers, note, "The model that writes the replies")
        select(
            "embeddings", choices.embeddings, "The built-in models run on this machine, and download once."
        )
        with box("buttons"):
            forms.submit("Save defaults", "")
