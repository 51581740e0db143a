"""How much of what a question needs is recalled, beside two plain methods, and how well recall holds back.

Usage: python benchmarks/recall.py [--embeddings builtin|multilingual|none] [--budget TOKENS]
"""

import argparse
import json
import math
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from statistics import mean

import numpy as np
from common import CASES, Conversation, data_folder, json_lines, locomo, prepared

import storykeeper
from storykeeper import Chat, Message
from storykeeper.models.local import LOCAL_MODELS
from storykeeper.story.words import terms

CHARACTERS = 4_000
Search = Callable[[str], Sequence[Message]]


def shown(message: Message) -> str:
    return f"{message.speaker}: {message.text}"


def within_allowance(messages: Iterable[Message]) -> list[Message]:
    kept, used = [], 0
    for message in messages:
        if (used := used + len(shown(message))) > CHARACTERS:
            break
        kept.append(message)
    return kept


def bm25(chat: Chat) -> Search:
    messages = chat.messages()
    counts = [Counter(terms(shown(message))) for message in messages]
    holders = Counter(term for count in counts for term in count)
    average = mean(count.total() for count in counts)

    def score(count: Counter[int], asked: set[int]) -> float:
        damper = 1.5 * (0.25 + 0.75 * count.total() / average)
        rarity = {
            t: math.log1p((len(counts) - holders[t] + 0.5) / (holders[t] + 0.5)) for t in asked if t in count
        }
        return sum(weight * count[term] / (count[term] + damper) for term, weight in rarity.items())

    def search(query: str) -> list[Message]:
        asked = set(terms(query))
        return within_allowance(messages[i] for i in np.argsort([-score(count, asked) for count in counts]))

    return search


def chunk_cosine(chat: Chat) -> Search:
    """Five messages a chunk, and the best eight chunks that reach a cosine of 0.25."""
    messages, model = chat.messages(), LOCAL_MODELS["builtin"]
    model.load(lambda _: None)
    chunks = [messages[i : i + 5] for i in range(0, len(messages), 5)]
    vectors = model.embed(["\n\n".join(map(shown, chunk)) for chunk in chunks])

    def search(query: str) -> list[Message]:
        cosines = vectors @ model.embed([query])[0]
        return within_allowance(m for i in np.argsort(-cosines)[:8] if cosines[i] >= 0.25 for m in chunks[i])

    return search


def evidence_recalled(
    name: str, conversations: Sequence[Conversation], method: Callable[[Chat], Search]
) -> None:
    shares, sizes = [], []
    for conversation in conversations:
        search = method(conversation.chat)
        for question in conversation.questions:
            found, evidence = search(question["question"]), set(question["evidence"])
            shares.append(len(evidence & {message.number for message in found}) / len(evidence))
            sizes.append(sum(len(shown(message)) for message in found))
    print(
        f"{name:<26}{mean(shares):.1%} of evidence in {mean(sizes):,.0f} characters ({len(shares)} questions)"
    )


def with_planted_memories(keeper: storykeeper.Keeper, cues: Sequence[dict[str, str]], size: int) -> Chat:
    """The start of a real campaign, with each case's memory slipped in among its messages."""
    lines = json_lines(data_folder() / "campaign.jsonl")[:size]
    for place, cue in enumerate(cues, 1):
        line = place * size // len(cues)
        lines.insert(line, lines[line - 1] | {"mes": cue["memory"]})
    path = keeper.folder / "planted.jsonl"
    path.write_text("\n".join(map(json.dumps, lines)))
    return prepared(keeper.import_chat(path))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--embeddings", default="builtin")
    parser.add_argument("--budget", type=int, default=1_750)
    options = parser.parse_args()

    def ours(chat: Chat) -> Search:
        return lambda query: chat.recall(query, reader=None, budget=options.budget).messages

    with (
        tempfile.TemporaryDirectory() as home,
        storykeeper.open(Path(home), embeddings=options.embeddings, helper="none") as keeper,
    ):
        conversations = list(locomo(keeper))
        evidence_recalled("Storykeeper", conversations, ours)
        evidence_recalled("BM25", conversations, bm25)
        evidence_recalled("Five-message chunk cosine", conversations, chunk_cosine)

        never = (CASES / "never-discussed.txt").read_text(encoding="utf-8").splitlines()
        silent = [not ours(conversation.chat)(query) for conversation in conversations for query in never]
        print(f"Never discussed: nothing recalled for {sum(silent)} of {len(silent)} queries")

        cues = json_lines(CASES / "cues.jsonl")
        for size in (300, 3_000):
            chat = with_planted_memories(keeper, cues, size)
            turns, paraphrases = (
                sum(cue["memory"] in chat.recall(cue[kind], reader=None, budget=1_000).text for cue in cues)
                for kind in ("turn", "paraphrase")
            )
            print(f"{len(cues)} memories in {size:,} messages: {turns} by cue, {paraphrases} by paraphrase")


if __name__ == "__main__":
    main()
