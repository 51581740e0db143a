"""How much of what a question needs is recalled, beside two plain methods, and how well recall holds back.

Usage: python benchmarks/recall.py [--embeddings builtin|multilingual|none] [--budget TOKENS]
"""

import argparse
import math
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import mean

import numpy as np
from common import (
    CASES,
    Conversation,
    Question,
    campaign,
    campaign_turns,
    locomo,
    planted,
    planted_cues,
    prepared,
)

import storykeeper
from storykeeper import Chat, Message
from storykeeper.models.local import LOCAL_MODELS
from storykeeper.story.words import terms

CHARACTERS = 4_000
ROLE_PLAY_BUDGET = 1_000
Search = Callable[[str], Sequence[Message]]


def shown(message: Message) -> str:
    return f"{message.speaker}: {message.text}"


def within_allowance(messages: Iterable[Message], characters: int = CHARACTERS) -> list[Message]:
    kept, used = [], 0
    for message in messages:
        if (used := used + len(shown(message))) > characters:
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


def print_row(name: str, results: Sequence[tuple[Question, Sequence[Message]]]) -> None:
    share = mean(len(q.evidence & {m.number for m in found}) / len(q.evidence) for q, found in results)
    size = mean(sum(len(shown(message)) for message in found) for _, found in results)
    print(
        f"{name:<34}{share:.1%} of evidence in {size:,.0f} characters ({len(results)} questions)", flush=True
    )


def evidence_recalled(
    name: str, conversations: Sequence[Conversation], method: Callable[[Chat], Search]
) -> None:
    searches = [(method(chat), questions) for chat, questions in conversations]
    print_row(name, [(q, search(q.text)) for search, questions in searches for q in questions])


def recall_within(budget: int) -> Callable[[Chat], Search]:
    return lambda chat: lambda query: chat.recall(query, reader=None, budget=budget).messages


def quoted_in_prompt(chat: Chat, messages: dict[int, Message], question: str) -> tuple[list[Message], int]:
    """The passages that the prompt for a question recalls, best first, and where its live window starts."""
    user = next(message for message in reversed(messages.values()) if message.role == "user")
    asked = chat.add(user.speaker, question, at=messages[max(messages)].at)
    prompt = chat.prompt()
    chat.delete(asked.number)
    sent = "\n".join(message["content"] for message in prompt.messages)
    quotes = [replace(m := messages[q.number], text=m.text[q.start : q.end]) for q in prompt.report.recalled]
    return [quote for quote in quotes if quote.text.strip() in sent], prompt.report.window_start


def evidence_in_prompts(conversations: Sequence[Conversation]) -> None:
    """Summaries and recaps earn nothing here, and nor does the live window."""
    with_scenes, without = [], []
    for chat, questions in conversations:
        chat.configure(max_context=8_000, memory_budget=4_000)
        prepared(chat)
        messages = {message.number: message for message in chat.messages()}
        plain = chat.branch(max(messages))
        plain.configure(scenes=False)
        for question in questions:
            (ours, start), (theirs, other_start) = (
                quoted_in_prompt(c, messages, question.text) for c in (chat, plain)
            )
            if earlier := frozenset(n for n in question.evidence if n < min(start, other_start)):
                # Plain recall gets as many characters as scenes quoted, and may finish its last passage.
                level = len(within_allowance(theirs, sum(len(shown(message)) for message in ours) - 1)) + 1
                with_scenes.append((Question(question.text, earlier), ours))
                without.append((Question(question.text, earlier), theirs[:level]))
    print_row("In the prompt, scenes on", with_scenes)
    print_row("In the prompt, scenes off", without)


def never_discussed(conversations: Sequence[Conversation]) -> None:
    queries = (CASES / "never-discussed.txt").read_text(encoding="utf-8").splitlines()
    silent = [not chat.recall(query, reader=None).messages for chat, _ in conversations for query in queries]
    print(f"Never discussed: nothing recalled for {sum(silent)} of {len(silent)} queries")


def found_for(chat: Chat, cues: Sequence[Question]) -> str:
    search = recall_within(ROLE_PLAY_BUDGET)(chat)
    return f"{sum(any(m.number in cue.evidence for m in search(cue.text)) for cue in cues)} of {len(cues)}"


def role_play(keeper: storykeeper.Keeper) -> None:
    for size in (300, 3_000):
        chat = planted(keeper, size)
        by_cue, paraphrases = (found_for(chat, planted_cues(chat, kind)) for kind in ("turn", "paraphrase"))
        print(f"Planted among {size:,} messages: {by_cue} found by cue, {paraphrases} by paraphrase")
    chat = campaign(keeper)
    for half in ("development", "held out"):
        turns = campaign_turns(half)
        silent = [not chat.recall(turn.text, reader=None).messages for turn in turns if not turn.evidence]
        print(
            f"Campaign turns, {half}: {found_for(chat, [turn for turn in turns if turn.evidence])} found; "
            f"nothing recalled for {sum(silent)} of {len(silent)} that refer to nothing"
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--embeddings", default="builtin")
    parser.add_argument("--budget", type=int, default=2_500)
    options = parser.parse_args()
    with (
        tempfile.TemporaryDirectory() as home,
        storykeeper.open(Path(home), embeddings=options.embeddings, helper="none") as keeper,
    ):
        conversations = list(locomo(keeper))
        evidence_recalled("Storykeeper", conversations, recall_within(options.budget))
        evidence_recalled("BM25", conversations, bm25)
        evidence_recalled("Five-message chunk cosine", conversations, chunk_cosine)
        never_discussed(conversations)
        role_play(keeper)
        evidence_in_prompts(conversations)


if __name__ == "__main__":
    main()
