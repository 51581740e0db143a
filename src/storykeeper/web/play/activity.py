"""What is under way in a chat. It belongs to the server, not to a page, so a reload interrupts nothing."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from storykeeper import Attachment, Error, InvalidInput, Message, ModelError, Progress, Reply
from storykeeper.web.play.privacy import Privacy

_Call = Callable[[], object]
Retry = Callable[[], _Call | None]  # starts again, or returns what asks the user first

STILL_WRITING = "A reply is still being written. Wait for it, or stop it."

_ENDINGS = {
    "cut_off": "The reply reached its length limit. Continue goes on with it.",
    "refused": "The provider stopped this reply.",
}
_log = logging.getLogger("storykeeper")


@dataclass(frozen=True, slots=True)
class Note:
    text: str
    kind: Literal["saved", "notice", "trouble", "health", "unfinished", "plain", "no model"] = "plain"
    fact_id: str = ""  # what Undo takes back
    retry: Retry | None = None


JobFunction = Callable[[Callable[[Progress], object]], Note | str | None]  # tells how it went


@dataclass(frozen=True, slots=True)
class ReplyRequest:
    """A reply to ask for."""

    speaker_id: str
    start: Callable[[], Reply]
    numbers: tuple[int, ...] = ()  # the messages that it stands in for
    so_far: str = ""  # the text that it continues
    draft_for: Privacy | None = None  # set if it is a draft for the user
    again: Callable[[Message], "ReplyRequest"] | None = None  # what replaces or finishes a fragment of it


@dataclass(eq=False, slots=True)
class ReplyInProgress:
    request: ReplyRequest
    queued: Sequence[ReplyRequest] = ()  # to follow it
    reply: Reply | None = None  # once its prompt is built
    stopped: bool = False
    started: float = field(default_factory=time.monotonic)

    def unfinished(self) -> list[ReplyRequest]:
        """Return what to ask for in order to try again. A fragment that was saved gets no second reply beside it."""
        fragment, again = self.reply and self.reply.message, self.request.again
        return [again(fragment) if fragment and again else self.request, *self.queued]


@dataclass(eq=False, slots=True)
class RunningJob:
    label: str
    progress: Progress | None = None


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A draft that the model wrote for the user, and the lock under which it was asked for."""

    text: str
    privacy: Privacy


@dataclass(slots=True)
class Activity:
    changes: int = 0  # pages look at this to know when to read the chat again
    writing: ReplyInProgress | None = None
    job: RunningJob | None = None
    notes: tuple[Note, ...] = ()
    suggestion: Suggestion | None = None  # until a page takes it
    attachments: tuple[Attachment, ...] = ()
    _lock: threading.RLock = field(default_factory=threading.RLock)

    def touch(self) -> None:
        with self._lock:
            self.changes += 1

    def add_note(self, note: Note) -> None:
        with self._lock:
            self.notes = (*(each for each in self.notes if each != note), note)
            self.touch()

    def dismiss(self, *notes: Note) -> None:
        with self._lock:
            self.notes = tuple(each for each in self.notes if each not in notes)

    def write_replies(self, requests: Sequence[ReplyRequest]) -> None:
        """Have these replies written, one after another."""
        with self._lock:
            if self.writing:
                raise InvalidInput(STILL_WRITING)
            if requests:
                self.dismiss(*(note for note in self.notes if note.kind in ("trouble", "plain")))
                self._begin(requests)

    def stop(self) -> None:
        """What has arrived is kept, and whoever was to speak next does not."""
        if writing := self.writing:
            writing.stopped = True
            try:
                if writing.reply:
                    writing.reply.stop()
                self.add_note(Note("Stopped.", retry=self._retry_of(writing)))
            finally:
                self._end(writing, ())

    def start_job(self, label: str, work: JobFunction, retry: Retry | None = None) -> None:
        """Start memory work. With no `retry`, which checks the cost, a failure offers no Try again."""

        def run() -> None:
            if outcome := work(lambda progress: setattr(job, "progress", progress)):
                self.add_note(Note(outcome) if isinstance(outcome, str) else outcome)

        def end() -> None:
            self.job = None

        with self._lock:
            if self.job:
                raise InvalidInput("Other memory work is under way. Wait for it, or cancel it.")
            self.dismiss(*(note for note in self.notes if note.kind != "saved"))
            self.job = job = RunningJob(label)
        self._in_background(run, end, retry, f"{label} failed. ")

    def _retry_of(self, writing: ReplyInProgress) -> Retry:
        return lambda: self.write_replies(writing.unfinished())

    def _begin(self, requests: Sequence[ReplyRequest]) -> None:
        self.writing = writing = ReplyInProgress(requests[0], requests[1:])
        following: list[ReplyRequest] = []

        def write() -> None:
            writing.reply = reply = writing.request.start()
            self.touch()  # its audience is now known
            try:
                ending = None if writing.stopped else reply.finish().report.ending
            except ModelError:
                if writing.stopped:  # a silent model that times out long after the user gave up on it
                    return
                raise
            if ending in _ENDINGS:
                self.add_note(Note(_ENDINGS[ending]))
            following.extend(writing.queued)

        self._in_background(write, lambda: self._end(writing, following), self._retry_of(writing))

    def _end(self, writing: ReplyInProgress, following: Sequence[ReplyRequest]) -> None:
        with self._lock:
            if self.writing is not writing:
                return
            if writing.request.draft_for and writing.reply and (text := writing.reply.text.strip()):
                self.suggestion = Suggestion(text, writing.request.draft_for)
            if following and not writing.stopped:
                self._begin(following)
            else:
                self.writing = None
            self.touch()

    def _in_background(self, work: _Call, end: _Call, retry: Retry | None, preface: str = "") -> None:
        def run() -> None:
            try:
                work()
            except Error as error:
                self.add_note(Note(f"{preface}{error}", "trouble", retry=retry))
            except Exception as crash:  # its text may hold a key
                _log.error("The web app met a %s.", type(crash).__name__)
                self.add_note(
                    Note(f"That failed with a {type(crash).__name__}. Nothing was lost.", "trouble")
                )
            finally:
                end()
                self.touch()

        self.touch()
        threading.Thread(target=run, name="storykeeper-web", daemon=True).start()


class Activities(defaultdict[str, Activity]):
    """By chat id."""

    def __init__(self) -> None:
        super().__init__(Activity)

    def stop(self) -> None:
        for activity in list(self.values()):
            activity.stop()
