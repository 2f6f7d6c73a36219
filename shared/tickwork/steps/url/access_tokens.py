"""Google access tokens for `oauth` steps, by impersonating an account that is not the process's own."""

import threading
import time
from collections.abc import Callable
from datetime import UTC
from typing import Any

from tickwork.steps.url.identity import RENEW_SECONDS, Token, Tokens

SCOPES = ["https://www.googleapis.com/auth/cloud-platform"]


def own_credentials() -> Any:
    """Blocking, including the import."""
    import google.auth

    return google.auth.default(scopes=SCOPES)[0]


class AccessTokens(Tokens):
    """Access tokens, cached by account. Tests pass `transport` to replace google-auth's HTTP transport."""

    WHAT = "access token"
    REASONS = Tokens.REASONS | {
        "RefreshError": "Google did not issue one; turn on iamcredentials.googleapis.com, and give the account that "
        "runs steps roles/iam.serviceAccountTokenCreator on TICKWORK_OAUTH_ACCOUNT"
    }

    def __init__(
        self, source: Callable[[], Any], clock: Callable[[], float] = time.time, transport: Any = None
    ) -> None:
        super().__init__(clock)
        self._source, self._transport = source, transport
        self._own: Any = None
        self._refreshing = threading.Lock()

    def _issue(self, key: str) -> Token:
        from google.auth.impersonated_credentials import Credentials
        from google.auth.transport.requests import Request

        request = self._transport or Request()
        with self._refreshing:
            self._own = own = self._own or self._source()
            # On Google Cloud the credentials learn their account's name only as they are refreshed.
            if not own.valid:
                own.refresh(request)
        if (getattr(own, "service_account_email", None) or "").lower() == key:
            reason = "TICKWORK_OAUTH_ACCOUNT is the account that runs steps, which can reach the store; name another"
            raise self.failure(reason, retryable=False)
        impersonated: Any = Credentials(own, key, SCOPES)  # type: ignore[no-untyped-call]
        impersonated.refresh(request)
        return Token(impersonated.token, impersonated.expiry.replace(tzinfo=UTC).timestamp() - RENEW_SECONDS)


access_tokens = AccessTokens(own_credentials)
"""The process-wide cache. Refer to it as `access_tokens.access_tokens`, so that a test can replace it."""
