"""Importing files that were chosen or dropped."""

import asyncio
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import cast

from storykeeper import Character, Chat, Keeper
from storykeeper.api.keeper import Imported
from storykeeper.story.chats import Mode
from storykeeper.web.kit import forms, uploads
from storykeeper.web.kit.actions import button, doing, open_chat, toast
from storykeeper.web.kit.dialogs import dialog, form_dialog
from storykeeper.web.kit.elements import box, fold, hint, line, link, remove
from storykeeper.web.kit.faces import told_apart
from storykeeper.web.kit.words import MODES, counted, listed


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
    done: list[Imported] = []

    copies: dict[Path, Callable[[], Imported]] = {}  # how to import apart each file that was here already

    def save(values: forms.Values) -> None:
        meant = {name: chosen for name in shared_names if (chosen := values.text(f"who {name}"))}
        mode = cast(Mode, values.text("mode")) or None
        for path in paths[len(done) :]:  # a second try does not repeat what the first brought in
            bring_in = partial(keeper.import_file, path, characters=meant, mode=mode)
            done.append(bring_in(into=values.text("into") or None, separate=values.flag("separate")))
            if done[-1].recognised:
                copies[path] = partial(bring_in, separate=True)
        uploads.discard(path for path in paths if path not in copies)

    with form_dialog("Import", "Import", save, lambda _: _show_outcome(keeper, done, into, copies)) as opened:
        line(listed(path.name for path in paths), "file-names")
        hint("Importing costs nothing. Memory work on old history waits until you ask for it.")
        with fold("Options", opened=bool(into)):
            note = "A longer copy extends a chat. A card, a lorebook or a memory export joins it."
            forms.select("into", "Add to", {"": "Nothing: it stands alone"} | chats, into, note)
            forms.select("mode", "Kind of chat", {"": "As the file says"} | MODES)
            forms.switch("separate", "Make a separate copy of a chat that is already here")
            for name in shared_names:
                namesakes = told_apart([each for each in characters if each.name == name])
                forms.select(f"who {name}", f"Which {name} is meant?", {"": "Not in this file"} | namesakes)
    opened.element.on("close", lambda: uploads.discard(paths), [])


def _show_outcome(
    keeper: Keeper, done: Sequence[Imported], into: str, copies: Mapping[Path, Callable[[], Imported]]
) -> None:
    warnings = [warning for each in done for warning in each.warnings]
    new = [each.item for each in done if isinstance(each.item, Chat) and each.id != into]

    def copy_apart() -> Chat:
        try:
            return [keeper.chat(copy().id) for copy in copies.values()][-1]
        finally:
            uploads.discard(copies)

    if warnings or copies:
        with dialog("Already here" if len(copies) == len(done) else "Imported, with notes") as opened:
            for warning in warnings or ["This chat is already here. Whatever was new has been added to it."]:
                line(warning)
            with box("dialog-foot"):
                for card in done:
                    for namesake in card.namesakes:
                        _merge_button(keeper, namesake, card.id)
                if copies:
                    button("Make a separate copy", doing(copy_apart, open_chat))
                if new:
                    link("Open the chat", f"/chat/{new[-1].id}", "button primary")
        opened.element.on("close", lambda: uploads.discard(copies), [])
    elif len(new) == len(done) == 1:
        open_chat(new[0])
    else:
        toast(f"Imported {counted(len(done), 'file')}.")


def _merge_button(keeper: Keeper, speaker: Character, card_id: str) -> None:
    def merged(_: Character) -> None:
        remove(control)
        toast(f"{speaker.name} now has this card.")

    merge = partial(keeper.characters.merge, speaker.id, into=card_id)
    control = button(f"Give {speaker.name} this card", doing(merge, merged))
