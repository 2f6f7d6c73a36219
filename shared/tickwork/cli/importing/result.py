"""The options that a source takes, and the jobs and notes that it returns."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, NamedTuple

from tickwork.cli.common.errors import UserError

MOST_ENTRIES = 5000

Form = dict[str, Any]
"""A definition, as it is written in a file for `apply`."""


class Options(NamedTuple):
    base_url: str | None = None
    timezone: str | None = None
    name: str | None = None
    paused: bool = False
    user_column: bool | None = None
    file: Path | None = None
    """Absolute. None for standard input."""

    @property
    def file_stem(self) -> str:
        return self.file.stem if self.file else ""


class LeftOut(Exception):
    """Why one job cannot be imported. The message is printed, so it must quote no credential."""


class Note(NamedTuple):
    place: str
    """Such as "line 7" or "crons[2]". Empty for the whole file."""
    kind: Literal["left out", "changed", "note"]
    reason: str


@dataclass
class Job:
    """A workflow of one step, and its schedules, which get their `workflow` once it has a name."""

    place: str
    title: str
    """Any text that names the job. It must hold no credential."""
    workflow: Form = field(default_factory=dict)
    schedules: list[Form] = field(default_factory=list)
    changes: list[str] = field(default_factory=list)
    """How it differs from the source. Printed only if the job is kept."""
    secrets: dict[str, str] = field(default_factory=dict)
    """The names of the secrets that it uses, each with where the user finds its value."""
    qualifier: str = ""
    """Words that are added to its name if another job has the same title. They must hold no credential."""
    detail: str = ""
    """Text that distinguishes jobs with the same title and times. It must hold no credential."""

    def set_on_schedules(self, **fields: Any) -> None:
        self.schedules = [each | fields for each in self.schedules]


@dataclass
class Found:
    jobs: list[Job] = field(default_factory=list)
    calendars: dict[str, Form] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    def leave_out(self, place: str, reason: str) -> None:
        self.notes.append(Note(place, "left out", reason))

    def change(self, place: str, reason: str) -> None:
        self.notes.append(Note(place, "changed", reason))

    def note(self, place: str, reason: str) -> None:
        self.notes.append(Note(place, "note", reason))


def check_count(count: int, what: str, most: int = MOST_ENTRIES) -> None:
    if count > most:
        raise UserError(f"it is over the limit of {most:,} {what}; import it in parts")
