"""Sound files of every kind, and ways to spoil them."""

import copy
import json

from hypothesis import strategies as st

import storykeeper
from storykeeper import Attachment, Card, Lorebook, LoreEntry
from support.other_apps import CHATS, ITEMS
from support.stories import line
from support.summarisers import Scribe, talk

ENTRY = {
    **{
        "keys": ["reef", "/sho+al/i"],
        "secondary_keys": ["tide"],
        "content": "The reef sings.",
        "name": "Reef",
    },
    **{"selective": True, "selectiveLogic": 2, "enabled": True, "constant": False, "insertion_order": 5},
    **{"useRegex": False, "folderId": "f", "characterFilter": {"names": ["Kaito"], "isExclude": True}},
    "extensions": {
        **{"scan_depth": 3, "probability": 90, "sticky": 2, "cooldown": 1, "delay": 0},
        **{"group": "sea", "group_weight": 10, "delay_until_recursion": 0},
    },
}
BOOK = {
    **{
        "name": "Coast",
        "scan_depth": 2,
        "recursive_scanning": True,
        "folders": [{"id": "f", "enabled": True}],
    },
    "entries": [ENTRY, {"key": ["harbour"], "content": "A reef guards {{char}}.", "group": "sea"}],
}
CARD = {
    "spec": "chara_card_v3",
    "data": {
        **{"name": "Noor", "nickname": "No", "description": "A sailor.", "first_mes": "Ahoy, {{user}}."},
        **{"mes_example": "<START>\n{{char}}: Hm.", "alternate_greetings": ["Hm."], "tags": ["sea"]},
        **{"system_prompt": "{{original}} Be brief.", "assets": [{"uri": "ccdefault:"}]},
        "character_book": {"entries": [{"keys": ["harbour"], "content": "Deep."}]},
    },
}
RECORD = {"kind": "scene", "content": "They met.", "timeline": "Day 1", "audienceCharacterIds": ["m"]}
ADVANCED = {
    **{"format": "marinara-advanced-memory", "version": 1},
    "records": [
        {"valid": True, "record": RECORD | {"messageIds": ["1", "2"], "startIndex": 1, "endIndex": 2}}
    ],
}
RECALL = {
    **{"type": "marinara_memory_recall", "version": 1},
    "data": {
        "chunks": [{"content": "User: Where?\n\nMira: North.", "firstMessageAt": "2026-01-01T10:00:00Z"}]
    },
}
_WHISPER = {"command": {"type": "whisper", "character": "Kaito", "text": "psst"}, "raw": "[w: psst]"}
_MEMORY = {
    "mode": "roleplay",
    "advancedMemory": {"narratorCharacterId": "m", "knowledgeStarts": {"k": "2"}},
    "summaryEntries": [{"title": "So far", "content": "All met.", "rangeStartIndex": 1, "rangeEndIndex": 2}],
    "advancedMemoryTransfer": ADVANCED["records"],
    "daySummaries": {
        "01.03.2026": {"summary": "A day.", "keyDetails": ["Tea"]},
        "09.03.2026": {"summary": "Gone."},
    },
    "weekSummaries": {"23.02.2026": {"summary": "A week."}, "16.02.2026": {"summary": "Gone too."}},
    **{"dayRolloverHour": 2, "conversationTimeZone": "Asia/Tokyo", "hideSummarisedMessages": True},
}
MARINARA = [
    {
        "user_name": "Asha",
        "chat_metadata": {"note_prompt": "Rain.", "note_depth": 1, "marinara_metadata": _MEMORY},
    },
    line("Asha", "To the harbour.", marinara_message_id="1", extra={"hiddenFromAICharacterIds": ["k"]}),
    line(
        *("Mira", "Yes. [w: psst]"),
        **{
            "marinara_message_id": "2",
            "character_id": "m",
            "swipes": ["No.", "Yes. [w: psst]"],
            "swipe_id": 1,
        },
        extra={
            "roleplayCommandActivity": [_WHISPER | {"whisperRecipient": {"id": "k"}}],
            "memory": "We met.",
        },
    ),
    line("Kaito", "Well.", character_id="k", extra={"conversationStartForCharacterIds": ["k"], "type": "x"}),
]


def samples(folder):
    """Each kind of file as the JSON values that it holds. Ours come from a story that uses everything."""
    with storykeeper.open(folder, helper=Scribe(), embeddings="none") as keeper:
        chat = keeper.create_chat([keeper.characters.add(Card(name="Mira", nickname="Mi")), "Kaito"], "Asha")
        chat.configure(scene_interval=1, recollections=True, samplers={"temperature": 1})
        chat.lorebooks.add(Lorebook(name="Coast", entries=(LoreEntry(content="Deep.", keys=("harbour",)),)))
        talk(chat, "harbour")
        chat.add("Asha", "(OOC: Mira's eyes are green, not blue.)", hidden_from="Kaito")
        chat.add("Kaito", "Later, read this.", attachments=[Attachment("map", "North.")], whisper_to="Mira")
        chat.edit(1, "We walked to the harbour.")
        chat.arcs.start("Winter")
        chat.prepare()
        chat.summaries.add('All sailed. {{#if char == "Mira"}}She knew.{{/if}}')
        (sequel := chat.sequel()).add("Asha", "Back at the harbour.")
        chat.export(folder / "chat.jsonl")
        sequel.export(folder / "archive.json")
    ours = {
        path.stem: [json.loads(each) for each in path.read_bytes().splitlines()]
        for path in folder.glob("*.json*")
    }
    other_apps = {kind: [value] for kind, value in (CHATS | ITEMS).items()}
    return (
        ours
        | other_apps
        | {
            "marinara": MARINARA,
            "card": [CARD],
            "book": [BOOK],
            "scenes": [ADVANCED],
            "turns": [RECALL],
        }
    )


GONE, TWICE = object(), object()
ODD = [
    *(GONE, TWICE, None, True, False, [], {}, [[]], [None], {"": None}),
    *(0, 1, 2, -1, 0.5, 10**9, 2**31, 2**63, 10**400, 1e308, float("inf"), float("nan")),
    *("", " ", "x", "a\nb", "\x00", "\ud83d", "x" * 300, "{{#if", "/(/", "inf", "-1"),
    *("0001-01-01T00:00:00+23:00", "9999-12-31T23:59:59-23:00", "2026-01-01T00:00:00"),
]
anything = st.sampled_from(ODD) | st.recursive(
    st.none() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4), inner, max_size=2),
    max_leaves=4,
)


def places(value):
    """The path to everything inside a JSON value."""
    keys = range(len(value)) if isinstance(value, list) else value if isinstance(value, dict) else ()
    return [(key, *rest) for key in keys for rest in [(), *places(value[key])]]


def with_value(document, path, new):
    changed = holder = json.loads(json.dumps(document))
    for key in path[:-1]:
        holder = holder[key]
    if new is GONE:
        del holder[path[-1]]
    elif new is not TWICE:
        holder[path[-1]] = copy.deepcopy(new)
    elif isinstance(holder, list):
        holder.append(holder[path[-1]])
    return changed


@st.composite
def spoilt(draw, document):
    """A JSON value with a few things in it removed, doubled or replaced."""
    for _ in range(draw(st.integers(1, 3))):
        if paths := places(document):
            document = with_value(document, paths[draw(st.integers(0, 10**6)) % len(paths)], draw(anything))
    return document


@st.composite
def garbled(draw, data):
    """Bytes with a few stretches overwritten, put in or cut out."""
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(data)))
        data = data[:at] + draw(st.binary(max_size=4)) + data[at + draw(st.sampled_from([0, 1, 4, 10**6])) :]
    return data


def as_file(documents):
    return "".join(json.dumps(each) + "\n" for each in documents).encode()
