"""Whether a helper's answer is a summary at all."""

import re
import zlib

from storykeeper.summaries import grounding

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
_LOOPING = 0.15  # prose compresses to about half


def fault(answer: str, source: str, neutral: str = "", earlier: str = "") -> str | None:
    """Return what is wrong with an answer, in words that follow the helper's name.

    `source` is what it was to summarise, and `earlier` the rest of the story that it was shown. `neutral` has the
    words that any answer may use: those of the instructions, and the speakers' names.
    """
    if is_a_refusal(answer):
        return "refused to write a summary. Try another"
    if strays := grounding.fault(answer, source, neutral, earlier):
        return strays
    if _compressed(answer) < min(_LOOPING, _compressed(source) / 2):
        return "only repeated itself"
    return None


def is_a_refusal(answer: str) -> bool:
    """Whether an answer opens by turning the request down."""
    return bool(_REFUSAL.match(answer)) or declines_the_task(answer)


def declines_the_task(answer: str) -> bool:
    return bool(_DECLINES_THE_TASK.match(answer))


def _compressed(text: str) -> float:
    data = text.encode()
    return len(zlib.compress(data)) / max(len(data), 1)
