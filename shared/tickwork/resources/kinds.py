"""The kinds of definition that users save by name, and how one refers to another.

The CLI imports this module, so it must not import the engine or FastAPI.
"""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

from tickwork.model.calendar import Calendar
from tickwork.model.queue import ID_PREFIX, Queue
from tickwork.model.requests.checks import Checked
from tickwork.model.requests.schedule import ScheduleRequest
from tickwork.model.schedule import Schedule
from tickwork.model.workflow import Workflow
from tickwork.resources.calendars.request import CalendarRequest
from tickwork.resources.queues.request import QueueRequest
from tickwork.resources.workflows.request import WorkflowRequest
from tickwork.wire import HistoryKind


class Kind(NamedTuple):
    name: HistoryKind
    stored_type: type[Any]
    request: type[Checked]
    refers_to: tuple[str, ...] = ()
    """The kinds that its fields can name. A definition cannot be deleted while another names it."""
    id_prefix: str = ""
    """The id of its record is this prefix and its name."""
    id_field: str = "name"
    """What requests and answers call its name."""

    @property
    def plural(self) -> str:
        """The name of its folder, its path in the API, and its section in a file."""
        return f"{self.name}s"


CALENDAR = Kind("calendar", Calendar, CalendarRequest)
QUEUE = Kind("queue", Queue, QueueRequest, ("workflow",), id_prefix=ID_PREFIX)
WORKFLOW = Kind("workflow", Workflow, WorkflowRequest, ("workflow", "queue"))
SCHEDULE = Kind("schedule", Schedule, ScheduleRequest, ("workflow", "calendar"), id_field="schedule_id")
KINDS: dict[str, Kind] = {kind.name: kind for kind in (CALENDAR, QUEUE, WORKFLOW, SCHEDULE)}

NAMING_FIELDS = {
    "workflow": "workflow",
    "queue": "queue",
    "notify": "workflow",
    "calendar": "calendar",
    "call": "workflow",
}
"""Each field of a definition or a step that names another definition, with the kind that it names."""


class Reference(NamedTuple):
    kind: str
    name: str
    field: str
    """Where the name is written, such as `steps[1].queue`."""

    @property
    def must_exist(self) -> bool:
        """A called workflow may be saved later, or two workflows that call each other could never be created."""
        return self.field.rpartition(".")[2] != "call"


def references(definition: Any, *, at_top: bool = False) -> Iterator[Reference]:
    """The definitions that a request, a stored specification or a view names.

    `at_top` is for a workflow that was written with the fields of its only step at the top level.
    """
    get: Callable[[str], Any] = (
        definition.get if isinstance(definition, Mapping) else lambda field: getattr(definition, field, None)
    )
    for field, kind in NAMING_FIELDS.items():
        if name := get(field):
            yield Reference(kind, name, field)
    for index, step in enumerate(get("steps") or ()):
        for each in references(step):
            yield each if at_top else each._replace(field=f"steps[{index}].{each.field}")
