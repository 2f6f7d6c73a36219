"""Google ID tokens, for `oidc` steps and for the tick's calls of a private API."""

import asyncio
import base64
import json
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from typing import ClassVar, NamedTuple

from tickwork.steps.failure import Failure
from tickwork.steps.threads import in_daemon_thread

RENEW_SECONDS = 180
"""A token is renewed when less than this time is left."""
FETCH_SECONDS = 10
"""Short, because a remote start waits for the token while its claim is expiring."""


class Token(NamedTuple):
    text: str
    renew_at: float


def from_google(audience: str) -> str:
    """Blocking, including the imports."""
    from google.auth.transport.requests import Request
    from google.oauth2.id_token import fetch_id_token

    return str(fetch_id_token(Request(), audience))  # type: ignore[no-untyped-call]


class Tokens(ABC):
    """A token cache in which concurrent callers share one fetch. Works on any event loop, and starts threads lazily."""

    WHAT: ClassVar[str]
    # By name, so that google-auth need not be imported to tell them apart.
    REASONS: ClassVar[dict[str, str]] = {
        "DefaultCredentialsError": (
            "no service account was found; use Google Cloud, or set GOOGLE_APPLICATION_CREDENTIALS"
        ),
        "RefreshError": "Google did not issue one; check the service account",
        "TransportError": "Google could not be reached",
    }

    def __init__(self, clock: Callable[[], float]) -> None:
        self._clock = clock
        self._fetches: dict[str, Future[Token]] = {}
        self._lock = threading.Lock()

    @abstractmethod
    def _issue(self, key: str) -> Token:
        """May block."""

    async def get(self, key: str) -> str:
        """Raises `Failure` if no token can be fetched."""
        with self._lock:
            fetch = self._fetches.get(key)
            if fetch is None or self._needs_renewal(fetch):
                self._fetches = {name: each for name, each in self._fetches.items() if not self._needs_renewal(each)}
                fetch = self._fetches[key] = in_daemon_thread("token", lambda: self._issue(key))
        try:
            async with asyncio.timeout(FETCH_SECONDS) as wait:
                return (fetch.result() if fetch.done() else await asyncio.wrap_future(fetch)).text
        except Failure:
            raise
        except Exception as error:
            # Report only the error's type: its message may quote the audience, which may come from a secret.
            kind = type(error).__name__
            reason = self.REASONS.get(kind, f"fetching it failed ({kind})")
            raise self.failure(f"none came within {FETCH_SECONDS}s" if wait.expired() else reason) from None

    def failure(self, reason: str, *, retryable: bool = True) -> Failure:
        return Failure(f"No {self.WHAT}: {reason}", retryable=retryable, unsent=True)

    def _needs_renewal(self, fetch: Future[Token]) -> bool:
        return fetch.done() and (fetch.exception() is not None or fetch.result().renew_at <= self._clock())


class IdTokens(Tokens):
    """ID tokens, cached by audience."""

    WHAT = "ID token"

    def __init__(self, source: Callable[[str], str], clock: Callable[[], float] = time.time) -> None:
        super().__init__(clock)
        self._source = source

    def _issue(self, key: str) -> Token:
        text = self._source(key).strip()
        claims = json.loads(base64.urlsafe_b64decode(text.split(".")[1] + "=="))
        return Token(text, claims["exp"] - RENEW_SECONDS)


id_tokens = IdTokens(from_google)
"""The process-wide cache. Refer to it as `identity.id_tokens`, so that a test can replace it."""
