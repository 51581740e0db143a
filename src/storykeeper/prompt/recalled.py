"""The recalled part of a prompt."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from storykeeper.history.loaded import LoadedStory
from storykeeper.models.embeddings import Vectors
from storykeeper.prompt.deciding import SceneJudging
from storykeeper.prompt.history import History
from storykeeper.prompt.rendering import SummaryRenderer
from storykeeper.prompt.report import NothingRecalled, Quote, RecalledScene
from storykeeper.prompt.scenes import Picks, SceneRecall
from storykeeper.recall import excerpts, ranking
from storykeeper.recall.corpus import Corpus
from storykeeper.recall.query import Asked
from storykeeper.recall.search import Matches, Search
from storykeeper.story.messages import Message
from storykeeper.story.ranges import Range, runs, spelled
from storykeeper.story.text import estimate_tokens
from storykeeper.story.transcript import Mask

_RUNNERS_UP = 30
_PREVIEW = "A preview does not ask the decision model, so a reply may recall other scenes."


@dataclass(frozen=True, slots=True)
class RecalledText:
    text: str = ""
    scenes: tuple[RecalledScene, ...] = ()
    recalled: tuple[Quote, ...] = ()
    over_budget: tuple[Quote, ...] = ()
    nothing: NothingRecalled | None = None
    unembedded: tuple[Range, ...] = ()
    fallbacks: tuple[str, ...] = ()
    query_vectors: Vectors | None = None


def begin_search(
    loaded: LoadedStory, renderer: SummaryRenderer, asked: Asked, live: Sequence[Message]
) -> Search | None:
    """Start a search, unless recall is off, so that the query is embedded while the rest is laid out."""
    chat = renderer.voice.chat
    if not chat.settings.recall or (chat.has_scenes and not chat.settings.max_scenes):
        return None
    corpus = Corpus(loaded.story, renderer.voice.reader, renderer.in_message)
    search = Search(corpus, asked, loaded.meaning)
    if not loaded.reused:
        search.begin(_outside_the_window(corpus, History(live, ())))
    return search


def matches(loaded: LoadedStory, search: Search | None, history: History) -> Matches:
    """Return what bears on the turn outside the live window. A swipe has what its reply had."""
    if search is None:
        return Matches()
    wanted = _outside_the_window(search.corpus, history)
    return (
        _reused_matches(search.corpus, loaded.reused.recalled, wanted)
        if loaded.reused
        else search.among(wanted)
    )


def fitted(
    loaded: LoadedStory,
    renderer: SummaryRenderer,
    history: History,
    search: Search | None,
    found: Matches,
    told: Collection[str],
    budget: int,
) -> RecalledText:
    """Recall what fits in `budget` tokens. `told` are the keys of the summaries that the prompt already has."""
    if search is None:
        return RecalledText(nothing="recall is off")
    chat, meaning, reused, corpus = renderer.voice.chat, loaded.meaning, loaded.reused, search.corpus
    wanted = _outside_the_window(corpus, history)
    if not wanted.any():
        return RecalledText(nothing="nothing earlier")
    preface = _preface(history)
    held_back = found.is_small_talk and not loaded.judge
    budget = (ranking.room_for_small_talk(budget) if held_back else budget) - estimate_tokens(preface)
    if chat.has_scenes:
        live_from = next(
            (message.number for message in history.messages if not message.pinned), chat.next_number
        )
        recall = SceneRecall(renderer, corpus, wanted, live_from, told)
        if loaded.judge:
            judging = SceneJudging(loaded.judge, recall, found, history.messages, bool(meaning.embedder))
            picks, fallbacks = judging.picks()
        else:
            picks, fallbacks = Picks(), (_PREVIEW,) if chat.settings.decision_model else ()
        chosen, rows = (
            recall.again(reused.scenes, found.rows, budget) if reused else recall.choose(found, picks, budget)
        )
        found = replace(found, rows=recall.matches(found, picks), fallbacks=(*found.fallbacks, *fallbacks))
        text = recall.text(chosen, rows)
        scenes = tuple(recall.reported(each, chosen, rows, found.rows) for each in chosen)
    else:
        rows = excerpts.fit(corpus, found.rows, budget)
        text, scenes = excerpts.text(corpus, rows), ()
    taken = set(rows)
    runners_up = [] if held_back else [row for row in found.rows if row not in taken][:_RUNNERS_UP]
    waiting = wanted & corpus.in_this_chat & ~corpus.passages["embedded"] & bool(meaning.embedder)
    return RecalledText(
        preface + text if text else "",
        scenes,
        tuple(_quote(corpus, row) for row in rows),
        tuple(_quote(corpus, row) for row in runners_up),
        None if text else "no room" if found.rows else "nothing relevant",
        runs(corpus.passages["number"][waiting].tolist()),
        found.fallbacks,
        found.vectors,
    )


def _outside_the_window(corpus: Corpus, history: History) -> Mask:
    """The passages that the live window does not already show."""
    numbers, live = corpus.passages["number"], [message.number for message in history.messages]
    shown: Mask = corpus.in_this_chat & (numbers >= min(live, default=0))
    shown[shown] = np.isin(numbers[shown], live)
    if history.left_out:
        shown &= (numbers != history.messages[-1].number) | (corpus.passages["end"] > history.left_out)
    return ~shown


def _reused_matches(corpus: Corpus, quotes: Sequence[Quote], wanted: Mask) -> Matches:
    rows = (row for q in quotes for row in corpus.rows_of(q.chat, q.number) if _quote(corpus, row) == q)
    return Matches([row for row in rows if wanted[row]])


def _quote(corpus: Corpus, row: int) -> Quote:
    message, passages = corpus.message(row), corpus.passages
    return Quote(message.chat, message.number, passages["start"].item(row), passages["end"].item(row))


def _preface(history: History) -> str:
    text = "These are memories of earlier in the story, not what is happening now."
    if recent := [message for message in history.messages if not message.pinned]:
        text += f" The present is {spelled(recent[0].number, recent[-1].number)}"
        asked = [message.number for message in recent if message.role == "user"]
        text += f"; the user's newest is #{asked[-1]}." if asked else "."
    return f"{text}\n\n"
