"""What the proxy makes of a front end's requests."""

import pytest
from support.stories import CHORES, line, recalled, stored_bytes, write_json
from support.tavern import GROUP, Tavern, play

from storykeeper import InvalidInput, StorageError

NOTE = "Keep the mood of a ghost story, and never hurry."


@pytest.fixture
def keeper(provider):
    return provider.keeper


@pytest.mark.parametrize("cast", [("Mira",), GROUP])
@pytest.mark.parametrize("names", ["default", "content", "completion", "none"])
@pytest.mark.parametrize("post_processing", ["", "merge", "semi", "strict"])
def test_the_story_is_stored_and_the_front_ends_prompts_are_not(
    keeper, provider, cast, names, post_processing
):
    tavern = Tavern(provider, cast, names=names, post_processing=post_processing, window=9)
    tavern.injected, tavern.after_history = (
        [(2, "system", NOTE)],
        [("system", "Write two paragraphs at most.")],
    )
    play(tavern, 6)
    assert len(keeper.chats()) == 1
    if cast == GROUP and names == "none":  # nothing says who spoke the greeting, or where joined replies part
        assert "".join(text for _, text in provider.stored).count("number 9.") == 1
    else:
        assert provider.stored == tavern.kept


@pytest.mark.parametrize("role", ["user", "assistant"])
@pytest.mark.parametrize("depth", [0, 1, 4])
def test_a_note_that_is_sent_as_a_turn_is_known_by_how_it_floats(keeper, provider, tavern, role, depth):
    play(tavern, 3)
    tavern.injected = [(depth, role, NOTE)]
    play(tavern)
    assert (provider.stored, len(keeper.chats())) == (tavern.kept, 1)
    assert NOTE in provider.text


def test_a_short_chat_is_forwarded_just_as_it_came(provider, tavern):
    play(tavern)
    body = tavern.request("Mira") | {"top_k": 40, "vendor": {"x": [1]}}
    assert provider.keeper.proxy.relay(body).body == body


def test_what_the_front_end_has_trimmed_is_remembered_just_before_the_newest_turn(provider, tavern):
    tavern.window = 5
    tavern.say("I keep a tortoise called Magistrate.")
    play(tavern, 8)
    tavern.say("What is my tortoise called?")
    memory, newest = provider.messages[-2:]
    assert (memory["role"], "Magistrate" in memory["content"]) == ("system", True)
    assert newest["content"] == "What is my tortoise called?"
    assert provider.stored == tavern.kept
    assert provider.chat.report().recalled[0].number == 2


def test_recaps_go_before_the_history(provider, tavern):
    tavern.window = 5
    tavern.say("My brother Ravi stole the Vermilion Sextant from the governor.")
    provider.chat.scenes.end()
    provider.chat.prepare()
    play(tavern)
    marker = provider.messages.index({"role": "system", "content": "[Start a new Chat]"})
    assert "Vermilion" in provider.messages[marker + 1]["content"].partition("<story_so_far>")[2]


def test_a_model_with_strict_roles_gets_memory_inside_the_users_turn(keeper, provider, tavern):
    keeper.connections.add("provider", provider="lmstudio")
    tavern.window, tavern.post_processing = 5, "strict"
    tavern.say("I keep a tortoise called Magistrate.")
    play(tavern)
    tavern.say("What is my tortoise called?")
    assert [each["role"] for each in provider.messages] == ["system", *["user", "assistant"] * 2, "user"]
    assert "Magistrate" in provider.messages[-1]["content"]


def test_memory_keeps_to_the_room_left_in_the_models_window(keeper, provider, tavern):
    tavern.window = 5
    tavern.say("I keep a tortoise called Magistrate.")
    play(tavern)
    keeper.connections.add("provider", base_url="http://127.0.0.1:9/v1", context_window=512)
    tavern.say("What is my tortoise called?")
    assert "Magistrate" not in provider.text
    assert provider.chat.report().nothing_recalled == "no room"


def test_swipes_drafts_and_quiet_prompts_leave_no_trace(keeper, provider, tavern):
    play(tavern)
    discarded = [tavern.log[-1][1], tavern.quietly(), tavern.quietly("Name the mood."), tavern.impersonate()]
    tavern.go_on()
    tavern.swipe()
    provider({"messages": [{"role": "user", "content": "Hi"}]})
    provider({"messages": [{"role": "system", "content": "Translate."}, {"role": "user", "content": "Ahoy"}]})
    play(tavern, 1)
    assert (provider.stored, len(keeper.chats())) == (tavern.kept, 1)
    assert not any(text.encode() in stored_bytes(keeper) for text in discarded)


def test_a_draft_gets_memory_and_a_quiet_prompt_does_not(provider, tavern):
    tavern.window = 5
    tavern.say("(OOC: Mira's eyes are green, not blue.)")
    play(tavern)
    tavern.impersonate()
    assert "green" in provider.text
    tavern.quietly()
    assert "green" not in provider.text


def test_a_continued_reply_is_stored_whole(provider, tavern):
    play(tavern)
    tavern.go_on()
    play(tavern, 1)
    assert provider.stored == tavern.kept


@pytest.mark.parametrize("place", [0, 3, -3, -2])
def test_an_edit_adds_a_version(keeper, provider, tavern, place):
    play(tavern)
    old, number = tavern.log[place][1], place % len(tavern.log) + 1
    tavern.edit(place, f"{old} And an albatross.")
    tavern.swipe()
    assert (provider.stored, len(keeper.chats())) == (tavern.kept, 1)
    assert [each.text for each in provider.chat.versions(number)] == [old, f"{old} And an albatross."]


def test_what_is_edited_here_is_not_undone_by_the_front_ends_old_copy(provider, tavern):
    play(tavern)
    provider.chat.edit(2, "A better line.")
    play(tavern, 1)
    assert provider.chat.message(2).text == "A better line."


def test_a_missing_message_is_set_aside_with_its_correction_and_returns_if_resent(provider, tavern):
    play(tavern, 2)
    tavern.say("An albatross! (OOC: Mira's eyes are green, not blue.)")
    play(tavern, 2)
    deleted, chat = tavern.log.pop(5), provider.chat
    tavern.swipe()
    assert (recalled(chat, "albatross"), chat.facts.current()) == ("", [])
    assert len(chat.messages(set_aside=True)) == len(chat.messages()) + 1
    tavern.log.insert(5, deleted)
    tavern.swipe()
    assert ("albatross" in recalled(chat, "albatross"), len(chat.facts.current())) == (True, 1)


def test_a_front_end_that_keeps_the_greeting_is_trimming_what_follows_it(provider, tavern):
    def keeping_the_greeting(body):
        return provider(body | {"messages": body["messages"][:7] + body["messages"][7:][-5:]})

    tavern.send = keeping_the_greeting
    play(tavern, 8)
    assert provider.stored == tavern.kept


def test_a_history_that_parts_further_back_becomes_a_branch(keeper, provider, tavern):
    play(tavern, 2)
    tavern.say("I keep a tortoise.")
    play(tavern, 2)
    other = tavern.branch(5)
    for each in (other, tavern, other, tavern, other):
        each.say("Do I keep any pet, such as a reptile?")
        assert provider.stored == each.kept
    assert (len(keeper.chats()), recalled(provider.chat, "tortoise")) == (2, "")


def test_a_shared_greeting_joins_no_chats_and_a_new_prompt_splits_none(keeper, provider):
    first, second = Tavern(provider), Tavern(provider)
    for text in ("Hello.", "Go on.", "Go on.", "And then?"):
        for each in (first, second):
            each.prompt += " Be brief."
            each.say(text)
            assert provider.stored == each.kept
    assert len(keeper.chats()) == 2


def test_a_window_of_two_messages_is_followed_by_the_replies_in_it(keeper, provider, tavern):
    tavern.window = 2
    play(tavern)
    assert (provider.stored, len(keeper.chats())) == (tavern.kept, 1)


def test_a_marker_names_the_chat_and_its_people_and_is_not_forwarded(keeper, provider):
    marker = "[storykeeper chat=Harbour; char=Noor; user=Dev; type={{unknown}}]"
    story = {"role": "user", "content": "[storykeeper chat=Other] Hello."}
    provider({"messages": [{"role": "system", "content": f"Be kind.{marker}"}, story]})
    assert (provider.chat.title, provider.stored) == ("Harbour", [("Dev", "Hello.")])
    assert [member.name for member in provider.chat.cast.all()] == ["Dev", "Noor"]
    assert "storykeeper" not in provider.text


def test_characters_with_no_name_share_no_facts(provider):
    for text in ("/remember @character Character: eyes = green", "Hello there."):
        provider({"stream": True, "messages": [{"role": "user", "content": text}]})
    assert provider.chat.facts.current() == []


def test_a_request_that_cannot_be_aligned_is_forwarded_but_not_stored_and_health_says_what_to_do(
    provider, tavern
):
    provider.name = "Harbour"
    play(tavern)
    before = provider.stored
    Tavern(provider, log=[("Mira", "A different story altogether.")]).say("So it is.")
    assert "another name" in provider.chat.upkeep.health()[0].text
    tavern.post_processing = "single"
    tavern.say("Hello again.")
    assert "Prompt Post-Processing" in provider.chat.upkeep.health()[0].text
    assert (provider.stored, len(provider.messages)) == (before, 1)
    tavern.post_processing = ""
    play(tavern, 1)
    assert (provider.stored, provider.chat.upkeep.health()) == (tavern.kept, [])


def test_an_imported_log_goes_on_through_the_proxy(keeper, provider, tavern, tmp_path):
    tavern.log += [("Asha", "I keep a tortoise called Magistrate.")]
    tavern.log += [(("Mira", "Asha")[n % 2], f"{CHORES[n % 4]} It was day {n}.") for n in range(41)]
    lines = [line(*each) for each in tavern.log]
    lines.insert(-2, line("Narrator", "Night fell.", extra={"type": "narrator"}))
    lines.insert(-3, line("Mira", "Hidden long ago.", is_system=True))
    chat = keeper.import_chat(write_json(tmp_path / "log.jsonl", *lines))
    tavern.window = 6
    tavern.say("What is my tortoise called?")
    assert (provider.chat.id, len(chat.messages()), "Magistrate" in provider.text) == (chat.id, 46, True)


def test_a_long_history_reruns_no_command_and_starts_no_paid_work(provider, tavern):
    tavern.log += [
        ("Asha", "/remember Mira: hair = red"),
        ("Asha", "(OOC: Mira's eyes are green, not blue.)"),
    ]
    tavern.log += [(("Mira", "Asha")[n % 2], f"It was day {n}.") for n in range(41)]
    tavern.say("Hello.")
    assert provider.chat.facts.current() == []
    assert [question.kind for question in provider.chat.facts.questions()] == ["approval"]
    assert "has not been prepared" in provider.chat.upkeep.health()[0].text


def test_a_correction_is_confirmed_asked_about_once_and_holds(provider, tavern):
    tavern.window = 3
    reply = tavern.say("(OOC: Mira's eyes are green, not blue.)")
    assert all(words in reply for words in ("[OOC Storykeeper: Saved in this story", "every story"))
    assert "Saved in every story" in tavern.say("(OOC: every story)")
    assert "OOC" not in tavern.say("Look at me.") + tavern.say("Look again.")
    assert "Storykeeper" not in provider.text + str(provider.stored)
    assert "green" in provider.text
    Tavern(provider).say("A new story begins.")
    assert "green" in provider.text


def test_with_no_helper_an_unsure_remark_is_offered(provider, tavern, monkeypatch):
    monkeypatch.setattr("storykeeper.facts.spotting.remarks.SURE", 1.1)
    tavern.say("Hello.")
    provider.chat.configure(helper="none")
    assert "pigeons" in tavern.say("(OOC: Mira keeps pigeons)") and not provider.chat.facts.current()
    assert "Saved" in tavern.say("(OOC: yes)")


def test_commands_work_in_brackets_and_a_bad_one_is_explained(provider, tavern):
    assert "Saved" in tavern.say("(/remember Mira: hair = red)")
    assert "Say what to remember" in tavern.say("[/remember]")
    assert "Undone" in tavern.say("(/undo)")
    tavern.swipe()
    assert (provider.chat.facts.current(), recalled(provider.chat, "hair")) == ([], "")


def test_notes_can_be_switched_off(provider, tavern):
    play(tavern, 1)
    provider.chat.configure(proxy_notes=False)
    assert "OOC" not in tavern.say("(OOC: Mira's eyes are green, not blue.)")
    assert len(provider.chat.facts.confirmations()) == 1


def test_memory_that_is_echoed_back_is_not_stored(provider, tavern):
    tavern.say("<memories>\nLong ago.\n</memories>\n\nHello.")
    assert provider.stored[-1] == ("Asha", "Hello.")


@pytest.fixture
def plotting(provider):
    tavern = Tavern(provider, GROUP)
    play(tavern, 2)
    tavern.say("(/whisper Mira: The goblet is poisoned.)")
    play(tavern, 1)
    return tavern


@pytest.mark.parametrize("post_processing", ["", "merge", "strict"])
def test_a_group_member_is_not_sent_what_is_hidden_from_them(provider, plotting, post_processing):
    plotting.post_processing = post_processing
    provider.chat.hide(3, ["Kaito Mori"])
    secrets = "poisoned", provider.chat.message(3).text
    plotting.reply("Kaito Mori")
    assert not any(secret in provider.text for secret in secrets)
    assert provider.chat.message(4).text in provider.text
    plotting.say("What of the goblet?", "Mira")
    assert all(secret in provider.text for secret in secrets)
    plotting.window = 2
    plotting.reply("Kaito Mori")
    assert "poisoned" not in provider.text


def test_the_front_ends_own_summary_is_written_without_secrets(provider, plotting):
    plotting.quietly()
    assert "poisoned" not in provider.text


@pytest.mark.parametrize("post_processing", ["", "strict"])
def test_in_a_group_too_a_continuation_and_a_quiet_prompt_store_nothing(provider, plotting, post_processing):
    plotting.post_processing, before = post_processing, provider.stored
    plotting.go_on()
    assert "poisoned" not in provider.text
    plotting.quietly("Name the mood.")
    assert provider.stored == before


def test_a_whisper_to_a_stranger_reaches_nobody(provider, plotting):
    assert "Nobody heard" in plotting.say("(/whisper Mria: I have the antidote.)")
    assert "antidote" not in provider.text


def test_a_request_that_cannot_be_filtered_is_refused(provider, plotting):
    plotting.post_processing = "single"
    with pytest.raises(InvalidInput, match="Post-Processing"):
        plotting.reply("Kaito Mori")
    plotting.post_processing = ""
    body = plotting.request("Kaito Mori")
    with pytest.raises(InvalidInput, match="who is replying"):
        provider(body | {"messages": body["messages"][1:-1]})


def break_memory(keeper):
    with keeper._engine.database.write() as db:
        db.exec_driver_sql("DROP TABLE passages")


def test_when_memory_fails_the_request_goes_without_it_and_health_says_so(keeper, provider, tavern):
    play(tavern)
    break_memory(keeper)
    tavern.log.append(("Asha", "Still there?"))
    relayed = keeper.proxy.relay(body := tavern.request("Mira"))
    assert relayed.body == body
    assert "Memory failed" in relayed.problem == keeper.proxy.failure


def test_when_a_chat_with_secrets_cannot_be_read_it_gets_an_error(keeper, plotting):
    break_memory(keeper)
    keeper._engine.rest()
    with pytest.raises(StorageError, match="has secrets"):
        plotting.say("Still there?", "Kaito Mori")


def test_two_characters_with_the_same_opening_get_a_chat_each(provider):
    for name in ("Mira", "Noor"):
        Tavern(provider, (name,), log=[(name, "Welcome aboard the Heron, stranger.")]).say("Hello.")
    assert provider.relayed[0].chat_id != provider.relayed[1].chat_id


@pytest.mark.parametrize("role", ["system", "user"])
def test_a_marker_in_the_opening_prompt_may_hold_brackets(keeper, provider, role):
    prompt = {"role": role, "content": "Sail on. [storykeeper chat=Harbour; char=Mira [AU]]"}
    provider(
        {"messages": [prompt, {"role": "assistant", "content": "Ahoy."}, {"role": "user", "content": "Hi."}]}
    )
    assert (provider.chat.title, provider.chat.cast.all()[1].name) == ("Harbour", "Mira [AU]")
    assert "storykeeper" not in provider.text


def test_summaries_behind_a_front_ends_short_window_are_merged_to_fit(provider):
    tavern = Tavern(provider, window=4)
    for place in range(24):
        tavern.say(
            f"We promised to bury the coin{place} under the tree{place} of the castle{place} tomorrow."
        )
        provider.chat.scenes.end()
    provider.chat.configure(memory_budget=600)
    provider.chat.prepare()
    tavern.say("Go on.")
    assert "coin0" in provider.text
    assert provider.chat.report().fallbacks == ()
