"""The history of changes, and rollback."""
