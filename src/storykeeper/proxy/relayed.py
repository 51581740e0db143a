"""A request on its way to the provider, and what is kept of it once the reply has come."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property

from storykeeper.engine import Engine
from storykeeper.errors import NotFound
from storykeeper.history.loaded import LoadedStory
from storykeeper.models.connections import Endpoint
from storykeeper.models.counting import corrected_scale, cut_prompt, cut_remedy
from storykeeper.models.refusals import is_too_long
from storykeeper.prompt.instructions import Voice
from storykeeper.prompt.limits import SAFETY_MARGIN
from storykeeper.prompt.report import Report
from storykeeper.proxy import failures, notices
from storykeeper.proxy.forwarding import Forwarding
from storykeeper.proxy.inject.caching import stable_messages
from storykeeper.proxy.inject.context_windows import SMALLEST, KnownWindows, stated_window
from storykeeper.proxy.inject.fitting import FilteredRequest, Fitted, fitted
from storykeeper.proxy.read import markup
from storykeeper.proxy.read.turns import inner_label_keys, opening_key
from storykeeper.proxy.read.wire import Json, pictures_of, reply_limit, text_of
from storykeeper.replies import reports
from storykeeper.store import chats, messages, replies
from storykeeper.store.database import Db
from storykeeper.store.replies import UNCLAIMED, SavedReply
from storykeeper.story.link import Link, Trouble
from storykeeper.story.messages import EVERYONE, Audience
from storykeeper.story.text import storable

_REPLIES_KEPT, _LABELS_KEPT, _QUESTIONS_KEPT = 30, 100, 100
_MOST_RETRIES = 4
_SHRINK = 0.75  # of a prompt that was too long, where the provider does not say by how much


@dataclass
class RequestMemory:
    """A request's memory, and all that it takes to fit it again into a smaller window."""

    request: FilteredRequest
    loaded: LoadedStory
    voice: Voice
    window: int | None
    fitted: Fitted = field(init=False)

    def __post_init__(self) -> None:
        self.fitted = fitted(self.request, self.loaded, self.voice, self.window)

    def within(self, window: int) -> "RequestMemory":
        """A decision model is not paid to choose again."""
        loaded = self.loaded
        if loaded.judge:
            loaded = replace(loaded, judge=None, reused=self.fitted.report)
        return RequestMemory(self.request, loaded, self.voice, window)


@dataclass
class Relayed:
    """Send `outgoing()`, unless `is_answered`. Call `finish` when the reply has come, or stopped coming."""

    engine: Engine
    windows: KnownWindows
    on_trouble: Callable[[Trouble | None], None]
    body: Json
    upstream: Endpoint
    chat_id: str | None = None
    is_answered: bool = False
    """The turn was only a command, so what `finish` returns is the whole reply."""
    is_play: bool = False
    """The player will read its reply, as against an extension."""
    is_stored: bool = False
    trouble: Trouble | None = None
    remarks: list[str] = field(default_factory=list)
    reader_id: str = ""
    """Empty if the reply is no one character's."""
    audience: Audience = EVERYONE
    """Of the reply."""
    is_continuation: bool = False
    memory: RequestMemory | None = None
    _cut: Trouble | None = None
    _retries: int = 0
    _is_finished: bool = False

    @property
    def model(self) -> str:
        return str(self.body.get("model") or self.upstream.connection.model or "")[:200]

    @property
    def problem(self) -> str:
        """Why it goes without its memory, if it does."""
        return str(trouble) if (trouble := self._trouble) else ""

    @property
    def _trouble(self) -> Trouble | None:
        of_room = self.memory.fitted.report.trouble if self.memory else None
        return (
            self.trouble
            if self.trouble and self.trouble.kind == "failed"
            else of_room or self.trouble or self._cut
        )

    @cached_property
    def forwarding(self) -> Forwarding:
        """The provider's side of the request."""
        return Forwarding(self.upstream, self.model)

    def outgoing(self) -> tuple[str, str]:
        """Return the address and the JSON to send, as the provider takes them."""
        stable = stable_messages(self.memory.request, self.memory.fitted) if self.memory else 0
        return self.forwarding.request(self.body, stable)

    def use(self, memory: RequestMemory) -> None:
        """Put memory into the request."""
        self.memory, self.body = memory, self.body | {"messages": memory.fitted.messages}

    def refit(self, status: int, error: str) -> bool:
        """Learn from a provider's refusal, and return whether the request has changed and is worth sending again."""
        if self.forwarding.exchange.adjust(status, error):
            return True
        if not is_too_long(status, error):
            return False
        stated = stated_window(error)
        if stated and stated <= reply_limit(self.body):  # it is the response length that is too much
            return False
        if stated:
            self.windows.learn_limit(self.upstream.url, self.model, stated)
        if (memory := self.memory) is None or self._retries >= _MOST_RETRIES:
            return False
        self._retries += 1
        before = memory.fitted
        reply = before.tokens - before.report.tokens
        guessed = int((before.report.tokens * _SHRINK + reply) / (1 - SAFETY_MARGIN))
        # The provider may count more tokens than we estimate, and then its own figure changes nothing.
        for window in (stated, guessed):
            is_smaller = window and window >= SMALLEST and (memory.window is None or window < memory.window)
            if window and is_smaller and (smaller := memory.within(window)).fitted.tokens < before.tokens:
                self.use(smaller)
                return True
        return False

    def finish(self, reply: str, *, whole: bool, notes: bool = True) -> str:
        """Return the note to add to a reply that is `whole`. Without `notes`, it tells only of trouble.

        The reply itself is not stored until it comes back as history.
        """
        if self._is_finished:
            return ""
        self._is_finished = True
        if (
            self._retries and reply and self.memory and self.memory.window
        ):  # a guess counts once it has worked
            self.windows.learn_limit(self.upstream.url, self.model, self.memory.window)
        if not self.is_play:
            return ""
        if self.memory:
            texts, usage = map(text_of, self.body["messages"]), self.forwarding.usage
            self._cut = cut_prompt(texts, usage, cut_remedy(self.upstream.connection))
        sentences, told = list[str](), self.engine.unsaved_links.get(self.chat_id or "", Link()).told
        try:
            if self.chat_id:
                self._record(self.chat_id, reply, sentences, told, whole=whole, notes=notes)
                self.engine.unsaved_links.pop(self.chat_id, None)
                self.engine.unsaved_links.pop("", None)
        except NotFound:  # the chat was deleted while the model wrote
            return ""
        except Exception as error:
            self.trouble = failures.logged(error)
        if self.trouble and self.trouble.kind == "failed":
            self._tell_of_failure(self.trouble, sentences, told, whole=whole)
        self.on_trouble(self._trouble)
        return markup.note(dict.fromkeys([*self.remarks, *sentences])) if whole else ""

    def _tell_of_failure(
        self, trouble: Trouble, sentences: list[str], told: tuple[str, ...], *, whole: bool
    ) -> None:
        """The store may be what failed, so that the player was told is kept in the process too."""
        if whole and (trouble.kind not in told or self.is_answered):
            sentences.append(str(trouble))
        said = (trouble.kind,) if whole else told
        self.engine.unsaved_links[self.chat_id or ""] = Link(at=time.time(), trouble=trouble, told=said)

    def _record(
        self,
        chat_id: str,
        reply: str,
        sentences: list[str],
        told: tuple[str, ...],
        *,
        whole: bool,
        notes: bool,
    ) -> None:
        """Add to `sentences` what the player has to be told, and store that with what was sent."""
        engine = self.engine
        chat = engine.info(chat_id)
        link, notes = chat.link or Link(), self.is_answered or (notes and chat.settings.proxy_notes)
        is_failure = self.trouble and self.trouble.kind == "failed"
        standing = [] if is_failure else notices.of_trouble(self._trouble, self.reader_id)
        news = notices.FactNews()
        if whole and self.is_stored:
            news = notices.of_facts(engine, chat_id, link) if notes else news
            standing += [*news.waiting, *notices.of_upkeep(engine, chat, failures_only=not notes)]
            told = notices.still_told(link, standing, self.reader_id)
        else:
            told = link.told
        untold = [each for each in standing if whole and each.key not in told]
        sentences += [*news.sentences, *(each.text for each in untold)]
        with engine.changing(chat_id) as (db, chat):
            link = replace(
                chat.link or Link(),
                at=time.time(),
                trouble=self._trouble,
                told=(*told, *(each.key for each in untold)),
                asked=(*link.asked, *news.asked)[-_QUESTIONS_KEPT:],
            )
            chats.change(db, chat_id, affects_story=False, link=self._with_reply(link, reply))
            if self.memory and self.is_stored:
                self._save_report(db, self.memory)
                self._learn_token_scale(db, self.memory)

    def _learn_token_scale(self, db: Db, memory: RequestMemory) -> None:
        chat, usage = memory.voice.chat, self.forwarding.usage
        # What pictures and tools cost says nothing of text.
        if not usage or self._cut or self.body.get("tools") or any(map(pictures_of, self.body["messages"])):
            return
        expected = round(memory.request.size(self.body["messages"]) * chat.token_scale)
        scale = corrected_scale(chat.token_scale, expected=expected, reported=usage.input_tokens)
        if scale != chat.token_scale:
            chats.change(db, chat.id, affects_story=False, token_scale=scale)

    def _with_reply(self, link: Link, reply: str) -> Link:
        """A reply is known again by its first words."""
        if self.trouble is None or self.trouble.kind != "stranger":
            inner_labels = (*link.inner_labels, *inner_label_keys(storable(reply)))
            link = replace(link, inner_labels=inner_labels[-_LABELS_KEPT:])
            if opening := opening_key(storable(reply)):
                # An earlier reply that opened the same way has been stored or discarded by now.
                whispers = [each for each in link.whispers if each[0] != opening or not self.is_stored]
                if hearers := self.audience.whisper_to:
                    whispers.append((opening, hearers))
                relayed = (*link.replies, (opening, self.reader_id))
                link = replace(
                    link, replies=relayed[-_REPLIES_KEPT:], whispers=tuple(whispers[-_REPLIES_KEPT:])
                )
        if self.memory is None:
            return link
        cut, report = self.memory.fitted.cut, self.memory.fitted.report
        return replace(link, cut=cut, window_start=report.window_start, memory_budget=report.memory_budget)

    def _concluded(self, report: Report) -> Report:
        """Add to a report what the provider made of the request."""
        forwarding, cut = self.forwarding, self._cut
        fallbacks = (*report.fallbacks, *forwarding.exchange.adjustments, *([str(cut)] if cut else []))
        return replace(report, usage=forwarding.usage, fallbacks=fallbacks, trouble=report.trouble or cut)

    def _save_report(self, db: Db, memory: RequestMemory) -> None:
        request = None if self.is_continuation else self.forwarding.sent or self.body
        save_report(db, memory.loaded, self._concluded(memory.fitted.report), request)


def save_report(
    db: Db, loaded: LoadedStory, report: Report, request: Json | None, rewritten: int | None = None
) -> None:
    """Keep the report of a reply that is still to come, or of the next version of the message `rewritten`."""
    chat_id, newest_first = loaded.transcript.chat.id, reversed(loaded.transcript.messages)
    # A new reply's report waits on the message that it answers. Either may have been deleted since.
    with suppress(NotFound, StopIteration):
        number = rewritten or next(each.number for each in newest_first if not each.audience.set_aside)
        versions = len(messages.record(db, chat_id, number).versions)
        saved = SavedReply(
            number,
            versions if rewritten else UNCLAIMED,
            reports.REPORTS.dump_python(report, mode="json"),
            reports.basis(loaded),
            request if request and reports.nothing_erased(db, loaded) else None,
        )
        replies.add(db, chat_id, saved)
