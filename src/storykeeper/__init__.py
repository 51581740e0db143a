"""Long-term memory for character chat. Start with `storykeeper.open()`."""

from importlib import import_module
from typing import TYPE_CHECKING

from storykeeper.errors import (
    Ambiguous,
    Error,
    InvalidInput,
    ModelError,
    NotAllowed,
    NotFound,
    Notice,
    PromptTooLarge,
    StorageError,
)

if TYPE_CHECKING:
    from storykeeper.api.chat import Chat, Sent
    from storykeeper.api.keeper import Keeper, open
    from storykeeper.api.listing import Recollection, Scene, Summary
    from storykeeper.facts.questions import Confirmation, Question
    from storykeeper.history.characters import CharacterUses
    from storykeeper.models.chat import Reasoning, Request, Stopped, Usage
    from storykeeper.models.embeddings import Progress
    from storykeeper.prompt.report import Prompt, Report
    from storykeeper.prompt.why import Explanation
    from storykeeper.recall.search import Recalled
    from storykeeper.replies.stream import Reply
    from storykeeper.scenes.absences import PresenceDecision
    from storykeeper.state.listing import StateEntry
    from storykeeper.store.progress import HelperUsage
    from storykeeper.story.cards import Card, Lorebook, LoreEntry
    from storykeeper.story.cast import Character
    from storykeeper.story.decisions import Decision
    from storykeeper.story.facts import Fact, Scope
    from storykeeper.story.messages import Attachment, Message
    from storykeeper.story.settings import Settings
    from storykeeper.transfer.backups import backup, move, restore
    from storykeeper.transfer.doctor import doctor
    from storykeeper.upkeep.health import Problem
    from storykeeper.upkeep.plan import Estimate

__all__ = [
    "Ambiguous",
    "Attachment",
    "Card",
    "Character",
    "CharacterUses",
    "Chat",
    "Confirmation",
    "Decision",
    "Error",
    "Estimate",
    "Explanation",
    "Fact",
    "HelperUsage",
    "InvalidInput",
    "Keeper",
    "LoreEntry",
    "Lorebook",
    "Message",
    "ModelError",
    "NotAllowed",
    "NotFound",
    "Notice",
    "PresenceDecision",
    "Problem",
    "Progress",
    "Prompt",
    "PromptTooLarge",
    "Question",
    "Reasoning",
    "Recalled",
    "Recollection",
    "Reply",
    "Report",
    "Request",
    "Scene",
    "Scope",
    "Sent",
    "Settings",
    "StateEntry",
    "Stopped",
    "StorageError",
    "Summary",
    "Usage",
    "backup",
    "doctor",
    "move",
    "open",
    "restore",
]

# Imported on first use, so that `storykeeper --help` does not wait for NumPy and SQLAlchemy.
_HOMES = {
    "api.chat": ("Chat", "Sent"),
    "facts.questions": ("Confirmation", "Question"),
    "api.keeper": ("Keeper", "open"),
    "models.chat": ("Reasoning", "Request", "Stopped", "Usage"),
    "models.embeddings": ("Progress",),
    "prompt.report": ("Prompt", "Report"),
    "prompt.why": ("Explanation",),
    "recall.search": ("Recalled",),
    "state.listing": ("StateEntry",),
    "store.progress": ("HelperUsage",),
    "history.characters": ("CharacterUses",),
    "story.cards": ("Card", "Lorebook", "LoreEntry"),
    "story.cast": ("Character",),
    "story.decisions": ("Decision",),
    "story.facts": ("Fact", "Scope"),
    "story.messages": ("Attachment", "Message"),
    "story.settings": ("Settings",),
    "transfer.backups": ("backup", "move", "restore"),
    "transfer.doctor": ("doctor",),
    "api.listing": ("Recollection", "Scene", "Summary"),
    "replies.stream": ("Reply",),
    "scenes.absences": ("PresenceDecision",),
    "upkeep.health": ("Problem",),
    "upkeep.plan": ("Estimate",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"storykeeper.{module}"), name)
        raise AttributeError(f"module 'storykeeper' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
