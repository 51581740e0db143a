"""Adding or editing a connection."""

import asyncio
from collections.abc import Container
from functools import partial
from itertools import chain, count
from typing import Any

from storykeeper import Error, InvalidInput, Keeper
from storykeeper.web.kit import forms
from storykeeper.web.kit.actions import abandonable, in_browser
from storykeeper.web.kit.dialogs import dialog
from storykeeper.web.kit.elements import box, fold, text
from storykeeper.web.kit.labels import CONNECTION_LABELS, relabelled

ConnectionValues = dict[str, Any]

_PROVIDER_NAMES = {
    "openrouter": "OpenRouter",
    "openai": "OpenAI",
    "anthropic": "Anthropic",
    "gemini": "Gemini",
    "ollama": "Ollama",
    "lmstudio": "LM Studio",
    "koboldcpp": "KoboldCpp",
    "systemone": "System One",
    "builtin": "Built-in",
    "custom": "Another",
}
_SYSTEM_ONE = "It answers yes/no questions and writes no replies. Choose it as a story's decision model."
_BUILT_IN = (
    "Storykeeper runs the model itself, once the extra storykeeper[local] is installed. Give the path of a "
    ".gguf file, or a Hugging Face repository as owner/name:Q4_K_M, which downloads when it is first needed."
)
_BUILT_IN_FOR_REMOTE = "A built-in model is a file on the server, so whoever runs the server adds it there."
_ADDRESSES = ("base_url", "embedding_url")
# Without key_env: with it a visitor could send any of the server's variables to any address.
_ADVANCED = {
    "context_window": "In tokens. Give it if the model's is small.",
    "decision_threshold": "As a decision model: the least probability that counts as a yes.",
    "timeout": "",
    "embedding_model": "For search by meaning, in place of the built-in one.",
    "embedding_url": "If it is not the one above.",
    "embedding_via": "Its key and address are used.",
    "embedding_batch": "",
}
_LABELS = {"provider": "Provider", "model": "Model"} | CONNECTION_LABELS


def edit_connection(keeper: Keeper, details: ConnectionValues, *, is_local: bool) -> None:
    """Open the form for a connection, or with no `details` for a new one."""
    connections, own_name = keeper.connections, details.get("name", "")
    edit = forms.Edit(_as_shown(details), _LABELS)
    testing: asyncio.Task[None] | None = None

    def arguments(values: forms.Values) -> ConnectionValues:
        """Return what `connections.add` is to be given."""
        usual = values.text("provider").replace("builtin", "built-in")  # the first is the embedding model's
        every = {each.name: each.model_dump() for each in connections.all()}
        name = own_name or values.text("name") or _free_name(usual, every)
        if name != own_name and name in every:
            raise InvalidInput(f"There is already a connection called {name}. Give this one another name.")
        stored = every.get(name) or details  # it may have been removed meanwhile
        typed = {key: value or None for key, value in edit.changes(values, _as_shown(stored)).items()}
        return _changed(stored, typed, is_local=is_local) | {
            "name": name,
            "api_key": values.text("key") or None,
        }

    def save(values: forms.Values) -> None:
        nonlocal own_name, edit
        saved = connections.add(**arguments(values))
        own_name, edit = saved.name, forms.Edit(_as_shown(saved.model_dump()), _LABELS)

    async def test_then_save(values: forms.Values) -> None:
        try:
            await abandonable(lambda: connections.try_out(**arguments(values)))
        except Error as error:
            raise InvalidInput(f"{relabelled(str(error))} Nothing was saved.") from None
        finally:
            if asyncio.current_task() is testing:
                outcome.set_text("")
        await asyncio.to_thread(save, values)
        in_browser("savedAsSent", whole.html_id)
        outcome.set_text("It works, and is saved.")

    def abandon_test() -> None:
        nonlocal testing
        if testing:
            testing.cancel()
        testing = None

    async def send(values: forms.Values) -> None:
        nonlocal testing
        abandon_test()
        outcome.set_text("")
        if values.pressed != "test":
            await asyncio.to_thread(save, values)
            return opened.close()
        outcome.set_text("Waiting for the model. Save does not wait.")
        testing = forms.in_background(whole, partial(test_then_save, values))
        return None

    title, drafts = (
        (f"Edit {own_name}", f"connection {own_name}") if own_name else ("Add a connection", "new connection")
    )
    with dialog(title) as opened, forms.form(send, drafts=drafts) as whole:
        opened.element.on("close", abandon_test, [])
        providers = sorted(connections.providers, key=lambda key: key == "custom")
        known = {key: _PROVIDER_NAMES.get(key, key) for key in providers}
        forms.picks("provider", "Provider", known, [details.get("provider", "openrouter")], one=True)
        text(_SYSTEM_ONE, "hint", "p", data_provider="systemone")
        text(_BUILT_IN if is_local else _BUILT_IN_FOR_REMOTE, "hint", "p", data_provider="builtin")
        _fields(details, sets_addresses=connections.sets_addresses)
        with box("dialog-foot"):
            outcome = text("", "form-outcome", "p", role="status")
            forms.submit("Save and test", "", "test")
            forms.submit("Save")


def _free_name(usual: str, taken: Container[str]) -> str:
    numbered = (f"{usual}-{number}" for number in count(2))
    return next(name for name in chain([usual], numbered) if name not in taken)


def _as_shown(details: ConnectionValues) -> dict[str, str]:
    return {key: "" if details.get(key) is None else str(details[key]) for key in _LABELS}


def _key_note(details: ConnectionValues) -> str:
    if not details:
        return "It is never shown again. A local model needs none."
    if details["key_env"]:
        return "It comes from a variable on the server. If you change the address, enter it here."
    return "Leave it empty to keep the key. For another provider, server or port, enter it again."


def _fields(details: ConnectionValues, *, sets_addresses: bool) -> None:
    def field(key: str, note: str, **more: str) -> None:
        if sets_addresses or key not in _ADDRESSES:
            forms.field(key, CONNECTION_LABELS[key], details.get(key), note, **more)
        elif details.get(key):
            forms.field(
                key, CONNECTION_LABELS[key], details[key], "Set by the server's operator.", readonly=True
            )

    forms.field("model", "Model", details.get("model"), placeholder="Its exact name")
    forms.field("key", "API key", "", _key_note(details), type="password", autocomplete="new-password")
    note = "Needed only for another provider, or an unusual port."
    field("base_url", note, placeholder="http://127.0.0.1:8080/v1")
    with fold("More"):
        if not details:
            forms.field("name", "Name of this connection", placeholder="The provider's")
        for key, note in _ADVANCED.items():
            field(key, note)


def _changed(stored: ConnectionValues, typed: ConnectionValues, *, is_local: bool) -> ConnectionValues:
    """What was chosen on the server, a variable or a file, can be kept as it is but not put to another use."""

    new = stored | typed

    def is_same(*keys: str) -> bool:
        return all(stored.get(key) == new.get(key) for key in keys)

    if new.get("provider") == "builtin" and not (is_local or is_same("provider", "model")):
        raise InvalidInput(_BUILT_IN_FOR_REMOTE)
    return new | ({} if is_same("provider", *_ADDRESSES) else {"key_env": None})
