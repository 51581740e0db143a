"""A server's upkeep when one change takes several of the queue's jobs."""

import pytest
from support.summarisers import copying, eventually, talk

import storykeeper
from storykeeper.api.hosting import Host

pytestmark = pytest.mark.postgres


@pytest.mark.parametrize(
    "carried",
    [
        {"requests": 3, "steps_run": {"scenes": 1}, "done": ["a step"]},
        {"requests": 3, "recollections": 3, "done": []},  # as the first release left it in the queue
    ],
)
def test_a_job_goes_on_from_what_the_last_one_carried(server, carried):
    server.otherwise = copying
    with storykeeper.open() as keeper, Host(keeper) as host:
        keeper.connections.add("provider", base_url=server.url, model="m")
        chat = keeper.create_chat(["Mira"], "Asha")
        talk(chat, "harbour")
        chat.scenes.end(2)
        host.queue.put_back(f"/{chat.id}", 0, carried)
        host.start_upkeep(1)
        eventually(lambda: "Told:" in str(chat.scenes.all()))
