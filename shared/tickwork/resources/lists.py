"""Pages of schedules, workflows and executions. Each comes with the token for the next page."""

import asyncio
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeGuard, TypeVar

from tickwork.engine.context import Engine
from tickwork.model.execution import Execution
from tickwork.model.requests.filters import ExecutionFilters, ScheduleFilters
from tickwork.model.schedule import Schedule
from tickwork.records.changes.owners import within_reach
from tickwork.records.encoding import KIND_OF, Unreadable, decode, instant_of, sortable
from tickwork.records.faults import salvaged
from tickwork.records.paging import Scan, first, list_merged_page, within_prefixes
from tickwork.resources.runs.retries import retries_of
from tickwork.rules.incidents import has_note, matches
from tickwork.store.port import Key, Record
from tickwork.store.queries import EXECUTIONS, EXECUTIONS_BY, SCHEDULES, SCHEDULES_BY, Query
from tickwork.timing import format_time, parse_time

View = TypeVar("View")


async def list_schedules(
    engine: Engine, filters: ScheduleFilters, limit: int, token: str | None
) -> tuple[list[Schedule | Unreadable], str | None]:
    state = filters.state or (filters.pause_note and "paused")
    indexed = {"workflow": filters.workflow, "label": filters.label[:1], "last_status": filters.last_status}
    scans = _scans(SCHEDULES, SCHEDULES_BY, indexed | {"state": state})
    # "~" sorts after every character of an id, and before the calendars' sweeps.
    scans = [scan._replace(start=filters.prefix, stop=min(f"{filters.prefix or ''}~", "~")) for scan in scans]

    def if_wanted(record: Record) -> Any:
        if not _has(record, workflow=filters.workflow, last_status=filters.last_status, state=filters.state):
            return None
        schedule = decode(record)
        is_noted = not filters.pause_note or (isinstance(schedule, Schedule) and has_note(schedule, filters.pause_note))
        return schedule if is_noted and _is_labelled(record, filters.label) else None

    async def views(records: list[Record]) -> Iterable[Any]:
        return map(if_wanted, records)

    return await list_merged_page(engine, within_prefixes(engine, scans), limit, token, views)


async def list_executions(
    engine: Engine,
    filters: ExecutionFilters,
    limit: int,
    token: str | None,
    view: Callable[[Execution, str | None], View],
) -> tuple[list[View], str | None]:
    """`view` is given each execution, and the id of its retry if it has one."""
    if (statuses := filters.statuses) == []:
        return [], None
    wanted = {"parent_id": filters.parent_id, "waiting": filters.wait_kind, "schedule_id": filters.schedule_id}
    by_workflow, by_status = {"workflow": filters.workflow}, {"status": statuses}
    # Most runs complete, so any other status narrows a scan more than a workflow does.
    wanted_too = by_workflow | by_status if "COMPLETED" in (statuses or ()) else by_status | by_workflow
    start, stop = (time and sortable(parse_time(time)) for time in (filters.created_after, filters.created_before))
    # Never scan by another team's name: the number of pages would show whether that name is in use.
    indexed = {
        field: value
        for field, value in (wanted | wanted_too).items()
        if field in ("waiting", "status") or engine.caller.reaches(getattr(filters, field))
    }
    scans = [scan._replace(start=start, stop=stop) for scan in _scans(EXECUTIONS, EXECUTIONS_BY, indexed)]

    async def views(records: list[Record]) -> Iterable[View | None]:
        runs = [execution_in(record) for record in records if _has(record, **wanted, **wanted_too)]
        runs = await within_reach(engine, [run for run in runs if matches(run, filters)])
        runs = await _with_labels(engine, runs, filters.label)
        retries = await retries_of(engine, runs)
        kept = {run.id: run for run in runs if not (filters.unresolved and run.id in retries)}
        return (view(run, retries.get(run.id)) if (run := kept.get(each.key.id)) else None for each in records)

    return await list_merged_page(engine, scans, limit, token, views)


def execution_in(record: Record) -> Execution:
    return value if isinstance(value := decode(record), Execution) else salvaged(record)


async def _with_labels(engine: Engine, runs: list[Execution], labels: Sequence[str]) -> list[Execution]:
    if not labels:
        return runs
    keys = list({Key(KIND_OF[Schedule], run.schedule_id) for run in runs if run.schedule_id})
    found = (decode(each) for each in (await engine.store.read(keys) if keys else ()) if _is_labelled(each, labels))
    incarnations = {each.incarnation for each in found if isinstance(each, Schedule)}
    return [run for run in runs if run.incarnation in incarnations]


async def last_runs(engine: Engine, workflows: Sequence[str]) -> list[dict[str, str] | None]:
    newest = await asyncio.gather(*(first(engine, Scan(EXECUTIONS_BY["workflow"], name)) for name in workflows))
    reached = {run.id for run in await within_reach(engine, [salvaged(record) for record in newest if record])}
    return [_last_run(record) if record and record.key.id in reached else None for record in newest]


def _last_run(record: Record) -> dict[str, str]:
    created_at = format_time(instant_of(record.fields["created"]))
    return {"execution_id": record.key.id, "status": str(record.fields["status"]), "created_at": created_at}


def _scans(all_of: Query, by: Mapping[str, Query], wanted: Mapping[str, Any]) -> list[Scan]:
    """The store applies the first filter that is given, with a scan for each of its values. The caller checks all."""
    for name, value in wanted.items():
        if value:
            return [Scan(by[name], each) for each in ([value] if isinstance(value, str) else sorted(set(value)))]
    return [Scan(all_of)]


def _has(record: Record, **wanted: str | Sequence[str] | None) -> bool:
    return all(
        record.fields.get(name) in ([value] if isinstance(value, str) else value)
        for name, value in wanted.items()
        if value
    )


def _is_labelled(record: Record | None, labels: Sequence[str]) -> TypeGuard[Record]:
    return record is not None and all(each in record.fields.get("label", ()) for each in labels)
