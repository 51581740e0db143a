"""The lines of a SillyTavern chat file, with the fields that Marinara and Storykeeper add to them."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field
from pydantic.alias_generators import to_camel

from storykeeper.story.cast import CharacterKind
from storykeeper.story.chats import MAX_NUMBER, Mode
from storykeeper.story.messages import MAX_ATTACHMENTS, Attachment, AudienceBy, Role
from storykeeper.story.settings import Settings
from storykeeper.story.text import MAX_NAME, MAX_TEXT
from storykeeper.transfer.formats.documents import Foreign

MAX_SWIPES = 10_000


FileName = Annotated[str, Field(max_length=MAX_NAME), AfterValidator(lambda name: " ".join(name.split()))]
FileNumber = Annotated[int, Field(ge=1, le=MAX_NUMBER)]
# Chub wraps a text in an object.
FileText = Annotated[
    str, Field(max_length=MAX_TEXT), BeforeValidator(lambda v: v.get("message") if isinstance(v, dict) else v)
]


class OurMember(BaseModel):
    name: Annotated[FileName, Field(min_length=1)]
    kind: CharacterKind = "character"
    knows_from: FileNumber = 1
    knowledge_confirmed: bool = True
    start_mark: FileNumber | None = None
    muted: bool = False


class OurChat(BaseModel):
    """What SillyTavern has no field for. Members are keyed by an id that holds within the file."""

    title: str
    mode: Mode
    cast: dict[str, OurMember]
    user: str
    narrator: str | None = None
    start_mark: FileNumber | None = None
    settings: Settings = Settings()


class OurMessage(BaseModel):
    number: FileNumber
    speaker: str
    role: Role
    hidden_from: list[str] = []
    whisper_to: list[str] | None = None
    off_record: bool = False
    audience_by: AudienceBy = "nobody"
    archived: bool = False
    pinned: bool = False
    forgotten: bool = False


class OurVersion(BaseModel):
    model_config = ConfigDict(frozen=True, str_max_length=MAX_TEXT)

    attachments: tuple[Attachment, ...] = Field((), max_length=MAX_ATTACHMENTS)
    interrupted: bool = False


class Camel(Foreign):
    model_config = ConfigDict(alias_generator=to_camel)


class MarinaraCommand(Foreign):
    type: str = ""
    character: FileName = ""
    text: FileText = ""
    content: FileText = ""


class Recipient(Foreign):
    id: str = ""
    kind: str = "character"


class CommandActivity(Camel):
    command: MarinaraCommand = MarinaraCommand()
    whisper_recipient: Recipient = Recipient()
    raw: str = ""
    deleted: Any = None
    error: Any = None


class AttachedFile(Foreign):
    """SillyTavern now keeps a file's text beside the log, and only its name and address in it."""

    name: FileName = ""
    text: FileText = ""


class Files(Foreign):
    file: AttachedFile | None = None  # from before a message could have several
    files: list[AttachedFile] = Field([], max_length=MAX_ATTACHMENTS)


class Extra(Camel):
    reasoning: FileText = ""
    storykeeper: OurMessage | None = None
    storykeeper_version: OurVersion = OurVersion()
    hidden_from_ai: bool = Field(False, alias="hiddenFromAI")
    hidden_from_ids: list[str] = Field([], alias="hiddenFromAICharacterIds")
    is_conversation_start: bool = False
    conversation_start_for_character_ids: list[str] = []
    roleplay_command_activity: list[CommandActivity] = []
    marinara_swipes: list["SwipeInfo"] = Field([], alias="marinara_swipes", max_length=MAX_SWIPES)


class SwipeInfo(Foreign):
    extra: Extra = Field(default_factory=lambda: _NO_EXTRA)


_NO_EXTRA: Extra = Extra()  # shared: as a plain default it would be copied for every line


class ChatLine(Foreign):
    name: FileName = ""
    mes: FileText
    is_user: bool = False
    is_system: bool = False
    send_date: Any = None
    swipes: list[FileText | None] = Field([], max_length=MAX_SWIPES)
    swipe_id: int = 0
    swipe_info: list[SwipeInfo | None] = Field([], max_length=MAX_SWIPES)
    extra: Extra = Field(default_factory=lambda: _NO_EXTRA)
    role: str = ""
    reasoning_content: FileText = ""


class AdvancedMemory(Camel):
    narrator_character_id: str = ""
    knowledge_starts: dict[str, str | None] = {}  # a message's id; null is the beginning


class MarinaraMetadata(Camel):
    mode: str = ""
    advanced_memory: AdvancedMemory = AdvancedMemory()


class Metadata(Foreign):
    note_prompt: FileText = ""
    note_depth: int = Field(4, ge=0)
    storykeeper: OurChat | None = None
    marinara_metadata: MarinaraMetadata = MarinaraMetadata()


def is_note_off(metadata: dict[str, Any]) -> bool:
    """Whether a chat's author's note is switched off, which SillyTavern shows by an interval of 0."""
    try:
        return float(str(metadata.get("note_interval"))) <= 0
    except ValueError:
        return False


class ChatHeader(Foreign):
    user_name: FileName = ""
    character_name: FileName = ""
    create_date: Any = None
    chat_metadata: Metadata = Metadata()
