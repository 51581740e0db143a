"""Importing files that were chosen or dropped."""

import asyncio
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import cast

from storykeeper import Character, Chat, Keeper
from storykeeper.api.keeper import Imported
from storykeeper.story.chats import Mode
from storykeeper.web.kit import forms, uploads
from storykeeper.web.kit.actions import open_chat, toast
from storykeeper.web.kit.dialogs import dialog, form_dialog
from storykeeper.web.kit.elements import fold, hint, line, link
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

    def save(values: forms.Values) -> None:
        meant = {name: chosen for name in shared_names if (chosen := values.text(f"who {name}"))}
        for path in paths[len(done) :]:  # a second try does not repeat what the first brought in
            done.append(
                keeper.import_file(
                    path,
                    into=values.text("into") or None,
                    separate=values.flag("separate"),
                    characters=meant,
                    mode=cast(Mode, values.text("mode")) or None,
                )
            )
        uploads.discard(paths)

    with form_dialog("Import", "Import", save, lambda _: _show_outcome(done, into)) as opened:
        line(listed(path.name for path in paths), "file-names")
        hint("Importing costs nothing. Memory work on old history waits until you ask for it.")
        with fold("Options", opened=bool(into)):
            note = "A longer copy extends a chat. A card, a lorebook or a memory export joins it."
            forms.select("into", "Add to", {"": "Nothing: it stands alone"} | chats, into, note)
            forms.select("mode", "Kind of chat", {"": "As the file says"} | MODES)
            forms.switch("separate", "Keep an archive apart from the chat that it came from")
            for name in shared_names:
                namesakes = told_apart([each for each in characters if each.name == name])
                forms.select(f"who {name}", f"Which {name} is meant?", {"": "Not in this file"} | namesakes)
    opened.element.on("close", lambda: uploads.discard(paths), [])


def _show_outcome(done: Sequence[Imported], into: str) -> None:
    warnings = [warning for each in done for warning in each.warnings]
    new = [each.item for each in done if isinstance(each.item, Chat) and each.id != into]
    if warnings:
        with dialog("Imported, with notes"):
            for warning in warnings:
                line(warning)
            if new:
                link("Open the chat", f"/chat/{new[-1].id}", "button primary")
    elif len(new) == len(done) == 1:
        open_chat(new[0])
    else:
        toast(f"Imported {counted(len(done), 'file')}.")
