"""The page, and signing in to it."""

from typing import Any

from starlette.requests import Request
from starlette.responses import Response

from tickwork import wire
from tickwork.engine.context import Engine
from tickwork.model.errors import Refusal
from tickwork.model.requests.checks import Checked, Word, parse
from tickwork.routing.answers import answer
from tickwork.routing.auth import (
    LIFETIME,
    access_view,
    authenticate,
    cookie_name,
    refuse_other_sites,
    session_for,
    sign_in_with,
    why_session_ended,
)
from tickwork.routing.inputs import Body
from tickwork.routing.policy import Router
from tickwork.timing import SECOND
from tickwork.web.page_files import page_file

router = Router(tags=["page"])


class SignInRequest(Checked):
    token: Word


# Links may have tracking parameters.
@router.on("GET /", "anyone", "operation", None, during_restore=True, takes_anything=True)
async def get_page(request: Request) -> Response:
    """Serves the web page."""
    return await page_file(request)


@router.on("GET /v1/session", "anyone", "operation", wire.Session, during_restore=True)
async def get_session(engine: Engine, request: Request) -> Response:
    """Says who is signed in."""
    access: dict[str, Any] = {"access": None}
    try:
        access = {**access_view(await authenticate(request)), "public_url": engine.settings.public_url}
    except Refusal as refusal:
        # A store that is down ends no sign-in.
        if refusal.code not in ("UNAUTHENTICATED", "FORBIDDEN"):
            raise
        if refusal.code == "UNAUTHENTICATED" and (ended := await why_session_ended(request)):
            access["ended"] = ended
    return answer({**access, "needs_token": engine.settings.auth == "token"})


@router.on("POST /v1/session", "anyone", "operation", wire.Session, SignInRequest, during_restore=True)
async def sign_in(engine: Engine, request: Request, body: Body) -> Response:
    """Signs a browser in."""
    refuse_other_sites(engine.settings, request)
    caller, secret = await sign_in_with(request, parse(SignInRequest, body).token)
    response = answer({**access_view(caller), "needs_token": True, "public_url": engine.settings.public_url})
    # Behind a proxy the request itself is plain HTTP, and only Origin shows that the browser uses HTTPS.
    secure = request.headers.get("origin", engine.settings.public_url or "").startswith("https:")
    response.set_cookie(
        cookie_name(request),
        session_for(caller, secret),
        LIFETIME // SECOND,
        secure=secure,
        httponly=True,
        samesite="strict",
    )
    return response


@router.on("DELETE /v1/session", "anyone", "operation", wire.Session, during_restore=True)
async def sign_out(engine: Engine, request: Request) -> Response:
    """Signs a browser out."""
    refuse_other_sites(engine.settings, request)
    response = answer({"access": None, "needs_token": True})
    response.delete_cookie(cookie_name(request))
    return response
