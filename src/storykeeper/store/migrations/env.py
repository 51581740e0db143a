"""Alembic's entry point. It runs on the connection, and in the transaction, that `Database` hands it."""

from alembic import context

from storykeeper.store.tables import metadata

context.configure(connection=context.config.attributes["connection"], target_metadata=metadata)
context.run_migrations()
