"""What is taken for a correction or a preference, with no helper and by commands. Wording is scored in benchmarks."""

import pytest
from support.stories import sent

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
    ("story", "remark", "fact"),
    [
        (BLUE_EYES, "(OOC: Mira's eyes are grey, not blue)", "Mira's eyes: grey"),
        (BLUE_EYES, "((her eyes aren't blue, they're grey))", "Mira's eyes: grey"),
        (BLUE_EYES, "grey, not blue", "Mira's eyes: grey"),
        (NOTHING_MUCH, "(OOC: she's left-handed)", "Mira's dominant hand: left-handed"),
        ("Mira, ever the mage, frowns.", "she's a healer, not a mage", "Mira: is a healer"),
        ('"You are only a human," Mira says.', "(ooc: I'm an elf, not a human)", "Asha: am an elf"),
        (NOTHING_MUCH, "ooc: shorter replies please", "Replies: shorter replies"),
        (NOTHING_MUCH, "((Mira owes the ferryman a favour))", "Mira: owes the ferryman a favour"),
        ("मीरा की काली आँखें चमकती हैं।", "(ooc: उसकी आँखें काली नहीं, हरी हैं)", "Mira's eyes: हरी"),
        (
            "Mira reibt sich die rechte Schulter.",
            "(OOC: die linke, nicht die rechte)",
            "die linke, nicht die rechte",
        ),
    ],
)
def test_a_plain_attribute_is_taken_apart_and_anything_else_stays_a_sentence(solo, story, remark, fact):
    said(solo, story, remark)
    assert saved(solo) == [fact]


@pytest.mark.parametrize(
    "aside",
    [
        "((Dexterity (2) + Archery (4) = 6, dim light))",
        "((31, not enough to beat the guard's armour))",
        "((Stealth is 19))",
        "((Mira has 12 hp left))",
        "(OOC: Sorry for the short reply. Long day at work.)",
        "((End of combat))",
        "(OOC: let her stay mad for a while)",
    ],
)
def test_dice_apologies_and_directions_leave_the_facts_as_they_were(solo, aside):
    before = said(solo, NOTHING_MUCH, "(OOC: Mira is 44)")
    assert said(solo, "The guards close in.", f"I raise my bow. {aside}") == before != []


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
        ("(OOC: it's winter, not summer)", "it is winter, not summer"),
        ("((it's night right now, not morning))", "it is night right now, not morning"),
        ("OOC: we're not in the tavern, we're in the library", "we are in the library, not tavern"),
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
    ("story", "right", "denial", "value"),
    [
        (BLUE_EYES, "Mira's eyes are green", "Mira's eyes are not blue", "green"),
        ("Mira is a nurse.", "Mira is a pilot, not a nurse", "Mira is not a nurse", "is a pilot"),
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


def test_forgetting_a_denial_leaves_its_opposite(solo):
    solo.add("Asha", "/prefer don't use emojis and don't swear")
    solo.add("Asha", "/forget don't swear")
    said(solo, NOTHING_MUCH, "/remember Mira can swim")
    with pytest.raises(storykeeper.NotFound):
        solo.add("Asha", "/forget Mira can't swim")
    assert saved(solo) == ["Mira: can swim"]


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


def test_the_rejected_value_is_kept_and_the_explanation_is_not(solo):
    [fact] = said(solo, BLUE_EYES, "(ooc: her eyes are grey, not blue, she gets them from her father)")
    assert (fact.value, fact.wrong, fact.change) == ("grey", "blue", False)


@pytest.mark.parametrize(
    ("remark", "facts"),
    [
        (
            "(OOC: Back from dinner, sorry! Her brother died in the war. He can't be at the door.)",
            ["Mira: Her brother died in the war. He can't be at the door"],
        ),
        ("((her eyes are grey and her hair is black))", ["Mira's eyes: grey", "Mira's hair: black"]),
        ("((Mira is 31. She has a twin sister))", ["Mira's age: 31", "Mira: has a twin sister"]),
        ("OOC: magic is illegal in this world IC: I bow.", ["magic: is illegal in this world"]),
        ("OFF: ela não tem irmão, é filha única", ["ela não tem irmão, é filha única"]),
    ],
)
def test_what_carries_a_remarks_point_is_kept(solo, remark, facts):
    said(solo, "Mira's brother knocks at the door.", remark)
    assert saved(solo) == facts


def test_the_model_is_told_whose_words_a_fact_with_no_subject_is_in(solo):
    said(solo, "Mira nennt dich einen Menschen.", "(OOC: mein Charakter ist ein Zwerg)")
    assert "- mein Charakter ist ein Zwerg (in Asha's words)" in sent(solo)


def test_a_change_is_told_from_a_fix(solo):
    [fact] = said(solo, "Mira, ever the nurse, frowns.", "(she's no longer a nurse, she's a florist now)")
    assert (fact.value, fact.change) == ("is a florist now", True)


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
    assert saved(group) == ["Mira: is a smuggler"]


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
            "Mira: has a scar on her chin",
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


def test_a_command_keeps_what_the_classifier_cannot_read(solo):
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


@pytest.mark.parametrize(
    ("typed", "fact"),
    [
        ("/remember Mira is a vampire but nobody knows", "Mira: is a vampire but nobody knows"),
        ("/remember Mira has green eyes, unless she's angry", "Mira: has green eyes, unless she's angry"),
        ("/remember Mira told Tomas she is a spy", "Mira: told Tomas she is a spy"),
        ("/remember Mira was a mage until the war", "Mira: was a mage until the war"),
        ("/remember Mira is disguised as a nun", "Mira: is disguised as a nun"),
        ("/remember Mira is a widow and has not remarried", "Mira: is a widow and has not remarried"),
        ("/remember Mira fights not for gold but for love", "Mira: fights not for gold but for love"),
        ("/remember Mira swore not to kill", "Mira: swore not to kill"),
        ("/remember Mira swore, as a nun, not to kill", "Mira: swore, as a nun, not to kill"),
        ("/remember Mira is my aunt", "Mira: is my aunt"),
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
