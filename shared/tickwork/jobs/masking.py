"""Masks the parts of addresses that may be secret. HTTP and database libraries quote addresses in their errors."""

import re

MASK = "***"

# A password may hold "@" or "/". Digits before a "/" are a port. Lengths are bounded to keep the search linear.
_PASSWORD = re.compile(r"(://[^\s:/]{0,256}:)(?![0-9]+[/?#])(?:(?!://)\S){1,4096}(?=@)")
_LONE_USER = re.compile(r"(?<=://)[^\s:/?#@]+(?=@)")
# With no scheme needed, since urllib3 quotes only the path and the query.
_VALUE = re.compile(r"([?&#][^\s?&#=]+=|(?<=\S)[?&](?=[^\s?&#=]{6,}+(?!=)))([^\s&]+)")
_CLOSING = "'\")]>,.;:"
_PATH = re.compile(r"(https?://[^\s/]+|url: )(/[^\s?]*)")
_LONG_WORD = re.compile(r"[A-Za-z0-9]{16,}")


def masked(text: str) -> str:
    text = _LONE_USER.sub(MASK, _PASSWORD.sub(rf"\1{MASK}", text))
    text = _VALUE.sub(lambda found: found[1] + _mask(found[2]), text)
    return _PATH.sub(lambda found: found[1] + "/".join(map(_unless_token, found[2].split("/"))), text)


def _unless_token(segment: str) -> str:
    """A chat webhook's secret is in its path, as a long word in mixed case."""
    is_token = any(word not in (word.lower(), word.upper()) for word in _LONG_WORD.findall(segment))
    return _mask(segment) if is_token else segment


def _mask(value: str) -> str:
    """Keeps the quote or full stop that follows the address in its sentence."""
    return MASK + value[len(value.rstrip(_CLOSING)) :]
