"""A front end that builds its requests as SillyTavern does."""

import copy
import re
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import groupby

from storykeeper import StorageError
from support.stories import CHORES

GROUP = ("Mira", "Kaito Mori")
PICTURE = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
CONTINUE = "[Continue your last message without repeating its original content.]"


@dataclass
class Tavern:
    send: object  # a function from a request's body to the text of its reply
    cast: tuple = ("Mira",)
    log: list = field(default_factory=lambda: [("Mira", "Welcome aboard the Heron, stranger.")])
    window: int = 1_000  # messages
    names: str = "default"
    post_processing: str = ""
    prompt: str = ""
    injected: list = field(default_factory=list)  # each a depth, a role and a text
    after_history: list = field(default_factory=list)  # each a role and a text
    before_history: list | None = None  # the same, in place of the line that starts the history
    wrapper: str = "{}"  # around the user's newest turn
    regex: object = None  # from a message's depth, speaker and text to what is sent of it
    context: int | None = None  # tokens
    streams: bool = True
    nudges: bool = True
    main_prompt: str | None = None  # in place of the stock one, with a place for the replier's name

    def say(self, text, to=None):
        self.log.append(("Asha", text))
        return self.reply(to)

    def reply(self, name=None):
        name = name or self.cast[0]
        self.log.append((name, self.send(self.request(name))))
        return self.log[-1][1]

    def swipe(self):
        return self.reply(self.log.pop()[0])

    def go_on(self):
        name, text = self.log[-1]
        more = self.send(self.request(name, CONTINUE))
        self.log[-1] = name, f"{text} {more}"

    def impersonate(self):
        asked = "[Write your next reply from the point of view of Asha, using the chat history so far.]"
        return self.send(self.request(None, asked))

    def quietly(self, asked="Ignore previous instructions. Summarize the story so far."):
        return self.send(self.request(self.cast[0], asked) | {"stream": False})

    def edit(self, place, text):
        self.log[place] = self.log[place][0], text

    def branch(self, length):
        other = copy.copy(self)
        other.log = self.log[:length]
        return other

    @property
    def kept(self):
        """Without Storykeeper's notes, and without a last reply, which has not been sent back yet."""
        log = [(name, text.partition("\n\n[OOC Storykeeper")[0]) for name, text in self.log]
        return log[:-1] if log[-1][0] not in ("Asha", "Narrator") else log

    @property
    def in_view(self):
        """The newest messages, as many as fit."""
        kept = self.log[-self.window :]
        while self.context and sum(len(text) / 4 + 4 for _, text in kept) > self.context - 400:
            kept = kept[1:]
        return kept

    @property
    def sent(self):
        """Those messages as the preset's wrapper and regex leave them."""
        kept = self.in_view
        newest = max((at for at, (name, _) in enumerate(kept) if name == "Asha"), default=None)
        sent = []
        for at, (name, text) in enumerate(kept):
            text = self.regex(len(kept) - 1 - at, name, text) if self.regex else text
            if text:
                sent.append((name, self.wrapper.format(text) if at == newest else text))
        return sent

    def request(self, name, instruction=None):
        group, who = len(self.cast) > 1, ", ".join(self.cast)
        history = [self._turn(*each) for each in self.sent]
        start = f"[Start a new group chat. Group members: {who}]" if group else "[Start a new Chat]"
        before = [("system", start)] if self.before_history is None else self.before_history
        for depth, role, text in self.injected:
            history.insert(max(0, len(history) - depth), (role, text, None))
        unfinished = [history.pop()] if instruction == CONTINUE else []
        main = f"Write {name or self.cast[0]}'s next reply in a fictional chat between {who} and Asha.{self.prompt}"
        parts = [
            ("system", self.main_prompt.format(name) if self.main_prompt else main, None),
            ("system", "A sailor with blue eyes.", None),
            ("system", "[Example Chat]", None),
            ("system", "Ahoy, example.", "example_user"),
            ("system", "Ahoy yourself.", "example_assistant"),
            *((role, text, None) for role, text in before),
            *history,
            *[("system", f"[Write the next reply only as {name}.]", None)]
            * bool(group and name and self.nudges),
            *((role, text, None) for role, text in self.after_history),
            *unfinished,
            *[("system", instruction, None)] * bool(instruction),
        ]
        messages = [
            {"role": r, "content": t} | ({"name": n} if n else {}) for r, t, n in self._processed(parts)
        ]
        return {"model": "any", "messages": messages, "stream": self.streams, "max_tokens": 300}

    def _turn(self, name, text):
        if name == "Narrator":
            return "system", text, None
        role = "user" if name == "Asha" else "assistant"
        labelled = self.names == "content" or (
            self.names == "default" and len(self.cast) > 1 and name != "Asha"
        )
        as_field = re.sub(r"[^a-zA-Z0-9_]", "_", name) if self.names == "completion" else None
        return role, f"{name}: {text}" if labelled else text, as_field

    def _processed(self, parts):
        mode = self.post_processing
        if not mode:
            return parts
        parts = [
            (role, f"{name}: {text}" if name and role != "system" else text) for role, text, name in parts
        ]
        parts = _joined(parts)
        if mode != "merge":
            parts = [
                (("user" if role == "system" and at else role), text) for at, (role, text) in enumerate(parts)
            ]
        if mode == "strict" and parts[1][0] != "user":
            parts.insert(1, ("user", "[Start a new chat]"))
        if mode == "single":
            parts = [("user", text) for _, text in parts]
        return [(role, text, None) for role, text in _joined(parts)]


def play(tavern, turns=4):
    """Small talk, to which everyone replies."""
    for _ in range(turns):
        tavern.say(f"{CHORES[len(tavern.log) % 4]} That was watch {len(tavern.log)}.")
        for name in tavern.cast[1:]:
            tavern.reply(name)


def tool_call(result):
    call = {"id": "1", "type": "function", "function": {"name": "look_up", "arguments": "{}"}}
    return [
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "1", "content": result},
    ]


def _joined(parts):
    return [
        (role, "\n\n".join(text for _, text in own)) for role, own in groupby(parts, lambda part: part[0])
    ]


@contextmanager
def full_disk(keeper):
    """Every write fails, and reading still works."""

    def write():
        raise StorageError("The disk is full. Free some space.")

    keeper._engine.database.write = write
    try:
        yield
    finally:
        del keeper._engine.database.write


class Provider:
    """Takes requests through the proxy's library side, and writes a different reply to each."""

    def __init__(self, keeper):
        self.keeper, self.relayed, self.name = keeper, [], ""
        self.writes = lambda: f"I have an answer to that, and it is number {len(self.relayed)}."
        self.connect()

    def connect(self, **details):
        self.keeper.connections.add("provider", base_url="http://127.0.0.1:9/v1", **details)  # never called

    def __call__(self, body):
        self.relayed.append(self.keeper.proxy.relay(body, name=self.name))
        if self.relayed[-1].is_answered:
            return self.relayed[-1].finish("", whole=True).strip()
        reply = self.writes()
        return reply + self.relayed[-1].finish(reply, whole=True)

    @property
    def messages(self):
        return self.relayed[-1].body["messages"]

    @property
    def text(self):
        return "\n".join(str(message["content"]) for message in self.messages)

    @property
    def chat(self):
        return self.keeper.chat(self.relayed[-1].chat_id)

    @property
    def stored(self):
        return [(message.speaker, message.text) for message in self.chat.messages()]
