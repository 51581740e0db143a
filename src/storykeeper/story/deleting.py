"""What a confirmation says before a character, a persona or a lorebook is deleted."""

from collections.abc import Collection

from storykeeper.story.cards import Lorebook
from storykeeper.story.cast import Character
from storykeeper.story.plurals import counted


def character_warning(character: Character, chat_titles: Collection[str], facts: Collection[str]) -> str:
    """Name all that deleting a character or a persona erases, and the stories that they are in."""
    own = "description" if character.kind == "persona" else "card"
    book = character.card.lorebook if character.card else None
    with_book = f", with the lorebook “{book.name}” inside it," if book else ""
    sentences = [f"{character.name}'s {own}{with_book} and any portrait are erased for good."]
    if chat_titles:
        sentences.append(f"They stay as a name in {_quoted(chat_titles)}, with their messages and secrets.")
    else:
        sentences.append("They are in no story.")
    if facts:
        when = "with the last of those stories" if chat_titles else "too"
        sentences.append(f"These facts are erased {when}: {_quoted(facts)}.")
    return " ".join(sentences)


def lorebook_warning(book: Lorebook, chat_titles: Collection[str]) -> str:
    """Name what deleting a lorebook erases, and the stories that use it."""
    used = f"It is used in {_quoted(chat_titles)}." if chat_titles else "No story uses it."
    return (
        f"“{book.name}” is erased for good, with its {counted(len(book.entries), 'entry', 'entries')}. {used}"
    )


def _quoted(texts: Collection[str]) -> str:
    return ", ".join(f"“{each}”" for each in texts)
