"""Sessions, parked drafts, what facts replace, state, the user's own work on scenes, and texts that chats share."""

import hashlib
import json
import struct
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

TEXT = sa.Text().with_variant(sa.Text(collation="C"), "postgresql")
INTEGER = sa.Integer().with_variant(sa.BigInteger(), "postgresql")
OUTDATED = 128  # the traits of a passage until upkeep has cut it again
AT_ONCE = 500  # messages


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
    _share_summaries(op.get_bind())
    _create_state_table("state_choices", sa.Column("number", INTEGER, nullable=False))
    _create_state_table("state_comparisons")
    op.create_table(
        "state_updates",
        *(sa.Column(key, TEXT, primary_key=True) for key in ("chat_id", "id")),
        *(sa.Column(name, INTEGER, nullable=False) for name in ("number", "revision")),
        *(sa.Column(name, sa.Boolean(), nullable=False) for name in ("uses_facts", "has_entries")),
        sa.Column("body_id", INTEGER, sa.ForeignKey("bodies.id"), nullable=False),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
    )
    op.create_index("state_updates_by_body", "state_updates", ["body_id"])
    op.create_table(
        "state_vectors",
        sa.Column("body_id", INTEGER, sa.ForeignKey("bodies.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("model", TEXT, primary_key=True),
        sa.Column("vectors", sa.LargeBinary(), nullable=False),
    )
    _list_chats_with_macros(op.get_bind())
    op.add_column("members", sa.Column("joined_at", INTEGER, nullable=False, server_default="1"))
    op.add_column("characters", sa.Column("deleted", sa.Boolean(), nullable=False, server_default=sa.false()))
    op.add_column("characters", sa.Column("description", TEXT, nullable=False, server_default=""))
    _describe_personas(op.get_bind())
    op.create_table(
        "open_requests",
        sa.Column("chat_id", TEXT, primary_key=True),
        *(sa.Column(name, TEXT, nullable=False) for name in ("job", "model")),
        sa.Column("sent_at", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["chat_id"], ["chats.id"], ondelete="CASCADE"),
    )
    for table in ("chats", "characters"):
        op.add_column(table, sa.Column("unfinished", TEXT, nullable=False, server_default=""))
    op.add_column("changes", sa.Column("replaced_version", INTEGER, nullable=True))
    # Facts that are "not yet" compared get their sure replacements when the store is next opened.
    of_facts = dict.fromkeys(("origin", "may_replace", "settles", "replaces"), "")
    for name, default in (of_facts | {"read_by": "user", "compared": "not yet"}).items():
        op.add_column("facts", sa.Column(name, TEXT, nullable=False, server_default=default))
    _share_versions(op.get_bind())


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


def _create_shared_table(name: str, *columns: sa.Column[Any]) -> sa.Table:
    return op.create_table(
        name,
        sa.Column("id", INTEGER, primary_key=True, autoincrement=False),
        sa.Column("key", sa.LargeBinary(), nullable=False),
        *columns,
        sa.UniqueConstraint("key"),
    )


def _add_pointer(db: sa.Connection, table: str, column: str, target: str) -> None:
    """Alembic adds a foreign key in a second statement, which SQLite does not have."""
    op.execute(
        f"ALTER TABLE {table} ADD COLUMN {column} {INTEGER.compile(db.dialect)} REFERENCES {target} (id)"
    )


def _as_bytes(db: sa.Connection, column: sa.ColumnElement[Any]) -> sa.ColumnElement[bytes]:
    """Texts are hashed undecoded and copied by the database, so that a garbled one holds nothing up."""
    text = sa.func.coalesce(sa.cast(column, sa.Text), "")
    return sa.cast(text, sa.LargeBinary) if db.dialect.name == "sqlite" else sa.func.convert_to(text, "UTF8")


def _content_key(*parts: bytes) -> bytes:
    return hashlib.blake2b(b"".join(b"%d:%b" % (len(each), each) for each in parts), digest_size=16).digest()


def _execute_many(db: sa.Connection, statement: sa.Executable, rows: Sequence[dict[str, Any]]) -> None:
    if rows:
        db.execute(statement, rows)


def _copying(target: sa.Table, source: sa.TableClause, *which: sa.ColumnElement[bool]) -> sa.Insert:
    """A statement that copies one row to a shared table, under the parameters `new_id` and `new_key`."""
    given = sa.bindparam("new_id", type_=INTEGER), sa.bindparam("new_key", type_=sa.LargeBinary)
    row = sa.select(*given, *(source.c[each.name] for each in list(target.c)[2:])).where(*which)
    return sa.insert(target).from_select(target.c.keys(), row)


def _share_summaries(db: sa.Connection) -> None:
    """Move the bodies of generated summaries to a table of their own, each once."""
    bodies = _create_shared_table("bodies", sa.Column("body", TEXT, nullable=False))
    _add_pointer(db, "summaries", "body_id", "bodies")
    summaries = sa.table("summaries", *map(sa.column, ("chat_id", "id", "body", "body_id")))
    this = summaries.c.chat_id == sa.bindparam("chat"), summaries.c.id == sa.bindparam("summary")
    ids, new, holders = dict[bytes, int](), [], []
    every = sa.select(summaries.c.chat_id, summaries.c.id, _as_bytes(db, summaries.c.body))
    for chat_id, summary_id, body in db.execute(every):
        place, key = {"chat": chat_id, "summary": summary_id}, _content_key(body)
        if key not in ids:
            ids[key] = len(ids) + 1
            new.append(place | {"new_id": ids[key], "new_key": key})
        holders.append(place | {"body_id": ids[key]})
    _execute_many(db, _copying(bodies, summaries, *this), new)
    _execute_many(db, sa.update(summaries).where(*this), holders)
    op.drop_column("summaries", "body")
    op.create_index("summaries_by_body", "summaries", ["body_id"])


def _share_versions(db: sa.Connection) -> None:
    """Release 1 kept versions, passages and vectors for each chat. Keep each once, and point the messages at them."""
    op.rename_table("versions", "old_versions")
    op.rename_table("passages", "old_passages")
    _create_version_tables(db)
    tables = sa.MetaData()
    tables.reflect(db, only=["old_versions", "old_passages", "inactive_versions", "passages", "vectors"])
    ids, cut = dict[bytes, int](), set[int]()
    for stretch in _stretches(db, tables.tables["messages"]):
        _move_versions(db, tables, stretch, ids)
        _move_passages(db, tables, stretch, cut)
    op.drop_table("old_passages")
    op.drop_table("old_versions")
    op.drop_index("messages_by_audience_by", "messages")
    op.create_index("messages_by_version", "messages", ["version_id"])
    op.create_index("messages_by_model", "messages", ["chat_id", "embedded_by"])
    for name, condition, on_sqlite in (
        ("messages_pending", "audience_by = 'pending'", "audience_by = 'pending'"),
        ("messages_outdated", "outdated", "outdated = 1"),
    ):
        where, sqlite_where = sa.text(condition), sa.text(on_sqlite)
        op.create_index(
            name, "messages", ["chat_id", "number"], sqlite_where=sqlite_where, postgresql_where=where
        )


def _create_version_tables(db: sa.Connection) -> None:
    def of_a_version() -> sa.Column[Any]:
        return sa.Column(
            "version_id", INTEGER, sa.ForeignKey("versions.id", ondelete="CASCADE"), primary_key=True
        )

    _create_shared_table(
        "versions",
        *(sa.Column(name, TEXT, nullable=False) for name in ("text", "reasoning")),
        sa.Column("attachments", TEXT, nullable=True),
        sa.Column("interrupted", sa.Boolean(), nullable=False),
        sa.Column("extra", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("tokens", INTEGER, nullable=False),
        sa.Column("digest", sa.BigInteger(), nullable=False),
    )
    op.create_table(
        "inactive_versions",
        sa.Column("chat_id", TEXT, primary_key=True),
        *(sa.Column(name, INTEGER, primary_key=True) for name in ("number", "position")),
        sa.Column("version_id", INTEGER, sa.ForeignKey("versions.id"), nullable=False),
        sa.ForeignKeyConstraint(
            ["chat_id", "number"], ["messages.chat_id", "messages.number"], ondelete="CASCADE"
        ),
    )
    op.create_index("inactive_versions_by_version", "inactive_versions", ["version_id"])
    op.create_table(
        "passages",
        of_a_version(),
        sa.Column("outdated", sa.Boolean(), nullable=False),
        *(sa.Column(name, sa.LargeBinary(), nullable=False) for name in ("spans", "terms")),
        sa.Column("fingerprints", TEXT, nullable=False),
    )
    op.create_table(
        "vectors",
        of_a_version(),
        sa.Column("model", TEXT, primary_key=True),
        sa.Column("start", INTEGER, primary_key=True),
        sa.Column("fingerprint", TEXT, nullable=False),
        sa.Column("stale", sa.Boolean(), nullable=False),
        sa.Column("vector", sa.LargeBinary(), nullable=False),
    )
    op.create_index("vectors_by_text", "vectors", ["fingerprint", "model"])
    _add_pointer(db, "messages", "version_id", "versions")
    op.add_column("messages", sa.Column("embedded_by", TEXT, nullable=False, server_default=""))
    # The default marks every message for upkeep to index again.
    op.add_column("messages", sa.Column("outdated", sa.Boolean(), nullable=False, server_default=sa.true()))


def _stretches(db: sa.Connection, messages: sa.Table) -> Iterator[sa.ColumnElement[bool]]:
    """Conditions that each pick a few messages of one chat."""
    own = messages.c
    for chat_id in db.scalars(sa.select(own.chat_id).distinct()).all():
        numbers = db.scalars(sa.select(own.number).where(own.chat_id == chat_id).order_by(own.number)).all()
        for at in range(0, len(numbers), AT_ONCE):
            yield (own.chat_id == chat_id) & own.number.between(numbers[at], numbers[at : at + AT_ONCE][-1])


def _move_versions(
    db: sa.Connection, schema: sa.MetaData, stretch: sa.ColumnElement[bool], ids: dict[bytes, int]
) -> None:
    """`ids` has the id of each version that has been moved, by its key."""
    messages, old_versions = schema.tables["messages"], schema.tables["old_versions"]
    m, old = messages.c, old_versions.c
    texts = (_as_bytes(db, old[name]) for name in ("text", "reasoning", "attachments", "extra"))
    query = sa.select(m.chat_id, m.number, m.role, m.active, old.position, old.interrupted, *texts)
    new, active, inactive = [], [], []
    for row in db.execute(query.join_from(messages, old_versions).where(stretch).order_by(m.number)).all():
        key = row.number.to_bytes(4) + _content_key(b"%d%d" % (row.role == "user", row.interrupted), *row[6:])
        place = {"chat": row.chat_id, "message": row.number}
        if key not in ids:
            ids[key] = len(ids) + 1
            new.append(place | {"place": row.position, "new_id": ids[key], "new_key": key})
        if row.position == row.active:
            active.append(place | {"version_id": ids[key]})
        else:
            inactive.append(
                {
                    "chat_id": row.chat_id,
                    "number": row.number,
                    "position": row.position,
                    "version_id": ids[key],
                }
            )
    chat, number = sa.bindparam("chat", type_=TEXT), sa.bindparam("message", type_=INTEGER)
    which = old.chat_id == chat, old.number == number, old.position == sa.bindparam("place")
    _execute_many(db, _copying(schema.tables["versions"], old_versions, *which), new)
    _execute_many(db, sa.update(messages).where(m.chat_id == chat, m.number == number), active)
    _execute_many(db, sa.insert(schema.tables["inactive_versions"]), inactive)


def _move_passages(
    db: sa.Connection, schema: sa.MetaData, stretch: sa.ColumnElement[bool], cut: set[int]
) -> None:
    """`cut` has the versions whose passages have been moved. A chat may still have vectors that the others lack."""
    messages, old_passages, vectors = (
        schema.tables[name] for name in ("messages", "old_passages", "vectors")
    )
    m, old, new = messages.c, old_passages.c, vectors.c
    these = (
        sa.select(m.version_id).join_from(messages, old_passages).where(stretch, m.version_id.is_not(None))
    )
    query = these.add_columns(old.start, old.end, old.fingerprint, old.terms).order_by(m.number, old.start)
    rows = []
    for version_id, group in groupby(db.execute(query).all(), lambda row: row.version_id):
        if version_id not in cut:
            cut.add(version_id)
            own = list(group)
            spans = (
                struct.pack("<IIIH", each.start, each.end, len(each.terms) // 4, OUTDATED) for each in own
            )
            rows.append(
                {"version_id": version_id, "outdated": True, "spans": b"".join(spans)}
                | {"terms": b"".join(each.terms for each in own)}
                | {"fingerprints": " ".join(each.fingerprint for each in own)}
            )
    _execute_many(db, sa.insert(schema.tables["passages"]), rows)
    is_moved = sa.exists().where(
        new.version_id == m.version_id, new.model == old.model, new.start == old.start
    )
    made = these.add_columns(old.model, old.start, old.fingerprint, sa.false(), old.vector)
    db.execute(sa.insert(vectors).from_select(new.keys(), made.where(old.vector.is_not(None), ~is_moved)))
