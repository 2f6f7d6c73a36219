"""A record of one change. Instants are Unix milliseconds."""

from msgspec import Struct

from tickwork.model.text.jsontext import JsonText
from tickwork.wire import Action, HistoryKind


class HistoryEntry(Struct, frozen=True, omit_defaults=True, kw_only=True):
    id: str
    at: int
    expires_at: int
    actor: str
    action: Action
    kind: HistoryKind
    name: str
    owner: str | None
    """A key sees this entry only if its prefixes cover this name."""
    before: JsonText | None = None
    after: JsonText | None = None
    note: str | None = None
