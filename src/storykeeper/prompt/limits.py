"""How large a prompt and its memory may be."""

import math
from dataclasses import dataclass

from storykeeper.errors import PromptTooLarge
from storykeeper.models.choice import Models
from storykeeper.story.chats import ChatInfo
from storykeeper.story.settings import Settings

SAFETY_MARGIN = 0.05


@dataclass(frozen=True, slots=True)
class Limits:
    """A prompt's limits in the model's tokens. `estimated` converts to our estimates, and `counted` back."""

    cap: int
    memory: int
    lore: int
    scale: float
    remedy: str  # how to get more room, which depends on what sets the cap

    def estimated(self, tokens: int) -> int:
        return math.floor(tokens / self.scale)

    def counted(self, estimate: int) -> int:
        return round(estimate * self.scale)


def check_room(models: Models, settings: Settings) -> None:
    """Raise if these settings leave no room for a prompt in their connection's window."""
    if (connection := models.connection_for(settings)) and connection.context_window:
        _room_for_prompt(connection.context_window, settings.max_reply)


def _room_for_prompt(context_window: int, max_reply: int) -> int:
    """Return the tokens that a model's window leaves for a prompt, or raise if it leaves none."""
    if (room := int(context_window * (1 - SAFETY_MARGIN)) - max_reply) <= 0:
        raise PromptTooLarge(
            f"max_reply ({max_reply:,}) leaves no room for a prompt in the connection's "
            f"context_window ({context_window:,}). Lower the one or raise the other."
        )
    return room


def limits(chat: ChatInfo, context_window: int | None) -> Limits:
    """A chat's limits, lowered to fit the connection's context window if that is smaller."""
    settings = chat.settings
    cap, memory, remedy = settings.max_context, settings.memory_budget, "or raise max_context"
    if context_window and (room := _room_for_prompt(context_window, settings.max_reply)) < cap:
        cap, memory = room, min(memory, room // 3)
        remedy = "lower max_reply, or raise the connection's context_window"
    return Limits(cap, memory, min(settings.lore_budget, cap // 3), chat.token_scale, remedy)
