"""The routes by which a browser hands its unsent drafts over, and says that it has them back."""

from typing import Annotated

from fastapi import APIRouter, Body
from pydantic import BaseModel

from storykeeper import NotAllowed
from storykeeper.api.hosting import MAX_DRAFTS, parked_drafts_of
from storykeeper.server.api.given import TheKeeper

router = APIRouter(prefix="/web/drafts")


class UnsentDraft(BaseModel):
    field: str
    body: str


@router.post("/park")
def park(
    keeper: TheKeeper, account: Annotated[str, Body()], drafts: Annotated[list[UnsentDraft], Body()]
) -> list[bool]:
    """Answer, for each of the first `MAX_DRAFTS`, whether the browser may remove its copy."""
    if account != keeper.account_id:  # another tab has signed in since the browser asked who it is
        raise NotAllowed("Those drafts are another account's.")
    return parked_drafts_of(keeper).park((each.field, each.body) for each in drafts[:MAX_DRAFTS])


@router.post("/received", status_code=204)
def received(keeper: TheKeeper, ids: Annotated[list[str], Body(max_length=MAX_DRAFTS)]) -> None:
    parked_drafts_of(keeper).drop(ids)
