"""The schedules of Cloud Scheduler and App Engine: cron, or words such as `1st monday of month 09:00`."""

import re
import time
from functools import lru_cache
from typing import NamedTuple

from tickwork.cli.importing.five_fields import five_fields, has_both_days
from tickwork.cli.importing.result import Form, LeftOut
from tickwork.model.text.jsontext import shown
from tickwork.timing import DAY, build_timing, format_duration
from tickwork.timing.dialects.app_engine import MINUTES_A_DAY, daily_crons, parse_app_engine
from tickwork.timing.zones import Zone, find_zone


class Times(NamedTuple):
    schedules: list[Form]
    changes: list[str]


def google_times(text: str, timezone: str, *, next_at: str | None = None) -> Times:
    """`next_at` is when the source would next fire, if it says so."""
    zone = find_zone(timezone.strip() or "UTC")
    if not (words := " ".join(text.split())):
        raise LeftOut("it has no schedule")
    match parse_app_engine(words):
        case int(interval):
            return _interval(format_duration(interval), next_at)
        case range() as minutes:
            return _daily(minutes, zone)
        case str(cron):
            return _on_the_clock([cron], zone)
    if not re.match(r"[0-9*][0-9*/,-]* [0-9*]", re.sub(r" ?, ?", ",", words)):
        raise LeftOut(f'its schedule {shown(text)} is neither cron nor words such as "every monday 09:00"')
    times = _on_the_clock([" ".join(fields := five_fields(text))], zone)
    if has_both_days(fields):
        times.changes.append("it has days of the month and weekdays, and fires on either; check that the source did")
    return times


def _interval(length: str, next_at: str | None) -> Times:
    change = (
        f"it starts every {length}, counted from {next_at or '1970-01-01T00:00:00Z'}, where the source waited "
        f"{length} after each run's end; so it fires at other instants"
    )
    return Times([{"interval": length} | ({"start_at": next_at} if next_at else {})], [change])


def _daily(minutes: range, zone: Zone) -> Times:
    # Google counts elapsed time from the range's start, so a clock change anywhere in the range moves the later times.
    whole_range = range(minutes.start, minutes.stop)
    keeps_step = 60 % minutes.step == 0 and len(whole_range) + minutes.step > MINUTES_A_DAY
    return _on_the_clock(daily_crons(minutes), zone, exposed=[] if keeps_step else daily_crons(whole_range))


def _on_the_clock(crons: list[str], zone: Zone, exposed: list[str] | None = None) -> Times:
    shared: Form = {} if zone.is_utc else {"timezone": zone.name}
    if len(crons) > 1:
        shared["overlap_scope"] = "workflow"
    times = Times([{"cron": cron} | shared for cron in crons], [])
    if any(_meets_a_clock_change(cron, zone) for cron in (crons if exposed is None else exposed)):
        times.changes.append(
            f"on a day when the clocks change in {zone.name}, it may fire at other instants than the source; "
            "`tickwork preview` shows Tickwork's"
        )
    return times


@lru_cache(maxsize=1024)
def _meets_a_clock_change(cron: str, zone: Zone) -> bool:
    """Whether `cron` names a skipped or repeated local time. In twelve years, a date falls on each weekday."""
    on_the_wall, now = build_timing(cron=cron), time.time_ns() // 1_000_000
    for at, *offsets in zone.changes(now, now + 12 * 366 * DAY):
        if any(each < at + max(offsets) for each in on_the_wall.upcoming(at + min(offsets) - 1, 1)):
            return True
    return False
