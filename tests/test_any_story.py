"""Whatever is done to a story, in whatever order, a prompt holds nothing stale and nothing unseen.

Every wording carries a token of its own. A plain model of the rules says who may be shown which tokens.
"""

import copy
import re
import tempfile
from dataclasses import dataclass, field

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from support import ScriptedModel, text_of

import storykeeper

CAST = ("Mira", "Kaito", "Noor")
TOPICS = ("lantern", "compass", "anchor")
CAP = 520

names = st.sampled_from(CAST)
groups = st.sets(names, max_size=2)
topics = st.sampled_from(TOPICS)
picks = st.integers(0, 1000)


@dataclass
class Said:
    speaker: str
    tokens: list
    active: int = 0
    hidden_from: set = field(default_factory=set)
    whisper_to: set | None = None

    def reaches(self, reader):
        heard = self.whisper_to is None or reader in (self.speaker, *self.whisper_to)
        return heard and reader not in self.hidden_from


@dataclass
class Story:
    id: str
    said: dict
    predecessors: list = field(default_factory=list)  # each with the last number that counts

    def allowed(self, reader, before=10**9):
        parts = [*self.predecessors, (self, before - 1)]
        known = (said for story, last in parts for number, said in story.said.items() if number <= last)
        return {said.tokens[said.active] for said in known if said.reaches(reader)}


def tokens_in(text):
    return set(re.findall(r"tok\d+x", text))


class AnyStory(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder, self.model, self.made = tempfile.TemporaryDirectory(), ScriptedModel(), 0
        self.keeper = storykeeper.open(self.folder.name, model=self.model, embeddings="none")
        chat = self.keeper.create_chat(CAST, "Asha")
        chat.configure(max_context=CAP, memory_budget=250, tail=2)
        self.story = Story(chat.id, {})
        self.stories = [self.story]

    def teardown(self):
        self.keeper.close()
        self.folder.cleanup()

    @property
    def chat(self):
        return self.keeper.chat(self.story.id)

    def wording(self, topic):
        self.made += 1
        return f"tok{self.made}x", f"About the {topic}, I must say tok{self.made}x and nothing more."

    def pick(self, choice):
        number = sorted(self.story.said)[choice % len(self.story.said)]
        return number, self.story.said[number]

    @initialize()
    def play_past_the_live_window(self):
        for turn in range(14):
            self.add(("Asha", *CAST)[turn % 4], TOPICS[turn % 3], set(), None)

    @rule(speaker=st.just("Asha") | names, topic=topics, hidden_from=groups, whisper_to=st.none() | groups)
    def add(self, speaker, topic, hidden_from, whisper_to):
        token, text = self.wording(topic)
        message = self.chat.add(speaker, text, hidden_from=hidden_from, whisper_to=whisper_to)
        self.story.said[message.number] = Said(speaker, [token], 0, hidden_from, whisper_to)

    @rule(reader=names, topic=topics)
    def reply(self, reader, topic):
        token, text = self.wording(topic)
        self.model.will_say(text)
        number = self.chat.reply(reader).finish().message.number
        assert tokens_in(self.model.last_prompt) <= self.story.allowed(reader)
        self.story.said[number] = Said(reader, [token])

    @precondition(lambda self: self.story.said)
    @rule(choice=picks, topic=topics, by_hand=st.booleans())
    def edit_or_swipe(self, choice, topic, by_hand):
        (number, said), (token, text) = self.pick(choice), self.wording(topic)
        if by_hand or said.speaker == "Asha":
            self.chat.edit(number, text)
        else:
            self.model.will_say(text)
            self.chat.regenerate(number).finish()
            assert tokens_in(self.model.last_prompt) <= self.story.allowed(said.speaker, before=number)
        said.tokens, said.active = [*said.tokens, token], len(said.tokens)

    @precondition(lambda self: self.story.said)
    @rule(choice=picks, version=picks)
    def swipe_back(self, choice, version):
        number, said = self.pick(choice)
        said.active = version % len(said.tokens)
        self.chat.choose_version(number, said.active)

    @precondition(lambda self: self.story.said)
    @rule(choice=picks)
    def delete(self, choice):
        number, _ = self.pick(choice)
        self.chat.delete(number)
        del self.story.said[number]

    @precondition(lambda self: self.story.said)
    @rule(choice=picks, name=names)
    def hide(self, choice, name):
        number, said = self.pick(choice)
        self.chat.hide(number, [name])
        said.hidden_from = said.hidden_from | {name}

    @precondition(lambda self: self.story.said)
    @rule(choice=picks, whisper_to=st.none() | groups)
    def whisper(self, choice, whisper_to):
        number, said = self.pick(choice)
        self.chat.set_audience(number, whisper_to=whisper_to)
        said.hidden_from, said.whisper_to = set(), whisper_to

    @precondition(lambda self: self.story.said)
    @rule(choice=picks)
    def branch(self, choice):
        last, _ = self.pick(choice)
        shared = {number: copy.deepcopy(said) for number, said in self.story.said.items() if number <= last}
        self.stories.append(Story(self.chat.branch(last).id, shared, self.story.predecessors))
        self.story = self.stories[-1]

    @rule()
    def sequel(self):
        earlier = [*self.story.predecessors, (self.story, max(self.story.said, default=0))]
        self.stories.append(Story(self.chat.sequel().id, {}, earlier))
        self.story = self.stories[-1]

    @rule(choice=picks)
    def switch_story(self, choice):
        self.story = self.stories[choice % len(self.stories)]

    @rule()
    def reopen(self):
        self.keeper.close()
        self.keeper = storykeeper.open(self.folder.name, model=self.model, embeddings="none")

    @invariant()
    def prompts_hold_only_what_their_reader_may_know(self):
        chat = self.chat
        for reader in CAST:
            prompt, allowed = chat.prompt(reader), self.story.allowed(reader)
            assert tokens_in(text_of(prompt)) <= allowed
            assert prompt.report.tokens <= CAP
            # The other half of the promise: all that may be known can be found.
            assert tokens_in(chat.recall(" ".join(TOPICS), reader=reader, budget=9000).text) == allowed


TestAnyStory = AnyStory.TestCase
TestAnyStory.settings = settings(max_examples=12, stateful_step_count=30)
