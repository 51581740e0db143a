"""Recall by a decision model, in two stages: which recaps matter now, and then which of their messages."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise, zip_longest
from typing import TypeVar

import numpy as np

from storykeeper.models.deciding import ShownMessage, YesNoQuestion, clipped, shown
from storykeeper.models.judge import Judge
from storykeeper.prompt.scenes import Picks, PlacedScene, SceneRecall
from storykeeper.recall import excerpts
from storykeeper.recall.corpus import Scores
from storykeeper.recall.search import Matches, whole_message
from storykeeper.story.decisions import Verdict
from storykeeper.story.messages import Message
from storykeeper.story.words import terms

_SHORTLIST, _FOLLOWED, _MESSAGES_A_SCENE, _RECENT = 24, 3, 12, 5
_MOST_OF_A_MESSAGE = 300  # tokens
_NEARLY_ALL = 0.9
_RECAP_WEIGHT = 4  # about what a passage gets for having all of the same words
_Candidate = TypeVar("_Candidate")

_OF_A_SCENE = "An earlier scene:\n{}\n\nWould remembering this scene help to write the next message?"
_OF_A_MESSAGE = "An earlier message:\n{}\n\nWould quoting this message help to write the next message?"


@dataclass(frozen=True)
class SceneJudging:
    """The model is shown only what the reader may remember, so no secret sways what is recalled."""

    judge: Judge
    recall: SceneRecall
    found: Matches
    recent: Sequence[Message]  # the live window
    by_meaning: bool  # whether passages are meant to have vectors

    def picks(self) -> tuple[Picks, tuple[str, ...]]:
        """What was decided, and any fallbacks."""
        corpus, scores = self.recall.corpus, self.found.scores
        if scores is None:  # an earlier choice is being used again, or there is nothing to go by
            return Picks(), ()
        rows = self.recall.rows_by_scene()
        shortlist = self._shortlist(scores, rows)
        first = self.judge.ask(
            "scenes to recall", [self._scene_question(scene, rows[scene]) for scene in shortlist]
        )
        judged = {scene: v for scene, v in zip(shortlist, first.verdicts, strict=True) if v.score is not None}
        chosen = _best_first(judged)[: corpus.chat.settings.max_scenes]

        best = (
            self._best_messages(scores, rows[scene]) for scene in chosen if corpus.chat.settings.excerpt_max
        )
        asked = [row for row in chain(*zip_longest(*best)) if row is not None]  # each scene's best goes first
        second = self.judge.ask("messages to quote", [self._message_question(row) for row in asked])
        verdicts = dict(zip(asked, second.verdicts, strict=True))
        quoted = {
            scene: self._quoted({r: v for r, v in verdicts.items() if r in rows[scene]}) for scene in chosen
        }
        # Scenes that missed the shortlist ranked below those that the model turned down.
        passed_over = (self.recall.recaps.keys() & rows.keys()) - set(shortlist) if judged else set()
        fallbacks = tuple(filter(None, [first.fallback, second.fallback]))
        return Picks(quoted, frozenset({*judged, *passed_over})), fallbacks

    def _shortlist(self, scores: Scores, rows: Mapping[PlacedScene, range]) -> list[PlacedScene]:
        recall, corpus = self.recall, self.recall.corpus
        readable = [scene for scene in recall.recaps if scene in rows]
        ranked = [scene for scene in recall.ranked(self.found) if scene in readable]
        # A passage that still waits for its vector would score low for that alone.
        if not self.by_meaning or corpus.passages["embedded"][recall.wanted].mean() >= _NEARLY_ALL:
            asked = set(terms(" ".join(said.content for said in self._recent_turns[-1:])))

            def promise(scene: PlacedScene) -> tuple[float, PlacedScene]:
                in_the_recap = len(asked & recall.recap_terms(scene)) / max(len(asked), 1)
                best_passage = float(scores[rows[scene].start : rows[scene].stop].max())
                return best_passage + _RECAP_WEIGHT * in_the_recap, scene

            ranked = list(dict.fromkeys([*ranked, *sorted(readable, key=promise, reverse=True)]))
        following = dict(pairwise(readable))
        successors = (following[scene] for scene in ranked[:_FOLLOWED] if scene in following)
        listed = dict.fromkeys([*ranked[:_FOLLOWED], *successors, *ranked])
        return list(listed)[: max(_SHORTLIST, corpus.chat.settings.max_scenes)]

    def _best_messages(self, scores: Scores, rows: range) -> list[int]:
        """The best passage of each."""
        best: dict[int, int] = {}
        for row in (np.argsort(-scores[rows.start : rows.stop], kind="stable") + rows.start).tolist():
            best.setdefault(self.recall.corpus.message(row).number, row)
            if len(best) == _MESSAGES_A_SCENE:
                break
        return list(best.values())

    def _quoted(self, verdicts: Mapping[int, Verdict]) -> list[int]:
        """The model's picks, and after them the ordinary matches that it gave no answer on."""
        unanswered = [row for row, verdict in verdicts.items() if verdict.score is None]
        ordinary = [row for row in self.found.rows if row in unanswered]
        return [*_best_first(verdicts), *ordinary] or unanswered[:1]

    @cached_property
    def _recent_turns(self) -> tuple[ShownMessage, ...]:
        recent = [message for message in self.recent if not message.forgotten][-_RECENT:]
        return shown(recent, min(self.judge.decider.room // (3 * _RECENT), _MOST_OF_A_MESSAGE))

    def _scene_question(self, scene: PlacedScene, rows: range) -> tuple[str, YesNoQuestion]:
        corpus, renderer, pieces = self.recall.corpus, self.recall.renderer, self.recall.recaps[scene]
        first, last = corpus.message(rows[0]), corpus.message(rows[-1])
        subject = excerpts.location(corpus, first, last)
        speakers = ", ".join(dict.fromkeys(corpus.message(row).speaker for row in rows))
        heading = "; ".join(filter(None, [subject, renderer.date(pieces), f"speakers: {speakers}"]))
        return subject, self._question(_OF_A_SCENE, f"[{heading}] {renderer.body(pieces)}")

    def _message_question(self, row: int) -> tuple[str, YesNoQuestion]:
        corpus = self.recall.corpus
        message = corpus.message(row)
        [line] = excerpts.lines(corpus, whole_message(corpus, row))
        return excerpts.location(corpus, message, message), self._question(_OF_A_MESSAGE, line)

    def _question(self, form: str, text: str) -> YesNoQuestion:
        return YesNoQuestion(self._recent_turns, form.format(clipped(text, self.judge.decider.room * 2 // 5)))


def _best_first(verdicts: Mapping[_Candidate, Verdict]) -> list[_Candidate]:
    chosen = (each for each in verdicts if verdicts[each].chosen)
    return sorted(chosen, key=lambda each: -(verdicts[each].score or 0))
