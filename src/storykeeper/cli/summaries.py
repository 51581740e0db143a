"""Commands for summary entries, days, weeks and merges."""

from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from storykeeper.cli.arguments import (
    ChatName,
    JsonFlag,
    ListByDefault,
    TextArgument,
    Yes,
    confirm,
    number_range,
    opened,
    text_or_typed,
)
from storykeeper.cli.output import counted, opening, print_json, progress_bar, say, span, table
from storykeeper.cli.work import confirm_cost
from storykeeper.errors import InvalidInput

if TYPE_CHECKING:
    from storykeeper import Chat, Summary

app = typer.Typer(help="List, write or change a chat's summaries.", cls=ListByDefault, no_args_is_help=True)

Id = Annotated[str, typer.Argument(metavar="ID", help="A summary's id, or the start of it.")]
IdsArgument = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", show_default=False)]
All = Annotated[bool, typer.Option("--all", help="All of them, in place of ids.")]
Messages = Annotated[
    str | None, typer.Option("--messages", metavar="RANGE", help="Such as 1-20. By default, all so far.")
]
Newest = Annotated[int | None, typer.Option(metavar="COUNT", help="The newest so many messages instead.")]
SummaryTitleOption = Annotated[str, typer.Option(help="A name to list it by.")]


@app.command("list")
def list_summaries(
    name: ChatName,
    kind: Annotated[
        Literal["entry", "day", "week", "merge", "recap", "stretch"] | None,
        typer.Option(help="Only this kind."),
    ] = None,
    enabled: Annotated[bool, typer.Option("--enabled", help="Leave out the disabled ones.")] = False,
    json: JsonFlag = False,
) -> None:
    """List the summaries. Recaps are listed by `scenes`."""
    with opened(name) as chat:
        listed, missing = chat.summaries.all(kind, disabled=not enabled), chat.summaries.missing()
        uncovered = chat.summaries.uncovered()
    if json:
        return print_json({"summaries": listed, "missing": missing, "uncovered": uncovered})
    rows = [
        (s.id[:6], s.kind, span(s.first, s.last), s.tokens, s.state, opening(_label(s, s.text), 120))
        for s in listed
    ]
    table(
        ["Id", "Kind", "Messages", "Tokens", "State", "Begins"],
        rows,
        if_empty="No summaries yet.",
        clipped=True,
    )
    say(f"In no summary: {counted(uncovered, 'message')}.", "dim")
    if days := [each.day for each in missing if each.day]:
        say(f"Missing days: {', '.join(days)}.", "dim")
    return say(f"To catch up, run: storykeeper summaries backfill {chat.id}", "dim") if missing else None


@app.command()
def show(name: ChatName, summary_id: Id, json: JsonFlag = False) -> None:
    """Print one summary in full."""
    with opened(name) as chat:
        show_summary(chat.summaries.get(summary_id), json)


@app.command()
def add(
    name: ChatName,
    text: TextArgument = None,
    messages: Messages = None,
    newest: Newest = None,
    title: SummaryTitleOption = "",
    json: JsonFlag = False,
) -> None:
    """Write an entry yourself."""
    with opened(name) as chat:
        show_summary(
            chat.summaries.add(text_or_typed(text), title=title, **_covering(messages, newest)), json
        )


@app.command()
def generate(
    name: ChatName,
    messages: Messages = None,
    newest: Newest = None,
    title: SummaryTitleOption = "",
    yes: Yes = False,
    json: JsonFlag = False,
) -> None:
    """Have an entry written."""
    covering = _covering(messages, newest)
    with opened(name) as chat:
        confirm_cost(chat.summaries.generate_estimate(**covering), yes)
        with progress_bar("Summarising"):
            summary = chat.summaries.generate(title=title, **covering)
    show_summary(summary, json)


@app.command()
def combine(
    name: ChatName,
    ids: IdsArgument = None,
    title: SummaryTitleOption = "",
    yes: Yes = False,
    json: JsonFlag = False,
) -> None:
    """Have one entry written from several. They stay, shown as covered."""
    with opened(name) as chat:
        confirm_cost(chat.summaries.combine_estimate(ids or ()), yes)
        with progress_bar("Combining"):
            summary = chat.summaries.combine(ids or (), title=title)
    show_summary(summary, json)


@app.command()
def edit(
    name: ChatName,
    summary_id: Id,
    text: TextArgument = None,
    title: Annotated[str | None, typer.Option(help="A new title. Given alone, the text stays.")] = None,
    json: JsonFlag = False,
) -> None:
    """Reword a summary. From then on it is yours, and is never rewritten."""
    with opened(name) as chat:
        if title is None:
            text = text_or_typed(text, chat.summaries.get(summary_id).text)
        show_summary(chat.summaries.edit(summary_id, text, title=title), json)


@app.command()
def enable(name: ChatName, ids: IdsArgument = None, everything: All = False) -> None:
    """Let prompts use summaries again."""
    with opened(name) as chat:
        chat.summaries.enable(chosen := _chosen(chat, ids, everything))
    say(f"Enabled {_counted(len(chosen))}.")


@app.command()
def disable(name: ChatName, ids: IdsArgument = None, everything: All = False) -> None:
    """Keep summaries out of prompts. What a merge covered comes back."""
    with opened(name) as chat:
        chat.summaries.enable(chosen := _chosen(chat, ids, everything), False)
    say(f"Disabled {_counted(len(chosen))}.")


@app.command()
def approve(name: ChatName, ids: IdsArgument = None, everything: All = False) -> None:
    """Accept summaries and recaps that wait for approval or review."""
    with opened(name) as chat:
        chosen = _chosen(chat, ids, everything)
        chat.summaries.approve(None if everything else chosen)
    say("Approved all that were waiting." if everything else f"Approved {_counted(len(chosen))}.")


@app.command()
def delete(name: ChatName, ids: IdsArgument = None, everything: All = False, yes: Yes = False) -> None:
    """Erase summaries. They are not written again."""
    with opened(name) as chat:
        chosen = _chosen(chat, ids, everything)
        confirm(f"Erase {_counted(len(chosen))} for good? State entries stay.", yes or not chosen)
        chat.summaries.delete(chosen)
    say(f"Erased {_counted(len(chosen))}.")


@app.command()
def rewrite(name: ChatName, ids: IdsArgument = None, yes: Yes = False) -> None:
    """Have summaries written again. With no ids, all that were made without a model."""
    with opened(name) as chat:
        chosen = {each.id for each in (map(chat.summaries.get, ids) if ids else chat.summaries.upgradable())}
        confirm_cost(chat.summaries.rewrite_estimate(ids or None), yes)
        with progress_bar("Summarising") as progress:
            chat.summaries.rewrite(ids or None, progress)
        listed = [*chat.summaries.all(), *chat.summaries.all("recap")]
    left = sum(each.id in chosen and each.state in ("stale", "unwritten", "disabled") for each in listed)
    say(f"Rewrote {_counted(len(chosen) - left)}.{f' Not rewritten: {left:,}.' if left else ''}")


@app.command()
def backfill(name: ChatName, yes: Yes = False, json: JsonFlag = False) -> None:
    """Summarise what was missed, or the newest 14 days."""
    from storykeeper.story.chats import MODE_RULES  # slow to import, which `--help` must not wait for

    with opened(name) as chat:
        before = len(chat.summaries.missing())
        confirm_cost(chat.summaries.backfill_estimate(), yes)
        with progress_bar("Summarising") as progress:
            chat.summaries.backfill(progress)
        left = chat.summaries.missing()
        by_scenes = chat.settings.scenes and not MODE_RULES[chat.mode].has_days
    if json:
        print_json({"written": before - len(left), "missing": left})
    elif by_scenes:
        say(f"This chat is summarised scene by scene. To catch up, run: storykeeper prepare {chat.id}")
    else:
        say(f"Wrote {_counted(before - len(left))}.{f' Still missing: {len(left):,}.' if left else ''}")


def show_summary(summary: "Summary", json: bool = False) -> None:
    if json:
        return print_json(summary)
    source = "by hand" if summary.by_hand else summary.model or "key sentences"
    notes = [summary.id[:6], f"messages {span(summary.first, summary.last)}", summary.state]
    say(summary.kind.capitalize() + f" {_label(summary)}".rstrip(), "bold", end=" ")
    say(" · ".join([*notes, *([source, counted(summary.tokens, "token")] if summary.text else [])]), "dim")
    return say(summary.text)


def _label(summary: "Summary", otherwise: str = "") -> str:
    return " ".join(filter(None, [summary.day, summary.title or otherwise]))


def _counted(count: int) -> str:
    return counted(count, "summary", "summaries")


def _covering(messages: str | None, newest: int | None) -> dict[str, Any]:
    first, last = (None, None) if messages is None else number_range(messages)
    return {"first": first, "last": last, "newest": newest}


def _chosen(chat: "Chat", ids: list[str] | None, everything: bool) -> list[str]:
    if bool(ids) == everything:
        raise InvalidInput("Give either the ids of some summaries or --all.")
    return ids or [summary.id for summary in chat.summaries.all()]
