"""A long game in a front end with a short window: two chats that share a greeting, and all that a player does."""

import os
import random

from support.tavern import Provider, Tavern

import storykeeper

TURNS = int(os.environ.get("STORYKEEPER_TEST_TURNS", "500"))
THINGS = ["nets", "ropes", "barrels", "sails", "charts", "lamps", "oars", "anchors"]
PETS = ["Magistrate", "Pumpernickel"]


def play_a_turn(tavern, chance, turn):
    """Gives a branch, if the player made one."""
    roll, thing = chance.random(), chance.choice(THINGS)
    if roll < 0.10:
        tavern.quietly()
        tavern.swipe()
    elif roll < 0.17:
        tavern.edit(-chance.randint(2, 6), f"On second thoughts, at turn {turn}, the {thing} could wait.")
    elif roll < 0.21:
        del tavern.log[-chance.randint(2, 5)]
    elif roll < 0.25:
        del tavern.log[-chance.randint(1, 4) :]
    elif roll < 0.28:
        tavern.go_on()
    elif roll < 0.31:
        tavern.impersonate()
    branch = tavern.branch(len(tavern.log) - chance.randint(4, 12)) if roll > 0.985 else None
    (branch or tavern).say("Go on." if chance.random() < 0.15 else f"At turn {turn} I saw to the {thing}.")
    return branch


def test_transcripts_match_what_the_player_kept_and_an_early_detail_is_still_there():
    with storykeeper.open(helper="none") as keeper:
        provider, chance = Provider(keeper), random.Random(int(os.environ.get("STORYKEEPER_TEST_SEED", "1")))
        games = [(Tavern(provider, window=10), pet) for pet in PETS]
        for turn in range(1, 11):
            for tavern, pet in games:
                tavern.say(f"My tortoise is called {pet}." if turn == 3 else f"At turn {turn} I came aboard.")
        for turn in range(11, TURNS):
            tavern, pet = chance.choice(games[:2] if chance.random() < 0.7 else games)
            if branch := play_a_turn(tavern, chance, turn):
                games.append((branch, pet))
            assert provider.stored == (branch or tavern).kept, f"at turn {turn}"
        for tavern, pet in games:
            tavern.say("What is my tortoise called?")
            assert [name for name in PETS if name in provider.text] == [pet]
            assert provider.stored == tavern.kept
