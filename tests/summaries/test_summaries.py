import pytest
from support.stories import line, sent, stored_bytes, write_json
from support.summarisers import PLACES, Scribe, kinds_of_problem, spans, talk

import storykeeper
from storykeeper import InvalidInput, ModelError, NotFound, Stopped


@pytest.fixture
def helper():
    return Scribe()


@pytest.fixture
def chat(solo):
    solo.configure(scenes=False, recall=False)
    talk(solo, *PLACES[:6])
    return solo


def test_an_entry_is_typed_or_generated_for_a_range_or_the_newest_messages(chat, helper):
    typed = chat.summaries.add("They buried coins.", 1, 4, title="Coins")
    written = chat.summaries.generate(newest=2)

    assert (typed.title, typed.by_hand, typed.model, typed.tokens > 0) == ("Coins", True, None, True)
    assert (written.by_hand, written.model, written.state) == (False, "function", "ready")
    assert spans(chat.summaries.all()) == [(1, 4), (11, 12)]
    assert "lighthousecoin" in written.text and "marketcoin" not in helper.summarised[0]
    assert typed.text in sent(chat) and written.text in sent(chat)


@pytest.mark.parametrize(
    "covering",
    [{"first": 5, "last": 2}, {"last": 99}, {"first": 0}, {"newest": 0}, {"first": 1, "newest": 2}],
)
def test_a_range_outside_the_chat_is_refused_before_any_request(chat, helper, covering):
    with pytest.raises(InvalidInput, match="Give a range"):
        chat.summaries.generate(**covering)
    assert helper.requests == chat.summaries.all() == []


def test_entries_are_switched_off_singly_by_selection_or_all_at_once(chat):
    ids = [chat.summaries.add(f"Entry {n}.", n, n).id for n in (1, 2, 3)]

    def in_the_prompt():
        return [n for n in (1, 2, 3) if f"Entry {n}." in sent(chat)]

    chat.summaries.enable(ids[0], False)
    assert in_the_prompt() == [2, 3]
    assert (len(chat.summaries.all()), len(chat.summaries.all(disabled=False))) == (3, 2)
    chat.summaries.enable(enabled=False)
    assert in_the_prompt() == []
    with pytest.raises(NotFound):
        chat.summaries.enable([ids[1], "unknown"])
    chat.summaries.enable([ids[0], ids[2][:6]])
    assert in_the_prompt() == [1, 3]


def test_a_deleted_entry_is_erased_and_not_written_again(keeper, chat):
    chat.configure(auto_summary=True, summary_interval=3)
    chat.prepare()
    first = chat.summaries.edit(chat.summaries.all()[0].id, "The zeppelin landed.")
    chat.summaries.delete(first.id)
    chat.prepare()
    assert spans(chat.summaries.all()) == [(7, 12)]
    assert b"zeppelin" not in stored_bytes(keeper)


def test_combined_entries_stay_and_come_back_when_the_combination_is_disabled(keeper, chat, helper):
    keeper.templates.edit("default", combine="Fold these together.")
    parts = [chat.summaries.generate(first, first + 5) for first in (1, 7)]
    whole = chat.summaries.combine([part.id for part in parts], title="So far")

    assert helper.requests[-1].messages[0]["content"].startswith("Fold these together.")
    assert [each.state for each in chat.summaries.all()] == ["ready", "covered", "covered"]
    assert whole.text in sent(chat) and parts[0].text not in sent(chat)
    chat.summaries.enable(whole.id, False)
    assert parts[0].text in sent(chat) and whole.text not in sent(chat)


def test_automatic_entries_are_off_until_asked_for_and_follow_the_users_turns(chat):
    chat.prepare()
    assert chat.summaries.all() == []
    chat.configure(auto_summary=True)
    chat.prepare()
    assert spans(chat.summaries.all()) == [(1, 10)]
    for interval in (0, 201):
        with pytest.raises(InvalidInput):
            chat.configure(summary_interval=interval)


def test_scenes_replace_the_schedule_of_automatic_entries(chat):
    chat.configure(auto_summary=True, scenes=True)
    chat.prepare()
    assert chat.summaries.all() == chat.summaries.missing() == []


def test_backfill_is_estimated_shows_progress_and_can_be_stopped(chat, helper):
    chat.configure(summary_interval=2)
    assert (spans(chat.summaries.missing()), chat.summaries.uncovered()) == ([(1, 4), (5, 8), (9, 12)], 12)
    assert [(each.model, each.requests) for each in chat.summaries.backfill_estimate()] == [("function", 3)]

    helper.next = [chat.upkeep.cancel]
    chat.summaries.backfill()
    assert chat.summaries.uncovered() == 8
    seen = []
    chat.summaries.backfill(seen.append)
    assert [(each.done, each.total) for each in seen] == [(1, 2), (2, 2)]
    assert (chat.summaries.uncovered(), len(helper.requests)) == (0, 3)


def test_templates_and_the_choice_among_them_are_shared_by_all_chats(keeper, chat, helper):
    keeper.templates.add("terse", summary="Be terse.")
    keeper.templates.add("copy", copy_of="terse", combine="Join them.")
    keeper.templates.choose("copy")
    other = keeper.create_chat(["Mira"], user="Asha")
    talk(other, "harbour")
    for each in (chat, other):
        each.summaries.generate()
    assert [request.messages[0]["content"][:9] for request in helper.requests] == ["Be terse."] * 2

    with pytest.raises(InvalidInput, match="already"):
        keeper.templates.add("terse")
    with pytest.raises(InvalidInput):
        keeper.templates.edit("terse", summary=" ")
    keeper.templates.delete("copy")
    assert (keeper.templates.chosen.name, len(keeper.templates.all())) == ("default", 2)


def test_summarised_messages_leave_the_prompt_except_the_tail_and_what_nothing_covers(chat):
    chat.summaries.add("They went about.", 3, 12)
    assert "orchardcoin" in sent(chat)
    chat.configure(hide_summarised=True, tail=4)

    assert [place for place in PLACES if f"{place}coin" in sent(chat)] == ["harbour", "market", "lighthouse"]
    assert (chat.summaries.collapsed(), chat.summaries.uncovered()) == ([3, 4, 5, 6, 7, 8], 2)
    chat.summaries.enable(enabled=False)
    assert "orchardcoin" in sent(chat)


def test_with_scenes_on_an_entry_rests_while_all_that_it_covers_is_live(chat):
    entry = chat.summaries.add("They went about.", 1, 4)
    chat.configure(scenes=True)
    assert entry.text not in sent(chat) and chat.summaries.get(entry.id).enabled
    chat.archive(2)
    assert entry.text in sent(chat)


def test_a_message_edited_while_its_summary_is_written_never_leaves_that_summary_in_use(keeper, chat, helper):
    chat.configure(auto_summary=True)
    helper.next = [lambda: chat.edit(1, "We stayed at home and baked gingerbread.")]
    chat.prepare()
    (entry,) = chat.summaries.all()
    assert "harbourcoin" in helper.summarised[0]
    assert "gingerbread" in entry.text and "harbourcoin" not in sent(chat)


def test_a_message_deleted_while_its_summary_is_written_is_not_stored_again(keeper, chat, helper):
    helper.next = [lambda: chat.delete(1)]
    assert "harbourbell" in chat.summaries.generate(1, 4).text
    assert b"harbourcoin" not in stored_bytes(keeper)


def test_what_the_user_types_while_a_summary_is_rewritten_wins(chat, helper):
    entry = chat.summaries.generate(1, 4)
    helper.next = [lambda: chat.summaries.edit(entry.id, "My own words.")]
    chat.summaries.rewrite(entry.id)
    assert chat.summaries.get(entry.id).text == "My own words."


def test_an_edit_takes_a_generated_summary_out_of_use_at_once_and_upkeep_writes_it_again(chat):
    entry = chat.summaries.generate(1, 4)
    chat.edit(1, "We stayed at home and baked gingerbread.")
    assert "harbourcoin" not in sent(chat)
    assert (chat.summaries.get(entry.id).state, kinds_of_problem(chat)) == ("stale", ["stale"])
    chat.prepare()
    assert "gingerbread" in chat.summaries.get(entry.id).text and kinds_of_problem(chat) == []


def test_a_hand_edited_summary_survives_every_kind_of_upkeep_and_rebuild(keeper, chat, tmp_path):
    chat.configure(auto_summary=True)
    chat.prepare()
    chat.export(tmp_path / "before.json")
    mine = chat.summaries.edit(chat.summaries.all()[0].id, "My own words.")
    chat.edit(1, "We stayed at home.")
    for upkeep in (
        chat.prepare,
        chat.upkeep.fix,
        chat.summaries.backfill,
        chat.summaries.rewrite,
        chat.memories.rebuild,
        lambda: keeper.import_chat(tmp_path / "before.json"),
        lambda: chat.configure(scenes=True),
        lambda: chat.scenes.rescan(1, 12),
        chat.scenes.clear,
        lambda: chat.configure(helper="none", scenes=False),
        lambda: chat.delete(2),
    ):
        upkeep()
        chat.prepare()
        assert chat.summaries.get(mine.id).text == "My own words."
    assert "My own words." in sent(chat) and "My own words." in sent(chat.branch(12))
    with pytest.raises(InvalidInput, match="hand-written"):
        chat.summaries.rewrite(mine.id)

    assert [(each.kind, each.summaries) for each in chat.upkeep.health()] == [("review", (mine.id,))]
    chat.summaries.approve()
    assert chat.upkeep.health() == []


def test_a_hand_written_entry_is_withheld_from_someone_it_may_now_tell_a_secret(group):
    group.configure(scenes=False)
    talk(group, "harbour", "orchard")
    entry = group.summaries.add("Something was buried.")
    group.hide(1, ["Kaito"])
    assert entry.text in sent(group, "Mira") and entry.text not in sent(group, "Kaito")
    group.summaries.approve(entry.id)
    assert entry.text in sent(group, "Kaito")


def test_with_review_on_a_summary_waits_for_approval_and_its_messages_stay(chat):
    chat.configure(review=True, hide_summarised=True, tail=2)
    entry = chat.summaries.generate(1, 4)
    assert (entry.state, kinds_of_problem(chat)) == ("awaiting approval", ["review"])
    assert entry.text not in sent(chat) and chat.message(1).text in sent(chat)
    chat.summaries.approve(entry.id)
    assert entry.text in sent(chat) and chat.message(1).text not in sent(chat)


def test_a_new_helper_rewrites_nothing_until_quoted_summaries_are_upgraded(chat, helper):
    chat.configure(helper="none")
    quoted = chat.summaries.generate(1, 4)
    assert quoted.model is None and "key lines]" in sent(chat)
    assert set(quoted.text.splitlines()) <= {f"{m.speaker}: {m.text}" for m in chat.messages()}

    chat.configure(helper=None)
    chat.prepare()
    [for_state] = helper.requests
    assert "write no summary" in for_state.messages[0]["content"]
    assert chat.summaries.upgradable() == [quoted]
    chat.summaries.rewrite()
    assert (chat.summaries.get(quoted.id).model, chat.summaries.upgradable()) == ("function", [])


def test_key_sentences_tell_what_happened_and_leave_out_the_small_talk(solo):
    solo.configure(helper="none")
    for speaker, text in [
        ("Mira", "Hey Asha! Great to see you! What can't you eat?"),
        ("Asha", "Shellfish. One mussel and my throat closes up."),
        ("Mira", "Wow, Asha, that sounds amazing! Life is so beautiful and inspiring."),
        ("Asha", "Oh, I sold my violin to Osric yesterday. (OOC: brb, dinner)"),
    ]:
        solo.add(speaker, text)
    assert solo.summaries.generate().text.splitlines() == [
        "Asha: Shellfish. One mussel and my throat closes up.",
        "Asha: I sold my violin to Osric yesterday.",
    ]


@pytest.mark.parametrize(
    ("said", "summary"),
    [
        ("我把钥匙藏在灯塔下面了，你答应过不告诉别人。", "阿莎把钥匙藏在灯塔下，米拉答应保密。"),
        ("मैंने चाबी मंदिर के पीछे छिपा दी है।", "आशा ने चाबी मंदिर के पीछे छिपाई।"),
        ("Я спрятала ключ под маяком вчера вечером.", "Аша спрятала ключ у маяка."),
    ],
)
def test_a_summary_is_kept_only_in_the_storys_own_language(solo, helper, said, summary):
    solo.add("Asha", said)
    helper.next = [["Asha hid the key somewhere safe and nobody else knows where."], [summary]]
    with pytest.raises(ModelError, match="not in its language"):
        solo.summaries.generate()
    assert solo.summaries.generate().text == summary


def test_a_disabled_entry_is_neither_rewritten_nor_replaced(chat, helper):
    chat.configure(auto_summary=True)
    chat.prepare()
    chat.summaries.enable(enabled=False)
    chat.edit(1, "We stayed at home.")
    chat.prepare()
    assert ([each.state for each in chat.summaries.all()], len(helper.requests)) == (["disabled"], 1)


def test_a_failed_rewrite_keeps_the_old_text(chat, helper):
    entry = chat.summaries.generate(1, 4)
    helper.next = [["They walked to the harbour and", Stopped("cut_off")]]
    with pytest.raises(ModelError, match="cut off"):
        chat.summaries.rewrite(entry.id)
    assert entry.text in sent(chat)


def test_reasoning_is_stripped_and_usage_is_recorded(chat, helper):
    helper.next = [["<think>Hmm.</think>", "They walked to the harbour.", storykeeper.Usage(120, 9)]]
    assert chat.summaries.generate(1, 2).text == "They walked to the harbour."
    assert chat.upkeep.usage() == [storykeeper.HelperUsage("function", 1, 120, 9)]
    assert chat.prompt().report.helper_usage == tuple(chat.upkeep.usage())


def test_output_is_held_to_max_output_and_to_a_third_of_the_window(chat, helper):
    chat.summaries.generate(1, 2)
    chat.configure(max_output=300)
    chat.summaries.generate(3, 4)
    assert [request.max_tokens for request in helper.requests] == [8_192 // 3, 300]


def test_input_too_large_for_one_request_goes_in_parts_that_are_paid_for_once(solo, helper):
    solo.configure(scenes=False)
    for place in PLACES[:3]:
        solo.add("Asha", f"We walked on and on to the {place} in the rain. " * 350)
    helper.next = [None, [" "]]
    with pytest.raises(ModelError, match="said nothing"):
        solo.summaries.generate()
    entry = solo.summaries.generate()

    asked = helper.summarised
    assert asked.count(asked[0]) == 1 and len(asked) == 3 * 2 + 1  # each in two pieces, one of which failed
    assert all(place in entry.text for place in PLACES[:3])


def test_sillytaverns_stored_summary_imports_as_an_entry(keeper, tmp_path):
    lines = [
        line("Asha", "Hello.", extra={"memory": "An early draft."}),
        line("Mira", "Welcome aboard.", extra={"memory": "{{user}} met {{char}}."}),
        line("Asha", "Thanks."),
    ]
    chat = keeper.import_chat(write_json(tmp_path / "log.jsonl", *lines))
    chat.configure(scenes=False)
    assert [(each.kind, each.last, each.text) for each in chat.summaries.all()] == [
        ("entry", 2, "{{user}} met {{char}}.")
    ]
    assert "Asha met Mira." in sent(chat)


def test_a_real_model_writes_a_stored_summary(keeper, solo, real_model):
    keeper.connections.add("local", base_url=real_model, model="tiny", context_window=8192)
    solo.configure(helper="local", scenes=False, max_output=400)
    talk(solo, "harbour")
    for _ in range(60):  # so small a model often rambles, and that is rightly refused
        try:
            entry = solo.summaries.generate()
            break
        except ModelError:
            assert solo.summaries.all() == []
    else:
        pytest.fail("The model wrote nothing usable.")
    assert entry.model == "tiny" and solo.summaries.all() == [entry]
    assert solo.upkeep.usage()[0].output_tokens > 0


def test_a_summary_that_is_out_of_use_covers_nothing(solo):
    talk(solo, "harbour", "orchard")
    solo.summaries.generate(1, 2)
    assert solo.summaries.uncovered() == 2
    solo.edit(1, "We ran to the harbour.")
    assert solo.summaries.uncovered() == 4


def test_the_parts_of_a_long_entry_are_kept_side_by_side(solo, helper):
    solo.configure(scenes=False)
    said = [" ".join(f"{place}{number}" for number in range(900)) for place in ("harbour", "orchard")]
    for text in said:
        solo.add("Asha", text)
    helper.next = [[text] for text in said]
    assert solo.summaries.generate().text == "\n\n".join(said)
    assert len(helper.requests) == 2


def test_generating_and_combining_are_estimated_first(chat, helper):
    talk(chat, 4)
    [whole], [half] = chat.summaries.generate_estimate(), chat.summaries.generate_estimate(newest=4)
    assert (whole.requests, whole.paid, helper.requests) == (1, True, [])
    assert whole.tokens > half.tokens
    ids = [chat.summaries.generate(*span).id for span in [(1, 4), (5, 8)]]
    assert [each.requests for each in chat.summaries.combine_estimate(ids)] == [1]
    assert (len(helper.requests), len(chat.summaries.all())) == (2, 2)
