"""How messages, reports and explanations look in a terminal."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING

from storykeeper.cli.output import counted, say, span, table, warn

if TYPE_CHECKING:
    from storykeeper import Chat, Explanation, Fact, HelperUsage, Message, Question, Recalled, Report


def heading(speaker: str, *, of_user: bool = False, notes: Iterable[str] = ()) -> None:
    say(speaker, "bold green" if of_user else "bold cyan", end=" ")
    say(" · ".join(notes), "dim")


def show_messages(chat: "Chat", messages: Iterable["Message"]) -> None:
    names = {member.id: member.name for member in chat.cast.all()}
    for message in messages:
        heading(message.speaker, of_user=message.role == "user", notes=_notes(message, names))
        say(f"{message.text}\n")


def _notes(message: "Message", names: Mapping[str, str]) -> list[str]:
    def listed(ids: Iterable[str] | None) -> str:
        return ", ".join(sorted(names[each] for each in ids or ())) or "nobody"

    audience, how = message.audience, " automatically" if message.audience_by == "model" else ""
    marks = {
        f"#{message.number}": True,
        f"version {message.version + 1}": message.version > 0,
        f"hidden from {listed(audience.hidden_from)}{how}": audience.hidden_from,
        f"whispered to {listed(audience.whisper_to)}": audience.whisper_to is not None,
        "off the record": audience.off_record,
        "archived": message.archived and not audience.off_record,
        "pinned": message.pinned,
        "unfinished": message.interrupted,
    }
    return [mark for mark, applies in marks.items() if applies]


def show_recalled(found: "Recalled") -> None:
    for line in found.text.split("\n") if found.messages else ["Nothing in the story matches that."]:
        say(line, "dim" if line.startswith("[Message") else None)
    for fallback in found.fallbacks:
        warn(fallback)


def show_report(report: "Report") -> None:
    sections = ", ".join(f"{name.replace('_', ' ')} {tokens:,}" for name, tokens in report.sections.items())
    numbers = ", ".join(f"#{number}" for number in sorted({quote.number for quote in report.recalled}))
    scenes = ", ".join(
        f"{span(each.first, each.last)}{f' (no excerpt: {each.no_excerpt})' if each.no_excerpt else ''}"
        for each in report.scenes
    )
    lines = [
        f"About {report.tokens:,} of {report.cap:,} tokens: {sections}.",
        f"The live window starts at message {report.window_start}.",
        *([f"Recalled scenes, by their messages: {scenes}."] if scenes else []),
        f"Recalled: {numbers or report.nothing_recalled or 'recaps only'}.",
        *([f"State entries: {len(report.state):,}."] if report.state else []),
        *([f"Lore: {'; '.join(report.lore)}."] if report.lore else []),
    ]
    if usage := report.usage:
        read = f"{counted(usage.input_tokens, 'token')} ({usage.cached_tokens:,} cached)"
        lines.append(f"{report.model} read {read} and wrote {usage.output_tokens:,}.")
    say("\n".join([*lines, *map(helper_usage, report.helper_usage)]), "dim")
    for fallback in report.fallbacks:
        warn(fallback)


def helper_usage(usage: "HelperUsage") -> str:
    return (
        f"Memory work in this chat: {counted(usage.requests, 'request')} to {usage.model}, "
        f"which read {counted(usage.input_tokens, 'token')} and wrote {usage.output_tokens:,}."
    )


def show_explanation(explanation: "Explanation") -> None:
    say(f"{explanation.text} {explanation.remedy}")


def show_facts(chat: "Chat", facts: Iterable["Fact"]) -> None:
    def source(fact: "Fact") -> str:
        return "another chat" if fact.chat != chat.id else "by hand" if fact.by_hand else f"#{fact.number}"

    rows = [(f.id[:6], f.text, f.scope, source(f), "" if f.status == "current" else f.status) for f in facts]
    table(
        ["Id", "Fact", "Scope", "From", ""], rows, if_empty="No facts yet. Correct a character as you play."
    )


def show_questions(questions: Iterable["Question"], *, with_ids: bool = False) -> None:
    for question in questions:
        say(f"{f'{question.id[:6]}  ' if with_ids else ''}{question.text}", "magenta", end=" ")
        say(f"({' / '.join(question.choices)})", "dim")
