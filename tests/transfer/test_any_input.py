"""Whatever a parser is given, it works or it raises a `storykeeper.Error` of one line and changes nothing."""

import os
from contextlib import contextmanager, suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.card_files import charx, png
from support.other_apps import CHATS, ITEMS
from support.spoiled_files import CARD, MARINARA, as_file, garbled, samples, spoilt
from support.stories import sent
from support.tavern import Provider, Tavern

import storykeeper

# The examples of one test share a keeper.
many = settings(
    max_examples=int(os.environ.get("STORYKEEPER_TEST_INPUTS", 60)), suppress_health_check=list(HealthCheck)
)


@pytest.fixture(scope="module")
def sound(tmp_path_factory):
    return samples(tmp_path_factory.mktemp("samples"))


@contextmanager
def refused_cleanly(state):
    before = state()
    try:
        yield
    except storykeeper.Error as error:
        assert len(str(error).splitlines()) == 1
        assert state() == before


def try_file(keeper, path, content, kind):
    """Import a file, and then use all that it brought. Gives whether it was taken."""
    path.write_bytes(as_file(MARINARA))
    into = None if kind in ("chat", "marinara", "archive", *CHATS) else keeper.import_chat(path).id
    path.write_bytes(content)
    taken = None
    with refused_cleanly(lambda: (keeper.chats(), keeper.characters.all(), keeper.lorebooks())):
        taken = keeper.import_file(path, into=into, separate=not into)
    for listed in reversed(keeper.chats()):
        if taken:
            use(keeper, keeper.chat(listed.id), path)
        keeper.delete_chat(listed.id, keep_facts=False)
    return taken is not None


def use(keeper, chat, path):
    with suppress(storykeeper.Error):
        chat.add(chat.cast.user.id, "Was it the reef or the harbour?")
    for step in (chat.prepare, chat.prompt, chat.scenes.all, chat.summaries.all, chat.facts.history):
        with suppress(storykeeper.Error):
            step()
    chat.recall("harbour", reader=None)
    for format in ("archive", "sillytavern"):
        chat.export(path, format, overwrite=True)


KINDS = ["chat", "marinara", "archive", "card", "book", "scenes", "turns", *CHATS, *ITEMS]


@pytest.fixture
def keeper():
    with storykeeper.open(helper="none") as keeper:
        yield keeper


@pytest.mark.parametrize("kind", KINDS)
def test_the_files_are_sound_before_they_are_spoilt(keeper, tmp_path, sound, kind):
    assert try_file(keeper, tmp_path / "file", as_file(sound[kind]), kind)


@pytest.mark.parametrize("kind", KINDS)
@many
@given(data=st.data())
def test_a_file_with_odd_values(keeper, tmp_path, sound, kind, data):
    try_file(keeper, tmp_path / "file", as_file(data.draw(spoilt(sound[kind]))), kind)


@pytest.mark.parametrize(
    "content",
    [as_file(MARINARA), as_file(MARINARA).decode().encode("utf-16"), png(chara=CARD), charx(as_file([CARD]))],
    ids=["utf-8", "utf-16", "png", "charx"],
)
@many
@given(data=st.data())
def test_a_file_with_garbled_bytes(keeper, tmp_path, content, data):
    try_file(keeper, tmp_path / "file", data.draw(garbled(content)), "chat")


@many
@given(data=st.data())
def test_any_log_that_is_imported_twice_is_doubled_only_if_it_has_no_messages(keeper, tmp_path, data):
    (path := tmp_path / "file").write_bytes(as_file(data.draw(spoilt(MARINARA))))
    try:
        chat = keeper.import_chat(path)
    except storykeeper.Error:
        return
    before = chat.messages(), chat.summaries.all()
    again = keeper.import_file(path)
    assert (again.recognised, chat.messages(), chat.summaries.all()) == (bool(before[0]), *before)
    for listed in keeper.chats():
        keeper.delete_chat(listed.id)


def strung(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=8).map(" ".join)


conditions = strung(
    *("char", "user", "group", '"Mira"', "'Kaito'", "“Nobody”", '"', "\\", "1", "2.5", "٣", "false", "\n"),
    *("==", "!=", "<", ">=", "is not", "ıs", "contains", "not includes", "||", "&&", "(", ")", "{", "\x00"),
)
tags = st.one_of(
    st.builds("{{{{{} {}}}}}".format, st.sampled_from(["#if", "#İf", "else if", "else", "/if"]), conditions),
    st.sampled_from(['{{#if char == "Mira"}}', "{{else}}", "{{/if}}", "{{# if\n", "They sailed.", "\ud83d"]),
)


@settings(many, max_examples=5 * many.max_examples)
@given(text=st.lists(tags, max_size=5).map("".join) | conditions.map("{{{{#if {}}}}}Hm.{{{{/if}}}}".format))
def test_any_conditions_in_a_summary(group, text):
    if not group.messages():
        group.add("Asha", "We sail at dawn.")
    with refused_cleanly(group.summaries.all):
        group.summaries.add(text)
        assert "{{#if" not in sent(group)
        group.summaries.delete([each.id for each in group.summaries.all()])


keys = strung(
    *"()[]{}*+?|\\a^",
    *(
        "{2}",
        "{9,}",
        "{e<=1}",
        r"\1",
        r"\p{L}",
        r"\L<a>",
        r"\N{",
        "(?i)",
        "(?V1)",
        "(?R)",
        "(?a)",
        "(?u)",
        "(?<",
    ),
)


@settings(many, max_examples=3 * many.max_examples)
@given(key=keys, flags=st.text("gimsu", max_size=2))
def test_any_pattern_as_a_lorebooks_key(solo, key, flags):
    if not solo.messages():
        solo.add("Asha", "A banana, a (pear) and 2 figs.")
    entry = storykeeper.LoreEntry(content="LORE", keys=(f"/{key.replace(' ', '')}/{flags}", key))
    solo.lorebooks.add(storykeeper.Lorebook(name="Book", entries=(entry,)))
    assert "banana" in sent(solo)
    solo.lorebooks.remove("Book")


@pytest.mark.parametrize("post_processing", ["", "strict", "single"])
@many
@given(data=st.data())
def test_any_request_through_the_proxy(keeper, caplog, post_processing, data):
    front_end = Tavern(provider := Provider(keeper), ("Mira", "Kaito"), post_processing=post_processing)
    front_end.prompt = " [storykeeper chat=Heron; user=Asha]"
    front_end.say("We sail for the harbour at dawn.")
    front_end.log.append(("Asha", "Is the tide with us?"))
    body = data.draw(spoilt(front_end.request("Kaito")))
    caplog.clear()
    with suppress(storykeeper.Error):
        provider(body)
    # The proxy outlives any fault in its memory, and logs the traceback of one that it did not expect.
    assert [record.exc_text for record in caplog.records if record.exc_info] == []
    for listed in keeper.chats():
        keeper.delete_chat(listed.id)
