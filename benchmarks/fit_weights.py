"""Fit the ranking's weights on LoCoMo, and check them on conversations that the fit did not see."""

import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from common import Conversation, locomo
from numpy.typing import NDArray

import storykeeper
from storykeeper.models.local import LOCAL_MODELS
from storykeeper.recall import query, signals
from storykeeper.recall.corpus import Corpus
from storykeeper.recall.ranking import WEIGHTS
from storykeeper.story.visibility import USER

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Example:
    signals: Floats  # a row a passage
    evidence: Floats  # sums to 1
    characters: Floats


def examples(conversation: Conversation) -> Iterator[Example]:
    corpus = Corpus(conversation.chat._engine.story(conversation.chat.id)[0], USER)
    labels = [len(corpus.message(row).speaker) + 2 for row in range(len(corpus))]
    characters = corpus.passages["end"] - corpus.passages["start"] + labels
    for question in conversation.questions:
        asked = query.parse(question["question"], "", corpus)
        vectors = LOCAL_MODELS["builtin"].embed(asked.texts)
        found = signals.gather(corpus, asked, vectors, np.ones(len(corpus), bool)).signals
        evidence = np.isin(corpus.passages["number"], question["evidence"])
        yield Example(np.stack([found[name] for name in WEIGHTS], 1), evidence / evidence.sum(), characters)


def fit(training: Sequence[Example]) -> Floats:
    """A conditional logit with a unit Gaussian prior, by damped Newton steps."""
    weights = np.zeros(len(WEIGHTS))
    for _ in range(15):
        gradient, curvature = -weights, np.eye(len(weights))
        for example in training:
            odds = np.exp(example.signals @ weights)
            chances = odds / odds.sum()
            centred = example.signals - chances @ example.signals
            gradient += example.evidence @ centred
            curvature += (centred.T * chances) @ centred
        step = np.linalg.solve(curvature, gradient)
        weights += step / max(1, np.abs(step).max())
    return weights


def share_recalled(example: Example, weights: Floats) -> float:
    order = np.argsort(-example.signals @ weights)
    return float(example.evidence[order[np.cumsum(example.characters[order]) <= 4_000]].sum())


def main() -> None:
    with tempfile.TemporaryDirectory() as home, storykeeper.open(home, helper="none") as keeper:
        folds = [list(examples(conversation)) for conversation in locomo(keeper)]
    for name, weight in zip(WEIGHTS, fit([example for fold in folds for example in fold]), strict=True):
        print(f"{name:<16}{weight:5.1f}")
    seen, unseen = [], []
    for held_out in folds:
        weights = fit([example for fold in folds if fold is not held_out for example in fold])
        unseen += [share_recalled(example, weights) for example in held_out]
        seen += [share_recalled(example, np.array(list(WEIGHTS.values()))) for example in held_out]
    print(f"Evidence in the best 4,000 characters: {np.mean(seen):.1%} with the shipped weights,")
    print(f"and {np.mean(unseen):.1%} with weights fitted on the other conversations only.")


if __name__ == "__main__":
    main()
