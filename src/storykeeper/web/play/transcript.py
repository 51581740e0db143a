"""The messages on screen: a window that slides over the chat, and the reply that is being written."""

import time
from functools import partial

from nicegui import ui

from storykeeper.web.kit.actions import button, doing
from storykeeper.web.kit.elements import Region, box, empty, line, retire, text
from storykeeper.web.kit.faces import Face
from storykeeper.web.kit.prose import prose, rendered
from storykeeper.web.play import presence
from storykeeper.web.play.activity import ReplyInProgress
from storykeeper.web.play.message import draw_message
from storykeeper.web.play.rows import Divider, Gap, MessageRow, StartMark, TranscriptPage, TranscriptRow
from storykeeper.web.play.view import MOST_SHOWN, PAGE, View

_THOUGHT_SHOWN = 240  # characters
_SLOW = 5  # seconds with nothing new, after which the wait is shown


class TranscriptView:
    def __init__(self, view: View) -> None:
        self._view = view
        self._drawn: dict[TranscriptRow | ReplyInProgress, ui.element] = {}
        self._writing: ReplyInProgress | None = None
        self._written = ("", "")
        self._heard_at = 0.0  # when the model last sent any of the text
        self._drawn_for: str | None = None  # whom the story was viewed as
        with box("scroller", role="region", aria_label="Messages", tabindex=0), box("pages"):
            self._top = Region(box("edge"))
            self._list = box("messages")
            self._bottom = Region(box("edge"))
        with box("edge"):
            button("Back to the latest", view.go_to_latest, "arrow_downward", "icon to-latest")

    def show(self, page: TranscriptPage, writing: ReplyInProgress | None) -> None:
        """Only what has changed is drawn, so that neither the scroll position nor a selection is lost."""
        self._writing, self._drawn_for = writing, page.viewer.id if page.viewer else None
        wanted: list[TranscriptRow | ReplyInProgress] = list(page.rows)
        if writing and (replaced := writing.request.numbers):
            shown = (
                writing if isinstance(r, MessageRow) and r.message.number in replaced else r for r in wanted
            )
            wanted = list(dict.fromkeys(shown))
        elif writing and not page.has_later:
            wanted.append(writing)
        retire(*map(self._drawn.pop, self._drawn.keys() - set(wanted)))
        for place, row in enumerate(wanted):
            if row not in self._drawn:
                with self._list:
                    self._drawn[row] = self._draw(row).move(target_index=place)
        is_folded = any(isinstance(row, Gap) and row.can_unfold for row in page.rows)
        self._top.show(
            (page.has_earlier, page.numbers[:1], bool(wanted), is_folded),
            lambda _: self._draw_top(page, is_folded, bool(wanted)),
        )
        self._bottom.show((page.has_later, page.before), lambda _: self._draw_bottom(page))
        if not page.has_later and self._view.before == page.before:
            self._view.before = None  # so that new messages appear
        self.show_writing()

    def clear_for_new_reader(self) -> None:
        """Take down what was drawn for someone else, since reading the story as a character takes a while."""
        if self._view.reader not in (None, self._drawn_for):
            retire(*self._drawn.values())
            self._drawn.clear()

    def show_writing(self) -> None:
        writing = self._writing
        if not (writing and writing in self._drawn):
            return
        now = time.monotonic()
        if reply := writing.reply:
            written = reply.text, reply.reasoning[-_THOUGHT_SHOWN:]
            if written[0] != self._written[0]:
                self._heard_at = now
                self._words.props["innerHTML"] = rendered(f"{writing.request.so_far} {written[0]}".strip())
                self._thinking.set_visibility(not written[0])
            self._written = written
            self._thought.set_text(written[1])
        waited = int(now - self._heard_at)
        self._wait.set_text(_waiting(waited, has_begun=bool(self._written[0])) if waited >= _SLOW else "")

    def _draw(self, row: TranscriptRow | ReplyInProgress) -> ui.element:
        view = self._view
        match row:
            case MessageRow():
                return draw_message(view, row)
            case ReplyInProgress():
                return self._draw_writing(row)
            case presence.PresenceNote():
                return presence.draw(view, row.decision)
            case Divider():
                with box("divider") as element:
                    if row.scene:
                        button(row.title, partial(view.open, "scenes", scenes=[row.scene]), style="quiet")
                    else:
                        text(row.title)
            case StartMark():
                with box("start-mark", data_icon="vertical_align_bottom") as element:
                    line(row.words)
                    button(
                        "Lift", doing(partial(view.chat.window.lift, reader=row.reader)), style="quiet small"
                    )
            case Gap():
                with box("gap", data_icon="unfold_more" if row.can_unfold else "visibility_off") as element:
                    line(row.words)
                    if row.can_unfold:
                        button("Show", partial(view.change, unfolded=True), style="quiet small")
        return element

    def _draw_writing(self, writing: ReplyInProgress) -> ui.element:
        face = self._view.basics.faces.get(writing.request.speaker_id, Face("The cast"))
        role = "user" if writing.request.draft_for else "character"
        self._written, self._heard_at = ("", ""), writing.started
        with box(f"message writing by-{role}", "article", style=face.style, aria_busy="true") as element:
            face.draw()
            with box("message-head", "header"):
                text(face.name, "speaker", dir="auto")
            self._words = prose(rendered(writing.request.so_far))
            with box("thinking", role="status") as self._thinking:
                text("Thinking", "pulse")
                self._thought = line("", "hint")
            self._wait = text("", "hint", "p", role="timer")
        return element

    def _draw_top(self, page: TranscriptPage, is_folded: bool, has_rows: bool) -> None:
        if page.has_earlier:
            count = min(len(page.numbers) + PAGE, MOST_SHOWN)
            dropped = page.numbers[count - PAGE :]
            earlier = partial(self._view.change, count=count, before=dropped[0] if dropped else page.before)
            # Folded messages take no room, so scrolling would page through them all.
            button("Earlier messages", earlier, style="quiet", data_on_sight=not is_folded)
        elif not has_rows:
            empty("edit", "A blank page. Write the first line, or send nothing to let a character begin.")

    def _draw_bottom(self, page: TranscriptPage) -> None:
        if page.has_later:
            count, before = min(self._view.count + PAGE, MOST_SHOWN), (page.before or 0) + PAGE
            later = partial(self._view.change, count=count, before=before)
            button("Later messages", later, style="quiet later", data_on_sight=True)


def _waiting(seconds: int, *, has_begun: bool) -> str:
    minutes, seconds = divmod(seconds, 60)
    length = f"{minutes} min {seconds} s" if minutes else f"{seconds} s"
    return f"Nothing more for {length}" if has_begun else f"{length} so far"
