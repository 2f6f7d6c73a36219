"""Receives a call from Tickwork, runs the job, and answers."""
