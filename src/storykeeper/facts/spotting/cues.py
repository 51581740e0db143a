"""English and Hindi signs of what a remark is. They only have to tell the unmistakable; the helper reads the rest."""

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


FILLER = any_of("""
    no+(?=[,.!]| (no|wait|he|she|his|her)\\b), nope, nah, wait, u+m+, u+h+, oh, oops, ok(ay)?, yeah, sorry, wtf, so,
    and, but, also, just, btw, fyi, lol, lmao, actually, remember( that)?, please, pls, tho, though, again,
    after all, by the way, i meant, for (future reference|the record), let'?s (say|make it canon)( that)?,
    अरे( नहीं)?, याद रखना, यार, रुको, असल में, वैसे
""")

# Who is speaking, and whether they are putting something right.
OF_THE_WRITING = cue(r"""
    you (keep|kept) (say|writ|call|forgett|describ)ing, you (wrote|got \w+ (\w+ ){0,2}wrong), retcon\w*,
    canon\w*, correction, (his|her|the|my) (persona|backstory|lorebook|character sheet|card (says|has it)),
    my (character|char|oc), (story|rp) (is set|takes place), (this|the|our) (setting|rp|au), worldbuilding,
    lore(?=[,:]), (pls|please) fix, redo that, ग़लत लिखा, सुधार, मेर[ाे] किरदार
""")
INSISTS = cue(r"""
    ^\W*(no+|nope|nah|wait|u+m+|u+h+), actually, remember, btw, fyi, by the way, scratch that, anymore,
    no longer, (for future|for) reference, reminder, note, (do not|don'?t) forget, changed my mind,
    (had|got) it wrong, (small|one|quick|tiny) (thing|fix|detail), should be, i meant, असल में, दरअसल, याद,
    ^नहीं
""")
CHATTY = cue(r"""
    btw, fyi, pls, plz, lol, lmao, by the way, (no|um+) wait, wait no, scratch that, you (said|forgot|keep),
    (this|the) story, ^(um+|nope), supposed to be, wtf, iirc, my bad, mixed (\w+ )?up, changed my mind,
    (got|had|typed) it wrong
""")
CHANGES = cue(r"now, no longer, any ?more, dyed, cut (his|her), moved, became, these days, अब")

# What is no fact, however it is put.
UNSURE = cue(r"""
    if, imagine, maybe, perhaps, might, wonder\w*, probably, hope, bet, bucks, guess\w*, theory, suspect,
    not sure, idk, think\w*, thought, feel(ing)?, calling it, never said, assumes?, (love|like|hate) (that|how),
    ^\W*(is|are|was|does|did|do|what|why|how|who|where|which), अगर, काश, शायद, लगता, क्या, नहीं (पता|जानत\S+)
""")
NOT_THE_STORY = cue(r"""
    jk, kidding, nvm, never ?mind, irl, real, actual, brb, afk, where i live, my last post, autocorrect, typing,
    \d*d\d+s?, roll(s|ed)?, dice, nat, hp, ac, dc, xp, dmg, damage, initiative, modifier, bonus, (his|her) turn,
    \w+'s line, (this|next) (round|turn|post|bit), to hit, \d+\W{0,2} ?[+=] ?\d+, सॉरी
""")
REACTS = re.compile(
    r"\b(?:lo+l+|lmf?a+o+|omg|ugh|tbh|ngl|honestly|xd|a?(?:ha|ja|he){2,}h?|kk+|mdr|а?(?:ха){2,})\b|哈哈|啊啊|!"
    r"|[\U0001f300-\U0001faff\u2764]|\)\)",
    re.IGNORECASE,
)
OPINION = cue(r"""
    so, such, too(?= \w), very, really, truly, kinda, totally, definitely, literally, absolute\w*, obviously,
    exactly, most, best(?! friend), worst, (like|as) an?, \d+%, my fav\w+, a point, no (idea|chill|clue),
    (right|here|there|fine)$, wrong$, (knows|did|said) (it|that)$, amazing, awesome, adorable, cute,
    cool, funny, good, great, hilarious, hot, perfect, sweet, bad, terrible, insane, idiot, jerk,
    legend, icon, menace, mess, genius, angel, mood, angry, mad, scared$, tired, asleep, बहुत, कितन\S+, एकदम
""")
PASSING = cue(r"""
    (is|are|am|was|were)( not| still| just| \w+ly)? (?!\w*thing|[^aeiouy\W]+ing|wearing|missing|living)\w+ing,
    about to, gonna, will, would, could, should(?! be| have), needs?, deserves?, has to, रह[ाीे] (है|हैं|हूँ)
""")
BYGONE = cue("back then, at the time, as a (child|kid), तब")
PLAYER = cue("i, i'?m, i've, i'd, me, my(?! (character|char|oc|persona)), us, we, you, मैं, मुझे")

# Wishes about the writing.
REQUESTS = cue(r"""
    ^(stop|quit|keep|do not|don'?t|never|always|use|write|make|avoid|cut|tone|drop|limit|give|put|switch|stick|go|ban),
    ^(no|less|fewer|more|shorter|longer), please, pls, plz, (can|could|would) (you|we), should,
    (no|don'?t) need to, i('?d| would)? (prefer|rather|want|like|love(?! (the|this|that|how|your))), max, only$,
    if you would, मत, (लिख|रख|कर)(ो|ें|ना|िए), दें
""")
CRAFT = cue(r"""
    replies, responses, (your|the) (posts|messages), (each|every|per) (reply|response|message|post),
    paragraphs?, (past|present) tense, (first|second|third|1st|2nd|3rd)[ -]person, pov, dialog(ue)?,
    narrat(ion|ing), prose, emojis?, asterisks, italics, markdown, formatting, em[ -]?dash\w*, spelling,
    metaphors, metric, \d+ words, (that|the) (word|phrase), (speak|talk|writ|act)\w* for (me|my),
    my (character'?s )?actions, \w+'s lines, जवाब\S*, संवाद\S*, वर्णन, इमोजी, भूतकाल
""")
STANDING = cue(r"""
    (please|pls|should) (always|never), (please|pls) .+ always, (do|use) \w+ every time, in general, as a rule, हमेशा
""")
ONE_OFF = cue(r"""
    (this|that|next|last)( one| next)? (reply|message|post|response|time|turn|one|bit), once, again, redo,
    rewrite, skip (ahead|to), yet, here(?! on), my (replies|responses|posts), i should, keep (it up|going),
    sorry for, never (mind|again|change), (इस|अगले) (बार|जवाब)
""")
