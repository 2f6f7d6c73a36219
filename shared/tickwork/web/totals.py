"""Adds up the counters and histograms of several processes."""

from collections.abc import Iterable
from operator import add

from tickwork.telemetry.metrics import Metric, Point, Readings


def added(parts: Iterable[Readings]) -> Readings:
    # Keyed by name: a `Metric` is compared by identity, and each process sends a copy.
    totals: dict[str, tuple[Metric, dict[tuple[str, ...], Point]]] = {}
    for readings in parts:
        for metric, points in readings.items():
            _, sums = totals.setdefault(metric.name, (metric, {}))
            for point in points:
                sums[point.labels] = _sum(sums[point.labels], point) if point.labels in sums else point
    return {metric: list(sums.values()) for metric, sums in totals.values()}


def _sum(one: Point, other: Point) -> Point:
    # Sums are whole milliseconds. Without rounding, adding in another order could make a total go down very slightly.
    return Point(one.labels, round(one.value + other.value, 3), tuple(map(add, one.buckets, other.buckets)))
