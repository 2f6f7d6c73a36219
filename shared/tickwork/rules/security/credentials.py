"""Spots a credential that is written out in a header or an address, where `${secret:NAME}` belongs."""

import re
from collections.abc import Mapping
from urllib.parse import unquote_plus

from tickwork.common.credential_text import WEBHOOK, names_a_credential
from tickwork.model.workflow import SECRET_REFERENCE

_SCHEME = re.compile(r"(?i)(bearer|basic|token)( +|$)")
_ADDRESS = re.compile(r"(?:[^/?#]*//(?:(?P<user>[^/?#]*)@)?)?(?P<rest>[^?#]*)(?:\?(?P<query>[^#]*))?")
_WEBHOOK = re.compile(rf"(?i)(?:[\w.-]+(?=\.webhook\.))?(?:{WEBHOOK}).")


def _is_written_out(value: str) -> bool:
    return bool(value.strip()) and not SECRET_REFERENCE.search(value)


def header_holds_credential(name: str, value: str) -> bool:
    scheme = _SCHEME.match(value := value.strip())
    is_bearer = scheme is not None and scheme[1].lower() == "bearer"
    return (is_bearer or names_a_credential(name)) and _is_written_out(value[scheme.end() if scheme else 0 :])


def address_holds_credential(url: str) -> bool:
    """Before the host, in the query, or as the path of a well-known chat webhook."""
    if (parts := _ADDRESS.match(url.strip())) is None:
        return False
    if _is_written_out(parts["user"] or ""):
        return True
    if _WEBHOOK.match(parts["rest"]) and _is_written_out(parts["rest"]):
        return True
    pairs = (pair.partition("=") for pair in (parts["query"] or "").split("&"))
    return any(names_a_credential(unquote_plus(name)) and _is_written_out(value) for name, _, value in pairs)


def written_credentials(url: str, headers: Mapping[str, str]) -> list[str]:
    """Where literal credentials are, as `url` or `headers.NAME`, never their values. A heuristic, based on names."""
    in_headers = [f"headers.{name}" for name, value in headers.items() if header_holds_credential(name, value)]
    return ["url"] * address_holds_credential(url) + in_headers
