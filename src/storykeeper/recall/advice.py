"""Telling a chat that is not in English about the model that would serve it."""

from collections import Counter

from storykeeper.jobs import JobContext
from storykeeper.models.local import knows_only_english
from storykeeper.store import messages
from storykeeper.story.language import is_in_latin_letters, language_of
from storykeeper.story.story_text import story_text

NOT_IN_ENGLISH = (
    "This story is not in English, the only language that the built-in embedding model knows, so recall goes by its "
    "words alone. To search by meaning too, install the multilingual extra and set the chat's "
    "embeddings to multilingual."
)
_FEWEST, _MOST_READ = 4, 12  # messages


def needs_another_model(context: JobContext) -> bool:
    """Whether the user should hear `NOT_IN_ENGLISH`, which is no problem but is said once."""
    if not (context.settings.recall and knows_only_english(context.models.embedder(context.settings))):
        return False
    with context.database.read() as db:
        recent = messages.load(db, context.chat.id, 1, context.chat.next_number, _MOST_READ)
    # Slang looks foreign too, but not always like the same language.
    languages = Counter(
        language_of(text) if is_in_latin_letters(text) else "" for text in map(story_text, recent)
    )
    del languages["en"]
    return max(languages.values(), default=0) >= max(_FEWEST, len(recent) / 2)
