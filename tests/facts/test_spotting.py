"""What is taken for a correction or a preference, by the patterns, by commands and by a helper."""

import json

import pytest

import storykeeper

BLUE_EYES = "Mira's blue eyes follow the gulls."
NOTHING_MUCH = "Mira coils a rope."


def saved(chat):
    return [fact.text for fact in chat.facts.current()]


def said(chat, story, remark):
    chat.add("Mira", story)
    chat.add("Asha", remark)
    return chat.facts.current()


@pytest.mark.parametrize(
    "remark",
    [
        "(OOC: Mira's eyes are grey, not blue)",
        "((her eyes aren't blue, they're grey))",
        "[[grey eyes, not blue]]",
        "grey, not blue",
        "Sorry, I meant grey eyes, not blue.",
        "um shes got grey eyes",
        "miras eyes arent blue. her eyes are grey btw",
        "you keep writing blue but her eye colour is grey",
        "ooc: please change her eye color to grey",
        "((could you make her eyes grey))",
        '*I lean on the rail.* "Nice view." // her eyes are grey',
        "I lean on the rail. (Her eyes are grey, by the way.) The wind picks up.",
        "Her eyes are supposed to be grey.",
        "your eyes are grey, not blue",
        "(ooc: her eyes are grey, right?)",
        "her eyes r grey not blue lol",
        "ooc: its grey eyes not blue",
        "You got her eye color wrong. It's grey.",
        "(OOC: her eye colour is wrong, it's grey)",
        "You keep saying her eyes are blue but they're grey.",
    ],
)
def test_one_correction_is_understood_however_it_is_typed(solo, remark):
    said(solo, BLUE_EYES, remark)
    assert saved(solo) == ["Mira's eyes: grey"]


@pytest.mark.parametrize(
    ("story", "remark", "fact"),
    [
        ("Mira watches him go.", "(OOC: my pronouns are she/her)", "Asha's pronouns: she/her"),
        ("Mira, ever the nurse, frowns.", "shes a pilot not a nurse", "Mira's occupation: pilot"),
        (
            "Mira, ever the nurse, frowns.",
            "(she isn't a nurse, she's a falconer)",
            "Mira's occupation: a falconer",
        ),
        ('"I am forty," Mira says.', "no wait, she's 29", "Mira's age: 29"),
        ('"I am 40," Mira says.', "(ooc: it's 29, not 40)", "Mira's age: 29"),
        ("The dragon is 200.", "(ooc: the dragon is 300, not 200)", "dragon's age: 300"),
        ("The tower is 200 years old.", "(ooc: the tower is 300, not 200)", "tower's age: 300"),
        ("The treasure comes to 200.", "(ooc: the treasure is 300, not 200)", "treasure: 300"),
        (NOTHING_MUCH, "(OOC: Mira's hair is dark)", "Mira's hair: dark"),
        ("The year is 1930.", "(ooc: the year is 1920, not 1930)", "year's value: 1920"),
        ("Mira's code is 4471.", "(ooc: the code is 4417, not 4471)", "Mira's code: 4417"),
        ("Mira's ferret Pip yawns.", "(the ferret is called Biscotti)", "Mira's ferret's name: Biscotti"),
        ("Mira signs as Mira Holt.", "it's Hault, not Holt", "Mira's surname: Hault"),
        ("Mira wades into the surf.", "ooc: Mira can't swim", "Mira: can't swim"),
        ("Mira tunes her harp.", "((she doesn't play the harp, she plays the oboe))", "Mira: plays the oboe"),
        ("Mira greets you as a stranger.", "(btw she is my aunt)", "Mira's relation to Asha: aunt"),
        ('"You are a soldier," Mira says.', "((im a cook, not a soldier))", "Asha's occupation: cook"),
        ("The scar on Mira's chin itches.", "(ooc: the scar is on her wrist)", "Mira's scar: on her wrist"),
        (NOTHING_MUCH, "[ooc: my character has red hair]", "Asha's hair: red"),
        ("Mira points to Oakmere, a busy city.", "((Oakmere is a hamlet))", "Oakmere: a hamlet"),
        (
            "Mira lifts the tin lantern.",
            "(the lantern is made of brass, not tin)",
            "lantern's material: brass",
        ),
        ('"Hello, Aasha," Mira says.', "It's Asha, not Aasha.", "Asha's name: Asha"),
        (NOTHING_MUCH, "(OOC: Mira's pronouns are they/them)", "Mira's pronouns: they/them"),
        (NOTHING_MUCH, "(OOC: Mira's mother is a healer)", "Mira: mother is a healer"),
        ("Mira spies a sail.", "OOC: Mira doesn't know that I'm a spy", "Mira: doesn't know that I am a spy"),
        ("वो डॉक्टर है।", "(ooc: वो पहले डॉक्टर थी, अब वकील है)", "Mira's occupation: वकील"),
        ("रोहन उसका भाई है।", "(ooc: रोहन उसका भाई नहीं, दोस्त है)", "रोहन's relation: दोस्त"),
        ("मीरा की काली आँखें चमकती हैं।", "(ooc: उसकी आँखें काली नहीं, हरी हैं)", "Mira's eyes: हरी"),
        ("वो डॉक्टर है।", "((वो पायलट है, डॉक्टर नहीं))", "Mira's occupation: पायलट"),
        ("वो पटना लौटती है।", "ooc: वो पटना में नहीं, पुणे में रहती है", "Mira's home: पुणे"),
        ("तुम बीस की हो।", "(मेरी उम्र तीस है, बीस नहीं)", "Asha's age: तीस"),
    ],
)
def test_people_places_and_things_can_be_corrected(solo, story, remark, fact):
    said(solo, story, remark)
    assert saved(solo) == [fact]


@pytest.mark.parametrize(
    ("story", "remark"),
    [
        ("Mira knocks at room 14.", "(ooc: it's 12, not 14)"),
        ("It is 1930.", "(ooc: 1920, not 1930)"),
        (NOTHING_MUCH, "(ooc: it's 1920, not 1930)"),
    ],
)
def test_a_room_or_a_year_is_nobodys_age(solo, story, remark):
    assert said(solo, story, remark) == []


A_SUMMER_MORNING = "The summer sun fills the tavern. It is a fine morning."


@pytest.mark.parametrize(
    ("remark", "fact"),
    [
        ("(OOC: it's winter, not summer)", "scene's season: winter"),
        ("((it's night right now, not morning))", "scene's time of day: night"),
        ("OOC: we're not in the tavern, we're in the library", "scene's location: library"),
    ],
)
def test_when_and_where_it_is_holds_for_the_scene_alone(solo, remark, fact):
    [made] = said(solo, A_SUMMER_MORNING, remark)
    assert (made.text, made.scope) == (fact, "scene")


@pytest.mark.parametrize(
    "remark",
    [
        "It's night, not morning, you drunk.",
        "(OOC: it's night, not morning, where I live)",
        "(OOC: it's night here, good night)",
        "OOC: we're in trouble lol",
    ],
)
def test_a_characters_or_a_players_own_time_and_place_are_no_correction(solo, remark):
    assert said(solo, A_SUMMER_MORNING, remark) == []


@pytest.mark.parametrize(
    ("subject", "attribute", "old", "new"),
    [
        ("meeting", "time", "at 9", "at noon"),
        ("festival", "day", "on Tuesday", "on Friday"),
        ("well", "depth", "40 feet deep", "12 feet deep"),
    ],
)
def test_a_corrected_figure_replaces_and_marks_the_old_one(solo, subject, attribute, old, new):
    said(solo, f"The {subject} is {old}.", f"/remember the {subject} is {old}")
    said(solo, NOTHING_MUCH, f"/correct the {subject} is {new}")
    fact = f"{subject}'s {attribute}: {new}"
    assert saved(solo) == [fact]
    assert f"{old} [Corrected: {fact}]" in solo.recall(subject, reader="Mira").text


@pytest.mark.parametrize(
    ("story", "right", "denial", "value"),
    [
        (BLUE_EYES, "Mira's eyes are green", "Mira's eyes are not blue", "green"),
        ("Mira is a nurse.", "Mira is a pilot, not a nurse", "Mira is not a nurse", "pilot"),
        ("Mira की आँखें नीली हैं।", "Mira की आँखें हरी हैं", "Mira की आँखें नीली नहीं हैं", "हरी"),
    ],
)
def test_denying_a_repeated_mistake_keeps_the_right_value(solo, story, right, denial, value):
    [fact] = said(solo, story, f"(OOC: {right})")
    assert fact.value == value
    assert fact in said(solo, story, f"(OOC: {denial})")
    assert f"[Corrected: {fact.text}]" in solo.recall(story, reader="Mira").text


def test_a_denial_retires_and_marks_only_what_it_denies(solo):
    said(solo, "Mira has green eyes.", "/remember Mira's eyes are blue")
    said(solo, "Mira has blue eyes.", "(OOC: Mira's eyes are not blue)")
    assert saved(solo) == ["Mira's eyes: not blue"]
    recalled = solo.recall("green or blue eyes", reader="Mira").text
    assert "blue eyes [Corrected: Mira's eyes: not blue]" in recalled
    assert "Mira has green eyes." in recalled
    said(solo, NOTHING_MUCH, "/correct Mira's eyes are grey")
    assert solo.facts.confirmations()[-1].text == "Saved in this story. Mira's eyes: grey (not blue)."


@pytest.mark.parametrize("in_order", [True, False])
@pytest.mark.parametrize(
    ("story", "denial", "claim"),
    [
        ("My brother is waiting.", "Mira has no brother", "Mira has a brother named Tom"),
        ("My children are waiting.", "Mira has no children", "Mira has a daughter"),
        ("Mira rubs her scar.", "Mira doesn't have any scars", "Mira has a scar on her wrist"),
        ("Mira pats her dog.", "Mira doesn't have a dog", "Mira has a dog called Rex"),
        ("Mira draws her sword.", "Mira has no sword", "Mira has a rusty sword from Toledo"),
        (BLUE_EYES, "Mira doesn't have blue eyes", "Mira's eyes are blue after all"),
        ("I live in Cadiz.", "Mira doesn't live in Cadiz", "Mira lives in Cadiz"),
        ("I live in a tower.", "Mira doesn't live in a tower", "Mira lives in a tower"),
        ("Mira smokes a pipe.", "Mira doesn't smoke", "Mira smokes"),
    ],
)
def test_a_denial_and_what_it_denies_never_both_hold(solo, story, denial, claim, in_order):
    earlier, later = (denial, claim) if in_order else (claim, denial)
    [first] = said(solo, story, f"/remember {earlier}")
    [second] = said(solo, NOTHING_MUCH, f"(OOC: {later})")
    assert second != first
    assert "after all" not in second.value
    assert solo.facts.confirmations()[-1].replaced == (first.value,)
    solo.facts.undo(second.id)
    assert saved(solo) == [first.text]


@pytest.mark.parametrize(
    ("fact", "other"),
    [
        ("Mira has a brother named Tom", "Mira has no sister"),
        ("Mira has a brother named Tom", "Mira has no older brother"),
        ("Mira has a brother named Tom", "Mira doesn't like her brother"),
        ("Mira has a daughter", "Mira has no other children"),
        ("Mira has a scar on her wrist", "Mira doesn't have a scar on her cheek"),
        ("Mira's hair is red", "Mira doesn't have a braid"),
        ("Mira's hair is blue", "Mira doesn't have blue eyes"),
        ("Mira was born in Cadiz", "Mira doesn't live in Cadiz"),
        ("Mira drives a truck", "Mira doesn't drive at night"),
        ("Mira has no brother", "Mira has always wanted a brother"),
        ("Mira has no money", "Mira has lost her money"),
    ],
)
def test_a_denial_reaches_no_further_than_its_words(solo, fact, other):
    [first] = said(solo, NOTHING_MUCH, f"/remember {fact}")
    kept, _ = said(solo, NOTHING_MUCH, f"/correct {other}")
    assert kept == first


def test_what_someone_no_longer_has_is_told_as_past_and_marks_nothing_else(solo):
    said(solo, "Mira wears a red cloak.", "/remember Mira has a red beard")
    said(solo, NOTHING_MUCH, "(OOC: Mira doesn't have a beard anymore)")
    sent = "".join(message["content"] for message in solo.prompt("Mira").messages)
    assert "(a change; before it: Mira's beard: red)" in sent
    assert "Mira wears a red cloak." in solo.recall("cloak", reader="Mira").text


@pytest.mark.parametrize(
    ("earlier", "later"),
    [
        ("Mira is my wife", "Mira is my best friend"),
        ("Mira is my sister", "Mira is my enemy now"),
        ("Mira lives in Cadiz", "Mira lives in a small flat above the bakery"),
        ("Mira is from Cadiz", "Mira is from a noble family"),
        ("Mira works at the inn", "Mira works at night"),
        ("Mira's dog is a husky", "Mira's dog is friendly"),
        ("Mira's dog is a Labrador", "Mira's dog is called Rex"),
        ("Mira's cat is black", "Mira's cat is three years old"),
        ("Mira's father is Tomas", "Mira's father is Spanish"),
        ("Mira is 5'6", "Mira is tall"),
        ("Mira is a healer", "actually Mira is a mage too"),
        ("Mira is an elf", "Mira is also a vampire"),
        ("Mira has a cat named Miso", "Mira has another cat named Tofu"),
        ("Mira's brother is Tomas", "actually Mira has a brother named Marco"),
        ("Mira's brother is Tomas", "no, Mira's brother is a blacksmith"),
        ("Mira is married to Kaito", "Mira is married, not single"),
        ("Mira's name is Mira Voss", "Mira doesn't know my name"),
        ("Mira is my boss", "actually Mira is my girlfriend now"),
        ("Mira is a student", "Mira is the captain of the chess team"),
        ("Mira is a detective", "Mira is a former soldier"),
        ("Mira is a princess", "Mira is the captain of the chess team"),
        ("Mira lives in Cadiz", "Mira lives in a flat in Cadiz"),
        ("Mira has a tattoo of a rose", "actually Mira's tattoo is on her wrist"),
        ("Mira has a crush on Kaito", "actually Mira has a crush on Ren too"),
        ("Mira owes me 50 gold", "Mira owes Kaito 20 gold"),
        ("Mira is good at cooking", "actually Mira is good at chess"),
        ("Mira is in the choir", "actually Mira is in love"),
        ("the wedding is in Rome", "actually the wedding is in June"),
        ("Mira को चाय पसंद है", "Mira की शादी नहीं हुई है"),
    ],
)
def test_a_second_thing_said_of_something_leaves_the_first(solo, earlier, later):
    [first] = said(solo, NOTHING_MUCH, f"/remember {earlier}")
    kept, _ = said(solo, NOTHING_MUCH, f"/remember {later}")
    assert kept == first


@pytest.mark.parametrize(
    ("earlier", "later", "value"),
    [
        ("Mira is my girlfriend", "/remember Mira is my wife", "wife"),
        ("Mira is my boss", "/correct Mira is my neighbour", "neighbour"),
        ("Mira lives in Cadiz", "/remember Mira lives in seville", "seville"),
        ("Mira lives in a tower", "/remember Mira lives in a cave", "cave"),
        ("Mira lives in Cadiz", "/remember Mira moved to a farm", "farm"),
        ("in every story Mira lives in Cadiz", "/remember in this AU Mira lives in a cave", "cave"),
        ("Mira's dog is black", "/remember Mira's dog is brown", "brown"),
        ("Mira's dog is a husky", "/correct Mira's dog is a beagle", "beagle"),
        ("Mira's eyes are blue", "(OOC: also, her eyes are green too)", "green"),
        ("Mira's brother is Tomas", "(OOC: sorry, her brother is Marco)", "Marco"),
        ("Mira has a brother named Tomas", "/correct Mira's brother's name is Marco", "Marco"),
        ("Mira has two brothers", "(OOC: actually she only has one brother)", "one brother"),
        ("Mira is an only child", "/remember Mira has a brother named Tomas", "Tomas"),
        ("Mira has a scar on her chin", "/correct Mira's scar is on her wrist", "on her wrist"),
        ("Mira's favorite food is soup", "/remember Mira's favorite food is pie", "pie"),
        ("Mira lives in Tokyo", "/remember Mira lives in los angeles", "los angeles"),
        ("Mira lives in a flat in Cadiz", "/remember Mira lives in Seville", "Seville"),
        ("Mira works at the hospital", "/remember Mira works at Vexa", "Vexa"),
        ("Mira is my roommate", "(OOC: no, Mira is my cousin)", "cousin"),
        ("Mira is a retired teacher", "(OOC: no, she's a retired doctor)", "retired doctor"),
        ("Mira is a soldier", "/remember Mira is a former soldier", "former soldier"),
        ("Mira is a lieutenant", "(OOC: she's a cook, not a lieutenant)", "cook"),
        ("Mira owes me 50 gold", "/correct Mira owes me 200 gold", "owes me 200 gold"),
        ("the murder happened on Tuesday", "/correct the murder happened on Friday", "happened on Friday"),
        ("our ship is the Kestrel", "/correct our ship is the Osprey", "the Osprey"),
        ("We met at university", "/correct We met online, not at university", "We met online"),
        (
            "Mira is in the drama club",
            "(OOC: no wait, she's in the chess club, not drama)",
            "in the chess club",
        ),
        ("Mira को चाय पसंद है", "(OOC: Mira को चाय नहीं, कॉफ़ी पसंद है)", "कॉफ़ी पसंद है"),
        ("Mira का भाई रवि है", "(OOC: Mira का कोई भाई नहीं है)", "कोई भाई नहीं"),
    ],
)
def test_another_value_of_one_sort_or_a_plain_correction_replaces(solo, earlier, later, value):
    assert len(said(solo, NOTHING_MUCH, f"/remember {earlier}")) == 1
    assert [fact.value for fact in said(solo, NOTHING_MUCH, later)] == [value]


@pytest.mark.parametrize(
    "denial",
    [
        "has no last name",
        "has no control over her magic",
        "doesn't study on Sundays",
        "doesn't like her hair",
    ],
)
def test_a_denial_of_no_one_value_is_kept_whole(solo, denial):
    said(solo, NOTHING_MUCH, f"/remember Mira {denial}")
    assert saved(solo) == [f"Mira: {denial}"]


@pytest.mark.parametrize(
    "remark", ["(OOC: the red cloak is Mira's, Kaito's is black)", "/remember Kaito's is the blue house"]
)
def test_a_left_out_noun_is_not_borrowed_from_an_unrelated_fact(group, remark):
    [eyes] = said(group, NOTHING_MUCH, "/remember Kaito's eyes are brown")
    assert eyes in said(group, NOTHING_MUCH, remark)


@pytest.mark.parametrize(
    ("earlier", "later", "facts"),
    [
        (
            "Mira is the healer",
            "Kaito is the healer, not Mira",
            {"Kaito's occupation: healer", "Mira's occupation: not healer"},
        ),
        (
            "Mira has the key",
            "Kaito has the key, not Mira",
            {"Kaito: has the key", "Mira: doesn't have the key"},
        ),
        ("Kaito's eyes are brown", "Kaito's are grey", {"Kaito's eyes: grey"}),
        (
            "Kaito's eyes are brown",
            "Mira's eyes are green, Kaito's are grey",
            {"Mira's eyes: green", "Kaito's eyes: grey"},
        ),
        (
            "Kaito is the traitor",
            "Mira is the traitor, not Kaito",
            {"Mira: the traitor", "Kaito: not the traitor"},
        ),
        ("Mira loves Kaito", "Mira loves Asha, not Kaito", {"Mira: loves Asha"}),
        (
            "Mira and Kaito are siblings",
            "Mira and Kaito are not siblings, they're friends",
            {"Mira's relation to Kaito: friends"},
        ),
    ],
)
def test_a_correction_can_concern_two_characters(group, earlier, later, facts):
    said(group, NOTHING_MUCH, f"/remember {earlier}")
    said(group, NOTHING_MUCH, f"/correct {later}")
    assert set(saved(group)) == facts


def test_a_confirmation_names_only_the_part_of_a_note_that_changed(solo):
    said(solo, NOTHING_MUCH, "/remember Mira owes me 50 gold")
    said(solo, NOTHING_MUCH, "/correct Mira owes me 200 gold")
    assert solo.facts.confirmations()[-1].text == "Saved in this story. Mira: owes me 200 gold (not 50 gold)."


def test_forgetting_a_denial_leaves_its_opposite(solo):
    solo.add("Asha", "/prefer don't use emojis and don't swear")
    solo.add("Asha", "/forget don't swear")
    said(solo, NOTHING_MUCH, "/remember Mira can swim")
    with pytest.raises(storykeeper.NotFound):
        solo.add("Asha", "/forget Mira can't swim")
    assert saved(solo) == ["Mira: can swim"]


@pytest.mark.parametrize(
    ("fact", "detail", "other"),
    [
        ("Mira's hair is red", "Mira's hair is wet", "Mira's hair is mahogany"),
        ("Mira's hair is red", "Mira's hair is always tied in a bun", "Mira's hair is dark as night"),
        ("Mira's eyes are green", "Mira's eyes are sensitive to light", "Mira's eyes are mismatched"),
        ("Mira's father is Tomas", "Mira's father is dead", "Mira's father is Rich"),
        ("Mira's wife is Ana", "Mira's wife is in Goa", "Mira's wife is Lena"),
        ("Mira's weapon is a bow", "Mira's weapon is cursed", "Mira's weapon is a rusty sword"),
        ("Mira lives in Cadiz", "Mira lives alone", "Mira lives in New York"),
        ("Mira is a healer", "Mira is also a singer", "Mira is a pilot"),
        ("Mira is a healer", "Mira is a terrible cook", "Mira is a cook"),
        ("Mira is an elf", "Mira is hunting a dragon", "Mira is a dwarf"),
    ],
)
def test_a_detail_leaves_a_fact_that_another_value_replaces(solo, fact, detail, other):
    [first] = said(solo, NOTHING_MUCH, f"/remember {fact}")
    kept, added = said(solo, NOTHING_MUCH, f"/remember {detail}")
    assert kept == first
    still, replacement = said(solo, NOTHING_MUCH, f"/correct {other}")
    assert (still, replacement.attribute) == (added, first.attribute)


@pytest.mark.parametrize(
    ("remark", "holds"),
    [
        ("/remember Mira's hair is dusty", ["red", "dusty"]),
        ("(OOC: in this story Mira's hair is windswept)", ["red", "windswept"]),
        ("(OOC: no, Mira's hair is opalescent)", ["opalescent"]),
        ("(OOC: oops, Mira's hair is opalescent)", ["opalescent"]),
        ("/remember Mira: hair = opalescent", ["opalescent"]),
        ("/remember Mira's hair is dark", ["dark"]),
        ("(OOC: Mira's hair is auburn)", ["auburn"]),
        ("/remember Mira is bald", ["bald"]),
    ],
)
def test_an_unknown_word_replaces_a_colour_only_when_it_is_put_as_a_correction(solo, remark, holds):
    said(solo, NOTHING_MUCH, "/remember Mira's hair is red")
    assert [fact.value for fact in said(solo, NOTHING_MUCH, remark)] == holds


@pytest.mark.parametrize(
    "remark",
    [
        "(OOC: she was 12, not 14, back then)",
        "(OOC: Mira's hair was black as a child)",
        "/correct Mira was 12, not 14, at the time",
        "(OOC: वह तब 12 साल की थी, 14 नहीं)",
    ],
)
def test_how_someone_once_was_leaves_how_they_are(solo, remark):
    said(solo, NOTHING_MUCH, "/remember Mira is 31")
    present = said(solo, NOTHING_MUCH, "/remember Mira's hair is red")
    assert said(solo, "I was 14 then, with brown hair.", remark)[:2] == present


@pytest.mark.parametrize(
    ("fact", "remark", "value"),
    [
        (
            "Mira's father is Pedro",
            "(OOC: no, Mira's father was Tomas, not Pedro, he died years ago)",
            "Tomas",
        ),
        ("Mira's eyes are blue", "(OOC: Mira's eyes were green, not blue, we met years ago)", "green"),
    ],
)
def test_a_date_in_another_clause_leaves_a_correction_whole(solo, fact, remark, value):
    [old] = said(solo, NOTHING_MUCH, f"/remember {fact}")
    assert [f.value for f in said(solo, NOTHING_MUCH, remark) if f.attribute == old.attribute] == [value]


def test_a_new_password_replaces_the_old_one_and_marks_it(solo):
    said(solo, "The password is 4417.", "/remember the password is 4417")
    said(solo, NOTHING_MUCH, "/correct the password is dragon")
    said(solo, NOTHING_MUCH, "/correct the password is marmalade")
    said(solo, NOTHING_MUCH, "/remember the password is secret")
    assert set(saved(solo)) == {"password's value: marmalade", "password: secret"}
    assert "4417 [Corrected: password's value: marmalade]" in solo.recall("password", reader="Mira").text


def test_the_rejected_value_is_kept_and_the_explanation_is_not(solo):
    [fact] = said(solo, BLUE_EYES, "(ooc: her eyes are grey, not blue, she gets them from her father)")
    assert (fact.value, fact.wrong, fact.change) == ("grey", "blue", False)


def test_a_change_is_told_from_a_fix(solo):
    [fact] = said(solo, "Mira, ever the nurse, frowns.", "(she's no longer a nurse, she's a florist now)")
    assert (fact.value, fact.change) == ("florist", True)


@pytest.mark.parametrize(
    ("remark", "scope"),
    [
        ("(she has white hair)", "story"),
        ("in this AU Mira has white hair", "story"),
        ("((she has white hair, but only in this story, not in every story))", "story"),
        ("(just for this scene she has white hair)", "scene"),
        ("(she has white hair, only for the wedding)", "scene"),
        ("ooc: until this arc ends she has white hair", "arc"),
        ("(from now on she has white hair)", "character"),
        ("Mira has white hair, in this and every other chat", "character"),
        ("((she has white hair, not just in this story))", "character"),
        ("(इस सीन में उसके बाल सफ़ेद हैं)", "scene"),
        ("(हर कहानी में उसके बाल सफ़ेद हैं)", "character"),
    ],
)
def test_the_wording_sets_the_scope(solo, remark, scope):
    [fact] = said(solo, NOTHING_MUCH, remark)
    assert (fact.attribute, fact.scope) == ("hair", scope)


@pytest.mark.parametrize(
    ("remark", "subject", "kept", "scope"),
    [
        ("keep replies to two paragraphs please", "", "two paragraphs", "story"),
        ("((stop narrating my actions, in all my chats))", "", "my actions", "everywhere"),
        ("Keep Mira's lines short.", "Mira", "lines short", "story"),
        ("कृपया छोटे जवाब दें।", "", "छोटे", "story"),
        ("could you use the past tense?", "", "past tense", "story"),
        ("(ooc: the word smirk is in every reply. drop it)", "", "smirk", "story"),
        ("[I'd like more banter in this campaign]", "", "banter", "story"),
        ("ooc: Mira should never swear, whatever the story", "Mira", "never swear", "character"),
        ("(जवाब छोटे रखा करो)", "", "छोटे", "story"),
        ("किसी भी चैट में इमोजी मत डालो", "", "इमोजी मत", "everywhere"),
    ],
)
def test_a_wish_about_the_writing_is_a_preference(solo, remark, subject, kept, scope):
    [wish] = said(solo, NOTHING_MUCH, remark)
    assert (wish.kind, wish.subject, wish.scope) == ("preference", subject, scope)
    assert kept in wish.value


@pytest.mark.parametrize(
    "remark",
    [
        '"Your eyes are grey, not blue," I tell her.',
        "*Her eyes are grey, not blue, I realise.*",
        "Her eyes are cold, not kind.",
        "Her eyes are red from crying.",
        "I'm a fisher, not a gull. Leave me be.",
        "no, we take the other boat *tugs her sleeve*",
        "From now on you row and I steer.",
        "Keep it short, please.",
        "I pass her the flask (not that she needs it) and sit down.",
        "(ooc: are her eyes grey?)",
        "((what if her eyes were grey))",
        "((her eyes are grey. jk))",
        "((her accent is so cute))",
        "((she's an angel 😭))",
        "((she is going to push me overboard))",
        "ooc: my brother is a pilot irl, he'd like this",
        "(ooc: I'm a teacher, so mornings are slow)",
        "ooc: make the next reply longer",
        "((have her drop the anchor))",
        "((I love the dialogue in this story, keep it up))",
        "ooc: do you like writing in the present tense?",
        "“मेरी आँखें हरी हैं, नीली नहीं,” मैं कहती हूँ।",
        "((काश उसकी आँखें हरी होतीं))",
        "ooc: क्या उसकी आँखें हरी हैं?",
        "(लगता है वो जासूस है)",
        "ooc: is Mira an elf or a human",
        "((Mira is an elf, isn't she))",
        "ooc: I don't think she is a spy",
        "ooc: I never said she is a spy",
        "(Her hair is white with salt.)",
        "ooc: I should write longer replies, sorry",
        "ooc: मुझे ये संवाद पसंद आया",
        "((the captain assumes she is a thief))",
        "ooc: I'm 41 and I still love pirate tales",
        "ooc: describe the harbour in more detail",
        "ooc: my replies will be slow, please bear with me",
        "Don't speak for me, Mira.",
        "(ooc: the exam is on Friday, so I may be slow)",
        "The password is marmalade. Open up.",
        "In this scene of ruin, Mira is the only one standing.",
        "No fear. Here's to this new chapter!",
    ],
)
def test_story_questions_praise_and_real_life_save_nothing(solo, remark):
    assert said(solo, BLUE_EYES, remark) == []
    assert solo.facts.questions() == []


@pytest.mark.parametrize(
    "talk", ['"She is a thief," Mira says of the girl.', "My neighbour is a thief, I think."]
)
def test_talk_about_someone_else_is_no_correction_of_the_speaker(solo, talk):
    assert said(solo, talk, "She's a nurse, not a thief.") == []


def test_one_telling_phrase_does_not_take_a_long_paragraph_out_of_character(solo):
    paragraph = "The tide turns and the fleet drifts on. " * 8
    assert said(solo, NOTHING_MUCH, f"{paragraph}In this story nobody wins. Keep rowing.") == []


def test_agreeing_with_the_story_corrects_nothing(solo):
    assert said(solo, "Mira, ever the nurse, frowns.", "(she's a nurse, good for her)") == []


def test_a_reply_never_creates_a_fact(solo):
    solo.add("Mira", "(OOC: my eyes are grey, not blue)")
    assert saved(solo) == []


def test_a_pronoun_means_whoever_the_mistake_was_about(group):
    group.add("Mira", BLUE_EYES)
    group.add("Kaito", "Kaito bails water.")
    group.add("Asha", "(her eyes are grey, not blue)")
    assert saved(group) == ["Mira's eyes: grey"]


def test_an_unclear_pronoun_saves_nothing_until_a_plain_reply_settles_it(group):
    said(group, "Mira and Kaito, both sailors, shrug.", "((she's a smuggler, not a sailor))")
    assert saved(group) == []
    assert [question.kind for question in group.facts.questions()] == ["subject"]
    group.add("Asha", "I meant Mira")
    assert saved(group) == ["Mira's occupation: smuggler"]


@pytest.mark.parametrize(
    ("answer", "scope"),
    [("yes", "character"), ("every story", "character"), ("हाँ", "character"), ("no", "story")],
)
def test_a_plain_reply_answers_the_question_of_scope(solo, answer, scope):
    said(solo, BLUE_EYES, "(her eyes are grey)")
    solo.add("Asha", answer)
    assert [fact.scope for fact in solo.facts.current()] == [scope]
    assert solo.facts.questions() == []


@pytest.mark.parametrize(
    ("command", "fact", "scope"),
    [
        ("/correct Mira's eyes are grey, not blue", "Mira's eyes: grey", "story"),
        (
            "/remember Mira has a scar on her chin in every story",
            "Mira's scar: scar on her chin",
            "character",
        ),
        ("/correct Mira: глаза = серые != синие", "Mira's глаза: серые", "story"),
        ("/remember @scene Mira trägt einen roten Mantel", "Mira: trägt einen roten Mantel", "scene"),
        ("/remember 港の灯台は壊れている", "港の灯台は壊れている", "story"),
        ("/prefer @everywhere Réponds brièvement", "Replies: Réponds brièvement", "everywhere"),
    ],
)
def test_commands_work_in_any_language(solo, command, fact, scope):
    assert [(each.text, each.scope) for each in said(solo, BLUE_EYES, command)] == [(fact, scope)]


def test_a_command_keeps_what_the_patterns_cannot_read(solo):
    [fact] = said(solo, NOTHING_MUCH, "/remember Mira is a pilot, and owes the harbour master nine crowns")
    assert "pilot" in fact.value
    assert "nine crowns" in fact.value


def test_forget_needs_words_that_fit_exactly_one_fact(solo):
    solo.add("Asha", "/remember Mira boit du thé")
    solo.add("Asha", "/remember Mira boit du cidre")
    with pytest.raises(storykeeper.Ambiguous):
        solo.add("Asha", "/forget boit")
    with pytest.raises(storykeeper.NotFound):
        solo.add("Asha", "/forget café")
    solo.add("Asha", "/forget cidre")
    assert saved(solo) == ["Mira: boit du thé"]


@pytest.mark.parametrize("piece", ["(", "[", '"', "no, ", "a-", "((her eyes are grey)) ", "नहीं "])
def test_a_correction_is_found_at_the_end_of_a_huge_repetitive_message(solo, piece):
    said(solo, BLUE_EYES, f"{piece * 20_000}\n((her eyes are grey))")
    assert saved(solo) == ["Mira's eyes: grey"]


class Helper:
    """Gives one answer to every request to spot corrections, and counts them."""

    def __init__(self):
        self.answer, self.asked = '{"corrections": []}', []

    def will_report(self, **fields):
        correction = {"kind": "fact", "subject": "Mira", "attribute": "eyes", **fields}
        self.answer = json.dumps({"corrections": [correction]})

    def __call__(self, request):
        if "corrections" in (request.schema or {}).get("properties", {}):
            self.asked.append(request)
        yield self.answer


@pytest.fixture
def spotter():
    return Helper()


@pytest.fixture
def helped(spotter):
    with storykeeper.open(helper=spotter) as keeper:
        chat = keeper.create_chat(["Mira", "Kaito"], user="Asha")
        chat.add("Mira", BLUE_EYES)
        yield chat


def prepared(chat, remark):
    chat.add("Asha", remark)
    chat.prepare()
    return saved(chat)


GERMAN = "((Mira hat graue Augen, keine blauen))"


def test_the_helper_reads_what_the_patterns_cannot(helped, spotter):
    spotter.will_report(value="graue", wrong="blue")
    helped.add("Asha", GERMAN)
    assert saved(helped) == []
    helped.prepare()
    assert saved(helped) == ["Mira's eyes: graue"]


def test_the_helper_can_report_a_preference_in_the_users_own_words(helped, spotter):
    spotter.will_report(kind="preference", subject="", value="короче")
    assert prepared(helped, "((отвечай, пожалуйста, короче))") == ["Replies: отвечай, пожалуйста, короче"]


@pytest.mark.parametrize(
    "message",
    [
        "I haul on the rope, not that it helps.",
        '"Actually, no. You keep saying that, but it is wrong."',
        "*remembers that she always hated boats*",
        "I hand over the map (the torn one) and wait.",
        "no, we take the other boat",
        "(her eyes are grey, not blue)",
    ],
)
def test_narration_dialogue_and_what_is_already_saved_cost_no_request(helped, spotter, message):
    prepared(helped, message)
    assert spotter.asked == []


@pytest.mark.parametrize(
    ("remark", "report"),
    [
        (GERMAN, {"value": "violet", "wrong": "blue"}),
        (GERMAN, {"value": "graue", "wrong": "blue", "subject": "Kaito"}),
        (GERMAN, {"value": "graue", "wrong": "blue", "subject": "Zorblax"}),
        (GERMAN, {"value": "graue", "attribute": "occupation"}),
        (GERMAN, {"value": GERMAN.strip("()"), "wrong": "blue"}),
        (GERMAN, {"value": "Mira", "wrong": "blue"}),
        ("((would grey eyes suit her?))", {"value": "grey", "wrong": "blue"}),
        ("((what a storm, though not violet enough))", {"value": "violet", "wrong": "blue"}),
        ("((back in five minutes))", {"kind": "preference", "value": "five minutes"}),
    ],
)
def test_a_report_that_the_users_words_do_not_bear_out_is_dropped(helped, spotter, remark, report):
    spotter.will_report(**report)
    assert prepared(helped, remark) == []
    assert len(spotter.asked) == 1
    assert helped.facts.questions() == []


def test_a_helper_that_is_unsure_of_the_subject_has_the_user_asked(helped, spotter):
    spotter.will_report(subject="?", value="graue", wrong="blue")
    assert prepared(helped, "((die hat graue Augen, keine blauen))") == []
    assert [question.kind for question in helped.facts.questions()] == ["subject"]


@pytest.mark.parametrize(
    "nonsense", ["As you say, captain!", "[1, 2", '{"corrections": [{"kind": "poem"}]}', ""]
)
def test_nonsense_from_the_helper_is_stored_nowhere(helped, spotter, nonsense):
    spotter.answer = nonsense
    assert prepared(helped, GERMAN) == []
    assert helped.facts.history() == []
    assert helped.facts.questions() == []


@pytest.mark.parametrize(
    ("typed", "fact"),
    [
        ("/remember Mira is a vampire but nobody knows", "Mira: is a vampire but nobody knows"),
        ("/remember Mira has green eyes, unless she's angry", "Mira: has green eyes, unless she's angry"),
        ("/remember Mira told Tomas she is a spy", "Mira: told Tomas she is a spy"),
        ("/remember Mira was a mage until the war", "Mira: was a mage until the war"),
        ("/remember Mira is disguised as a nun", "Mira: disguised as a nun"),
        ("/remember Mira is my aunt", "Mira's relation to Asha: aunt"),
        ("/correct Mira's eye colour is actually grey", "Mira's eyes: grey"),
        ("/correct grey, not blue", "Mira's eyes: grey"),
        ("/prefer Mira: keep her lines short", "Mira's replies: keep her lines short"),
    ],
)
def test_a_command_keeps_all_of_its_sense(solo, typed, fact):
    said(solo, BLUE_EYES, typed)
    assert saved(solo) == [fact]


@pytest.mark.parametrize("remark", ["(ooc: उसे नहीं पता कि मैं जासूस हूँ)", "(ooc: वो नहीं जानती कि मैं जासूस हूँ)"])
def test_what_someone_does_not_know_is_not_told_to_them_as_settled(solo, remark):
    assert said(solo, "वो डॉक्टर है।", remark) == []


@pytest.mark.parametrize(
    ("called", "kept"), [("ojos", ["Mira's eyes: verdes"]), ("verdes", []), ("cabello", [])]
)
def test_an_attribute_in_another_language_must_be_quoted_from_the_remark(helped, spotter, called, kept):
    spotter.will_report(value="verdes", called=called)
    assert prepared(helped, "(OOC: Mira tiene los ojos verdes)") == kept
