"""Imports from Cloud Scheduler and App Engine."""
