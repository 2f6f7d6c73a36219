"""`tickwork status` and `tickwork doctor`."""

from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Literal, NamedTuple

import typer

from tickwork import wire
from tickwork.cli.common.errors import Exit
from tickwork.cli.common.options import Json, connect, read_status
from tickwork.cli.common.output import details, fail, progress, report, table
from tickwork.client import Client, TickworkError
from tickwork.model.errors import STATUS_OF_CODE
from tickwork.timing import MINUTE, SECOND, format_duration, parse_time

CHECKS = ("reach", "token", "store", "tick", "overdue", "clock", "defaults")
OVERDUE_AFTER = 3 * MINUTE
"""The shortest default `missed_after`. Once work has waited longer, frequent schedules are skipping their times."""

_USE_API_URL = "Set TICKWORK_URL to the address of the api function or of `tickwork serve`, without /v1."
_FIX_PLATFORM = (
    "The platform checks callers before Tickwork sees them. Make the API public (it checks its own token), "
    "or set TICKWORK_URL to a proxy that signs you in. The tick and run functions are meant to be private."
)
_FIX_STORE = (
    "Read the API's logs, and check TICKWORK_STORE. On PostgreSQL, check that it is up and has connections to spare. "
    "On Firestore, check that the database exists, that its indexes have finished building, "
    "and that the service account has roles/datastore.user."
)
_FIX_WRITES = (
    "On SQLite, free room on its disk. On PostgreSQL, check its disk, and that it is not a read-only standby. "
    "On Firestore, check quotas and the service account's roles."
)
_FIX_CLOCK = "Set the machine's clock, and keep it set with NTP. Schedules then go on by themselves."
_FIX_TICK = (
    "Check that the Cloud Scheduler job or the PingSource exists, is not paused and may call the tick, and that the "
    "tick has the API's TICKWORK_STORE. `tickwork serve --no-tick` needs POST /v1/tick each minute."
)
_FIX_OVERDUE = (
    "Read the logs of tick and run. With Cloud Tasks, check that the queue is not paused and that "
    "TICKWORK_TASKS_ACCOUNT may call both. If they are only busy, allow them more instances."
)
_FIX_DEFAULTS = (
    "These work as they did before the upgrade. Save each again: without the field to get the new default, which "
    "CHANGELOG.md describes, or with the field to keep its value. `tickwork apply` shows the difference first."
)


class Finding(NamedTuple):
    check: str
    result: Literal["ok", "warning", "failed", "skipped"]
    detail: str
    mend: str | None = None


def status(as_json: Json = False) -> None:
    client = connect()
    found = read_status(client)
    fields = {
        "server": client.url,
        "you are": _who(found["caller"]),
        "grants": ", ".join(found["caller"]["grants"]),
        "access": found["access"],
        "now": found["now"],
        "last tick": found["last_tick_at"] or "never",
        "oldest overdue": found["oldest_overdue_at"] or "none",
    }
    report(found, as_json, *details(fields))
    if "error" in found:
        fail(Exit.UNAVAILABLE, found["error"]["message"])


def _who(caller: wire.Caller) -> str:
    reach = f", for names that start with {' or '.join(caller['prefixes'])}" if caller["prefixes"] else ""
    return f"{caller['name']} (role {caller['role']}{reach})"


def doctor(as_json: Json = False) -> None:
    client = connect()
    with progress(f"Checking {client.url}"):
        found = {finding.check: finding for finding in _findings(client)}
    # A check is missing when an earlier failure made it impossible.
    findings = [found.get(check, Finding(check, "skipped", "not checked")) for check in CHECKS]
    findings += [each for check, each in found.items() if check not in CHECKS]  # Those of optional settings.
    failed = [each for each in findings if each.result == "failed"]
    lines = table((each.result, each.check, each.detail) for each in findings)
    for each in findings:
        if each.mend:
            lines += "", *f"{each.check}: {each.mend}".splitlines()
    report({"url": client.url, "ok": not failed, "checks": [each._asdict() for each in findings]}, as_json, *lines)
    if failed:
        raise typer.Exit(int(Exit.REFUSED if failed[0].check == "token" else Exit.UNAVAILABLE))


def _findings(client: Client) -> Iterator[Finding]:
    try:
        client.health()
    except TickworkError as error:
        yield _unreached(client.url, error)
        return
    reached = Finding("reach", "ok", f"Tickwork answers at {client.url}")
    try:
        status = read_status(client)
    except TickworkError as error:
        if not _is_tickworks(error) or (error.code != "UNAUTHENTICATED" and (error.status or 0) < 500):
            yield _unreached(client.url, error)
        elif error.code == "UNAUTHENTICATED":
            mend = "Set TICKWORK_API_TOKEN to a key, or to one of the server's API tokens or read tokens."
            yield from (reached, Finding("token", "failed", f"Tickwork says: {error.message}", mend))
        else:
            yield from (reached, Finding("token", "ok", "accepted"))
            yield Finding("store", "failed", error.message, _FIX_STORE)
        return
    if not status.keys() >= {"access", "now", "last_tick_at", "oldest_overdue_at", "caller"}:
        yield Finding("reach", "failed", f"{client.url} answers, but not as Tickwork does", _USE_API_URL)
        return
    yield reached
    yield Finding("token", "ok", _may(status))
    problems = status.get("problems", {})
    yield _finding("store", problems.get("writes"), "the API can use it", _FIX_WRITES)
    yield _finding("clock", problems.get("clock"), "nothing shows it to be wrong", _FIX_CLOCK)
    yield _tick(status)
    yield _overdue(status)
    with suppress(TickworkError):  # The check then shows as skipped.
        yield _old_defaults(client)
        if notify := status.get("notify"):
            yield _default_notify(client, notify)


def _default_notify(client: Client, name: str) -> Finding:
    is_usable = any(each["name"] == name and "error" not in each for each in client.list_workflows())
    problem = None if is_usable else f'TICKWORK_NOTIFY names "{name}", which is missing or damaged, so alerts are lost'
    return _finding("notify", problem, f'alerts go to "{name}" by default', "Save that workflow, or name another.")


def _old_defaults(client: Client) -> Finding:
    named = chain(
        ((f"workflow {each['name']}", each["old_defaults"]) for each in client.list_workflows()),
        ((f"calendar {each['name']}", each["old_defaults"]) for each in client.list_calendars()),
        ((f"schedule {each['schedule_id']}", each["old_defaults"]) for each in client.list_schedules()),
    )
    if not (found := [f"{name} ({', '.join(fields)})" for name, fields in named if fields]):
        return Finding("defaults", "ok", "no definition relies on an old default")
    detail = f"definitions that rely on an old default: {len(found):,}"
    return Finding("defaults", "warning", detail, "\n  ".join([_FIX_DEFAULTS, *found]))


def _may(status: wire.ServiceStatus) -> str:
    may = "may read and write" if status["access"] == "write" else "may only read"
    caller = status["caller"]
    return f"{_who(caller)} {'may read and operate' if caller['role'] == 'operate' else may}"


def _finding(check: str, problem: str | None, fine: str, mend: str) -> Finding:
    return Finding(check, "failed", problem, mend) if problem else Finding(check, "ok", fine)


def _is_tickworks(error: TickworkError) -> bool:
    """Google's errors have the shape of ours, with a number for the code."""
    return isinstance(error.code, str) and error.code in STATUS_OF_CODE


def _unreached(url: str, error: TickworkError) -> Finding:
    if error.status is None:
        detail = f"no answer from {url}"
        mend = "Check TICKWORK_URL, with its http:// or https://, and that the server is running."
    elif _is_tickworks(error):
        # The API's health needs no token, so this is most likely the tick or the run function.
        detail, mend = f"Tickwork answers at {url}, but not as its API: {error.message}", _USE_API_URL
    else:
        detail = f"HTTP {error.status} from {url} is the platform's or another server's, not Tickwork's"
        if error.status in (401, 403):
            mend = _FIX_PLATFORM
        elif error.status == 429 or error.status >= 500:
            mend = "The API is overloaded or did not start. Read its logs, which name a bad setting."
        elif error.status == 404:
            mend = f"{_USE_API_URL} Check that it is deployed, and that its ingress admits you."
        else:
            mend = f"{_USE_API_URL} Redirects are not followed."
    return Finding("reach", "failed", detail, mend)


def _tick(status: wire.ServiceStatus) -> Finding:
    if (last := status["last_tick_at"]) is None:
        return Finding("tick", "failed", "none has ever come", f"After a first deployment, wait a minute. {_FIX_TICK}")
    detail = f"the last came {format_duration(_age(status, last))} ago"
    stopped = "ticks" in status.get("problems", {})
    return _finding("tick", detail if stopped else None, detail, _FIX_TICK)


def _overdue(status: wire.ServiceStatus) -> Finding:
    if (oldest := status["oldest_overdue_at"]) is None:
        return Finding("overdue", "ok", "nothing waits")
    detail = f"the oldest work has waited {format_duration(age := _age(status, oldest))}"
    mend = _FIX_OVERDUE if _tick(status).result == "ok" else "Mend the tick first."
    return _finding("overdue", detail if age > OVERDUE_AFTER else None, detail, mend)


def _age(status: wire.ServiceStatus, time: str) -> int:
    """By the server's clock, in whole seconds."""
    return max(parse_time(status["now"]) - parse_time(time), 0) // SECOND * SECOND
