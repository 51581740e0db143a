"""Where the user writes. The browser keeps the draft until the server says that it is saved."""

import asyncio
import re
from functools import partial
from pathlib import Path

from storykeeper import InvalidInput
from storykeeper.topics.attaching import PICTURES_ARE_NOT_KEPT, attachment
from storykeeper.web.kit import forms, uploads
from storykeeper.web.kit.actions import button, doing, in_browser, toast
from storykeeper.web.kit.elements import Region, box
from storykeeper.web.kit.faces import Face
from storykeeper.web.play import audiences, turns
from storykeeper.web.play.sitting import STILL_WRITING, Privacy
from storykeeper.web.play.view import View

_HIDING = re.compile(r"/(hide|unhide)\b\s*(?:#?(\d{1,9})(?:\s*[-–]\s*(\d{1,9}))?)?\s*(.*)", re.DOTALL)


class Composer:
    def __init__(self, view: View) -> None:
        self._view, sitting = view, view.sitting
        with forms.form(self._send, "composer"):
            self._extras = Region(box("marks"))
            box(
                "",
                "textarea",
                name="text",
                rows=1,
                dir="auto",
                aria_label="Your message",
                placeholder=f"Write as {view.basics.user.name}",
                data_draft=view.chat.id,
                data_prose=True,
            )
            with box("composer-tools"):
                uploads.file_button("Attach a file", self._attach, "attach_file", "icon", takes_drops=True)
                whisper = partial(audiences.of_next_message, view)
                button("Whisper or hide", whisper, "lock", "icon", data_shortcut="Alt+KeyW")
                button("Suggest my next message", partial(turns.write_for_user, view), "auto_awesome", "icon")
                self._speakers = Region(box("speakers"))
                self._stop = button(
                    "Stop", doing(sitting.stop), "stop", "icon primary", data_shortcut="Escape"
                )
                self._submit = forms.submit("Send", "icon primary", icon="arrow_upward")

    def show(self) -> None:
        basics, sitting = self._view.basics, self._view.sitting
        self._stop.set_visibility(sitting.writing is not None)
        self._submit.set_visibility(sitting.writing is None)
        self._extras.show((sitting.privacy, sitting.attachments), lambda _: self._draw_extras())
        self._speakers.show({each: basics.faces[each] for each in basics.characters}, self._draw_speakers)
        if sitting.suggestion and self._stop.client.has_socket_connection:
            in_browser("suggest", sitting.suggestion)
            sitting.suggestion = ""

    def _draw_extras(self) -> None:
        sitting = self._view.sitting
        if sitting.privacy.ids:
            how = "Whispering to" if sitting.privacy.whisper_to else "Hiding from"
            words = f"{how} {self._view.basics.names(sitting.privacy.ids)}"
            button(
                words,
                partial(setattr, sitting, "privacy", Privacy()),
                "close",
                "small secret",
                title="Speak openly again",
            )
        for attached in sitting.attachments:
            rest = tuple(each for each in sitting.attachments if each is not attached)
            button(
                attached.name,
                partial(setattr, sitting, "attachments", rest),
                "close",
                "small",
                title="Remove",
            )

    def _draw_speakers(self, faces: dict[str, Face]) -> None:
        for member_id, face in faces.items() if len(faces) > 1 else ():
            with button(
                f"Let {face.name} speak", partial(turns.let_speak, self._view, member_id), style="icon"
            ):
                face.draw("tiny")

    async def _send(self, values: forms.Values) -> None:
        view, sitting, typed = self._view, self._view.sitting, values.text("text")
        if sitting.writing:
            return toast(STILL_WRITING)
        if command := _HIDING.fullmatch(typed):
            await asyncio.to_thread(self._hide, command)
            return in_browser("sent", typed)
        is_story = True
        if typed or sitting.attachments:
            privacy = sitting.privacy
            sitting.dismiss(*(note for note in sitting.notes if note.kind == "saved"))
            message = await asyncio.to_thread(
                view.chat.say,
                typed,
                hidden_from=privacy.hidden_from,
                whisper_to=privacy.whisper_to,
                attachments=sitting.attachments,
            )
            sitting.attachments, is_story = (), not message.audience.off_record
            in_browser("sent", typed)
        view.go_to_latest()
        sitting.touch()
        if is_story:
            await asyncio.to_thread(turns.take_turns, view, asked=not typed)
        return None

    def _hide(self, command: re.Match[str]) -> None:
        verb, first, last, rest = command.groups()
        if not first:
            raise InvalidInput(f"Give message numbers and any names, as in /{verb} 12-15 Kaito.")
        names = [name.strip() for name in rest.split(",") if name.strip()] or None
        change = self._view.chat.hide if verb == "hide" else self._view.chat.unhide
        for message in audiences.between(self._view, int(first), int(last or first)):
            change(message.number, names)

    async def _attach(self, paths: list[Path]) -> None:
        try:
            attached = await asyncio.to_thread(lambda: tuple(map(attachment, paths)))
        finally:
            uploads.discard(paths)
        self._view.sitting.attachments += attached
        if any(each.kind == "image" for each in attached):
            toast(PICTURES_ARE_NOT_KEPT)
