"""Giving passages and lorebook entries their vectors."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

from storykeeper.jobs import JobContext, Step, StepControl, costing
from storykeeper.lore import activation
from storykeeper.models.embeddings import Embedder, pack
from storykeeper.store import chats, lorebooks, messages, passages
from storykeeper.store.passages import Unembedded
from storykeeper.story.chats import StoredVector
from storykeeper.story.ranges import runs
from storykeeper.story.story_text import story_text
from storykeeper.story.text import estimate_tokens, fingerprint


def due(context: JobContext) -> list[Step]:
    """A step for each batch with no vectors from this model: the newest text, then lore, then the rest."""
    if (embedder := context.models.embedder(context.settings)) is None:
        return []
    chat = context.chat
    with context.database.read() as db:
        waiting = passages.unembedded(db, chat.id, embedder.name)
        books = activation.books_for(chat.members, lorebooks.every(db, chat.id).values())
        stored = lorebooks.vectors(db, chat.id, embedder.name)
    entries = activation.texts_to_embed(books, stored)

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
    return [*of_story[:1], *of_lore, *of_story[1:]]


def get_ready(embedder: Embedder, control: StepControl) -> None:
    """Load a model, and ask leave to pay for it if it is paid."""
    embedder.load(control.progress)
    if embedder.paid:
        control.before_paying()


def _embed_lore(context: JobContext, embedder: Embedder, texts: Sequence[str], control: StepControl) -> None:
    get_ready(embedder, control)
    vectors = zip(texts, embedder.embed(texts, awaited=control.awaited), strict=True)
    made = {fingerprint(text): pack(vector) for text, vector in vectors}
    with context.database.write() as db:
        lorebooks.save_vectors(db, chats.load(db, context.chat.id).id, embedder.name, made)


def _embed_passages(
    context: JobContext, embedder: Embedder, batch: Sequence[Unembedded], control: StepControl
) -> None:
    get_ready(embedder, control)
    with context.database.read() as db:
        spans = runs(passage.number for passage in batch)
        found = [message for span in spans for message in messages.load(db, context.chat.id, *span)]
    whole = {m.number: story_text(m) for m in found if not (m.audience.off_record or m.forgotten)}
    pieces = {passage: whole.get(passage.number, "")[passage.start : passage.end] for passage in batch}
    if current := {p: text for p, text in pieces.items() if fingerprint(text) == p.fingerprint}:
        vectors = zip(current, embedder.embed(list(current.values()), awaited=control.awaited), strict=True)
        made = [StoredVector(p.number, p.fingerprint, embedder.name, pack(vector)) for p, vector in vectors]
        with context.database.write() as db:
            passages.save_vectors(db, chats.load(db, context.chat.id).id, made)
