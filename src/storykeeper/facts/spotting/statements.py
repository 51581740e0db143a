"""What the language patterns read out of a text, and what is proposed once its subject is known."""

from dataclasses import dataclass

from storykeeper.story.facts import NOTE, FactKind, Scope

HE, SHE, THEY, ME, YOU = "he", "she", "they", "I", "you"


@dataclass(frozen=True, slots=True)
class Statement:
    subject: str  # as written, or one of the pronouns above
    attribute: str
    value: str
    wrong: str = ""
    change: bool = False
    past: bool = False  # told in the past tense, as narration often is
    denial: bool = False  # says only what is not so


@dataclass(frozen=True, slots=True)
class Proposal:
    kind: FactKind
    subject: str
    value: str
    wording: str
    attribute: str = NOTE
    subject_id: str | None = None
    candidates: tuple[str, ...] = ()  # if there are any, the subject is unclear
    wrong: str = ""
    scope: Scope | None = None  # as worded; None if unstated
    change: bool = False
