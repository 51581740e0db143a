"""Fit the ranking's weights, and check each signal on questions that the fit did not see.

There are five folds. Each has one LoCoMo conversation and a fifth of the role-play cases that may be tuned on.
"""

import tempfile
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from common import Question, campaign, campaign_turns, locomo, planted, planted_cues
from numpy.typing import NDArray

import storykeeper
from storykeeper.models.local import LOCAL_MODELS
from storykeeper.recall import query, signals
from storykeeper.recall.corpus import Corpus
from storykeeper.recall.ranking import WEIGHTS, characters
from storykeeper.story.visibility import USER

FOLDS = 5
CANDIDATES = 300  # the passages of a question that the fit looks at; the rest have next to no chance
SHIPPED = np.array(list(WEIGHTS.values()))
Floats = NDArray[np.float64]


class Example(NamedTuple):
    fold: int
    role_play: bool
    signals: Floats  # a row a passage
    evidence: Floats  # each passage's share of it
    room: Floats  # as the ranking counts it
    shown: Floats  # characters of `Speaker: text`


def examples(chat: storykeeper.Chat, questions: list[Question], fold: int | None) -> Iterator[Example]:
    """Role-play cases have no fold of their own, and are dealt out."""
    corpus = Corpus(chat._engine.load_story(chat.id).story, USER)
    numbers, room = corpus.passages["number"], characters(corpus.passages)
    labels = [len(corpus.message(row).speaker) + 2 for row in range(len(corpus))]
    shown = corpus.passages["end"] - corpus.passages["start"] + labels
    for place, question in enumerate(questions):
        asked = query.parse(question.text, "", corpus)
        vectors = LOCAL_MODELS["builtin"].embed(asked.texts)
        wanted = np.ones(len(corpus), bool)
        likeness = signals.compared_with(corpus, vectors)
        found = signals.with_meaning(
            signals.by_words(corpus, asked, wanted), corpus, likeness, wanted
        ).signals
        table = np.stack([found[name] for name in WEIGHTS], 1)
        evidence = np.isin(numbers, list(question.evidence))
        best = np.argsort(-table @ SHIPPED)[:CANDIDATES]
        columns = (each[best] for each in (table, evidence / evidence.sum(), room, shown))
        yield Example(place % FOLDS if fold is None else fold, fold is None, *columns)


def fit(training: list[Example], used: NDArray[np.bool_]) -> Floats:
    """A conditional logit with a unit Gaussian prior, by damped Newton steps."""
    table = np.stack([example.signals for example in training]) * used
    evidence = np.stack([example.evidence for example in training])
    weights, step = SHIPPED * used, np.ones(len(used))
    while np.abs(step).max() > 0.01:
        odds = np.exp(table @ weights)
        chances = odds / odds.sum(1, keepdims=True)
        centred = (table - chances[:, None] @ table).reshape(-1, len(used))
        curvature = (centred.T * chances.ravel()) @ centred + np.eye(len(used))
        step = np.linalg.solve(curvature, evidence.ravel() @ centred - weights)
        weights += step / max(1, np.abs(step).max())
    return weights


def share_recalled(example: Example, weights: Floats) -> float:
    order = np.argsort(np.log(example.room) - example.signals @ weights)
    allowance = 2_000 if example.role_play else 4_000
    return float(example.evidence[order[np.cumsum(example.shown[order]) <= allowance]].sum())


def report(name: str, found: list[Example], weights_by_fold: list[Floats]) -> None:
    shares = np.array([share_recalled(example, weights_by_fold[example.fold]) for example in found])
    role_play = np.array([example.role_play for example in found])
    print(f"{name:<28}{shares[~role_play].mean():8.1%}{shares[role_play].mean():11.1%}")


def cross_validated(found: list[Example], used: NDArray[np.bool_]) -> list[Floats]:
    return [fit([example for example in found if example.fold != fold], used) for fold in range(FOLDS)]


def analyse(found: list[Example]) -> None:
    every = np.ones(len(WEIGHTS), bool)
    for name, weight in zip(WEIGHTS, fit(found, every), strict=True):
        print(f"{name:<16}{weight:5.1f}")
    print(f"\n{'Evidence ranked first':<28}{'LoCoMo':>8}{'Role-play':>11}")
    report("Shipped weights", found, [SHIPPED] * FOLDS)
    report("Fitted on the other folds", found, cross_validated(found, every))
    for name, left_out in zip(WEIGHTS, np.diag(every), strict=True):
        report(f"  without {name}", found, cross_validated(found, ~left_out))


def main() -> None:
    with tempfile.TemporaryDirectory() as home, storykeeper.open(home, helper="none") as keeper:
        found = [e for fold, story in enumerate(locomo(keeper)) for e in examples(*story, fold % FOLDS)]
        for chat in (planted(keeper, 300), planted(keeper, 3_000)):
            found += examples(chat, [*planted_cues(chat, "turn"), *planted_cues(chat, "paraphrase")], None)
        found += examples(campaign(keeper), [t for t in campaign_turns("development") if t.evidence], None)
    analyse(found)


if __name__ == "__main__":
    main()
