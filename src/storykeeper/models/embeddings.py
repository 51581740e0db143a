"""What an embedding model offers, and how its vectors are stored."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from storykeeper.models.chat import Usage
from storykeeper.models.connections import Endpoint

Vectors = NDArray[np.float32]
Quantised = NDArray[np.int8]


@dataclass(frozen=True, slots=True)
class Progress:
    """How far a long piece of work has come."""

    stage: str
    """What is being done, in words for the user."""
    done: int
    """The steps that are finished, or the bytes of a download."""
    total: int
    """The steps or bytes in all, or 0 if that is not known."""


OnProgress = Callable[[Progress], object]


def ignore_progress(_: Progress) -> None:
    pass


class Embedder(Protocol):
    @property
    def name(self) -> str:
        """Recorded with every vector. Vectors are compared only under the same name."""

    @property
    def paid(self) -> bool: ...

    @property
    def batch(self) -> int: ...

    def load(self, download: OnProgress | None = None) -> None:
        """Get ready to embed. A model is downloaded only for a caller who will show the progress."""

    def embed(self, texts: Sequence[str], *, awaited: bool = False) -> Vectors:
        """One vector of length 1 for each text. Work that someone is waiting for may take more of the machine."""


@dataclass(frozen=True, slots=True)
class RemoteEmbedder:
    endpoint: Endpoint
    model: str
    batch: int
    on_usage: Callable[[Usage], None]
    paid: bool = True

    @property
    def name(self) -> str:
        # A local server answers to any model name, so the name alone does not identify the vectors.
        return f"{self.model} at {self.endpoint.url}"

    def load(self, download: OnProgress | None = None) -> None:
        import storykeeper.models.remote  # noqa: F401 (the slow import is all there is to load)

    def embed(self, texts: Sequence[str], *, awaited: bool = False) -> Vectors:
        from storykeeper.models import remote

        return normalised(remote.embed(self.endpoint, self.model, texts, self.on_usage))


def normalised(vectors: ArrayLike) -> Vectors:
    matrix = np.nan_to_num(np.asarray(vectors, np.float32), posinf=0, neginf=0)
    lengths: Vectors = np.maximum(np.linalg.norm(matrix, axis=1, keepdims=True), 1e-9)
    return matrix / lengths


def quantised(vectors: Vectors) -> tuple[Quantised, Vectors]:
    """A byte a dimension, which moves a cosine by less than 0.001, and what a step of each vector's is worth."""
    steps = np.maximum(np.abs(vectors).max(axis=-1, keepdims=True), 1e-9) / 127
    return np.rint(vectors / steps).astype(np.int8), steps


def pack(vector: Vectors) -> bytes:
    """Return a vector as it is stored. Only its direction is kept."""
    return quantised(vector)[0].tobytes()


def unpack(packed: Sequence[bytes]) -> Vectors:
    matrix = np.frombuffer(b"".join(packed), np.int8).reshape(len(packed), -1).astype(np.float32)
    matrix /= np.maximum(np.sqrt(np.einsum("ij,ij->i", matrix, matrix)), 1)[:, None]
    return matrix
