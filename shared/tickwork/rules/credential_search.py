"""Finds what looks like a credential in any text or JSON value: by its name, its place, or its issuer's prefix.

Each pattern starts at a fixed word or a word's first letter, and no text is read twice, so the cost is linear.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice
from typing import Any, AnyStr
from urllib.parse import unquote_plus

import msgspec

from tickwork.model.jsontext import JsonText
from tickwork.model.workflow import stored_definition
from tickwork.rules.credentials import WEBHOOK, names_a_credential

Span = tuple[int, int]

SHORTEST_ECHO = 8
"""A shorter credential is masked only where it is written, since the same letters elsewhere are probably chance."""
MOST_ECHOES = 20
"""Of one definition or input. Each costs a pass over the text in which it is masked."""

_PREFIXES = (
    *("sk_live_", "sk_test_", "rk_live_", "rk_test_", "sk-proj-", "sk-ant-", "whsec_", "twk_", "glpat-", "github_pat_"),
    *("ghp_", "gho_", "ghs_", "ghu_", "xoxb-", "xoxp-", "xapp-", "shpat_", "ya29.", "AKIA", "AIza"),
)
# Text that has none of these needs no search.
_HINTS = (
    *("auth", "token", "secret", "pass", "pw", "credential", "cookie", "sig", "key", "jwt", "bearer", "basic", "eyj"),
    *("@", "-u", "mysql", "mariadb", "hook", "telegram", *(prefix.lower() for prefix in _PREFIXES)),
)
_PLACES = [
    re.compile(pattern)
    for pattern in (
        rf"\b((?:{'|'.join(map(re.escape, _PREFIXES))})[\w.-]{{8,}})",
        r"(?<![\w-])(eyJ[\w-]{8,}+\.eyJ[\w.-]+)",
        r"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----((?:[^-]|-(?!----))++)",
        r"://(?:[^\s/?#@:\"'\\]*+:)?([^\s/?#\"'\\]+)@",
        r"\s(?:-u|--user)[ =][\"']?(?!\d+:\d+\b)[^\s:\"']++:([^\s\"'/][^\s\"']*)",
        r"\b(?:mysql|mariadb)\w{0,8} [^\n]{0,200}?(?<= )-p[\"']?([^\s\"']+)",
        rf"(?i:{WEBHOOK})([^\s?\"'\\]+)",
    )
]
_SHORTEST_KEY = 12
_ONE_WORD = re.compile(r"[\w.-]*")
_AFTER_SCHEME = re.compile(r"(?i)\b(?:bearer|basic) +([\w.~+/=-]+)")
_SCHEME = re.compile(r"(?i)\s*(?:(?:bearer|basic|token)(?: +|$))?")
# `name=`, `"name":`, `Name: `, `-H "Name:` and `--name `. A colon with no space is otherwise part of a run's id.
_NAMED = re.compile(
    r"-H ?[\"'](?P<header>[\w-]{2,80}+): *|(?<![\w%-])(?:(?P<flag>--[\w-]{2,80}+) +(?=[^\s-])"
    r"|(?P<name>[\w%-]{2,80}+)(?:(?P<assigns>=(?!=)| = |\\?[\"'] ?[:=] ?)|: +))"
)
_QUOTED = re.compile(r"""\\"([^"\\\n]*)|"((?:[^"\\\n]|\\.)*)|'([^'\n]*)""")
_BARE = re.compile(r"[^\s&\"'\\;,)}]*")
_NOT_VALUES = frozenset(("", "true", "false", "null", "none", "yes", "no", "on", "off"))
_WORKED_OUT = ("$", "`", "<", "{", "[", "(", "%s")
_VARIABLE = re.compile(r"(?i:.+[_-](pass|pwd|pw|auth))|[A-Z0-9_]+_KEY")
_GENERATED = re.compile(r"(?=.*\d)(?=.*[A-Za-z])[\w+=][\w+=-]{19,}")
_NOT_A_WORD = re.compile(r"(?=.*[\d_]).{5,}[^:]|[\w+/=-]{20,}")


def may_hold_credentials(text: str) -> bool:
    lowered = text.lower()
    return any(hint in lowered for hint in _HINTS)


def credential_spans(text: str, name: str = "") -> list[Span]:
    """`name` is that of the header, variable or field whose value the text is."""
    if len(text) < _SHORTEST_KEY and _ONE_WORD.fullmatch(text) and _kind_of_name(name[-80:]) != "credential":
        return []  # Most fields and most of their names, so this keeps large answers cheap.
    scheme = _SCHEME.match(text)
    assert scheme
    value = text[scheme.end() :]
    is_bearer = scheme[0].strip().lower() == "bearer" and " " not in value and _is_written_at(value, 0, len(value))
    if is_bearer or _is_credential(name, value):
        return [(scheme.end(), len(text))]
    if not may_hold_credentials(text):
        return []
    spans = [found.span(1) for place in _PLACES for found in place.finditer(text)]
    spans += [found.span(1) for found in _AFTER_SCHEME.finditer(text) if _NOT_A_WORD.fullmatch(found[1])]
    return [(start, end) for start, end in (*spans, *_named_spans(text)) if _is_written_at(text, start, end)]


def _is_written_at(text: str, start: int, end: int) -> bool:
    """Not if it is masked already, or is a reference to a secret or a shell variable."""
    return start < end and not text.startswith((*_WORKED_OUT, "***"), start) and text.find("${secret:", start, end) < 0


@lru_cache(maxsize=4096)
def _kind_of_name(name: str) -> str | None:
    """Most fields that are called a key identify something, so there it depends on the value."""
    if _VARIABLE.fullmatch(name) or (names_a_credential(name) and name.lower().strip("-") != "key"):
        return "credential"
    return "key" if name.lower().endswith("key") and "idempotency" not in name.lower() else None


def _is_credential(name: str, value: str) -> bool:
    if (kind := _kind_of_name(name[-80:])) is None or value.strip().lower() in _NOT_VALUES:
        return False
    if value.startswith("***") or "${secret:" in value:
        return False
    if value.startswith(("/", "~/", "./")) and name.lower().endswith(("key", "credentials")):
        return False  # The path of a file.
    return kind == "credential" or bool(_GENERATED.fullmatch(value))


def _named_spans(text: str) -> Iterator[Span]:
    position = 0
    while found := _NAMED.search(text, position):
        name, position = found["name"] or found["header"] or found["flag"], found.end()
        is_in_query = text[found.start() - 1 : found.start()] in ("?", "&") and found["assigns"]
        if is_in_query and names_a_credential(unquote_plus(name)):
            name = "token"
        if not _kind_of_name(name):
            continue
        value = _QUOTED.match(text, position)
        start, end = value.span(value.lastindex or 0) if value else (position, len(text))
        scheme = _SCHEME.match(text, start, end)
        assert scheme
        start = scheme.end()
        if not value:
            bare = _BARE.match(text, start)
            assert bare
            end = bare.end()
        # After a colon, an error's message is as likely as a value: "No access token: none came".
        is_plain = found["assigns"] or not found["name"] or value or scheme[0].strip()
        if _is_credential(name, text[start:end]) and (is_plain or _NOT_A_WORD.fullmatch(text, start, end)):
            yield start, end
        position = max(end, position)


def with_mask(text: AnyStr, spans: Iterable[Span], mask: AnyStr) -> AnyStr:
    """Spans that overlap get one mask."""
    pieces: list[AnyStr] = []
    done = 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += text[done:start], mask
        done = max(done, end)
    pieces.append(text[done:])
    return mask[:0].join(pieces)


def without_credentials(error: str) -> str:
    """An error goes to logs and alerts, whose readers may have no key at all."""
    return with_mask(error, credential_spans(error), "***")


def name_of_field(holder: dict[str, Any], field: str) -> str:
    """In `{"name": "API_KEY", "value": "…"}`, as many APIs write a variable, the value's name is API_KEY."""
    name = holder.get("name")
    return name if field == "value" and isinstance(name, str) else field


@lru_cache(maxsize=512)
def credentials_of_definition(stored: JsonText) -> tuple[str, ...]:
    """Those that are written into a workflow, and that its targets or scripts may repeat."""
    if not may_hold_credentials(stored.encoded_json):
        return ()
    return _echoes(msgspec.to_builtins(stored_definition(stored.encoded_json).steps))


@lru_cache(maxsize=16)  # The children of a fan-out all have their parent's input.
def credentials_of_input(value: JsonText) -> tuple[str, ...]:
    return _echoes(value.value()) if may_hold_credentials(value.encoded_json) else ()


def _echoes(value: Any) -> tuple[str, ...]:
    return tuple(islice((each for each in credentials_in(value) if len(each) >= SHORTEST_ECHO), MOST_ECHOES))


def credentials_in(value: Any, name: str = "") -> Iterator[str]:
    if isinstance(value, str):
        yield from (value[start:end] for start, end in credential_spans(value, name))
    elif isinstance(value, list):
        for each in value:
            yield from credentials_in(each, name)
    elif isinstance(value, dict):
        for field, each in value.items():
            yield from credentials_in(each, name_of_field(value, field))
