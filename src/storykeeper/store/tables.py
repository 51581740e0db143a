"""The schema.

Everything in a chat is anchored to (chat, message number). Numbers never change, and a branch keeps them,
so whatever points at a message stays right in both chats. A branch copies only narrow rows: texts, terms and vectors
are in tables that chats share (see `sharing`).
"""

from typing import Any

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    ForeignKey,
    ForeignKeyConstraint,
    Index,
    LargeBinary,
    MetaData,
    Table,
    UniqueConstraint,
    text,
    types,
)

# PostgreSQL is made to agree with SQLite: whole numbers have 64 bits, and text sorts by code point.
Integer = types.Integer().with_variant(BigInteger(), "postgresql")
Text = types.Text().with_variant(types.Text(collation="C"), "postgresql")

metadata = MetaData()


def _required(name: str, kind: Any, *constraints: ForeignKey) -> Column[Any]:
    return Column(name, kind, *constraints, nullable=False)


def _key(name: str, kind: Any, *constraints: ForeignKey) -> Column[Any]:
    return Column(name, kind, *constraints, primary_key=True)


def _chat_key() -> Column[Any]:
    return _key("chat_id", Text, ForeignKey("chats.id", ondelete="CASCADE"))


def _unfinished() -> Column[Any]:
    """The name of the long write that is adding a row, and alone sees it. Empty for all other rows."""
    return Column("unfinished", Text, nullable=False, server_default="")


def _of_message(*more_keys: Column[Any]) -> tuple[Any, ...]:
    """The key of a row that goes when its message does."""
    parent = ForeignKeyConstraint(
        ["chat_id", "number"], ["messages.chat_id", "messages.number"], ondelete="CASCADE"
    )
    return _key("chat_id", Text), _key("number", Integer), *more_keys, parent


def _shared(name: str, *columns: Column[Any]) -> Table:
    """A table whose rows any number of chats may hold. The key is a hash of a row's contents."""
    row_id = Column("id", Integer, primary_key=True, autoincrement=False)
    return Table(name, metadata, row_id, _required("key", LargeBinary), *columns, UniqueConstraint("key"))


def _partial_index(name: str, condition: str, on_sqlite: str) -> Index:
    """An index of a chat's few messages that meet a condition, which SQLite needs worded as its queries are."""
    return Index(name, "chat_id", "number", sqlite_where=text(on_sqlite), postgresql_where=text(condition))


_OPTIONAL_JSON = JSON(none_as_null=True)

# --- A shared server's. Only the operator's store has accounts and sessions, and only PostgreSQL holds keys ---

accounts = Table(
    "accounts",
    metadata,
    _key("id", Text),
    _required("name", Text),
    Index("accounts_by_name", "name", unique=True),
)

tokens = Table(
    "tokens",
    metadata,
    _key("digest", Text),
    _required("id", Text),
    _required("account_id", Text, ForeignKey("accounts.id", ondelete="CASCADE")),
    _required("label", Text),
    _required("created_at", Double),
)

sessions = Table(
    "sessions",
    metadata,
    _key("digest", Text),
    Column("token_digest", Text, ForeignKey("tokens.digest", ondelete="CASCADE")),  # an account's session
    Column("operator_proof", Text),  # the operator's session
    _required("expires_at", Double),
)

api_keys = Table("api_keys", metadata, _key("connection", Text), _required("key", Text))

# --- What the user wrote or decided ---

options = Table("options", metadata, _key("name", Text), _required("value", JSON))

connections = Table("connections", metadata, _key("name", Text), _required("details", JSON))

characters = Table(
    "characters",
    metadata,
    _key("id", Text),
    _required("name", Text),
    _required("kind", Text),
    _required("aliases", JSON),
    Column("card", _OPTIONAL_JSON),
    # A merged character's row stays, so that its card is not lost and its id still leads somewhere.
    Column("merged_into", Text, ForeignKey("characters.id")),
    _required("description", Text),
    _required("deleted", Boolean),  # the row stays, since messages and audiences name it
    _unfinished(),
)

portraits = Table(
    "portraits",
    metadata,
    _key("character_id", Text, ForeignKey("characters.id")),
    _required("webp", LargeBinary),
)

lorebooks = Table("lorebooks", metadata, _key("id", Text), _required("name", Text), _required("book", JSON))

chats = Table(
    "chats",
    metadata,
    _key("id", Text),
    _required("story_id", Text),
    _required("title", Text),
    _required("mode", Text),
    _required("user_id", Text, ForeignKey("characters.id")),
    Column("narrator_id", Text, ForeignKey("characters.id")),
    Column("predecessor_id", Text, ForeignKey("chats.id")),
    _required("predecessor_end", Integer),
    _required("settings", JSON),
    Column("start_mark", Integer),
    Column("window_lifted_at", Integer),
    _required("next_number", Integer),
    _required("imported_through", Integer),
    _required("scanned", JSON),
    _required("announced", JSON),
    _required("upkeep", Text),
    _required("revision", Integer),
    _required("token_scale", Double),
    _required("created_at", Double),
    _required("extra", JSON),
    Column("link", _OPTIONAL_JSON),
    _unfinished(),
)

members = Table(
    "members",
    metadata,
    _chat_key(),
    _key("character_id", Text, ForeignKey("characters.id")),
    _required("position", Integer),
    _required("knows_from", Integer),
    _required("knowledge_confirmed", Boolean),
    Column("start_mark", Integer),
    _required("muted", Boolean),
    _required("joined_at", Integer),
)

# Which message of a chat each of a front end's own messages is.
mirrors = Table(
    "mirrors",
    metadata,
    _chat_key(),
    *(_required(name, Text) for name in ("key", "name", "version", "body")),
    Index("mirrors_by_key", "key"),
    Index("mirrors_by_name", "name"),
)

mirrored_cards = Table(
    "mirrored_cards",
    metadata,
    _key("card_id", Text),
    _key("character_id", Text, ForeignKey("characters.id", ondelete="CASCADE")),
    _required("name", Text),
)

chat_lorebooks = Table(
    "chat_lorebooks",
    metadata,
    _chat_key(),
    _key("lorebook_id", Text, ForeignKey("lorebooks.id", ondelete="CASCADE")),
)

messages = Table(
    "messages",
    metadata,
    _chat_key(),
    _key("number", Integer),
    _required("speaker_id", Text, ForeignKey("characters.id")),
    _required("role", Text),
    _required("at", Double),
    _required("active", Integer),
    Column("audience", Text),  # JSON; null for everyone
    _required("audience_by", Text),
    _required("off_record", Boolean),
    _required("archived", Boolean),
    _required("pinned", Boolean),
    _required("forgotten", Boolean),
    _required("stored_at", Double),
    _required("set_aside", Boolean),
    _required("wording_key", BigInteger),  # of its first text, or of the last that a front end sent
    # The active version. It is never null, but SQLite could not add the column to older stores otherwise.
    Column("version_id", Integer, ForeignKey("versions.id")),
    _required("embedded_by", Text),  # the model that has given every passage a vector, or empty
    _required("outdated", Boolean),  # an earlier release indexed it
    Index("messages_by_wording", "wording_key", "chat_id", "number"),
    Index("messages_by_version", "version_id"),
    Index("messages_by_model", "chat_id", "embedded_by"),
    _partial_index("messages_pending", "audience_by = 'pending'", "audience_by = 'pending'"),
    _partial_index("messages_outdated", "outdated", "outdated = 1"),
)

# A message's other swipes, and its wordings before each edit.
inactive_versions = Table(
    "inactive_versions",
    metadata,
    *_of_message(_key("position", Integer)),
    _required("version_id", Integer, ForeignKey("versions.id")),
    Index("inactive_versions_by_version", "version_id"),
)

versions = _shared(
    "versions",
    _required("text", Text),
    _required("reasoning", Text),
    Column("attachments", Text),  # JSON; null for none
    _required("interrupted", Boolean),
    Column("extra", _OPTIONAL_JSON),
    # Worked out from the above, so that opening a long chat does not have to go through its text.
    _required("tokens", Integer),
    _required("digest", BigInteger),
)

# A character's fact has a row for each chat that holds its source, and one with no chat once they are gone.
facts = Table(
    "facts",
    metadata,
    _key("row", Integer),
    Column("chat_id", Text, ForeignKey("chats.id", ondelete="CASCADE")),
    Column("subject_id", Text, ForeignKey("characters.id")),
    *(_required(name, Text) for name in ("id", "kind", "subject", "attribute", "value", "wrong", "scope")),
    *(_required(name, Text) for name in ("wording", "speaker_id", "state", "batch")),
    *(_required(name, Boolean) for name in ("change", "by_hand", "forgets", "announced")),
    Column("lasting", Boolean),
    Column("audience", Text),  # used while there is no source message to ask
    _required("number", Integer),
    _required("at", Double),
    _required("candidates", JSON),
    *(_required(name, Text) for name in ("origin", "may_replace", "read_by", "compared")),
    *(_required(name, Text) for name in ("settles", "replaces")),  # words and keys, with spaces between
    Index("facts_by_chat", "chat_id", "number"),
    Index("facts_by_id", "id"),
    Index("facts_by_scope", "scope", "subject_id"),
)

breaks = Table(
    "breaks",
    metadata,
    _chat_key(),
    _key("number", Integer),
    _key("scope", Text),
    _required("at", Double),
    _required("name", Text),
)

# An audience, a disabling or a deletion. It names messages, and not the scene that a re-scan may move.
scene_choices = Table(
    "scene_choices",
    metadata,
    _chat_key(),
    *(_key(name, Text) for name in ("kind", "character")),
    *(_key(name, Integer) for name in ("first", "last")),
    Column("present", _OPTIONAL_JSON),
    _required("lifted", Boolean),
)

# Hand-written and imported summaries of every kind. The columns are as in `summaries`.
authored_summaries = Table(
    "authored_summaries",
    metadata,
    _chat_key(),
    _key("id", Text),
    *(_required(name, Integer) for name in ("number", "revision")),
    _required("body", Text),
)

# State entries that the user added, edited, pinned or deleted.
state_choices = Table(
    "state_choices",
    metadata,
    _chat_key(),
    _key("id", Text),
    _required("number", Integer),
    _required("body", Text),
)

# Unsent drafts, from a browser's signing out until the account's next page.
parked_drafts = Table(
    "parked_drafts",
    metadata,
    _key("id", Text),
    Column("chat_id", Text, ForeignKey("chats.id", ondelete="CASCADE")),  # null for a character's card
    _required("field", Text),
    _required("body", Text),
)

# --- Partly the user's and partly derived. Each row says which, and upkeep changes only its own ---

scene_ends = Table(
    "scene_ends",
    metadata,
    _chat_key(),
    _key("number", Integer),
    _required("at", Double),
    _required("by", Text),
    Column("asked_about", BigInteger),
    Column("present", _OPTIONAL_JSON),
)

# Who came and went, as the scene check found it.
presence_marks = Table(
    "presence_marks",
    metadata,
    _chat_key(),
    _key("number", Integer),
    *(_key(name, Text) for name in ("character", "kind")),
    *(_required(name, Integer) for name in ("quote_start", "quote_end")),
    _required("digest", BigInteger),
    _required("by", Text),
    _required("late", Boolean),
)

# Generated summaries. One that is not a scene's also says here whether the user disabled or deleted it.
summaries = Table(
    "summaries",
    metadata,
    _chat_key(),
    _key("id", Text),
    _required("number", Integer),  # the last of this chat's messages that it tells of
    _required("uses_facts", Boolean),
    _required("revision", Integer),
    Column("body_id", Integer, ForeignKey("bodies.id")),  # never null, like a message's version
    Index("summaries_by_body", "body_id"),
)

# --- What is derived ---

# The JSON of generated summaries and of state updates.
bodies = _shared("bodies", _required("body", Text))

# The state entries of one request.
state_updates = Table(
    "state_updates",
    metadata,
    _chat_key(),
    _key("id", Text),
    *(_required(name, Integer) for name in ("number", "revision")),
    _required("uses_facts", Boolean),
    _required("has_entries", Boolean),
    _required("body_id", Integer, ForeignKey("bodies.id")),
    Index("state_updates_by_body", "body_id"),
)

# For each entry of an update its own vector, and then its cues'.
state_vectors = Table(
    "state_vectors",
    metadata,
    _key("body_id", Integer, ForeignKey("bodies.id", ondelete="CASCADE")),
    _key("model", Text),
    _required("vectors", LargeBinary),
)

# Which entries replace which, by their ids alone.
state_comparisons = Table(
    "state_comparisons", metadata, _chat_key(), _key("id", Text), _required("body", Text)
)

# A helper's answers towards a summary that takes several requests, so that none is paid for twice.
drafts = Table(
    "drafts",
    metadata,
    _chat_key(),
    _key("summary_id", Text),
    _key("request", Text),  # a fingerprint
    _required("text", Text),
)

# Messages that the helper has yet to read for corrections.
unspotted = Table("unspotted", metadata, *_of_message())

# Each write names the messages it touched, so a process that holds the chat in memory rereads only those.
changes = Table(
    "changes",
    metadata,
    _chat_key(),
    _key("revision", Integer),
    _required("first", Integer),
    _required("last", Integer),
    _required("affects_story", Boolean),
    _required("topic", Text),
    Column("replaced_version", Integer),  # the place of the one that was active, if the write chose another
)

# All the passages of one version.
passages = Table(
    "passages",
    metadata,
    _key("version_id", Integer, ForeignKey("versions.id", ondelete="CASCADE")),
    _required("outdated", Boolean),  # an earlier release cut them
    _required("spans", LargeBinary),
    _required("terms", LargeBinary),  # little-endian 32-bit hashes
    _required("fingerprints", Text),  # with spaces between
)

vectors = Table(
    "vectors",
    metadata,
    _key("version_id", Integer, ForeignKey("versions.id", ondelete="CASCADE")),
    _key("model", Text),
    _key("start", Integer),  # of its passage
    _required("fingerprint", Text),
    _required("stale", Boolean),  # a rebuild wants it made again
    _required("vector", LargeBinary),
    Index("vectors_by_text", "fingerprint", "model"),
)

lore_vectors = Table(
    "lore_vectors",
    metadata,
    _chat_key(),
    _key("fingerprint", Text),
    _key("model", Text),
    _required("vector", LargeBinary),
)

replies = Table(
    "replies",
    metadata,
    *_of_message(_key("sequence", Integer)),
    _required("version", Integer),
    _required("report", JSON),
    _required("basis", JSON),  # the revision of each chat that the prompt was built from
    Column("request", _OPTIONAL_JSON),
    Index("replies_in_order", "chat_id", "sequence"),
)

failures = Table(
    "failures",
    metadata,
    _chat_key(),
    _key("key", Text),
    _required("job", Text),
    _required("text", Text),
    _required("attempts", Integer),
    _required("retry_at", Double),
    _required("blocks_job", Boolean),
)

# What a chat's upkeep is waiting for. A row counts only while a runner holds the chat's lock.
open_requests = Table(
    "open_requests",
    metadata,
    _chat_key(),
    *(_required(name, Text) for name in ("job", "model")),
    _required("sent_at", Double),
)

decisions = Table(
    "decisions",
    metadata,
    _chat_key(),
    _key("sequence", Integer),
    _required("unreported", Boolean),
    _required("body", Text),  # JSON
)

helper_usage = Table(
    "helper_usage",
    metadata,
    _chat_key(),
    _key("model", Text),
    *(_required(name, Integer) for name in ("requests", "input_tokens", "output_tokens")),
)
