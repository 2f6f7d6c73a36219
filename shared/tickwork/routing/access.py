"""Who may call each route. A route that is not listed here is refused to everyone."""

import logging
from typing import Literal, NamedTuple

from fastapi import Request

from tickwork.engine.logs import Event
from tickwork.model.errors import Refusal
from tickwork.model.keys import Caller
from tickwork.records.marks import check_marks
from tickwork.routing.inputs import TheEngine
from tickwork.routing.reach import Kind, check_reach
from tickwork.rules.security.access import check_may_create
from tickwork.wire import Role


class Rule(NamedTuple):
    role: Role
    reach: Kind | Literal["new", "all", "tick", "inside"]
    """A kind: the path names one, and the caller must reach it. `new`: the path names what may be created. `all`: no
    key with prefixes. `tick`: no key. `inside`: the path names nothing, so the operation goes by `engine.caller`."""


_OPEN_CHANGES = ("deliver_webhook", "finish_step")
OPEN = ("get_health", "get_page", "get_session", "sign_in", "sign_out", *_OPEN_CHANGES)
"""These tell nothing, or check a secret of their own."""

_ROUTES = {
    Rule("read", "inside"): (
        *("list_workflows", "list_queues", "list_calendars", "list_schedules", "list_executions", "list_history"),
        *("get_attention", "get_status", "preview_timing", "convert_yaml"),
    ),
    Rule("read", "all"): ("get_metrics",),
    Rule("read", "workflow"): ("get_workflow", "get_workflow_memory", "list_workflow_items"),
    Rule("read", "calendar"): ("get_calendar", "get_closed_days"),
    Rule("write", "calendar"): ("delete_calendar",),
    Rule("read", "queue"): ("get_queue", "list_queue_runs"),
    Rule("read", "schedule"): ("get_schedule", "get_timeline", "get_why", "get_schedule_memory", "list_schedule_items"),
    Rule("read", "execution"): ("get_execution", "wait_for_execution"),
    Rule("operate", "inside"): (
        *("start_executions", "retry_executions", "cancel_executions", "pause_schedules", "resume_schedules"),
    ),
    Rule("operate", "queue"): ("pause_queue", "resume_queue"),
    Rule("operate", "schedule"): ("pause_schedule", "resume_schedule", "trigger_schedule", "backfill_schedule"),
    Rule("operate", "execution"): ("cancel_execution", "review_execution", "retry_execution"),
    Rule("write", "inside"): ("create_schedule", "roll_back"),
    Rule("write", "new"): ("put_workflow", "put_queue", "put_calendar", "put_schedule"),
    Rule("write", "workflow"): (
        *("delete_workflow", "set_workflow_memory", "clear_workflow_memory", "forget_workflow_item"),
    ),
    Rule("write", "queue"): ("delete_queue",),
    Rule("write", "schedule"): (
        *("patch_schedule", "delete_schedule", "create_hook", "delete_hook"),
        *("set_schedule_memory", "clear_schedule_memory", "forget_schedule_item"),
    ),
    Rule("admin", "all"): ("create_key", "list_keys", "revoke_key"),
    Rule("admin", "tick"): ("tick",),
}
RULES = {name: rule for rule, names in _ROUTES.items() for name in names}


async def authorize(engine: TheEngine, request: Request) -> None:
    """Runs ahead of every route, before its body or parameters are read.

    Amid a restore, a change whose record has not arrived would write nothing, and get an answer that sounds final. So
    changes are refused here already. The tick is spared that read: one that finds no work comes again.
    """
    route, caller = request.scope["route"].name, request.state.caller
    if route in _OPEN_CHANGES:
        await check_marks(engine)
    if route in OPEN:
        return
    if caller is None or (rule := RULES.get(route)) is None:
        raise Refusal("FORBIDDEN", "no rule says who may call this route, so nobody may")
    check_rule(caller, rule)
    if request.method != "GET" and rule.role != "read" and rule.reach != "tick":
        await check_marks(engine)
    elif request.method == "GET" and route not in ("get_status", "get_metrics"):  # Those two report an outage.
        await check_marks(engine, to_write=False)
    name = next(iter(request.path_params.values()), "")
    if rule.reach == "new":
        check_may_create(caller, name)
    elif rule.reach != "all" and rule.reach != "tick" and rule.reach != "inside":
        await check_reach(engine, rule.reach, name)


def check_rule(caller: Caller, rule: Rule) -> None:
    if not caller.has_role(rule.role):
        message = f'"{caller.name}" has the role {caller.role}, and this needs {rule.role}'
        raise Refusal("FORBIDDEN", f"{message}; use a key that has it, or TICKWORK_API_TOKEN")
    if rule.reach == "all" and caller.prefixes:
        raise Refusal("FORBIDDEN", "this covers every team, so it needs a key with no prefixes")
    if rule.reach == "tick" and not caller.is_the_tick:
        raise Refusal("FORBIDDEN", "only TICKWORK_API_TOKEN may tick")


def log_refusal(request: Request, refusal: Refusal) -> None:
    """With the route's pattern, since a real path or query may hold a secret."""
    caller, route = getattr(request.state, "caller", None), getattr(request.scope.get("route"), "path", None)
    fields = {"actor": caller and caller.name, "method": request.method, "route": route, "code": refusal.code}
    message = f"refused    {fields['actor'] or 'a stranger'}: {refusal}"
    Event("refused", message, fields | {"address": request.client and request.client.host}, logging.WARNING).log()
