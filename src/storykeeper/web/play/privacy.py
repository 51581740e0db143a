"""The lock: who the user's next message is for."""

from dataclasses import dataclass
from typing import Self


@dataclass(frozen=True, slots=True)
class Privacy:
    kind: str = "everyone"
    ids: tuple[str, ...] = ()

    @classmethod
    def decode(cls, encoded: str) -> Self:
        kind, *ids = encoded.split() or ["everyone"]
        return cls(kind, tuple(ids))

    def encode(self) -> str:
        """Return the text that the browser keeps with a draft. It is empty for everyone."""
        return " ".join((self.kind, *self.ids)) if self.ids or self.is_unknown else ""

    @property
    def is_unknown(self) -> bool:
        """Whether the browser restored a draft without knowing who it is for."""
        return self.kind == "unknown"

    @property
    def hidden_from(self) -> tuple[str, ...] | None:
        return self.ids if self.kind == "hide" else None

    @property
    def whisper_to(self) -> tuple[str, ...] | None:
        return self.ids if self.kind == "whisper" else None
