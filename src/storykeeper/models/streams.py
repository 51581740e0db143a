"""Reading a streamed answer as the data of its events."""

from collections.abc import AsyncIterator, Iterator

import httpx2

_LONGEST_EVENT = 2**24  # bytes; some servers send a whole answer as one


def events(answer: httpx2.Response, *, as_lines: bool) -> Iterator[str]:
    """Yield the data of each server-sent event, or with `as_lines` each line, unless it is blank."""
    found = answer.iter_lines() if as_lines else (event.data for event in _source(answer))
    return filter(None, map(str.strip, found))


async def async_events(answer: httpx2.Response, *, as_lines: bool) -> AsyncIterator[str]:
    """Do as `events` does, for an asynchronous client's answer."""
    found = answer.aiter_lines() if as_lines else (event.data async for event in _source(answer))
    async for data in found:
        if data.strip():
            yield data.strip()


def _source(answer: httpx2.Response) -> httpx2.EventSource:
    answer.headers["content-type"] = "text/event-stream"  # some servers call theirs plain text, or JSON
    return httpx2.EventSource(answer, max_event_size=_LONGEST_EVENT)
