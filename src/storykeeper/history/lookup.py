"""Finding the chat that a name means."""

from storykeeper.errors import Ambiguous, NotFound
from storykeeper.store import chats
from storykeeper.store.database import Db
from storykeeper.story.text import fold


def find_chat(db: Db, name: str) -> str:
    """Return the id of the chat with this id, else this title, else an id that starts this way."""
    if name in (titles := chats.titles(db)):
        return name
    fits = [chat_id for chat_id, title in titles.items() if fold(title) == fold(name)]
    fits = fits or [chat_id for chat_id in titles if len(name) >= 4 and chat_id.startswith(name)]
    if len(fits) > 1:
        raise Ambiguous(f"Several chats fit {name}. Give one of these ids instead: {', '.join(fits)}.")
    if not fits:
        raise NotFound(f"There is no chat {name} (`storykeeper list` shows them all).")
    return fits[0]
