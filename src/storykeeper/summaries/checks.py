"""Whether a helper's answer is a summary at all."""

import re
import zlib

from storykeeper.story.words import terms

_REFUSAL = re.compile(
    r"""\W*(?:(?:i[’']?m|i\ am)\ (?:so\ |very\ |really\ )?(?:sorry|afraid|unable|not\ able|not\ comfortable)
    |i\ (?:apologi[sz]e|can[’']?t|cannot|won[’']?t|will\ not|must\ decline|refuse|do\ not\ feel|don[’']?t\ feel)
    |i[’']?m\ not\ going\ to|i\ (?:need|have)\ to\ decline|i[’']?d\ rather\ not|(?:my\ )?apologies,
    |sorry,|unfortunately,?\ i\b|as\ an\ (?:ai|language\ model)|this\ (?:request|content)\ (?:violates|is\ against)
    |please\ (?:provide|share|paste)
    |извините|к\ сожалению,\ я|я\ не\ могу|抱歉|对不起|我无法|申し訳|माफ़?\ (?:कीजिए|करें)|मुझे\ खेद)""",
    re.IGNORECASE | re.VERBOSE,
)
# In the present tense, about the task, and before any quotation, so a character's "I could not" is not one.
_DECLINES_THE_TASK = re.compile(
    r"""[^"“]{0,300}?\bI(?:[’']m|[’']d|\ am|\ will|\ would)?\ (?:not|can[’']?t|cannot|won[’']?t|unable|rather\ not)
    \ (?:\w+\ ){0,4}(?:summari[sz]|recap|writ|produc|provid|generat|depict|assist|help\ with)""",
    re.VERBOSE,
)
_LEAST_FROM_THE_SOURCE = 0.25  # real summaries take half their words or more from what they summarise
_LOOPING = 0.15  # prose compresses to about half


def fault(answer: str, source: str, instructions: str) -> str | None:
    """What is wrong with an answer, in words that follow the helper's name."""
    if _REFUSAL.match(answer) or declines_the_task(answer):
        return "refused to write a summary. Try another"
    given = set(terms(source))
    own = set(terms(answer)) - (set(terms(instructions)) - given)
    # A few short messages give a summary few words to share.
    if len(own & given) < max(1, _LEAST_FROM_THE_SOURCE * min(len(own), len(given))):
        return "wrote something that is not about the story, or not in its language"
    if _compressed(answer) < min(_LOOPING, _compressed(source) / 2):
        return "only repeated itself"
    return None


def declines_the_task(answer: str) -> bool:
    return bool(_DECLINES_THE_TASK.match(answer))


def _compressed(text: str) -> float:
    data = text.encode()
    return len(zlib.compress(data)) / max(len(data), 1)
