"""One line for each skip and ending: JSON for Cloud Logging, or plain for a terminal, which shows starts too."""

import json
import logging
import sys
from typing import Any, NamedTuple

from tickwork.timing import format_time

logger = logging.getLogger("tickwork")


class Event(NamedTuple):
    name: str
    message: str
    fields: dict[str, Any]
    level: int = logging.INFO
    subject: Any = None
    """The argument for `Telemetry.note`. Its type depends on `name`."""

    def log(self) -> None:
        if logger.isEnabledFor(self.level):  # Not `logger.log`, which walks the stack for each line.
            extra = {"fields": {"event": self.name, **self.fields}}
            logger.handle(logger.makeRecord(logger.name, self.level, "", 0, self.message, (), None, extra=extra))


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "severity": record.levelname,
            "time": format_time(int(record.created * 1000)),
            "message": super().format(record),
        }
        return json.dumps(line | getattr(record, "fields", {}))


class _PlainLines(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return f"{self.formatTime(record, '%H:%M:%S')}  {printable(record.message)}"


def printable(text: str) -> str:
    """Escape control characters, so that users' text can neither forge a log line nor control a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def log_to_stdout(*, plain: bool = False) -> None:
    handler = logging.StreamHandler(sys.stdout)
    handler.setFormatter(_PlainLines() if plain else _JsonLines())
    logger.handlers, logger.propagate = [handler], False
    logger.setLevel(logging.DEBUG if plain else logging.INFO)


def log_libraries_too() -> None:
    """Log libraries' warnings, such as asyncio's about an unretrieved exception, in Tickwork's format.

    The functions framework disables the loggers of the modules that it imported, and sends other loggers to standard
    error, where their lines would have no severity.
    """
    logging.root.handlers = list(logger.handlers)
    for each in logging.root.manager.loggerDict.values():
        if isinstance(each, logging.Logger):
            each.disabled = False
