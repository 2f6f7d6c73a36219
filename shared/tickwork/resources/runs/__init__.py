"""Runs, which the API calls executions."""
