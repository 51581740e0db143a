"""The prompts that summaries are written with, shared by all chats."""

from fastapi import APIRouter

from storykeeper.server.api.given import Body, Shown, TheKeeper
from storykeeper.server.api.paging import Page, Paging

router = APIRouter(prefix="/templates")


class Template(Shown):
    name: str
    summary: str
    """For summarising messages."""
    combine: str
    """For making several summaries into one."""


class TemplateChange(Body):
    summary: str | None = None
    combine: str | None = None


class NewTemplate(TemplateChange):
    name: str
    copy_of: str | None = None
    """Where the prompts that are not given come from; by default, the default template."""


@router.get("")
def list_templates(keeper: TheKeeper, paging: Paging) -> Page[Template]:
    return paging.showing(keeper.templates.all(), Template.of)


@router.post("", status_code=201)
def add_template(keeper: TheKeeper, body: NewTemplate) -> Template:
    return Template.of(keeper.templates.add(**body.model_dump(exclude_none=True)))


@router.patch("/{template:path}")  # a name may hold a slash
def change_template(keeper: TheKeeper, template: str, body: TemplateChange) -> Template:
    """Summaries that exist stay as they are."""
    return Template.of(keeper.templates.edit(template, **dict(body)))


@router.delete("/{template:path}", status_code=204)
def delete_template(keeper: TheKeeper, template: str) -> None:
    """Deleting the default template restores its built-in wording."""
    keeper.templates.delete(template)
