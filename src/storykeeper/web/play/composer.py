"""Where the user writes. The browser keeps the draft, with its audience, until the server says that it is saved."""

import asyncio
from functools import partial
from pathlib import Path

from nicegui.events import GenericEventArguments

from storykeeper import InvalidInput
from storykeeper.transfer.attachments import PICTURES_ARE_NOT_KEPT, attachment
from storykeeper.web.kit import forms, uploads
from storykeeper.web.kit.actions import button, doing, in_browser, toast
from storykeeper.web.kit.elements import Region, box, hint
from storykeeper.web.kit.faces import Face
from storykeeper.web.kit.words import listed
from storykeeper.web.play import audiences, turns
from storykeeper.web.play.activity import STILL_WRITING, Note
from storykeeper.web.play.privacy import Privacy
from storykeeper.web.play.view import View


class Composer:
    def __init__(self, view: View) -> None:
        self._view, activity = view, view.activity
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
                data_draft_with="audience",
                data_in_group=view.basics.is_group or None,
                data_prose=True,
            )
            audience = box("", "input", type="hidden", name="audience")
            audience.on("change", self._restore_lock, js_handler="(event) => emit(event.target.value)")
            with box("composer-tools"):
                uploads.file_button("Attach a file", self._attach, "attach_file", "icon", takes_drops=True)
                whisper = partial(audiences.of_next_message, view)
                button("Whisper or hide", whisper, "lock", "icon", data_shortcut="Alt+KeyW")
                button("Suggest my next message", partial(turns.draft_for_user, view), "auto_awesome", "icon")
                self._speakers = Region(box("speakers"))
                self._stop = button(
                    "Stop", doing(activity.stop), "stop", "icon primary sends", data_shortcut="Escape"
                )
                self._submit = forms.submit("Send", "icon primary sends", icon="arrow_upward")

    def show(self) -> None:
        basics, activity = self._view.basics, self._view.activity
        self._stop.set_visibility(activity.writing is not None)
        self._submit.set_visibility(activity.writing is None)
        extras = self._lock_label(), self._view.privacy.is_unknown, activity.attachments
        self._extras.show(extras, lambda _: self._draw_extras())
        self._speakers.show({each: basics.faces[each] for each in basics.characters}, self._draw_speakers)
        if activity.suggestion and self._stop.client.has_socket_connection:
            in_browser("suggest", activity.suggestion.text, activity.suggestion.privacy.encode())
            activity.suggestion = None

    def _restore_lock(self, event: GenericEventArguments) -> None:
        self._view.privacy = Privacy.decode(event.args)
        self.show()

    def _lock_label(self) -> str:
        privacy, characters = self._view.privacy, self._view.basics.characters
        names = [name for member_id, name in characters.items() if member_id in privacy.ids]
        if len(names) < len(privacy.ids):
            names.append(audiences.GONE_NAME)
        return f"{'Whispering to' if privacy.whisper_to else 'Hiding from'} {listed(names)}" if names else ""

    def _draw_extras(self) -> None:
        activity = self._view.activity
        if self._view.privacy.is_unknown:
            hint(audiences.WHY_UNKNOWN)
            button(
                "Choose who hears it", partial(audiences.of_next_message, self._view), "lock", "small secret"
            )
        if label := self._lock_label():
            unlock = partial(self._view.lock, Privacy())
            button(label, unlock, "close", "small secret", title="Speak openly again")
        for attached in activity.attachments:
            rest = tuple(each for each in activity.attachments if each is not attached)
            detach = partial(setattr, activity, "attachments", rest)
            button(attached.name, detach, "close", "small", title="Remove")

    def _draw_speakers(self, faces: dict[str, Face]) -> None:
        for member_id, face in faces.items() if len(faces) > 1 else ():
            with forms.submit(f"Let {face.name} speak", "icon", member_id):
                face.draw("tiny")

    async def _send(self, values: forms.Values) -> None:
        view, typed = self._view, values.text("text")
        if view.activity.writing:
            return toast(STILL_WRITING)
        # The two differ only while news of a change is on its way, and then a lock wins.
        privacy = view.privacy if view.privacy.ids else Privacy.decode(values.text("audience"))
        if privacy.is_unknown:
            raise InvalidInput(audiences.CHOOSE_FIRST)
        await asyncio.to_thread(audiences.check_still_here, view, privacy)
        if not values.pressed and (typed or view.activity.attachments):
            return await self._post(typed, privacy)
        view.go_to_latest()
        if values.pressed:
            return turns.let_speak(view, values.pressed, privacy)
        return await asyncio.to_thread(turns.let_next_speak, view, privacy)

    async def _post(self, typed: str, privacy: Privacy) -> None:
        view, activity = self._view, self._view.activity
        outdated = [note for note in activity.notes if note.kind in ("saved", "notice")]
        sent = await asyncio.to_thread(
            view.chat.send,
            typed,
            hidden_from=privacy.hidden_from,
            whisper_to=privacy.whisper_to,
            attachments=activity.attachments,
        )
        in_browser("sent", typed)
        activity.dismiss(*outdated)
        if sent.notice:
            activity.add_note(Note(sent.notice, "notice"))
        if sent.message is None:
            return
        activity.attachments = ()
        view.go_to_latest()
        activity.touch()
        if not sent.message.audience.off_record:
            await asyncio.to_thread(turns.answer, view, sent.message, privacy)

    async def _attach(self, paths: list[Path]) -> None:
        attached = await uploads.consume(paths, lambda: tuple(map(attachment, paths)))
        self._view.activity.attachments += attached
        if any(each.kind == "image" for each in attached):
            toast(PICTURES_ARE_NOT_KEPT)
