"""Asking for replies."""

from functools import partial

from storykeeper import Message
from storykeeper.web.play.sitting import Cue, Note, Privacy
from storykeeper.web.play.view import View


def _play(view: View, *cues: Cue) -> None:
    if view.basics.has_model:
        view.sitting.play(cues)
    else:
        view.sitting.tell(Note("Nobody can reply until a model is connected.", "no model"))


def _cue(view: View, member_id: str | None, privacy: Privacy) -> Cue:
    """What is said in private is answered in private."""
    hearers = privacy.whisper_to and (view.basics.user.id, *privacy.whisper_to)
    hidden_from = [each for each in privacy.hidden_from or () if each != member_id]
    return Cue(
        member_id or "", partial(view.chat.reply, member_id, hidden_from=hidden_from, whisper_to=hearers)
    )


def let_speak(view: View, member_id: str) -> None:
    view.go_to_latest()
    _play(view, _cue(view, member_id, view.sitting.privacy))


def take_turns(view: View, *, asked: bool) -> None:
    """Whoever is next replies. Where the user picks each speaker, nobody does unless `asked`."""
    settings, privacy, characters = view.basics.settings, view.sitting.privacy, view.basics.characters
    is_merged = settings.group_replies == "merged"
    speakers: list[str | None]
    if privacy.whisper_to:
        speakers = list(privacy.whisper_to)
    elif settings.turn_order == "picked" and len(characters) > 1 and not is_merged and not asked:
        speakers = []
    elif is_merged and not privacy.hidden_from:
        speakers = [None]
    else:
        speakers = [member.id for member in view.chat.cast.up_next()] or [None]
    _play(view, *(_cue(view, each, privacy) for each in speakers))


def write_again(view: View, message: Message) -> None:
    _play(view, Cue(message.speaker_id, partial(view.chat.regenerate, message.number), message.number))


def go_on(view: View, message: Message) -> None:
    _play(
        view,
        Cue(
            message.speaker_id,
            partial(view.chat.continue_reply, message.number),
            message.number,
            message.text,
        ),
    )


def write_for_user(view: View) -> None:
    view.go_to_latest()
    _play(view, Cue(view.basics.user.id, view.chat.draft, is_draft=True))
