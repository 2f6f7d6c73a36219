"""Tells the API's expected refusals from faults, in the browser's console."""

import re
from urllib.parse import urlsplit

_FAILED_REQUEST = re.compile(r"Failed to load resource: the server responded with a status of (\d+)")


def is_a_refusal(text, location):
    """A browser logs every error status, even for a half-typed cron.

    A missing file, a 500, and a request that the page should not have offered (401 or 403) still count as faults.
    """
    if not (failed := _FAILED_REQUEST.match(text)):
        return False
    status, path = int(failed[1]), urlsplit(location["url"]).path
    if (status, path) in ((401, "/v1/session"), (503, "/v1/status")):
        return True
    return path.startswith("/v1/") and status in (400, 404, 409, 412, 413)
