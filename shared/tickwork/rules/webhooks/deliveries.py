"""Authenticates a webhook delivery, derives its deduplication key, and builds its run's payload."""

import base64
import hashlib
import hmac
import re
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from typing import Any, NamedTuple

from standardwebhooks import Webhook, WebhookVerificationError

from tickwork.model.errors import Refusal
from tickwork.model.schedule import Hook
from tickwork.model.text.jsontext import JsonText, check_depth, loads
from tickwork.rules.security.proof import matches_a_secret
from tickwork.rules.webhooks.bodies import charset_of, form_fields, media_of, multipart_fields, text_of
from tickwork.rules.webhooks.masking import without_secret

UNPROVEN = (
    "expected the webhook's secret as a bearer token, or as the key of a GitHub signature or of a Standard Webhooks "
    "signature that is at most 5 minutes old"
)
_CREDENTIALS = re.compile(r"auth|cookie|token|secret|signature|hmac|password|credential|assertion|api-?key|access-?key")


class Delivery(NamedTuple):
    headers: Mapping[str, str]
    """Names in lower case."""
    body: bytes
    """As it was sent, which is what a signature covers."""
    bearer: str
    url_token: str

    def header(self, name: str) -> str:
        return self.headers.get(name, "")


def redelivery_key(delivery: Delivery, hook: Hook) -> str | None:
    """Authenticate the delivery, and return its deduplication key. A signed delivery's key uses only signed parts."""
    headers = delivery.headers
    message_id = f"id {headers['webhook-id']}" if headers.get("webhook-id") else None
    if signature := headers.get("x-hub-signature-256"):
        expected = hmac.new(hook.secret.encode(), delivery.body, hashlib.sha256).hexdigest()
        if matches_a_secret(signature.lower(), [f"sha256={expected}"]):
            return f"body {hashlib.sha256(delivery.body).hexdigest()}"
    # A + that is pasted into an address arrives as a space.
    in_url = [hook.secret, hook.secret.replace("+", " ")] if hook.in_url else []
    if matches_a_secret(delivery.bearer, [hook.secret]) or matches_a_secret(delivery.url_token, in_url):
        return f"key {headers['idempotency-key']}" if headers.get("idempotency-key") else message_id
    for key in _standard_keys(hook):
        with suppress(WebhookVerificationError, ValueError):
            Webhook(key).verify(delivery.body, dict(headers), json_parse=False)
            return message_id
    raise Refusal("UNAUTHENTICATED", UNPROVEN)


def _standard_keys(hook: Hook) -> list[str | bytes]:
    """The keys to try. Standard Webhooks decodes a secret as base64, but some senders sign with the literal text."""
    # The library's decoder skips other characters, which could leave a key short enough to guess.
    is_base64 = re.fullmatch(r"(whsec_)?[A-Za-z0-9+/]+={0,2}", hook.secret)
    return [*([hook.secret] if is_base64 else []), *([hook.secret.encode()] if hook.issued else [])]


def is_credential(header_name: str) -> bool:
    return bool(_CREDENTIALS.search(header_name))


def without_secrets(value: Any, hook: Hook) -> Any:
    value = without_secret(value, hook.secret)
    return without_secret(value, hook.old.secret) if hook.old else value


def payload_of(delivery: Delivery, content: bytes, hook: Hook, tidy: Callable[[Any], Any] | None = None) -> JsonText:
    """`content` is the delivery's body with any compression undone."""
    headers = {
        name: value
        for name, value in delivery.headers.items()
        if not is_credential(name) and without_secrets(value, hook) == value
    }
    # Mask the bytes too: they may be stored undecoded, or decoded with a wrong charset that only disguises the secret.
    content = without_secrets(content, hook)
    try:
        body = _body_of(content, delivery.headers.get("content-type", ""))
    except ValueError:
        return JsonText.of({"headers": headers, "body": None, "body_base64": base64.b64encode(content).decode()})
    body = tidy(body) if tidy else body
    try:
        check_depth(body)
    except ValueError as error:
        raise Refusal("INVALID_REQUEST", f"the body cannot be stored: {error}") from None
    return JsonText.of({"headers": headers, "body": without_secrets(body, hook)})


def _body_of(content: bytes, content_type: str) -> Any:
    """Raises ValueError if it is not text."""
    media = media_of(content_type)
    kind, charset = media.get_content_type(), charset_of(media)
    if kind == "multipart/form-data":
        with suppress(ValueError):
            return _by_name(multipart_fields(content, media))
    text = text_of(content, charset)
    # `curl -d` labels every body as a form, and some senders label JSON as plain text.
    if "json" in kind or text.lstrip().startswith(("{", "[")):
        with suppress(ValueError):
            return loads(text)
    if kind == "application/x-www-form-urlencoded" and "=" in text:
        with suppress(ValueError):
            return _by_name(form_fields(content, charset))
    return text


def _by_name(fields: Iterable[tuple[str, str]]) -> dict[str, str | list[str]]:
    named: dict[str, list[str]] = {}
    for name, value in fields:
        named.setdefault(name, []).append(value)
    return {name: values[0] if len(values) == 1 else values for name, values in named.items()}
