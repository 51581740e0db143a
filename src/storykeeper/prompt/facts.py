"""The facts and preferences in a prompt."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from storykeeper.facts.attributes import is_basic
from storykeeper.facts.questions import old_value, overturned
from storykeeper.facts.standing import Standing
from storykeeper.prompt.instructions import Voice
from storykeeper.story.facts import NOTE, Fact, FactKind, Scope
from storykeeper.story.messages import Message
from storykeeper.story.quoting import defused
from storykeeper.story.story_text import shown_text
from storykeeper.story.text import estimate_tokens
from storykeeper.story.visibility import fact_secrecy_note
from storykeeper.story.words import term_set, terms

_FEW = 5  # a word that no more facts share picks them out
_STORY = Scope.STORY.narrowness

_SETTLED = (
    "These facts are settled. They outrank the character's description and anything said earlier. "
    "If two disagree, the later wins:"
)
_UNSETTLED = "The records disagree on these. Do not state them; if asked, say that you are unsure:"
_WISHES = "How the user wants replies written. These are not events in the story. The later wins:"


@dataclass(frozen=True, slots=True)
class FactsText:
    text: str = ""
    ids: tuple[str, ...] = ()
    fallbacks: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class _Line:
    fact: Fact
    preface: str
    text: str
    binding: bool = True  # without it, the card or the history would mislead the reply


def fitted(standing: Standing, voice: Voice, live: Sequence[Message], *, share: int, most: int) -> FactsText:
    """Render the facts that fit in `share` tokens. Those that a reply cannot do without may take up to `most`."""
    lines = list(_lines(standing, voice))
    recent = " ".join(shown_text(message)[-2_000:] for message in live[-4:])
    chosen: dict[str, list[tuple[Fact, str]]] = {_SETTLED: [], _UNSETTLED: [], _WISHES: []}
    used = 0
    for line, needed in _by_urgency(lines, voice, recent):
        text = "- " + defused(" ".join(voice.filled(line.text).split()), voice.chat.settings.preset)
        cost = estimate_tokens(text) + 1 + (0 if chosen[line.preface] else estimate_tokens(line.preface) + 1)
        if used + cost <= (most if needed else share):
            chosen[line.preface].append((line.fact, text))
            used += cost
    parts = (_part(preface, entries) for preface, entries in chosen.items() if entries)
    ids = tuple(fact.id for fact, _ in (*chosen[_SETTLED], *chosen[_WISHES]))
    dropped = len(lines) - sum(map(len, chosen.values()))
    note = f"{dropped:,} of {len(lines):,} facts had no room. Raise memory_budget or max_context."
    return FactsText("\n\n".join(parts), ids, (note,) if dropped else ())


def _part(preface: str, entries: Sequence[tuple[Fact, str]]) -> str:
    """The line that is to win comes later: the newer, unless the other holds only for this scene or arc."""
    ordered = sorted(entries, key=lambda entry: (max(entry[0].scope.narrowness, _STORY), entry[0].at))
    return "\n".join([preface, *(text for _, text in ordered)])


def _by_urgency(lines: Sequence[_Line], voice: Voice, recent: str) -> list[tuple[_Line, bool]]:
    """Each line and whether the reply needs it. Those about someone present or mentioned come first."""
    mentioned, cast = set(terms(recent)), {member.id for member in voice.chat.members}
    speaking = voice.reader.ids
    shared = [mentioned.intersection(term_set(f"{line.fact.text} {line.fact.wrong}")) for line in lines]
    spread = Counter(word for words in shared for word in words)
    ranked = []
    for line, words in zip(lines, shared, strict=True):
        fact = line.fact
        here = not fact.subject or fact.subject_id in cast or not words.isdisjoint(term_set(fact.subject))
        needed = here and (line.binding or any(spread[word] <= _FEW for word in words))
        topical = sum(1 / spread[word] for word in words)
        ranked.append(((needed, here, topical, fact.subject_id in speaking, fact.at), line))
    return [(line, urgency[0]) for urgency, line in sorted(ranked, key=lambda each: each[0], reverse=True)]


def _lines(standing: Standing, voice: Voice) -> Iterator[_Line]:
    speaking = voice.reader.ids
    for fact in standing.current:
        if fact.kind == FactKind.FACT:
            old, others = old_value(fact, standing), overturned(fact, standing)
            # Nobody has put names to its "I" and "you".
            is_as_typed = fact.read_by == "classifier" and not fact.subject
            whose = f"in {voice.chat.user.name}'s words" if is_as_typed else ""
            notes = "; ".join(
                filter(None, [whose, _history(fact, old, others), fact_secrecy_note(voice.chat, fact)])
            )
            corrects = bool(old or others or fact.wrong or fact.may_replace)
            binding = corrects or fact.change or is_basic(fact.attribute)
            yield _Line(fact, _SETTLED, f"{fact.text} ({notes})" if notes else fact.text, binding)
        elif fact.subject_id in (None, *speaking) or voice.chat.narrator_id in speaking:
            yield _Line(fact, _WISHES, f"For {fact.subject}: {fact.value}" if fact.subject else fact.value)
    for tied in standing.conflicts:
        if tied[0].kind == FactKind.FACT:
            either = f"{tied[0].subject}: {' or '.join(fact.value for fact in tied)}"
            yield _Line(tied[0], _UNSETTLED, next((f.label for f in tied if f.attribute != NOTE), either))


def _history(fact: Fact, old: str, others: Sequence[Fact]) -> str:
    if fact.scope in (Scope.SCENE, Scope.ARC):
        return "for this scene" if fact.scope == Scope.SCENE else "for now"
    if fact.change:
        before = "; ".join(each.text for each in others) or old
        return f"a change; before it: {before}" if before else "a change"
    return f"corrected; not {old}" if old else "corrected" if others else ""
