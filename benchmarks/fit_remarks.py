"""Fit the model that tells facts and preferences from other remarks, and check it on writers that it did not see.

Usage: python benchmarks/fit_remarks.py [--write]

Each file of cases is one writer's, and is a fold. `--write` stores the weights in the package.
"""

import argparse
import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from common import CASES, json_lines
from numpy.typing import NDArray

from storykeeper.facts.spotting import classifier
from storykeeper.story.asides import asides

FILES = ("training/*.jsonl", "dev-remarks.jsonl", "dev-table-talk.jsonl", "wording-remarks.jsonl")
FILES += ("corrections-development.jsonl",)
LABELS = {"none": 0, "fact": 1, "ask": 1, "pref": 2, "preference": 2}
# The replies before each case: whether its own is one, and how many of other cases'. Real replies are long and
# echo by chance, and what is corrected may lie further back.
STORIES = ((True, 0), (True, 10), (False, 4))
PENALTY, STEPS, FEWEST_USES, LEAST_WEIGHT = 0.25, 100, 3, 0.08
Floats = NDArray[np.float64]


class Example(NamedTuple):
    writer: str
    language: str
    text: str
    label: int
    features: dict[str, float]


def story_of(case: dict[str, Any]) -> str:
    before = case.get("before", "")
    return before if isinstance(before, str) else " ".join(text for _, text in before[-1:])


def examples() -> Iterator[Example]:
    """Each case that has one remark, after each kind of story."""
    paths = [path for pattern in FILES for path in sorted(CASES.glob(pattern))]
    cases = [(path.stem, case) for path in paths for case in json_lines(path)]
    stories, chance = defaultdict[str, list[str]](list), random.Random(0)
    for _, case in cases:
        stories[case["lang"]] += filter(None, [story_of(case)])
    for writer, case in cases:
        parts = asides(case["text"])
        remarks = [aside for aside in parts if aside.kind == parts[0].kind]  # the most plainly marked
        if len(remarks) != 1 or (label := LABELS.get(case.get("expect", "none"))) is None:
            continue
        others = stories[case["lang"]] or stories["en"]
        for has_its_own, lent in STORIES:
            # Table talk that came with no story is lent one, or having none would give it away.
            own = story_of(case) if has_its_own else ""
            told = [own or chance.choice(others), *chance.choices(others, k=lent)]
            cast = case["characters"] if has_its_own or chance.random() < 0.5 else []  # or a passer-by
            around = classifier.surroundings(cast, [case["user"]], told)
            text = remarks[0].text
            yield Example(writer, case["lang"], text, label, classifier.features(text, around))


class Matrix:
    """The examples' features, as a sparse matrix with a column for each name."""

    def __init__(self, rows: Sequence[Example], names: Sequence[str]) -> None:
        column = {name: place for place, name in enumerate(names)}
        cells = [
            (row, column[name], value)
            for row, each in enumerate(rows)
            for name, value in each.features.items()
            if name in column
        ]
        self.rows, self.columns, self.values = map(np.array, zip(*cells, strict=True))
        self.shape = len(rows), len(names)

    def chances(self, weights: Floats) -> Floats:
        """A row for facts and one for preferences, with a column for each example."""
        scores = [np.bincount(self.rows, self.values * each[self.columns], self.shape[0]) for each in weights]
        odds = np.exp(np.minimum(scores, 50))
        return np.asarray(odds / (1 + odds.sum(axis=0)))

    def gradient(self, errors: Floats) -> Floats:
        return np.array(
            [np.bincount(self.columns, self.values * e[self.rows], self.shape[1]) for e in errors]
        )


def fit(rows: Sequence[Example]) -> tuple[list[str], Floats]:
    """Logistic regression, by Adam. A feature that one kind of remark has far more often is penalised less."""
    uses = Counter(name for _, name in {(each.text, name) for each in rows for name in each.features})
    names = sorted(name for name, count in uses.items() if count >= FEWEST_USES)
    matrix, labels = Matrix(rows, names), np.array([each.label for each in rows])
    wanted = np.array([labels == 1, labels == 2], dtype=float)
    counts = [np.bincount(matrix.columns, labels[matrix.rows] == n, len(names)) + 2 for n in range(3)]
    shares = np.log([each / each.sum() for each in counts])
    penalty = PENALTY / (0.5 + np.abs(shares[1:] - shares[0])) ** 2
    weights, mean, spread = np.zeros((3, 2, len(names)))
    for step in range(1, STEPS + 1):
        gradient = matrix.gradient(matrix.chances(weights) - wanted) + penalty * weights
        mean, spread = 0.9 * mean + 0.1 * gradient, 0.99 * spread + 0.01 * gradient**2
        rate = 0.3 * (1 - step / (STEPS + 1))
        weights -= rate * mean / (1 - 0.9**step) / (np.sqrt(spread / (1 - 0.99**step)) + 1e-8)
    return names, np.where(np.abs(weights).max(axis=0) >= LEAST_WEIGHT, weights.round(2), 0)


def cross_validated(rows: Sequence[Example]) -> Floats:
    """Each example's chances, by weights that were fitted without its writer."""
    chances = np.zeros((2, len(rows)))
    for writer in sorted({each.writer for each in rows}):
        names, weights = fit([each for each in rows if each.writer != writer])
        own = [place for place, each in enumerate(rows) if each.writer == writer]
        chances[:, own] = Matrix([rows[place] for place in own], names).chances(weights)
    return chances


def report(rows: Sequence[Example], chances: Floats) -> None:
    labels = np.array([each.label for each in rows])
    english, is_right = np.array([each.language == "en" for each in rows]), chances.argmax(0) + 1 == labels
    print(f"{len(rows) // len(STORIES):,} remarks, {np.mean(labels == 0):.0%} of them nothing")
    for least in sorted({0.5, 0.7, 0.8, 0.85, 0.9, 0.95, 0.98, classifier.LIKELY, classifier.SURE}):
        taken = chances.sum(axis=0) >= least
        caught = [(taken & is_right)[(labels > 0) & part].mean() for part in (True, english, ~english)]
        print(
            "from {}: caught {:.0%} (English {:.0%}, other {:.0%}),".format(least, *caught),
            f"false saves {taken[labels == 0].mean():.2%}",
        )
    taken, writers = chances.sum(axis=0) >= classifier.SURE, np.array([each.writer for each in rows])
    for writer in sorted(set(writers)):
        own = writers == writer
        caught, false = (taken & is_right)[own & (labels > 0)], taken[own & (labels == 0)]
        print(f"{writer}: caught {caught.sum()} of {caught.size}, false saves {false.sum()} of {false.size}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--write", action="store_true")
    rows = list(examples())
    if not parser.parse_args().write:
        report(rows, cross_validated(rows))
        return
    names, weights = fit(rows)
    kept = [f"{name}\t{a:g}\t{b:g}\n" for name, a, b in zip(names, *weights + 0.0, strict=True) if a or b]
    Path(str(classifier.WEIGHTS)).write_text(
        "".join(["feature\tfact\tpreference\n", *kept]), encoding="utf-8"
    )
    print(f"Wrote {len(kept):,} weights.")


if __name__ == "__main__":
    main()
