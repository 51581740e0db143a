"""Embedding models that run on this machine. Each downloads once and needs no key."""

import io
import os
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from storykeeper.errors import ModelError
from storykeeper.models.cores import on_several_cores
from storykeeper.models.embeddings import OnProgress, Progress, Vectors, normalised

_Encode = Callable[[Sequence[str], bool], Any]  # given the texts, and whether someone is waiting
_MAX_TOKENS = 256


class LocalEmbedder:
    paid = False
    batch = 64

    def __init__(self, name: str, loader: Callable[[str, OnProgress | None], _Encode]) -> None:
        self.name = name
        self._loader = loader
        self._encode: _Encode | None = None
        self._loading = threading.Lock()

    def load(self, download: OnProgress | None = None) -> None:
        self._encoder(download)

    def embed(self, texts: Sequence[str], *, awaited: bool = False) -> Vectors:
        return normalised(self._encoder(None)(texts, awaited))

    def _encoder(self, download: OnProgress | None) -> _Encode:
        with self._loading:
            if self._encode is None:
                self._encode = self._loader(self.name, download)
            return self._encode


def _fetch(repo: str, file: str, download: OnProgress | None) -> str:
    """The path of a model's file. The hub is contacted only if the file is not here yet."""
    from huggingface_hub import try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(repo, file), str):
        return cached
    if download is None:
        raise ModelError(f"The embedding model {repo} is not downloaded yet. Run prepare.")
    return _download(repo, file, download)


def _download(repo: str, file: str, report: OnProgress) -> str:
    import httpx2
    from huggingface_hub import hf_hub_download
    from huggingface_hub.utils.tqdm import tqdm

    class ReportingBar(tqdm):
        def __init__(self, *args: Any, **kwargs: Any) -> None:
            super().__init__(*args, **kwargs | {"file": io.StringIO(), "disable": False})  # type: ignore[no-untyped-call]

        def display(self, *_: Any, **__: Any) -> None:
            report(Progress("Downloading the embedding model", int(self.n), int(self.total or 0)))

    try:
        return hf_hub_download(repo, file, tqdm_class=ReportingBar)
    except (OSError, httpx2.HTTPError) as error:
        raise ModelError(
            f"The embedding model {repo} could not be downloaded ({type(error).__name__}). "
            "Recall goes by words until prepare succeeds; set embeddings to none to keep it that way."
        ) from error


def _load_onnx(repo: str, download: OnProgress | None) -> _Encode:
    # Without this, merely starting the runtime makes a device id and reports to its makers.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime
    from tokenizers import Tokenizer

    vocabulary, weights = (_fetch(repo, f, download) for f in ("tokenizer.json", "onnx/model_quantized.onnx"))
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a text is too short to gain from more
    onnxruntime.disable_telemetry_events()  # in case the program that we are part of has started it already
    try:
        tokenizer = Tokenizer.from_file(vocabulary)
        session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # neither library has a narrower class
        raise ModelError(
            f"The embedding model is damaged. Delete {weights} and {vocabulary}, and run prepare."
        ) from error
    tokenizer.no_padding()
    tokenizer.enable_truncation(_MAX_TOKENS)

    def encode_one(text: str) -> Any:
        ids = np.array([tokenizer.encode(text).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        return session.run(None, inputs)[0][0].mean(axis=0)

    # Never as a batch: a quantised model's output shifts with whatever shares one.
    def encode(texts: Sequence[str], awaited: bool) -> Any:
        return on_several_cores(encode_one, texts) if awaited else list(map(encode_one, texts))

    return encode


_SENTENCE_TRANSFORMER_FILES = (
    "modules.json",
    "config.json",
    "sentence_bert_config.json",
    "1_Pooling/config.json",
    "tokenizer_config.json",
    "tokenizer.json",
    "model.safetensors",
)


def _load_pytorch(repo: str, download: OnProgress | None) -> _Encode:
    try:
        from sentence_transformers import SentenceTransformer
    except ImportError:
        raise ModelError(
            'The multilingual model needs an extra: pip install "storykeeper[multilingual]".'
        ) from None

    paths = [_fetch(repo, file, download) for file in _SENTENCE_TRANSFORMER_FILES]
    model = SentenceTransformer(paths[0].removesuffix("modules.json"), device="cpu", local_files_only=True)
    model.max_seq_length = _MAX_TOKENS
    one_at_a_time = threading.Lock()  # its tokenizer cannot be shared

    def encode(texts: Sequence[str], _: bool) -> Any:  # PyTorch picks its own number of cores
        with one_at_a_time:
            return model.encode(list(texts), show_progress_bar=False)

    return encode


LOCAL_MODELS = {
    "builtin": LocalEmbedder("Xenova/all-MiniLM-L6-v2", _load_onnx),
    "multilingual": LocalEmbedder(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2", _load_pytorch
    ),
}


def knows_only_english(embedder: object) -> bool:
    """Whether it is the built-in model, whose vectors of any other language only mislead."""
    return embedder is LOCAL_MODELS["builtin"]
