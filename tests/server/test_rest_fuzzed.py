"""Schemathesis against a real server. For a longer run, set STORYKEEPER_TEST_FUZZ to the examples a route."""

import os
import socket
from contextlib import closing
from random import Random
from urllib.parse import urlsplit

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance
from sqlalchemy import select
from support.serving import serving
from support.stories import CopyingHelper, ScriptedModel, pass_time

import storykeeper
from storykeeper import Lorebook, LoreEntry
from storykeeper.store.tables import metadata

EXAMPLES = int(os.environ.get("STORYKEEPER_TEST_FUZZ", "6"))
# These would have the server call a made-up address, or download a model.
LEFT_OUT = {"set_connection", "test_connection", "try_connection", "set_default_embeddings"}
CHOOSE_A_MODEL = {"embeddings", "decision", "decision_model"}


def seed(keeper):
    """Gives, for each parameter and field that names something, values that resolve."""
    name, user = "Mira", "Asha"
    chat = keeper.create_chat([name, "Kaito"], user)
    pass_time(chat, 30)
    chat.scenes.end(10)
    chat.scenes.end(20)
    chat.prepare()
    chat.add(user, f"(OOC: {name}'s eyes are green, not blue.)")
    chat.add(user, "Where were we?")
    reply = chat.reply(name).finish().message.number
    chat.regenerate().finish()
    chat.arcs.start("The storm")
    chat.lorebooks.add(Lorebook(name="Coast", entries=[LoreEntry(content="Cliffs.", keys=["cliff"])]))
    summaries = [chat.summaries.add("They met.", first, first + 4).id for first in (1, 6)]
    question = chat.facts.questions()[0]
    who, numbers = [chat.cast.get(name).id, chat.cast.user.id], [1, 5, reply]
    return {
        "chat": [chat.id],
        "fact": [chat.facts.current()[0].id],
        "entry": [chat.state.add("Mira has the key.").id],
        "question": [question.id],
        "choice": question.choices,
        "summary": summaries,
        "ids": [summaries, summaries[:1], None],
        "scene": [1, 2],
        "index": [0, 1],
        "lorebook": list(chat.lorebooks.all()),
        "template": [keeper.templates.chosen.name],
        **dict.fromkeys(("character", "member", "reader", "speaker", "subject", "into"), who),
        **dict.fromkeys(("hidden_from", "whisper_to", "known_to", "names"), (who[:1], None)),
        **dict.fromkeys(("number", "first", "last", "start", "knows_from"), numbers),
    }


class Afresh:
    """A keeper that can go back to its seeded state, since each route may take away what the next needs."""

    def __init__(self, folder):
        self._seeded, self._keeper = self._open(folder / "seeded"), self._open(folder / "served")
        self.known = seed(self._seeded)

    def reset(self):
        with self._seeded._engine.database.read() as source, self._keeper._engine.database.write() as db:
            for table in reversed(metadata.sorted_tables):
                db.execute(table.delete())
            for table in metadata.sorted_tables:
                kept = [column for column in table.c if column.name != "row"]  # which numbers itself
                if rows := source.execute(select(*kept).order_by(*table.primary_key)).mappings().all():
                    db.execute(table.insert(), rows)
        self._keeper._engine.rest()

    def close(self):
        self._seeded.close()
        self._keeper.close()

    def _open(self, folder):
        return storykeeper.open(folder, model=ScriptedModel(), helper=CopyingHelper())

    def __getattr__(self, name):
        return getattr(self._keeper, name)


@pytest.fixture
def keeper(tmp_path):
    with closing(Afresh(tmp_path)) as keeper:
        yield keeper


@pytest.fixture
def url(keeper, monkeypatch):
    with serving(keeper, requests_a_minute=10**6) as url:
        strays, resolve = [], socket.getaddrinfo

        def only_our_server(host, port, *rest, **options):
            if (host, port) != ("127.0.0.1", urlsplit(url).port):
                strays.append(host)
                raise OSError(f"{host} is not the server under test")
            return resolve(host, port, *rest, **options)

        monkeypatch.setattr(socket, "getaddrinfo", only_our_server)
        yield url
    assert strays == []


def fuzz(operation, known):
    cases = st.one_of(operation.as_strategy(generation_mode=mode) for mode in GenerationMode)
    statuses, random = [], Random(0)

    @settings(max_examples=EXAMPLES, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
    @given(cases)
    def attempt(case):
        for part in (case.path_parameters, case.query, case.body):
            for name in list(part) if isinstance(part, dict) else ():
                if name in CHOOSE_A_MODEL:
                    part[name] = "none"
                elif name in known and (not statuses or random.random() < (0.95 if name == "chat" else 0.7)):
                    part[name] = random.choice(known[name])
        checks = [not_a_server_error, content_type_conformance, response_schema_conformance]
        statuses.append(case.call_and_validate(checks=checks).status_code)

    attempt()
    return statuses


@pytest.mark.parametrize("method", ["GET", "POST", "PUT", "PATCH", "DELETE"])
def test_no_request_causes_a_server_error_or_an_undescribed_answer(url, keeper, method):
    schema = schemathesis.openapi.from_url(f"{url}/api/v1/openapi.json")
    chosen = schema.include(method=method).exclude(operation_id=list(LEFT_OUT))
    operations, served, failures = [each.ok() for each in chosen.get_all_operations()], [], []
    for operation in operations:
        keeper.reset()
        try:
            served.append(min(fuzz(operation, keeper.known)) < 300)
        except (Exception, schemathesis.errors.FailureGroup) as failure:
            failures.append(failure)
    if failures:
        raise BaseExceptionGroup("Some routes failed", failures)
    assert sum(served) > len(operations) / 2, "too few requests got past validation to mean much"
