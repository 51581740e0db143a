"""English signs that a sentence corrects something, asks for a style, or does neither."""

from storykeeper.facts.spotting.language import AnswerWords, FactCues, PreferenceCues
from storykeeper.facts.spotting.phrases import any_of, cue

_SOURCES = any_of("card, persona, lorebook, lore, profile, bio, sheet, description, backstory, intro")
_WRITING = any_of("saying, writing, calling, making, giving, getting, describing, forgetting, putting, mixing")
_CLAUSE_START = r"(^|(?<=[,.!?:;] ))"

_SLIPS = rf"""
    you (keep|kept)( on)? {_WRITING}, stop {_WRITING} (that )?(him|her|his|he|she|them), typo, continuity,
    you (just )?(wrote|typed|mixed|swapped|switched|misspelled|misgendered), you got (\w+ ){{1,3}}wrong,
    retcon\w*, correction, nitpick, (please|pls|plz) (fix|correct), (fix|correct) (that|it|this),
    (small|quick|tiny|minor|little|one) (thing|fix|note|detail|reminder|change), (wrong|other) way a?round
"""
_REPEATS = r"""
    (i|we)( have)? (already |literally |just )?(told you|established|said|agreed|mentioned|decided),
    how many times, (for the )?(second|third|fourth|fifth|\d+(nd|rd|th)) time, for the last time
"""
_LAUGHTER = r"lo+l+, lmf?a+o+, (ha){2,}h?, omg, rofl, xd"

FACTS = FactCues(
    about_the_writing=cue(
        _SLIPS,
        rf"""
        (in|on|per|check|read|from|see|to) (the|his|her|their|my|[\w-]+'s) (character )?{_SOURCES},
        {_SOURCES} (\w+ )?(says|has), canon(ically)?, ooc, redo, regen\w*, re-?roll, rewrite, scroll(ed)? up,
        my (character|char|oc|persona), (last|first|previous|earlier) (reply|message|post|response|chapter),
        the (ai|bot|model), we( have)? (already )?established
        """,
    ),
    chatty=cue(_LAUGHTER, "btw, fyi, pls, plz, afaik, iirc, ffs, smh, tbh, for the record, heads up, reminder"),
    narrates=cue(r"""
        (i|he|she|they) (\w+ly )?(say|ask|whisper|mutter|murmur|shout|yell|reply|answer|lie|snap|add|sigh)s?,
        (i|he|she) (whispered|muttered|asked|replied|thought|noticed?|reali[sz]ed?),
        i (tell|grab|take|step|walk|look|turn|nod|smile|laugh|lean|sit|stand|pull|push|reach|shrug|watch|stare)
    """),
    objects=cue(
        _SLIPS,
        _REPEATS,
        rf"""
        ^\W*(nope|nah|no+\W+(no+|wait)|wait|hold (on|up)|hang on|u+m+|u+h+|erm?|ahem|oops|wrong|incorrect),
        (supposed|meant) to (be|have), (that|this) is (wrong|incorrect|not right), my (bad|mistake), i meant,
        since when, where did (\w+ ){{1,4}}come from, you forgot, (was|is) a mistake, {_SOURCES} (\w+ )?says
        """,
    ),
    insists=cue(rf"""
        ^\W*no+, actually, should (be|have), always, remember, again, never, already, still, instead, wrong,
        mistake, btw, fyi, by the way, for the record, reminder, heads up, note, keep in mind, so you know,
        (do not|don'?t) forget, to (be clear|clarify), canon(ically)?, iirc, let'?s say, {_SOURCES}, for context
    """),
    changes=cue(r"""
        now, no longer, any ?more, dye[sd], shave[sd], became, becomes, turn(ed|s), moved, promoted, quit,
        these days, time ?skip, as of, got (married|divorced|engaged)
    """),
    asks=cue(r"""
        ^\W*((so|and|but|wait|ok|hey|also|lol|btw) )*(what|why|how(?! many times)|who|when|where(?! did)),
        ^\W*((so|and|but|wait|ok|hey|also|lol|btw) )*(is|are|was|were|does|did|has|should|would|do)(n'?t| not)?
        (he|she|they|it|you|we|i|his|her|my|that|this)
    """),
    unasserted=cue(r"""
        if(?! (i|you) (recall|remember)), unless, imagine, suppose, maybe, perhaps, might, wish, wonder\w*,
        (would|could)( \w+)? (be|have|look|suit|make), probably, hope\w*, bet, guess\w*, theory, not sure, idk,
        thinking (of|about), considering, tempted, pretend\w*, lying, lies?, lied, bluff\w*, claims?, thinks,
        believes, dream\w*, joking, jk, kidding, someday, one day, eventually, reminds, can'?t (wait|believe),
        (love|loved|loving|like|liked|adore) (that|how|the way|when), glad, i thought, feels? like, as though
    """),
    real_life=cue("""
        irl, real life, brb, afk, gtg, g2g, ttyl, my (phone|laptop|keyboard|wifi|internet|boss|shift|battery),
        at work, sorry for, to bed, autocorrect, first language, native, in real, myself, time ?zone
    """),
    reacts=cue(_LAUGHTER, r"aw+, wow, damn, ugh, oof, yikes, i love, i swear, honestly"),
    fleeting=cue(
        # Opinions
        """
        adorable, amazing, annoying, awesome, awful, bad, best, brilliant, cool, creepy, cute, dumb, evil,
        favou?rite, fine, fun, funny, genius, good, gorgeous, great, hilarious, hot, icon, iconic, idiot,
        insane, jerk, legend, lovely, mean, menace, mess, disaster, monster, mood, nice, ok, okay, perfect,
        precious, savage, scary, sweet, sweetheart, terrible, terrifying, unhinged, wild, worst, dork, goner,
        so, such, too, kinda, totally, total, absolute, a point, no (idea|clue|chill), in character, spot on,
        (right|wrong)(?![ -]\\w), red flag, fool, coward, liar, threat, problem, joke, trap
        """,
        # Moods
        """
        afraid, angry, annoyed, bored, busy, calm, confused, excited, furious, happy, hurt, jealous, mad,
        nervous, ready, sad, scared, serious, sorry, sure, tired, upset, worried, back, done, here, there, late
        """,
        # What is going on, or is yet to
        r"^(not )?(being|gonna|about to|(?!\w*thing|\w?\w?\w?ing)\w+ing), going to, will, (has|have|needs?) to",
    ),
)

_ORDERS = any_of("""
    stop, quit, keep, do not, don'?t, never, always, use, write, make, avoid, cut, tone, dial, drop, limit,
    give, let(?!'?s), have, skip, stick, leave, lay off, ease, go easy, put, switch, narrate, describe, reply,
    respond, answer, call, refer, address, end, start, include, add, try, slow, speed, fade, focus, throw in,
    shorten, lengthen, trim, ditch, lose, remove, cap, aim, stay, be, show, speak, talk, format, wrap, lean,
    bring, treat, take, spell, censor, translate, mark, refrain, vary, match, mix, chill, cool it
""")
_AMOUNTS = any_of(r"""
    no, less, fewer, more, shorter, longer, enough, only, max(imum)?, at (most|least), (way |far )?too, zero
""")
_WISHES = any_of(r"""
    i('?d| would)?( really| much| just)? (prefer|rather|want|need|hate|dislike|can'?t stand|appreciate),
    i('?d| would)( really)? (like|love), i (really )?(do not|don'?t) (want|like|enjoy|need),
    i like (my|shorter|longer|short|long|more|less), i am (not (comfortable|a fan|into)|tired of|sick of),
    (can|could|would|will) (you|we|i (get|have)), let'?s (keep|use|stick|avoid|switch|not), would prefer
""")
_DUTIES = any_of("should(n'?t)?, must, needs? to, (has|have) to, (is|are) (way |far |getting )*too")

PREFERENCES = PreferenceCues(
    requests=cue(rf"^({_ORDERS}|{_AMOUNTS}|{_WISHES}|([\w'-]+ ){{1,4}}{_DUTIES}), (only|max|tops|or less)$"),
    craft=cue(r"""
        replies, responses, (each|every|per|a) (reply|response|message|post), (your|the) (messages|posts),
        paragraphs?, paras?, (past|present|future) tense, (first|second|third|1st|2nd|3rd)[ -]person, pov,
        dialog(ue)?s?, narrat\w+, prose, emojis?, emoticons?, asterisks, italics?, markdown, formatting,
        headers, bullet (points|lists), quotation marks, em[ -]?dash\w*, ellips[ie]s, exclamation \w+, metric,
        spellings?, pacing, metaphors, similes, adverbs, adjectives, cliffhangers, word count, \d+ words,
        (speak|talk|writ|act|decid)\w* (\w+ ){0,2}(for|as) (me|my), my (character'?s? )?(actions|dialogue),
        (control|play)\w* my (character|char), god-?mod\w+, slow[ -]burn, fade to black, sfw, nsfw, pg(-13)?
    """),
    style=cue(r"""
        reply, response, messages?, posts?, answers, sentences?, lines, words?, wordy, verbose, concise, brief,
        short(er)?, long(er)?, length, descripti\w+, bold, quotes, caps, lowercase, imperial, units, celsius,
        tone, pace, style, swear\w*, curs(e|es|ing), cuss\w*, profanity, gore, gory, graphic, violen\w+, romance,
        explicit, flirt\w*, clich[eé]s?, purple, flowery, poetic, monologu\w+, sensory, detail\w*, slang, rhyme,
        (in)?formal\w*, casual\w*, pet ?names?, nicknames, summar\w+, recap\w*, repe[at]\w+, time[ -]?skips,
        english, hindi, language, phrases?, humou?r, jokes, puns, angst, drama, horror, twists, questions,
        thoughts, speech, accent, dialect, stutter\w*, sarcas\w+, banter, combat, exposition, npcs, vocabulary
    """),
    standing=cue(r"""
        always, never, (stop|quit) \w+ing, no more, any ?more, prefer, ever, (every|each) (time|turn), as a rule
    """),
    one_off=cue(r"""
        (this|that|next|last) (reply|message|post|response|time|turn), (that|next|last) one, (for|this) once,
        redo, again but, rewrite, regen\w*, skip (ahead|to|forward), keep (going|it up|them coming), carry on,
        never ?mind, no (worries|problem|rush|notes|complaints|corrections?), (do not|don'?t) (worry|change),
        sorry for, brb, afk, gtg
    """),
)


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


ANSWERS = AnswerWords(
    yes=_words("yes yeah yep yup sure y always everywhere"),
    no=_words("no nope nah n here"),
    padding=_words(
        "please pls thanks it that should hold keep make just only this one i mean meant is s about ok okay"
    ),
)
