"""Giving passages and lorebook entries their vectors."""

from collections.abc import Sequence
from functools import partial
from itertools import groupby

from storykeeper.models.embeddings import Embedder, pack
from storykeeper.recall import lore
from storykeeper.store import chats, lorebooks, messages, passages
from storykeeper.store.passages import Unembedded
from storykeeper.story.chats import StoredVector
from storykeeper.story.messages import memorable_text
from storykeeper.story.ranges import runs
from storykeeper.story.text import estimate_tokens, fingerprint
from storykeeper.upkeep.steps import Step, Turn, Workbench, costing


def due(bench: Workbench) -> list[Step]:
    """A step for each batch with no vectors from this model: the newest text, then lore, then the rest."""
    if (embedder := bench.models.embedder(bench.settings)) is None:
        return []
    with bench.database.read() as db:
        waiting = passages.unembedded(db, bench.chat.id, embedder.name)
        shared, stored = (
            lorebooks.every(db, bench.chat.id),
            lorebooks.vectors(db, bench.chat.id, embedder.name),
        )
    cards = [member.character.card for member in bench.chat.members]
    books = [*shared.values(), *(card.lorebook for card in cards if card and card.lorebook)]
    entries = list(
        {
            lore.embedded_text(e): None
            for e in lore.found_by_meaning(books)
            if lore.vector_key(e) not in stored
        }
    )

    step, size = partial(Step, "embedding", model=embedder.name, paid=embedder.paid), embedder.batch
    of_story, of_lore = [], []
    for imported, group in groupby(waiting, lambda passage: passage.number <= bench.chat.imported_through):
        alike = list(group)
        for batch in (alike[i : i + size] for i in range(0, len(alike), size)):
            key, tokens = (
                fingerprint(embedder.name, *(p.fingerprint for p in batch)),
                sum(p.end - p.start for p in batch) // 4,
            )
            run = partial(_embed_passages, bench, embedder, batch)
            of_story.append(step(key, run, cost=costing(1, tokens), on_request=imported and embedder.paid))
    for texts in (entries[i : i + size] for i in range(0, len(entries), size)):
        run = partial(_embed_lore, bench, embedder, texts)
        of_lore.append(
            step(fingerprint(embedder.name, *texts), run, cost=costing(1, sum(map(estimate_tokens, texts))))
        )
    return [*of_story[:1], *of_lore, *of_story[1:]]


def _get_ready(embedder: Embedder, turn: Turn) -> None:
    embedder.load(turn.progress)
    if embedder.paid:
        turn.before_paying()


def _embed_lore(bench: Workbench, embedder: Embedder, texts: Sequence[str], turn: Turn) -> None:
    _get_ready(embedder, turn)
    vectors = zip(texts, embedder.embed(texts, awaited=turn.awaited), strict=True)
    made = {fingerprint(text): pack(vector) for text, vector in vectors}
    with bench.database.write() as db:
        lorebooks.save_vectors(db, chats.load(db, bench.chat.id).id, embedder.name, made)


def _embed_passages(bench: Workbench, embedder: Embedder, batch: Sequence[Unembedded], turn: Turn) -> None:
    _get_ready(embedder, turn)
    with bench.database.read() as db:
        spans = runs(passage.number for passage in batch)
        found = [message for span in spans for message in messages.load(db, bench.chat.id, *span)]
    whole = {m.number: memorable_text(m) for m in found if not (m.audience.off_record or m.forgotten)}
    pieces = {passage: whole.get(passage.number, "")[passage.start : passage.end] for passage in batch}
    if current := {
        passage: text for passage, text in pieces.items() if fingerprint(text) == passage.fingerprint
    }:
        vectors = zip(current, embedder.embed(list(current.values()), awaited=turn.awaited), strict=True)
        made = [StoredVector(p.number, p.fingerprint, embedder.name, pack(vector)) for p, vector in vectors]
        with bench.database.write() as db:
            passages.save_vectors(db, chats.load(db, bench.chat.id).id, made)
