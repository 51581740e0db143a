"""The prompts that summaries are written with, shared by all chats."""

from fastapi import APIRouter

from storykeeper.api.templates import Template
from storykeeper.server.api.given import Body, TheKeeper
from storykeeper.server.api.paging import Page, Paging

router = APIRouter(prefix="/templates")


class TemplateChange(Body):
    summary: str | None = None
    combine: str | None = None


class NewTemplate(TemplateChange):
    name: str
    copy_of: str | None = None
    """Where the prompts that are not given come from; by default, the default template."""


@router.get("")
def list_templates(keeper: TheKeeper, paging: Paging) -> Page[Template]:
    return paging.of(keeper.templates.all())


@router.post("", status_code=201)
def add_template(keeper: TheKeeper, body: NewTemplate) -> Template:
    return keeper.templates.add(**body.model_dump(exclude_none=True))


@router.patch("/{template:path}")  # a name may hold a slash
def change_template(keeper: TheKeeper, template: str, body: TemplateChange) -> Template:
    """Summaries that exist stay as they are."""
    return keeper.templates.edit(template, **dict(body))


@router.delete("/{template:path}", status_code=204)
def delete_template(keeper: TheKeeper, template: str) -> None:
    """Deleting the default template restores its built-in wording."""
    keeper.templates.delete(template)
