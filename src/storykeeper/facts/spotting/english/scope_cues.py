"""English for how far a correction reaches."""

from storykeeper.facts.spotting.language import ScopeCues
from storykeeper.facts.spotting.phrases import any_of, cue
from storykeeper.story.facts import Scope

_STORY = any_of("""
    stor(y|ies), aus?, rps?, role-?plays?, chats?, universes?, timelines?, campaigns?, threads?, settings?,
    versions?, continuit(y|ies), conversations?, convos?, playthroughs?, scenarios?, sessions?, verse, fics?
""")
_ARC = any_of("arc, chapter, storyline, episode")
# What a character may say as well.
_STORY_LOOSELY = any_of("one, world, game, plot, run, adventure, tale")
_SCENE_LOOSELY = any_of("bit, part, sequence, encounter, flashback, moment, evening, night")

_ONLY = "((just|only|but only) )?"
_ALONE = "( (only|alone|specifically))?"
_IN = any_of("in, for, during, throughout, within, across, to, on, with")
_THIS = any_of("this, the current, our current, (the (rest|duration|remainder|length)|all) of (this|the)")
_NO_FIGURE = "(?!'s| of (?!the |this |our |ours|him|her))"  # "in this scene of chaos"
_KIND_OF = r"((?!and |or |is )[\w'-]+ ){0,2}?"
_ENDS = any_of("ends, is over, is done, wraps up, lasts")

_THIS_ONE = f"this( {_STORY}| one)?"
_EVERY = any_of("every, all, any, each") + "( of)?( (my|our|the|your|his|her|single|future|other|new)){0,3}"
_NO_IDIOM = r"(?!any of|all \w+ long)"
_APPLIES = "(((and )?(that|this|it) )?(goes|applies|holds) )?"
_REGARDLESS = any_of("no matter, whatever, whichever, regardless of") + "( (what|which|the))?"
_WE_PLAY = any_of("""
    (we|i) (ever )?(do|play|have|write|start|run), (we|he|she|they|it|this) (is|are)( in| doing| playing)?,
    we'?re (in|doing|playing), (he|she) (appears|shows up) in, (with|of) (him|her|them)
""")

_ALL_STORIES = f"""
    not (just|only) ({_IN} )?({_THIS_ONE}|here),
    ({_IN} )?{_THIS_ONE} (and|or) ({_IN} )?{_EVERY}( {_STORY}| ones?| others?|(?! of)),
    {_APPLIES}({_IN} |{_NO_IDIOM}){_EVERY} {_STORY}( {_WE_PLAY})?,
    ({_IN} )?{_REGARDLESS} ({_STORY}|character)( {_WE_PLAY})?,
    ({_IN} )?future {_STORY}, ({_IN} )?((my|our|the) )?other {_STORY} (too|as well), across {_STORY},
    (carr(y|ies) over|appl(y|ies)|sticks?) {_IN} (other|new) {_STORY},
    {_IN} {_EVERY} (characters?|bots?), all (characters|bots), globally, across the board,
    (as a )?(general|global|universal) (rule|setting|preference|note)
"""
_A_WHILE = rf"""
    {_ONLY}for (tonight|today|now|the (moment|evening|night)){_ALONE}, {_ONLY}tonight{_ALONE},
    (just|only) today, today only, right now, at the moment, temporarily,
    (just|only) (for|during) th(e|is) \w+(?= ?[,.:;!]|$), (for|during) this \w+ only,
    {_ONLY}(while|as long as) (we'?re|\w+ (is|are)) (at|in|on) th(e|is) \w+
"""


def _within(stretch: str) -> str:
    return f"""
        {_ONLY}{_IN} {_ONLY}{_THIS} {_KIND_OF}{stretch}{_NO_FIGURE}{_ALONE}, (just|only) this {stretch},
        this {stretch} only, (?<!\\w )this {stretch}(?= ?[:,]), {stretch}[ -]only,
        {_ONLY}(until|till|while|as long as) (the end of )?(this|the) {_KIND_OF}{stretch}( {_ENDS})?
    """


SCOPES = ScopeCues(
    named={
        # First, so that "not just this story" and "this and every story" are not read as "this story".
        Scope.EVERYWHERE: cue(_ALL_STORIES),
        Scope.SCENE: cue(_within("scene"), f"{_ONLY}(for|during) the {_KIND_OF}scene{_ALONE}"),
        Scope.ARC: cue(_within(_ARC), f"{_ONLY}(for|during|in|throughout) the {_KIND_OF}arc{_ALONE}"),
        Scope.STORY: cue(_within(_STORY), f"{_IN} our {_STORY}, {_ONLY}in this one{_ALONE}"),
    },
    implied={
        Scope.EVERYWHERE: cue("everywhere, in general, by default, universally"),
        Scope.STORY: cue(_within(_STORY_LOOSELY), "(just|only) here, here only"),
        Scope.ARC: cue(_within("(quest|act)")),
        Scope.SCENE: cue(_within(_SCENE_LOOSELY), _A_WHILE),
        Scope.CHARACTER: cue(r"permanent(ly)?, for good, forever, (on|to|into) (his|her|\w+'s) profile"),
    },
    refused=cue(rf"""
        not ({_IN} )?({_EVERY} {_STORY}|everywhere|permanent(ly)?|forever),
        (do ?n'?t|do not) (change|touch|save|put|add|update) ([\w']+ ){{1,4}}profile
    """),
    onward=cue(r"""
        from (now|here|this point) (on(wards?| out)?|forward), from now(?<!s from now),
        (going|moving) forwards?, henceforth, (starting|as of) now, in (the )?future(?! \w+s\b)
    """),
)
