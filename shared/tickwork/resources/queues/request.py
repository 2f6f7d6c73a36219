"""A queue as its owner writes it."""

from typing import Annotated

import msgspec
from pydantic import AfterValidator, Field

from tickwork import wire
from tickwork.model.queue import QueueSpec, parse_rate
from tickwork.model.requests.checks import Checked, Description, Duration, Id, Word, lasting
from tickwork.model.text.jsontext import shown
from tickwork.timing import DAY, SECOND


def _rate(text: str) -> str:
    tidy = "".join(text.lower().split())
    try:
        most, period = parse_rate(tidy)
    except ValueError:
        most = period = 0
    if not most or not SECOND <= period <= DAY:
        advice = "such as 5/s, 100/m, 1000/h or 20/10s; the span may be from 1s to 1d"
        raise ValueError(f"got {shown(text)}; expected a whole number above 0 for a span of time, {advice}")
    return tidy


class QueueRequest(Checked):
    CODE = "INVALID_QUEUE"
    IGNORED = wire.Queue.__required_keys__ - set(QueueSpec.__struct_fields__)

    description: Description | None = None
    concurrency: int | None = Field(None, ge=1, le=1000)
    rate: Annotated[Word, AfterValidator(_rate)] | None = Field(None, examples=["5/s"])
    max_wait: Annotated[Duration, lasting("1s", "366d")] = "7d"
    trip_after: int | None = Field(None, ge=1, le=10**6)
    probe_every: Annotated[Duration, lasting("1s", "1d")] = "30s"
    notify: Id | None = None

    @property
    def spec(self) -> QueueSpec:
        return msgspec.convert(self, QueueSpec, from_attributes=True)
