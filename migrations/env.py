"""Runs migrations on the connection that `evalshelf.store.migrate` passes in."""

from alembic import context

from evalshelf.store.tables import metadata

context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    render_as_batch=True,
    user_module_prefix="sa.",
)
with context.begin_transaction():
    context.run_migrations()
