"""An attempt that ends without an answer."""

import asyncio


class Failure(Exception):
    """Its message is for users: a short plain phrase with no URL, since a URL may hold a secret."""

    def __init__(self, message: str, *, retryable: bool = False, unsent: bool = False) -> None:
        super().__init__(message)
        self.retryable, self.unsent = retryable, unsent


class NeverSent(asyncio.CancelledError):
    """The attempt was cancelled before its request left, so the target knows nothing of it."""
