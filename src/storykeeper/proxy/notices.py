"""What a player who only sees their front end has to be told, in a line at the end of a reply."""

from collections.abc import Sequence
from dataclasses import dataclass

from storykeeper.engine import Engine
from storykeeper.facts import correcting, editing
from storykeeper.facts.saving import Ledger
from storykeeper.recall.advice import NOT_IN_ENGLISH, needs_another_model
from storykeeper.story.chats import ChatInfo
from storykeeper.story.link import Link, Trouble
from storykeeper.upkeep.health import problems

_QUESTIONS_AT_ONCE = 2
_LANGUAGE = "language"
_IN_THE_APP = "Open the story in Storykeeper's web app"
# The problems of upkeep that leave a prompt short of memory.
_REMEDIES = {
    "failure": f"{_IN_THE_APP} to see to it.",
    "stopped": "",
    "gap": f"{_IN_THE_APP} and press Prepare.",
    "crowded": "",
}


@dataclass(frozen=True, slots=True)
class StandingNotice:
    """Something that is said once, and again only if it has been over in between."""

    key: str
    text: str


def of_trouble(trouble: Trouble | None, reader_id: str) -> list[StandingNotice]:
    """In a group, one character's card may leave no room while the others' do."""
    if trouble is None:
        return []
    return [
        StandingNotice(
            f"{trouble.kind}/{reader_id}" if trouble.kind == "no room" else trouble.kind, str(trouble)
        )
    ]


def of_upkeep(engine: Engine, chat: ChatInfo, *, failures_only: bool) -> list[StandingNotice]:
    """One notice for each kind of problem that upkeep will not see to by itself."""
    lasting = (
        each for each in problems(engine.runner, chat.id) if each.kind in _REMEDIES and not each.passing
    )
    notices: dict[str, StandingNotice] = {
        each.kind: StandingNotice(each.kind, f"{each.text} {_REMEDIES[each.kind]}")
        for each in lasting
        if each.kind == "failure" or not failures_only
    }
    was_told = chat.link and _LANGUAGE in chat.link.told
    if was_told or (not failures_only and needs_another_model(engine.runner.context(chat.id))):
        notices[_LANGUAGE] = StandingNotice(_LANGUAGE, NOT_IN_ENGLISH)
    return list(notices.values())


def still_told(link: Link, standing: Sequence[StandingNotice], reader_id: str) -> tuple[str, ...]:
    """The keys of what has been said and still holds, as far as this reader's request shows."""
    keys = {each.key for each in standing}
    return tuple(key for key in link.told if key in keys or key.partition("/")[2] not in ("", reader_id))


@dataclass(frozen=True, slots=True)
class FactNews:
    sentences: Sequence[str] = ()
    asked: Sequence[str] = ()
    """The keys of the questions among them."""
    waiting: Sequence[StandingNotice] = ()


def of_facts(engine: Engine, chat_id: str, link: Link) -> FactNews:
    """Confirm what has been saved, and put the newest questions that have not been put."""
    saved = [each.text for each in editing.confirmations(engine.database, chat_id)]
    with engine.database.read() as db:
        ledger = Ledger(db, chat_id)
    questions = correcting.questions(ledger, has_helper=engine.models().has_helper(ledger.chat.settings))
    new = [each for each in questions if each.kind != "approval" and each.id + each.kind not in link.asked]
    new = new[-_QUESTIONS_AT_ONCE:]
    undo = ["To undo, send (/undo)."] if saved else []
    waiting = []
    if any(each.kind == "approval" for each in questions):
        text = (
            f"Corrections in the earlier history hold only once you approve them. {_IN_THE_APP}, under Facts."
        )
        waiting.append(StandingNotice("approval", text))
    return FactNews([*saved, *undo, *(each.text for each in new)], [q.id + q.kind for q in new], waiting)
