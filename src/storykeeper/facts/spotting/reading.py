"""Joining clauses into statements. "Her eyes aren't blue, they're green" is two clauses and one statement."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from storykeeper.facts import attributes
from storykeeper.facts.spotting.language import Language, Names
from storykeeper.facts.spotting.statements import IT, ME, THEY, THIRD_PERSON, UNSAID, YOU, Statement
from storykeeper.story.facts import NOTE


def statements(sentences: Iterable[str], language: Language, names: Names) -> list[Statement]:
    said: list[Statement] = []
    for statement in _clause_by_clause(sentences, language, names):
        said.append(_following(said[-1], statement) if said else statement)
    for place in range(len(said)):
        if said[place].denial and (other := _answer_to(place, said)) is not None:
            said[other] = _contrasted(said[other], said[place])
            said[place] = replace(said[place], fragment=True)
    return [statement for statement in said if not statement.fragment]


def _clause_by_clause(sentences: Iterable[str], language: Language, names: Names) -> Iterator[Statement]:
    grammar, cues = language.grammar, language.facts
    for sentence in sentences:
        change = bool(cues.changes.search(sentence))
        clauses = grammar.clauses(sentence)
        for place, clause in enumerate(clauses):
            # A doubt or a question governs the rest of its sentence, and a question mark its last clause.
            asked = sentence.endswith("?") and place == len(clauses) - 1 and not cues.insists.search(clause)
            if asked or cues.asks.search(clause) or cues.unasserted.search(clause):
                break
            for statement in grammar.read(grammar.trimmed(clause), names):
                yield replace(statement, change=statement.change or change)


def _following(earlier: Statement, later: Statement) -> Statement:
    """A clause with no subject of its own goes on about the one before."""
    if earlier.subject in (UNSAID, IT):
        return later
    if later.subject in (UNSAID, IT) or (later.subject == THEY and earlier.denial):
        inherits = later.attribute == NOTE and earlier.denial
        return replace(
            later,
            subject=earlier.subject if earlier.denial or later.subject == UNSAID else later.subject,
            attribute=earlier.attribute if inherits else later.attribute,
        )
    return later


def _answer_to(place: int, said: list[Statement]) -> int | None:
    """Which statement gives the right value for a denied one."""
    denial = said[place]
    # A bare "not blue" rejects what stands before it; "they aren't blue" awaits what follows.
    before, after = [*range(place)][::-1][:2], [*range(place + 1, len(said))][:3]
    nearby = [
        at
        for at in (before + after if denial.fragment else after + before)
        if not (said[at].denial or said[at].wrong) and _may_be_the_same(denial.subject, said[at].subject)
    ]
    alike = [at for at in nearby if said[at].attribute == denial.attribute != NOTE and not said[at].fragment]
    whole = [at for at in nearby if not said[at].fragment]
    pieces = [at for at in nearby if at == place + 1 or (at == place - 1 and denial.fragment)]
    return next(iter(alike + whole + pieces), None)


def _may_be_the_same(one: str, other: str) -> bool:
    if one == other or UNSAID in (one, other):
        return True
    return bool({one, other} & {*THIRD_PERSON, IT}) and not {one, other} & {ME, YOU}


def _contrasted(right: Statement, denial: Statement) -> Statement:
    attribute = right.attribute
    if attribute == NOTE and not denial.fragment:
        attribute = denial.attribute
    wrong = denial.wrong
    for name in (*attributes.names_of(attribute), "one", "ones"):
        wrong = wrong.removesuffix(f" {name}")
    return replace(
        right,
        subject=denial.subject if right.subject in (UNSAID, IT, *THIRD_PERSON) and denial.subject else right.subject,
        attribute=attribute,
        wrong=wrong,
        habitual=right.habitual or denial.habitual,
        change=right.change or denial.change,
        fragment=False,
    )
