"""The commands that call the API."""
