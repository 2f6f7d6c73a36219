"""Schedules in words: App Engine's `every monday 09:00`, AWS's `rate(5 minutes)`, and a lone duration or time."""

import re

from tickwork.timing.dialects.app_engine import MINUTES_A_DAY, daily_crons, fixed_duration, parse_app_engine
from tickwork.timing.dialects.reading import Reading
from tickwork.timing.durations import MINUTE, SECOND, format_duration
from tickwork.timing.errors import TimingError
from tickwork.timing.instants import format_clock

_APP_ENGINE = "App Engine's schedule in words"


def read_app_engine(text: str) -> Reading | None:
    if not re.match(r"every |[a-z0-9,]+ ([a-z,]+ )?of ", text.lower().replace(", ", ",")):
        return None
    try:
        meaning = parse_app_engine(text)
    except TimingError as error:
        return Reading(_APP_ENGINE, note=f"It cannot be translated: {error}.")
    if isinstance(meaning, int):
        note = "That counts from start to start, where App Engine waits from the end of a run."
        return Reading(_APP_ENGINE, f"@every {format_duration(meaning)}", note)
    if not isinstance(meaning, range):
        return Reading(_APP_ENGINE, meaning)
    if len(crons := daily_crons(meaning, star_steps=True)) == 1:
        return Reading(_APP_ENGINE, crons[0])
    if len(crons := daily_crons(meaning[:-1], star_steps=True)) == 1:
        last = format_clock(meaning[-1] % MINUTES_A_DAY * MINUTE)
        return Reading(_APP_ENGINE, crons[0], difference=f"That leaves out {last}, which needs a second schedule.")
    return Reading(_APP_ENGINE)


def read_rate(text: str) -> Reading | None:
    if not (match := re.fullmatch(r"rate ?\((.*)\)", text.lower())):
        return None
    step = fixed_duration(match[1].strip())
    return Reading("an AWS rate", f"@every {format_duration(step)}" if step else None)


def read_duration(text: str) -> Reading | None:
    step = fixed_duration(re.sub(r"(?i)^@every ", "", text))
    # For a step under a second, the usual "too short" error helps more than another spelling would.
    return Reading("a duration in another spelling", f"@every {format_duration(step)}") if step >= SECOND else None


def read_one_time(text: str) -> Reading | None:
    if not re.match(r"(?i)at\(|(OnCalendar=)?[0-9]{4}-[0-9]{2}-[0-9]{2}($|[T ][0-9:]+($|[ Z+.-]))", text):
        return None
    return Reading("a single time", note='To fire once, give the time as "at" in place of "cron".')
