"""Page tokens: a position in a list, encoded for API callers."""

import base64
import hmac
from typing import Any

from tickwork.engine.context import Engine
from tickwork.model.errors import Refusal


def token_for(engine: Engine, position: str | None) -> str | None:
    if position is None:
        return None
    if engine.caller.prefixes:
        return str(_seal(engine).encrypt(f"1{position}".encode()).decode().rstrip("="))
    return base64.urlsafe_b64encode(f"1{position}".encode()).decode().rstrip("=")


def position_in(engine: Engine, token: str | None) -> str | None:
    if not token:
        return None
    padded = token + "=" * (-len(token) % 4)
    try:
        raw = _unsealed(engine, padded) if engine.caller.prefixes else base64.urlsafe_b64decode(padded)
        text = raw.decode("ascii")
    except ValueError:
        text = ""
    if not text.startswith("1") or not text.isprintable() or len(text) > 1300:
        message = "this is not a next_page_token from this list; start again without it"
        raise Refusal("INVALID_REQUEST", message, "page_token")
    return text[1:]


def _seal(engine: Engine) -> Any:
    """The cipher for a team's tokens. A token holds the id of the last record read, which may be another team's."""
    from cryptography.fernet import Fernet

    return Fernet(base64.urlsafe_b64encode(hmac.digest(engine.settings.api_token[0].encode(), b"pages", "sha256")))


def _unsealed(engine: Engine, token: str) -> bytes:
    from cryptography.fernet import InvalidToken

    try:
        return bytes(_seal(engine).decrypt(token))
    except InvalidToken:
        return b""
