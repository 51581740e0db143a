"""English for how far a correction reaches."""

from storykeeper.facts.spotting.language import ScopeCues
from storykeeper.facts.spotting.phrases import any_of, cue
from storykeeper.story.facts import Scope

_STORY = any_of("""
    stor(y|ies), aus?, rps?, role-?plays?, chats?, universes?, timelines?, campaigns?, threads?, settings?,
    versions?, continuit(y|ies), conversations?, convos?, playthroughs?, scenarios?, sessions?, verse, fics?
""")
_THIS_STORY = f"(?:{_STORY}|{any_of('one, world, game, plot, run, adventure, tale')})"
_SCENE = any_of("scene, bit, part, sequence, encounter, flashback")
_ARC = any_of("arc, chapter, storyline, quest, act, episode")

_ONLY = "((just|only|but only) )?"
_ALONE = "( (only|alone|specifically))?"
_IN = any_of("in, for, during, throughout, within, across, to, on, with, of")
_THIS = any_of("this, the current, our current, the (rest|duration|remainder|length) of (this|the)")
_KIND_OF = r"((?!and |or |is )[\w'-]+ ){0,2}?"
_EVERY = any_of("every, all, any, each") + "( of)?( (my|our|the|your|his|her|single|future|other|new)){0,3}"
_WE_PLAY = any_of("""
    (we|i) (ever )?(do|play|have|write|start|run), (we|he|she|they|it|this) (is|are)( in| doing| playing)?,
    we'?re (in|doing|playing), (he|she) (appears|shows up) in
""")
_ENDS = any_of("ends, is over, is done, wraps up, lasts")
_REGARDLESS = any_of("no matter, whatever, whichever, regardless of") + "( (what|which|the))?"


def _within(stretch: str) -> str:
    return f"""
        {_ONLY}{_IN} {_ONLY}{_THIS} {_KIND_OF}{stretch}{_ALONE}, (just|only) this {stretch},
        this {stretch}( only|(?= ?[:,])), {stretch}[ -]only,
        {_ONLY}(until|till|while|as long as) (the end of )?(this|the) {_KIND_OF}{stretch}( {_ENDS})?
    """


SCOPES = ScopeCues(
    named={
        # First, so that "not just this story" and "this and every story" are not read as "this story".
        Scope.EVERYWHERE: cue(f"""
            not (just|only) ({_IN} )?(this {_THIS_STORY}|here),
            ({_IN} )?this( {_THIS_STORY})? (and|or) ({_IN} )?{_EVERY}( ({_THIS_STORY}|ones|others?))?,
            ({_IN} )?{_EVERY} {_STORY}( {_WE_PLAY})?, {_IN} {_EVERY} (characters?|bots?),
            all (characters|bots), ({_IN} )?(future|(my|our) other) {_STORY}( too| as well)?,
            across {_STORY}, ({_IN} )?{_REGARDLESS} ({_STORY}|character)( {_WE_PLAY})?,
            globally, across the board, (as a )?(general|global|universal) (rule|setting|preference|note)
        """),
        Scope.SCENE: cue(_within(_SCENE), f"{_ONLY}(for|during) the {_KIND_OF}scene{_ALONE}"),
        Scope.ARC: cue(_within(_ARC), f"{_ONLY}(for|during|in|throughout) the {_KIND_OF}arc{_ALONE}"),
        Scope.STORY: cue(_within(_THIS_STORY), f"{_IN} our {_STORY}, (just|only) here, here only"),
    },
    implied={
        Scope.EVERYWHERE: cue("everywhere, in general, by default, universally"),
        Scope.SCENE: cue(f"""
            {_ONLY}for (tonight|today|now|th(e|is) (moment|evening|night)){_ALONE}, {_ONLY}tonight{_ALONE},
            (just|only) today, today only, right now, at the moment, temporarily
        """),
        Scope.CHARACTER: cue(
            r"permanent(ly)?, for good, forever, (on|to|into) (his|her|their|[\w-]+'s) profile"
        ),
    },
    refused=cue(f"""
        not ({_IN} )?({_EVERY} {_STORY}|everywhere|permanent(ly)?|forever),
        (do ?n'?t|do not) (change|touch|save|put|add|update) ([\\w']+ ){{1,4}}profile
    """),
    onward=cue("""
        from (now|here|this point)( on(wards?| out)?| forward), from now, (going|moving) forwards?,
        henceforth, (starting|as of) now, in (the )?future(?! \\w+s\\b)
    """),
)
