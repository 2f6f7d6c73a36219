"""How each sender proves that it has the secret. Each check takes a delivery, a key and the time."""

import base64
import hmac
import re
from contextlib import suppress

from tickwork.rules.security.proof import matches_a_secret
from tickwork.rules.webhooks.deliveries import Delivery

TOLERANCE_SECONDS = 300
"""How far a signed timestamp may be from now. Stripe, Slack and Standard Webhooks all recommend five minutes."""
_TIMESTAMPED = re.compile(rb'v0:[0-9]{10}:|((?:(?!%22)[^"\s]){1,256}\.)?[0-9]{10}\.')
"""How the text that Slack, Standard Webhooks or Stripe signs begins."""


def text_keys(secret: str, _issued: bool) -> list[bytes]:
    return [secret.encode()]


def standard_keys(secret: str, issued: bool) -> list[bytes]:
    """Standard Webhooks decodes a secret as base64, but some senders sign with the literal text."""
    keys = []
    # The decoder skips other characters, which could leave a key short enough to guess.
    if encoded := re.fullmatch(r"(?:whsec_)?([A-Za-z0-9+/]+)={0,2}", secret):
        with suppress(ValueError):
            keys.append(base64.b64decode(encoded[1] + "=="))
    return [*keys, secret.encode()] if issued else keys


def stripe(delivery: Delivery, key: bytes, now: int) -> bool:
    parts = [part.strip().partition("=") for part in delivery.header("stripe-signature").split(",")]
    timestamp = next((value for name, _, value in parts if name == "t"), "")
    if not _is_recent(timestamp, now):
        return False
    expected = _mac(key, f"{timestamp}.", delivery).hex()
    return any(name == "v1" and matches_a_secret(value, [expected]) for name, _, value in parts)


def slack(delivery: Delivery, key: bytes, now: int) -> bool:
    timestamp = delivery.header("x-slack-request-timestamp")
    return _is_recent(timestamp, now) and matches_a_secret(
        delivery.header("x-slack-signature"), [f"v0={_mac(key, f'v0:{timestamp}:', delivery).hex()}"]
    )


def standard(delivery: Delivery, key: bytes, now: int) -> bool:
    """The library's own check reads the machine's clock, and not the engine's."""
    message_id, timestamp = delivery.header("webhook-id"), delivery.header("webhook-timestamp").partition(".")[0]
    if not message_id or not _is_recent(timestamp, now):
        return False
    if '"' in message_id or "%22" in message_id:
        return False  # The id may be the start of a JSON body that was signed whole, with a timestamp planted in it.
    expected = f"v1,{base64.b64encode(_mac(key, f'{message_id}.{timestamp}.', delivery)).decode()}"
    return any(matches_a_secret(each, [expected]) for each in delivery.header("webhook-signature").split())


def gitlab(delivery: Delivery, key: bytes, now: int) -> bool:
    return "x-gitlab-event" in delivery.headers and standard(delivery, key, now)


def github(delivery: Delivery, key: bytes, _now: int) -> bool:
    signature = delivery.header("x-hub-signature-256").lower()
    return _may_sign_body(signature, delivery) and matches_a_secret(
        signature, [f"sha256={_mac(key, '', delivery).hex()}"]
    )


def shopify(delivery: Delivery, key: bytes, _now: int) -> bool:
    signature = delivery.header("x-shopify-hmac-sha256")
    return _may_sign_body(signature, delivery) and matches_a_secret(
        signature, [base64.b64encode(_mac(key, "", delivery)).decode()]
    )


def gitlab_token(delivery: Delivery, key: bytes, _now: int) -> bool:
    return matches_a_secret(delivery.header("x-gitlab-token"), [key.decode()])


def bearer(delivery: Delivery, key: bytes, _now: int) -> bool:
    return matches_a_secret(delivery.bearer, [key.decode()])


def url_token(delivery: Delivery, key: bytes, _now: int) -> bool:
    # A + that is pasted into an address arrives as a space.
    return matches_a_secret(delivery.url_token, [key.decode(), key.decode().replace("+", " ")])


def _may_sign_body(signature: str, delivery: Delivery) -> bool:
    """All schemes share the key. Without this, an expired Stripe signature would pass as GitHub's, of `t.body`."""
    return bool(signature) and not _TIMESTAMPED.match(delivery.body)


def _mac(key: bytes, prefix: str, delivery: Delivery) -> bytes:
    return hmac.digest(key, prefix.encode(errors="replace") + delivery.body, "sha256")


def _is_recent(timestamp: str, now: int) -> bool:
    return bool(re.fullmatch("[0-9]{1,12}", timestamp)) and abs(int(timestamp) - now // 1000) <= TOLERANCE_SECONDS
