"""Who is calling. `access.py` says what they may do."""

import hashlib
import hmac
import re
from collections.abc import Callable
from typing import Any, Literal
from urllib.parse import urlsplit

from msgspec.structs import asdict
from starlette.requests import Request

from tickwork.engine.context import wall_clock
from tickwork.model.config.settings import Settings
from tickwork.model.errors import Refusal
from tickwork.model.keys import ANONYMOUS, API_TOKEN, BUILT_IN, READ_TOKEN, TOKEN_PREFIX, ApiKey, Caller, digest_of
from tickwork.rules.security.proof import matches_a_secret
from tickwork.timing import DAY

COOKIE = "tickwork_session"
LIFETIME = 7 * DAY
_LOOPBACK_HOSTS = ("localhost", "127.0.0.1", "[::1]")


def bearer_of(request: Request) -> str:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""


def _built_in(settings: Settings) -> dict[Caller, tuple[str, ...]]:
    return {API_TOKEN: settings.api_token, READ_TOKEN: settings.read_token}


def _unknown(token: str) -> Refusal:
    cause = "this token is not known" if token else "no token came"
    return Refusal("UNAUTHENTICATED", f'{cause}; send "Authorization: Bearer <a key, or TICKWORK_API_TOKEN>"')


def built_in_caller(settings: Settings, request: Request) -> Caller:
    """For the tick and run functions, which no key may call."""
    if settings.auth == "none":
        refuse_other_sites(settings, request)
        return ANONYMOUS
    token = bearer_of(request)
    if caller := next((each for each, tokens in _built_in(settings).items() if matches_a_secret(token, tokens)), None):
        return caller
    raise _unknown(token)


async def authenticate(request: Request) -> Caller:
    settings, token = request.app.state.engine.settings, bearer_of(request)
    if settings.auth == "none":
        return built_in_caller(settings, request)
    if not token and is_from_page(request) and (cookie := request.cookies.get(cookie_name(request))):
        refuse_other_sites(settings, request)
        if caller := await _caller_of(request, cookie):
            return caller
    return (await sign_in_with(request, token))[0]


async def sign_in_with(request: Request, token: str) -> tuple[Caller, str]:
    """Whose token it is, and what signs that caller's sessions."""
    engine = request.app.state.engine
    for caller, tokens in _built_in(engine.settings).items():
        if matches_a_secret(token, tokens):
            return caller, token
    if token.startswith(TOKEN_PREFIX) and engine.settings.api_token:
        digest = digest_of(token)
        if key := await _find_key(request, lambda key: key.digest == digest):
            return key.caller, _session_secret(key, engine.settings.api_token[0])
    raise _unknown(token)


async def _find_key(request: Request, is_it: Callable[[ApiKey], bool]) -> ApiKey | None:
    engine = request.app.state.engine
    key: ApiKey | None = await request.app.state.keys.find(engine, is_it)
    if key and key.expires_at is not None and key.expires_at <= engine.now():
        raise Refusal("UNAUTHENTICATED", f'the key "{key.caller.name}" has expired; ask an admin for another')
    return key


def _session_secret(key: ApiKey, api_token: str) -> str:
    """Includes the API token, since a dump holds the key's digest, and its reader could otherwise forge a session."""
    return f"{api_token} {key.digest}"


def is_from_page(request: Request) -> bool:
    """Another site's page cannot set this header without a preflight, and none is ever granted."""
    return "tickwork-page" in request.headers


def cookie_name(request: Request) -> str:
    """Browsers send a host's cookies to all its ports, so two servers there would overwrite each other's session."""
    port = re.search(r":([0-9]{1,5})$", request.headers.get("host", ""))
    return f"{COOKIE}_{port[1]}" if port else COOKIE


async def _caller_of(request: Request, cookie: str) -> Caller | None:
    settings = request.app.state.engine.settings
    session, _, key_name = cookie.partition("~")
    if not key_name:
        return next((each for each, tokens in _built_in(settings).items() if _is_session_of(session, tokens)), None)

    def signed_it(key: ApiKey) -> bool:
        secrets = (_session_secret(key, token) for token in settings.api_token)
        return key.caller.name == key_name and _is_session_of(session, tuple(secrets))

    return key.caller if (key := await _find_key(request, signed_it)) else None


async def why_session_ended(request: Request) -> Literal["key_expired", "session_expired", "revoked"] | None:
    """None without a cookie, or with one that works. Only a cookie that a key signed learns of the key's expiry."""
    if not is_from_page(request) or not (cookie := request.cookies.get(cookie_name(request))):
        return None
    expires_at = cookie.partition(".")[0]
    if re.fullmatch("[0-9]{1,19}", expires_at) and int(expires_at) <= wall_clock():
        return "session_expired"
    try:
        return None if await _caller_of(request, cookie) else "revoked"
    except Refusal as refusal:
        if refusal.code != "UNAUTHENTICATED":
            raise
        return "key_expired"


def refuse_other_sites(settings: Settings, request: Request) -> None:
    """Guards against cross-site requests: with a cookie, or with no auth at all, any site could call as the user."""
    # The browser sets this header, and no page can forge it. Unlike a comparison with Host, it works behind a proxy
    # that rewrites Host. Browsers send it only over HTTPS and to localhost.
    if request.headers.get("sec-fetch-site") == "same-origin":
        return
    origin = request.headers.get("origin")
    own = (request.headers.get("host", "").lower(), urlsplit(settings.public_url or "").netloc.lower())
    if origin is not None and (origin.lower().partition("://")[2] or None) not in own:
        raise Refusal(
            "FORBIDDEN",
            "this request comes from another site's page; use Tickwork's own, or a token. "
            "If this is Tickwork's page behind a proxy, set TICKWORK_PUBLIC_URL to its address",
        )


def refuse_foreign_host(request: Request) -> None:
    """Guards against DNS rebinding: a site can point its name at loopback, but that name still shows in `Host`."""
    host = request.headers.get("host", "").lower()
    if host not in _LOOPBACK_HOSTS and host.rpartition(":")[0] not in _LOOPBACK_HOSTS:
        raise Refusal("FORBIDDEN", "this server has no token, so it answers only as localhost or 127.0.0.1")


def session_for(caller: Caller, secret: str) -> str:
    """The page's cookie. It is signed with the secret, so it does not reveal it, and ends when that changes."""
    return _signed(secret, str(wall_clock() + LIFETIME)) + ("" if caller in BUILT_IN else f"~{caller.name}")


def access_view(caller: Caller) -> dict[str, Any]:
    return {"access": "write" if caller.has_role("write") else "read", "caller": asdict(caller)}


def _is_session_of(session: str, tokens: tuple[str, ...]) -> bool:
    expires_at = session.partition(".")[0]
    genuine = [_signed(token, expires_at) for token in tokens]
    return matches_a_secret(session, genuine) and int(expires_at) > wall_clock()


def _signed(token: str, expires_at: str) -> str:
    signature = hmac.new(token.encode(), f"session {expires_at}".encode(), hashlib.sha256)
    return f"{expires_at}.{signature.hexdigest()}"
