"""Who is in a chat, what they know, and where their live window starts."""

from fastapi import APIRouter

from storykeeper import Chat
from storykeeper.server.api.given import Body, Number, Shown, TheChat
from storykeeper.server.api.paging import Page, Paging
from storykeeper.story.cast import CharacterKind, Member
from storykeeper.story.knowledge import WhyUnknown

router = APIRouter(prefix="/chats/{chat}")


class CastMember(Shown):
    id: str
    name: str
    kind: CharacterKind
    user: bool
    narrator: bool
    knows_from: int
    knowledge_confirmed: bool
    start_mark: int | None
    muted: bool


class NewMember(Body):
    character: str
    """A name or an id."""
    knows_from: Number | None = None
    """By default, they know nothing of what came before."""


class MemberChange(Body):
    knows_from: Number | None = None
    """Giving it also confirms an import's guess."""
    muted: bool | None = None


class UnknownMessage(Shown):
    number: int
    why: WhyUnknown
    """What is unremembered is seen only while it is in the live window."""


class Narrator(Body):
    name: str | None


class WindowStart(Shown):
    start: int


class WindowMark(Body):
    start: Number
    reader: str | None = None
    """By default, everyone."""


@router.get("/cast")
def list_cast(chat: TheChat, paging: Paging) -> Page[CastMember]:
    return paging.showing(chat.cast.all(), lambda member: _shown(chat, member))


@router.post("/cast", status_code=201)
def add_member(chat: TheChat, body: NewMember) -> CastMember:
    return _shown(chat, chat.cast.add(**dict(body)))


@router.patch("/cast/{member}")
def change_member(chat: TheChat, member: str, body: MemberChange) -> CastMember:
    if body.knows_from is not None:
        chat.cast.set_knowledge(member, body.knows_from)
    if body.muted is not None:
        chat.cast.mute(member, body.muted)
    return _shown(chat, chat.cast.get(member))


@router.get("/cast/{member}/unknown")
def list_unknown(chat: TheChat, member: str, paging: Paging) -> Page[UnknownMessage]:
    """The messages that a character does not know."""
    unknown = list(chat.cast.unknown_to(member).items())
    return paging.showing(unknown, lambda pair: UnknownMessage(number=pair[0], why=pair[1]))


@router.put("/narrator", status_code=204)
def set_narrator(chat: TheChat, body: Narrator) -> None:
    """Choose the one character who sees everything, or nobody."""
    chat.cast.set_narrator(body.name)


@router.get("/up-next")
def list_up_next(chat: TheChat, paging: Paging) -> Page[CastMember]:
    """Who would reply now, in order."""
    return paging.showing(chat.cast.up_next(), lambda member: _shown(chat, member))


@router.get("/window")
def get_window(chat: TheChat) -> WindowStart:
    """Where the history that is sent word for word starts, for everyone."""
    return WindowStart.of(chat.window)


@router.put("/window", status_code=204)
def mark_window(chat: TheChat, body: WindowMark) -> None:
    """Start the window at a message. Earlier ones are still recalled."""
    chat.window.mark(body.start, reader=body.reader)


@router.delete("/window", status_code=204)
def lift_window(chat: TheChat, reader: str | None = None) -> None:
    """Remove one character's mark, or everyone's and the last jump."""
    chat.window.lift(reader=reader)


def _shown(chat: Chat, member: Member) -> CastMember:
    narrator = chat.cast.narrator
    return CastMember(
        id=member.id,
        name=member.name,
        kind=member.character.kind,
        user=member.id == chat.cast.user.id,
        narrator=narrator is not None and member.id == narrator.id,
        knows_from=member.knows_from,
        knowledge_confirmed=member.knowledge_confirmed,
        start_mark=member.start_mark,
        muted=member.muted,
    )
