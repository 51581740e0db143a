"""Saying what a card or a lorebook holds that has no effect here."""

from collections.abc import Iterable

from storykeeper.lore.decorators import rule_for
from storykeeper.story.cards import Card, Lorebook
from storykeeper.story.macros import unsupported_macros

_MOST_NAMED = 12


def import_warnings(item: Card | Lorebook) -> list[str]:
    """Return one warning for each kind of thing that is not supported."""
    book = (item.lorebook if isinstance(item, Card) else item) or Lorebook(name="")
    rules = [rule_for(entry) for entry in book.entries]
    texts = [text for rule in rules for text in (rule.entry.content, *rule.all_keys)]
    if isinstance(item, Card):
        texts += [item.description, item.personality, item.scenario, item.examples, item.note]
        texts += [item.system_prompt, item.post_history_instructions, *item.greetings(group=True)]
    decorators = (f"@@{name}" for rule in rules for name in rule.ignored)
    unsent = (each.entry.title or "untitled" for each in rules if each.entry.position == "nowhere")
    return [
        *macro_warnings(texts),
        *_warning("These decorators have no effect: {}.", decorators),
        *_warning("These entries are not sent, since outlets are not supported: {}.", unsent),
        *_warning("Not used: {}.", (*item.unsupported, *book.unsupported)),
        *_warning(
            "Some entries are for, or kept from, characters that the file gives only as ids: {}. Nobody is sent "
            "them until you import it again and say who each is (`--character ID=NAME`).",
            book.unknown_characters,
        ),
    ]


def macro_warnings(texts: Iterable[str]) -> list[str]:
    """Return the warnings about the macros in these texts that are not filled in."""
    left_out, unknown = ([f"{{{{{name or '…'}}}}}" for name in names] for names in unsupported_macros(texts))
    return [
        *_warning("These macros are not supported as they are written, and are left out: {}.", left_out),
        *_warning("These macros are unknown, and are sent as they were typed: {}.", unknown),
    ]


def _warning(sentence: str, names: Iterable[str]) -> list[str]:
    distinct = [name[:80] for name in dict.fromkeys(names)]
    more = f" and {len(distinct) - _MOST_NAMED:,} more" if len(distinct) > _MOST_NAMED else ""
    return [sentence.format(", ".join(distinct[:_MOST_NAMED]) + more)] if distinct else []
