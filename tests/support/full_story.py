"""A story that fills nearly every table, and a way to tell that it is all still there."""

import storykeeper
from storykeeper import Attachment, Card, Lorebook, LoreEntry
from support.stories import ScriptedModel, sent
from support.summarisers import Scribe, talk


def opened(folder=None):
    return storykeeper.open(folder, model=ScriptedModel(), helper=Scribe())


def fill(keeper):
    chat = keeper.create_chat([keeper.characters.add(Card(name="Mira")), "Kaito"], "Asha", title="Heron")
    chat.lorebooks.add(Lorebook(name="Coast", entries=(LoreEntry(content="Deep.", keys=("harbour",)),)))
    talk(chat, "harbour", "orchard")
    chat.add("Asha", "(OOC: Mira's eyes are green, not blue.)", hidden_from="Kaito")
    chat.add("Kai", "Later, यह पढ़ो.", attachments=[Attachment("map", "North.")], whisper_to="Mira")
    keeper.characters.merge("Kaito", into="Kai")
    chat.edit(1, "We ran to the harbour.")
    chat.reply("Mira").finish()
    chat.prepare()
    chat.summaries.add('All sailed. {{#if char == "Mira"}}She knew.{{/if}}')
    chat.sequel(title="Heron II").add("Asha", "Back at the harbour.")
    return chat


def everything(keeper):
    def of_chat(chat):
        versions = [chat.versions(message.number) for message in chat.messages()]
        memory = chat.scenes.all(), chat.summaries.all(), chat.facts.history(), chat.lorebooks.all()
        found = chat.recall("the orchardcoin", reader="Mira").text
        return chat.messages(), versions, chat.cast.all(), chat.settings, memory, sent(chat), found

    return {each: of_chat(keeper.chat(each.id)) for each in keeper.chats()}, keeper.characters.all()
