"""Giving passages and lorebook entries their vectors."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import groupby

from storykeeper.jobs import JobContext, Step, StepControl, costing
from storykeeper.lore import activation
from storykeeper.lore import vectors as lore_vectors
from storykeeper.models.embeddings import Embedder, pack
from storykeeper.store import chats, lorebooks, messages, pacing, vectors
from storykeeper.store.passages import StoredPassage
from storykeeper.story.chats import StoredVector
from storykeeper.story.ranges import runs
from storykeeper.story.story_text import story_text
from storykeeper.story.text import estimate_tokens, fingerprint

_REUSED_IN_A_STEP, _REUSED_AT_ONCE = 500, 25  # messages; a turn must never wait long for the store


def due(context: JobContext) -> list[Step]:
    """Return a step for each batch with no vectors from this model: the newest text, then lore, then the rest.

    A text that has a vector anywhere in the store gets that for nothing.
    """
    if (embedder := context.models.embedder(context.settings)) is None:
        return []
    with context.database.read() as db:
        lacking = dict(sorted(vectors.waiting(db, context.chat.id, embedder.name).items(), reverse=True))
        # A text that is there twice is embedded in its newest place, and the next plan reuses that for the others.
        by_text: dict[str, StoredPassage] = {}
        for passage in (each for own in lacking.values() for each in reversed(own)):
            by_text.setdefault(passage.fingerprint, passage)
        known = vectors.known(db, embedder.name, by_text)
    of_story = list(
        _embedding(context, embedder, [each for text, each in by_text.items() if text not in known])
    )
    reusing = _reusing(context, embedder.name, lacking, known)
    return [*reusing, *of_story[:1], *_for_lore(context, embedder), *of_story[1:]]


def _embedding(context: JobContext, embedder: Embedder, passages: Sequence[StoredPassage]) -> Iterator[Step]:
    """Steps for passages whose text has no vector. Imported history is paid for only on request."""
    step, size = partial(Step, "embedding", model=embedder.name, paid=embedder.paid), embedder.batch
    for imported, group in groupby(passages, lambda each: each.number <= context.chat.imported_through):
        alike = list(group)
        for batch in (alike[i : i + size] for i in range(0, len(alike), size)):
            key = fingerprint(embedder.name, *(p.fingerprint for p in batch))
            cost = costing(1, sum(p.end - p.start for p in batch) // 4)
            run = partial(_embed_passages, context, embedder, batch)
            yield step(key, run, cost=cost, on_request=imported and embedder.paid)


def _for_lore(context: JobContext, embedder: Embedder) -> Iterator[Step]:
    """A step that takes the vectors which other chats have of this one's entries, and steps for the rest."""
    chat, model, size = context.chat, embedder.name, embedder.batch
    with context.database.read() as db:
        books = activation.books_for(chat.members, lorebooks.every(db, chat.id).values())
        entries = activation.texts_to_embed(books, lorebooks.vectors(db, chat.id, model))
        known = vectors.known_lore(db, model, map(fingerprint, entries))
    if known:
        key = fingerprint("reuse", chat.id, model, *known)
        yield Step("embedding", key, lambda _: _save_lore(context, model, known), cost=costing(0, 0))
    new = [text for text in entries if fingerprint(text) not in known]
    for texts in (new[i : i + size] for i in range(0, len(new), size)):
        run, cost = (
            partial(_embed_lore, context, embedder, texts),
            costing(1, sum(map(estimate_tokens, texts))),
        )
        yield Step("embedding", fingerprint(model, *texts), run, model, embedder.paid, cost)


def _reusing(context: JobContext, model: str, lacking: vectors.Waiting, known: set[str]) -> Iterator[Step]:
    """Steps for the messages that can have a vector for nothing, or that another chat has finished."""
    gains = {
        number: [each.fingerprint for each in own if each.fingerprint in known]
        for number, own in lacking.items()
    }
    numbers = [number for number, own in lacking.items() if gains[number] or not own]
    for batch in (numbers[i : i + _REUSED_IN_A_STEP] for i in range(0, len(numbers), _REUSED_IN_A_STEP)):
        key = fingerprint("reuse", context.chat.id, model, *(f"{number} {gains[number]}" for number in batch))
        yield Step("embedding", key, partial(_reuse, context, model, batch), cost=costing(0, 0))


def _reuse(context: JobContext, model: str, numbers: Sequence[int], _: StepControl) -> None:
    with pacing.paced(context.database, "embedding") as db:
        for batch in pacing.batches(db, numbers, _REUSED_AT_ONCE):
            vectors.reuse(db, chats.load(db, context.chat.id).id, model, batch)


def get_ready(embedder: Embedder, control: StepControl) -> None:
    """Load a model, and ask leave to pay for it if it is paid."""
    embedder.load(control.progress)
    if embedder.paid:
        control.before_paying()


def _embed_lore(context: JobContext, embedder: Embedder, texts: Sequence[str], control: StepControl) -> None:
    get_ready(embedder, control)
    embedded = zip(texts, embedder.embed(texts, awaited=control.awaited), strict=True)
    _save_lore(context, embedder.name, {fingerprint(text): pack(vector) for text, vector in embedded})


def _save_lore(context: JobContext, model: str, made: Mapping[str, bytes]) -> None:
    with context.database.write() as db:
        lore_vectors.save(db, context.chat.id, model, made)


def _embed_passages(
    context: JobContext, embedder: Embedder, batch: Sequence[StoredPassage], control: StepControl
) -> None:
    """Embed those passages that still stand, and whose text no other chat has embedded since the plan."""
    with context.database.read() as db:
        known = vectors.known(db, embedder.name, (passage.fingerprint for passage in batch))
    if not (batch := [passage for passage in batch if passage.fingerprint not in known]):
        return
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
