"""English signs that a sentence corrects something, or only seems to."""

from storykeeper.facts.spotting.language import FactCues
from storykeeper.facts.spotting.phrases import EMOJI, any_of, cue

_SOURCES = any_of("card, persona, lorebook, lore, profile, bio, sheet, description, backstory, intro")
_WRITING = "(say|writ|call|mak|giv|gett|describ|forgett|putt|mix)ing"

# Pointing at a mistake in the text, which shows both who is speaking and that they object.
_SLIPS = rf"""
    you (keep|kept)( on)? {_WRITING}, stop {_WRITING} (that )?(him|her|his|he|she|them), typo, continuity,
    you (just )?(wrote|typed|mixed|swapped|switched|misspelled|misgendered), you got (\w+ ){{1,3}}wrong,
    retcon\w*, correction, nitpick, (please|pls|plz) (fix|correct), (fix|correct) (that|it|this),
    (small|quick|tiny|minor|little|one) (thing|fix|note|detail|reminder|change)(?! (on|in|from|to the) ),
    (wrong|other) way a?round
"""
_REPEATS = r"""
    (i|we)( have)? (already |literally |just )?(told you|established|said|agreed|mentioned|decided),
    how many times, (for the )?(second|third|fourth|fifth|\d+(nd|rd|th)) time, for the last time
"""
_LAUGHTER = r"lo+l+, lmf?a+o+, (ha|he){2,}h?, omg, rofl, xd"
_GASPS = "aw+, wow, damn, oof, yikes, ugh, i love, i swear, honestly, poor, crying, screaming, ^yes, exactly"
_CHAT = """
    btw, fyi, pls, plz, afaik, iirc, ffs, smh, tbh, wtf, dude, for the record, heads up, reminder,
    just so you know, sorry to interrupt, scene, rp, pretty sure
"""
# Verbs with which the user speaks of themselves. After "I", any other starts an action.
_OWN_VERBS = any_of(r"""
    am, was, have, had, do, did, can, said, told, mean, meant, think, know, want, need, like, love, hate,
    prefer, typed, wrote, put, forgot, read, see, swear, checked, changed, made, gave, set, get, keep, asked,
    \w+ly
""")
_INVERTED = "(is|are|was|were|does|did|has|have(?= you| i | we )|should|would|do)(n'?t| not)?"
_LEAD = r"\W*((so|but|wait|ok|hey|also|lol|btw) ){0,3}"

FACTS = FactCues(
    about_the_writing=cue(
        _SLIPS,
        rf"""
        (in|on|per|check|read|from|see|to) (the|his|her|their|my|[\w-]+'s) (character )?{_SOURCES},
        {_SOURCES} (\w+ )?(says|has), canon(ically)?, ooc, redo, regen\w*, rewrite, scroll(ed)? up,
        my (character|char|oc|persona), (last|first|previous|earlier) (reply|message|post|response|chapter),
        the (ai|bot|model), we( have)? (already )?established
        """,
    ),
    chatty=cue(_LAUGHTER, _CHAT),
    narrates=cue(rf"""
        (i|he|she|they) (\w+ly )?(say|ask|whisper|mutter|murmur|shout|yell|reply|answer|lie|snap|add|sigh)s?,
        (i|he|she) (whispered|muttered|asked|replied|noticed?|reali[sz]ed?),
        i (?!{_OWN_VERBS} )\w+ (the|an?|it|him|her|his|my|up|down|away|back|out|into|to|at|and)
    """),
    objects=cue(
        _SLIPS,
        _REPEATS,
        rf"""
        ^\W*(nope|nah|no+\W+(no+|wait)|wait|hold (on|up)|hang on|u+m+|u+h+|erm?|ahem|oops|wrong|incorrect),
        (supposed|meant) to (be|have), (that|this)( is|'s) (wrong|incorrect|not right), my (bad|mistake),
        i meant, get it right, since when, where did (\w+ ){{1,4}}come from, you forgot, (was|is) a mistake,
        {_SOURCES} (\w+ )?says
        """,
    ),
    insists=cue(rf"""
        ^\W*no+, excuse me, actually, should (be|have), always, remember, again, never, already, still,
        instead, wrong, mistake, btw, fyi, by the way, for the record, reminder, heads up, note, keep in mind,
        so you know, (do not|don'?t) forget, to (be clear|clarify), canon(ically)?, iirc, let'?s say,
        {_SOURCES}, for context
    """),
    changes=cue(r"""
        now, no longer, any ?more, dye[sd], shave[sd], became, becomes, turn(ed|s), moved, promoted, quit,
        these days, time ?skip, as of, got (married|divorced|engaged)
    """),
    bygone=cue(r"""
        back (then|when), at (the|that) time, in those days, (years?|decades?|centuries|long) ago, flashback,
        as an? (child|kid|baby|girl|boy|teen\w*), when \w+ (was|were) (young\w*|little|small|an? \w+|\d+)
    """),
    asks=cue(rf"""
        ^{_LEAD}(what|why|how(?! many times)|who|when|where(?! did)),
        ^{_LEAD}{_INVERTED} (he|she|they|it|you|we|i|his|her|my|the|that|this),
        ^{_LEAD}{_INVERTED} (?-i:[A-Z])\w+('s)? \w+
    """),
    unasserted=cue(r"""
        if(?! (i|you) (recall|remember)), unless, imagine, suppose, maybe, perhaps, might, wish, wonder\w*,
        (would|could)(?! you| we)( \w+)? (be|have|look|suit|make), probably, hope\w*, bet, guess\w*, theory,
        not sure, idk, thinking (of|about), considering, tempted, pretend\w*, lying, lies?, lied, bluff\w*,
        assumes, suspects, tells (?!you)\w+, rumou?rs?, supposedly, allegedly, whether, sake of argument,
        (\w+n'?t|not|never) (\w+ )?(think|believe|say|said|saying), (going to|gonna|almost) (say|said),
        doubt, convinced, calling it now, idea for, (letter|note|sign) (reads|says),
        claims?, thinks, believes, dream\w*, (in )?(my|our|an) ?other (chat|story|rp|au), someday, one day,
        eventually, reminds, can'?t (wait|believe),
        (love|loved|loving|like|liked|adore) (that|how|the way|when), glad, i thought, feels? like, as though,
        (someone|somebody|people|my friend) (\w+ ){0,2}(said|says?)
    """),
    hedges=cue(r"""
        (right|correct|yeah|no)\?+, (is not|does ?n'?t|was not) (he|she|it)(?=\W*$), remind me,
        or (he|she) (is|has), not that, i think, in the (books?|novels?|anime|manga|show|movie|film)
    """),
    retracts=cue("""
        jk, (just|only|i am) (kidding|joking), (have not|not yet) decided, undecided,
        just (a thought|an idea), (do not|don'?t) (change|save) anything, not canon, never ?mind,
        nvm, hypothetical(ly)?
    """),
    real_life=cue("""
        irl, real life, brb, afk, gtg, g2g, ttyl, my (phone|laptop|keyboard|wifi|internet|boss|shift|battery),
        at work, sorry for, to bed, autocorrect, first language, in real, myself, time ?zone, where i (live|am)
    """),
    reacts=cue(_LAUGHTER, _GASPS, EMOJI),
    opinion=cue(r"""
        adorable, amazing, annoying, awesome, awful, bad, best(?! friend), brilliant, cool, creepy, cute,
        dumb, evil, favou?rite, fine, fun, funny, genius, good, gorgeous, great, hilarious, hot, icon, iconic,
        idiot, insane, jerk, legend, lovely, mean, menace, mess, disaster, monster, mood, nice, ok, okay,
        perfect, precious, savage, scary, sweet, sweetheart, terrible, terrifying, unhinged, wild, worst,
        dork, goner, so, such, too, kinda, totally, total, absolute, a point, no (idea|clue|chill|chance),
        in character, spot on, red flag, fool, coward, liar, threat, problem, joke, trap, correct, zero,
        dead (man|meat), on fire, in trouble, beautiful, pretty, interesting, weird, stupid, silly,
        ridiculous, fitting, everything, ^(queen|king|angel|god|goddess|saint)$,
        (?<!than )(?<!/)(me|him|you|it|this|that|us|her)$, (reason|why) i
    """),
    fleeting=cue(
        # Moods
        """
        afraid, angry, annoyed, bored, busy, calm, confused, excited, furious, happy, hurt, jealous, mad,
        nervous, ready, sad, scared, serious, sorry, sure, tired, upset, worried, back, done, here, there,
        late, today, (right|wrong)$
        """,
        # What is going on, or is yet to
        r"^(not )?(being|gonna|about to|(?!\w*thing|\w?\w?\w?ing|missing)\w+ing), going to, will",
        r"(has|have|needs?) to, (from|with) \w+ing, ^\w+ with \w+$",
        r"(\w+n'?t|not) (know$|notice|see|hear|reali[sz]e|suspect|deserve|care)",
    ),
)
