"""The page's cookie. It is signed with the token that it stands for, so it holds no token and ends when that does."""

import hashlib
import hmac

from tickwork.engine.context import wall_clock
from tickwork.rules.proof import matches_a_secret
from tickwork.timing import DAY

COOKIE = "tickwork_session"
LIFETIME = 7 * DAY


def session_for(token: str) -> str:
    return _signed(token, str(wall_clock() + LIFETIME))


def stands_for_one_of(session: str, tokens: tuple[str, ...]) -> bool:
    expires_at = session.partition(".")[0]
    return (
        matches_a_secret(session, [_signed(token, expires_at) for token in tokens]) and int(expires_at) > wall_clock()
    )


def _signed(token: str, expires_at: str) -> str:
    signature = hmac.new(token.encode(), f"session {expires_at}".encode(), hashlib.sha256)
    return f"{expires_at}.{signature.hexdigest()}"
