from typing import Annotated

from fastapi import APIRouter, Query, Response

from tickwork import wire
from tickwork.model.history import HistoryEntry
from tickwork.resources.history import operations
from tickwork.resources.history.request import HistoryFilters
from tickwork.routing.answers import answer
from tickwork.routing.inputs import PageParams, TheEngine
from tickwork.routing.policy import Policy
from tickwork.timing import format_time

router = APIRouter(prefix="/v1/history", tags=["history"])


class HistoryParams(HistoryFilters, PageParams):
    pass


@router.get("", response_model=wire.HistoryPage)
@Policy("read", "operation")
async def list_history(engine: TheEngine, params: Annotated[HistoryParams, Query()]) -> Response:
    entries, token = await operations.list_history(engine, params, params.limit, params.page_token)
    return answer({"entries": [_view(entry) for entry in entries], "next_page_token": token})


@router.post("/{entry_id}/rollback", response_model=wire.RolledBack)
@Policy("write", "operation")
async def roll_back(engine: TheEngine, entry_id: str) -> Response:
    return answer(await operations.roll_back(engine, entry_id))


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
