"""The bodies of requests that set a Cursor or SINCE."""

from tickwork.model.requests.checks import Checked, Json, Time


class CursorRequest(Checked):
    cursor: Json | None = None


class MemoryRequest(CursorRequest):
    since: Time | None = None
