"""mem0, set up as nearly like Storykeeper as it can be: no language model, a local store, the same embeddings."""

import logging
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from storykeeper.models.local import LOCAL_MODELS


class _Embedder:
    def embed(self, text: str, *_: object) -> list[float]:
        return self.embed_batch([text])[0]

    def embed_batch(self, texts: Sequence[str], *_: object) -> list[list[float]]:
        return LOCAL_MODELS["builtin"].embed(texts).tolist()


class Mem0:
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        os.environ |= {"MEM0_TELEMETRY": "False", "MEM0_DIR": str(folder)}
        logging.getLogger("mem0").setLevel(logging.ERROR)
        from mem0 import Memory

        unused = {"provider": "openai", "config": {"api_key": "unused"}}  # it insists on making these clients
        store = {"path": str(folder / "vectors"), "embedding_model_dims": 384}
        self._memory: Any = Memory.from_config(
            {
                "llm": unused,
                "embedder": unused,
                "vector_store": {"provider": "qdrant", "config": store},
                "history_db_path": str(folder / "history.db"),
            }
        )
        self._memory.embedding_model = _Embedder()

    def add(self, texts: Sequence[str]) -> None:
        self._memory.add([{"role": "user", "content": text} for text in texts], user_id="story", infer=False)

    def search(self, query: str) -> object:
        return self._memory.search(query, filters={"user_id": "story"})
