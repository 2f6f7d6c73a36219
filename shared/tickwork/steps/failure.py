"""An attempt that ends without an answer."""

import asyncio


class Failure(Exception):
    """The message is shown to users. Keep it short and leave out URLs, since a URL may hold a secret."""

    def __init__(self, message: str, *, retryable: bool = False, unsent: bool = False) -> None:
        super().__init__(message)
        self.retryable, self.unsent = retryable, unsent


class NeverSent(asyncio.CancelledError):
    """The attempt was cancelled before its request was sent."""
