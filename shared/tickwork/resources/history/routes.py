from starlette.responses import Response

from tickwork import wire
from tickwork.engine.context import Engine
from tickwork.model.history import HistoryEntry
from tickwork.resources.history import operations
from tickwork.resources.history.request import HistoryParams
from tickwork.routing.answers import answer
from tickwork.routing.inputs import SaveParams
from tickwork.routing.policy import Router
from tickwork.rules.preconditions import Precondition
from tickwork.timing import format_time

router = Router(prefix="/v1/history", tags=["history"])


@router.on("GET", "read", "operation", wire.HistoryPage)
async def list_history(engine: Engine, params: HistoryParams) -> Response:
    """Lists who changed what.

    Newest first. Only admins see the entries about keys. `actor` is a key's name, `api-token`, `anonymous` under
    `TICKWORK_AUTH=none`, or `tickwork` for a pause by failures. `before` and `after` are the definition with its
    defaults filled in. A save made by a rollback has the `reason` `rollback`.
    """
    entries, token = await operations.list_history(engine, params)
    return answer({"entries": [_view(entry) for entry in entries], "next_page_token": token})


@router.on("POST /{entry_id}/rollback", "write", "operation", wire.RolledBack)
async def roll_back(engine: Engine, entry_id: str, precondition: Precondition, params: SaveParams) -> Response:
    """Undoes an edit or a delete.

    Any other entry gets 409. A dry run returns `before_etag`, which you can send as `If-Match`.
    """
    return answer(await operations.roll_back(engine, entry_id, precondition, dry_run=params.dry_run))


def _view(entry: HistoryEntry) -> wire.HistoryEntry:
    # Only a rollback puts a note on a save.
    restored = entry.note.removeprefix(operations.ROLLBACK_OF) if entry.note and entry.after else None
    return {
        "entry_id": entry.id,
        "at": format_time(entry.at),
        "actor": entry.actor,
        "action": entry.action,
        "kind": entry.kind,
        "name": entry.name,
        "before": entry.before,
        "after": entry.after,
        "note": entry.note,
        "reason": "rollback" if restored else None,
        "params": {"entry_id": restored} if restored else {},
    }
