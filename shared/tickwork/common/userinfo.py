"""The `user:password@` of an address. By default, aiohttp and requests would encode it as Latin-1."""

import base64
import re
from urllib.parse import unquote_to_bytes

_USERINFO = re.compile(r"([^/?#]*//)([^/?#]*)@")


def split_userinfo(url: str) -> tuple[str, str | None]:
    """The address without its credentials, and the `Authorization` value that sends them as the bytes written."""
    if not (found := _USERINFO.match(url)):
        return url, None
    user, _, password = found[2].partition(":")
    credentials = unquote_to_bytes(f"{user}:{password}".encode(errors="surrogateescape"))
    basic = f"Basic {base64.b64encode(credentials).decode()}" if user or password else None
    return found[1] + url[found.end() :], basic
