"""What the app calls each setting."""

import re

from storykeeper import Question

# A setting that is not named here goes under "More", labelled from its name.
SETTING_GROUPS = {
    "The story": {
        "persona": "Your character",
        "authors_note": "Author's note",
        "authors_note_depth": "Depth of the note",
        "instructions": "Instructions",
        "time_zone": "Time zone",
    },
    "Models": {
        "connection": "Replies are written by",
        "helper": "Memory work is done by",
        "embeddings": "Search by meaning",
        "max_reply": "Longest reply",
        "samplers": "Sampler settings",
    },
    "Budget": {
        "max_context": "Largest prompt",
        "memory_budget": "Room for memory",
        "lore_budget": "Room for lore",
        "tail": "Messages always kept",
    },
    "Recall and scenes": {
        "recall": "Recall earlier messages",
        "scenes": "Keep scenes",
        "max_scenes": "Scenes recalled",
        "excerpt_min": "Shortest excerpt",
        "excerpt_max": "Longest excerpt",
        "scene_interval": "Check for a scene's end every",
        "scan_history_with": "Scan imported history with",
    },
    "Summaries and days": {
        "auto_summary": "Summarise automatically",
        "summary_interval": "Summarise every",
        "hide_summarised": "Leave out summarised messages",
        "review": "Approve summaries first",
        "max_output": "Longest summary",
        "rollover_hour": "A day begins at",
    },
    "Groups": {
        "turn_order": "Who replies",
        "group_replies": "How they reply",
        "split_replies": "Split replies at scene breaks",
    },
    "Minds of their own": {
        "recollections": "Write recollections",
        "auto_visibility": "Hide messages from those who are elsewhere",
        "decision_model": "Decision model",
    },
    "Other apps": {"proxy_notes": "Confirm corrections in the reply"},
}
SETTING_LABELS = {name: label for group in SETTING_GROUPS.values() for name, label in group.items()}
CONNECTION_LABELS = {
    "base_url": "Base URL",
    "context_window": "Context window",
    "decision_threshold": "Decision threshold",
    "timeout": "Seconds to wait",
    "embedding_model": "Embedding model",
    "embedding_url": "Base URL for embeddings",
    "embedding_via": "Connection to borrow for embeddings",
    "embedding_batch": "Texts in an embedding request",
}
_LABELS = SETTING_LABELS | CONNECTION_LABELS | {"name": "Name", "group": "Group", "text": "Text"}
# Inside a sentence, only names that could not be ordinary words.
_IN_MESSAGES = {name: f"“{label}”" for name, label in _LABELS.items() if "_" in name}
_UNQUOTED = r"(?![^“]*”)"  # what is quoted is the user's own
_TERMS = {
    rf"\b([Tt]his|A|every) chat\b(?! model){_UNQUOTED}": r"\1 story",
    rf"\b([Tt]he|a|no) helper(?: model)?\b{_UNQUOTED}": r"\1 memory model",
}
# A fact follows these words as the user wrote it, with no quotation marks.
_BEFORE_A_FACT = re.compile(r"(Read again by the helper\. )?(Saved [^.]*|[^:]*)")
_REWORDINGS = (
    _TERMS
    | {
        r" \([^()`]*`[^()]*\)": "",  # how to do it on the command line
        r" (Prepare can see to|Fix can repair) this\.": "",  # a button leads there, and a key may need mending first
        r"\bRun prepare\b": "Prepare memory",
        r"\brun prepare\b": "prepare memory",
        r"\buntil prepare succeeds\b": "until memory has been prepared",
        r"\bwhat health advises\b": "what “Overview” advises",
        r"\bstate (entry|entries)\b": r"\1 under “Now”",
        r"\bthe connection's timeout\b": f"the connection's “{CONNECTION_LABELS['timeout']}”",
        r"\bimport it again and say who each is\b": "say who is who",
        r"; set both at once": "",
        r"\ba connection needs a provider or a base_url": "This provider needs a base_url",
        r"\bshould be a valid integer[^.]*": "should be a whole number",
        r"\bshould be a valid number[^.]*": "should be a number",
        r"\bshould be a valid dictionary": 'should be names and values in braces, as in {"temperature": 0.8}',
        r"^(“[^”]+”): (?:input|string) should": r"\1 should",
    }
)


def relabelled(words: str) -> str:
    """Put one of the engine's messages in the app's words: a setting by its label, and no commands or flags."""
    refused, colon, why = words.partition(": ")
    if colon and refused in _LABELS:
        words = f"“{_LABELS[refused]}”: {why}"
    return re.sub(r"\w+", lambda word: _IN_MESSAGES.get(word[0], word[0]), _reworded(words, _REWORDINGS))


def relabelled_notice(words: str) -> str:
    """Put a fact's confirmation or a command's notice in the app's words, and leave the fact as it is."""
    return _BEFORE_A_FACT.sub(lambda opening: _reworded(opening[0], _TERMS), words, count=1)


def relabelled_question(question: Question) -> str:
    """Return a question's text in the app's words. Only the offer to keep a fact names a chat."""
    return _reworded(question.text, _TERMS) if question.kind in ("approval", "remark") else question.text


def _reworded(words: str, rewordings: dict[str, str]) -> str:
    for theirs, ours in rewordings.items():
        words = re.sub(theirs, ours, words)
    return words
