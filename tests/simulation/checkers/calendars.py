"""Holds the schedule of `calendar_week` to its two origins. It needs no rule: an origin keeps its time of day."""

from datetime import UTC, datetime

NAME = "pay"
DAY = 86_400_000
NOON_OF_THE_FIRST = int(datetime(2027, 1, 1, 12, tzinfo=UTC).timestamp() * 1000)
ORIGINS = {0: "12:00", 60_000: "12:01"}


def origin_of(time):
    return ORIGINS.get((time - NOON_OF_THE_FIRST) % DAY)


def check_origins(expect, runs, skips):
    started = [origin_of(each.scheduled_at) for each in runs if each.trigger != "retry"]
    expect(None not in started, 1, f"{NAME} started a time that was never due")
    expect(len(started) == len(set(started)), 1, f"{NAME} started an origin twice: {[each.id for each in runs]}")
    skipped = {origin_of(time) for skip in skips for time in (skip.at, skip.until)}
    expect(not (lost := set(ORIGINS.values()) - set(started) - skipped), 2, f"{NAME} lost its origin {sorted(lost)}")
