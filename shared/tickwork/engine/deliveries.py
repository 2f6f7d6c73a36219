"""Whether a webhook's delivery proves the secret, which delivery it repeats, and what its run is told."""

import hashlib
import hmac
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, NamedTuple
from urllib.parse import parse_qs

from standardwebhooks import Webhook, WebhookVerificationError

from tickwork.model.errors import Refusal
from tickwork.model.jsontext import JsonText, check_depth, loads
from tickwork.model.schedule import Hook
from tickwork.rules.proof import matches_a_secret

UNPROVEN = (
    "expected the webhook's secret as a bearer token, or as the key of a GitHub signature or of a Standard Webhooks "
    "signature that is at most 5 minutes old"
)
_CREDENTIALS = re.compile(r"auth|cookie|token|secret|signature|password|credential|assertion|api-?key|access-?key")


class Delivery(NamedTuple):
    headers: Mapping[str, str]
    """Names in lower case."""
    body: bytes
    bearer: str
    url_token: str


def redelivery_key(delivery: Delivery, hook: Hook) -> str | None:
    """Raises unless the secret is proven. A signed delivery's key is of signed parts, so a replay starts nothing."""
    headers = delivery.headers
    message_id = f"id {headers['webhook-id']}" if headers.get("webhook-id") else None
    if signature := headers.get("x-hub-signature-256"):
        expected = hmac.new(hook.secret.encode(), delivery.body, hashlib.sha256).hexdigest()
        if matches_a_secret(signature.lower(), [f"sha256={expected}"]):
            return f"body {hashlib.sha256(delivery.body).hexdigest()}"
    if matches_a_secret(delivery.bearer, [hook.secret]) or (
        hook.in_url and matches_a_secret(delivery.url_token, [hook.secret])
    ):
        return f"key {headers['idempotency-key']}" if headers.get("idempotency-key") else message_id
    with suppress(WebhookVerificationError, ValueError):
        Webhook(hook.secret).verify(delivery.body, dict(headers), json_parse=False)
        return message_id
    raise Refusal("UNAUTHENTICATED", UNPROVEN)


def payload_of(delivery: Delivery, hook: Hook) -> JsonText:
    headers = {
        name: value
        for name, value in delivery.headers.items()
        if not _CREDENTIALS.search(name) and hook.secret not in value
    }
    # Some senders repeat the address that they were given, token and all.
    text = delivery.body.decode("utf-8-sig", errors="replace").replace(hook.secret, "***")
    body = _body_of(text, delivery.headers.get("content-type", "").lower())
    try:
        check_depth(body)
    except ValueError as error:
        raise Refusal("INVALID_REQUEST", f"the body cannot be stored: {error}") from None
    return JsonText.of({"headers": headers, "body": body})


def _body_of(text: str, content_type: str) -> Any:
    # `curl -d` calls everything a form, and some senders call JSON plain text.
    if "json" in content_type or text.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return loads(text)
    if content_type.startswith("application/x-www-form-urlencoded") and "=" in text:
        fields = parse_qs(text, keep_blank_values=True)
        return {name: values[0] if len(values) == 1 else values for name, values in fields.items()}
    return text
