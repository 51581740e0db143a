"""Replacing all the parts of a reply that was split."""

from support.stories import sent


def story(chat):
    return [message.text for message in chat.messages() if not message.audience.off_record]


def test_a_split_reply_is_replaced_whole_and_its_old_words_stay_as_versions(group, model):
    model.will_say("I wave.\n***\nI weep.")
    group.reply("Mira").finish()
    group.hide(2, ["Kaito"])
    assert (group.reply_parts(2), group.reply_parts(1)) == ([1, 2], [1])

    model.will_say("I bow.\n***\nI laugh.\n***\nI sleep.")
    reply = group.regenerate(whole=True).finish()
    assert story(group) == ["I bow.", "***\nI laugh.\n\n***\nI sleep."]
    assert reply.audience.hidden_from == {group.cast.get("Kaito").id}
    assert "wave" not in str(group.request())
    assert "laugh" not in sent(group, "Kaito")

    model.will_say("I leave.")
    group.regenerate(whole=True).finish()
    assert story(group) == ["I leave."]
    assert "laugh" not in sent(group, "Mira")
    assert group.version_counts(1, 2) == {1: 3, 2: 2}

    model.will_say("I stay.\n***\nI sing.")
    assert group.regenerate().finish().message.text == "I stay.\n***\nI sing."


def test_going_back_on_any_part_brings_back_the_whole_reply(group, model):
    first, second, third = (
        ["I wave.", "***\nI weep.", "***\nI go."],
        ["I bow.", "***\nI laugh."],
        ["I leave."],
    )
    for parts in (first, second, third):
        model.will_say("\n".join(parts))
        (group.reply("Mira") if parts is first else group.regenerate(whole=True)).finish()
    for number, version, parts in (
        (1, 0, first),
        (1, 2, third),
        (1, 1, second),
        (2, 0, first),
        (2, 1, second),
    ):
        group.choose_version(number, version)
        assert story(group) == parts

    group.edit(2, "***\nI smile.")
    group.choose_version(1, 0)
    branch = group.branch(3)
    branch.choose_version(1, 1)
    assert (story(group), story(branch)) == (first, ["I bow.", "***\nI smile."])
    branch.delete_version(1, 1)
    assert story(branch) == first


def test_a_part_that_comes_back_is_no_louder_than_its_whisper(group, model):
    model.will_say("I wave.\n***\nI weep.")
    group.reply("Mira").finish()
    model.will_say("I leave.")
    group.regenerate(whole=True).finish()
    group.set_audience(1, whisper_to=["Mira"])
    group.choose_version(1, 0)
    assert ("weep" in sent(group, "Mira"), "weep" in sent(group, "Kaito")) == (True, False)


def test_a_reply_that_opens_with_a_break_is_no_part_of_the_one_before(group, model):
    for text in ("I wave.", "***\nI weep."):
        model.will_say(text)
        group.reply("Mira").finish()
    assert group.reply_parts(2) == [2]
