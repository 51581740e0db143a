"""All that the spotter needs to know of a language. No decision is made here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from re import Pattern

from storykeeper.facts.spotting.statements import Statement
from storykeeper.story.facts import Scope

Cue = Pattern[str]
NameWords = tuple[str, ...]


@dataclass(frozen=True)
class Grammar:
    respelled: Callable[[str], str]  # a text with its shorthand written out
    trimmed: Callable[[str], str]  # a clause without the fillers at its ends
    clauses: Callable[[str], list[str]]
    read: Callable[[str, NameWords], list[Statement]]  # what one clause says, given the cast's names
    pronouns: Mapping[str, Cue]  # the signs that a text is about a HE or a SHE
    possessive: str  # a pattern for what follows an owner's name


@dataclass(frozen=True)
class FactCues:
    # Who is speaking: the user, or their character.
    about_the_writing: Cue  # "the card says", which no character would say
    chatty: Cue  # "btw"
    narrates: Cue  # "I grab", "she whispers"
    # Whether something is being put right.
    objects: Cue  # "no wait", "supposed to be"
    insists: Cue  # "actually", "remember": weaker, since stories use them too
    changes: Cue  # "now", "no longer"
    bygone: Cue  # "back then", which says nothing of how things are
    # What is no fact, however it is put.
    asks: Cue
    unasserted: Cue  # guesses, wishes, lies and praise
    hedges: Cue  # "…, right?", which corrects only where the story has said otherwise
    retracts: Cue  # "just kidding", which takes back a whole remark
    real_life: Cue
    reacts: Cue  # "lmao"
    opinion: Cue  # in a value: "so cute"
    fleeting: Cue  # in a value: a mood, or what is going on


@dataclass(frozen=True)
class PreferenceCues:
    requests: Cue  # at the start of a clause, or wherever the language puts its orders
    craft: Cue  # words for the writing and nothing else: "paragraphs"
    style: Cue  # words that a story may use as well: "violence"
    standing: Cue  # "always"
    one_off: Cue  # "this reply"
    directs: Cue  # "describe the room", which is for the next reply unless more is said
    content: Cue  # "keep it up": all is well, so nothing is asked for


@dataclass(frozen=True)
class ScopeCues:
    named: Mapping[Scope, Cue]  # "in this scene". They are read in this order, each taking its words away.
    implied: Mapping[Scope, Cue]  # "tonight", which a character might say too
    refused: Cue  # "not in every story"
    onward: Cue  # "from now on"


@dataclass(frozen=True)
class AnswerWords:
    """The words of a plain reply to a question, set apart by spaces."""

    yes: str
    no: str
    padding: str


@dataclass(frozen=True)
class Language:
    grammar: Grammar
    facts: FactCues
    preferences: PreferenceCues
    scopes: ScopeCues
    answers: AnswerWords
