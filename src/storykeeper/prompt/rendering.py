"""Parts of summaries as one reader is sent them: labelled, defused and marked with corrections."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from storykeeper.facts.marking import CorrectionMarker
from storykeeper.prompt.instructions import Voice
from storykeeper.prompt.report import Span
from storykeeper.prompt.state import PromptState
from storykeeper.story.cast import Member
from storykeeper.story.messages import Message
from storykeeper.story.quoting import defused
from storykeeper.story.ranges import Range, spelled
from storykeeper.story.summaries import story_dates
from storykeeper.story.text import fill_names
from storykeeper.story.transcript import Mask
from storykeeper.summaries.catalog import Piece, SummaryCatalog
from storykeeper.summaries.lines import is_quoted


@dataclass(frozen=True)
class SummaryRenderer:
    catalog: SummaryCatalog
    voice: Voice
    corrections: CorrectionMarker
    state: PromptState

    def heading(self, pieces: Sequence[Piece]) -> str:
        """For parts of one summary."""
        record, start, end = pieces[0].placed.record, min(p.start for p in pieces), max(p.end for p in pieces)
        if start[0] != end[0]:
            place = f"earlier chat{'' if end[0] < self.catalog.here else f' to message {end[1]}'}"
        else:
            span = self.remembered_of(end[0], start[1], end[1]) if record.authored else (start[1], end[1])
            earlier = "earlier chat, " if end[0] < self.catalog.here else ""
            place = earlier + spelled(*span) if span[1] else "messages before 1"
        quoted = "key lines" if all(map(is_quoted, pieces)) else ""
        heading = ", ".join(
            filter(None, [record.rules.date_label + record.day, place, self.date(pieces), quoted])
        )
        return f"[{heading[0].upper()}{heading[1:]}]"

    def date(self, pieces: Sequence[Piece]) -> str:
        stated = story_dates(piece.part for piece in pieces)
        return self.defused(stated).replace("[", "(").replace("]", ")")

    def remembered_of(self, place: int, first: int, last: int) -> Range:
        """A range, cut down to what the reader remembers of it."""
        chronicle = self.catalog.story[place]
        span = chronicle.transcript.span(first, last)
        numbers = chronicle.transcript.numbers[span][chronicle.remembered_by(self.voice.reader)[span]]
        return (int(numbers[0]), int(numbers[-1])) if len(numbers) else (first, last)

    def body(self, pieces: Sequence[Piece]) -> str:
        """For parts of one summary. Those that the user typed run on, since a condition can split a sentence."""
        texts = []
        for piece in pieces:
            text, note = self.voice.filled(piece.part.text), self._secrecy_note(piece)
            if is_quoted(piece):
                texts.append(self.quoted(text, note))
                continue
            text = self.state.in_summary(self.corrections.in_summary(self.defused(text)), piece)
            said = text.strip()
            texts.append(text.replace(said, f"({note}: {said})" if note else said, 1))
        return ("" if pieces[0].placed.record.authored else "\n").join(texts).strip()

    def in_message(self, text: str, message: Message) -> str:
        """Mark a recalled text with the corrections and changes that have come since."""
        return self.state.in_message(self.corrections.in_message(text, message), message)

    def quoted(self, text: str, note: str = "") -> str:
        """Lines of "Speaker: sentence", in which "my eyes" are the speaker's. Each gets the note."""
        lines, note = [], f" ({note})" if note else ""
        for line in self.defused(text).splitlines():
            label, _, said = line.partition(": ")
            if sample := self._by_speaker.get(name := label.removeprefix("- ")):
                label = label.removesuffix(name) + self.defused(sample.speaker)
                lines.append(f"{label}{note}: {self.corrections.in_message(said, sample)}")
            else:
                lines.append(self.corrections.in_summary(line) + note)
        return "\n".join(lines)

    def in_own_words(self, member: Member, text: str) -> str:
        """A character's own memory, on one line. In it, "my eyes" are theirs."""
        text = self.defused(
            " ".join(fill_names(text, char=member.name, user=self.voice.chat.user.name).split())
        )
        sample = self._by_speaker.get(member.name)
        marked = self.corrections.in_message(text, sample) if sample else self.corrections.in_summary(text)
        return f"{self.defused(member.name)} remembers: {marked}"

    def defused(self, text: str) -> str:
        return defused(text, self.voice.chat.settings.preset)

    def spans(self, pieces: Sequence[Piece]) -> list[Span]:
        """For each chat, a range that takes in all the messages behind these parts."""
        start, end = (
            min((p.start for p in pieces), default=(0, 0)),
            max((p.end for p in pieces), default=(-1, 0)),
        )
        return [
            Span(
                chronicle.chat.id,
                start[1] if place == start[0] else 0,
                end[1] if place == end[0] else chronicle.chat.next_number,
            )
            for place, chronicle in enumerate(self.catalog.story)
            if start[0] <= place <= end[0]
        ]

    @cached_property
    def _by_speaker(self) -> dict[str, Message]:
        """Under old names too, since a quoted line keeps the name that it was written with."""
        story = self.catalog.story
        samples = {kind.speaker_id: kind for chronicle in story for kind in chronicle.transcript.kinds}
        spoke = [member for chronicle in story for member in chronicle.chat.members if member.id in samples]
        names = [*((alias, m) for m in spoke for alias in m.character.aliases), *((m.name, m) for m in spoke)]
        return {name: replace(samples[member.id], speaker=member.name) for name, member in names}

    @cached_property
    def _restricted(self) -> list[Mask]:
        transcripts = (chronicle.transcript for chronicle in self.catalog.story)
        return [each.where(lambda message: message.audience.is_restricted) for each in transcripts]

    def _secrecy_note(self, piece: Piece) -> str:
        """Whoever speaks for several needs every label. A character needs one only for a real secret."""
        chat, ids = self.voice.chat, self.voice.reader.ids
        if piece.placed.record.authored:
            secret = piece.part.audience.is_restricted
        else:
            # A merge's range takes in other audiences' messages, so its first message speaks for it.
            place, first = piece.start
            transcript = self.catalog.story[place].transcript
            runs = piece.part.covers or [(first, first)]
            secret = any(self._restricted[place][transcript.span(*run)].any() for run in runs)
        labelled = secret or len(ids) > 1 or ids == (chat.narrator_id,)
        return self.defused(chat.known_only_to(self.catalog.readers_of(piece))) if labelled else ""
