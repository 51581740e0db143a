"""English, as role-players type it."""

from storykeeper.facts.spotting.english import clauses, cues, grammar, scopes
from storykeeper.facts.spotting.language import Grammar, Language
from storykeeper.facts.spotting.phrases import cue
from storykeeper.facts.spotting.statements import HE, SHE

ENGLISH = Language(
    Grammar(
        respelled=clauses.respelled,
        trimmed=clauses.trimmed,
        clauses=clauses.split,
        read=grammar.read,
        pronouns={HE: cue("he, his, him, himself"), SHE: cue("she, her, herself")},
        possessive="['’]s",
    ),
    cues.FACTS,
    cues.PREFERENCES,
    scopes.SCOPES,
    cues.ANSWERS,
)
