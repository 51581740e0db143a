"""Browser sessions, parked drafts, passages' traits, what facts replace, state, and the user's own work on scenes."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INTEGER = sa.Integer().with_variant(sa.BigInteger(), "postgresql")


def upgrade() -> None:
    op.create_table(
        "sessions",
        sa.Column("digest", TEXT, nullable=False),
        sa.Column("token_digest", TEXT, nullable=True),
        sa.Column("operator_proof", TEXT, nullable=True),
        sa.Column("expires_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["token_digest"], ["tokens.digest"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("digest"),
    )
    op.create_table(
        "parked_drafts",
        sa.Column("id", TEXT, nullable=False),
        sa.Column("chat_id", TEXT, nullable=True),
        sa.Column("field", TEXT, nullable=False),
        sa.Column("body", TEXT, nullable=False),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "mirrors",
        sa.Column("chat_id", TEXT, primary_key=True),
        *(sa.Column(name, TEXT, nullable=False) for name in ("key", "name", "version", "body")),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
    )
    op.create_index("mirrors_by_key", "mirrors", ["key"])
    op.create_index("mirrors_by_name", "mirrors", ["name"])
    op.create_table(
        "mirrored_cards",
        *(sa.Column(name, TEXT, primary_key=True) for name in ("card_id", "character_id")),
        sa.Column("name", TEXT, nullable=False),
        sa.ForeignKeyConstraint(["character_id"], ["characters.id"], ondelete="CASCADE"),
    )
    choices = op.create_table(
        "scene_choices",
        *(sa.Column(name, TEXT, primary_key=True) for name in ("chat_id", "kind", "character")),
        *(sa.Column(name, INTEGER, primary_key=True) for name in ("first", "last")),
        sa.Column("present", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("lifted", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
    )
    authored = op.create_table(
        "authored_summaries",
        *(sa.Column(name, TEXT, primary_key=True) for name in ("chat_id", "id")),
        *(sa.Column(name, INTEGER, nullable=False) for name in ("number", "revision")),
        sa.Column("body", TEXT, nullable=False),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
    )
    op.create_table(
        "presence_marks",
        sa.Column("chat_id", TEXT, primary_key=True),
        sa.Column("number", INTEGER, primary_key=True),
        *(sa.Column(name, TEXT, primary_key=True) for name in ("character", "kind")),
        *(sa.Column(name, INTEGER, nullable=False) for name in ("quote_start", "quote_end")),
        sa.Column("digest", sa.BigInteger(), nullable=False),
        sa.Column("by", TEXT, nullable=False),
        sa.Column("late", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
    )
    _move_out_of_summaries(op.get_bind(), choices, authored)
    _create_state_table("state_choices", sa.Column("number", INTEGER, nullable=False))
    _create_state_table("state_comparisons")
    _create_state_table(
        "state_updates",
        *(sa.Column(name, INTEGER, nullable=False) for name in ("number", "revision")),
        sa.Column("uses_facts", sa.Boolean(), nullable=False),
        sa.Column("model", TEXT, nullable=True),
        sa.Column("vectors", sa.LargeBinary(), nullable=True),
    )
    _list_chats_with_macros(op.get_bind())
    op.add_column("members", sa.Column("joined_at", INTEGER, nullable=False, server_default="1"))
    op.add_column("characters", sa.Column("deleted", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("characters", sa.Column("description", TEXT, nullable=False, server_default=""))
    _describe_personas(op.get_bind())
    for table in ("chats", "characters"):
        op.add_column(table, sa.Column("unfinished", TEXT, nullable=False, server_default=""))
    op.add_column("changes", sa.Column("replaced_version", INTEGER, nullable=True))
    # Facts that are "not yet" compared get their sure replacements when the store is next opened.
    of_facts = dict.fromkeys(("origin", "may_replace", "settles", "replaces"), "")
    for name, default in (of_facts | {"read_by": "user", "compared": "not yet"}).items():
        op.add_column("facts", sa.Column(name, TEXT, nullable=False, server_default=default))
    # The default marks every passage for upkeep to index again.
    op.add_column("passages", sa.Column("traits", INTEGER, nullable=False, server_default="128"))
    op.drop_column("passages", "asks")
    outdated = sa.text("traits = 128")
    op.create_index(
        "passages_outdated",
        "passages",
        ["chat_id", "number"],
        sqlite_where=outdated,
        postgresql_where=outdated,
    )


def _create_state_table(name: str, *columns: sa.schema.SchemaItem) -> None:
    op.create_table(
        name,
        *(sa.Column(key, TEXT, primary_key=True) for key in ("chat_id", "id")),
        *columns,
        sa.Column("body", TEXT, nullable=False),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
    )


def _list_chats_with_macros(db: sa.Connection) -> None:
    """Their greetings are filled in when the store is next opened."""
    versions = sa.table("versions", sa.column("chat_id"), sa.column("text", TEXT))
    options = sa.table("options", sa.column("name"), sa.column("value", sa.JSON))
    if found := list(
        db.scalars(sa.select(versions.c.chat_id).where(versions.c.text.contains("{{")).distinct())
    ):
        db.execute(sa.insert(options), {"name": "unfilled_greetings", "value": found})


def _describe_personas(db: sa.Connection) -> None:
    """Each gets the description that it has in its newest chat."""
    chats = sa.table("chats", sa.column("user_id"), sa.column("settings", sa.JSON), sa.column("created_at"))
    characters = sa.table("characters", sa.column("id"), sa.column("description"))
    rows = db.execute(
        sa.select(chats.c.user_id, sa.cast(chats.c.settings, sa.Text)).order_by(chats.c.created_at)
    )
    for user_id, settings in rows.all():
        try:
            description = json.loads(settings)["persona"]
        except (ValueError, LookupError, TypeError):
            continue
        db.execute(sa.update(characters).where(characters.c.id == user_id).values(description=description))


def _move_out_of_summaries(db: sa.Connection, choices: sa.Table, authored: sa.Table) -> None:
    """Release 1 kept all of it in `summaries`, including rows whose range a re-scan had left behind."""
    summaries = sa.table("summaries", *(sa.column(each.name) for each in authored.c))
    marks = ('"authored":', '"present":', '"enabled":', '"deleted":')
    marked = sa.select(summaries).where(sa.or_(*(summaries.c.body.contains(mark) for mark in marks)))
    for row in db.execute(marked).all():
        try:
            body = json.loads(row.body)
            of_a_scene = body["kind"] in ("recap", "recollection")
            place = {"chat_id": row.chat_id, "first": body["first"], "last": body["last"], "lifted": False}
        except (ValueError, LookupError, TypeError):
            continue  # one damaged row must not keep the other chats from opening; `doctor` reports it
        made = {}
        if of_a_scene:
            present = body.pop("present", None)
            made = {
                "audience": present is not None,
                "disabled": not body.pop("enabled", True),
                "deleted": body.pop("deleted", False),
            }
        for kind in (kind for kind, is_made in made.items() if is_made):
            key = place | {"kind": kind, "character": body.get("character", "")}
            db.execute(sa.delete(choices).filter_by(**key))  # merging two characters can leave two rows
            db.execute(sa.insert(choices), key | {"present": present if kind == "audience" else None})
        this_row = sa.and_(summaries.c.chat_id == row.chat_id, summaries.c.id == row.id)
        text = json.dumps(body, ensure_ascii=False, separators=(",", ":"))
        if body.get("authored"):
            db.execute(sa.insert(authored), {**row._mapping, "body": text})
        if body.get("authored") or (any(made.values()) and not body.get("parts")):
            db.execute(sa.delete(summaries).where(this_row))
        else:
            db.execute(sa.update(summaries).where(this_row).values(body=text))
