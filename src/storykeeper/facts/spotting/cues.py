"""Signs that unmarked English or Hindi text is the user's own voice, and not their character's."""

import re

# Not \b, which Python places inside a Hindi word, at its vowel signs.
_LETTER = r"[\w\u0900-\u0963]"


def any_of(phrases: str) -> str:
    """A pattern for any phrase of a comma-separated list. Each is a pattern whose groups capture nothing."""
    either = re.sub(r"(?<!\\)\((?!\?)", "(?:", "|".join(" ".join(phrases.split()).strip(",").split(", ")))
    # Hindi is typed with or without the dot under a letter, and with either nasal sign.
    return "(?:{})".format(re.sub("[ँं]", "[ँं]", either).replace("़", "़?"))


def cue(phrases: str) -> re.Pattern[str]:
    """A pattern that finds any phrase of a list, as whole words."""
    return re.compile(rf"(?<!{_LETTER}){any_of(phrases)}(?!{_LETTER})", re.IGNORECASE)


OF_THE_WRITING = cue(r"""
    you (keep|kept) (say|writ|call|forgett|describ)ing, you (wrote|got \w+ (\w+ ){0,2}wrong), retcon\w*,
    canon\w*, correction, (his|her|the|my) (persona|backstory|lorebook|character sheet|card (says|has it)),
    my (character|char|oc), (story|rp) (is set|takes place), (this|the|our) (setting|rp|au), worldbuilding,
    lore(?=[,:]), (pls|please) fix, redo that, ग़लत लिखा, सुधार, मेर[ाे] किरदार
""")
CHATTY = cue(r"""
    btw, fyi, pls, plz, lol, lmao, by the way, (no|um+) wait, wait no, scratch that, you (said|forgot|keep),
    (this|the) story, ^(um+|nope), supposed to be, wtf, iirc, my bad, mixed (\w+ )?up, changed my mind,
    (got|had|typed) it wrong
""")
CRAFT = cue(r"""
    replies, responses, (your|the) (posts|messages), (each|every|per) (reply|response|message|post),
    paragraphs?, (past|present) tense, (first|second|third|1st|2nd|3rd)[ -]person, pov, dialog(ue)?,
    narrat(ion|ing), prose, emojis?, asterisks, italics, markdown, formatting, em[ -]?dash\w*, spelling,
    metaphors, metric, \d+ words, (that|the) (word|phrase), (speak|talk|writ|act)\w* for (me|my),
    my (character'?s )?actions, \w+'s lines, जवाब\S*, संवाद\S*, वर्णन, इमोजी, भूतकाल
""")
PLAYER = cue("i, i'?m, i've, i'd, me, my(?! (character|char|oc|persona)), us, we, you, मैं, मुझे")
