"""What is wrong with a chat's scenes, and with the decisions on who knows what."""

from collections.abc import Iterator, Sequence

from storykeeper.errors import Error
from storykeeper.jobs import JobContext, Problem
from storykeeper.scenes import auto_visibility, ends, participants
from storykeeper.store import decisions
from storykeeper.story.ranges import holds, spelled

BY_WHO_SPOKE = (
    "With no helper model, a scene is remembered by those who spoke in it or are plainly shown to be there. "
    "Its audience can be changed."
)


def problems(context: JobContext) -> Iterator[Problem]:
    """Yield guessed knowledge, a broken decision model, unread history and unknown participants."""
    chat, chronicle = context.chat, context.loaded.chronicle
    guessed = ", ".join(member.name for member in chat.members if not member.knowledge_confirmed)
    if guessed and not chat.has_game_master:
        text = f"Taken to know the story only from their first line: {guessed}. Confirm or change that in the cast."
        yield Problem("unconfirmed knowledge", text, False)
    if trouble := _decision_trouble(context):
        yield Problem("decisions", trouble, False)
    if imported := [span for span in ends.unread(chronicle) if span[1] <= chronicle.chat.imported_through]:
        text = f"Imported history ({spelled(imported[0][0], imported[-1][1])}) has not been prepared."
        yield Problem("gap", text, True)
    decided = chronicle.layout.with_audience, chronicle.layout.disabled
    undecided = tuple(
        place + 1
        for place, end in enumerate(chronicle.ends if participants.is_needed(chat) else ())
        if chronicle.answered[place] and end.present is None
        if not any(holds(ranges, chronicle.scenes[place]) for ranges in decided)
    )
    if undecided:
        text = f"The helper could not tell who was in {listed(undecided)}. Only those who spoke remember it."
        yield Problem("participants", f"{text} Check the audience.", False, undecided)


def goes_by_who_spoke(context: JobContext) -> bool:
    """Whether the user should hear `BY_WHO_SPOKE`, which is no problem but is said once."""
    unasked = any(end.asked_about is None for end in context.loaded.chronicle.ends)
    return (
        unasked and participants.is_needed(context.chat) and not context.models.has_helper(context.settings)
    )


def listed(numbers: Sequence[int]) -> str:
    """Name some scenes by their numbers."""
    shown = ", ".join(map(str, numbers[:8])) + (f" and {len(numbers) - 8:,} more" if len(numbers) > 8 else "")
    return f"scenes {shown}" if len(numbers) > 1 else f"scene {shown}"


def _decision_trouble(context: JobContext) -> str | None:
    """A model that could not answer when it was last asked, or that cannot be asked at all."""
    chat, name = context.chat, context.settings.decision_model
    if not (name or chat.hides_automatically):
        return None
    if not (name or context.models.has_helper(context.settings)):
        return auto_visibility.NO_MODEL
    try:
        model = context.models.decider(name).name if name else context.helper and context.helper.model.name
    except Error as error:
        return f"Decisions cannot be made now. {error}"
    with context.database.read() as db:
        latest = decisions.newest(db, chat.id, 1)
    return next((each.fallback for each in latest if each.model == model and each.is_unanswered), None)
