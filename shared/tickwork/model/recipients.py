"""Identifies the service behind an address, for token audiences and grants."""

from yarl import URL

FUNCTIONS = ".cloudfunctions.net"


def recipient_of(url: URL) -> str:
    """The origin. All of a project's functions share one at cloudfunctions.net, so there the name is added."""
    origin, name = str(url.origin()), first_segment(url)
    return f"{origin}/{name}" if name and host_of(url).endswith(FUNCTIONS) else origin


def host_of(url: URL) -> str:
    return (url.raw_host or "").lower().rstrip(".")


def first_segment(url: URL) -> str:
    return url.path.removeprefix("/").partition("/")[0]
