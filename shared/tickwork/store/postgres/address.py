"""A `postgresql://` address as libpq's parameters, with safer defaults than libpq's own."""

import os
import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address
from itertools import cycle
from urllib.parse import quote, unquote

import certifi
import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

# An @ after the host is refused. It may be the end of a password that holds a / or a ?, and then the start of that
# password would be taken for the host, and shown.
_ADDRESS = re.compile(r"(?i)postgres(?:ql)?://(?:([^/?]*)@)?([^?@#]*)(?:\?((?:\w+=[^&@#]*(?:&|$))*))?")
_UNREADABLE = (
    "the PostgreSQL address cannot be read; expected postgresql://USER:PASSWORD@HOST:PORT/DATABASE, and then "
    "perhaps ?NAME=VALUE&NAME=VALUE. In a password or a value, write / ? # @ & % as %2F %3F %23 %40 %26 %25."
)

_VARIABLES = {each.keyword.decode(): (each.envvar or b"").decode() for each in psycopg.pq.Conninfo.parse(b"")}
"""Each of libpq's parameters, and the environment variable that stands in for it."""

_DEFAULTS = {"application_name": "tickwork", "connect_timeout": "5", "target_session_attrs": "read-write"}
_FOR_OTHER_CLIENTS = ("pgbouncer", "connection_limit", "pool_timeout", "statement_cache_size", "supa", "workaround")
"""Providers add these for Prisma and for their own statistics."""


@dataclass(frozen=True)
class Address:
    conninfo: str = field(repr=False)
    shown: str
    """Its host, port and database, in words."""
    schema: str | None
    is_verified_by_default: bool
    """Tickwork chose to verify the server's certificate, and the address did not ask for it."""


def parse_address(url: str) -> Address:
    given, schema = _parse(url)
    environment = {name: os.environ[variable] for name, variable in _VARIABLES.items() if os.environ.get(variable)}
    chosen = _DEFAULTS | environment | given
    by_default = "sslmode" not in chosen and (chosen.get("sslrootcert") == "system" or not _is_local(chosen))
    if by_default:
        chosen["sslmode"] = "verify-full"
    if chosen.get("sslmode") == "verify-full" and _wants_system_roots(chosen):
        # The libpq in psycopg's wheels has an OpenSSL of its own, which does not know where the system keeps its roots.
        chosen["sslrootcert"] = ssl.get_default_verify_paths().cafile or certifi.where()
    # libpq reads the variables itself, and ranks them below a service file.
    passed = {name: value for name, value in chosen.items() if name in given or value != environment.get(name)}
    return Address(make_conninfo("", **passed | {"client_encoding": "UTF8"}), _describe(given), schema, by_default)


def _parse(url: str) -> tuple[dict[str, str], str | None]:
    """libpq's parameters, and the schema. No error quotes the address, as libpq's own do."""
    if not (found := _ADDRESS.fullmatch(url)):
        raise ValueError(_UNREADABLE)
    userinfo, place, query = found.groups("")
    pairs = (each.split("=", 1) for each in query.split("&") if each)
    extra = {name: unquote(value) for name, value in pairs if value and name not in _FOR_OTHER_CLIENTS}
    schema = extra.pop("schema", None)
    if extra.pop("ssl", None) == "true":  # JDBC's spelling, which also checks the certificate.
        extra.setdefault("sslmode", "verify-full")
    for name in [name for name in extra if name not in _VARIABLES]:  # A setting of the server, such as search_path.
        setting = re.sub(r"[\s\\]", r"\\\g<0>", f"{name}={extra.pop(name)}")
        extra["options"] = f"{extra.get('options', '')} -c {setting}"
    try:
        parsed = conninfo_to_dict(f"postgresql://{quote(userinfo, ':%')}@{quote(place, ':%/,[]')}")
    except (psycopg.Error, UnicodeError):
        raise ValueError(_UNREADABLE) from None
    given = {name: str(value) for name, value in parsed.items()} | extra
    if _may_show_a_password(given) or not all(given.get("host", "default").split(",")):
        raise ValueError(_UNREADABLE)
    return given, schema


def _may_show_a_password(given: Mapping[str, str]) -> bool:
    """After a typo such as /db;password=x, the password is part of a name or a port, which error messages show."""
    ports = filter(None, given.get("port", "").split(","))
    return (
        ":" in given.get("user", "")
        or not all(re.fullmatch("[0-9]{1,5}", port) and int(port) <= 65535 for port in ports)
        or any(re.search(r"(?i)(password|pwd)\s*=", value) for name, value in given.items() if "password" not in name)
    )


def _is_local(parameters: Mapping[str, str]) -> bool:
    """Whether every host is a socket or loopback. A service file may name any host."""
    hosts = [*parameters.get("host", "").split(","), *parameters.get("hostaddr", "").split(",")]
    return ("host" in parameters or "service" not in parameters) and all(map(_is_local_host, hosts))


def _is_local_host(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() in ("", "localhost") or host.startswith(("/", "@"))


def _wants_system_roots(parameters: Mapping[str, str]) -> bool:
    if "sslrootcert" in parameters:
        return parameters["sslrootcert"] == "system"
    # libpq's own default comes first. Path.expanduser would fail for a container's user who has no home.
    return not os.access(os.path.expanduser("~/.postgresql/root.crt"), os.R_OK)  # noqa: PTH111


def _describe(given: Mapping[str, str]) -> str:
    hosts = [f"[{host}]" if ":" in host and "/" not in host else host for host in given.get("host", "").split(",")]
    ports = given.get("port", "").split(",")
    place = ",".join(f"{host}:{port}" if host and port else host for host, port in zip(hosts, cycle(ports)))
    return f"PostgreSQL at {place or 'its default host'}" + (f"/{given['dbname']}" if "dbname" in given else "")
