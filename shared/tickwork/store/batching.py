"""Splits writes and requests into batches that fit limits on count and size."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")


def batched(
    items: Iterable[T],
    max_count: int,
    max_size: int,
    size_of: Callable[[T], int],
    count_of: Callable[[T], int] = lambda _: 1,
) -> Iterator[list[T]]:
    """The items in order, in batches within both limits. An item that exceeds a limit by itself is a batch of one."""
    batch: list[T] = []
    count = size = 0
    for item in items:
        item_count, item_size = count_of(item), size_of(item)
        if batch and (count + item_count > max_count or size + item_size > max_size):
            yield batch
            batch, count, size = [], 0, 0
        batch.append(item)
        count, size = count + item_count, size + item_size
    if batch:
        yield batch
