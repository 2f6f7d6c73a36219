"""The kinds of definition that users save by name.

The CLI imports this module, so it must not import the engine or Starlette.
"""

from typing import Any, NamedTuple

from tickwork.model.queue import ID_PREFIX, Queue
from tickwork.model.requests.checks import Checked
from tickwork.model.requests.schedule import ScheduleRequest
from tickwork.model.schedules.calendar import Calendar
from tickwork.model.schedules.schedule import Schedule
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
SCHEDULE = Kind("schedule", Schedule, ScheduleRequest, ("workflow", "calendar", "schedule"), id_field="schedule_id")
KINDS: dict[str, Kind] = {kind.name: kind for kind in (CALENDAR, QUEUE, WORKFLOW, SCHEDULE)}
