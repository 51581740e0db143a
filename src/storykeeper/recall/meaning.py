"""Embedding a query without ever holding up a reply."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import TypeVar

from storykeeper.errors import Error
from storykeeper.models.embeddings import Embedder, Vectors

DEADLINE_SECONDS = 2.0
_Found = TypeVar("_Found")


@dataclass(frozen=True, slots=True)
class Meaning:
    """A source of query vectors, or the reason why there is none."""

    embedder: Embedder | None
    problem: str | None = None
    patient: bool = False  # nobody is waiting for a reply, so the model may take its time to load

    @property
    def model(self) -> str | None:
        return self.embedder.name if self.embedder else None


def embed_in_time(
    meaning: Meaning, texts: Sequence[str], compare: Callable[[Vectors], _Found]
) -> Callable[[], _Found | str]:
    """Embeds and compares while the caller does other work. The result waits for what was found, or says why not."""
    embedder, outcome = meaning.embedder, Future[_Found]()
    if embedder is None:
        return lambda: meaning.problem or "Embeddings are off."
    loaded = threading.Event()

    def work() -> None:
        try:
            try:
                embedder.load()
            finally:
                loaded.set()
            outcome.set_result(compare(embedder.embed(texts, awaited=True)))
        except Exception as error:
            outcome.set_exception(error)

    def result() -> _Found | str:
        if meaning.patient:
            loaded.wait()
        try:
            return outcome.result(DEADLINE_SECONDS)
        except TimeoutError:
            return f"The query was not embedded within {DEADLINE_SECONDS:g} seconds."
        except Error as error:
            return str(error)
        except Exception as error:  # whatever a model's library raises, words can still be searched
            return f"Embedding the query failed ({type(error).__name__})."

    # A daemon, so that a server which never answers cannot keep the program from ending.
    threading.Thread(target=work, name="storykeeper-query", daemon=True).start()
    return result
