"""Guessing at the work that the planned steps will give rise to, for an estimate that hides nothing."""

from collections import defaultdict
from collections.abc import Sequence

from storykeeper.jobs import JobContext, Step
from storykeeper.models.helper import Helper
from storykeeper.scenes.forecast import ExpectedScene, expected_scenes, guessed_step
from storykeeper.story.chronicle import Chronicle
from storykeeper.story.visibility import Reader
from storykeeper.summaries import completeness, stretches
from storykeeper.summaries.catalog import merges_itself
from storykeeper.summaries.job import SummaryPlanner, scheduled
from storykeeper.summaries.merging import FAN_IN
from storykeeper.summaries.writing import INSTRUCTION_TOKENS, TOKENS_A_SUMMARY

_STATE_INSTRUCTION, _LEAD_IN = 600, 330  # tokens in a recap's request
_MOST_FOLDED = 7  # summaries in one request, as for a full week
_FAN_IN_OF_A_GROUP = 3  # parts that are retold together, where audiences take turns


def later_steps(context: JobContext, planned: Sequence[Step]) -> list[Step]:
    """Return the recaps, weeks and merges that would follow these steps. They are counted, never run."""
    if not merges_itself(context.chat) or (helper := context.helper) is None:
        return []
    chronicle, scenes = context.loaded.chronicle, expected_scenes(context, planned)
    recaps = [size for scene in scenes for size in recap_requests(scene, stretches.most_tokens(helper))]
    stored = {*chronicle.recaps, *(each.span for each in chronicle.summaries)}
    new = [step for step in planned if step.job == "summaries" and step.span not in stored]
    parts = len(recaps) + sum(step.cost()[0] for step in new)
    # State will take much of the summaries' share.
    excess = max(0, parts - context.share_room(context.loaded).most_summaries // 2 // TOKENS_A_SUMMARY)
    fan_in = _FAN_IN_OF_A_GROUP if has_several_audiences(chronicle, scenes) else FAN_IN
    merges = excess // (fan_in - 1)  # each makes one part of several
    tokens = sum(recaps) + merges * (fan_in * TOKENS_A_SUMMARY + INSTRUCTION_TOKENS)
    guessed = guessed_step("summaries", helper.model.name, len(recaps) + merges, tokens)
    return [guessed, *_folds_above(context, planned, helper)]


def recap_requests(scene: ExpectedScene, most_tokens: int) -> list[int]:
    """Return the tokens of each request for a scene's recap. Each audience has its own."""
    by_audience = defaultdict[bytes, list[int]](list)
    for audience, size in zip(scene.seen.T, scene.sizes.tolist(), strict=True):
        if audience.any():
            by_audience[audience.tobytes()].append(size)
    told = [sum(own[cut]) for own in by_audience.values() for cut in stretches.evenly(own, most_tokens)]
    told += [0] * scene.exits  # which divide the same messages among more requests
    around = INSTRUCTION_TOKENS + _STATE_INSTRUCTION + TOKENS_A_SUMMARY
    lead_ins = _LEAD_IN * (len(by_audience) - 1 + scene.exits) // max(len(told), 1)
    return [size + around + lead_ins + stretches.entry_tokens(size) for size in told]


def has_several_audiences(chronicle: Chronicle, expected: Sequence[ExpectedScene]) -> bool:
    """Whether the characters remember different messages, or may turn out to."""
    end = chronicle.transcript.position(chronicle.open_from) if chronicle.chat.has_scenes else None
    own = (chronicle.memorable_to(Reader((member.id,)))[:end] for member in chronicle.chat.characters)
    views = {each.tobytes() for each in own if each.any()}
    return len(views) > 1 or any(scene.exits or (scene.seen != scene.seen[0]).any() for scene in expected)


def _folds_above(context: JobContext, planned: Sequence[Step], helper: Helper) -> list[Step]:
    """The weeks and merges that are written, or written again, once the planned summaries inside them are."""
    spans = {step.span for step in planned if step.job in ("participants", "summaries") and step.paid}
    if not spans:
        return []
    catalog = SummaryPlanner(context, scheduled(context)).catalog
    due = {each for each in completeness.unfinished(catalog) if each.record.span in spans}
    insides = (catalog.inside(fold) for fold in catalog.own if fold.record.is_upkept)
    sizes = (min(len(each), _MOST_FOLDED) * TOKENS_A_SUMMARY for each in insides if not due.isdisjoint(each))
    return [guessed_step("summaries", helper.model.name, 1, size + INSTRUCTION_TOKENS) for size in sizes]
