"""Records that expire: of one change, and of a delivery that may be replayed. Instants are Unix milliseconds."""

from msgspec import Struct

from tickwork.model.text.jsontext import JsonText
from tickwork.wire import Action, HistoryKind

REPLAY_PREFIX = "~replay/"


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


class ReplayGuard(Struct, frozen=True):
    """Marks a webhook delivery's content as taken. It is stored with the history, and no query lists it."""

    id: str
    execution_id: str
    expires_at: int
