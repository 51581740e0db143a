"""What Marinara adds to a chat file: secrets, start marks and who knows what."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from storykeeper.story.messages import Audience
from storykeeper.transfer.formats.chat_lines import AdvancedMemory, ChatLine, CommandActivity, SwipeInfo
from storykeeper.transfer.formats.foreign_memory import hidden_by_summaries
from storykeeper.transfer.formats.roster import Roster

_PRIVATE_COMMANDS = ("whisper", "notes", "memory")

Numbered = Sequence[tuple[int, ChatLine]]


def with_summarised_archived(lines: Sequence[ChatLine], metadata: dict[str, Any]) -> list[ChatLine]:
    """Marinara has one flag for a turn that is kept from the model and for one that a summary replaced."""
    hidden = {
        str(line.unknown.get("marinara_message_id")): place
        for place, line in enumerate(lines)
        if line.extra.hidden_from_ai
    }
    result = list(lines)
    for place in (hidden[each] for each in hidden_by_summaries(metadata, hidden)):
        extra = lines[place].extra.model_copy(update={"hidden_from_ai": False})
        result[place] = lines[place].model_copy(update={"extra": extra, "is_system": True})
    return result


def audience(line: ChatLine, roster: Roster) -> Audience:
    return Audience(roster.all_known(line.extra.hidden_from_ids), off_record=line.extra.hidden_from_ai)


def _private(line: ChatLine | SwipeInfo) -> list[CommandActivity]:
    return [each for each in line.extra.roleplay_command_activity if each.command.type in _PRIVATE_COMMANDS]


def private_commands(line: ChatLine) -> list[str]:
    """As they were written inside any of a line's swipes."""
    holders: list[ChatLine | SwipeInfo] = [line, *line.extra.marinara_swipes, *filter(None, line.swipe_info)]
    return list(dict.fromkeys(each.raw for holder in holders for each in _private(holder) if each.raw))


def without_secrets(text: str, commands: Sequence[str]) -> str:
    for command in commands:
        if command in text:
            text = text.replace(command, "").strip()
    return text


def secrets(line: ChatLine, roster: Roster) -> Iterator[tuple[str, Audience]]:
    """A turn's whispers and private notes. Each needs a message of its own, to have its own audience."""
    for activity in _private(line):
        text = activity.command.text or activity.command.content
        if text and not activity.deleted and not activity.error:
            yield text, replace(audience(line, roster), whisper_to=_recipients(activity, roster))


def _recipients(activity: CommandActivity, roster: Roster) -> frozenset[str]:
    recipient, name = activity.whisper_recipient, activity.command.character
    if recipient.kind == "persona":
        return frozenset([roster.user_id])
    if activity.command.type == "whisper" and name:
        return frozenset([roster.add("character", name, recipient.id)])
    return roster.all_known([recipient.id])


def start_mark(lines: Numbered) -> int | None:
    return max((number for number, line in lines if line.extra.is_conversation_start), default=None)


def apply_to_cast(roster: Roster, memory: AdvancedMemory, lines: Numbered) -> None:
    """Give members the knowledge ranges and personal start marks that the file records."""
    numbers = {str(line.unknown.get("marinara_message_id", "")): number for number, line in lines}
    members = roster.members
    for file_id, message_id in memory.knowledge_starts.items():
        start = 1 if message_id is None else numbers.get(message_id)
        if start and (member_id := roster.known(file_id)):
            members[member_id] = replace(members[member_id], knows_from=start, knowledge_confirmed=True)
    for number, line in lines:
        for member_id in roster.all_known(line.extra.conversation_start_for_character_ids):
            members[member_id] = replace(members[member_id], start_mark=number)
