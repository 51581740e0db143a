"""Importing files that were chosen or dropped."""

import asyncio
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import cast

from storykeeper import Character, Chat, Error, InvalidInput, Keeper, Lorebook
from storykeeper.api.keeper import Imported
from storykeeper.story.chats import Mode
from storykeeper.web.kit import forms, uploads
from storykeeper.web.kit.actions import button, doing, open_chat, toast
from storykeeper.web.kit.dialogs import dialog, form_dialog
from storykeeper.web.kit.elements import box, fold, heading, hint, line, link, remove, tag
from storykeeper.web.kit.faces import told_apart
from storykeeper.web.kit.labels import relabelled
from storykeeper.web.kit.words import MODES, listed
from storykeeper.web.pages.lorebooks import BookPlace, naming_button


@dataclass(frozen=True, slots=True)
class _Outcome:
    """What became of one file."""

    path: Path
    imported: Imported | None = None
    failure: str = ""
    copy: Callable[[], Imported] | None = None  # how to import it apart, if it was here already


def import_button(
    keeper: Keeper, label: str, *, into: str = "", style: str = "", takes_drops: bool = False
) -> None:
    async def chosen(paths: list[Path]) -> None:
        chats, everyone = await asyncio.to_thread(lambda: (keeper.chats(), keeper.characters.all()))
        _ask_for_options(keeper, paths, {each.id: each.title for each in chats}, everyone, into)

    uploads.file_button(label, chosen, "file_upload", style, takes_drops=takes_drops)


def _ask_for_options(
    keeper: Keeper, paths: list[Path], chats: dict[str, str], everyone: Sequence[Character], into: str
) -> None:
    characters = [each for each in everyone if each.kind == "character"]
    shared_names = [name for name, count in Counter(each.name for each in characters).items() if count > 1]

    def save(values: forms.Values) -> list[_Outcome]:
        meant = {name: chosen for name in shared_names if (chosen := values.text(f"who {name}"))}
        mode, target = cast(Mode, values.text("mode")) or None, values.text("into") or None
        outcomes = []
        for path in paths:
            bring_in = partial(keeper.import_file, path, characters=meant, mode=mode)
            try:
                imported = bring_in(into=target, separate=values.flag("separate"))
                copy = partial(bring_in, separate=True) if imported.recognised else None
                outcomes.append(_Outcome(path, imported, copy=copy))
            except Error as error:
                outcomes.append(_Outcome(path, failure=relabelled(str(error))))
        if not any(each.imported for each in outcomes):  # other options may help, so the form stays
            raise InvalidInput(" ".join(each.failure for each in outcomes))
        uploads.discard(each.path for each in outcomes if not each.copy)
        return outcomes

    with form_dialog("Import", "Import", save, partial(_show_outcomes, keeper, into)) as opened:
        line(listed(path.name for path in paths), "file-names")
        hint("Importing costs nothing. Memory work on old history waits until you ask for it.")
        with fold("Options", opened=bool(into)):
            note = "A longer copy extends a story. A card, a lorebook or a memory export joins it."
            forms.select("into", "Add to", {"": "Nothing: it stands alone"} | chats, into, note)
            forms.select("mode", "Kind of story", {"": "As the file says"} | MODES)
            forms.switch("separate", "Make a separate copy of a story that is already here")
            for name in shared_names:
                namesakes = told_apart([each for each in characters if each.name == name])
                forms.select(f"who {name}", f"Which {name} is meant?", {"": "Not in this file"} | namesakes)
    opened.element.on("close", lambda: uploads.discard(paths), [])


def _show_outcomes(keeper: Keeper, here: str, outcomes: Sequence[_Outcome]) -> None:
    """Say what became of each file. `here` is the chat that is open, if one is."""
    done = [each.imported for each in outcomes if each.imported]
    if len(outcomes) == 1 and not (done[0].warnings or done[0].recognised):
        if isinstance(done[0].item, Chat) and done[0].id != here:
            open_chat(done[0].item)
        else:
            toast(f"Imported {outcomes[0].path.name}.")
        return
    if all(each.copy for each in outcomes):
        title = "Already here"
    else:
        title = "Imported" if len(done) == len(outcomes) else f"Imported {len(done)} of {len(outcomes)} files"
    with dialog(title) as opened, box("entries"):
        for outcome in outcomes:
            with box("entry", "article", aria_label=outcome.path.name):
                _draw_outcome(keeper, here, outcome)
    opened.element.on("close", lambda: uploads.discard(each.path for each in outcomes), [])


def _draw_outcome(keeper: Keeper, here: str, outcome: _Outcome) -> None:
    imported = outcome.imported
    with box("entry-head"):
        heading(outcome.path.name)
        if imported:
            tag("Already here" if imported.recognised else "Imported", "good")
        else:
            tag("Not imported", "caution")
    if not imported:
        line(outcome.failure)
        return
    for warning in imported.warnings:
        line(relabelled(warning))
    if imported.recognised and not imported.warnings:
        line("This story is already here. Whatever was new has been added to it.")
    with box("buttons"):
        if not isinstance(imported.item, Chat):
            link(f"See {imported.item.name}", "/characters", "button small")
        elif imported.id != here:
            link("Open the story", f"/chat/{imported.id}", "button small")
        _naming_button(keeper, imported)
        for namesake in imported.namesakes:
            _merge_button(keeper, namesake, imported.id)
        if copy := outcome.copy:
            button("Make a separate copy", doing(lambda: keeper.chat(copy().id), open_chat), style="small")


def _naming_button(keeper: Keeper, imported: Imported) -> None:
    item = imported.item
    if isinstance(item, Lorebook) and item.unknown_characters:
        place = BookPlace.alone(keeper, imported.id)
    elif (
        isinstance(item, Character)
        and item.card
        and item.card.lorebook
        and item.card.lorebook.unknown_characters
    ):
        place = BookPlace.in_card(keeper, imported.id)
    else:
        return
    naming_button(place, lambda _: toast("Their entries now go by those names."))


def _merge_button(keeper: Keeper, speaker: Character, card_id: str) -> None:
    def merged(_: Character) -> None:
        remove(control)
        toast(f"{speaker.name} now has this card.")

    merge = partial(keeper.characters.merge, speaker.id, into=card_id)
    control = button(f"Give {speaker.name} this card", doing(merge, merged), style="small")
