"""A transcript with its scenes and summaries, and what each reader remembers of it.

Seeing is about one message: `visibility` decides it. Remembering also takes having been there for it.
"""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Literal

import numpy as np

from storykeeper.story.chats import ChatInfo
from storykeeper.story.messages import Message
from storykeeper.story.presence import CheckedMark, MissedStretch, checked, missed_stretches
from storykeeper.story.ranges import Range, clipped
from storykeeper.story.scene_layout import SceneLayout, StoredSummaries
from storykeeper.story.summaries import SceneEnd, SummaryRecord
from storykeeper.story.transcript import Ints, Mask, Transcript
from storykeeper.story.visibility import USER, Reader, is_whispered_to


@dataclass(slots=True)
class _PresenceCache:
    """Who was in the closed scenes. A chronicle hands it on only while messages are just added."""

    answered: list[bool] | None = None
    by_member: dict[str, Mask] = field(default_factory=dict)
    marks: dict[str, list[CheckedMark]] | None = None


class Chronicle:
    """A chat at one moment. It never changes, so any number of threads may read it."""

    def __init__(
        self, transcript: Transcript, ends: Sequence[SceneEnd] = (), summaries: StoredSummaries | None = None
    ) -> None:
        self.transcript, self.ends, self.summaries = transcript, ends, summaries or StoredSummaries()
        self.layout = SceneLayout(ends, self.summaries)
        self._presence = _PresenceCache()
        self._remembered: dict[Reader, Mask] = {}  # never handed on
        self._absences: dict[str, list[MissedStretch]] = {}  # nor these, which a new message may end

    @property
    def chat(self) -> ChatInfo:
        return self.transcript.chat

    def with_transcript(self, transcript: Transcript, *, same_past: bool) -> "Chronicle":
        """Return it with other messages. `same_past` says that messages were only added."""
        chronicle = Chronicle(transcript, self.ends, self.summaries)
        chronicle.layout = self.layout
        if same_past:
            chronicle._presence = self._presence
        return chronicle

    def before(self, number: int) -> "Chronicle":
        """Return the story as it stood before a message. A scene that went on past it is open again."""
        ends = [end for end in self.ends if end.number < number]
        return Chronicle(self.transcript.before(number), ends, self.summaries.before(number))

    @property
    def scenes(self) -> list[Range]:
        return self.layout.scenes

    @property
    def lasts(self) -> Ints:
        return self.layout.lasts

    @property
    def recaps(self) -> dict[Range, SummaryRecord]:
        return self.layout.recaps

    @property
    def unrecapped(self) -> list[Range]:
        return self.layout.unrecapped

    @cached_property
    def scene_of(self) -> Ints:
        """For each message, the place of its scene. The open one comes after the closed."""
        edges = np.searchsorted(self.transcript.numbers, self.lasts, "right")
        return np.repeat(
            np.arange(len(edges) + 1), np.diff(edges, prepend=0, append=len(self.transcript.numbers))
        )

    @property
    def open_from(self) -> int:
        return self.ends[-1].number + 1 if self.ends else 1

    @property
    def answered(self) -> list[bool]:
        """For each closed scene, whether the helper has said who was in it as it now stands."""
        if self._presence.answered is None:
            pairs = zip(self.ends, self.transcript.digests(self.scenes).tolist(), strict=True)
            self._presence.answered = [end.asked_about == digest for end, digest in pairs]
        return self._presence.answered

    def decided_by(self, place: int) -> Literal["who spoke", "helper", "user"]:
        """Return whose word settles who was in a closed scene, or in some of it."""
        if clipped(self.layout.with_audience, self.scenes[place]):
            return "user"
        return "helper" if self.answered[place] and self.ends[place].present is not None else "who spoke"

    def memorable_to(self, reader: Reader) -> Mask:
        """The messages that a summary for a reader may draw on."""
        return self.remembered_by(reader) & self.transcript.memorable

    def remembered_by(self, reader: Reader) -> Mask:
        if reader not in self._remembered:
            work_out = self._remembered_together if len(reader.ids) > 1 else self._remembered_alone
            self._remembered[reader] = work_out(reader)
        return self._remembered[reader]

    def witnessed_by(self, reader: Reader) -> Mask:
        """What a live window may hold. Unlike memory, it keeps a disabled scene."""
        there = np.logical_or.reduce([self.attended(each) for each in self._knowers(reader)])
        witnessed: Mask = self.transcript.seen_by(reader) & there
        return witnessed

    def _knowers(self, reader: Reader) -> list[str]:
        """A narrator who is voiced with others lends them nothing."""
        return [each for each in reader.ids if each != self.chat.narrator_id or len(reader.ids) == 1]

    def scenes_of(self, member_id: str) -> Mask:
        """The scenes, the open one included, that a member spoke in."""
        return self._scenes_with(self.transcript.spoken_by([member_id]))

    def _scenes_with(self, messages: Mask) -> Mask:
        found = np.zeros(len(self.ends) + 1, bool)
        found[self.scene_of.take(np.flatnonzero(messages))] = True
        return found

    def _remembered_alone(self, reader: Reader) -> Mask:
        seen = self.transcript.seen_by(reader) & ~self.transcript.within(self.layout.disabled)
        return seen if reader == USER else seen & self.attended(reader.ids[0])

    def attended(self, member_id: str) -> Mask:
        """The messages that a member was there for, and the whispers that reached them elsewhere."""
        chat, transcript = self.chat, self.transcript
        if member_id in (chat.narrator_id, chat.user_id) or chat.has_game_master:
            return np.ones(len(transcript.messages), bool)
        whispered = transcript.where(lambda message: is_whispered_to(message.audience, member_id))
        return self.present(member_id) | whispered

    def present(self, member_id: str) -> Mask:
        """For each message, whether a member was in its scene and not away. The user's word outranks all."""
        transcript, choices = self.transcript, self.layout.presence_choices
        present = self._in_scene(member_id)
        missed = choices.get(("missed", member_id), [])
        if absences := self.absences(member_id):
            away = transcript.within([(each.first, each.last) for each in absences])
            for span, named in self.layout.audiences.items():  # or naming them would have changed nothing
                if member_id in named and (own := away[transcript.span(*span)]).all():
                    own[:] = False
            present &= ~away | transcript.spoken_by([member_id])
        if heard := choices.get(("heard", member_id)):
            present |= transcript.within(heard)
        if missed:
            present &= ~transcript.within(missed) | transcript.spoken_by([member_id])
        return present

    @property
    def marks(self) -> dict[str, list[CheckedMark]]:
        """The marks of who came and went that still count, by character."""
        if self._presence.marks is None:
            by_character = defaultdict[str, list[CheckedMark]](list)
            for each in checked([*self.summaries.marks, *self.summaries.provisional], self.transcript):
                by_character[each[0].character].append(each)
            self._presence.marks = dict(by_character)
        return self._presence.marks

    def absences(self, member_id: str) -> list[MissedStretch]:
        """What the story shows that a member missed within its scenes, before the user has had a say."""
        if member_id not in self.marks or not self.chat.tracks_presence or member_id == self.chat.narrator_id:
            return []
        if member_id not in self._absences:
            transcript = self.transcript
            spoken = transcript.numbers[transcript.spoken_by([member_id]) & transcript.on_record]
            cuts = [last for _, last in self.layout.presence_choices.get(("back", member_id), ())]
            found = missed_stretches(self.marks[member_id], spoken, self._stops, cuts)
            self._absences[member_id] = [each for each in found if self._is_sure(each, member_id)]
        return self._absences[member_id]

    def _is_sure(self, absence: MissedStretch, member_id: str) -> bool:
        """One who walks off in their own words may be followed. It takes another's reply to show they were not."""
        if absence.mark.by == "helper" or absence.first != absence.mark.number + 1:
            return True
        others = self.transcript.spoken_by([m.id for m in self.chat.characters if m.id != member_id])
        return bool(others[self.transcript.span(absence.first, absence.last)].any())

    @cached_property
    def _stops(self) -> list[int]:
        """The messages after which the story moves on, or is no longer read for returns."""
        stops = self.lasts[~self._same_setting[1:]].tolist()
        return stops if self.chat.has_scenes else sorted([*stops, *(last for _, last in self.chat.scanned)])

    @cached_property
    def _same_setting(self) -> Mask:
        """For each scene, whether the detector began it with no change of place or time."""
        same = np.zeros(len(self.ends) + 1, bool)
        for mark, _ in self.marks.get("", ()):
            at = self.transcript.position(mark.number)
            place = self.scene_of.item(at)
            same[place] |= at > 0 and self.scene_of[at - 1] != place and self.ends[place - 1].by == "detector"
        return same

    def _in_scene(self, member_id: str) -> Mask:
        """For each message, whether a member was in its scene. Everyone is in the open one."""
        if member_id not in self._presence.by_member:
            last = max([self.open_from - 1, *(last for _, last in self.layout.settled[-1:])])
            closed = self._work_out_presence(member_id)[: self.transcript.position(last + 1)]
            self._presence.by_member[member_id] = closed
        earlier = self._presence.by_member[member_id]
        return np.concatenate([earlier, np.ones(len(self.transcript.messages) - len(earlier), bool)])

    def _work_out_presence(self, member_id: str) -> Mask:
        """The user's word outranks the helper's. Without either, it goes by who spoke and the wording."""
        present = np.ones(len(self.transcript.messages), bool)
        if self.ends and len(self.chat.characters) > 1:
            voiced_together = self._scenes_with(self.transcript.where(self.chat.is_merged_reply))
            shown = [
                mark.number for mark, holds in self.marks.get(member_id, ()) if holds and mark.shows_presence
            ]
            narrated = set(self.lasts.searchsorted(shown).tolist())
            there = self.scenes_of(member_id).tolist()
            for place, (end, answered) in enumerate(zip(self.ends, self.answered, strict=True)):
                if answered and end.present is not None:
                    there[place] |= member_id in end.present
                elif voiced_together[place]:
                    there[place] = True
                elif end.asked_about is None:
                    there[place] |= place in narrated or bool(self._same_setting[place] and there[place - 1])
            present = np.array([*there[:-1], True]).take(self.scene_of)
        if not self.chat.has_scenes:  # turning scenes off tells nobody what they missed while they were on
            present |= ~self.transcript.within(self.layout.settled)
        for span, named in self.layout.audiences.items():
            present[self.transcript.span(*span)] = member_id in named
        return present

    def _remembered_together(self, reader: Reader) -> Mask:
        """One request voices them all, so of a closed scene it may quote only what they all share."""
        masks = [self.remembered_by(Reader((each,))) for each in self._knowers(reader)]
        remembered: Mask = np.logical_or.reduce(masks)
        for own in masks if self.chat.has_scenes else ():
            in_their_scene = self._scenes_with(own)
            in_their_scene[-1] = False
            remembered &= own | ~in_their_scene[self.scene_of]
        return remembered

    def live_notes(self, reader: Reader) -> Callable[[Message], str]:
        """Return what says who witnessed a live message, if the reader should be told that not everyone did."""
        chat, several = self.chat, len(reader.ids) > 1
        # Who spoke in a scene is known only at its end, and a lone reader's history should not change for that.
        heard = cache(lambda who: (self.witnessed_by if several else self.transcript.seen_by)(Reader((who,))))

        def note(message: Message) -> str:
            if not (several or message.audience.is_restricted):
                return ""
            position = self.transcript.position(message.number)
            return chat.known_only_to([member.id for member in chat.players if heard(member.id)[position]])

        return note

    def secrecy_note(self, reader: Reader, message: Message) -> str:
        """Who remembers a message, if the reader should be told that not everyone does."""
        if len(reader.ids) < 2 and not message.audience.is_restricted:
            return ""
        players, position = self.chat.players, self.transcript.position(message.number)
        return self.chat.known_only_to(
            [m.id for m in players if self.remembered_by(Reader((m.id,)))[position]]
        )
