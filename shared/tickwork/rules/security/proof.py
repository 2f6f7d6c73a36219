"""Compares what a caller sent with a secret."""

import hmac
from collections.abc import Collection


def matches_a_secret(given: str, secrets: Collection[str]) -> bool:
    """A constant-time comparison, so that timing does not reveal how much of a secret was guessed."""
    return any(hmac.compare_digest(given.encode(errors="replace"), secret.encode()) for secret in secrets)
