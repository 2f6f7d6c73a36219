"""The released code, unpacked from git, to run in other processes beside today's. A `conftest.py` imports `release`."""

import os
import subprocess
import sys
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import pytest

COMMIT = "fd4339b"
REPOSITORY = Path(__file__).parents[2]


@dataclass(frozen=True)
class Code:
    """One version of Tickwork. Start its server with `processes.serve(settings(store) | code.env)`."""

    root: Path

    @property
    def env(self) -> dict[str, str]:
        """PYTHONPATH is searched before the installed package."""
        return {"PYTHONPATH": str(self.root / "shared")}

    def python(self, *arguments: str | Path, env: Mapping[str, str] | None = None) -> str:
        """What it prints. It must succeed, and can import today's `tests`."""
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("TICKWORK_")}
        done = subprocess.run(
            [sys.executable, *arguments],
            env={**inherited, **self.env, **(env or {})},
            cwd=REPOSITORY,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    def checked(self) -> Self:
        """If the installed package were imported after all, tests would compare today's code with itself and pass."""
        imported = Path(self.python("-c", "import tickwork; print(tickwork.__file__)").strip())
        assert imported.samefile(self.root / "shared/tickwork/__init__.py"), f"{imported} is not in {self.root}"
        return self


TODAY = Code(REPOSITORY)


class ReleaseMissing(Exception):
    pass


def unpack_release(root: Path) -> Code:
    try:
        archive = subprocess.run(["git", "archive", COMMIT], cwd=REPOSITORY, capture_output=True, check=True).stdout
    except (FileNotFoundError, subprocess.CalledProcessError) as error:
        needs = f"git, and a clone with commit {COMMIT} (git fetch --unshallow)"
        raise ReleaseMissing(f"The release is missing: it needs {needs}") from error
    subprocess.run(["tar", "-x", "-C", root], input=archive, check=True)
    return Code(root).checked()


@pytest.fixture(scope="session")
def release(tmp_path_factory: pytest.TempPathFactory) -> Code:
    try:
        return unpack_release(tmp_path_factory.mktemp("release"))
    except ReleaseMissing as missing:
        pytest.skip(str(missing))
