"""The steps from an empty database to `store.schema`, for Alembic."""
