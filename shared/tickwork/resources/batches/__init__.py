"""Checking and saving many definitions in one request."""
