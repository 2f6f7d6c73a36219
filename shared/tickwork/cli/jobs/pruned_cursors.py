"""Gives a job that comes back under `dev` the Cursor of its deleted schedule. Its workflow's stays in the store."""

from typing import Any

from tickwork.cli.apply.plan import Difference
from tickwork.client import Client


class PrunedCursors:
    def __init__(self) -> None:
        self._by_schedule: dict[str, Any] = {}

    def read_before_deleting(self, client: Client, changes: list[Difference]) -> None:
        for name in _schedules(changes, "delete"):
            self._by_schedule[name] = client.get_memory(schedule=name)["cursor"]

    def restore(self, client: Client, changes: list[Difference]) -> None:
        for name in _schedules(changes, "create"):
            cursor = self._by_schedule.pop(name, None)
            if cursor is not None and client.get_schedule(name)["memory_in_use"] == "schedule":
                client.set_memory(schedule=name, cursor=cursor)


def _schedules(changes: list[Difference], action: str) -> list[str]:
    return [each.name for each in changes if (each.kind, each.action) == ("schedule", action)]
