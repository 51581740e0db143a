"""English signs that a sentence corrects something, asks for a style, or does neither."""

import re


def _either(alternatives: str) -> re.Pattern[str]:
    """Alternatives are set apart by white space, and an underscore stands for a space."""
    return re.compile(rf"\b(?:{'|'.join(alternatives.split()).replace('_', ' ')})(?!\w)", re.IGNORECASE)


# Talk about the writing, which no character would say. It lets a correction pass with no brackets.
ABOUT_THE_WRITING = _either(r"""
    btw fyi pls plz afaik iirc lol lmao ffs smh omg tbh ooc retcon\w* canon\w* typo redo regen\w* rewrite reroll
    correction (?:small|quick|tiny|minor|little)_(?:thing|fix|note|nitpick|correction|reminder) nitpick reminder
    (?:the|his|her|their|my)_(?:character_)?(?:card|persona|lorebook|profile|bio|sheet|description|notes)
    my_(?:character|char|oc) please_fix fix_(?:that|it|this) for_the_record heads_up
    you_(?:keep|kept)_(?:on_)?(?:saying|writing|calling|making|giving|getting|describing|forgetting|putting|mixing)
    you_(?:just_)?(?:wrote|forgot|got_\w+(?:_\w+)?_wrong|mixed|made_(?:her|him|them))
    stop_(?:saying|writing|calling|making|giving|describing) (?:i|we)(?:'ve|_have)?_(?:already_)?(?:told_you|established)
    how_many_times for_the_(?:last|\w+th|third|second)_time (?:that|this)_is_(?:wrong|incorrect|not_right)
    last_(?:reply|message|post|response) continuity
""")
# How a correction starts, though narration may too.
OPENS_A_CORRECTION = re.compile(
    r"\W*(?:(?:um+|uh+|hm+|hey|oh|ah|ugh|sorry|ok|okay)\W+)*(?:actually|nope|no+\W+wait|wait\W+no|wrong|no+(?=\s?[,.!])|remember(?=\s?[,:]| that))\b",
    re.IGNORECASE,
)
INSISTS = _either(r"""
    actually supposed_to meant_to should_(?:be|have) always remember again never now already still instead
    no_longer anymore wrong mistake nope
""")
NOT_ASSERTED = _either(r"""
    if imagine suppose maybe perhaps might wish wonder\w* would_(?:be|have|look|suit) could_(?:be|have) probably
    thinking_(?:of|about) not_sure pretend\w* lying lies lie bluff\w* claims? dream\w* joking jk kidding
    someday one_day later eventually reminds i_(?:love|like|adore)_(?:that|how) glad irl in_real_life
""")
CHANGES = _either(r"""
    now no_longer anymore dye[sd] cuts? shave[sd] became becomes turn(?:ed|s) moved moves promoted quit grew_out
    these_days since time_?skip
""")
# Remarks on the story, and states that pass by themselves.
COMMENTARY = _either(r"""
    adorable amazing angry annoyed annoying awesome awful bad best brilliant cool cute evil favou?rite fine fun
    funny furious good great happy hilarious hot hurt icon iconic idiot insane killing lovely mad mean menace
    mess nervous nice ok okay perfect precious right ruthless sad savage scared scary serious sorry such sweet so
    terrible terrifying tired too unhinged upset wild worst wrong back done here there ready busy free off away
""")

REQUESTS = re.compile(
    r"""(?:(?:can|could|would|will)\ (?:you|u|we)\ |i(?:'?d|\ would)?(?:\ really|\ much)?\ (?:prefer|rather|want|like|love|need|hate|dislike|do\ not\ (?:want|like))\ (?!how|that|this|it\b|the\ way|where|when|what|your|to\ (?:go|sleep|eat))
    |(?:stop|quit|keep|do\ not|never|always|use|write|make|avoid|no|less|fewer|more|cut|tone|dial|drop|limit|give|let|have|skip|stick|leave|lay|ease|go\ easy|put|switch|narrate|describe|reply|respond|answer|call|refer|address|end|start|include|add|try|slow|speed|shorter|longer|fade|enough|only|tell)\b
    |(?:[\w'-]+\ ){1,4}(?:should|must|needs?\ to|has\ to|have\ to)\b)""",
    re.IGNORECASE | re.VERBOSE,
)
ABOUT_STYLE = _either(r"""
    repl(?:y|ies) responses? messages posts answers paragraphs? sentences? lines words wordy verbose concise tense
    (?:first|second|third|1st|2nd|3rd)[_-]person pov dialogues? narrat\w+ descripti\w+ prose emojis? emoticons?
    asterisks italics bold markdown formatting headers bullet\w* quotation quotes em[_-]?dash\w* ellips[ie]s
    exclamation metric imperial units spellings? pacing tone swear\w* curs(?:e|ing) profanity gore gory graphic
    violence romance explicit metaphors? similes? clich[eé]s? purple flowery monologu\w+ sensory details? slang
    formal\w* casual\w* (?:speak|talk|writ|act|decid)\w*_(?:\w+_)?for_(?:me|my) my_character'?s? my_(?:actions|thoughts)
    pet_names nicknames cliffhangers? summar\w+ recap\w* repeat\w* time[_-]?skips? english the_(?:word|phrase)
""")
STANDING_ORDER = _either(r"always never stop_\w+ing quit_\w+ing no_more any_?more (?:i|i'd|id)_prefer ever")
ONE_OFF = _either(
    r"(?:this|that|next|last)_(?:one|reply|message|post|response|time|turn) for_once redo again_but"
)
