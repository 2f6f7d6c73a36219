"""Every query that Tickwork can make. Each store derives its indexes from this list."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Query:
    """Records of one kind in the order of one field, optionally narrowed by one other field.

    The order field's values are printable ASCII and unique among the results, so the last one seen is a whole
    cursor. A record that lacks either field is left out.
    """

    kind: str
    order: str
    where: str | None = None
    contains: bool = False
    """The `where` field holds a list, and the value must be in it."""
    descending: bool = False
    sharded: bool = False
    """The index starts with the shard: Firestore takes only 500 writes a second at the rising end of an index."""


WORKFLOWS = Query("workflows", "id")
CALENDARS = Query("calendars", "id")

DUE_SCHEDULES = Query("schedules", "due", sharded=True)
SCHEDULES = Query("schedules", "id")
SCHEDULES_BY = {
    "workflow": Query("schedules", "id", "workflow"),
    "label": Query("schedules", "id", "label", contains=True),
    "last_status": Query("schedules", "id", "last_status"),
    "state": Query("schedules", "id", "state"),
    "notify": Query("schedules", "id", "notify"),
    "calendar": Query("schedules", "id", "calendar"),
}
STALE_SCHEDULES = Query("schedules", "id", "stale")
MISSED_SCHEDULES = Query("schedules", "id", "missed")
BLOCKED_SCHEDULES = Query("schedules", "id", "blocked")

DUE_EXECUTIONS = Query("executions", "due", sharded=True)
EXECUTIONS = Query("executions", "created", descending=True, sharded=True)
EXECUTIONS_BY = {
    "parent_id": Query("executions", "created", "parent_id", descending=True, sharded=True),
    "waiting": Query("executions", "created", "waiting", descending=True, sharded=True),
    "schedule_id": Query("executions", "created", "schedule_id", descending=True),
    "workflow": Query("executions", "created", "workflow", descending=True, sharded=True),
    "status": Query("executions", "created", "status", descending=True, sharded=True),
}
LIVE_OF_WORKFLOW = Query("executions", "created", "live_workflow", sharded=True)
SHARERS = Query("executions", "id", "shared")
LINE = Query("executions", "place", "line", sharded=True)
QUEUES = Query("executions", "queue_name")
TIMELINE = Query("executions", "occurred", "incarnation", descending=True)

ITEMS = Query("items", "id", "owner")
ALL_ITEMS = Query("items", "id")
ALL_CURSORS = Query("cursors", "id")
DUE_OBJECTS = Query("objects", "due", sharded=True)

HISTORY = Query("history", "at", descending=True, sharded=True)
HISTORY_BY = {
    "name": Query("history", "at", "name", descending=True),
    "actor": Query("history", "at", "actor", descending=True, sharded=True),
    "kind": Query("history", "at", "kind", descending=True, sharded=True),
}

QUERIES = (
    WORKFLOWS,
    CALENDARS,
    DUE_SCHEDULES,
    SCHEDULES,
    *SCHEDULES_BY.values(),
    STALE_SCHEDULES,
    MISSED_SCHEDULES,
    BLOCKED_SCHEDULES,
    DUE_EXECUTIONS,
    EXECUTIONS,
    *EXECUTIONS_BY.values(),
    LIVE_OF_WORKFLOW,
    TIMELINE,
    SHARERS,
    LINE,
    QUEUES,
    ITEMS,
    ALL_ITEMS,
    ALL_CURSORS,
    DUE_OBJECTS,
    HISTORY,
    *HISTORY_BY.values(),
)

KINDS = (
    "workflows",
    "schedules",
    "executions",
    "cursors",
    "items",
    "heartbeats",
    "objects",
    "replicas",
    "keys",
    "history",
    "calendars",
)
