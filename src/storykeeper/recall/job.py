"""Giving passages and lorebook entries their vectors."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby

from storykeeper.jobs import JobContext, Step, StepControl, costing
from storykeeper.lore import activation
from storykeeper.models.embeddings import Embedder, pack
from storykeeper.store import chats, lorebooks, messages, vectors
from storykeeper.store.passages import StoredPassage
from storykeeper.story.chats import StoredVector
from storykeeper.story.ranges import runs
from storykeeper.story.story_text import story_text
from storykeeper.story.text import estimate_tokens, fingerprint

_REUSED_AT_ONCE = 200  # messages, so that a turn never waits long for the store


def due(context: JobContext) -> list[Step]:
    """A step for each batch with no vectors from this model: the newest text, then lore, then the rest.

    Before those, passages whose text has a vector somewhere already get it for nothing.
    """
    if (embedder := context.models.embedder(context.settings)) is None:
        return []
    chat = context.chat
    with context.database.read() as db:
        lacking = dict(sorted(vectors.waiting(db, chat.id, embedder.name).items(), reverse=True))
        # A text that is there twice is embedded in its newest place, and the next plan reuses that for the others.
        texts_lacking: dict[str, StoredPassage] = {}
        for passage in (each for own in lacking.values() for each in reversed(own)):
            texts_lacking.setdefault(passage.fingerprint, passage)
        known = vectors.known(db, embedder.name, texts_lacking)
        books = activation.books_for(chat.members, lorebooks.every(db, chat.id).values())
        stored = lorebooks.vectors(db, chat.id, embedder.name)
    entries = activation.texts_to_embed(books, stored)
    waiting = [passage for text, passage in texts_lacking.items() if text not in known]

    step, size = partial(Step, "embedding", model=embedder.name, paid=embedder.paid), embedder.batch
    of_story, of_lore = [], []
    for imported, group in groupby(waiting, lambda passage: passage.number <= chat.imported_through):
        alike = list(group)
        for batch in (alike[i : i + size] for i in range(0, len(alike), size)):
            key = fingerprint(embedder.name, *(p.fingerprint for p in batch))
            cost = costing(1, sum(p.end - p.start for p in batch) // 4)
            run = partial(_embed_passages, context, embedder, batch)
            of_story.append(step(key, run, cost=cost, on_request=imported and embedder.paid))
    for texts in (entries[i : i + size] for i in range(0, len(entries), size)):
        key, cost = fingerprint(embedder.name, *texts), costing(1, sum(map(estimate_tokens, texts)))
        of_lore.append(step(key, partial(_embed_lore, context, embedder, texts), cost=cost))
    return [*_reusing(context, embedder.name, lacking, known), *of_story[:1], *of_lore, *of_story[1:]]


def _reusing(context: JobContext, model: str, lacking: vectors.Waiting, known: set[str]) -> Iterator[Step]:
    """Steps for the messages that can have a vector for nothing, or that another chat has finished."""
    gains = {
        number: [each.fingerprint for each in own if each.fingerprint in known]
        for number, own in lacking.items()
    }
    numbers = [number for number, own in lacking.items() if gains[number] or not own]
    for batch in (numbers[i : i + _REUSED_AT_ONCE] for i in range(0, len(numbers), _REUSED_AT_ONCE)):
        key = fingerprint("reuse", context.chat.id, model, *(f"{number} {gains[number]}" for number in batch))
        yield Step("embedding", key, partial(_reuse, context, model, batch), cost=costing(0, 0))


def _reuse(context: JobContext, model: str, numbers: Sequence[int], _: StepControl) -> None:
    with context.database.write() as db:
        vectors.reuse(db, chats.load(db, context.chat.id).id, model, numbers)


def get_ready(embedder: Embedder, control: StepControl) -> None:
    """Load a model, and ask leave to pay for it if it is paid."""
    embedder.load(control.progress)
    if embedder.paid:
        control.before_paying()


def _embed_lore(context: JobContext, embedder: Embedder, texts: Sequence[str], control: StepControl) -> None:
    get_ready(embedder, control)
    embedded = zip(texts, embedder.embed(texts, awaited=control.awaited), strict=True)
    made = {fingerprint(text): pack(vector) for text, vector in embedded}
    with context.database.write() as db:
        lorebooks.save_vectors(db, chats.load(db, context.chat.id).id, embedder.name, made)


def _embed_passages(
    context: JobContext, embedder: Embedder, batch: Sequence[StoredPassage], control: StepControl
) -> None:
    get_ready(embedder, control)
    with context.database.read() as db:
        spans = runs(passage.number for passage in batch)
        found = [message for span in spans for message in messages.load(db, context.chat.id, *span)]
    whole = {m.number: story_text(m) for m in found if not (m.audience.off_record or m.forgotten)}
    pieces = {passage: whole.get(passage.number, "")[passage.start : passage.end] for passage in batch}
    if current := {p: text for p, text in pieces.items() if fingerprint(text) == p.fingerprint}:
        embedded = zip(current, embedder.embed(list(current.values()), awaited=control.awaited), strict=True)
        made = [StoredVector(p.number, p.fingerprint, embedder.name, pack(vector)) for p, vector in embedded]
        with context.database.write() as db:
            vectors.save(db, chats.load(db, context.chat.id).id, made)
