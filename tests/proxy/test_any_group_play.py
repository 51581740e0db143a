"""Random group games with whispers, through all that presets and players do, on a disk that sometimes fills.

Every message holds a word of its own, by which it is followed into requests and into the store.
"""

import os
import random
import re
from contextlib import nullcontext

import pytest
from support.tavern import Provider, Tavern, full_disk

import storykeeper
from storykeeper import StorageError

GAMES = int(os.environ.get("STORYKEEPER_TEST_GAMES", "6"))
FIRST_SEED = int(os.environ.get("STORYKEEPER_TEST_SEED", "1"))
TURNS = 45
CAST = ("Mira", "Kaito", "Noor")
WORDS = """rope tide lamp gull sail chart keel mast fog reef oar net salt bell deck hold tar wind star cove rain
dusk plank crate anchor hull wake spray pier buoy flag knot cargo ledger kettle biscuit compass lantern""".split()  # noqa: SIM905
RULES = [
    ("user", "These are the rules of our game; keep to them."),
    ("assistant", "Understood, I will keep to the rules."),
    ("user", "Write in the past tense, and do not rush the plot."),
    ("assistant", "I will write slowly, in the past tense."),
    ("user", "Never speak for my character."),
    ("assistant", "Your character is yours alone."),
]
WRAPPERS = ["{}", "<user_input>\n{}\n</user_input>", "<turn><latest>{}</latest></turn>"]
REGEXES = [
    None,
    None,
    lambda depth, name, text: "" if name == "Asha" and depth > 5 else text,
    lambda depth, name, text: re.sub(r"\s*<status>.*</status>", "", text) if depth > 2 else text,
    lambda depth, name, text: " ".join(text.split()[:4]) if name in CAST and depth > 5 else text,
]


def marks_in(text):
    return set(re.findall(r"\bmark\d+x\b", text))


class Game:
    def __init__(self, keeper, seed):
        self.keeper, self.chance, self.count = keeper, random.Random(seed), 0
        chance, self.provider = self.chance, Provider(keeper)
        self.provider.connect(context_window=chance.choice([None, 1_400]))
        self.provider.name, self.provider.writes = "Heron", self.write_reply
        self.tavern = Tavern(self.send, CAST, log=[("Mira", self.line())], window=chance.choice([14, 24]))
        self.tavern.before_history = chance.choice([None, None, [], RULES[:2], RULES[:4], RULES])
        self.tavern.wrapper, self.tavern.regex = chance.choice(WRAPPERS), chance.choice(REGEXES)
        self.tavern.streams = chance.random() < 0.5
        self.hearers = {}  # of each secret, by its mark
        self.owed = set()  # the marks that the store was shown, and so must have while they are in the log
        self.seen_whole, self.unsure = set(), set()
        self.speaker, self.is_away, self.is_full, self.was_told = None, False, False, False

    def line(self):
        self.count += 1
        return f"mark{self.count}x {' '.join(self.chance.sample(WORDS, 14))}."

    def write_reply(self):
        """Its audience is worked out from the log, as a player would."""
        text, others_spoke = self.line(), False
        mark = min(marks_in(text))
        for name, said in reversed(self.tavern.log):
            hearers = self.hearers.get(min(marks_in(said), default=""))
            if not marks_in(said) or (hearers and self.speaker not in hearers):
                continue
            if hearers and not (name == self.speaker and others_spoke):
                self.hearers[mark] = hearers & self.hearers.get(mark, hearers)
            if name == self.speaker or (name == "Asha" and not hearers):
                break
            others_spoke = True
        return f"{text}\n<status>{self.chance.choice(WORDS)}</status>"

    def send(self, body):
        if self.is_away:
            return self.write_reply()
        with full_disk(self.keeper) if self.is_full else nullcontext():
            reply = self.provider(body)
        sent, told = self.provider.text, "OOC Storykeeper" in reply
        leaked = {mark for mark in marks_in(sent) if self.speaker not in self.hearers.get(mark, CAST)}
        assert not leaked, f"{self.speaker} was sent {leaked}"
        if self.is_full:
            assert told != self.was_told, "a failure is told once"
            assert "disk is full" in self.keeper.proxy.failure
        else:
            assert not self.keeper.proxy.failure
            self.owed |= {m for name, text in self.tavern.sent if name != "Narrator" for m in marks_in(text)}
            self.seen_whole |= {
                m for _, text in self.tavern.sent if len(text.split()) > 14 for m in marks_in(text)
            }
        self.was_told = self.is_full
        if not (self.is_full or self.provider.relayed[-1].is_answered):
            newest = self.tavern.log[-1][1]
            assert all(
                mark in sent
                for mark in marks_in(newest)
                if mark not in self.hearers and self.tavern.log[-1][0] == "Asha"
            )
            assert self.count < 25 or "vermilion" in sent, "the correction is missing"
        return reply

    def reply(self, name=None):
        self.speaker = name or self.chance.choice(CAST)
        try:
            self.tavern.reply(self.speaker)
        except StorageError:
            assert self.is_full

    def whisper(self):
        hearers, text = self.chance.sample(CAST, self.chance.randint(1, 2)), self.line()
        self.hearers[min(marks_in(text))] = set(hearers)
        return hearers, f"(/whisper {', '.join(hearers)}: {text})"

    def exchange(self, *, may_whisper=True):
        hearers, text = self.whisper() if may_whisper and self.chance.random() < 0.25 else ([], self.line())
        self.tavern.log.append(("Asha", text))
        speakers = [*hearers, *self.chance.sample(CAST, self.chance.randint(0 if hearers else 1, 1))]
        for name in self.chance.sample(speakers, len(speakers)):
            self.reply(name)

    def tamper(self):
        """Change the history, well inside what the next request sends."""
        log, chance, roll = self.tavern.log, self.chance, self.chance.random()
        place = len(log) - chance.randint(2, 4)
        name, text = log[place]
        if roll < 0.25:
            log.insert(
                place,
                chance.choice([("Asha", self.line()), ("Asha", self.whisper()[1]), ("Kaito", self.line())]),
            )
        elif roll < 0.35:
            log.append(("Narrator", self.line()))
            self.owed |= marks_in(log[-1][1])
        elif roll < 0.6:
            log.insert(len(log) - chance.randint(1, 4), log.pop(place))
        elif roll < 0.75:
            if (
                name == "Asha" and self.tavern.regex is REGEXES[2]
            ):  # it may be just where the regex would take it
                self.unsure |= marks_in(text)
            del log[place]
        elif roll < 0.9:
            log[place] = name, text.replace("x ", "x and then ", 1)
        elif log[-1][0] in CAST:
            self.reply(log.pop()[0])

    def play(self):
        chance = self.chance
        self.tavern.log.append(("Asha", "(OOC: Mira's eyes are vermilion, not blue.)"))
        self.reply("Mira")
        for _ in range(8):
            self.exchange()
        for _ in range(TURNS):
            roll = chance.random()
            if roll < 0.45:
                self.tamper()
            elif roll < 0.53:
                self.is_full = True
                self.exchange()
                self.is_full = False
            elif roll < 0.58:
                self.is_away = True
                turns = chance.choice([1, 15])
                for _ in range(turns):  # once a whisper is trimmed, nothing shows what its answer was
                    self.exchange(may_whisper=turns == 1)
                self.is_away = False
            elif roll < 0.62 and self.tavern.before_history is not None:
                self.tavern.before_history = RULES[: chance.choice([0, 2, 4, 6])]
            elif roll < 0.66:
                self.tavern.log.append(("Asha", "(/facts)"))
                self.reply()
            self.exchange()
            if roll < 0.45 or roll > 0.52:
                self.exchange()
        for _ in range(3):
            self.exchange()


@pytest.mark.parametrize("seed", range(FIRST_SEED, FIRST_SEED + GAMES))
def test_no_secret_leaks_no_message_is_lost_and_no_request_silently_lacks_memory(seed):
    with storykeeper.open(helper="none") as keeper:
        game = Game(keeper, seed)
        game.play()
        in_the_log = marks_in(" ".join(text for _, text in game.tavern.log))
        stored = [mark for _, text in game.provider.stored for mark in marks_in(text)]
        assert game.owed & in_the_log <= set(stored), "lost"
        assert set(stored) <= in_the_log | game.unsure, "deleted, and still remembered"
        assert (len(stored), len(keeper.chats())) == (len(set(stored)), 1)
        short = {
            mark for _, text in game.provider.stored if len(text.split()) < 15 for mark in marks_in(text)
        }
        assert not short & game.seen_whole, "cut short"
