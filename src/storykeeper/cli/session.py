"""The state of the terminal chat: taking turns, and streaming replies to the screen."""

from collections.abc import Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from storykeeper.cli.output import console, say, warn
from storykeeper.cli.views import heading, show_messages, show_questions
from storykeeper.errors import NotFound
from storykeeper.story.commands import is_for_storykeeper, whole_command

if TYPE_CHECKING:
    from storykeeper import Attachment, Chat, Message, Reply

_ENDINGS = {
    "cut_off": "The reply reached max_reply. /continue goes on with it.",
    "refused": "The provider stopped this reply.",
    "interrupted": "Stopped. What had arrived is kept.",
}


class Session:
    def __init__(self, chat: "Chat") -> None:
        self.chat = chat
        self.prefill = ""  # text to put in the input line, for the user to change
        self.attachments: list[Attachment] = []  # for the next message
        self.status = ""
        self.health_warning = ""  # shown beside the input line for as long as memory has a problem
        self._shown: set[str] = set()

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

    def send(self, text: str) -> None:
        """Send a turn or a command, and show what comes of it."""
        attached = [] if is_for_storykeeper(text) else self.attachments  # no model sees a command
        with console().status("", spinner="simpleDots"):
            if text.startswith("//") and not whole_command(text[1:]):
                message: Message | None = self.chat.say(text[1:], attachments=attached)
            else:
                sent = self.chat.send(text, attachments=attached)
                message = sent.message
        if message is None:
            say(sent.notice, "magenta")
            return
        attached.clear()
        if away := sorted(self.chat.cast.get(each).name for each in message.audience.hidden_from):
            say(f"#{message.number} is hidden from {', '.join(away)}. (/unhide {message.number})", "dim")
        self.show_confirmations()
        if not message.audience.off_record:
            self.take_turns(asked=False)

    def take_turns(self, *, asked: bool) -> None:
        for reader in self.chat.cast.next_replies(asked=asked):
            with console().status("", spinner="simpleDots"):  # a decision model may be asked first
                reply = self.chat.reply(reader)
            if not self.stream(self.chat.cast.get(reader).name if reader else "The cast", reply):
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
        self._warn_once(report.fallbacks)
        self.check_health()
        self.show_confirmations()
        say()
        return report.ending != "interrupted"

    def show_confirmations(self) -> None:
        """Confirm what was saved, by the patterns just now or by the helper since, and ask each question once."""
        for confirmation in self.chat.facts.confirmations():
            say(confirmation.text, "magenta", end=" ")
            say("(/undo)", "dim")
        new = [q for q in self.chat.facts.questions() if q.text not in self._shown and q.kind != "approval"]
        self._shown |= {question.text for question in new}
        show_questions(new[-2:])

    def check_health(self) -> None:
        if news := self.chat.upkeep.announcement():
            warn(f"{news} (/health, /fix)")
        self.health_warning = "memory needs attention: /health" if self.chat.upkeep.needs_attention else ""

    def _warn_once(self, notes: Iterable[str]) -> None:
        for note in notes:
            if note not in self._shown:
                self._shown.add(note)
                warn(note)
