"""Schedules, with their triggers and backfills."""
