"""What commands print. Answers go to standard output, all else to standard error, and users' text stays text."""

import os
import re
import shlex
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any, NoReturn, TextIO

import typer
from rich.cells import cell_len

from tickwork.cli.common.errors import Exit, UserError
from tickwork.model.text.jsontext import dumps

# Controls, line separators, what reorders text, and halves of surrogate pairs.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def plain(text: str) -> str:
    """Escape what could steer a terminal. JSON's own escapes are used, so JSON output keeps its meaning."""
    return _UNSAFE.sub(lambda found: "\\n" if found[0] == "\n" else f"\\u{ord(found[0]):04x}", text)


def shell_word(text: str) -> str:
    """Quoted so that it can be pasted into a shell, even after `plain` has escaped a part of it."""
    if plain(text) == text:
        return shlex.quote(text)
    return "$'" + plain(re.sub(r"['\\]", r"\\\g<0>", text)) + "'"


def say(*lines: str) -> None:
    _write(sys.stdout, lines)


def note(*lines: str) -> None:
    _write(sys.stderr, lines)


def warn(warnings: Iterable[str]) -> None:
    note(*(f"Warning: {warning}" for warning in warnings))


def fail(code: Exit, *lines: str) -> NoReturn:
    note(*lines)
    raise typer.Exit(int(code))


def confirm(question: str, declined: str = "Nothing was deleted. Give --yes to delete without being asked.") -> None:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline(1024).strip().lower() not in ("y", "yes"):
        fail(Exit.REFUSED, declined)


def _write(stream: TextIO, lines: Iterable[str]) -> None:
    encoding = stream.encoding or "utf-8"
    for line in lines:
        print(plain(line).encode(encoding, "backslashreplace").decode(encoding), file=stream, flush=True)


def write_whole(text: str) -> None:
    """Print in UTF-8, as JSON and YAML must be. If the disk fills up midway, the part written is removed again."""
    size = None
    with suppress(OSError):
        size = os.fstat(file := sys.stdout.fileno()).st_size
    try:
        unwritten = memoryview(text.encode())
        while unwritten:  # Under PYTHONUNBUFFERED a write may take only a part, and report no error.
            unwritten = unwritten[sys.stdout.buffer.write(unwritten) :]
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        with suppress(OSError):
            sys.stdout.close()  # Or Python would write what is left in its buffer when it exits.
        if size is not None:
            with suppress(OSError):
                os.ftruncate(file, size)
        raise UserError(f"The output cannot be written: {error.strerror}") from None


def report(answer: Any, as_json: bool, *lines: str) -> None:
    if as_json:
        write_whole(f"{plain(dumps(answer))}\n")
    else:
        say(*lines)


def report_list(
    things: str, answers: Iterable[Any], as_json: bool, header: Sequence[str], row: Callable[[Any], Sequence[Any]]
) -> None:
    """JSON is streamed. A table needs its column widths first, so its rows are held in memory until the end."""
    if as_json:
        before = "["
        for answer in answers:
            write_whole(before + plain(dumps(answer)))
            before = ","
        write_whole("[]\n" if before == "[" else "]\n")
    else:
        with progress(f"Reading {things}"):
            rows = [row(answer) for answer in answers]
        say(*(table(rows, header) if rows else [f"No {things}."]))


def table(rows: Iterable[Sequence[Any]], header: Sequence[str] = ()) -> list[str]:
    """Nothing is cut or wrapped, so an id can be copied and a line can be searched."""
    cells = [[_cell(value) for value in row] for row in (header, *rows) if row]
    widths = [max(map(cell_len, column)) for column in zip(*cells, strict=True)]
    return [
        "  ".join(cell + " " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()
        for row in cells
    ]


def details(fields: Mapping[str, Any]) -> list[str]:
    return table((name, value) for name, value in fields.items() if value not in (None, "", [], {}))


def _cell(value: Any) -> str:
    return "-" if value is None else plain(value if isinstance(value, str) else dumps(value))


@contextmanager
def progress(message: str) -> Iterator[None]:
    """A spinner, on a terminal only."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text(plain(message)), spinner_style="none"):
        yield


@contextmanager
def progress_bars() -> Iterator[Callable[[str, int | None], Callable[[int], object]]]:
    """Bars, on a terminal only. Yields `add_bar(message, total)`, which returns the function that advances the bar."""
    if not sys.stderr.isatty():
        yield lambda message, total: lambda count: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

    columns = TextColumn("{task.description}", markup=False), BarColumn(), MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        yield lambda message, total: partial(bars.advance, bars.add_task(plain(message), total=total))
