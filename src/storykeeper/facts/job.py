"""Having the helper read the out-of-character remarks that the patterns made nothing of."""

from functools import partial

from storykeeper.facts.saving import save_spotted, setting_of
from storykeeper.facts.spotting import helper as spotter
from storykeeper.facts.spotting.subjects import Setting
from storykeeper.jobs import JobContext, Step, StepControl, costing
from storykeeper.models.helper import Helper
from storykeeper.store import chats, facts, messages
from storykeeper.story.text import estimate_tokens
from storykeeper.story.visibility import may_inform

_MAX_OUTPUT = 2_048  # room for a model that thinks first
_TOKENS = estimate_tokens(spotter.INSTRUCTIONS) + 400


def due(context: JobContext) -> list[Step]:
    with context.database.read() as db:
        numbers = facts.unspotted_numbers(db, context.chat.id)
    if not numbers or (helper := context.helper) is None:
        return []
    return [
        Step(
            "corrections",
            f"{number} {helper.model.name}",
            partial(_read, context, helper, number),
            helper.model.name,
            paid=True,
            cost=costing(1, _TOKENS),
        )
        for number in reversed(numbers)
    ]


def _read(context: JobContext, helper: Helper, number: int, control: StepControl) -> None:
    chat_id = context.chat.id
    with context.database.read() as db:
        message, chat = messages.one(db, chat_id, number), chats.load(db, chat_id)
        before = setting_of(db, chat, number).recent
    # A fact is known to whoever heard its message, so nothing that they missed may shape it.
    setting = Setting(chat, [m for m in before if may_inform(m.audience, message.audience)])
    found = []
    if remarks := [] if message.audience.off_record else spotter.remarks(message.text):
        control.before_paying()
        answer = helper.typed(
            spotter.INSTRUCTIONS, spotter.question(remarks, setting), _MAX_OUTPUT, spotter.HelperAnswer
        )
        found = list(spotter.validated(answer, remarks, setting))
    with context.database.write() as db:
        is_waiting = number in facts.unspotted_numbers(db, chat_id)
        if is_waiting and messages.one(db, chat_id, number).text == message.text:
            save_spotted(db, message, found, messages.stored_at(db, chat_id, number))
            facts.set_unspotted(db, chat_id, number, False)
