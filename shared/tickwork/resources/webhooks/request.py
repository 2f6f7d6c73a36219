"""The bodies that create, rotate or change a webhook."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from tickwork.model.limits import KIB
from tickwork.model.requests.checks import Checked, Word, lasting
from tickwork.model.requests.schedule import Overlap
from tickwork.model.text.jsontext import JsonText, shown
from tickwork.resources.workflows.expect import storable_values
from tickwork.rules.webhooks.deliveries import is_credential

_ONLY_BYTES = 8 * KIB
"""The filter is stored in the schedule, which every fire reads and writes."""
_EXAMPLE = '{"body": {"type": "invoice.paid"}}'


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


def _only(only: dict[str, Any]) -> Any:
    """Refuses a filter that no delivery could match, since every delivery would then be ignored."""
    only = storable_values(only)
    if (size := JsonText.of(only).size) > _ONLY_BYTES:
        raise ValueError(f"got {size:,} bytes; expected at most {_ONLY_BYTES:,}")
    if unknown := sorted(only.keys() - {"headers", "body"}):
        raise ValueError(f'got {shown(unknown[0])}; expected "headers" or "body", as in {_EXAMPLE}')
    if _has_empty_list(only):
        raise ValueError("an empty list matches nothing; list the values to keep")
    if "headers" not in only:
        return only
    if not isinstance(only["headers"], dict):
        raise ValueError('expected "headers" to be an object of names and values')
    for name, wanted in only["headers"].items():
        if is_credential(name.lower()):
            raise ValueError(f"the header {shown(name)} looks like a credential, so it is never in a payload")
        if not all(isinstance(each, str) for each in (wanted if isinstance(wanted, list) else [wanted])):
            raise ValueError(f"the header {shown(name)} is always text; put its value in quotes")
    return only | {"headers": {name.lower(): wanted for name, wanted in only["headers"].items()}}


def _has_empty_list(value: Any) -> bool:
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return value == [] or any(map(_has_empty_list, inner))


class HookSettings(Checked):
    """A setting that is left out keeps its value."""

    overlap: Overlap | None = Field(None, description="buffer_all for a new webhook.")
    in_url: bool | None = None
    only: Annotated[dict[str, Any], AfterValidator(_only)] | None = Field(
        None, description="What a payload must match to start a run. A list means any of its values. {} keeps all."
    )


class HookPatch(HookSettings):
    @model_validator(mode="before")
    @classmethod
    def _null_removes_the_filter(cls, data: Any) -> Any:
        return data | {"only": {}} if isinstance(data, dict) and data.get("only", {}) is None else data


class HookRequest(HookSettings):
    secret: Annotated[str, BeforeValidator(_issued_secret)] | None = Field(
        None, repr=False, description="One that the sender issued. By default Tickwork makes one."
    )
    rotate: bool = False
    overlap_for: Annotated[Word, lasting("0s", "30d")] | None = Field(
        None, description="With rotate: how long the old secret stays valid.", examples=["24h"]
    )

    @model_validator(mode="after")
    def _overlaps_only_a_rotation(self) -> Self:
        if self.overlap_for and not self.rotate:
            raise ValueError('"overlap_for" keeps the old secret valid after a rotation; send {"rotate": true} too')
        return self
