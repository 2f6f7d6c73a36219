"""The body that creates or rotates a webhook."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from tickwork.model.requests.checks import Checked
from tickwork.model.requests.schedule import Overlap


def _issued_secret(value: Any) -> str:
    """Comes before pydantic's own checks, whose findings quote the value."""
    if not isinstance(value, str):
        raise ValueError("expected text; put it in quotes")
    secret = value.removeprefix("\ufeff").strip()
    if not 16 <= len(secret.removeprefix("whsec_")) <= 256:
        raise ValueError('expected 16 to 256 characters, not counting "whsec_"; to have one made, leave it out')
    if not secret.isascii() or not secret.isprintable() or "\\" in secret:
        raise ValueError("expected one line of printable ASCII, with no backslash")
    return secret


class HookRequest(Checked):
    secret: Annotated[str, BeforeValidator(_issued_secret)] | None = Field(
        None, repr=False, description="One that the sender issued. By default Tickwork makes one."
    )
    overlap: Overlap | None = Field(None, description="buffer_all for a new webhook. A rotation keeps the old one.")
    in_url: bool | None = None
    rotate: bool = False
