"""What each connection's models have taught by their answers. It is kept among the store's options."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from storykeeper.models.quirks import Quirks

# Replaces the option of this name with what a function makes of its present value.
ChangeOption = Callable[[str, Callable[[Any], Any]], None]


def option_prefix(connection: str) -> str:
    """Return how the names of the options that hold a connection's lessons begin."""
    return f"learnt/{connection}/"


@dataclass
class ModelLessons:
    """What one model has taught."""

    quirks: Quirks = field(default_factory=Quirks)
    save: Callable[[Quirks], None] = lambda _: None

    def learn(self, lesson: Quirks) -> None:
        """Go by a lesson from now on, and store it if it is new."""
        if (both := self.quirks | lesson) != self.quirks:
            self.quirks = both
            self.save(lesson)


class Lessons:
    """What the models of one connection have taught at its present address."""

    def __init__(
        self,
        connection: str = "",
        url: str = "",
        options: Mapping[str, Any] | None = None,
        change: ChangeOption = lambda *_: None,
    ) -> None:
        self._prefix, self._url, self._change = option_prefix(connection), url, change
        self.models = {
            name.removeprefix(self._prefix): self._lessons(name, self._read(stored))
            for name, stored in (options or {}).items()
            if name.startswith(self._prefix)
        }

    def of(self, model: str) -> ModelLessons:
        """Return the lessons of one model, which may be none yet."""
        model = "".join(filter(str.isprintable, model[:200]))
        return self.models.setdefault(model, self._lessons(self._prefix + model, Quirks()))

    def _lessons(self, option: str, quirks: Quirks) -> ModelLessons:
        def save(lesson: Quirks) -> None:
            # Added to what is stored now, since another request may have learnt something meanwhile.
            self._change(option, lambda now: {"url": self._url, "quirks": (self._read(now) | lesson).given()})

        return ModelLessons(quirks, save)

    def _read(self, stored: Any) -> Quirks:
        return Quirks(**stored["quirks"]) if stored and stored["url"] == self._url else Quirks()
