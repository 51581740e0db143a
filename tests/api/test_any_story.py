"""Whatever is done to a story, in whatever order, a prompt holds nothing stale and nothing unseen.

Every wording and fact carries a token of its own, and the helper copies all that it is shown into its
summaries and state entries, earlier ones included. A plain model of the rules says who may be shown which tokens.
"""

import copy
import os
import re
import tempfile
import zlib
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import takewhile
from unittest.mock import patch

from hypothesis import Phase, event, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, precondition, rule
from support.stories import CopyingHelper, ScriptedModel, text_of

import storykeeper

CAST = ("Mira", "Kaito", "Noor")
TOPICS = ("lantern", "compass", "anchor")
CAP = 800

names = st.sampled_from(CAST)
groups = st.sets(names, max_size=2)
topics = st.sampled_from(TOPICS)
picks = st.integers(0, 1000)
has_messages = precondition(lambda self: self.story.said)
has_scenes = precondition(lambda self: self.chat.scenes.all())


@dataclass
class Said:
    speaker: str
    tokens: list
    hidden_from: set = field(default_factory=set)
    whisper_to: set | None = None
    listener: str | None = None
    active: int = 0
    pending: bool = False  # a model has yet to say who is elsewhere
    sleeper: str | None = None  # who dozes off in its first wording
    checked: bool = False  # the scene check has read that wording, and no other since
    opens_a_scene: bool = False

    def reaches(self, reader):
        heard = self.whisper_to is None or reader in (self.speaker, *self.whisper_to)
        return heard and reader not in self.hidden_from


@dataclass
class Story:
    id: str
    said: dict = field(default_factory=dict)
    facts: dict = field(default_factory=dict)  # by token: the newest number then, and whom it is kept from
    vouched: dict = field(
        default_factory=lambda: defaultdict(set)
    )  # tokens in hand-written recaps, by reader
    invited: set = field(default_factory=set)  # numbers and readers whom the user ever put in their scene
    decided_through: int = 0  # the last message of any scene whose audience the user set
    disabled: set = field(default_factory=set)  # numbers
    entries: dict = field(
        default_factory=dict
    )  # added by hand, by token: the newest number then, and who knows
    ever_ended: set = field(default_factory=set)  # the last messages of scenes
    dozes: set = field(default_factory=set)  # numbers
    predecessors: list = field(default_factory=list)  # each with the last number that counts

    def parts(self, before=10**9):
        return [*self.predecessors, (self, before - 1)]

    def seen(self, reader, before=10**9):
        known = (said for story, last in self.parts(before) for n, said in story.said.items() if n <= last)
        return {said.tokens[said.active] for said in known if said.reaches(reader)}

    def excused(self, reader):
        """Facts, and what the user wrote by hand, which outlives edits but never a new secret."""
        tokens = set()
        for story, last in self.parts():
            kept_from = {t for said in story.said.values() if not said.reaches(reader) for t in said.tokens}
            tokens |= story.vouched[reader] - kept_from
            tokens |= {t for t, (n, hidden) in story.facts.items() if n <= last and reader not in hidden}
            tokens |= {t for t, (n, known_to) in story.entries.items() if n <= last and reader in known_to}
        return tokens

    def slept_through(self, reader):
        """The messages after one that the helper has read and in which a reader dozes off, until anything changes."""
        missed, asleep = {}, False
        for n, said in sorted(self.said.items()):
            if reader in (said.speaker, said.listener) or said.opens_a_scene or said.active:
                asleep = False
            elif said.sleeper == reader and said.checked:
                asleep = True
            if asleep and reader not in (said.whisper_to or ()) and (n, reader) not in self.invited:
                missed[n] = said.tokens[said.active]
            following = min((later for later in self.said if later > n), default=10**9)
            asleep &= not any(n <= last < following for last in self.ever_ended)
        return missed

    def allowed(self, reader, before=10**9):
        return self.seen(reader, before) | self.excused(reader)

    def answering(self, reader):
        """Whom a reply is hidden from and whispered to: it goes to those who heard every whisper that it answers."""
        hidden_from, whisper_to = set(), None
        heard = (said for _, said in sorted(self.said.items(), reverse=True) if said.reaches(reader))
        for others_since, said in enumerate(heard):
            if said.whisper_to is not None and not (said.speaker == reader and others_since):
                people = {said.speaker, *said.whisper_to}
                hidden_from |= said.hidden_from
                whisper_to = people if whisper_to is None else whisper_to & people
            if said.speaker == reader or (said.speaker == "Asha" and said.whisper_to is None):
                break
        return hidden_from, whisper_to

    def missed(self, reader, scenes):
        """The messages of the closed scenes that a reader cannot have been in."""
        missed = {}
        for scene in scenes:
            own = {n: said for n, said in self.said.items() if scene.first <= n <= scene.last}
            if not any(reader in (said.speaker, said.listener, said.sleeper) for said in own.values()):
                missed |= {
                    n: said.tokens[said.active]
                    for n, said in own.items()
                    if reader not in (said.whisper_to or ()) and (n, reader) not in self.invited
                }
        return missed


def tokens_in(text):
    return set(re.findall(r"tok\d+x", text))


def one_of(things, choice):
    return things[choice % len(things)]


class AnyStory(RuleBasedStateMachine):
    cap = CAP
    model_options = False  # recollections, automatic visibility and a decision model

    def __init__(self):
        super().__init__()
        self.folder, self.model, self.made = tempfile.TemporaryDirectory(), ScriptedModel(), 0
        self.away, self.judged = {}, []  # who a token's text says is away; what recall was asked
        # A helper that copies its context is often refused, but nothing may leak if it is not.
        self.unchecked = patch("storykeeper.summaries.grounding.fault", return_value=None)
        self.unchecked.start()
        self.open()
        self.story = Story(self.keeper.create_chat(CAST, "Asha").id)
        self.stories = [self.story]

    def open(self):
        self.keeper = storykeeper.open(
            self.folder.name, model=self.answer, helper=CopyingHelper(thorough=True), embeddings="none"
        )

    def answer(self, request):
        """The chat model is also the decision model, which fails in mist and recalls by whim."""
        if "yes or no" not in request.messages[0]["content"]:
            return self.model(request)
        shown, _, question = request.messages[-1]["content"].partition("\n</messages>")
        last = shown.splitlines()[-1]
        if "An earlier" in question:
            self.judged.append(shown + question)
            return ("yes", "yes", "no", "perhaps")[zlib.crc32(question.encode()) % 4]
        if who := re.search(r"Is (\w+) clearly", question):
            return "perhaps" if "mist" in last else "yes" if f"{who[1]} is away" in last else "no"
        return "yes" if ": Later" in last else "no"

    def decide(self, before=10**9):
        waiting = [said for n, said in sorted(self.story.said.items()) if said.pending and n < before]
        for said in waiting[-12:]:
            said.hidden_from = said.hidden_from | self.away[said.tokens[said.active]] - {said.speaker}
        for said in waiting:
            said.pending = False

    def was_asked_with(self):
        """All that the chat model and the decision model were shown for the last reply."""
        shown, self.judged = [self.model.last_prompt, *self.judged], []
        event(f"replied with a recollection: {' remembers: ' in shown[0]}")
        return tokens_in(" ".join(shown))

    def teardown(self):
        self.keeper.close()
        self.folder.cleanup()
        self.unchecked.stop()

    @property
    def chat(self):
        return self.keeper.chat(self.story.id)

    def token(self):
        self.made += 1
        return f"tok{self.made}x"

    def wording(self, topic, listener=None, later=False):
        token, aside = self.token(), f" {listener} listens." if listener else ""
        absent, in_mist = CAST[self.made % 3], self.made % 10 == 0
        self.away[token] = {absent} if self.model_options and self.made % 5 < 2 and not in_mist else set()
        if self.away[token] or (self.model_options and in_mist):
            aside += f" {absent} is away{' in the mist' * in_mist}."
        return token, f"{'Later, about' if later else 'About'} the {topic}, I say {token} and no more.{aside}"

    def pick(self, choice):
        number = one_of(sorted(self.story.said), choice)
        return number, self.story.said[number]

    @initialize(
        scenes=st.sampled_from([True, True, True, False]), helper=st.sampled_from([None, None, "none"])
    )
    def play_past_the_live_window(self, scenes, helper):
        self.chat.configure(
            max_context=CAP, memory_budget=380, tail=2, scenes=scenes, auto_summary=True, helper=helper
        )
        if self.model_options:
            self.chat.configure(scenes=True, helper=None, max_context=self.cap, memory_budget=900)
            self.chat.configure(recollections=True, auto_visibility=True, decision_model="default")
        for turn in range(32):
            speaker = ("Asha", CAST[turn // 4 % 3], "Asha", CAST[turn // 8 % 3])[turn % 4]
            hidden_from = {CAST[turn % 3]} if turn % 7 == 0 else set()
            self.add(speaker, TOPICS[turn % 3], hidden_from, None, "Mira" if turn % 9 == 0 else None, False)
            if turn % 12 == 5 and scenes and helper is None and not self.model_options:
                self.doze_off(CAST[turn % 5 % 3], TOPICS[0], then_prepare=False)
            if turn % 4 == 3:
                self.chat.scenes.end()
        if self.model_options:  # whose larger prompts have room for recollections, and so for more history
            self.chat.window.mark(29)
        self.prepare()

    @rule(
        speaker=st.just("Asha") | names,
        topic=topics,
        hidden_from=groups,
        whisper_to=st.none() | groups,
        listener=st.none() | names,
        later=st.booleans(),
    )
    def add(self, speaker, topic, hidden_from, whisper_to, listener, later):
        token, text = self.wording(topic, listener, later)
        message = self.chat.add(speaker, text, hidden_from=hidden_from, whisper_to=whisper_to)
        pending = self.model_options and not hidden_from and whisper_to is None
        self.story.said[message.number] = Said(
            speaker, [token], hidden_from, whisper_to, listener, 0, pending, opens_a_scene=later
        )
        if pending and speaker == "Asha":
            self.decide()

    @precondition(
        lambda self: not self.model_options and self.chat.upkeep.helper and self.chat.settings.scenes
    )
    @rule(sleeper=names, topic=topics, then_prepare=st.booleans())
    def doze_off(self, sleeper, topic, then_prepare):
        self.add(sleeper, topic, set(), None, None, False)
        token, text = self.wording(topic)
        number = self.chat.add("Asha", f"{sleeper} dozes. {text}").number
        self.story.said[number] = Said("Asha", [token], sleeper=sleeper)
        self.story.dozes.add(number)
        self.add("Asha", topic, set(), None, None, False)
        if then_prepare:
            self.prepare()

    @rule(topic=topics, known_to=groups)
    def add_an_entry(self, topic, known_to):
        self.chat.state.add(f"The {topic} is {(token := self.token())}.", known_to=known_to)
        self.story.entries[token] = self.chat_length(), known_to

    def chat_length(self):
        return self.keeper._engine.info(self.story.id).next_number - 1  # which counts deleted messages

    @precondition(lambda self: self.chat.state.history())
    @rule(choice=picks, action=st.sampled_from(["edit", "pin", "delete"]))
    def change_an_entry(self, choice, action):
        entry = one_of(self.chat.state.history(), choice)
        if action == "edit":
            self.chat.state.edit(entry.id, f"{entry.text[:900]} It rained.")
            for reader in entry.known_to:
                self.story.vouched[reader] |= tokens_in(entry.text)
        else:
            getattr(self.chat.state, action)(entry.id)

    @rule(reader=names, topic=topics)
    def reply(self, reader, topic):
        token, text = self.wording(topic)
        self.model.will_say(text)
        number = self.chat.reply(reader).finish().message.number
        self.decide()
        assert self.was_asked_with() <= self.story.allowed(reader)
        said = self.story.said[number] = Said(reader, [token], *self.story.answering(reader))
        said.pending = self.model_options and said.whisper_to is None

    @rule()
    def prepare(self):
        self.chat.prepare()
        for said in self.story.said.values():
            said.checked = said.active == 0
        event(f"prepared with state: {bool(self.chat.state.current())}")
        assert not [problem for problem in self.chat.upkeep.health() if problem.kind in ("failure", "gap")]
        event(f"prepared with merges: {bool(self.chat.summaries.all('merge'))}")

    @has_messages
    @rule(choice=picks, topic=topics, by_hand=st.booleans(), then_prepare=st.booleans())
    def edit_or_swipe(self, choice, topic, by_hand, then_prepare):
        (number, said), (token, text) = self.pick(choice), self.wording(topic)
        if by_hand or said.speaker == "Asha":
            self.chat.edit(number, text)
        else:
            self.model.will_say(text)
            self.chat.regenerate(number).finish()
            self.decide(before=number)
            assert self.was_asked_with() <= self.story.allowed(said.speaker, before=number)
        said.tokens, said.active, said.checked = [*said.tokens, token], len(said.tokens), False
        if then_prepare:
            self.prepare()

    @has_messages
    @rule(choice=picks, version=picks)
    def swipe_back(self, choice, version):
        number, said = self.pick(choice)
        said.active = version % len(said.tokens)
        said.checked &= said.active == 0
        self.chat.choose_version(number, said.active)

    @has_messages
    @rule(choice=picks)
    def delete(self, choice):
        number, _ = self.pick(choice)
        self.chat.delete(number)
        del self.story.said[number]

    @has_messages
    @rule(choice=picks)
    def archive(self, choice):
        number = one_of(sorted(self.story.said)[-4:], choice)
        self.chat.archive(number, not self.chat.message(number).archived)
        self.prepare()

    @has_messages
    @rule(choice=picks, name=names)
    def hide(self, choice, name):
        number, said = self.pick(choice)
        self.chat.hide(number, [name])
        said.hidden_from, said.pending = said.hidden_from | {name}, False

    @has_messages
    @rule(choice=picks, whisper_to=st.none() | groups)
    def whisper(self, choice, whisper_to):
        number, said = self.pick(choice)
        self.chat.set_audience(number, whisper_to=whisper_to)
        said.hidden_from, said.whisper_to, said.pending = set(), whisper_to, False
        # Its answers may become whispers too, but only among the same people.
        later = ((n, each) for n, each in sorted(self.story.said.items()) if n > number)
        for n, answer in takewhile(lambda each: each[1].speaker != "Asha", later):
            ids = self.chat.message(n).audience.whisper_to
            hearers = None if ids is None else {self.chat.cast.get(each).name for each in ids}
            if hearers is not None and hearers != answer.whisper_to:
                assert hearers <= {said.speaker, *whisper_to}
                assert answer.whisper_to is None or hearers <= answer.whisper_to
                answer.whisper_to, answer.pending = hearers, False

    @rule(topic=topics, hidden_from=groups)
    def state_a_fact(self, topic, hidden_from):
        fact = self.chat.facts.add("Asha", topic, self.token(), hidden_from=hidden_from).fact
        self.story.facts[fact.value] = fact.number, hidden_from
        self.chat.summaries.rewrite(
            [each.id for each in self.chat.summaries.all("recap") if not each.by_hand][-2:]
        )

    @precondition(lambda self: self.story.facts)
    @rule(choice=picks)
    def delete_a_fact(self, choice):
        token = one_of(sorted(self.story.facts), choice)
        self.chat.facts.delete(next(fact.id for fact in self.chat.facts.history() if fact.value == token))
        del self.story.facts[token]

    @has_messages
    @rule(choice=picks)
    def end_a_scene(self, choice):
        with suppress(storykeeper.InvalidInput):  # its recap is hand-written
            self.chat.scenes.end(self.pick(choice)[0])

    @has_scenes
    @rule(choice=picks)
    def reopen_a_scene(self, choice):
        with suppress(storykeeper.InvalidInput):
            self.chat.scenes.reopen(one_of(self.chat.scenes.all(), choice).number)

    @has_scenes
    @rule(choice=picks, present=groups)
    def say_who_was_there(self, choice, present):
        scene = self.chat.scenes.set_audience(one_of(self.chat.scenes.all(), choice).number, present)
        self.story.invited |= {(n, name) for n in range(scene.first, scene.last + 1) for name in present}
        self.story.decided_through = max(self.story.decided_through, scene.last)

    @has_scenes
    @rule(choice=picks, enabled=st.booleans())
    def switch_a_scene(self, choice, enabled):
        scene = self.chat.scenes.enable(one_of(self.chat.scenes.all(), choice).number, enabled)
        own = set(range(scene.first, scene.last + 1))
        self.story.disabled = self.story.disabled - own if enabled else self.story.disabled | own

    @has_scenes
    @rule(choice=picks)
    def delete_a_recap(self, choice):
        if (scene := one_of(self.chat.scenes.all(), choice)).recap and scene.recap.text:
            self.chat.scenes.delete_recap(scene.number)

    @has_scenes
    @rule(choice=picks)
    def rescan(self, choice):
        with suppress(storykeeper.InvalidInput):  # a recap is hand-written, or scenes are off
            self.chat.scenes.rescan(one_of(self.chat.scenes.all(), choice).first)

    @has_scenes
    @rule(choice=picks)
    def touch_up_a_recap(self, choice):
        scene = one_of(self.chat.scenes.all(), choice)
        if scene.recap and scene.recap.state == "ready":
            self.chat.scenes.edit(scene.number, f"{scene.recap.text}\n\nIt rained.")
            for reader in CAST:
                self.story.vouched[reader] |= tokens_in(scene.recap.text) & self.story.allowed(reader)

    @precondition(lambda self: self.model_options and self.chat.scenes.all())
    @rule(choice=picks)
    def touch_up_recollections(self, choice):
        scene = one_of(self.chat.scenes.all(), choice)
        for each in (each for each in scene.recollections if each.state == "ready"):
            self.chat.scenes.set_recollection(scene.number, each.character, f"{each.text} It rained.")
            # Unlike a recap, it does not outlive an edit. Only the facts in it are excused.
            self.story.vouched[each.character] |= tokens_in(each.text) & self.story.facts.keys()

    @has_messages
    @rule(choice=picks)
    def branch(self, choice):
        last, _ = self.pick(choice)
        branch = Story(self.chat.branch(last).id, predecessors=self.story.predecessors)
        branch.said = {n: copy.deepcopy(said) for n, said in self.story.said.items() if n <= last}
        branch.facts = {token: fact for token, fact in self.story.facts.items() if fact[0] <= last}
        branch.vouched, branch.invited = copy.deepcopy(self.story.vouched), set(self.story.invited)
        branch.entries = {token: entry for token, entry in self.story.entries.items() if entry[0] <= last}
        branch.ever_ended, branch.dozes = set(self.story.ever_ended), set(self.story.dozes)
        branch.decided_through = self.story.decided_through
        branch.disabled = {n for n in self.story.disabled if n <= last}
        self.stories.append(branch)
        self.story = branch

    @rule()
    def sequel(self):
        self.decide()
        last = self.chat_length()
        earlier = [*self.story.predecessors, (self.story, last)]
        self.stories.append(Story(self.chat.sequel().id, predecessors=earlier))
        self.story = self.stories[-1]

    @rule(choice=picks)
    def switch_story(self, choice):
        self.story = one_of(self.stories, choice)

    @rule()
    def reopen(self):
        before = [self.chat.prompt(reader) for reader in CAST]
        self.keeper.close()
        self.open()
        assert [self.chat.prompt(reader) for reader in CAST] == before

    @invariant()
    def prompts_hold_only_what_their_reader_may_know(self):
        chat, story = self.chat, self.story
        scenes = chat.scenes.all() if chat.settings.scenes else []
        story.ever_ended |= {scene.last for scene in scenes}
        for reader in CAST:
            prompt = chat.prompt(reader)
            told = tokens_in(" ".join([text_of(prompt), *(each.text for each in chat.state.history(reader))]))
            assert told <= story.allowed(reader)
            assert prompt.report.tokens <= self.cap
            missed = story.missed(reader, scenes) | story.slept_through(reader)
            event(f"slept through something: {bool(story.slept_through(reader))}")
            assert told.isdisjoint(set(missed.values()) - story.excused(reader))

            # The other half of the promise: what a reader surely knows can be found.
            found = tokens_in(chat.recall(" ".join(TOPICS), reader=reader, budget=20_000).text)
            open_from = max(scenes[-1].last if scenes else 0, story.decided_through) + 1
            dozing_from = min(
                (n for n in story.dozes if n > (scenes[-1].last if scenes else 0)), default=10**9
            )
            in_the_open = {
                said.tokens[said.active] for n, said in story.said.items() if open_from <= n < dozing_from
            }
            assert found <= story.allowed(reader)
            assert found.isdisjoint(missed.values())
            disabled = {said.tokens[said.active] for n, said in story.said.items() if n in story.disabled}
            assert found.isdisjoint(disabled)
            assert (in_the_open - disabled) & story.seen(reader) <= found


class AnyStoryWithModelOptions(AnyStory):
    model_options, cap = True, 2_000


TestAnyStory, TestAnyStoryWithModelOptions = AnyStory.TestCase, AnyStoryWithModelOptions.TestCase
# A story of 30 steps builds about 90 prompts.
TestAnyStory.settings = TestAnyStoryWithModelOptions.settings = settings(
    max_examples=int(os.environ.get("STORYKEEPER_TEST_STORIES", "6")),
    stateful_step_count=30,
    phases=[Phase.generate],  # shrinking a story takes many minutes
)
