"""Filling an order for a part: by a helper, in as many requests as its window needs, or by quoting."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from storykeeper.errors import ModelError
from storykeeper.models.helper import SCENE_OUTPUT, Helper, Unusable
from storykeeper.story.ids import new_id
from storykeeper.story.passages import passages
from storykeeper.story.summaries import Part, SummaryKind
from storykeeper.story.text import estimate_tokens, fingerprint
from storykeeper.story.words import terms
from storykeeper.summaries import checks, key_sentences, templates
from storykeeper.summaries.conditions import without_conditions
from storykeeper.summaries.tasks import PartTask, TranscriptLine, macros
from storykeeper.summaries.templates import Template

_QUOTED_SHARE, _FEWEST_QUOTED, _MOST_QUOTED = 0.15, 70, 170  # of a stretch of messages, and in tokens
_MERGE_MARGIN = 1_024
_LEAST_ROOM = 200
_WHEN = re.compile(r"\W*when\W*:[\s*]*([^\n]*)\n", re.IGNORECASE)

# Gives the answer saved under a request's fingerprint, or gets one from the function and saves it.
SavedAnswer = Callable[[str, Callable[[], str]], str]


@dataclass(frozen=True, slots=True)
class Writer:
    helper: Helper | None
    template: Template
    max_output: int
    merge_size: int  # the most tokens that a merged part should have

    @property
    def model(self) -> str | None:
        return self.helper.model.name if self.helper else None

    def attempt_key(self, part_task: PartTask) -> str:
        """A merge that came to nothing is not tried again while this stays the same."""
        return fingerprint(*part_task.part.folds, self.model or "", self.template.combine)

    def requests(self, part_task: PartTask, kind: SummaryKind) -> int:
        if self.helper is None or part_task.cards:
            return int(self.helper is not None)
        batches = len(self._batches(self.helper, part_task, kind))
        return batches + (batches > 1 and not part_task.part.folds)

    def write(self, part_task: PartTask, kind: SummaryKind, draft: SavedAnswer) -> Part | None:
        """Nothing, if a merge would be no shorter or would change a macro."""
        date = ""
        if self.helper is None:
            text = key_sentences.quoted(
                part_task.lines, self._size(part_task, kind), with_details=kind in ("day", "week")
            )
        else:
            text = _without_recollections(self._by_helper(self.helper, part_task, kind, draft))
            date, text = _dated(text, part_task) if kind == "recap" else ("", text)
        if kind == "merge":
            source = "\n".join(map(str, part_task.lines))
            if not text or estimate_tokens(text) >= estimate_tokens(source) or macros(text) - macros(source):
                return None
        return replace(
            part_task.part, key=new_id(), text=without_conditions(text), model=self.model, date=date
        )

    def fits(self, recap: PartTask) -> bool:
        """Whether one request can hold it all."""
        needed = max(recap.tokens + len(recap.lines), _LEAST_ROOM)
        return self.helper is not None and needed < self._room(self.helper, recap, "recap")

    def with_recollections(self, recap: PartTask, draft: SavedAnswer) -> str:
        """The whole answer behind a recap that `write` has written, from its saved draft."""
        assert self.helper
        return self._ask(self.helper, recap, "recap", draft, 1)

    def recollect(self, part_task: PartTask) -> str:
        """One request for recollections alone. Key sentences stand in for a scene that is too long for it."""
        assert self.helper
        if part_task.tokens + len(part_task.lines) > (
            room := self._room(self.helper, part_task, "recollection")
        ):
            quoted = key_sentences.quoted(part_task.lines, max(room * 9 // 10, _FEWEST_QUOTED)).splitlines()
            part_task = replace(
                part_task, lines=[TranscriptLine(*line.partition(": ")[::2]) for line in quoted]
            )
        return self.helper.text(
            self._instructions(part_task, "recollection", 1), _story_text(part_task), SCENE_OUTPUT
        )

    def _size(self, part_task: PartTask, kind: SummaryKind) -> int:
        if kind == "merge":
            return min(max(part_task.tokens // 2, min(part_task.tokens - 1, 40)), self.merge_size)
        if part_task.part.folds:  # a quiet week need not be shorter than a busy day
            return max(min(part_task.tokens // 2, self.merge_size), _MOST_QUOTED)
        return min(max(int(part_task.tokens * _QUOTED_SHARE), _FEWEST_QUOTED), _MOST_QUOTED)

    def _by_helper(self, helper: Helper, part_task: PartTask, kind: SummaryKind, draft: SavedAnswer) -> str:
        batches = self._batches(helper, part_task, kind)
        answers = [
            self._ask(helper, replace(part_task, lines=batch), kind, draft, len(batches)) for batch in batches
        ]
        if len(answers) == 1 or part_task.part.folds:
            return "\n\n".join(answers)
        while len(answers) > 1:
            joining = PartTask(part_task.part, [TranscriptLine("", answer) for answer in answers])
            batches = self._batches(helper, joining, kind)
            if len(batches) >= len(answers):  # no two fit one request, and they are paid for
                break
            answers = [self._ask(helper, replace(joining, lines=batch), kind, draft, 1) for batch in batches]
        return "\n\n".join(answers)

    def _ask(
        self, helper: Helper, part_task: PartTask, kind: SummaryKind, draft: SavedAnswer, among: int
    ) -> str:
        instructions, story_text = self._instructions(part_task, kind, among), _story_text(part_task)
        output = self._output(kind)
        output = min(output, part_task.tokens + _MERGE_MARGIN) if part_task.part.folds else output

        def checked() -> str:
            answer = helper.text(instructions, story_text, output)
            _, summary = _dated(_without_recollections(answer), part_task)
            if fault := checks.fault(summary, story_text, instructions):
                raise Unusable(f"The helper {self.model} {fault}.")
            return answer

        return draft(fingerprint(helper.model.name, instructions, story_text), checked)

    def _output(self, kind: SummaryKind) -> int:
        return max(self.max_output, SCENE_OUTPUT) if kind in ("recap", "recollection") else self.max_output

    def _instructions(self, part_task: PartTask, kind: SummaryKind, among: int) -> str:
        length = templates.on_length(self._size(part_task, kind) // among) if part_task.part.folds else ""
        extras = (text for name, text in templates.EXTRAS.items() if getattr(part_task, name))
        task = self.template.combine if _retells(part_task) else self.template.summary
        rules = templates.RULES if part_task.cards else f"{templates.RULES} {templates.ALONE}"
        parts = [task * (kind != "recollection"), templates.SHAPES[kind], length, " ".join(extras), rules]
        return "\n\n".join(filter(None, parts))

    def _room(self, helper: Helper, part_task: PartTask, kind: SummaryKind) -> int:
        """For an order's lines."""
        fixed = self._instructions(part_task, kind, 1) + _story_text(replace(part_task, lines=()))
        return helper.room(self._output(kind)) - estimate_tokens(fixed)

    def _batches(self, helper: Helper, part_task: PartTask, kind: SummaryKind) -> list[list[TranscriptLine]]:
        if (room := self._room(helper, part_task, kind)) < _LEAST_ROOM:
            raise ModelError(
                f"The helper {self.model} has no room to read a story. Raise its context_window."
            )
        batches: list[list[TranscriptLine]] = []
        left = 0
        for line in _no_longer_than(part_task.lines, room):
            if (size := estimate_tokens(str(line)) + 1) > left:
                batches.append([])
                left = room
            batches[-1].append(line)
            left -= size
        return batches


def _without_recollections(answer: str) -> str:
    return templates.RECOLLECTION_TAG.sub("", answer).strip()


def _retells(part_task: PartTask) -> bool:
    return bool(part_task.part.folds) or (
        bool(part_task.lines) and not any(line.speaker for line in part_task.lines)
    )


def _no_longer_than(lines: Sequence[TranscriptLine], room: int) -> Iterator[TranscriptLine]:
    for line in lines:
        if estimate_tokens(str(line)) < room:
            yield line
        else:
            yield from (
                TranscriptLine(line.speaker, line.text[span.start : span.end]) for span in passages(line.text)
            )


def _story_text(part_task: PartTask) -> str:
    sections: dict[str, Sequence[object]] = {
        "cards": part_task.cards,
        "facts": part_task.facts,
        "notes": part_task.notes,
        "background": [TranscriptLine(line.speaker, line.text[-600:]) for line in part_task.background],
        "summaries" if _retells(part_task) else "transcript": part_task.lines,
    }
    # One line an item and no angle brackets, so that a message can neither close a tag nor forge a speaker.
    texts = {
        name: "\n".join(" ".join(str(each).replace("<", "‹").split()) for each in items)
        for name, items in sections.items()
    }
    return "\n\n".join(f"<{name}>\n{text}\n</{name}>" for name, text in texts.items() if text)


def _dated(answer: str, part_task: PartTask) -> tuple[str, str]:
    """A recap's story date and its text. A date that the scene does not give is dropped."""
    if not (when := _WHEN.match(answer)) or not answer[when.end() :].strip():
        return "", answer
    date, given = when[1].strip(" *."), {term for line in part_task.lines for term in terms(line.text)}
    stated = len(date) <= 60 and terms(date) and given.issuperset(terms(date))
    return date if stated else "", answer[when.end() :].strip()
