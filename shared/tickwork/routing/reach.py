"""To a key, what lies outside its prefixes does not exist."""

from typing import Literal

from tickwork.engine.context import Engine
from tickwork.records.changes.lookups import is_execution_id, not_found
from tickwork.records.changes.owners import even_if_unreadable, owner_of_run
from tickwork.records.transact import transact
from tickwork.records.txn import Txn

Kind = Literal["workflow", "queue", "calendar", "schedule", "execution"]


async def check_reach(engine: Engine, kind: Kind, name: str) -> None:
    def owner_of_execution(txn: Txn) -> str | None:
        run = even_if_unreadable(txn, name) if is_execution_id(name) else None
        return owner_of_run(txn, run) if run else None

    if engine.caller.prefixes:
        owner = await transact(engine, owner_of_execution) if kind == "execution" else name
        if not engine.caller.reaches(owner):
            raise not_found(kind, name)
