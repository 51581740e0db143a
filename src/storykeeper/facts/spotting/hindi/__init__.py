"""Hindi, written in Devanagari."""

from storykeeper.facts.spotting.hindi import cues, grammar
from storykeeper.facts.spotting.language import Grammar, Language
from storykeeper.facts.spotting.phrases import pattern
from storykeeper.facts.spotting.statements import HE, SHE

HINDI = Language(
    Grammar(
        respelled=grammar.respelled,
        trimmed=grammar.trimmed,
        clauses=grammar.split,
        read=grammar.read,
        # Hindi shows gender in the verb.
        pronouns={HE: pattern("ता है"), SHE: pattern("ती है")},
        possessive=" क[ाीे]",
    ),
    cues.FACTS,
    cues.PREFERENCES,
    cues.SCOPES,
    cues.ANSWERS,
)
