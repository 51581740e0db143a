"""Small files in the formats of Agnai, RisuAI, NovelAI and Character.AI's export tools."""

AGNAI_BOOK = {
    "kind": "memory",
    "name": "Coast",
    "entries": [
        {"name": "Ice", "entry": "The harbour freezes.", "keywords": ["harbo*"], "priority": 7, "weight": 1},
        {"name": "Reef", "entry": "The reef sings.", "keywords": ["reef"], "enabled": False},
    ],
}
AGNAI_CHARACTER = {
    "kind": "character",
    "name": "Tove",
    "description": "My second try.",
    "persona": {"kind": "wpp", "attributes": {"job": ["pilot"], "fears": ["eels", "praise"]}},
    "greeting": "Ahoy, {{user}}.",
    "sampleChat": "{{char}}: Mind the rocks.",
    "scenario": "At sea.",
    "appearance": "tall, oilskin",
    "insert": {"prompt": "Tove limps.", "depth": 2},
    "characterBook": AGNAI_BOOK,
}
AGNAI_CHAT = {
    "name": "Exported",
    "greeting": "Ahoy.",
    "sampleChat": "",
    "scenario": "At sea.",
    "messages": [
        {"msg": "Ahoy.", "characterId": "imported", "name": "Mira", "createdAt": "2026-03-01T10:00:05.000Z"},
        {"msg": "I keep a tortoise.", "userId": "u1", "handle": "Asha"},
        {"msg": "Back in five.", "userId": "u1", "handle": "Asha", "ooc": True},
        {"msg": "So do I.", "characterId": "c2", "name": "Kaito", "retries": ["Pah."]},
    ],
}
RISU_ENTRIES = [
    {
        "key": "quay, harbour",
        "secondkey": "",
        "content": "The harbour freezes.",
        "insertorder": 7,
        "mode": "normal",
    },
    {
        "key": "reef",
        "secondkey": "tide",
        "selective": True,
        "content": "The reef sings.",
        "activationPercent": 100,
    },
    {"key": "f1", "comment": "Places", "content": "", "mode": "folder"},
]
RISU_BOOK = {"type": "risu", "ver": 1, "data": RISU_ENTRIES}
RISU_CHAT = {
    "type": "risuChat",
    "ver": 2,
    "data": {
        "name": "Chat 1",
        "note": "Slowly.",
        "localLore": RISU_ENTRIES,
        "message": [
            {"role": "user", "data": "I keep a tortoise.", "chatId": "a", "time": 1772359205000},
            {"role": "char", "data": "How dull.", "chatId": "b", "saying": "c1", "disabled": "allBefore"},
            {"role": "user", "data": "Back in five.", "disabled": True},
            {"role": "char", "data": "To the harbour.", "saying": "c1"},
        ],
        "hypaV3Data": {"summaries": [{"text": "A pet was mocked.", "chatMemos": [None, "a", "b"]}]},
    },
}
NOVELAI_BOOK = {
    "lorebookVersion": 5,
    "categories": [{"id": "off", "enabled": False}],
    "entries": [
        {
            "displayName": "Ice",
            "text": "The harbour freezes.",
            "keys": ["winter & /harbou?r/"],
            "contextConfig": {"prefix": "", "suffix": "\n", "budgetPriority": 7},
            "loreBiasGroups": [{"phrases": []}],
        },
        {"text": "The reef sings.", "keys": ["reef"], "enabled": True, "category": "off"},
    ],
}


def _history(*texts):
    senders = [{"is_human": False, "name": "Mira"}, {"is_human": True, "name": "[NAME_REDACTED]"}]
    return {"msgs": [{"src": senders[turn % 2], "text": text} for turn, text in enumerate(texts)]}


CHARACTER_AI = {
    "info": {"character": {"name": "Mira", "description": "A pilot."}},
    "histories": {
        "histories": [_history("Ahoy.", "Hello."), _history("Ahoy.", "Hello.", "I have a tortoise.")]
    },
}
CHATS = {"agnai chat": AGNAI_CHAT, "risu chat": RISU_CHAT, "character.ai": CHARACTER_AI}
BOOKS = {"agnai book": AGNAI_BOOK, "risu book": RISU_BOOK, "novelai book": NOVELAI_BOOK}
ITEMS = BOOKS | {"agnai character": AGNAI_CHARACTER}
