"""Finds credentials in a crontab's variables and commands. It goes by names and well-known places."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from tickwork.cli.importing.crontab.shell import BREAK, EXPANSION, characters, reference, unquoted
from tickwork.cli.importing.names import Numbering, secret_name
from tickwork.cli.importing.secrets import FUNCTION_KEY
from tickwork.rules.security.credentials import address_holds_credential, header_holds_credential

# These match a command without its quoting, where \0 ends a word. Each has the groups "name" and "value".
# Each is slow to search for, so it comes with a sign that any match contains.
_NAMED = [
    (sign, re.compile(pattern, re.IGNORECASE))
    for sign, pattern in (
        ("=", r"(?<![^\0])(?P<name>--[\w-]+|(?-i:[A-Z_][A-Z0-9_]*))=(?P<value>[^\0]+)"),
        ("--", r"(?<![^\0 ])(?P<name>--[\w-]+)\0+(?P<value>[^\0-][^\0]*)"),
        ("--", r" (?P<name>--[\w-]+) +(?P<value>[^\0\s\"'-][^\0\s\"']*)"),
        (":", r"(?<![\w-])(?P<name>[\w-]+)[\"'] *: *[\"'](?P<value>[^\0\"']+)"),
        (
            ":",
            r"(?:(?<![^\0=\"'])|(?<=\0-H))(?P<name>[\w-]+): *(?:(?:bearer|basic|token) +)?"
            r"(?P<value>[^\0\"'/ ][^\0\"']*)",
        ),
        ("=", r"(?<![\w-])(?P<name>[\w-]+)=(?P<value>[^\0\s&\"']+)"),
        ("=", r"(?<![\w-])(?P<name>[\w-]+)=[\"'](?P<value>[^\0\"']+)"),
    )
]
# These patterns always match a credential, and have only the group "value".
_PLACES = [
    (word, re.compile(pattern))
    for word, pattern in (
        ("token", r"(?i)\bbearer +(?P<value>[^\0\s\"']+)"),
        ("login", r"://(?P<value>[^\0\s/?#\"']*:[^\0\s/?#\"']+|[^\0\s/?#\"']{20,})@"),
        (
            "login",
            r"\0(?:-[A-Za-z]*[uU]\0*|--(?:proxy-)?user[\0=]+)(?!\d+:\d+\0)(?P<value>[^\0:/-][^\0:/]*:(?!//)[^\0]*)",
        ),
        ("login", r" (?:-u|--user) +[\"']?(?P<value>[^\0\s\"':]+:[^\0\s\"']*)"),
        ("cookie", r"\0-b\0+(?P<value>[^\0=]+=[^\0]+)"),
        ("token", r"\0--oauth2-bearer\0+(?P<value>[^\0]+)"),
        ("password", r"\b(?:mysql|mariadb)[\w-]*\0.{0,500}?(?<=\0)-p(?P<value>[^\0]+)"),
        ("password", r"\b(?:mysql|mariadb)[\w-]* [^\0]{0,500}?(?<= )-p[\"']?(?P<value>[^\0\s\"']+)"),
        ("password", r"\b(?:sshpass|mongo\w*)\0.{0,500}?(?<=\0)-p\0*(?P<value>[^\0]+)"),
        ("password", r"\bredis-cli\0.{0,500}?(?<=\0)-a\0+(?P<value>[^\0]+)"),
        ("password", r"\b(?:sqlcmd|bcp)\0.{0,500}?(?<=\0)-P\0*(?P<value>[^\0]+)"),
        ("password", r"\blftp\0.{0,500}?(?<=\0)-u\0*[^\0,]+,(?P<value>[^\0]+)"),
        ("password", r"\bsmbclient\0.{0,500}?(?<=\0)-U\0*[^\0%]+%(?P<value>[^\0]+)"),
        ("key", r"https?://[^\0\s]{1,200}?/cron/(?P<value>(?=[\w-]*\d)(?=[\w-]*[A-Z])[\w-]{32,})"),  # Drupal
        ("code", rf"[?&]code=(?P<value>{FUNCTION_KEY})"),
        ("ping", r"\bhc-ping\.com/(?P<value>[\w-]{20,})"),
    )
]
_ADDRESS = re.compile(r"https?://(?P<value>[^\0\1\s\"'?@]+)(?![^\0\1\s\"'?])")
# A variable's name is shorter than a header's: DB_PASS, STRIPE_KEY, MYSQL_PWD.
_SHORT_ENDING = re.compile(r"(?i).+_(pass|pwd|pw|key|auth)")


class Span(NamedTuple):
    start: int
    end: int
    word: str


class Secrets:
    """The secret names assigned in one file. Different values get different names."""

    def __init__(self) -> None:
        self._names: dict[tuple[str, str], str] = {}
        self._numbering = Numbering("_")

    def name(self, wanted: str, value: str) -> str:
        if (wanted, value) not in self._names:
            self._names[wanted, value] = self._numbering.unique(wanted)
        return self._names[wanted, value]


@lru_cache(maxsize=1024)
def variable_holds_credential(name: str, value: str) -> bool:
    return _is_credential(name, value) or any(_spans(BREAK + value.replace(" ", BREAK))) or any(_spans(value))


def ends_with_credential(command: str) -> bool:
    text = unquoted(command)
    return any(span.end == len(text) for span in _spans(text))


def without_credentials(command: str) -> str:
    """The command's words, joined by spaces, from which the job's name is made."""
    text = unquoted(command)
    for span in reversed(_spans(text)):
        text = text[: span.start] + text[span.end :]
    return text.replace(BREAK, " ").replace(EXPANSION, "$")


def with_references(command: str, title: str, secrets: Secrets) -> tuple[str, dict[str, str]]:
    """The command with a variable in place of each credential, and for each such variable a word for what it holds."""
    if not (spans := _spans(text := unquoted(command))):
        return command, {}
    read = list(characters(command))
    pieces, used, done = [], {}, 0
    for start, end, word in spans:
        name = secrets.name(secret_name(title[:60], word[-30:]), text[start:end])
        start, end, written = reference(name, command, read[start], read[end - 1])
        pieces += [command[done:start], written]
        used[name], done = word, end
    return "".join(pieces) + command[done:], used


def _is_credential(name: str, value: str) -> bool:
    if value.startswith(("/", "~/", "./")) and name.lower().endswith(("key", "credentials")):
        return False  # The path of a file.
    return header_holds_credential(name, value) or bool(value and _SHORT_ENDING.fullmatch(name))


def _candidates(text: str) -> Iterator[Span]:
    for word, pattern in _PLACES:
        for match in pattern.finditer(text):
            yield Span(*match.span("value"), word)
    for sign, pattern in _NAMED:
        position = 0
        while sign in text and (named := pattern.search(text, position)):
            if _is_credential(named["name"], named["value"]):
                yield Span(*named.span("value"), named["name"].lstrip("-"))
            position = named.start("value")
    for match in _ADDRESS.finditer(text):
        if address_holds_credential(match[0]):
            yield Span(match.start(), match.end(), "address")


@lru_cache(maxsize=8)  # A command is searched for its title, and again for its script.
def _spans(text: str) -> Sequence[Span]:
    """Sorted, with no overlaps. Skips values that the shell computes, since the file does not contain them."""
    spans: list[Span] = []
    for span in sorted(_candidates(text), key=lambda each: (each.start, -each.end)):
        if EXPANSION in (value := text[span.start : span.end]):
            # Of "$USER:password", the password is still written out.
            user, _, password = value.partition(":")
            if span.word != "login" or not password or EXPANSION in password:
                continue
            span = Span(span.start + len(user) + 1, span.end, "password")
        elif re.match(r"\$[A-Za-z_{(]\w*[})]?$", value) and value.upper() == value:
            continue  # A variable, quoted for an inner shell.
        if not spans or span.start >= spans[-1].end:
            spans.append(span)
        elif span.end > spans[-1].end:
            spans[-1] = spans[-1]._replace(end=span.end)
    return spans
