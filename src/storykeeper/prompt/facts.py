"""The facts and preferences in a prompt."""

from collections.abc import Sequence
from dataclasses import dataclass

from storykeeper.facts.standing import Standing
from storykeeper.prompt.instructions import Voice
from storykeeper.story.facts import Fact, FactKind, Scope
from storykeeper.story.quoting import defused
from storykeeper.story.text import estimate_tokens
from storykeeper.story.visibility import Reader, knows
from storykeeper.story.words import terms

OVERRUN = 2_000  # tokens by which facts about who is here may pass their share

_PREFACES = {
    "facts": "These facts are settled. They outrank the character's description and anything said earlier:",
    "unsettled": "The records disagree on these. Do not state them; if asked, say that you are unsure:",
    "preferences": "How the user wants replies written. These are not events in the story:",
}


@dataclass(frozen=True, slots=True)
class Told:
    text: str = ""
    ids: tuple[str, ...] = ()
    fallbacks: tuple[str, ...] = ()


def told(standing: Standing, voice: Voice, recent: str, *, share: int, room: int) -> Told:
    """Facts about whoever is mentioned or present come first, and may overrun `share`, but never `room`."""
    mentioned, present = set(terms(recent)), {*voice.reader.ids, voice.chat.user_id}

    def urgency(fact: Fact) -> tuple[bool, bool, bool]:
        named = not mentioned.isdisjoint(terms(fact.subject))
        here = fact.kind == FactKind.PREFERENCE or fact.subject_id in present
        on_topic = not mentioned.isdisjoint(terms(f"{fact.attribute} {fact.value} {fact.wrong}"))
        return named or here or (on_topic and not fact.subject), on_topic, named

    lines = [
        (fact, "facts", _line(fact, standing, voice))
        for fact in standing.current
        if fact.kind == FactKind.FACT
    ]
    wishes = [
        f
        for f in standing.current
        if f.kind == FactKind.PREFERENCE and f.subject_id in (None, *voice.reader.ids)
    ]
    lines += [
        (fact, "preferences", f"{fact.subject}: {fact.value}" if fact.subject else fact.value)
        for fact in wishes
    ]
    lines += [
        (tied[0], "unsettled", tied[0].label) for tied in standing.conflicts if tied[0].kind == FactKind.FACT
    ]

    chosen: dict[str, list[tuple[Fact, str]]] = {part: [] for part in _PREFACES}
    used = 0
    for fact, part, line in sorted(lines, key=lambda each: (urgency(each[0]), each[0].at), reverse=True):
        line = "- " + defused(" ".join(line.split()), voice.chat.settings.preset)
        cost = estimate_tokens(line) + 1 + (0 if chosen[part] else estimate_tokens(_PREFACES[part]) + 1)
        if used + cost <= min(room, share + OVERRUN * urgency(fact)[0]):
            chosen[part].append((fact, line))
            used += cost
    parts = (_part(part, entries) for part, entries in chosen.items() if entries)
    ids = tuple(fact.id for part in ("facts", "preferences") for fact, _ in chosen[part])
    dropped = len(lines) - sum(map(len, chosen.values()))
    note = f"{dropped} facts had no room. Raise memory_budget or max_context."
    return Told("\n\n".join(parts), ids, (note,) if dropped else ())


def _part(part: str, entries: Sequence[tuple[Fact, str]]) -> str:
    return "\n".join([_PREFACES[part], *(line for _, line in sorted(entries, key=lambda entry: entry[0].at))])


def _line(fact: Fact, standing: Standing, voice: Voice) -> str:
    old = standing.old_values(fact)[:1]
    if fact.scope in (Scope.SCENE, Scope.ARC):
        notes = ["for this scene" if fact.scope == Scope.SCENE else "for now"]
    elif fact.change:
        notes = [f"a change; before it: {old[0]}" if old else "a change"]
    else:
        notes = [f"corrected; not {value}" for value in old if value.lower() not in fact.value.lower()]
    knowing = [member.name for member in voice.members if knows(voice.chat, Reader((member.id,)), fact)]
    notes += [f"known only to {', '.join(knowing)}"] if 0 < len(knowing) < len(voice.members) else []
    return f"{fact.text} ({'; '.join(notes)})" if notes else fact.text
