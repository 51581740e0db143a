"""Joining clauses into statements. "Her eyes aren't blue, they're green" is two clauses and one statement."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import filterfalse, takewhile

from storykeeper.facts import attributes, vocabulary
from storykeeper.facts.spotting.language import Language, NameWords
from storykeeper.facts.spotting.statements import IT, PERSONAL, THEY, THIRD_PERSON, UNSAID, Statement
from storykeeper.story.facts import NOTE
from storykeeper.story.words import terms, words


def statements(sentences: Iterable[str], language: Language, names: NameWords) -> list[Statement]:
    said: list[Statement] = []
    for statement in _clause_by_clause(sentences, language, names):
        said.append(_following(said[-1], statement) if said else statement)
    # A denial that is answered lives on as the answer's wrong value.
    for place in range(len(said)):
        if said[place].denial and (other := _answer_to(place, said)) is not None:
            said[other] = _contrasted(said[other], said[place])
            said[place] = replace(said[place], fragment=True)
    return [statement for statement in said if not statement.fragment]


def _clause_by_clause(sentences: Iterable[str], language: Language, names: NameWords) -> Iterator[Statement]:
    """What is asserted. A word of doubt takes the rest of its sentence with it."""
    grammar, cues = language.grammar, language.facts
    for sentence in sentences:
        change = bool(cues.changes.search(sentence))
        clauses = list(
            takewhile(lambda clause: not cues.unasserted.search(clause), grammar.clauses(sentence))
        )
        # A question mark belongs to the last clause. "Um, she's a vegan?" has one, but asks nothing.
        if clauses and clauses[-1].endswith("?") and not cues.objects.search(sentence):
            clauses.pop()
        # A "back then" or "ten years ago" that stands alone dates the whole sentence.
        dated = any(
            cues.bygone.search(each) and len(words(cues.bygone.sub("", each))) < 2 for each in clauses
        )
        for clause in filterfalse(cues.asks.search, clauses):
            bygone = (dated or cues.bygone.search(clause)) and not change
            for statement in grammar.read(grammar.trimmed(clause), names):
                if bygone and statement.narrated and statement.attribute in vocabulary.OUTGROWN:
                    continue  # it would take the place of the present value
                if terms(statement.value) or statement.attribute == "pronouns":
                    yield replace(statement, change=statement.change or change)


def _following(earlier: Statement, later: Statement) -> Statement:
    """A clause with no subject or attribute of its own goes on about the one before."""
    if later.elliptic:
        alike = attributes.facets(later.value) & attributes.facets(earlier.value)
        fits = earlier.attribute not in (NOTE, *vocabulary.KINDS) and (alike or " " not in later.value)
        return replace(later, attribute=earlier.attribute) if fits else replace(later, fragment=True)
    if earlier.subject in (UNSAID, IT) or (later.subject == IT and later.narrated):
        return later
    if later.subject in (UNSAID, IT) or (later.subject == THEY and earlier.denial):
        # Said of hair, "it's short" gives no height.
        of_looks = earlier.attribute in vocabulary.LOOKS and attributes.facets(later.value)
        inherits = (later.attribute == NOTE or of_looks) and earlier.denial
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
    before, after = [*range(place)[::-1][:2]], [*range(place + 1, len(said))[:3]]
    nearby = [at for at in (before + after if denial.fragment else after + before) if _fits(said[at], denial)]
    whole = [at for at in nearby if not said[at].fragment]
    alike = [at for at in whole if said[at].attribute == denial.attribute != NOTE]
    onward = [at for at in whole if at > place or not denial.habitual]
    pieces = [at for at in nearby if at == place + 1 or (at == place - 1 and denial.fragment)]
    return next(iter(alike + onward + pieces), None)


def _fits(right: Statement, denial: Statement) -> bool:
    """A deed can stand in for a deed ("he doesn't smoke, he vapes"), but not for a trait."""
    deed = right.narrated and right.attribute == NOTE
    unlike = deed and (denial.attribute != NOTE or right.subject == IT)
    taken = right.denial or bool(right.wrong)
    return not (taken or unlike) and _may_be_the_same(denial.subject, right.subject)


def _may_be_the_same(one: str, other: str) -> bool:
    if one == other or UNSAID in (one, other):
        return True
    return bool({one, other} & {*THIRD_PERSON, IT}) and not {one, other} & {*PERSONAL}


def _contrasted(right: Statement, denial: Statement) -> Statement:
    attribute = right.attribute
    if attribute == NOTE and (not denial.fragment or denial.attribute in vocabulary.LOOKS):
        attribute = denial.attribute
    if attribute == "relation" and denial.attribute.startswith(attributes.RELATION_TO):
        attribute = denial.attribute
    wrong, vague = denial.wrong, right.subject in (UNSAID, IT, *THIRD_PERSON)
    for name in (*attributes.names_of(attribute), "one", "ones"):
        wrong = wrong.removesuffix(f" {name}")
    return replace(
        right,
        subject=denial.subject if vague and denial.subject else right.subject,
        attribute=attribute,
        wrong=wrong,
        habitual=right.habitual or denial.habitual,
        change=right.change or denial.change,
        fragment=False,
    )
