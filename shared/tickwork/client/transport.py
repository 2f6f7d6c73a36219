"""The client's HTTP layer: JSON, errors, retries and pagination."""

import random
import time
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, date, tzinfo
from functools import cached_property
from typing import Any, TypeVar
from urllib.parse import quote

import requests
import simplejson

from tickwork.common.userinfo import split_userinfo

RETRY_PAUSES = (0.2, 1.0, 3.0)
"""Seconds."""
_CONFLICT_PAUSES = (0.02, 0.05, 0.1, 0.2, 0.4, 0.8, 1.0, 1.0, 1.0, 1.0)
"""Upper bounds, in seconds. Each pause is random up to its bound, so that competing writers do not collide again."""

Saved = TypeVar("Saved")


class TickworkError(Exception):
    """`code` is the API's, or `UNREACHABLE` or `BAD_ANSWER` when Tickwork did not answer."""

    def __init__(
        self, code: str, message: str, status: int | None = None, body: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(code, message, status, body)
        self.code, self.message, self.status = code, message, status
        self.body = body or {}
        self.field: str | None = self.body.get("error", {}).get("field")

    def __str__(self) -> str:
        return self.message


def repeat_on_conflict(read_and_save: Callable[[], Saved]) -> Saved:
    """Compare-and-set: reads and saves again if someone else saved between the read and the save."""
    for pause in _CONFLICT_PAUSES:
        try:
            return read_and_save()
        except TickworkError as error:
            if error.code != "PRECONDITION_FAILED":
                raise
        time.sleep(random.uniform(0, pause))
    return read_and_save()


def with_changes(view: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """The definition to save for a partial edit. Fields that the edit sets are removed from `old_defaults`."""
    marks = [field for field in view.get("old_defaults", ()) if field not in changes]
    return {**view, **({"old_defaults": marks} if "old_defaults" in view else {}), **changes}


class Transport:
    def __init__(self, url: str, token: str, timeout: float, parse_float: Callable[[str], Any]) -> None:
        if not (token.isascii() and token.isprintable()):
            raise TickworkError("UNAUTHENTICATED", "the token holds a character that no token has; copy it again")
        self.url, basic = split_userinfo(url)
        self._timeout, self._parse_float = timeout, parse_float
        self.session = requests.Session()
        self.session.headers["Content-Type"] = "application/json"
        if authorization := f"Bearer {token}" if token else basic:
            # As `auth`, since requests would let ~/.netrc override a plain header.
            self.session.auth = lambda request: _authorized(request, authorization)

    def call(
        self,
        method: str,
        *path: str,
        body: Any = None,
        params: Mapping[str, Any] | None = None,
        headers: Mapping[str, str | None] | None = None,
        repeatable: bool = False,
        waits: float = 0,
    ) -> Any:
        """Retries a GET, or a `repeatable` (idempotent) call. `waits` is the seconds that a long poll may add."""
        url = "/".join([self.url, "v1", *(quote(part, safe=":") for part in path)])
        if any(not part.strip(".") for part in path):
            raise TickworkError("INVALID_REQUEST", "an id cannot be empty or only dots")
        data = as_json(body)
        query = {name: _as_param(value) for name, value in (params or {}).items() if value is not None}
        for pause in RETRY_PAUSES if repeatable or method == "GET" else ():
            try:
                return self._send(method, url, data, query, headers, waits)
            except TickworkError as error:
                is_transient = error.code == "UNREACHABLE" or error.status in (429, 502, 503, 504)
                # /v1/status answers 503 when ticks have stopped. Asking again would not change that.
                if not is_transient or "last_tick_at" in error.body:
                    raise
            time.sleep(pause)
        return self._send(method, url, data, query, headers, waits)

    def pages(self, key: str, *path: str, **params: Any) -> Iterator[Any]:
        while True:
            page = self.call("GET", *path, params=params)
            yield from page[key]
            if page["next_page_token"] is None:
                return
            params["page_token"] = page["next_page_token"]

    @cached_property
    def _send_options(self) -> Mapping[str, Any]:
        """Proxies and certificates. Cached, since reading them from the environment is a third of a call's CPU time."""
        return {**self.session.merge_environment_settings(self.url, {}, None, None, None), "allow_redirects": False}

    def _parse_int(self, text: str) -> Any:
        """An int would drop the sign of -0, and refuses thousands of digits."""
        return self._parse_float(text) if text == "-0" or len(text) > 4000 else int(text)

    def _send(self, method: str, url: str, data: str | None, query: Any, headers: Any, waits: float) -> Any:
        try:
            request = self.session.prepare_request(requests.Request(method, url, headers, data=data, params=query))
            response = self.session.send(request, timeout=self._timeout + waits, **self._send_options)
        except requests.RequestException as error:
            message = f"no answer from {self.url} ({type(error).__name__}); check TICKWORK_URL, and that it is running"
            raise TickworkError("UNREACHABLE", message) from error
        try:
            answer = simplejson.loads(response.content, parse_float=self._parse_float, parse_int=self._parse_int)
            if 200 <= response.status_code < 300 and isinstance(answer, dict):
                return answer
            code, message = answer["error"]["code"], answer["error"]["message"]
        except (ValueError, LookupError, TypeError):
            message = f"{self.url} answered HTTP {response.status_code}, and not as Tickwork does; check TICKWORK_URL"
            raise TickworkError("BAD_ANSWER", message, response.status_code) from None
        raise TickworkError(code, message, response.status_code, answer)


def _authorized(request: requests.PreparedRequest, authorization: str) -> requests.PreparedRequest:
    request.headers["Authorization"] = authorization
    return request


def as_json(value: Any) -> str | None:
    return None if value is None else simplejson.dumps(value, default=_as_text)


def _as_text(value: Any) -> str:
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, tzinfo) and (name := "UTC" if value is UTC else getattr(value, "key", None)):
        return str(name)
    raise TypeError(f"{type(value).__name__} cannot be sent as JSON")


def _as_param(value: Any) -> Any:
    return str(value).lower() if isinstance(value, bool) else _as_text(value) if isinstance(value, date) else value
