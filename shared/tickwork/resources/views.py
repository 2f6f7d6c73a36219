"""What the views of all resources share."""

from functools import cache
from typing import Any, TypeVar, cast

from tickwork.timing import format_time

Shape = TypeVar("Shape")


def view_of(shape: type[Shape], source: Any, /, **given: Any) -> Shape:
    """Fills a shape of `wire`, and writes its instants as text.

    A required field that is not `given` is the attribute of `source` with that name, or null if `source` is None.
    Schedules and runs are listed in thousands, so their views are written out, which is faster.
    """
    required, times = _fields_of(cast(Any, shape))
    view = {name: given[name] if name in given else source and getattr(source, name) for name in required} | given
    for name in times:
        if isinstance(view[name], int):
            view[name] = format_time(view[name])
    return cast(Shape, view)


@cache
def _fields_of(shape: Any) -> tuple[list[str], list[str]]:
    required = [name for name in shape.__annotations__ if name in shape.__required_keys__]
    return required, [name for name in required if name.rpartition("_")[2] in ("at", "since", "until")]
