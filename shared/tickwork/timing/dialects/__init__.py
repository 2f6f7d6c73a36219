"""Recognises other schedulers' expressions, so that an error can name the dialect and suggest an equivalent.

They are not simply accepted, because each differs somewhere: in how it numbers weekdays, or where an interval starts.
"""

import json
from collections.abc import Callable

from tickwork.timing.dialects import fields, systemd, words
from tickwork.timing.errors import TimingError, quoted

# The first that recognises the text wins.
_READERS = (
    fields.read_lone_day,
    words.read_app_engine,
    words.read_rate,
    words.read_duration,
    words.read_one_time,
    fields.read_aws,
    fields.read_jenkins,
    fields.read_spaced_list,
    fields.read_crontab_line,
    fields.read_extra_fields,
    systemd.read_on_calendar,
)


def dialect_error(text: str, prefix: str, check: Callable[[str], object]) -> TimingError | None:
    """An error that names the text's dialect, if one is recognised. `check` validates a cron; `prefix` is its zone."""
    reading = next(filter(None, (read(text) for read in _READERS)), None)
    if reading is None:
        return None
    advice = reading.note or "Tickwork knows of no expression with the same times."
    if reading.cron:
        try:
            check(reading.cron)
        except TimingError as error:
            advice = str(error)
        else:
            spelling = json.dumps(reading.cron if "TZ=" in reading.cron else prefix + reading.cron)
            lead = "The nearest is" if reading.difference else "Write"
            advice = " ".join(filter(None, (f"{lead} {spelling}.", reading.difference, reading.note)))
    return TimingError(
        f"{quoted(text)} reads as {reading.dialect}; expected 5 fields (minute hour day month weekday) "
        f"or @every and a duration. {advice}"
    )
