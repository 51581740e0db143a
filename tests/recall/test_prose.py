"""Recall in a story of long replies, and in languages that inflect."""

import random
import shutil
import sqlite3
from contextlib import closing

import pytest
from support import ROOT
from support.stories import CopyingHelper, recalled, sent
from support.tavern import Provider, Tavern

import storykeeper

SCENERY = """wind rope gull tide mist plank lantern kettle harbour cloud ripple awning shutter barrel cobble chimney
pebble thistle heron rafter puddle hedge bramble meadow""".split()  # noqa: SIM905


def scenery(chance):
    a, b, c, d, e, f = chance.sample(SCENERY, 6)
    return f"*The {a} leans on the {b} while she watches the {c}. Past the {d}, a {e} settles slowly near the {f}.*"


def reply(chance, said='"So it goes, and so it will go on going for a good while yet," *she says.*'):
    return "\n\n".join(
        [f"{scenery(chance)} {scenery(chance)}", said, f"{scenery(chance)} {scenery(chance)}"]
        + [scenery(chance)] * 2
    )


@pytest.fixture
def helper():
    return "none"


@pytest.fixture
def tale(solo):
    """Forty exchanges of scenery, in which a compass is lent, and much later given away."""
    chance, said = (
        random.Random(1),
        {
            3: '"Take my compass, the silver one with the swallow, and keep it under your coat."',
            25: '"I have given the silver swallow to Pim. He needs it more than either of us does now."',
        },
    )
    for turn in range(40):
        solo.add("Asha", scenery(chance))
        solo.add("Mira", reply(chance, *([said[turn]] if turn in said else [])))
        if turn % 5 == 4:
            solo.scenes.end()
    solo.configure(max_context=4_000, memory_budget=2_000)
    solo.prepare()
    return solo


def test_the_paragraph_that_matters_is_quoted_with_a_later_mention_in_other_words(tale):
    tale.say('"Who has the compass now?"')
    prompt = tale.prompt()
    assert ("Take my compass" in sent(tale), "to Pim" in sent(tale)) == (True, True)
    assert all(quote.end - quote.start < 300 for quote in prompt.report.recalled)


def test_a_small_budget_goes_to_recall_and_a_large_one_has_key_lines_too(tale):
    tale.say('"Who has the compass now?"')
    assert "key lines" not in sent(tale).lower()
    tale.configure(max_context=8_500, memory_budget=6_500)
    assert "key lines" in sent(tale).partition("</story_so_far>")[0].lower()


def test_small_talk_gets_less_than_half_the_budget(tale):
    tale.say("*I watch the gull and the tide.*")
    assert tale.prompt().report.sections.get("recalled_scenes", 0) < 1_000


def test_a_narrated_story_is_not_given_the_dates_on_which_it_was_typed(tale, keeper):
    tale.say('"Who has the compass now?"')
    chat = keeper.create_chat(["Kaito"], user="Asha")
    today = str(chat.say("I bought a compass.").at.astimezone(chat.settings.zone).date())
    assert (today in sent(tale), today in recalled(chat, "compass", "Kaito")) == (False, True)


@pytest.mark.parametrize(
    ("name", "common"),
    [("Will", "I will mend the net, and you will watch."), ("Hope", "I hope it stays dry, I do hope so.")],
)
def test_a_name_is_found_though_it_is_a_common_word(solo, name, common):
    solo.add("Mira", f"{name} owns the ferry.")
    solo.add("Mira", f"We owe {name} a favour.")
    for _ in range(30):
        solo.add("Mira", common)
    assert "a favour" in solo.recall(f"What do we know of {name}?", reader="Mira", budget=60).text
    assert "owns the ferry" in recalled(solo, f"Tell me about {name}.")


@pytest.mark.parametrize(
    ("said", "asked"),
    [
        ("Anahtarları sandığın içine sakladım.", "Anahtar nerede?"),
        ("Dün İstanbul'dan bir mektup geldi.", "istanbul"),
        ("أخفيت الكتاب تحت السرير", "أين كتابي؟"),
        ("Los caballos corrieron hasta el río.", "¿Corre el caballo?"),
        ("Die Kinder spielen in den alten Häusern.", "Wo ist das Haus?"),
        ("Piilotin avaimet vanhaan taloon eilen illalla.", "Missä talo on?"),
    ],
)
def test_an_inflected_word_is_found(solo, said, asked):
    solo.add("Mira", "The weather is fine.")
    solo.add("Mira", said)
    assert said in recalled(solo, asked)


@pytest.mark.parametrize(
    ("said", "is_told"), [("Bu sabah çarşıya gittim ve {} elma aldım.", True), ("I bought {} apples.", False)]
)
def test_a_story_that_is_not_in_english_hears_of_the_multilingual_model_once(said, is_told):
    with storykeeper.open(helper="none", embeddings="builtin") as keeper:
        tavern = Tavern(provider := Provider(keeper))
        provider.writes = lambda: said.format(-len(provider.relayed))
        replies = "".join(tavern.say(said.format(count)) for count in range(8))
        assert replies.count("set the chat's embeddings to multilingual") == is_told
        news = [provider.chat.upkeep.announcement() or "" for _ in range(2)]
        assert ["multilingual" in each for each in news] == [is_told, False]
        assert provider.chat.upkeep.health() == []


@pytest.mark.sqlite
def test_the_first_releases_store_is_indexed_again_and_no_recap_is_paid_for_twice(tmp_path):
    file = shutil.copy(ROOT / "tests/released/1/storykeeper.db", tmp_path)
    with closing(sqlite3.connect(file)) as db, db:
        # As that release indexed a reply: whole, with its markup.
        marked = "<thinking>A traitor?</thinking>We see <b>kitaplar</b>. <div>Trust: 40%</div>"
        db.execute("UPDATE versions SET text = ? WHERE number = 10", [marked])
    with storykeeper.open(tmp_path, helper=(helper := CopyingHelper())) as keeper:
        chat = keeper.chat("Salt")
        assert recalled(chat, "kitaplar") == ""
        chat.prepare()
        assert [each.text for each in chat.recall("kitaplar", reader=None).messages][-1] == "We see kitaplar."
        asked = [each.messages[0]["content"] for each in helper.requests if not each.schema]
        assert all("write no summary" in each for each in asked) and "traitor" not in sent(chat, "Kaito")


def test_an_archives_key_lines_lose_what_is_no_story(keeper, solo, tmp_path):
    solo.add("Mira", "<thinking>I will betray Asha.</thinking>\nI promised to bury the sextant tomorrow.")
    solo.scenes.end()
    solo.prepare()
    solo.export(file := tmp_path / "chat.json")
    # As the first release quoted it.
    said = "Mira: I promised to bury"
    file.write_text(file.read_text("utf-8").replace(said, f"Mira: I will betray Asha.\\n{said}"), "utf-8")
    assert "Asha.\\nMira" in file.read_text("utf-8")
    recap = keeper.import_chat(file, separate=True).scenes.get(1).recap
    assert (recap.state, recap.text) == ("ready", "Mira: I promised to bury the sextant tomorrow.")
