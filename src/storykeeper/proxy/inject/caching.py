"""How much of a request the next one will repeat, for a provider that caches only what is marked."""

from itertools import takewhile

from storykeeper.proxy.inject.fitting import FilteredRequest, Fitted
from storykeeper.proxy.read.wire import role_of


def stable_messages(request: FilteredRequest, fitted: Fitted) -> int:
    """Count the fitted messages up to the newest turn, or up to a note that floats at a depth before it."""
    opening = sum(1 for _ in takewhile(lambda each: role_of(each) == "system", fitted.messages))
    link, turns, sent = request.link, request.turns, request.body["messages"]
    # A front end that trims a little each turn never sends the same history twice, and a mark costs extra.
    is_sliding = 1 < link.window_start < fitted.report.window_start and fitted.cut == link.cut
    if is_sliding or not turns:
        return opening
    newest = max((turn.place for turn in turns[-2:] if turn.by_user), default=turns[-1].place)
    story = {place for turn in turns for place in (turn.place, *request.followers[turn.place])}
    # A message that is sent on unchanged is still the same object.
    settled = {id(sent[place]) for place in takewhile(story.__contains__, range(turns[0].place, newest))}
    return max((n for n, each in enumerate(fitted.messages, 1) if id(each) in settled), default=opening)
