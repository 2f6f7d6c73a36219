"""Schedules, with their triggers, backfills and webhooks."""
