"""Keeps a webhook's secret out of its payload. Some senders repeat the address that they were given, token and all."""

import base64
import re
from functools import lru_cache
from typing import Any

_ESCAPE = re.compile(r"(?:%(?:25){0,3}|\\u00)([0-9a-fA-F]{2})")


def without_secret(value: Any, secret: str) -> Any:
    """Bytes, text, or parsed JSON, with `***` wherever the secret stood."""
    if isinstance(value, bytes):
        return without_secret(value.decode("latin-1"), secret).encode("latin-1")
    if isinstance(value, str):
        return _pattern(secret).sub(_mask, value) if _may_hold(value, secret) else value
    if isinstance(value, dict):
        return {without_secret(name, secret): without_secret(each, secret) for name, each in value.items()}
    return [without_secret(each, secret) for each in value] if isinstance(value, list) else value


def _may_hold(text: str, secret: str) -> bool:
    """A fast prefilter: the full pattern takes a second for a megabyte, and few bodies hold the secret."""
    plain = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text).replace("\0", "").replace("\\", "")
    # Unescaping preserves only letters and digits, and a preceding % could consume the first few of them.
    longest = max(re.split("[^A-Za-z0-9]", secret.removeprefix("whsec_")), key=len)
    return longest[8:] in plain or any(form in text for form in _in_base64(secret))


@lru_cache(maxsize=256)
def _in_base64(secret: str) -> list[str]:
    """The key's three base64 encodings, one for each byte alignment, without the ends that depend on adjacent bytes."""
    key = secret.removeprefix("whsec_").encode()
    return [base64.b64encode(bytes(shift) + key)[4:-4].decode() for shift in range(3)]


def _mask(found: re.Match[str]) -> str:
    """UTF-16 and UTF-32 have zero bytes between letters. Pad the stars likewise, so that the rest still decodes."""
    zeros = found[0].count("\0")
    return ("\0" * (zeros // (len(found[0]) - zeros - 1))).join("***")


@lru_cache(maxsize=256)
def _pattern(secret: str) -> re.Pattern[str]:
    key = secret.removeprefix("whsec_")  # The key is a usable secret even without its prefix.
    forms = [rf"(?:{_spelt('whsec_')}\x00{{0,3}})?{_spelt(key)}", *map(re.escape, _in_base64(secret))]
    return re.compile("|".join(forms))


def _spelt(text: str) -> str:
    return r"\x00{0,3}".join(map(_letter, text))


def _letter(letter: str) -> str:
    """A pattern for the letter, either literal or with URL or JSON escapes, which may be nested."""
    same = " +" if letter in " +" else letter  # A form writes a space as +, and reads a + as a space.
    backslashes = r"\\{0,8}" if letter in '/"' else ""
    codes = "|".join(f"{ord(each):02x}" for each in same)
    return rf"(?:(?:%(?:25){{0,3}}|\\{{1,8}}u00)(?i:{codes})|{backslashes}[{re.escape(same)}])"
