"""The built-in model: a GGUF file run in this process by llama-cpp-python, and loaded when first asked."""

import threading
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from inspect import signature
from typing import Any

import numpy as np

from storykeeper.errors import ModelError
from storykeeper.models import gguf_files
from storykeeper.models.chat import ChatModel, Event, Request, Stopped, Usage, in_strict_turns
from storykeeper.models.connections import Connection
from storykeeper.models.deciding import TOP_TOKENS, Answers, YesNoQuestion, question_prompt, score_of_tokens

# So that a reply does not wait for upkeep. They share the weights, which are mapped from the file.
_AT_ONCE = 2


class _LlamaPool:
    def __init__(self, source: str, window: int) -> None:
        self._source, self._window = source, window
        self._idle: list[Any] = []
        self._slots, self._loading = threading.Semaphore(_AT_ONCE), threading.Lock()
        # Left to the interpreter's last moments, the library's own clean-up fails noisily.
        weakref.finalize(self, self._idle.clear)

    @contextmanager
    def borrowed(self, seconds: float) -> Iterator[Any]:
        name = gguf_files.label(self._source)
        if not self._slots.acquire(timeout=seconds):
            raise ModelError(f"The built-in model {name} is busy. Try again.")
        try:
            with self._loading:
                llama = self._idle.pop() if self._idle else self._load()
            try:
                yield llama
            except (ValueError, RuntimeError, TypeError) as error:
                raise ModelError(
                    f"The built-in model {name} failed: {' '.join(str(error).split())[:200].rstrip('.')}. "
                    "Check its context_window and the samplers."
                ) from None
            finally:
                self._idle.append(llama)
        finally:
            self._slots.release()

    def _load(self) -> Any:
        try:
            from llama_cpp import Llama
        except ImportError:
            raise ModelError('The built-in model needs an extra: pip install "storykeeper[local]".') from None

        path = gguf_files.fetch(self._source)
        try:
            if path.is_file():  # opening a pipe would never return
                return Llama(str(path), n_ctx=self._window, n_gpu_layers=-1, verbose=False)
        except (ValueError, OSError):
            pass
        # One answer whether the file is missing, unreadable or something else, so that it says nothing of the disk.
        raise ModelError(
            f"{gguf_files.label(self._source)} could not be loaded. "
            "Check that it is a GGUF model, and that it fits in memory with this context_window."
        )


_pool = lru_cache(maxsize=2)(_LlamaPool)  # a chat model and a decision model


def _borrowed(connection: Connection, seconds: float) -> Any:
    return _pool(connection.model, connection.context_window).borrowed(seconds)


def chat_model(connection: Connection) -> ChatModel:
    """Return a connection's GGUF file as a chat model."""
    name = gguf_files.label(connection.model or "")
    return ChatModel(name, partial(_stream, connection), _body, connection.context_window)


def _body(request: Request) -> dict[str, Any]:
    return {
        "temperature": 0.8,  # as llama.cpp's own server has it
        **request.samplers,
        "messages": in_strict_turns(request.messages),
        "max_tokens": request.max_tokens,
        **({"response_format": {"type": "json_object", "schema": request.schema}} if request.schema else {}),
    }


def _stream(connection: Connection, request: Request) -> Iterator[Event]:
    with _borrowed(connection, connection.timeout) as llama:
        # As a server would, it passes over the samplers that it does not have.
        known = signature(llama.create_chat_completion).parameters
        body = {name: value for name, value in _body(request).items() if name in known}
        read = None
        for chunk in llama.create_chat_completion(**body, stream=True):
            read, choice = read or llama.n_tokens, chunk["choices"][0]
            yield choice["delta"].get("content") or ""
            if choice["finish_reason"]:
                yield Stopped("cut_off" if choice["finish_reason"] == "length" else "done")
        yield Usage(read or 0, llama.n_tokens - (read or 0) + 1)


def decide(connection: Connection, questions: Sequence[YesNoQuestion], seconds: float) -> Answers:
    logits: list[Any] = []

    # The library's own log-probabilities need the logits of the whole prompt, which take gigabytes.
    def keep(_: Any, scores: Any) -> Any:
        logits.append(np.array(scores))
        return scores

    with _borrowed(connection, seconds) as llama:
        from llama_cpp import LogitsProcessorList

        answer = llama.create_chat_completion(
            question_prompt(questions[0]),
            max_tokens=1,
            temperature=0,
            logits_processor=LogitsProcessorList([keep]),
        )
        scores = logits[0] - logits[0].max()
        likeliest = [
            (llama.detokenize([token]).decode(errors="replace"), float(scores[token]))
            for token in np.argsort(-scores)[:TOP_TOKENS].tolist()
        ]
    return Answers([score_of_tokens(likeliest)], Usage(answer["usage"]["prompt_tokens"], 1))
