"""Properties of lining a resent history up with a stored one."""

from hypothesis import given
from hypothesis import strategies as st

from storykeeper.proxy.align.aligning import MOST_UNDONE, Alignment, align
from storykeeper.proxy.align.matching import Stored
from storykeeper.proxy.read.turns import Turn


def told(count, start=0):
    return [
        ("user" if n % 2 else "character", f"This is message number {n} of the story.")
        for n in range(start, start + count)
    ]


def stored(story, aside=()):
    return [
        Stored(n, role, text, frozenset([hash(text)]), set_aside=n in aside)
        for n, (role, text) in enumerate(story, 1)
    ]


def resent(story):
    return [Turn(role, text, hash(text)) for role, text in story]


# Few wordings, so that they repeat.
anything = st.lists(
    st.tuples(
        st.sampled_from(["user", "character"]), st.sampled_from(["Go on.", "Yes.", *(t for _, t in told(6))])
    ),
    max_size=14,
)


@given(anything, anything, st.sets(st.integers(1, 14)))
def test_any_two_histories_line_up_in_order_and_nothing_is_claimed_twice(ours, theirs, aside):
    found = align(stored(ours, aside), resent(theirs))
    numbers = list(found.numbers.values())
    in_place = [number for place, number in sorted(found.numbers.items()) if place not in found.moved]
    assert (in_place, len(numbers)) == (sorted(in_place), len(set(numbers)))
    assert all(ours[number - 1] == theirs[place] for place, number in found.same.items())
    assert all(ours[number - 1][0] == theirs[place][0] for place, number in found.edited.items())
    assert not set(found.missing) & {*numbers, *aside} and set(found.returning) <= aside
    assert all(place > max(found.numbers.keys() - found.moved, default=-1) for place in found.new)
    # Only what comes before all that is known is left unstored.
    named = sorted([*found.numbers, *found.inserted, *found.new])
    assert len(named) == len(set(named))
    assert set(range(min(found.same.keys() - found.moved, default=0), len(theirs))) <= set(named)


@given(anything.filter(bool))
def test_a_history_that_is_sent_again_changes_nothing(story):
    assert align(stored(story), resent(story)).changes == 0
    assert not align(stored(story), resent(story)).new


@given(st.integers(1, 30), st.integers(0, 29), st.integers(0, 5))
def test_a_missing_start_is_trimming_and_a_longer_end_is_new(length, trimmed, added):
    trimmed %= length
    found = align(stored(told(length)), resent(told(length + added)[trimmed:]))
    assert (found.changes, len(found.new)) == (0, added)
    assert list(found.same.values()) == list(range(trimmed + 1, length + 1))


@given(st.dictionaries(st.sampled_from(range(6, 24, 3)), st.sampled_from(["edit", "delete"])))
def test_edits_and_deletions_are_told_apart(changes):
    story = told(26)
    now = [(u, f"{t} Or not.") if changes.get(n) else (u, t) for n, (u, t) in enumerate(story, 1)]
    found = align(
        stored(story), resent([each for n, each in enumerate(now, 1) if changes.get(n) != "delete"])
    )
    assert set(found.edited.values()) == {n for n, change in changes.items() if change == "edit"}
    assert set(found.missing) == {n for n, change in changes.items() if change == "delete"}
    assert (list(found.new), found.branch_at) == ([], None)


@given(st.integers(1, 20), st.integers(0, 4))
def test_parting_ways_changes_the_end_in_place_or_else_branches(shared, added):
    other_way = [
        (role, f"Then came turn {n}, quite unlike any.") for n, (role, _) in enumerate(told(added, shared))
    ]
    found = align(stored(told(20)), resent(told(shared) + other_way))
    assert found.branch_at == (shared if 20 - shared > MOST_UNDONE else None)
    assert len(found.new) + len(found.edited) == added


def test_a_short_message_that_matches_by_chance_joins_nothing():
    ours = [*told(5), ("user", "Go on."), *told(5, 6)]
    found = align(
        stored(ours), resent([*told(2), ("character", "Another way entirely."), ("user", "Go on.")])
    )
    assert (found.branch_at, list(found.new)) == (2, [2, 3])


def test_histories_with_nothing_in_common_share_nothing():
    assert align(stored(told(4)), resent(told(2, 50))) == Alignment(new=range(2))
