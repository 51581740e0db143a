import pytest
from support.state_writer import StateWriter, scene

import storykeeper


@pytest.fixture
def helper():
    return StateWriter()


@pytest.fixture
def keeper(tmp_path, model, helper):
    with storykeeper.open(tmp_path / "home", model=model, helper=helper, embeddings="none") as keeper:
        yield keeper


@pytest.fixture
def road(keeper):
    """Rhys has the compass from message 2, and Pim from message 6."""
    chat = keeper.create_chat(["Rhys"], user="Tamsin")
    scene(chat, "Tamsin: Take it as a pledge.", "Rhys: Gladly. NOTE‹Rhys has the silver compass›")
    scene(
        chat, "Tamsin: Walnuts close my throat. NOTE‹Tamsin is allergic to walnuts›", "Rhys: I will mind it."
    )
    scene(chat, "Tamsin: Where is it?", "Rhys: Lost at dice. NOTE‹Pim has the silver compass|Rhys has›")
    chat.prepare()
    return chat


@pytest.fixture
def party(keeper):
    """Both know that Rhys has the compass."""
    chat = keeper.create_chat(["Rhys", "Vesna"], user="Tamsin")
    scene(chat, "Vesna: Who keeps it?", "Rhys: I do. NOTE‹Rhys has the silver compass›")
    chat.prepare()
    return chat
