"""`tickwork dump`, `restore` and `reopen`: their files, store, progress and messages."""

import asyncio
import os
import shutil
import stat
import sys
import tempfile
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import IO, Annotated, TypeVar

import typer

from tickwork.cli.common.errors import Exit, UserError, as_user_error
from tickwork.cli.common.options import Json
from tickwork.cli.common.output import fail, note, progress_bars, report, table
from tickwork.dumps.contents import Track
from tickwork.dumps.dump import dump, reopen
from tickwork.dumps.restore import restore
from tickwork.engine.context import wall_clock
from tickwork.model.errors import Refusal
from tickwork.records.marks import StoreMarked
from tickwork.store import open_store
from tickwork.store.port import Store, StoreUnavailable

STREAM = Path("-")

Answer = TypeVar("Answer")


def run_dump(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="A new file, or - for standard output.")],
    move: Annotated[
        bool, typer.Option("--move", help="Mark the store as moved, so that no server runs its schedules again.")
    ] = False,
    as_json: Json = False,
) -> None:
    if as_json and path == STREAM:
        raise typer.BadParameter("the dump itself goes to standard output; name a file", param_hint="--json")
    store = _store(must_exist=True)
    try:
        with _standard_output() if path == STREAM else _new_file(path) as file:
            counts = _run(store, partial(dump, store, file, wall_clock(), move=move), "No dump was made")
    except OSError as error:
        raise UserError(f"The dump cannot be written to {path}: {error.strerror}") from None
    if path == STREAM:
        note(*_summary("Dumped", counts))
    else:
        report({"records": counts}, as_json, *_summary("Dumped", counts))
    if not any(counts.values()):
        note("Warning: the store is empty. Check that TICKWORK_STORE names the right one.")
    if move:
        note("The store is marked as moved, and servers refuse it. To use it again, run `tickwork reopen`.")
    else:
        note("This is a backup, and the store stays in use. To move to another store, dump with --move.")


def run_restore(
    path: Annotated[Path, typer.Argument(metavar="FILE", help="Made by `tickwork dump`, or - for standard input.")],
    as_json: Json = False,
) -> None:
    store = _store(must_exist=False)
    try:
        with _rereadable(path) as file:
            work = partial(restore, store, file, wall_clock())
            counts = _run(store, work, "The restore has not finished, and can be run again")
    except OSError as error:
        raise UserError(f"The dump cannot be read from {path}: {error.strerror}") from None
    report({"records": counts}, as_json, *_summary("Restored", counts))


def run_reopen(as_json: Json = False) -> None:
    store = _store(must_exist=True)
    was_moved = _run(store, lambda track: reopen(store), "The store may still be marked as moved")
    said = "Servers can use this store again." if was_moved else "This store is not marked as moved."
    report({"was_moved": was_moved}, as_json, said)


def _store(*, must_exist: bool) -> Store:
    if not (url := os.environ.get("TICKWORK_STORE", "").strip()):
        raise UserError("TICKWORK_STORE: not set. This command works on the store itself, such as sqlite:tickwork.db.")
    with as_user_error(ValueError, OSError):
        store = open_store(url)
        # SQLite would create the file, and a mistyped path would give a dump of nothing.
        scheme, _, place = url.partition(":")
        if must_exist and scheme == "sqlite" and not (file := Path(place).expanduser().absolute()).exists():
            raise UserError(f"TICKWORK_STORE: there is no file {file}.")
    return store


def _run(store: Store, operation: Callable[[Track], Awaitable[Answer]], after_outage: str) -> Answer:
    async def work(track: Track) -> Answer:
        try:
            return await operation(track)
        finally:
            await store.close()

    try:
        with as_user_error(Refusal, StoreMarked), progress_bars() as track:
            return asyncio.run(work(track))
    except StoreUnavailable as outage:
        fail(Exit.UNAVAILABLE, f"{after_outage}: {outage}")


def _summary(done: str, counts: dict[str, int]) -> list[str]:
    total = sum(counts.values())
    rows = table((f"  {kind}", f"{count:,}") for kind, count in counts.items() if count)
    return [f"{done} {total:,} record{'' if total == 1 else 's'}.", *rows]


@contextmanager
def _new_file(path: Path) -> Iterator[IO[bytes]]:
    """A file that only its owner can read, and that gets its name only once it is whole and on the disk."""
    taken = UserError(f"{path} already exists. Delete it, or give another name.")
    if os.path.lexists(path):
        raise taken
    descriptor, draft = tempfile.mkstemp(".partial", "tickwork-dump-", path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            os.fsync(descriptor)
        try:
            os.link(draft, path)  # Unlike a rename, this fails if the name was taken meanwhile.
        except OSError:
            if os.path.lexists(path):
                raise taken from None
            Path(draft).rename(path)  # The file system has no hard links.
    finally:
        Path(draft).unlink(missing_ok=True)
    with suppress(OSError):  # Not every system can sync a folder.
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


@contextmanager
def _standard_output() -> Iterator[IO[bytes]]:
    if sys.stdout.isatty():
        raise UserError("A dump holds secrets, so it is not shown on a terminal. Name a file, or use a pipe.")
    with suppress(OSError, AttributeError):  # Windows has no fchmod.
        # The shell made the file of `> FILE`, and most likely let everyone read it.
        if stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):
            os.fchmod(sys.stdout.fileno(), 0o600)
    yield sys.stdout.buffer


@contextmanager
def _rereadable(path: Path) -> Iterator[IO[bytes]]:
    """A restore checks the whole dump before it writes, so one that comes through a pipe is copied to disk."""
    if path == STREAM and sys.stdin.isatty():
        raise UserError("Nothing is piped in. Name a file, or use a pipe.")
    with nullcontext(sys.stdin.buffer) if path == STREAM else path.open("rb") as source:
        if source.seekable():
            yield source
        else:
            with tempfile.TemporaryFile() as copy:
                shutil.copyfileobj(source, copy)
                yield copy
