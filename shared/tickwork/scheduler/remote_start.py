"""The tick's starts as calls of `POST /v1/executions`, when `TICKWORK_START_URL` is set."""

from collections.abc import Sequence
from typing import Any

import aiohttp
import msgspec
from yarl import URL

from tickwork.common.userinfo import split_userinfo
from tickwork.engine.context import Engine
from tickwork.model import limits
from tickwork.model.errors import STATUS_OF_CODE, Refusal
from tickwork.rules.security.audience import audience_of
from tickwork.scheduler.start import Start
from tickwork.steps.failure import Failure
from tickwork.steps.url import identity
from tickwork.store.batching import batched

TIMEOUT_SECONDS = 20
"""Shorter than a claim's lifetime, and long enough for a cold start of the api function."""
_ENCODER = msgspec.json.Encoder(enc_hook=lambda text: msgspec.Raw(text.encoded_json))


class StartFailed(Exception):
    """The call as a whole failed, so any of its starts may or may not exist."""


async def start_remotely(engine: Engine, starts: Sequence[Start]) -> list[bool | Exception]:
    url, basic = split_userinfo(f"{engine.settings.start_url}/v1/executions")
    headers = {"Content-Type": "application/json", limits.TICK_HEADER: "true"}
    if tokens := engine.settings.api_token:
        headers["Authorization"] = f"Bearer {tokens[0]}"
    elif basic:
        headers["Authorization"] = basic
    if engine.settings.start_oidc:
        try:
            # The platform reads this header in place of Authorization, which it leaves to the API.
            headers["X-Serverless-Authorization"] = f"Bearer {await identity.id_tokens.get(audience_of(URL(url)))}"
        except Failure as failure:
            return [StartFailed(f"TICKWORK_START_OIDC: {failure}")] * len(starts)
    bodies = (_ENCODER.encode(start.request()) for start in starts)
    answers: list[bool | Exception] = []
    async with aiohttp.ClientSession(headers=headers, timeout=aiohttp.ClientTimeout(TIMEOUT_SECONDS)) as session:
        try:
            for batch in batched(bodies, limits.BATCH_STARTS, limits.BATCH_BYTES - limits.KIB, len):
                answers += await _post(session, url, batch)
        except StartFailed as failure:
            answers += [failure] * (len(starts) - len(answers))
    return answers


async def _post(session: aiohttp.ClientSession, url: str, batch: list[bytes]) -> list[bool | Exception]:
    body = b'{"executions":[%s]}' % b",".join(batch)
    try:
        async with session.post(url, data=body, allow_redirects=False) as response:
            # Even a 401 or 404 is retried: it means a misconfigured deployment, and the starts work once that is fixed.
            if response.status != 200:
                raise StartFailed(f"TICKWORK_START_URL answered HTTP {response.status}")
            results = (await response.json())["results"]
            return [_answer(result) for result, _ in zip(results, batch, strict=True)]
    except TimeoutError:
        raise StartFailed(f"TICKWORK_START_URL gave no answer within {TIMEOUT_SECONDS}s") from None
    except aiohttp.ClientConnectionError:
        raise StartFailed("TICKWORK_START_URL cannot be reached") from None
    except (aiohttp.ClientError, ValueError, LookupError, TypeError, AttributeError):
        raise StartFailed("TICKWORK_START_URL did not answer as Tickwork's API does") from None


def _answer(result: dict[str, Any]) -> bool | Exception:
    if (error := result.get("error")) is None:
        return bool(result["created"])
    return Refusal(error["code"] if error["code"] in STATUS_OF_CODE else "INTERNAL", str(error["message"])[:500])
