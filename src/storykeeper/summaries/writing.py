"""Writing one part of a summary: by a helper, or by quoting."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from storykeeper.errors import ModelError
from storykeeper.models.helper import SCENE_OUTPUT, Helper, Unusable
from storykeeper.story.ids import new_id
from storykeeper.story.passages import passages
from storykeeper.story.summaries import Part
from storykeeper.story.text import estimate_tokens, fingerprint
from storykeeper.story.words import terms
from storykeeper.summaries import checks, key_sentences, merging, stretches, templates
from storykeeper.summaries.conditions import without_conditions
from storykeeper.summaries.lines import TranscriptLine, macros
from storykeeper.summaries.tasks import Answered, PartTask
from storykeeper.summaries.templates import Template

_QUOTED_SHARE, _FEWEST_QUOTED, _MOST_QUOTED = 0.15, 70, 170  # of a stretch of messages, and in tokens
INSTRUCTION_TOKENS, TOKENS_A_SUMMARY = 350, 250  # for estimates
_MERGE_MARGIN = 1_024
_LEAST_ROOM = 200
_WHEN = re.compile(r"\W*when\W*:[ \t*]*([^\n]*)\n", re.IGNORECASE)

# Returns the answer saved under a request's fingerprint, or gets one from the function and saves it.
SavedAnswer = Callable[[str, Callable[[], str]], str]


@dataclass(frozen=True, slots=True)
class Writer:
    """The helper, if there is one, and what it is told."""

    helper: Helper | None
    template: Template
    max_output: int
    share: int  # the tokens that a prompt has for summaries

    @property
    def model(self) -> str | None:
        return self.helper.model.name if self.helper else None

    @property
    def most_tokens(self) -> int:
        """The most tokens of messages that one part tells of."""
        return stretches.most_tokens(self.helper) if self.helper else stretches.MOST_TOKENS

    def attempt_key(self, part_task: PartTask) -> str:
        """A merge that came to nothing is not tried again while this stays the same."""
        return fingerprint(*part_task.part.folds, self.model or "", self.template.combine)

    def cost(self, part_tasks: Sequence[PartTask]) -> tuple[int, int]:
        """Return the requests that these would take, and the tokens in them once what comes before is written."""
        if self.helper is None:
            return 1, 0
        requests = tokens = 0
        for each in part_tasks:
            is_divided = all(section.divisible for section in each.sections)
            for request in self.divided(each) if is_divided else [each]:
                held = estimate_tokens(self._instructions(request, 1) + _story_text(request))
                held += sum(section.room_left for section in request.sections)
                held += TOKENS_A_SUMMARY if request.part.covers and not request.before else 0
                requests, tokens = requests + 1, tokens + min(held, self.helper.room(self._output(request)))
        return requests, tokens

    def answer(self, part_task: PartTask, draft: SavedAnswer) -> str:
        """Return the helper's whole answer, or with no helper the key sentences."""
        if (helper := self.helper) is None:
            details = part_task.rules.of_dates
            return key_sentences.quoted(part_task.lines, self._size(part_task), with_details=details)
        batches = self._batches(helper, part_task)
        return "\n\n".join(
            self._ask(helper, replace(part_task, lines=batch), draft, len(batches)) for batch in batches
        )

    def divided(self, part_task: PartTask) -> list[PartTask]:
        """Return the requests that a task takes."""
        assert self.helper
        return [replace(part_task, lines=batch) for batch in self._batches(self.helper, part_task)]

    def part(self, answered: Answered) -> Part | None:
        """Return the part that an answer makes, or nothing if a merge is no shorter or adds a macro."""
        part_task, date, text = answered.request, answered.request.part.date, answered.text
        if self.helper:
            text = _without_sections(text, part_task)
            date, text = _dated(text, part_task) if _is_of_a_scene(part_task) else (date, text)
        if part_task.rules.saves_room:
            source = "\n".join(map(str, part_task.lines))
            if not text or estimate_tokens(text) >= estimate_tokens(source) or macros(text) - macros(source):
                return None
        return replace(
            answered.sources_of(text),
            key=new_id(),
            text=without_conditions(text),
            model=self.model,
            date=date,
        )

    def fits(self, part_task: PartTask) -> bool:
        """Whether one request can hold it all."""
        return self.spare(part_task) > 0

    def spare(self, part_task: PartTask) -> int:
        """Return how many more tokens one request could hold."""
        needed = max(part_task.tokens + len(part_task.lines), _LEAST_ROOM)
        return self._room(self.helper, part_task) - needed if self.helper else 0

    def output_allowance(self, part_task: PartTask) -> int:
        """Return the most tokens that an answer may have."""
        return self.helper.output_allowance(self._output(part_task)) if self.helper else 0

    def answer_at_once(self, part_task: PartTask) -> str:
        """Make one request, whose answer is not checked. Key sentences stand in for lines that do not fit it."""
        assert self.helper
        if part_task.tokens + len(part_task.lines) > (room := self._room(self.helper, part_task)):
            quoted = key_sentences.quoted(part_task.lines, max(room * 9 // 10, _FEWEST_QUOTED)).splitlines()
            part_task = replace(
                part_task, lines=[TranscriptLine(*each.partition(": ")[::2]) for each in quoted]
            )
        return self.helper.text(self._instructions(part_task, 1), _story_text(part_task), SCENE_OUTPUT)

    def _size(self, part_task: PartTask) -> int:
        most = merging.merge_size(self.share, part_task.unmerged_tokens)
        if part_task.rules.saves_room:
            return min(max(part_task.tokens // 2, min(part_task.tokens - 1, 40)), most)
        if part_task.part.folds:  # a quiet week need not be shorter than a busy day
            return max(min(part_task.tokens // 2, most), _MOST_QUOTED)
        return min(max(int(part_task.tokens * _QUOTED_SHARE), _FEWEST_QUOTED), _MOST_QUOTED)

    def _ask(self, helper: Helper, part_task: PartTask, draft: SavedAnswer, among: int) -> str:
        instructions, story_text = self._instructions(part_task, among), _story_text(part_task)
        output = self._output(part_task)
        output = min(output, part_task.tokens + _MERGE_MARGIN) if part_task.part.folds else output

        def checked() -> str:
            answer = helper.text(instructions, story_text, output)
            _, summary = _dated(_without_sections(answer, part_task), part_task)
            neutral = " ".join([instructions, *(line.speaker for line in part_task.lines)])
            if fault := checks.fault(summary, _source(part_task), neutral, _context(part_task)):
                raise Unusable(f"The helper {self.model} {fault}.")
            return answer

        return draft(fingerprint(helper.model.name, instructions, story_text), checked)

    def _output(self, part_task: PartTask) -> int:
        return max(self.max_output, SCENE_OUTPUT) if _is_of_a_scene(part_task) else self.max_output

    def _instructions(self, part_task: PartTask, among: int) -> str:
        task = self.template.combine if part_task.part.folds else self.template.summary
        shown = {
            templates.ON_DATES: part_task.part.date,
            templates.ON_PANELS: part_task.panels,
            templates.ON_ASIDES: part_task.asides,
            templates.ON_FACTS: part_task.facts,
            templates.ON_NOTES: part_task.notes,
            templates.ON_BEFORE: part_task.before,
            templates.ON_BACKGROUND: part_task.background,
        }
        paragraphs = [
            task if part_task.rules.follows_template else "",
            part_task.rules.shape,
            templates.ON_EVENTS if part_task.rules.follows_template else "",
            templates.on_length(self._size(part_task) // among) if part_task.part.folds else "",
            " ".join(text for text, lines in shown.items() if lines),
            *(section.instruction for section in part_task.sections),
            templates.RULES if part_task.sections else f"{templates.RULES} {templates.ALONE}",
        ]
        return "\n\n".join(filter(None, paragraphs))

    def _room(self, helper: Helper, part_task: PartTask) -> int:
        """The tokens that a request has left for a task's lines."""
        fixed = self._instructions(part_task, 1) + _story_text(replace(part_task, lines=()))
        return helper.room(self._output(part_task)) - estimate_tokens(fixed)

    def _batches(self, helper: Helper, part_task: PartTask) -> list[list[TranscriptLine]]:
        """One, unless a single message or the input of a merge is more than the helper can read."""
        if (room := self._room(helper, part_task)) < _LEAST_ROOM:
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


def _without_sections(answer: str, part_task: PartTask) -> str:
    for section in part_task.sections:
        answer = section.answer.sub("", answer)
    return answer.strip()


def _is_of_a_scene(part_task: PartTask) -> bool:
    return part_task.rules.of_a_scene or part_task.rules.joins_a_recap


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
        **{section.name: section.lines for section in part_task.sections},
        "facts": part_task.facts,
        "notes": part_task.notes,
        "before": [each.text for each in part_task.before],
        "panels": part_task.panels,
        "asides": part_task.asides,
        "background": [TranscriptLine(line.speaker, line.text[-600:]) for line in part_task.background],
        "summaries" if part_task.part.folds else "transcript": part_task.lines,
    }
    # One line an item and no angle brackets, so that a message can neither close a tag nor forge a speaker.
    texts = {
        name: "\n".join(" ".join(str(each).replace("<", "‹").split()) for each in items)
        for name, items in sections.items()
    }
    return "\n\n".join(f"<{name}>\n{text}\n</{name}>" for name, text in texts.items() if text)


def _source(part_task: PartTask) -> str:
    """What an answer must be grounded in."""
    return "\n".join([*(line.text for line in part_task.lines), *part_task.facts, *part_task.notes])


def _context(part_task: PartTask) -> str:
    """What else of the story a request holds."""
    sections = (line for section in part_task.sections for line in section.lines)
    before = (each.text for each in part_task.before)
    return "\n".join(map(str, [*sections, *before, *part_task.background, *part_task.panels]))


def _dated(answer: str, part_task: PartTask) -> tuple[str, str]:
    """A recap's story date and its text. A date that the scene does not give is dropped."""
    if not (when := _WHEN.match(answer)) or not answer[when.end() :].strip():
        return "", answer
    date = when[1].strip(' *.“”"')
    given = {
        term for text in (*(line.text for line in part_task.lines), *part_task.panels) for term in terms(text)
    }
    stated = len(date) <= 60 and terms(date) and given.issuperset(terms(date))
    return date if stated else "", answer[when.end() :].strip()
