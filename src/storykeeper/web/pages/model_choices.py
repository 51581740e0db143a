"""The models that a form can offer for each job. The empty choice is the default, and names it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from storykeeper import Keeper

NO_MODEL = "No model, only quotations"
_BUILT_IN = {
    "builtin": "Built-in (English)",
    "multilingual": "Built-in (many languages)",
    "none": "Words only",
}


def model_name(provider: str, model: str) -> str:
    """A file goes by its name, without its folder."""
    return Path(model).name if provider == "builtin" and Path(model).is_absolute() else model


@dataclass(frozen=True, slots=True)
class ModelChoices:
    replies: dict[str, str]
    helpers: dict[str, str]
    embeddings: dict[str, str]
    deciders: dict[str, str]

    @classmethod
    def of(cls, keeper: Keeper) -> Self:
        connections = keeper.connections
        every = connections.all()
        named = {
            e.name: f"{model_name(e.provider, e.model)} ({e.name})" if e.model else e.name for e in every
        }
        chat = {each.name: named[each.name] for each in every if each.preset.protocol != "systemone"}
        deciders = {e.name: f"{named[e.name]}, yes from {e.decision_threshold:g}" for e in every if e.model}
        helpers = chat | {"none": NO_MODEL}
        embeddings = _BUILT_IN | {
            e.name: f"{e.embedding_model} ({e.name})" for e in every if e.embedding_model
        }
        replying = chat.get(connections.default or "")
        helping = helpers.get(
            connections.default_helper or "", "The model that replies" if replying else NO_MODEL
        )
        return cls(
            {"": f"Default: {replying}" if replying else "No model yet"} | chat,
            {"": f"Default: {helping}"} | helpers,
            {"": "Default"} | embeddings,
            {"": "None"} | ({"default": f"Default: {replying}"} if replying else {}) | deciders,
        )
