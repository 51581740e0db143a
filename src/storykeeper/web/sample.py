"""The sample story, which needs no model: four scenes, a secret and a correction."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

from storykeeper import Card, Chat, Keeper

_CARDS = (
    Card(
        name="Mira",
        description="Owner and skipper of the mail boat Patience, which she won at cards. She has grey eyes.",
        personality="Dry, watchful and loyal. She keeps a promise longer than is good for her.",
    ),
    Card(
        name="Kaito",
        description="Engineer of the mail boat Patience. He has a bad knee, and a licence that he is proud of.",
        personality="Gloomy, superstitious and kind. He makes tea when he is worried.",
    ),
)
_LAST_SCENE = """\
Narrator: Low water comes an hour before dawn. Under the cliff, the sea caves stand open and dripping.
Mira: *She holds the lantern high, and its light catches in her grey eyes.* Stay where I can see you both.
Asha: (OOC: Mira's eyes are green, not grey.)
Kaito: Somebody has been living here. *He picks up a mitten, and looks from it to Asha's hand.* Same wool.
Mira: *Her green eyes meet Asha's, very briefly.* It's a common wool, Kaito.
Narrator: Out on the water an engine coughs, and a black hull slides round the point.
Asha: That's the *Marguerite*. We need steam up, now. Kaito, where did you hide the key to the engine room?
"""
# By the last message of each scene.
_RECAPS = {
    14: "Asha boarded the mail boat Patience at Gannet Quay, saying that the Lighthouse Board had sent her to "
    "learn why Tern Rock had gone dark. She carried her grandmother's compass, which points four degrees "
    "west, and warned Mira that she cannot eat shellfish. Kaito forbade whistling on deck.",
    24: "While Kaito slept, Mira told how she won the Patience at cards from Osric Vane. In trade, Asha "
    "confessed that she had forged the Board's letter: the missing keeper is her brother Devan. "
    "Mira promised not to tell Kaito.",
    40: "At Saltby market a frightened bookseller said that Osric Vane's cutter, the Marguerite, calls at Tern "
    "Rock every new moon. The three agreed to meet at the ruined chapel if they were separated, and Kaito "
    "told them where he keeps the spare key to the engine room.",
    52: "They found the keeper's cottage empty and the lens carefully wrapped in a blanket. The last line of "
    "the log, about counting puffins, told Asha that he was hiding in the sea caves. "
    '{{#if char == "Mira"}}Mira understood that the line had been left for his sister.{{/if}}',
}
_LIVE_FROM = 41


def add_sample(keeper: Keeper) -> Chat:
    cast = {card.name: keeper.characters.add(card).id for card in _CARDS}
    chat = keeper.import_chat(Path(__file__).with_name("the-dark-light.jsonl"), characters=cast)
    chat.configure(helper="none")  # so that setting it up costs nothing
    _cut_into_scenes(chat)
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


def _cut_into_scenes(chat: Chat) -> None:
    """The history is read, so that none of it waits to be prepared, and then cut where the recaps say."""
    chat.scenes.rescan(1, max(_RECAPS))
    for scene in reversed(chat.scenes.all()):
        if scene.last not in _RECAPS:
            chat.scenes.reopen(scene.number)
    for number, (last, recap) in enumerate(_RECAPS.items(), 1):
        chat.scenes.end(last)
        chat.scenes.edit(number, recap)
