"""Spots a credential that is written out in a header or an address, where `${secret:NAME}` belongs."""

import re
from collections.abc import Mapping
from urllib.parse import unquote_plus

from tickwork.model.workflow import SECRET_REFERENCE

# By the name's ending, so that "X-Api-Key" and "access_token" count, and "Idempotency-Key" and "token_type" do not.
_NAME = re.compile(
    r"(authorization|token|secret|password|passwd|passphrase|credentials?|cookie|signature"
    r"|(api|access|auth|secret|private|subscription|functions|license|app|application|admin|master)key)$"
)
_PLACE_IN_A_LIST = re.compile(r"(page|next|continuation|sync|idempotency)token$")
_SHORT_NAMES = {"auth", "xauth", "key", "sig", "pwd", "pass", "jwt"}
_SCHEME = re.compile(r"(?i)(bearer|basic|token)( +|$)")
_ADDRESS = re.compile(r"(?:[^/?#]*//(?:(?P<user>[^/?#]*)@)?)?(?P<rest>[^?#]*)(?:\?(?P<query>[^#]*))?")
WEBHOOK = (
    r"hooks\.slack\.com/(?:services|workflows|triggers)/|discord(?:app)?\.com/api/webhooks/|api\.telegram\.org/bot"
    r"|\.webhook\.office\.com/webhookb2/"
)
"""What comes before the secret part of a chat service's webhook."""
_WEBHOOK = re.compile(rf"(?i)(?:[\w.-]+(?=\.webhook\.))?(?:{WEBHOOK}).")


def names_a_credential(name: str) -> bool:
    letters = re.sub(r"[^a-z]", "", name.lower())
    return letters in _SHORT_NAMES or bool(_NAME.search(letters) and not _PLACE_IN_A_LIST.search(letters))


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
    """Where they are, as `url` or `headers.NAME`, and never what they are. It goes by names, so it can miss one."""
    in_headers = [f"headers.{name}" for name, value in headers.items() if header_holds_credential(name, value)]
    return ["url"] * address_holds_credential(url) + in_headers
