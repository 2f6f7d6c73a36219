"""The Google token that a step asks for."""

import asyncio

from yarl import URL

from tickwork.model.config.settings import Settings
from tickwork.model.workflow import UrlStep
from tickwork.rules.security.audience import audience_of
from tickwork.steps.failure import Failure, NeverSent
from tickwork.steps.url import access_tokens, identity
from tickwork.timing import format_duration


async def bearer_token(step: UrlStep, url: URL, settings: Settings, deadline: float, allowed: int) -> str | None:
    """Waiting for the token counts against the attempt's timeout. Otherwise the attempt could outlast its lease."""
    tokens: identity.Tokens
    if step.oauth:
        assert settings.oauth_account, "checked as the request was built"
        tokens, key = access_tokens.access_tokens, settings.oauth_account
    elif step.oidc:
        tokens, key = identity.id_tokens, step.audience or audience_of(url)
    else:
        return None
    try:
        async with asyncio.timeout_at(deadline):
            return await tokens.get(key)
    except TimeoutError:
        message = f"No {tokens.WHAT}: none came within {format_duration(allowed)}"
        raise Failure(message, retryable=True, unsent=True) from None
    except asyncio.CancelledError:
        raise NeverSent from None
