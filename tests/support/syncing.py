"""A front end that syncs its chat as the SillyTavern extension does."""

import zlib
from dataclasses import dataclass, field, replace
from itertools import count

from storykeeper.sync.wire import ChatUpdate, Content, Generation, Listed, Person

USER = "Asha"
_moments = count(1)


@dataclass
class Shown:
    speaker: str
    text: str
    hidden: bool = False
    role: str = ""
    files: tuple = ()
    id: str = field(default_factory=lambda: str(next(_moments)))

    def listed(self, *, with_content):
        role = self.role or ("user" if self.speaker == USER else "character")
        content = Content(role, self.speaker, self.text, attachments=self.files) if with_content else None
        return Listed(
            self.id, str(zlib.crc32(f"{self.speaker}:{self.text}{self.files}".encode())), self.hidden, content
        )


class SyncingFrontEnd:
    def __init__(self, keeper, *cast, name="Harbour", key=None, parent=""):
        self.keeper, self.cast, self.name, self.key, self.parent = (
            keeper,
            list(cast),
            name,
            key or name,
            parent,
        )
        self.messages = []
        self.ids, self.gone = {}, []  # the chats' names and cards' ids that are no more
        self.texts_sent = 0
        self.answer = None

    @property
    def chat(self):
        return self.keeper.chat(self.answer.chat)

    def add(self, speaker, text, **more):
        self.messages.append(Shown(speaker, text, **more))
        return self

    def pass_time(self, rounds):
        """Fill the context, so that what came before is left to memory."""
        for step in range(rounds):
            self.add(USER, f"We walk on, mile {step}. " + "The road is long and dusty. " * 12)
            self.add(
                self.cast[step % len(self.cast)], f"Mile {step} passes. " + "The wind keeps blowing. " * 12
            )
        return self

    def swipe(self, text):
        self.messages[-1] = Shown(self.messages[-1].speaker, text)

    def rename_chat(self, name):
        self.gone.append(self.name)
        self.name = name

    def rename_card(self, old, new):
        self.cast[self.cast.index(old)] = new
        self.ids |= {new: self.ids.get(old, old), old: f"{old} {next(_moments)}"}

    def branch(self, length, name, key=None):
        branch = SyncingFrontEnd(self.keeper, *self.cast, name=name, key=key, parent=self.name)
        branch.messages = [replace(each) for each in self.messages[:length]]
        branch.ids = self.ids
        return branch

    def sync(self, generation=None):
        """Lists every message, and sends a text only when it is asked for."""
        wanted, exists = set(), {}
        for _ in range(3):
            listed = [each.listed(with_content=place in wanted) for place, each in enumerate(self.messages)]
            cast = [Person(name, id=self.ids.get(name, name)) for name in self.cast]
            update = ChatUpdate(
                self.key,
                self.name,
                self.name,
                Person(USER),
                cast,
                listed,
                is_group=len(cast) > 1,
                parent=self.parent,
                generation=generation,
                exists=exists,
            )
            self.answer, self.texts_sent = self.keeper.sync.update(update), len(wanted)
            if self.answer.chat:
                return self.answer
            assert not (wanted and self.answer.needs_content), "it asked for texts twice"
            wanted |= set(self.answer.needs_content)
            exists |= {each: each not in self.gone for each in self.answer.asks_about}
        raise AssertionError("it keeps asking")

    def prompt(self, speaker=None, kind="reply"):
        """Return all that the model would be sent."""
        changes = self.sync(Generation(kind, speaker or self.cast[0], 2_500, 200, 100)).prompt
        shown = self.messages[:-1] if kind == "swipe" else self.messages
        history = [
            changes.reworded.get(place, each.text)
            for place, each in enumerate(shown)
            if place >= changes.first and place not in changes.left_out and not each.hidden
        ]
        return "\n".join([changes.standing, *history, changes.recalled])
