"""The sample story, which needs no model: four scenes with their memory, a secret and a correction."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from storykeeper import Chat, Keeper

ARCHIVE = Path(__file__).with_name("the-dark-light.json")  # written by scripts/write-sample
_LAST_SCENE = """\
Narrator: Low water comes an hour before dawn. Under the cliff, the sea caves stand open and dripping.
Mira: *She holds the lantern high, and its light catches in her grey eyes.* Stay where I can see you both.
Asha: (OOC: Mira's eyes are green, not grey.)
Kaito: Somebody has been living here. *He picks up a mitten, and looks from it to Asha's hand.* Same wool.
Mira: *Her green eyes meet Asha's, very briefly.* It's a common wool, Kaito.
Narrator: Out on the water an engine coughs, and a black hull slides round the point.
Asha: That's the *Marguerite*. We need steam up, now. Kaito, where did you hide the key to the engine room?
"""
_LIVE_FROM = 41


def add_sample(keeper: Keeper) -> Chat:
    """Import the sample's finished scenes as a new chat, and play the one that is still open."""
    chat = keeper.import_chat(ARCHIVE, separate=True)
    chat.configure(helper="none")  # so that setting it up costs nothing
    dawn = datetime(2026, 3, 24, 5, tzinfo=UTC)
    for place, said in enumerate(_LAST_SCENE.splitlines()):
        speaker, _, words = said.partition(": ")
        chat.add(speaker, words, dawn + timedelta(minutes=place))
    for question in chat.facts.questions():
        chat.facts.answer(question.id, "this story")
    chat.window.mark(_LIVE_FROM)  # the story is short, and without a mark there would be nothing to recall
    chat.upkeep.announcement()  # of nothing that a newcomer needs to hear
    chat.configure(helper=None)
    return chat
