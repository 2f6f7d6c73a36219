"""Schedules, with their triggers, backfills."""
