"""Masks what may be secret in an exception's text. Libraries quote addresses and commands in their errors."""

import re

from tickwork.common.credential_text import without_credentials

MASK = "***"

# A password may hold "@" or "/". In a web address, whose path may hold "@" too, digits before a "/" are a port.
# Lengths are bounded to keep the search linear.
_PASSWORD = re.compile(
    r"((?<!http)(?<!https)://[^\s:/]{0,256}:|://[^\s:/]{0,256}:(?![0-9]+[/?#]))(?:(?!://)\S){1,4096}(?=@)"
)
_PASSWORD_WITH_SPACES = re.compile(r"(://[^\s:/@\[]{0,256}+:)(?![0-9]+\b)[^\s/@][^\n/@]{0,64}+(?=@)")
_LONE_USER = re.compile(r"(?<=://)[^\s:/?#@]+(?=@)")
# With no scheme needed, since urllib3 quotes only the path and the query.
_VALUE = re.compile(r"([?&#][^\s?&#=]+=|(?<=\S)[?&](?=[^\s?&#=]{6,}+(?!=)))([^\s&]+)")
_CLOSING = "'\")]>,.;:"
_PATH = re.compile(r"(https?://[^\s/]+|url: )(/[^\s?]*)")
_LONG_WORD = re.compile(r"[A-Za-z0-9]{16,}")
_TELEGRAM_TOKEN = re.compile(r"bot[0-9]+(:|%3A)")
_LONG_BASE64 = re.compile(r"[\w-]{24,}")
_CHANGE_OF_CASE = re.compile(r"[a-z][0-9]*[A-Z]")


def masked(text: str) -> str:
    for password in (_PASSWORD, _PASSWORD_WITH_SPACES):
        text = password.sub(rf"\1{MASK}", text)
    text = _LONE_USER.sub(MASK, text)
    text = _VALUE.sub(lambda found: found[1] + _mask(found[2]), text)
    text = _PATH.sub(lambda found: found[1] + "/".join(map(_unless_token, found[2].split("/"))), text)
    return without_credentials(text)


def _unless_token(segment: str) -> str:
    """A chat webhook's secret is in its path, as a long word in mixed case."""
    is_token = any(word not in (word.lower(), word.upper()) for word in _LONG_WORD.findall(segment))
    is_base64 = any(len(_CHANGE_OF_CASE.findall(word)) >= 3 for word in _LONG_BASE64.findall(segment))
    return _mask(segment) if is_token or is_base64 or _TELEGRAM_TOKEN.match(segment) else segment


def _mask(value: str) -> str:
    """Keeps the quote or full stop that follows the address in its sentence."""
    return MASK + value[len(value.rstrip(_CLOSING)) :]
