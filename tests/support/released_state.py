"""What the second release added to the stored story: state, absences, a deleted character and a synced chat."""

from storykeeper import Card
from support.state_writer import scene, texts
from support.stories import sent
from support.syncing import Shown, SyncingFrontEnd

SYNCED = [("Asha", "I lock the boathouse."), ("Ilse", "The key goes under the third oar.")]


def play(keeper):
    """Its helper must be a `StateWriter`."""
    pim = keeper.characters.add(Card(name="Pim", description="A cabin boy."))
    chat = keeper.create_chat(["Rhys", "Vesna", pim], user="Tamsin", title="Compass")
    chat.configure(persona="A mapmaker.")
    scene(chat, "Rhys: NOTE‹Rhys has the compass›", "Vesna: Keep it dry.", "Pim: Aye.")
    scene(chat, "Rhys: NOTE‹Pim has the compass|Rhys has›", "Vesna: So be it.", "Pim: Thank you.")
    chat.prepare()
    chat.state.add("Vesna fears deep water.", known_to=["Vesna"], pinned=True)
    chat.add("Rhys", "I will see to the horses.")
    chat.presence.set("Rhys", chat.add("Tamsin", "Vesna, I forged the charter.").number, present=False)
    chat.add("Tamsin", "/remember Vesna is single")
    chat.add("Tamsin", "/correct Vesna is engaged, not single")
    keeper.characters.delete(pim.id)
    _front_end(keeper).sync()
    return chat


def _front_end(keeper):
    front_end = SyncingFrontEnd(keeper, "Ilse", name="Boathouse")
    front_end.messages = [Shown(*said, id=str(place)) for place, said in enumerate(SYNCED)]
    return front_end


def assert_whole(keeper):
    chat = keeper.chat("Compass")
    assert texts(chat.state.current(reader="Rhys")) == ["Pim has the compass."]
    assert [(each.text, each.status, each.pinned) for each in chat.state.history(reader="Vesna")] == [
        ("Rhys has the compass.", "replaced", False),
        ("Pim has the compass.", "current", False),
        ("Vesna fears deep water.", "current", True),
    ]
    assert [(each.character, each.first) for each in chat.presence.all()] == [("Rhys", 8)]
    assert "charter" in sent(chat, "Vesna") and "charter" not in sent(chat, "Rhys")
    assert ["engaged" in fact.text for fact in chat.facts.current()] == [True]
    assert (chat.message(3).speaker, chat.settings.persona) == ("Pim", "A mapmaker.")


def assert_still_synced(keeper):
    """An archive has no record of a front end, so this is only for a database."""
    front_end = _front_end(keeper)
    front_end.sync()
    assert (front_end.chat.title, front_end.texts_sent, len(front_end.chat.messages())) == ("Boathouse", 0, 2)
