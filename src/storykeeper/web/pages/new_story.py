"""Setting up a chat."""

from typing import cast

from storykeeper import Character, Chat, Keeper, Settings
from storykeeper.story.chats import Mode
from storykeeper.story.settings import parse_options
from storykeeper.web.kit import forms
from storykeeper.web.kit.actions import Action, doing, open_chat
from storykeeper.web.kit.dialogs import form_dialog
from storykeeper.web.kit.elements import box, fold, hint
from storykeeper.web.kit.faces import told_apart
from storykeeper.web.kit.labels import SETTING_LABELS
from storykeeper.web.kit.words import MODES
from storykeeper.web.pages.model_choices import ModelChoices


def new_story(keeper: Keeper, preselected: str = "") -> Action:
    def create(values: forms.Values) -> Chat:
        settings = {
            name: typed
            for name in ("connection", "helper", "persona", "time_zone")
            if (typed := values.text(name))
        }
        parse_options(Settings, settings)  # before there is a chat to leave half set up
        named = [name.strip() for name in values.text("names").split(",") if name.strip()]
        chat = keeper.create_chat(
            [*values.many("cast"), *named],
            values.text("user"),
            cast(Mode, values.text("mode")),
            title=values.text("title") or None,
        )
        chat.configure(**settings)
        return chat

    def ask(known: tuple[list[Character], ModelChoices]) -> None:
        everyone, models = known
        characters = told_apart([each for each in everyone if each.kind == "character"])
        personas = [each.name for each in everyone if each.kind == "persona"]
        with form_dialog("New story", "Begin", create, open_chat, style="wide", drafts="new story"):
            if characters:
                forms.picks("cast", "Who is in it?", characters, [preselected])
            label = "Anyone new?" if characters else "Who is in it?"
            with box("pair"):
                forms.field("names", label, placeholder="Names, with commas between them")
                forms.field(
                    "user", "Your name in the story", "".join(personas[:1]), required=True, list="personas"
                )
            forms.suggestions("personas", personas)
            forms.picks("mode", "Kind", MODES, ["roleplay"], one=True)
            hint("A conversation is remembered day by day, the others by scene.")
            with box("pair"):
                forms.select("connection", SETTING_LABELS["connection"], models.replies)
                note = "A model gets a few short requests after a reply, which may cost money."
                forms.select("helper", SETTING_LABELS["helper"], models.helpers, note=note)
            with fold("Title and persona"):
                forms.field("title", "Title")
                forms.area(
                    "persona",
                    "Describe your character",
                    note="Left empty, your persona's description is used.",
                )
            box("", "input", type="hidden", name="time_zone", data_zone=True)

    return doing(lambda: (keeper.characters.all(), ModelChoices.of(keeper)), ask)
