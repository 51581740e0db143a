"""Chats as Marinara Engine exports them."""

from support.stories import line


def log(turns, **metadata):
    """A header and its lines. A turn is a speaker, a text and perhaps more fields; ids are m1, m2 and so on."""
    lines = [
        line(
            name,
            text,
            marinara_message_id=f"m{number}",
            character_id=None if name == "Asha" else name.lower(),
        )
        | dict(*more)
        for number, (name, text, *more) in enumerate(turns, 1)
    ]
    return [{"user_name": "Asha", "chat_metadata": {"marinara_metadata": metadata}}, *lines]


def memory(content, first, last, audience, *, valid=True, **more):
    """A record of Advanced Memory: by default a closed scene, written from all its messages."""
    record = {
        "kind": "scene",
        "status": "closed",
        "content": content,
        "timeline": None,
        "startMessageId": f"m{first}",
        "endMessageId": f"m{last}",
        "messageIds": [f"m{number}" for number in range(first, last + 1)],
        "audienceCharacterIds": audience,
    }
    return {"record": record | more, "valid": valid, "sourceDigest": "0"}
