"""An update's messages as lines, whole, and as they would be stored."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from storykeeper.proxy.read.markup import without_notes
from storykeeper.store import messages, wordings
from storykeeper.store.database import Db
from storykeeper.story.chats import ChatInfo
from storykeeper.story.messages import wording_key
from storykeeper.story.mirror import Line, Mirror
from storykeeper.story.reasoning import reasoning_apart
from storykeeper.sync.attachments import documents_among
from storykeeper.sync.pairing import BY_WORDING, pair
from storykeeper.sync.wire import ChatUpdate, Content


@dataclass(frozen=True, slots=True)
class Listing:
    """All of a front end's messages. Those that were listed have no numbers yet."""

    lines: Sequence[Line]
    unchanged: int
    contents: Mapping[int, Content]
    """By place, what was sent, less any reasoning and the proxy's notes."""
    keys: Mapping[int, int]
    """The wording keys of those that are story."""

    @classmethod
    def of(cls, update: ChatUpdate, unchanged: Sequence[Line]) -> "Listing":
        """Put an update's messages after the lines that it says are unchanged."""
        lines, contents, keys = list(unchanged), dict[int, Content](), dict[int, int]()
        for place, listed in enumerate(update.messages, len(lines)):
            line = Line(listed.id, listed.hash, listed.hidden)
            if sent := listed.content:
                text = sent.text if sent.role == "user" else reasoning_apart(without_notes(sent.text))[0]
                contents[place] = replace(
                    sent, text=text.strip(), attachments=documents_among(sent.attachments)
                )
                if sent.role != "note" and (text.strip() or contents[place].attachments):
                    keys[place] = wording_key(text)
                replier = sent.speaker if sent.role == "character" else ""
                line = line._replace(replier=replier, is_trimmed=text.strip() != sent.text.strip())
                line = line._replace(by_user=sent.role == "user")
            lines.append(line)
        return cls(lines, len(unchanged), contents, keys)


@dataclass(frozen=True, slots=True)
class Paired:
    """A listing beside what is stored."""

    old: Sequence[Line]
    """The mirror's lines, and then the messages that came by another door."""
    was: Mapping[int, Line]
    """By place in the listing, the line that each was before."""
    lost: Sequence[Line]
    """The old lines of the story that the listing lacks."""
    lost_at_the_end: int
    """How many of those come after all that it has."""


def paired(db: Db, chat: ChatInfo, mirror: Mirror, listing: Listing, *, is_same_chat: bool = False) -> Paired:
    """Line a listing up with its own chat, or with one that it may be a branch of."""
    old = [*mirror.lines, *_from_other_doors(db, chat, mirror.next_number)]

    def is_secret(line: Line) -> bool:
        return any(
            each.audience.is_restricted for each in messages.load(db, chat.id, line.number, line.number)
        )

    known, pairs = (
        [*old, *mirror.gone],
        pair(old, mirror.gone, listing.lines, listing.keys, is_secret, is_same_chat),
    )
    kept = set(pairs.values())
    lost = [at for at, line in enumerate(old) if line.number and at not in kept]
    last_kept = max((at for at in kept if at < len(old)), default=-1)
    was = {place: known[at] for place, at in pairs.items()}
    return Paired(old, was, [old[at] for at in lost], sum(at > last_kept for at in lost))


def is_identical(line: Line, was: Line | None) -> bool:
    """Whether a line says what it said before, so that its text is not needed."""
    return was is not None and (line.id, line.hash) == (was.id, was.hash)


def _from_other_doors(db: Db, chat: ChatInfo, first: int) -> list[Line]:
    """The story that the proxy or an import has stored, in the front end's order."""
    if first >= chat.next_number:
        return []
    keys, positions = (
        wordings.keys_between(db, chat.id, first, chat.next_number),
        dict(chat.link.positions if chat.link else ()),
    )
    found = (each for each in messages.load(db, chat.id, first) if not each.audience.off_record)
    return [
        Line(
            BY_WORDING, str(keys[m.number]), m.archived, m.number, m.speaker if m.role == "character" else ""
        )
        for m in sorted(found, key=lambda each: positions.get(each.number, each.number))
    ]
