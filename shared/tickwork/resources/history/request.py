"""The filters of the history."""

from typing import Annotated

from pydantic import Field

from tickwork.model.requests.checks import Id, Time, in_any_case
from tickwork.model.requests.filters import Filter
from tickwork.routing.inputs import PageParams
from tickwork.wire import HistoryKind


class HistoryParams(PageParams):
    kind: Annotated[HistoryKind, in_any_case()] | None = None
    name: Filter | None = None
    actor: Id | None = None
    after: Time | None = Field(None, description="At or after this time.")
    before: Time | None = None
