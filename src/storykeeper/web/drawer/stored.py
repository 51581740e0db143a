"""Searching the story, and the stored memories that a search draws on."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Self

from storykeeper import Message, Recalled
from storykeeper.api.memories import Memory
from storykeeper.web.drawer.parts import more_button, source_link
from storykeeper.web.kit import forms
from storykeeper.web.kit.actions import button, doing
from storykeeper.web.kit.dialogs import confirm, erase_button
from storykeeper.web.kit.elements import box, empty, fold, hint, section, tag, text
from storykeeper.web.kit.labels import relabelled
from storykeeper.web.kit.prose import prose, rendered
from storykeeper.web.kit.words import clipped, counted, day, dotted, moment
from storykeeper.web.play.view import View

_FOUND_TOKENS = 1_200
_IF_FORGOTTEN = (
    "It stays in the transcript, but leaves recall, “Now” and later summaries until you bring it back, "
    "under “Forgotten messages”."
)
_STATES = {
    "ready": "Ready",
    "waiting": "Waiting to be indexed",
    "embedding unavailable": "Found by words only",
}


@dataclass(frozen=True, slots=True)
class StoredTab:
    words: str
    found: Recalled | None = None
    memories: tuple[Memory, ...] = ()  # the newest first
    total: int = 0
    tokens: int = 0
    forgotten: tuple[Message, ...] = ()  # the newest first
    total_forgotten: int = 0

    @classmethod
    def read(cls, view: View) -> Self:
        if view.words:
            return cls(view.words, view.chat.recall(view.words, reader=view.reader, budget=_FOUND_TOKENS))
        every = view.chat.memories.unread(view.reader)
        forgotten = [] if view.reader else view.chat.memories.forgotten()
        return cls(
            "",
            memories=tuple(each.read() for each in every[::-1][: view.listed]),
            total=len(every),
            tokens=sum(each.tokens for each in every),
            forgotten=tuple(forgotten[::-1][: view.listed]),
            total_forgotten=len(forgotten),
        )

    def draw(self, view: View) -> None:
        forms.search_box("Search the whole story", self.words, lambda words: view.change(words=words))
        if self.found is None:
            self._draw_stored(view)
            return
        for fallback in self.found.fallbacks:
            hint(relabelled(fallback))
        if not self.found.messages:
            empty("search_off", "Nothing that is remembered matches that.")
        with box("entries"):
            for message in self.found.messages:
                _result(view, message)

    def _draw_stored(self, view: View) -> None:
        memories = view.chat.memories
        rebuilding = (
            "All is indexed again, and what you forgot comes back. A hosted embedding model may charge."
        )
        rebuild = partial(view.activity.start_job, "Rebuilding", memories.rebuild)
        clearing = (
            "Nothing said so far will be recalled or summarised until you rebuild, and the entries under “Now” "
            "that were written from it go too. The messages stay, and so do the entries that you added."
        )
        with section("Stored memories"):
            hint(dotted(counted(self.total, "memory", "memories"), f"about {counted(self.tokens, 'token')}"))
            with box("buttons"):
                ask = partial(confirm, "Rebuild memory?", rebuilding, "Rebuild", rebuild, tone="primary")
                button("Rebuild", ask, "refresh", "small")
                ask = partial(confirm, "Forget everything?", clearing, "Forget all", memories.clear)
                button("Forget all", ask, "delete_sweep", "small")
        if self.forgotten:
            with fold("Forgotten messages"), box("entries"):
                for message in self.forgotten:
                    with _message_entry(view, message):
                        restore = doing(partial(memories.restore, message.number))
                        button("Bring it back", restore, "redo", "icon")
                more_button(view, self.forgotten, self.total_forgotten)
        with box("entries"):
            for memory in self.memories:
                _memory(view, memory)
            more_button(view, self.memories, self.total)


@contextmanager
def _message_entry(view: View, message: Message) -> Iterator[None]:
    """Draw a message as an entry of a list. What the caller draws goes at the end of its head."""
    title = view.numbering.span(message.number, message.number)
    with box("entry", "article", data_key=f"{message.chat} {title}", aria_label=title):
        with box("entry-head"):
            with box("marks"):
                face = view.basics.faces.get(message.speaker_id)
                text(message.speaker, "speaker", dir="auto", style=face and face.style)
                if message.chat == view.chat.id:
                    source_link(view, message.number, message.number)
            yield
        prose(rendered(clipped(message.text, 600)), "brief")


def _result(view: View, message: Message) -> None:
    with _message_entry(view, message):
        if message.chat != view.chat.id:
            tag("Earlier story")
            return
        question, forget = (
            f"Forget message {view.numbering.shown(message.number)}?",
            partial(view.chat.memories.forget, message.number),
        )
        erase_button("Forget", question, _IF_FORGOTTEN, forget, quote=message.text, icon="delete_sweep")


def _memory(view: View, memory: Memory) -> None:
    zone, title = view.basics.settings.zone, view.numbering.span(memory.first, memory.last)
    dates = dict.fromkeys(day(at.astimezone(zone)) for at in (memory.first_at, memory.last_at))
    forget = partial(view.chat.memories.forget, memory.first, memory.last)
    with box("entry", "article", data_key=title, aria_label=title):
        with box("entry-head"):
            with box("marks"):
                source_link(view, memory.first, memory.last)
                text(" to ".join(dates))
            tag(_STATES[memory.state], "good" if memory.state == "ready" else "")
            question = f"Forget {title.lower()}?"
            erase_button("Forget", question, _IF_FORGOTTEN, forget, quote=memory.text, icon="delete_sweep")
        prose(rendered(clipped(memory.text, 220)), "brief")
        sizes = counted(memory.messages, "message"), counted(memory.tokens, "token")
        hint(dotted(*sizes, f"stored {moment(memory.created_at, zone)}"))
