"""Choosing who a message is for."""

from collections.abc import Sequence
from functools import partial

from storykeeper import InvalidInput, Message
from storykeeper.web.kit import forms
from storykeeper.web.kit.actions import doing, toast
from storykeeper.web.kit.dialogs import form_dialog
from storykeeper.web.kit.elements import box, fold, hint
from storykeeper.web.kit.words import counted
from storykeeper.web.play.privacy import Privacy
from storykeeper.web.play.view import View

_KINDS = {"everyone": "Everyone", "hide": "Hide from…", "whisper": "Whisper to…"}
_ONLY_YOU = {"nobody": "Only you"}
_QUESTION = "Who can see it?"
_MOST_AT_ONCE = 10_000
_GONE = "gone"  # a choice that shows only while it is ticked; app.js and controls.css know it too
GONE_NAME = "someone who has left"
_NO_LONGER_HERE = "Someone you chose has left this story, so nothing was sent. Choose again who can see it."
WHY_UNKNOWN = (
    "This draft was saved by an earlier version of Storykeeper, or joins drafts for different listeners, "
    "so it may be a secret."
)
CHOOSE_FIRST = f"{WHY_UNKNOWN} Choose who hears it first."


def fields(view: View, privacy: Privacy, more: dict[str, str] | None = None) -> None:
    choices = view.basics.characters | {_GONE: GONE_NAME.capitalize()}
    members = {member.id for member in view.basics.members}
    picked = [each if each in members else _GONE for each in privacy.ids]
    with box("privacy"):
        forms.picks("kind", _QUESTION, _KINDS | (more or {}), [privacy.kind], one=True)
        with box("privacy-names"):
            forms.picks("who", "Characters", choices, picked)
            hint("A whisper is also kept from anyone who joins later. A narrator sees everything.")


def chosen(values: forms.Values) -> Privacy:
    if not (kind := values.text("kind")):
        raise InvalidInput(CHOOSE_FIRST)
    if kind not in ("hide", "whisper"):
        return Privacy(kind)
    if not values.many("who"):
        raise InvalidInput("Pick at least one character.")
    if _GONE in values.many("who"):
        raise InvalidInput(_NO_LONGER_HERE)
    return Privacy(kind, tuple(values.many("who")))


def check_still_here(view: View, privacy: Privacy) -> None:
    """Refuse an audience that names someone who has left: they may have been merged into a listener."""
    if not {member.id for member in view.chat.cast.all()}.issuperset(privacy.ids):
        raise InvalidInput(_NO_LONGER_HERE)


def _between(view: View, first: int, last: int) -> list[Message]:
    if not 0 <= last - first < _MOST_AT_ONCE:
        raise InvalidInput(f"Give a range of up to {_MOST_AT_ONCE:,} messages, the lower number first.")
    found = view.chat.messages(before=last + 1, limit=last - first + 1)
    return [message for message in found if message.number >= first] or [view.chat.message(first)]


def _privacy_of(view: View, message: Message) -> Privacy:
    audience = message.audience
    if audience.off_record:
        return Privacy("nobody")
    if audience.whisper_to is not None:
        return _in_order(view, Privacy("whisper", tuple(audience.whisper_to - audience.hidden_from)))
    return _in_order(
        view, Privacy("hide" if audience.hidden_from else "everyone", tuple(audience.hidden_from))
    )


def _in_order(view: View, privacy: Privacy) -> Privacy:
    """Return a choice as the form would make it, so that two can be compared."""
    return Privacy(privacy.kind, tuple(sorted(set(privacy.ids) - {view.basics.user.id})))


def _spelled(view: View, privacy: Privacy) -> str:
    return (_KINDS | _ONLY_YOU)[privacy.kind].replace("…", f" {view.basics.names(privacy.ids)}")


def of_next_message(view: View) -> None:
    with form_dialog("Your next messages", "Done", chosen, view.lock):
        fields(view, view.privacy)


def of_message(view: View, message: Message) -> None:
    audience, chat, shown = message.audience, view.chat, _privacy_of(view, message)
    edit = forms.Edit({"privacy": shown}, {"privacy": _QUESTION}, partial(_spelled, view))

    def save(values: forms.Values) -> list[Message]:
        privacy = chosen(values)
        stored, typed = _privacy_of(view, chat.message(message.number)), _in_order(view, privacy)
        edit.check(values, {"privacy": stored}, {"privacy": typed})
        before = _between(view, message.number, values.number("last") or message.number)
        is_note = privacy.kind == "nobody"
        # Commands and notes inside a range stay off the record.
        for each in (m for m in before if m.number == message.number or not m.audience.off_record):
            chat.set_audience(
                each.number,
                hidden_from=privacy.hidden_from,
                whisper_to=privacy.whisper_to,
                off_record=is_note,
            )
        return before

    def restore(messages: Sequence[Message]) -> None:
        for each in messages:
            was = each.audience
            chat.set_audience(
                each.number, hidden_from=was.hidden_from, whisper_to=was.whisper_to, off_record=was.off_record
            )

    def offer_undo(before: list[Message]) -> None:
        toast(f"Changed who can see {counted(len(before), 'message')}.", doing(partial(restore, before)))

    with form_dialog(f"Message {message.number}", "Save", save, offer_undo):
        if message.audience_by == "model" and audience.hidden_from:
            hint("A model judged that they were elsewhere. What you choose here is never overruled.")
        fields(view, shown, _ONLY_YOU)
        with fold("Several messages"):
            forms.number("last", "Do the same up to message", min=message.number)
