"""What a language reads out of a clause, and what is proposed once its subject is known."""

from dataclasses import dataclass

from storykeeper.story.facts import NOTE, FactKind, Scope

HE, SHE, THEY, IT, ME, YOU = "he", "she", "they", "it", "I", "you"
MY_CHARACTER = "my character"  # unlike ME, never the real person
UNSAID = ""
THIRD_PERSON = (HE, SHE, THEY)
PERSONAL = (ME, YOU)  # as likely the real person, or a character speaking without quotation marks
PRONOUNS = (*THIRD_PERSON, *PERSONAL, IT, MY_CHARACTER, UNSAID)

THE_SCENE = "scene"  # of "it is night" and "we are in the library"

RELATION_TO_ME = "relation to me"


@dataclass(frozen=True, slots=True)
class Statement:
    subject: str  # as written, or one of the pronouns above
    attribute: str
    value: str
    wrong: str = ""
    change: bool = False
    narrated: bool = False  # tells of the past or of an action, as the story itself does
    habitual: bool = False  # says what someone is, has or tends to do, and not what they are doing
    denial: bool = False  # says only what is not so
    elliptic: bool = False  # leaves its attribute to be understood: "Kaito's are grey"
    fragment: bool = False  # has no verb, so it means something only beside a denial


@dataclass(frozen=True, slots=True)
class Proposal:
    kind: FactKind
    subject: str
    value: str
    wording: str
    attribute: str = NOTE
    subject_id: str | None = None
    candidates: tuple[str, ...] = ()  # if there are any, the subject is unclear
    wrong: str = ""
    scope: Scope | None = None  # as worded; None if unstated
    change: bool = False
