"""The memory work that is due, what it costs, and what is wrong."""

from collections.abc import Callable
from functools import partial
from typing import Any

from fastapi import APIRouter, Response

from storykeeper import Chat, Decision, Estimate, HelperUsage, Problem, Progress
from storykeeper.server.api.given import Shown, TheChat
from storykeeper.server.api.streams import Emit, Running, Stream, or_events
from storykeeper.story.chats import UpkeepState

router = APIRouter(prefix="/chats/{chat}/upkeep")


class UpkeepStatus(Shown):
    state: UpkeepState
    helper: str | None
    """The model that does this chat's memory work, or null if it is done without one."""
    decision_model: str | None
    """The model that answers its yes/no questions, if one is chosen."""
    usage: list[HelperUsage]
    problems: list[Problem]
    needs_attention: bool
    """Whether a problem stood at the last announcement."""


class FixResult(UpkeepStatus):
    scenes: int
    """How many were repaired."""


class Announcement(Shown):
    text: str | None


_PROGRESS = or_events("a `progress` event (`stage`, `done`, `total`) for each step")
WORKS: dict[str, Any] = {"response_model": UpkeepStatus, "responses": _PROGRESS}


def working(chat: Chat, job: Callable[[Callable[[Progress], None]], None], stream: bool) -> Response:
    def work(emit: Emit) -> UpkeepStatus:
        job(partial(emit, "progress"))
        return get_upkeep(chat)

    return Running(work, stream=stream)


@router.get("")
def get_upkeep(chat: TheChat) -> UpkeepStatus:
    upkeep = chat.upkeep
    return UpkeepStatus(
        state=upkeep.state,
        helper=upkeep.helper,
        decision_model=upkeep.decision_model,
        usage=upkeep.usage(),
        problems=upkeep.health(),
        needs_attention=upkeep.needs_attention,
    )


@router.get("/estimate")
def estimate_upkeep(chat: TheChat) -> list[Estimate]:
    """What a prepare would do, by job and model. It calls no model."""
    return chat.upkeep.estimate()


@router.get("/decisions")
def list_decisions(chat: TheChat) -> list[Decision]:
    """The latest 128 decisions on scene ends, recall and visibility, newest first. It calls no model."""
    return chat.upkeep.decisions()


@router.post("/prepare", **WORKS)
def prepare(chat: TheChat, stream: Stream = False) -> Response:
    """Do or resume all upkeep that is due. What fails is among the `problems`. Disconnecting pauses it."""
    return working(chat, chat.prepare, stream)


@router.post("/fix", response_model=FixResult, responses=_PROGRESS)
def fix(chat: TheChat, stream: Stream = False) -> Response:
    """Repair all that needs no decision. It changes no setting and nothing that the user wrote."""

    def work(emit: Emit) -> FixResult:
        scenes = chat.upkeep.fix(partial(emit, "progress")).scenes
        return FixResult(scenes=scenes, **dict(get_upkeep(chat)))

    return Running(work, stream=stream)


@router.post("/pause", status_code=204)
def pause_upkeep(chat: TheChat) -> None:
    """Stop all of this chat's upkeep, after the request in flight."""
    chat.upkeep.pause()


@router.post("/cancel", status_code=204)
def cancel_upkeep(chat: TheChat) -> None:
    """Stop a prepare, or end a pause. Finished work is kept, and new messages are looked after again."""
    chat.upkeep.cancel()


@router.post("/announcement")
def take_announcement(chat: TheChat) -> Announcement:
    """Words for the problems that the user has not been told of. Each is given once while it lasts."""
    return Announcement(text=chat.upkeep.announcement())
