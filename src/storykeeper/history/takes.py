"""Keeping the parts of a split reply in step. A take is one writing of the whole reply; the first is take 0."""

from contextlib import suppress
from dataclasses import replace

from pydantic import BaseModel, Field, ValidationError

from storykeeper.store import messages
from storykeeper.store.database import Db
from storykeeper.story.chats import MessageRecord
from storykeeper.story.messages import EVERYONE, Version

_KEY = "storykeeper_take"  # in a version's `extra`, so that branches and archives carry it
_MOST_PARTS = 10_000


class Take(BaseModel):
    """The take that a version belongs to. It holds no message number, since an import may change those."""

    number: int = 0
    place: int = Field(0, ge=0, le=_MOST_PARTS)  # of the version's own message among the parts
    filled: int = Field(0, ge=0, le=_MOST_PARTS)  # how many parts it wrote
    parts: int = Field(
        0, ge=0, le=_MOST_PARTS
    )  # how many it stands in for; those not filled are off the record

    def leaves_out(self, place: int) -> bool:
        """Whether the part in this place is off the record for as long as this take is chosen."""
        return self.filled <= place < self.parts


def of(version: Version) -> Take:
    """Return a version's take."""
    with suppress(KeyError, ValidationError):
        return Take.model_validate(version.extra[_KEY])
    return Take()


def marked(version: Version, take: Take) -> Version:
    """Return a version as one of this take."""
    return replace(version, extra=version.extra | {_KEY: take.model_dump()}) if take.number else version


def following(replaced: list[MessageRecord], filled: int) -> Take:
    """Return the take that writes so many parts in place of these. What the present one leaves out stays out."""
    present = of(replaced[0].versions[replaced[0].active])
    newest = max(of(version).number for record in replaced for version in record.versions)
    left_out = present.parts if present.leaves_out(len(replaced)) else 0
    return Take(number=newest + 1, filled=filled, parts=max(len(replaced), left_out))


def keep_in_step(db: Db, chat_id: str, before: MessageRecord, after: MessageRecord) -> None:
    """If a part has changed to a version of another take, change the reply's other parts to that take too."""
    left, chosen = (of(each.versions[each.active]) for each in (before, after))
    if left.number == chosen.number:
        return
    widest = max(map(of, before.versions), key=lambda take: take.parts)
    first = after.number - widest.place
    for part in messages.records(db, chat_id, first, first + widest.parts - 1):
        if part.number == after.number or part.speaker_id != after.speaker_id:
            continue
        place = part.number - first
        if chosen.leaves_out(place):
            part = replace(part, audience=replace(part.audience, off_record=True), audience_by="user")
        elif left.leaves_out(place):
            part = _back_on_record(part, after)
        messages.rewrite(db, chat_id, replace(part, active=_version_at(part, chosen.number)))


def _back_on_record(part: MessageRecord, beside: MessageRecord) -> MessageRecord:
    """The reply may have become a whisper while this part was out of it."""
    whisper = EVERYONE if beside.audience.whisper_to is None else beside.audience
    return replace(part, audience=replace(part.audience.narrowed_by(whisper), off_record=False))


def _version_at(part: MessageRecord, take: int) -> int:
    """Return the index of a part's newest version in this take, or failing that in the latest before it."""
    earlier = [
        (of(each).number, index) for index, each in enumerate(part.versions) if of(each).number <= take
    ]
    return max(earlier)[1] if earlier else part.active
