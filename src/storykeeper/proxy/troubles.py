"""The words for each way in which a request can go without its memory."""

from storykeeper.errors import Error
from storykeeper.story.link import Trouble

COLLAPSED = Trouble(
    "squashed",
    "The front end sends its whole prompt as one message, so nothing can be remembered.",
    "In SillyTavern, set Prompt Post-Processing to anything but Single user message.",
)
SQUASHED = Trouble(
    "squashed",
    "The front end sends the whole history as one message, so nothing can be remembered.",
    "Turn off the extension or the preset's option that squashes the history.",
)
STRANGER = Trouble(
    "stranger",
    "A request had nothing in common with this chat, and went without memory.",
    "If it is another story, give it another name, or play on and it will get a chat of its own.",
)
NO_NAMES = Trouble(
    "no names",
    "Replies in this group carry no names, so they cannot be remembered as each character's own.",
    "In SillyTavern, set Character Names Behavior to Default.",
)


def no_room(*, window: int, prompt: int, reply: int) -> Trouble:
    """`prompt` is the tokens of the instructions and the newest turn."""
    remedy = "Shorten the card or the preset, lower the response length, or raise the model's context window."
    taken = (
        f"the instructions and the newest turn take about {prompt:,}, and {reply:,} are kept for the reply"
    )
    return Trouble("no room", f"Memory had too little room: of {window:,} tokens, {taken}.", remedy)


def failed(error: Exception) -> Trouble:
    # A crash's own text could hold a key.
    cause = (
        str(error) if isinstance(error, Error) else f"It met a {type(error).__name__}; see the server's log."
    )
    remedy = "Once that is mended, whatever the front end still sends is stored."
    return Trouble("failed", f"Memory failed for the latest request. {cause}", remedy)
