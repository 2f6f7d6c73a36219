"""Reading the files that commands are given."""

from pathlib import Path

from tickwork.cli.common.errors import UserError

MIB = 1024 * 1024


def read_at_most(path: Path, limit: int, advice: str) -> bytes:
    """Goes by what it reads and not by the file's size, since a pipe has none."""
    try:
        with path.open("rb") as file:
            data = file.read(limit + 1)
    except OSError as error:
        raise UserError(f"{path}: cannot be read: {error.strerror}") from None
    if len(data) > limit:
        raise UserError(f"{path}: it is over the limit of {limit // MIB} MiB; {advice}")
    return data
