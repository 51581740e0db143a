"""Adding or editing a connection."""

import asyncio
from typing import Any

from storykeeper import InvalidInput, Keeper
from storykeeper.web.kit import forms
from storykeeper.web.kit.dialogs import dialog
from storykeeper.web.kit.elements import box, fold, text
from storykeeper.web.kit.labels import CONNECTION_LABELS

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
_SYSTEM_ONE = "It answers yes/no questions and writes no replies. Choose it as a chat's decision model."
_BUILT_IN = (
    "Storykeeper runs the model itself, once the extra storykeeper[local] is installed. Give the path of a "
    ".gguf file, or a Hugging Face repository as owner/name:Q4_K_M, which downloads when it is first needed."
)
_BUILT_IN_FOR_REMOTE = (
    "A built-in model is a file on the server, so it is chosen there: "
    "storykeeper connections add NAME --provider builtin --model FILE"
)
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


def edit_connection(keeper: Keeper, details: ConnectionValues, *, is_local: bool) -> None:
    connections, own_name = keeper.connections, details.get("name", "")

    def save(values: forms.Values) -> str:
        nonlocal own_name
        usual = values.text("provider").replace("builtin", "built-in")  # the first is the embedding model's
        name = own_name or values.text("name") or usual
        stored = {each.name: each.model_dump(exclude={"name"}) for each in connections.all()}
        if name != own_name and name in stored:
            raise InvalidInput(f"There is already a connection called {name}. Give this one another name.")
        typed = {key: values.text(key) or None for key in ("provider", "base_url", "model", *_ADVANCED)}
        changed = _changed(stored.get(name, {}), typed, is_local=is_local)
        own_name = connections.add(name, api_key=values.text("key") or None, **changed).name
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
        providers = sorted(connections.providers, key=lambda key: key == "custom")
        known = {key: _PROVIDER_NAMES.get(key, key) for key in providers}
        forms.picks("provider", "Provider", known, [details.get("provider", "openrouter")], one=True)
        text(_SYSTEM_ONE, "hint", "p", data_provider="systemone")
        text(_BUILT_IN if is_local else _BUILT_IN_FOR_REMOTE, "hint", "p", data_provider="builtin")
        _fields(details, sets_addresses=connections.sets_addresses)
        outcome = text("", "form-outcome", "p", role="status")
        with box("dialog-foot"):
            forms.submit("Save and test", "", "test")
            forms.submit("Save")


def _fields(details: ConnectionValues, *, sets_addresses: bool) -> None:
    def field(key: str, note: str, **more: str) -> None:
        if sets_addresses or key not in _ADDRESSES:
            forms.field(key, CONNECTION_LABELS[key], details.get(key), note, **more)
        elif details.get(key):
            forms.field(
                key, CONNECTION_LABELS[key], details[key], "Set by the server's operator.", readonly=True
            )

    forms.field("model", "Model", details.get("model"), placeholder="Its exact name")
    note = (
        "Leave it empty to keep the key." if details else "It is never shown again. A local model needs none."
    )
    forms.field("key", "API key", "", note, type="password", autocomplete="new-password")
    note = "Needed only for another provider, or an unusual port."
    field("base_url", note, placeholder="http://127.0.0.1:8080/v1")
    with fold("More"):
        if not details:
            forms.field("name", "Name of this connection", placeholder="The provider's")
        for key, note in _ADVANCED.items():
            field(key, note)


def _changed(stored: ConnectionValues, typed: ConnectionValues, *, is_local: bool) -> ConnectionValues:
    """What was chosen on the server, a variable or a file, can be kept as it is but not put to another use."""

    def is_same(*keys: str) -> bool:
        return all(stored.get(key) == typed[key] for key in keys)

    if typed["provider"] == "builtin" and not (is_local or is_same("provider", "model")):
        raise InvalidInput(_BUILT_IN_FOR_REMOTE)
    return stored | typed | ({} if is_same("provider", *_ADDRESSES) else {"key_env": None})
