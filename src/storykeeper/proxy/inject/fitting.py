"""Fitting memory into a request, and dropping its oldest history where that needs the room."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from storykeeper.history.loaded import LoadedStory
from storykeeper.prompt.instructions import Voice
from storykeeper.prompt.limits import SAFETY_MARGIN
from storykeeper.prompt.report import Report
from storykeeper.prompt.supplement import Supplement, supplement
from storykeeper.proxy import troubles
from storykeeper.proxy.filter.withholding import Withheld
from storykeeper.proxy.ingest.following import Followed
from storykeeper.proxy.inject import placing
from storykeeper.proxy.inject.room import Droppable, choose_cut
from storykeeper.proxy.read.turns import Turn
from storykeeper.proxy.read.wire import Json, reply_limit, role_of, size_of, text_of, wordless_after
from storykeeper.story.link import Link
from storykeeper.story.text import estimate_tokens

_LEAST_OF_USE = 200  # tokens of memory


@dataclass(frozen=True)
class FilteredRequest:
    """A request that is lined up with its chat, and whose secrets are known."""

    body: Json
    followed: Followed
    withheld: Withheld
    link: Link
    strict_roles: bool
    other_tokens: int = 0
    """Of what the front end will add to these messages."""

    @cached_property
    def turns(self) -> Sequence[Turn]:
        return self.followed.match.every_turn

    @property
    def numbers(self) -> Mapping[int, int]:
        """Of the turns that are stored."""
        return self.followed.numbers

    @cached_property
    def followers(self) -> dict[int, list[int]]:
        return wordless_after(self.body["messages"], {turn.place for turn in self.turns})

    def kept(self, dropped: Collection[int] = ()) -> list[Json | None]:
        """Its messages in their places, less its secrets, these turns and the tool calls and pictures after them."""
        cuts = {place: list(spans) for place, spans in self.withheld.cuts.items()}
        for turn in (self.turns[place] for place in dropped):
            cuts.setdefault(turn.place, []).append(turn.span)
        kept = placing.without(self.body["messages"], cuts, self.withheld.with_secrets)
        last_turns = {turn.place: place for place, turn in enumerate(self.turns)}
        for place in (place for place in cuts if place in last_turns):
            is_secret = place in self.withheld.with_secrets and last_turns[place] in self.withheld.turns
            if is_secret or last_turns[place] in dropped:
                for each in (place, *self.followers[place]):
                    kept[each] = _less_tools(kept[each], whole=each != place and not is_secret)
        return kept

    def size(self, messages: Sequence[Json | None]) -> int:
        tools = estimate_tokens(ascii(tools)) if (tools := self.body.get("tools")) else 0
        return self.other_tokens + tools + sum(map(size_of, filter(None, messages)))

    def arranged(self, kept: Sequence[Json | None], standing: str = "", recalled: str = "") -> list[Json]:
        """The messages to send on."""
        messages = placing.with_memory(
            kept, self.turns, standing=standing, recalled=recalled, strict_roles=self.strict_roles
        )
        return (
            placing.alternating(messages, self.body["messages"]) if self.followed.reading.joined else messages
        )


def _less_tools(message: Json | None, *, whole: bool) -> Json | None:
    """A provider refuses a tool's call without its result, and a result without its call."""
    if whole or message is None or role_of(message) == "tool":
        return None
    if not message.get("tool_calls"):
        return message
    return (
        {name: value for name, value in message.items() if name != "tool_calls"} if text_of(message) else None
    )


@dataclass(frozen=True, slots=True)
class Fitted:
    messages: list[Json]
    report: Report
    tokens: int
    """With those kept for the reply."""
    cut: float
    added: Supplement
    dropped: Collection[int]
    """The places of the turns that were left to memory."""


def fitted(request: FilteredRequest, loaded: LoadedStory, voice: Voice, window: int | None) -> Fitted:
    """Add memory to a request, within the model's window if that is known."""
    settings, link = voice.chat.settings, request.link
    reply, scale = reply_limit(request.body) or settings.max_reply, max(voice.chat.token_scale, 1)
    caps = [int(window * (1 - SAFETY_MARGIN)) - reply] if window else []
    if "max_context" in settings.model_fields_set:  # otherwise the front end's own setting rules
        caps.append(settings.max_context)
    cap = int(min(caps) / scale) if caps else None

    sent = {p: n for p, n in request.numbers.items() if p not in request.withheld.turns}
    has_past = _has_past(loaded, voice, _live(request, sent))
    kept, cut, budget, trouble = request.kept(), link.cut, settings.memory_budget, None
    used, dropped = request.size(kept), set[int]()
    if cap is not None:
        droppable = _droppable(request, most_prompts=cap // 4)
        fixed = used - sum(turn.tokens for turn in droppable.values() if turn.is_sent)
        share = min(budget, cap // 3)
        budget = max(0, min(share, (cap - fixed) * 2 // 3))
        if budget < max(share // 2, min(_LEAST_OF_USE, settings.memory_budget)):
            trouble = troubles.no_room(window=window or settings.max_context, prompt=fixed, reply=reply)
        # Until something is left out, only facts need room.
        needed = budget if has_past else budget // 4 if loaded.catalog.facts(voice.reader).current else 0
        if fixed <= cap < used + needed:
            cut = choose_cut(list(droppable.values()), room=cap - fixed - budget, cut=cut)
            dropped = {place for place, turn in droppable.items() if turn.is_sent and turn.position < cut}
            sent = {place: number for place, number in sent.items() if place not in dropped}
            kept, has_past = request.kept(dropped), has_past or bool(dropped)
            used = request.size(kept)

    displaced = dict(link.positions)
    in_order = (n for _, n in sorted(sent.items()) if n not in displaced and not _may_be_a_prompt(request, n))
    added = supplement(
        loaded,
        voice,
        _live(request, sent),
        start=next(in_order, min(sent.values(), default=voice.chat.next_number)),
        used=used,
        budget=budget,
        cap=cap,
    )
    overflows = cap is not None and used > cap
    trouble = trouble if has_past or added.lacks_facts or overflows else None
    messages = request.arranged(kept, added.standing, added.recalled)
    model = str(request.body.get("model") or "")[:200] or None
    fallbacks = (*added.report.fallbacks, *([str(trouble)] if trouble else []))
    report = replace(added.report, model=model, fallbacks=fallbacks, trouble=trouble)
    return Fitted(messages, report, round(report.tokens * scale) + reply, cut, added, dropped)


def _live(request: FilteredRequest, sent: Mapping[int, int]) -> set[int]:
    """The messages that memory need not quote, and those that it must not since they have changed."""
    alignment = request.followed.match.alignment
    whole = (number for place, number in sent.items() if place not in alignment.shortened)
    outdated = () if request.followed.ingested else (*alignment.missing, *alignment.edited.values())
    return {*whole, *outdated, *(number for _, number in request.link.pinned)}


def _has_past(loaded: LoadedStory, voice: Voice, live: set[int]) -> bool:
    """Whether the reader knows anything of the story that the request does not tell."""
    transcript = loaded.transcript
    known = loaded.chronicle.remembered_by(voice.reader) & transcript.memorable
    return (
        bool(voice.chat.predecessor_id)
        or not np.isin(transcript.numbers[known][-len(live) - 1 :], list(live)).all()
    )


def _may_be_a_prompt(request: FilteredRequest, number: int) -> bool:
    """The last two messages of an opening are the greeting and the user's answer."""
    first, last = request.link.opening or (0, 0)
    return (
        not request.followed.reading.marks_its_start
        and not request.link.pinned
        and first <= number < last - 1
    )


def _droppable(request: FilteredRequest, *, most_prompts: int) -> dict[int, Droppable]:
    """The stored turns, in order, but for the newest and any that may be a preset's prompts."""
    turns, numbers, positions = request.turns, request.numbers, dict(request.link.positions)
    sent = numbers.keys() - request.withheld.turns
    newest = {max(sent, default=0), max((place for place in sent if turns[place].by_user), default=0)}
    sharing, last_turns = Counter(turn.place for turn in turns), {turn.place: turn for turn in turns}

    def tokens(turn: Turn) -> int:
        messages, is_last = request.body["messages"], turn is last_turns[turn.place]
        following = sum(size_of(messages[each]) for each in request.followers[turn.place]) if is_last else 0
        if sharing[turn.place] > 1:
            return estimate_tokens(turn.text) + following
        [rest] = placing.without([messages[turn.place]], {0: [turn.span]})
        rest = _less_tools(rest, whole=False)
        return size_of(messages[turn.place]) - (size_of(rest) if rest else 0) + following

    found = {
        place: Droppable(
            positions.get(number, number), tokens(turns[place]), turns[place].by_user, place in sent
        )
        for place, number in sorted(numbers.items())
        if place not in newest
    }
    prompts = {place for place in found if _may_be_a_prompt(request, numbers[place])}
    if sum(found[place].tokens for place in prompts) > most_prompts:
        return found
    return {place: turn for place, turn in found.items() if place not in prompts}
