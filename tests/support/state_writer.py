"""A helper that writes state as a capable model would, from marks in the story.

"NOTE‹Pim has the compass›" in a message makes that entry. "NOTE‹Pim has the compass|Rhys has›" also replaces the
entries that hold the words after the bar, whether it is shown them in that request or in a later one for links.
"""

import json
import re

from support.stories import CopyingHelper

_NOTE = re.compile(r"NOTE‹([^|›]+)(?:\|([^›]+))?›")


def section(request, name):
    found = re.search(rf"<{name}>\n(.*?)\n</{name}>", request.messages[-1]["content"], re.DOTALL)
    return found[1] if found else ""


class StateWriter(CopyingHelper):
    def __init__(self):
        super().__init__()
        self.replaces, self.next, self.outdated = {}, [], ()

    def __call__(self, request):
        if request.schema and "replaced" in request.schema["properties"]:
            self.requests.append(request)
            return iter([self.links(json.loads(request.messages[-1]["content"])["notes"])])
        if request.schema or "<state>" not in request.messages[0]["content"]:
            return super().__call__(request)
        self.requests.append(request)
        if self.next:
            return iter([self.next.pop(0)])
        said = section(request, "transcript")
        retold = " ".join(line.partition(": ")[2] for line in _NOTE.sub(r"\1.", said).splitlines())
        return iter([f"{retold}\n\n<state>\n{self.entries(said, section(request, 'known'))}\n</state>"])

    def entries(self, said, known):
        lines = []
        for text, old in _NOTE.findall(said):
            self.replaces[f"{text}."] = old
            numbers = [int(line.partition(".")[0]) for line in known.splitlines() if old and old in line]
            entry = {"about": text.split()[0], "text": f"{text}.", "quote": text, "replaces": numbers}
            lines.append(json.dumps(entry | {"cues": ["packing for a journey"]}))
        numbers = [line.partition(".")[0] for line in known.splitlines() if line.endswith(self.outdated)]
        if len(numbers) == 2:
            lines.append(json.dumps({"outdated": numbers[0], "by": numbers[1]}))
        return "\n".join(lines)

    def links(self, notes):
        pairs = [
            {"earlier": old["number"], "by": new["number"]}
            for new in notes
            for old in notes
            if old is not new and (words := self.replaces.get(new["text"])) and words in old["text"]
        ]
        return json.dumps({"replaced": pairs})

    @property
    def linking(self):
        return [each for each in self.requests if each.schema and "replaced" in each.schema["properties"]]


def scene(chat, *lines, **audience):
    """Add messages as "Speaker: text", and end the scene. Return the number of the first."""
    numbers = [chat.add(*line.split(": ", 1), **audience).number for line in lines]
    chat.scenes.end()
    return numbers[0]


def texts(entries):
    return [each.text for each in entries]
