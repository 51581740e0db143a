"""English, as role-players type it."""

from storykeeper.facts.spotting.english import clauses, fact_cues, grammar, preference_cues, scope_cues
from storykeeper.facts.spotting.language import AnswerWords, Grammar, Language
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
    fact_cues.FACTS,
    preference_cues.PREFERENCES,
    scope_cues.SCOPES,
    AnswerWords(
        yes="yes yeah yep yup sure y always everywhere",
        no="no nope nah n here",
        padding="please pls thanks it that should hold keep make just only this one i mean meant is s about "
        "ok okay",
    ),
)
