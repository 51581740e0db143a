"""A reply as it arrives. However it ends, the text that had come is kept."""

import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import Self

from storykeeper.errors import ModelError
from storykeeper.models.chat import (
    ChatModel,
    Event,
    Reasoning,
    Request,
    Stopped,
    Usage,
    split_thinking,
    without_label,
)
from storykeeper.models.counting import cut_prompt
from storykeeper.prompt.report import Report
from storykeeper.story.messages import Audience, Message, Version
from storykeeper.story.reasoning import reasoning_apart
from storykeeper.story.text import MAX_TEXT, storable

Save = Callable[[Version, Report], Message | None]

_NO_TEXT = {
    "cut_off": "The model used up max_reply before it wrote anything, probably on thinking. Raise max_reply.",
    "refused": "The provider refused to write this reply. Reword the last message, or change connection.",
}


@dataclass
class _Received:
    model: ChatModel
    request: Request
    report: Report
    text: list[str] = field(default_factory=list)
    reasoning: list[str] = field(default_factory=list)
    message: Message | None = None
    ended: bool = False
    lock: threading.Lock = field(default_factory=threading.Lock)


class Reply:
    """A reply as it arrives. Iterate over it for pieces of text. Closing it, or dropping it, stops the model."""

    def __init__(
        self,
        model: ChatModel,
        request: Request,
        label: str,
        report: Report,
        save: Save,
        audience: Audience,
    ) -> None:
        self.audience = audience
        """Who will see it. A draft is off the record."""
        self._received, self._save = _Received(model, request, report), save
        # The generator does not refer back to this object, so dropping the reply closes it at once.
        self._pieces = _pieces(label, self._received, save)

    @property
    def message(self) -> Message | None:
        """What was saved, once the stream has ended. Nothing is saved if no text came."""
        return self._received.message

    @property
    def text(self) -> str:
        """The text that has come so far."""
        return "".join(self._received.text)

    @property
    def reasoning(self) -> str:
        """The reasoning that has come so far."""
        return "".join(self._received.reasoning)

    @property
    def report(self) -> Report:
        """What went into the prompt, and once the stream has ended, how it ended."""
        return self._received.report

    def finish(self) -> Self:
        """Wait for the rest of the reply."""
        for _ in self:
            pass
        return self

    def close(self) -> None:
        """Stop the model, and save the text that has come."""
        self._pieces.close()

    def stop(self) -> None:
        """From another thread: save what has come, now, and hang up on the provider."""
        try:
            _keep(self._received, self._save)
        finally:
            self._received.model.hang_up()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        return next(self._pieces)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _pieces(label: str, received: _Received, save: Save) -> Generator[str]:
    if received.ended:
        return
    try:
        with closing(_closable(received.model.stream(received.request))) as source:
            yield from _text(without_label(split_thinking(source), label), received)
    except ModelError:
        if not received.ended:  # otherwise it was we who hung up
            raise
    finally:
        stopped = received.ended
        _keep(received, save)
    if not stopped and not reasoning_apart(storable("".join(received.text)))[0].strip():
        raise ModelError(
            _NO_TEXT.get(received.report.ending or "", "The model sent an empty reply. Try again.")
        )


def _keep(received: _Received, save: Save) -> None:
    """Save the reply once, whichever thread ends it first."""
    with received.lock:
        if received.ended:
            return
        received.ended = True
        received.report = _concluded(received)
        text, thought = reasoning_apart(storable("".join(received.text)))
        if text.strip():
            reasoning = storable("".join(received.reasoning)).strip() or thought
            version = Version(text.rstrip(), reasoning, interrupted=received.report.ending != "done")
            received.message = save(version, received.report)


def _concluded(received: _Received) -> Report:
    """Add to the report what the provider made of the request."""
    report, model = received.report, received.model
    cut = cut_prompt((each["content"] for each in received.request.messages), report.usage, model.cut_remedy)
    fallbacks = (*report.fallbacks, *model.adjustments(), *([str(cut)] if cut else []))
    return replace(report, ending=report.ending or "interrupted", fallbacks=fallbacks, trouble=cut)


def _closable(events: Iterable[Event]) -> Generator[Event]:
    yield from [events] if isinstance(events, str) else events


def _text(events: Iterable[Event], received: _Received) -> Iterator[str]:
    stop, length = Stopped("done"), 0
    for event in events:
        if received.ended:
            return
        if isinstance(event, Usage):
            received.report = replace(received.report, usage=event)
        elif isinstance(event, Stopped):
            stop = event
        elif (length := length + len(event.text if isinstance(event, Reasoning) else event)) > MAX_TEXT:
            stop = Stopped("cut_off")
            break
        elif isinstance(event, Reasoning):
            received.reasoning.append(event.text)
        elif event:
            received.text.append(event)
            yield event
    received.report = replace(received.report, ending=stop.reason)
