"""Starts a throw-away PostgreSQL, for tests and benchmarks."""

import os
import re
import secrets
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

OLDEST_VERSION = 15
"""The first whose `initdb` takes an ICU locale."""

# Waits for its input to close, which the kernel does however the parent dies, even by SIGKILL.
_WATCHDOG = 'read -r _; "$1" stop --pgdata "$2/data" --mode immediate; rm -rf "$2"'


class PostgresMissing(Exception):
    """PostgreSQL is not installed. The message says how to install it."""


class PostgresFailed(Exception):
    """One of PostgreSQL's programs failed. The message has what it said."""


class Postgres:
    """A cluster on loopback, as `postgres_cluster` yields it."""

    def __init__(self, programs: Path, folder: Path, port: int) -> None:
        self._programs = programs
        self._folder = folder
        self.port = port

    def new_store(self) -> str:
        """The address of an empty store: a new role with a schema of its own, which is quicker than a new database."""
        role, password = f"test_{secrets.token_hex(8)}", secrets.token_hex(12)
        self.sql(f"CREATE ROLE {role} LOGIN PASSWORD '{password}'; CREATE SCHEMA AUTHORIZATION {role}")
        return f"postgresql://{role}:{password}@127.0.0.1:{self.port}/postgres"

    @contextmanager
    def store(self) -> Iterator[str]:
        """A new store, which is deleted afterwards."""
        url = self.new_store()
        role = re.split("[:/]+", url)[1]
        try:
            yield url
        finally:
            self.sql(
                f"SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = '{role}'; "
                f"DROP SCHEMA {role} CASCADE; DROP ROLE {role}"
            )

    def sql(self, statements: str) -> str:
        """Run them as the superuser. Returns the last one's rows, a line each."""
        where = ("--host", str(self._folder), "--port", str(self.port), "--username", "postgres")
        return self._run("psql", *where, "--no-psqlrc", "--quiet", "--tuples-only", "--no-align", "-c", statements)

    def start(self) -> None:
        self._run("pg_ctl", "start", "--pgdata", "data", "--log", "log")

    def stop(self, *, crash: bool = False) -> None:
        self._run("pg_ctl", "stop", "--pgdata", "data", "--mode", "immediate" if crash else "fast")

    def _create(self, *, durable: bool) -> None:
        # In the C locale, text would sort in byte order even where a query forgot to ask for that.
        locale = ("--encoding=UTF8", "--locale=C", "--locale-provider=icu", "--icu-locale=en-US")
        # The superuser has no password, so it gets in only by the socket, whose folder is private.
        access = ("--username=postgres", "--auth-local=trust", "--auth-host=scram-sha-256")
        self._run("initdb", "--pgdata=data", "--no-sync", *locale, *access)
        settings = [f"port = {self.port}", "listen_addresses = '127.0.0.1'", "max_connections = 200"]
        settings.append(f"unix_socket_directories = '{self._folder}'")
        if not durable:
            settings += ["fsync = off", "full_page_writes = off"]
        with (self._folder / "data/postgresql.conf").open("a") as file:
            file.writelines(f"{line}\n" for line in settings)

    def _run(self, program: str, *arguments: str) -> str:
        command = [str(self._programs / program), *arguments]
        # psql may run as root. Changing the user needs a full fork, which gRPC's fork handlers sometimes crash.
        options = _isolated(self._folder) if program == "psql" else unprivileged(self._folder)
        done = subprocess.run(command, input="", capture_output=True, text=True, **options)
        if done.returncode:
            log = self._folder / "log"
            logged = log.read_text(errors="replace")[-1000:] if program == "pg_ctl" and log.exists() else ""
            raise PostgresFailed(f"PostgreSQL's {program} failed. It said: {done.stderr}{logged}".strip())
        return str(done.stdout).strip()


@contextmanager
def postgres_cluster(*, durable: bool = False) -> Iterator[Postgres]:
    """Yield a running cluster, and delete it afterwards. Only a `durable` one waits for the disk."""
    programs = _find_programs()
    folder = Path(tempfile.mkdtemp(prefix="tickwork-postgres-"))
    options = unprivileged(folder)
    if "user" in options:
        os.chown(folder, options["user"], options["group"])
    command = ["/bin/sh", "-c", _WATCHDOG, "watchdog", str(programs / "pg_ctl"), str(folder)]
    quiet = subprocess.DEVNULL
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, **options):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        cluster = Postgres(programs, folder, port)
        cluster._create(durable=durable)
        cluster.start()
        yield cluster


def _isolated(folder: Path) -> dict[str, Any]:
    """Options for `subprocess`. Any PG* settings are for other servers."""
    env = {name: value for name, value in os.environ.items() if not name.startswith("PG")}
    return {"cwd": folder, "env": env | {"LC_ALL": "C"}, "start_new_session": True}


def unprivileged(folder: Path) -> dict[str, Any]:
    """Options for `subprocess`. PostgreSQL's server refuses to run as root."""
    options = _isolated(folder)
    if os.geteuid() == 0:
        import pwd  # Windows has none, and the other fixtures work there.

        nobody = pwd.getpwnam("nobody")
        options |= {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    return options


def _find_programs() -> Path:
    on_path = [Path(found).resolve()] if (found := shutil.which("initdb")) else []
    for initdb in [*on_path, *sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"), reverse=True)]:
        said = subprocess.run([initdb, "--version"], capture_output=True, text=True).stdout
        if (version := re.search(r"\d+", said)) and int(version[0]) >= OLDEST_VERSION:
            return initdb.parent
    raise PostgresMissing(
        f"PostgreSQL {OLDEST_VERSION} or later is not installed. Run `apt-get install postgresql`, "
        "or put the folder of its `initdb` on PATH."
    )
