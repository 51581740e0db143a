"""One sitting at the terminal chat: taking turns, and streaming replies to the screen."""

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from storykeeper.cli.output import console, say, warn
from storykeeper.cli.views import heading, show_messages, show_questions
from storykeeper.errors import NotFound

if TYPE_CHECKING:
    from storykeeper import Attachment, Chat, Message, Reply

_FACT_COMMANDS = ("/remember ", "/correct ", "/prefer ", "/forget ")
_ENDINGS = {
    "cut_off": "The reply reached max_reply. /continue goes on with it.",
    "refused": "The provider stopped this reply.",
    "interrupted": "Stopped. What had arrived is kept.",
}


class Session:
    def __init__(self, chat: "Chat") -> None:
        self.chat = chat
        self.offered = ""  # text to put in the input line, for the user to change
        self.attachments: list[Attachment] = []  # for the next message
        self.status = ""
        self.marker = ""  # shown beside the input line for as long as memory has a problem
        self._told: set[str] = set()

    def introduce(self) -> None:
        say(self.chat.title, "bold", end=" ")
        say(
            "· /help lists commands · Alt+Enter for a new line · Ctrl+C stops a reply · Ctrl+D leaves\n",
            "dim",
        )
        show_messages(self.chat, self.chat.messages(limit=6))
        self.check_health()

    @property
    def last(self) -> "Message":
        for message in self.chat.messages(limit=1):
            return message
        raise NotFound("This chat has no messages yet.")

    @property
    def last_in_the_story(self) -> "Message":
        on_record = [message for message in self.chat.messages(limit=50) if not message.audience.off_record]
        return on_record[-1] if on_record else self.last

    def speak(self, text: str, whisper_to: list[str] | None = None) -> None:
        user = self.chat.cast.user
        with console().status("", spinner="simpleDots"):
            attached = [] if text.startswith(_FACT_COMMANDS) else self.attachments  # no model sees those
            message = self.chat.say(text, whisper_to=whisper_to, attachments=attached)
        attached.clear()
        if away := sorted(self.chat.cast.get(each).name for each in message.audience.hidden_from):
            say(f"#{message.number} is hidden from {', '.join(away)}. (/unhide {message.number})", "dim")
        self.tell_news()
        if message.audience.off_record:
            return
        settings = self.chat.settings
        if whisper_to:  # answered in a whisper too
            for name in whisper_to:
                self.stream(
                    self.chat.cast.get(name).name, self.chat.reply(name, whisper_to=[user.id, *whisper_to])
                )
        elif settings.group_replies == "merged" or settings.turn_order != "picked":
            self.take_turns()

    def take_turns(self) -> None:
        speakers = self.chat.cast.up_next()
        if self.chat.settings.group_replies == "merged" or not speakers:
            self.stream("The cast", self.chat.reply())
            return
        for member in speakers:
            with console().status("", spinner="simpleDots"):  # a decision model may be asked first
                reply = self.chat.reply(member.id)
            if not self.stream(member.name, reply):
                break

    def stream(self, speaker: str, reply: "Reply") -> bool:
        """Show a reply as it comes, and say whether the user let it finish."""
        say()
        heading(speaker)
        try:
            with suppress(KeyboardInterrupt), reply:
                with console().status("", spinner="simpleDots"):
                    first = next(reply, "")
                say(first.lstrip(), end="")
                for piece in reply:
                    say(piece, end="")
        finally:
            say()
        report = reply.report
        if reply.message:
            recalled = ", ".join(
                f"#{number}" for number in list(dict.fromkeys(q.number for q in report.recalled))[:5]
            )
            say(f"#{reply.message.number}{f' · remembered {recalled}' if recalled else ''}", "dim")
        if report.ending in _ENDINGS:
            warn(_ENDINGS[report.ending])
        self._tell_once(report.fallbacks)
        self.check_health()
        self.tell_news()
        say()
        return report.ending != "interrupted"

    def tell_news(self) -> None:
        """Confirm what was saved, by the patterns just now or by the helper since, and ask each question once."""
        for confirmation in self.chat.facts.confirmations():
            say(confirmation.text, "magenta", end=" ")
            say("(/undo)", "dim")
        new = [q for q in self.chat.facts.questions() if q.text not in self._told and q.kind != "approval"]
        self._told |= {question.text for question in new}
        show_questions(new[-2:])

    def check_health(self) -> None:
        if news := self.chat.upkeep.announcement():
            warn(f"{news} (/health, /fix)")
        self.marker = "memory needs attention: /health" if self.chat.upkeep.needs_attention else ""

    def _tell_once(self, notes: Iterable[str]) -> None:
        for note in notes:
            if note not in self._told:
                self._told.add(note)
                warn(note)
