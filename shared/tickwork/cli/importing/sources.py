"""The table of sources."""

import re
from collections.abc import Callable
from typing import NamedTuple

from tickwork.cli.importing.crontab.source import read_crontab
from tickwork.cli.importing.google.app_engine import read_app_engine
from tickwork.cli.importing.google.cloud_scheduler import read_cloud_scheduler
from tickwork.cli.importing.result import Found, Options
from tickwork.cli.importing.vercel import read_vercel


class Source(NamedTuple):
    read: Callable[[str, Options], Found]
    """Takes text with no byte-order mark, whose lines end in LF. Raises UserError if none of it can be read."""
    options: tuple[str, ...]
    """The fields of `Options` that this source uses. The command refuses the others."""
    mend: Callable[[bytes], bytes] = bytes
    """Applied before the file is decoded."""


def _read_ics(text: str, options: Options) -> Found:
    from tickwork.cli.importing.ics.source import read_ics  # Its library is slow to load.

    return read_ics(text, options)


def _with_whole_characters(data: bytes) -> bytes:
    """Some calendar programs fold a line between the bytes of one character."""
    return re.sub(rb"\r?\n[ \t](?=[\x80-\xbf])", b"", data)


SOURCES: dict[str, Source] = {
    "cloud-scheduler": Source(read_cloud_scheduler, ("base_url", "paused")),
    "vercel": Source(read_vercel, ("base_url", "paused")),
    "app-engine": Source(read_app_engine, ("base_url", "paused")),
    "crontab": Source(read_crontab, ("timezone", "paused", "user_column")),
    "ics": Source(_read_ics, ("name",), _with_whole_characters),
}
