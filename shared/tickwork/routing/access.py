"""Enforces the role and the reach that a route's policy declares."""

import logging

from starlette.requests import Request

from tickwork.engine.context import Engine
from tickwork.engine.logs import Event
from tickwork.model.errors import Refusal
from tickwork.model.keys import Caller
from tickwork.records.changes.lookups import is_execution_id, not_found
from tickwork.records.changes.owners import even_if_unreadable, owner_of_run
from tickwork.records.marks import check_marks
from tickwork.records.transact import transact
from tickwork.records.txn import Txn
from tickwork.routing.policy import Policy, policy_of
from tickwork.rules.security.reach import check_may_create


async def authorize(engine: Engine, request: Request) -> None:
    """Runs ahead of every route, before its body or parameters are read."""
    policy = policy_of(request)
    if request.state.caller is None and policy.role != "anyone":
        raise Refusal("FORBIDDEN", "this route needs a caller who has signed in or sent a token")
    _check_role(engine.caller, policy)
    # During a restore, a change to a record that has not arrived yet would get a misleading "not found".
    if not policy.during_restore and (request.method == "GET" or policy.role != "read"):
        await check_marks(engine, to_write=request.method != "GET")
    name = next(iter(request.path_params.values()), "")
    if policy.reach == "new":
        check_may_create(engine.caller, name)
    elif engine.caller.prefixes and policy.reach not in ("all", "tick", "operation"):
        await _check_reach(engine, policy.reach, name)


def _check_role(caller: Caller, policy: Policy) -> None:
    if policy.role != "anyone" and not caller.has_role(policy.role):
        message = f'"{caller.name}" has the role {caller.role}, and this needs {policy.role}'
        raise Refusal("FORBIDDEN", f"{message}; use a key that has it, or TICKWORK_API_TOKEN")
    if policy.reach == "all" and caller.prefixes:
        raise Refusal("FORBIDDEN", "this covers every team, so it needs a key with no prefixes")
    if policy.reach == "tick" and not caller.is_the_tick:
        raise Refusal("FORBIDDEN", "only TICKWORK_API_TOKEN may tick")


async def _check_reach(engine: Engine, kind: str, name: str) -> None:
    """To a key, what lies outside its prefixes does not exist."""

    def owner_of_execution(txn: Txn) -> str | None:
        run = even_if_unreadable(txn, name) if is_execution_id(name) else None
        return owner_of_run(txn, run) if run else None

    owner = await transact(engine, owner_of_execution) if kind == "execution" else name
    if not engine.caller.reaches(owner):
        raise not_found(kind, name)


def log_refusal(request: Request, refusal: Refusal) -> None:
    """With the route's pattern, since a real path or query may hold a secret."""
    caller, route = getattr(request.state, "caller", None), getattr(request.scope.get("route"), "path", None)
    fields = {"actor": caller and caller.name, "method": request.method, "route": route, "code": refusal.code}
    message = f"refused    {fields['actor'] or 'a stranger'}: {refusal.cause or refusal}"
    Event("refused", message, fields | {"address": request.client and request.client.host}, logging.WARNING).log()
