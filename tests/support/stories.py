"""A scripted model, and ways to say things about stories briefly."""

import json
import re
from itertools import pairwise

from storykeeper.store.tables import metadata

CHORES = [
    "We mended the nets and talked about the weather.",
    "The wind turned cold, so we went below for a while.",
    "Somebody had to scrub the deck before dark.",
    "We counted the barrels twice and got two answers.",
]
PADDING = "And so it was, as we all know, and so it had to be, for all we can do or say of it now."


class ScriptedModel:
    """Gives the answers it was told to, then a stock one, and keeps every request."""

    def __init__(self):
        self.answers = []
        self.requests = []

    def will_say(self, *events):
        self.answers.append(events)

    def __call__(self, request):
        self.requests.append(request)
        for event in self.answers.pop(0) if self.answers else ["As you say."]:
            if isinstance(event, Exception):
                raise event
            if callable(event):  # something that happens while the model is writing
                event()
            else:
                yield event

    @property
    def last_prompt(self):
        return text_of(self.requests[-1])


def text_of(prompt):
    return "\n".join(message["content"] for message in prompt.messages)


def sent(chat, reader="Mira"):
    return text_of(chat.prompt(reader))


def recalled(chat, query, reader="Mira", **options):
    return chat.recall(query, reader=reader, **options).text


def pass_time(chat, messages=60):
    for turn in range(messages):
        chat.add(["Asha", "Mira"][turn % 2], CHORES[turn % len(CHORES)])


def push_out_of_the_window(chat):
    chat.configure(max_context=900, memory_budget=300)
    pass_time(chat)


def stored_bytes(keeper):
    """The data folder's files. PostgreSQL's are its own, so there it is every row."""
    if path := getattr(keeper._engine.database, "path", None):
        return b"".join(file.read_bytes() for file in path.parent.glob("*.*"))
    with keeper._engine.database.read() as db:
        rows = [row for table in metadata.sorted_tables for row in db.execute(table.select())]
    return "".join(str(value) for row in rows for value in row).encode()


def write_json(path, *values):
    path.write_text(
        "".join(json.dumps(value, ensure_ascii=False) + "\n" for value in values), encoding="utf-8"
    )
    return path


def line(name, text, **fields):
    """A message as SillyTavern saves it."""
    return {
        "name": name,
        "is_user": name == "Asha",
        "send_date": "2026-03-01T10:00:00Z",
        "mes": text,
        **fields,
    }


class CopyingHelper:
    """The worst keeper of secrets: a summary repeats every telling word that it was shown.

    A scene ends before a message that begins "Later", whoever "listens" is present, and whoever "is away" is not.
    """

    def __init__(self, thorough=False):
        """A `thorough` one copies the summary before and the known entries too, writes state, and sees who dozes."""
        self.requests, self.thorough = [], thorough

    def __call__(self, request):
        self.requests.append(request)
        shown = request.messages[-1]["content"]
        asked_for = request.schema["properties"] if request.schema else {}
        if "last_messages" in asked_for:
            pairs = pairwise(json.loads(shown)["messages"])
            ends = [before["number"] for before, after in pairs if after["text"].startswith("Later")]
            yield json.dumps({"last_messages": ends} | (self.presence(shown) if self.thorough else {}))
        elif "present" in asked_for:
            yield json.dumps({"present": re.findall(r"(\w+) listens", shown), "sure": "fog" not in shown})
        elif "elsewhere" in asked_for:
            yield json.dumps({"elsewhere": re.findall(r"(\w+) is away", json.loads(shown)["last_message"])})
        elif asked_for:
            yield json.dumps({name: [] for name in request.schema.get("required", ())})
        else:
            copied = shown if self.thorough else re.sub(r"(?s)<(before|known)>.*?</\1>", "", shown)
            words = dict.fromkeys(re.findall(r"\w{5,}", re.sub(r"</?\w+>", "", copied)))
            padding = "" if "<summaries>" in shown else PADDING  # so that a merge comes out shorter
            yield f"Told: {' '.join(words)}. {padding}"
            if "<state>" in request.messages[0]["content"]:
                yield self.state(shown, words) if self.thorough else "<state></state>"
            cards = re.search(r"<cards>\n(.*?)\n</cards>", shown, re.DOTALL)
            for name in re.findall(r"^(.+?):", cards[1], re.MULTILINE) if cards else ():
                yield f'<recollection name="{name}">I, {name}, recall {" ".join(words)}. {PADDING}</recollection>'

    def presence(self, shown):
        """Whoever "dozes" is asleep from that message on."""
        sightings = [
            {"message": message["number"], "name": found[1], "quote": found[0]}
            | {"is": "asleep" if found[2] == "dozes" else "here"}
            for message in json.loads(shown)["messages"]
            for found in re.finditer(r"(\w+) (dozes|listens)", message["text"])
        ]
        return {"presence": sightings, "sure": True}

    def state(self, shown, words):
        """An entry for each message, with all those words. The first replaces the last that it was shown."""
        said = re.search(r"<transcript>\n(.*?)\n</transcript>", shown, re.DOTALL)[1].splitlines()
        known = re.findall(r"^(\d+)\. ", shown, re.MULTILINE)
        entries = [
            {"text": f"Noted {place}: {' '.join(words)}"[:1000], "quote": line.partition(": ")[2][:200]}
            | {"replaces": known[-1:] if not place else [], "cues": ["anything"]}
            for place, line in enumerate(said[:2])
        ]
        return f"<state>{json.dumps(entries)}</state>"

    @property
    def summarised(self):
        return [request.messages[-1]["content"] for request in self.requests if not request.schema]
