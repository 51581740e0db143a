"""Fit the ranking's weights, and check each signal on stories that the fit did not see.

One set is for short chat lines: LoCoMo, the planted memories and the campaign's development turns. The other is
for prose: the tuning stories, alone and followed by the others. Each conversation or story is a fold.
"""

import tempfile
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from common import Question, campaign, campaign_turns, locomo, planted, planted_cues
from numpy.typing import NDArray
from prose_stories import RECENT, followed_by, played, stories

import storykeeper
from storykeeper.recall import ranking
from storykeeper.recall.corpus import Corpus
from storykeeper.recall.query import Asked
from storykeeper.recall.search import Search
from storykeeper.story.story_text import story_text
from storykeeper.story.visibility import USER

CANDIDATES = 400  # the passages of a question that the fit looks at; the rest have next to no chance
CHARACTERS = {"lines": 4_000, "prose": 5_500}  # of the best passages, within which evidence counts as found
FOLLOWED_BY = (RECENT, 380)
Floats = NDArray[np.float64]


class Example(NamedTuple):
    fold: int
    signals: Floats  # a row a passage
    evidence: Floats  # each passage's share of it. All zero for a turn that needs nothing
    room: Floats  # as the ranking counts it
    shown: Floats  # characters of `Speaker: text`
    need: Floats  # the signs that the turn needs any memory


def example(
    chat: storykeeper.Chat, corpus: Corpus, text: str, evidence: NDArray[np.bool_], fold: int
) -> Example:
    meaning = chat._engine.load_story(chat.id).meaning
    context = story_text(corpus.message(len(corpus) - 1)) if corpus.is_prose else ""
    found = Search(corpus, Asked(text, context=context), meaning).among(np.ones(len(corpus), bool)).evidence
    table = np.stack([found.signals.get(name, np.zeros(len(corpus))) for name in ranking.WEIGHTS], 1)
    scores = ranking.scored(corpus, found)
    best = np.argsort(-scores)[:CANDIDATES]
    shown = corpus.passages["end"] - corpus.passages["start"] + 8
    columns = (
        each[best]
        for each in (table, evidence / max(evidence.sum(), 1), ranking.characters(corpus.passages), shown)
    )
    return Example(fold, *columns, np.array(list(ranking.signs_of_need(found, scores).values())))


def corpus_of(chat: storykeeper.Chat) -> Corpus:
    return Corpus(chat._engine.load_story(chat.id).story, USER)


def of_lines(keeper: storykeeper.Keeper) -> Iterator[Example]:
    def examples(chat: storykeeper.Chat, questions: Sequence[Question], fold: int) -> Iterator[Example]:
        corpus = corpus_of(chat)
        for each in questions:
            yield example(
                chat, corpus, each.text, np.isin(corpus.passages["number"], list(each.evidence)), fold
            )

    for fold, conversation in enumerate(locomo(keeper)):
        yield from examples(*conversation, fold)
    for chat in (planted(keeper, 300), planted(keeper, 3_000)):
        yield from examples(chat, [*planted_cues(chat, "turn"), *planted_cues(chat, "paraphrase")], -1)
    yield from examples(
        campaign(keeper), [each for each in campaign_turns("development") if each.evidence], -2
    )


def of_prose(keeper: storykeeper.Keeper) -> Iterator[Example]:
    for fold, story in enumerate(stories("tuning")):
        for count in FOLLOWED_BY if story.language == "en" else FOLLOWED_BY[:1]:
            corpus = corpus_of(chat := played(keeper, story, followed_by(story, count)))
            texts = [corpus.text(row) for row in range(len(corpus))]
            for probe in story.probes:
                yield example(
                    chat, corpus, probe.turn, np.array(list(map(probe.is_answered_by, texts))), fold
                )


def fit(training: Sequence[Example], used: NDArray[np.bool_]) -> Floats:
    """A conditional logit with a Gaussian prior, by damped Newton steps."""
    training = [each for each in training if each.evidence.any()]
    table = np.concatenate([each.signals for each in training]) * used
    evidence, sizes = (
        np.concatenate([each.evidence for each in training]),
        [len(each.evidence) for each in training],
    )
    starts, weights, step = np.cumsum([0, *sizes[:-1]]), np.zeros(len(used)), np.ones(len(used))
    while np.abs(step).max() > 0.02:
        odds = np.exp(table @ weights)
        chances = odds / np.add.reduceat(odds, starts).repeat(sizes)
        centred = table - np.add.reduceat(chances[:, None] * table, starts).repeat(sizes, axis=0)
        curvature = (centred.T * chances) @ centred + np.eye(len(used))
        step = np.linalg.solve(curvature, evidence @ centred - weights)
        weights += step / max(1, np.abs(step).max() / 2)
    return weights


def fit_need(found: Sequence[Example]) -> Floats:
    """A logistic regression of whether a turn needs anything."""
    table, needs = np.stack([each.need for each in found]), np.array([each.evidence.any() for each in found])
    weights = np.zeros(table.shape[1])
    for _ in range(20):
        chances = 1 / (1 + np.exp(-table @ weights))
        curvature = (table.T * chances * (1 - chances)) @ table + 0.1 * np.eye(len(weights))
        weights += np.linalg.solve(curvature, (needs - chances) @ table - 0.1 * weights)
    return weights


def share_found(kind: str, example: Example, weights: Floats) -> float:
    """In prose, the evidence is alternatives."""
    order = np.argsort(np.log(example.room) - example.signals @ weights)
    share = float(example.evidence[order[np.cumsum(example.shown[order]) <= CHARACTERS[kind]]].sum())
    return share if kind == "lines" else float(share > 0)


def cross_validated(kind: str, found: Sequence[Example], used: NDArray[np.bool_]) -> float:
    folds = {each.fold for each in found if each.fold >= 0}
    fitted = {fold: fit([each for each in found if each.fold != fold], used) for fold in folds}
    scored = (each for each in found if each.fold >= 0 and each.evidence.any())
    return float(np.mean([share_found(kind, each, fitted[each.fold]) for each in scored]))


def analyse(found: dict[str, list[Example]]) -> None:
    """A signal whose shipped weight is 0 stays out of that set."""
    used = dict(zip(found, np.array(list(ranking.WEIGHTS.values())).T != 0, strict=True))
    for name, *weights in zip(
        ranking.WEIGHTS, *(fit(found[kind], used[kind]) for kind in found), strict=True
    ):
        print(f'"{name}": ({weights[0]:.1f}, {weights[1]:.1f}),')
    print(dict(zip(ranking.NEED_WEIGHTS, fit_need(found["prose"]).round(2).tolist(), strict=True)))
    print(f"\n{'Evidence ranked first':<28}{'LoCoMo':>8}{'Prose':>8}")
    for name in (None, *ranking.WEIGHTS):
        kept = np.array([each != name for each in ranking.WEIGHTS])
        shares = (f"{cross_validated(kind, found[kind], used[kind] & kept):7.1%}" for kind in found)
        print(f"{f'  without {name}' if name else 'Fitted on the other folds':<28}", *shares, flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as home, storykeeper.open(home, helper="none") as keeper:
        found = {"lines": list(of_lines(keeper)), "prose": list(of_prose(keeper))}
    analyse(found)


if __name__ == "__main__":
    main()
