"""English signs that a sentence asks for a way of writing."""

from storykeeper.facts.spotting.language import PreferenceCues
from storykeeper.facts.spotting.phrases import any_of, cue

_ORDERS = any_of(r"""
    stop, quit, keep, do not, don'?t, never(?! thought| an? | \w+ed\b), always, use, write, make, avoid, cut,
    tone, dial, drop, limit, give, let(?!'?s), have(?! an? | i | we | you ), skip, stick, leave, lay off,
    ease, go easy, put, switch, narrate, describe, reply, respond, answer, call, refer, address, end, start,
    include, add, try, slow, speed, fade, focus, throw in, shorten, lengthen, trim, ditch, lose, remove, cap,
    aim, stay, be, show, speak, talk, format, wrap, lean, bring, treat, take, spell, censor, translate, mark,
    refrain, vary, match, mix, chill, cool it
""")
_AMOUNTS = any_of(r"""
    no(?= (?!(wait|no|he|she)\b)\w), less, fewer, more, shorter, longer, enough, only, max(imum)?,
    at (most|least), (way |far )?too, zero, (first|second|third)[ -]person, (past|present) tense, short, long,
    plain, simple, (\d+|one|two|three) \w+s
""")
_WISHES = any_of(r"""
    i('?d| would)?( really| much| just)? (prefer|rather|appreciate|(want|need)(?! to)),
    i( really)? (hate|dislike|can'?t stand), i('?d| would)( really)? (like|love),
    i (really )?(do not|don'?t) (want|like|enjoy|need),
    i like (it when|my|shorter|longer|short|long|more|less),
    i am (not (comfortable|a fan|into)|tired of|sick of), it('?d| would) (be \w+|help) if,
    (can|could) \w+ (stop|not|be|use|talk|speak|please), (can|could|would|will) (you|we|i (get|have)),
    let'?s (keep|use|stick|avoid|switch|not), would prefer
""")
_DUTIES = any_of("should(n'?t)?, must, needs? to, (has|have) to, (is|are) (way |far |getting )*too")

PREFERENCES = PreferenceCues(
    requests=cue(
        rf"^({_ORDERS}|{_AMOUNTS}|{_WISHES}|([\w'-]+ ){{1,4}}{_DUTIES})",
        "(only|max|tops|or less|is plenty|is enough)$, please, pls, plz",
    ),
    craft=cue(r"""
        replies, responses, (each|every|per|a) (reply|response|message|post), (your|the) (messages|posts),
        (short|long)(er)? (messages|posts|answers), (us(e|ing)|say(ing)?|read|avoid|ban) the word,
        paragraphs?, paras?, (past|present|future) tense, (first|second|third|1st|2nd|3rd)[ -]person, pov,
        dialog(ue)?s?, narrat\w+, prose, emojis?, emoticons?, asterisks, italics?, markdown, lowercase,
        formatting, headers, bullet (points|lists), quotation marks, em[ -]?dash\w*, ellips[ie]s,
        exclamation \w+, metric, spellings?, pacing, metaphors, similes, adverbs, adjectives, cliffhangers,
        word count, \d+ words, (speak|talk|writ|act|decid)\w* (\w+ ){0,2}(for|as) (me|my),
        my (character'?s? )?(actions|dialogue), (control|play)\w* my (character|char), god-?mod\w+,
        (\w+'s|his|her) lines (\w+ )?(short|brief|long)(er)?, slow[ -]burn, fade to black, sfw, nsfw, pg(-13)?
    """),
    style=cue(r"""
        reply, response, messages?, posts?, answers, sentences?, lines, words?, wordy, verbose, concise,
        brief, short(er)?, long(er)?, length, descripti\w+, bold, quotes, caps, imperial, units,
        celsius, tone, pace, style, swear\w*, swore, curs(e|es|ing), cuss\w*, profanity, gore, gory, graphic,
        violen\w+, romance, explicit, flirt\w*, clich[eé]s?, purple, flowery, poetic, monologu\w+, sensory,
        detail\w*, slang, rhyme, (in)?formal\w*, casual\w*, pet ?names?, nicknames, summar(y|ies|i[sz]ing),
        recap\w*, repe[at]\w+, time[ -]?skips?, english, hindi, language, phrases?, humou?r, jokes, puns,
        angst, drama, horror, twists, questions, thoughts, speech, accent, dialect, stutter\w*, sarcas\w+,
        banter, combat, exposition, npcs, vocabulary, my character, brackets, speeches, tags
    """),
    standing=cue(r"""
        always, never, (stop|quit|enough) (\w+ing|with), it when, (call|address|refer to) me, no more,
        any ?more, prefer, ever, (every|each) (time|turn), as a rule
    """),
    one_off=cue(r"""
        (this|that|next|last) (reply|message|post|response|time|turn), (that|next|last) one, (for|this) once,
        make this one, try again, redo, again but, rewrite, regen\w*, skip (ahead|to|forward), at some point,
        soon, yet, so far, sorry for, brb, afk, gtg
    """),
    directs=cue(r"""
        (describe|narrate|show|give me|write|add|throw in) (an?|the|this|that|what|how),
        (add|put|write) (\w+ ){1,6}here
    """),
    content=cue(r"""
        keep (going|it up|them coming|doing), carry on, (do not|don'?t|never) (worry|change|stop),
        no (worries|problem|rush|notes|complaints|corrections?), no need to (apologi[sz]e|worry),
        my (replies|responses|posts|messages) (are|will|may|might), i (should|need to|have to),
        take your time, no pressure, take it from, i('ll| will) be,
        for me to write, (pacing|length|style|dialogue|prose) (is|was) (fine|good|great|perfect),
        i (really )?(love|loved|adore|am loving) th\w+
    """),
)
