"""Writes a whole store to a file, and restores it."""
