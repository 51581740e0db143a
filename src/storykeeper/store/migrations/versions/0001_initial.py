"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

INTEGER = sa.Integer().with_variant(sa.BigInteger(), "postgresql")
TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")


def upgrade() -> None:
    op.create_table(
        "accounts",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("accounts_by_name", "accounts", ["name"], unique=True)
    op.create_table(
        "tokens",
        sa.Column("digest", TEXT, nullable=False),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("account_id", TEXT, nullable=False),
        sa.Column("label", TEXT, nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["account_id"], ["accounts.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "api_keys",
        sa.Column("connection", TEXT, nullable=False),
        sa.Column("key", TEXT, nullable=False),
        sa.PrimaryKeyConstraint("connection"),
    )
    op.create_table(
        "characters",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("aliases", sa.JSON(), nullable=False),
        sa.Column("card", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("merged_into", TEXT, nullable=True),
        sa.ForeignKeyConstraint(
            ["merged_into"],
            ["characters.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "connections",
        sa.Column("name", TEXT, nullable=False),
        sa.Column("details", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "lorebooks",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.Column("book", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "options",
        sa.Column("name", TEXT, nullable=False),
        sa.Column("value", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "chats",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("story_id", TEXT, nullable=False),
        sa.Column("title", TEXT, nullable=False),
        sa.Column("mode", TEXT, nullable=False),
        sa.Column("user_id", TEXT, nullable=False),
        sa.Column("narrator_id", TEXT, nullable=True),
        sa.Column("predecessor_id", TEXT, nullable=True),
        sa.Column("predecessor_end", INTEGER, nullable=False),
        sa.Column("settings", sa.JSON(), nullable=False),
        sa.Column("start_mark", INTEGER, nullable=True),
        sa.Column("window_lifted_at", INTEGER, nullable=True),
        sa.Column("next_number", INTEGER, nullable=False),
        sa.Column("imported_through", INTEGER, nullable=False),
        sa.Column("scanned", sa.JSON(), nullable=False),
        sa.Column("announced", sa.JSON(), nullable=False),
        sa.Column("upkeep", TEXT, nullable=False),
        sa.Column("revision", INTEGER, nullable=False),
        sa.Column("token_scale", sa.Double(), nullable=False),
        sa.Column("created_at", sa.Double(), nullable=False),
        sa.Column("extra", sa.JSON(), nullable=False),
        sa.Column("link", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["narrator_id"],
            ["characters.id"],
        ),
        sa.ForeignKeyConstraint(
            ["predecessor_id"],
            ["chats.id"],
        ),
        sa.ForeignKeyConstraint(
            ["user_id"],
            ["characters.id"],
        ),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "portraits",
        sa.Column("character_id", TEXT, nullable=False),
        sa.Column("webp", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["character_id"],
            ["characters.id"],
        ),
        sa.PrimaryKeyConstraint("character_id"),
    )
    op.create_table(
        "breaks",
        sa.Column("chat_id", TEXT, nullable=False),
        sa.Column("number", INTEGER, nullable=False),
        sa.Column("scope", TEXT, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("name", TEXT, nullable=False),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("chat_id", "number", "scope"),
    )
    op.create_table(
        "changes",
        sa.Column("chat_id", TEXT, nullable=False),
        sa.Column("revision", INTEGER, nullable=False),
        sa.Column("first", INTEGER, nullable=False),
        sa.Column("last", INTEGER, nullable=False),
        sa.Column("affects_story", sa.Boolean(), nullable=False),
        sa.Column("topic", TEXT, nullable=False),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("chat_id", "revision"),
    )
    op.create_table(
        "chat_lorebooks",
        sa.Column("chat_id", TEXT, nullable=False),
        sa.Column("lorebook_id", TEXT, nullable=False),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(["lorebook_id"], ["lorebooks.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("chat_id", "lorebook_id"),
    )
    op.create_table(
        "decisions",
        sa.Column("chat_id", TEXT, nullable=False),
        sa.Column("sequence", INTEGER, nullable=False),
        sa.Column("unreported", sa.Boolean(), nullable=False),
        sa.Column("body", TEXT, nullable=False),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("chat_id", "sequence"),
    )
    op.create_table(
        "drafts",
        sa.Column("chat_id", TEXT, nullable=False),
        sa.Column("summary_id", TEXT, nullable=False),
        sa.Column("request", TEXT, nullable=False),
        sa.Column("text", TEXT, nullable=False),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("chat_id", "summary_id", "request"),
    )
    op.create_table(
        "facts",
        sa.Column("row", INTEGER, nullable=False),
        sa.Column("chat_id", TEXT, nullable=True),
        sa.Column("subject_id", TEXT, nullable=True),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("kind", TEXT, nullable=False),
        sa.Column("subject", TEXT, nullable=False),
        sa.Column("attribute", TEXT, nullable=False),
        sa.Column("value", TEXT, nullable=False),
        sa.Column("wrong", TEXT, nullable=False),
        sa.Column("scope", TEXT, nullable=False),
        sa.Column("wording", TEXT, nullable=False),
        sa.Column("speaker_id", TEXT, nullable=False),
        sa.Column("state", TEXT, nullable=False),
        sa.Column("batch", TEXT, nullable=False),
        sa.Column("change", sa.Boolean(), nullable=False),
        sa.Column("by_hand", sa.Boolean(), nullable=False),
        sa.Column("forgets", sa.Boolean(), nullable=False),
        sa.Column("announced", sa.Boolean(), nullable=False),
        sa.Column("lasting", sa.Boolean(), nullable=True),
        sa.Column("audience", TEXT, nullable=True),
        sa.Column("number", INTEGER, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("candidates", sa.JSON(), nullable=False),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["subject_id"],
            ["characters.id"],
        ),
        sa.PrimaryKeyConstraint("row"),
    )
    op.create_index("facts_by_chat", "facts", ["chat_id", "number"], unique=False)
    op.create_index("facts_by_id", "facts", ["id"], unique=False)
    op.create_index("facts_by_scope", "facts", ["scope", "subject_id"], unique=False)
    op.create_table(
        "failures",
        sa.Column("chat_id", TEXT, nullable=False),
        sa.Column("key", TEXT, nullable=False),
        sa.Column("job", TEXT, nullable=False),
        sa.Column("text", TEXT, nullable=False),
        sa.Column("attempts", INTEGER, nullable=False),
        sa.Column("retry_at", sa.Double(), nullable=False),
        sa.Column("blocks_job", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("chat_id", "key"),
    )
    op.create_table(
        "helper_usage",
        sa.Column("chat_id", TEXT, nullable=False),
        sa.Column("model", TEXT, nullable=False),
        sa.Column("requests", INTEGER, nullable=False),
        sa.Column("input_tokens", INTEGER, nullable=False),
        sa.Column("output_tokens", INTEGER, nullable=False),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("chat_id", "model"),
    )
    op.create_table(
        "lore_vectors",
        sa.Column("chat_id", TEXT, nullable=False),
        sa.Column("fingerprint", TEXT, nullable=False),
        sa.Column("model", TEXT, nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("chat_id", "fingerprint", "model"),
    )
    op.create_table(
        "members",
        sa.Column("chat_id", TEXT, nullable=False),
        sa.Column("character_id", TEXT, nullable=False),
        sa.Column("position", INTEGER, nullable=False),
        sa.Column("knows_from", INTEGER, nullable=False),
        sa.Column("knowledge_confirmed", sa.Boolean(), nullable=False),
        sa.Column("start_mark", INTEGER, nullable=True),
        sa.Column("muted", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["character_id"],
            ["characters.id"],
        ),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("chat_id", "character_id"),
    )
    op.create_table(
        "messages",
        sa.Column("chat_id", TEXT, nullable=False),
        sa.Column("number", INTEGER, nullable=False),
        sa.Column("speaker_id", TEXT, nullable=False),
        sa.Column("role", TEXT, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("active", INTEGER, nullable=False),
        sa.Column("audience", TEXT, nullable=True),
        sa.Column("audience_by", TEXT, nullable=False),
        sa.Column("off_record", sa.Boolean(), nullable=False),
        sa.Column("archived", sa.Boolean(), nullable=False),
        sa.Column("pinned", sa.Boolean(), nullable=False),
        sa.Column("forgotten", sa.Boolean(), nullable=False),
        sa.Column("stored_at", sa.Double(), nullable=False),
        sa.Column("set_aside", sa.Boolean(), nullable=False),
        sa.Column("wording_key", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
        sa.ForeignKeyConstraint(
            ["speaker_id"],
            ["characters.id"],
        ),
        sa.PrimaryKeyConstraint("chat_id", "number"),
    )
    op.create_index("messages_by_audience_by", "messages", ["chat_id", "audience_by", "number"], unique=False)
    op.create_index("messages_by_wording", "messages", ["wording_key", "chat_id", "number"], unique=False)
    op.create_table(
        "scene_ends",
        sa.Column("chat_id", TEXT, nullable=False),
        sa.Column("number", INTEGER, nullable=False),
        sa.Column("at", sa.Double(), nullable=False),
        sa.Column("by", TEXT, nullable=False),
        sa.Column("asked_about", sa.BigInteger(), nullable=True),
        sa.Column("present", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("chat_id", "number"),
    )
    op.create_table(
        "summaries",
        sa.Column("chat_id", TEXT, nullable=False),
        sa.Column("id", TEXT, nullable=False),
        sa.Column("number", INTEGER, nullable=False),
        sa.Column("uses_facts", sa.Boolean(), nullable=False),
        sa.Column("revision", INTEGER, nullable=False),
        sa.Column("body", TEXT, nullable=False),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("chat_id", "id"),
    )
    op.create_table(
        "passages",
        sa.Column("chat_id", TEXT, nullable=False),
        sa.Column("number", INTEGER, nullable=False),
        sa.Column("start", INTEGER, nullable=False),
        sa.Column("end", INTEGER, nullable=False),
        sa.Column("fingerprint", TEXT, nullable=False),
        sa.Column("asks", sa.Boolean(), nullable=False),
        sa.Column("terms", sa.LargeBinary(), nullable=False),
        sa.Column("model", TEXT, nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=True),
        sa.ForeignKeyConstraint(
            ["chat_id", "number"], ["messages.chat_id", "messages.number"], ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("chat_id", "number", "start"),
    )
    op.create_index("passages_by_model", "passages", ["chat_id", "model", "number"], unique=False)
    op.create_table(
        "replies",
        sa.Column("chat_id", TEXT, nullable=False),
        sa.Column("number", INTEGER, nullable=False),
        sa.Column("sequence", INTEGER, nullable=False),
        sa.Column("version", INTEGER, nullable=False),
        sa.Column("report", sa.JSON(), nullable=False),
        sa.Column("basis", sa.JSON(), nullable=False),
        sa.Column("request", sa.JSON(none_as_null=True), nullable=True),
        sa.ForeignKeyConstraint(
            ["chat_id", "number"], ["messages.chat_id", "messages.number"], ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("chat_id", "number", "sequence"),
    )
    op.create_index("replies_in_order", "replies", ["chat_id", "sequence"], unique=False)
    op.create_table(
        "unspotted",
        sa.Column("chat_id", TEXT, nullable=False),
        sa.Column("number", INTEGER, nullable=False),
        sa.ForeignKeyConstraint(
            ["chat_id", "number"], ["messages.chat_id", "messages.number"], ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("chat_id", "number"),
    )
    op.create_table(
        "versions",
        sa.Column("chat_id", TEXT, nullable=False),
        sa.Column("number", INTEGER, nullable=False),
        sa.Column("position", INTEGER, nullable=False),
        sa.Column("text", TEXT, nullable=False),
        sa.Column("reasoning", TEXT, nullable=False),
        sa.Column("attachments", TEXT, nullable=True),
        sa.Column("interrupted", sa.Boolean(), nullable=False),
        sa.Column("extra", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("tokens", INTEGER, nullable=False),
        sa.Column("digest", sa.BigInteger(), nullable=False),
        sa.ForeignKeyConstraint(
            ["chat_id", "number"], ["messages.chat_id", "messages.number"], ondelete="CASCADE"
        ),
        sa.PrimaryKeyConstraint("chat_id", "number", "position"),
    )
