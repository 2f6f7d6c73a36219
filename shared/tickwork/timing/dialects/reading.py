"""The result of parsing an expression in another dialect."""

from typing import NamedTuple

NO_YEARS = 'Cron has no years; bound it with "start_at" and "end_at".'
NO_SECONDS = 'Cron fires at second 0; to fire by the second use "interval".'


class Reading(NamedTuple):
    dialect: str
    # The equivalent Tickwork cron, if there is one. It is validated before it is suggested.
    cron: str | None = None
    note: str = ""
    # How the times of `cron` differ from those that were meant, if they do.
    difference: str = ""


def left_out(*, second: str = "0", year: str = "*") -> str:
    """What is lost by dropping these two fields, which cron does not have."""
    return " ".join([NO_SECONDS] * (second not in ("0", "00")) + [NO_YEARS] * (year != "*"))
