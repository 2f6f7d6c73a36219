"""Names that are valid, unique, and the same on a second import, even if the jobs have changed places."""

import hashlib
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

from tickwork.cli.common.errors import UserError
from tickwork.cli.importing.result import Job
from tickwork.model.text.jsontext import dumps

_LONGEST = 80  # An id may have 100 characters, which leaves room for a suffix.
_STOCK_NAMES = ("calendar", "basic")
"""Outlook's title for everyone's first calendar, and the file name of every feed of Google's."""


def slug(title: str) -> str:
    if not title.isascii():
        title = "".join(each for each in unicodedata.normalize("NFKD", title) if not unicodedata.combining(each))
    return "-".join(re.findall(r"[A-Za-z0-9_]+", title))[:_LONGEST].strip("-") or "job"


def calendar_name(title: str, file_stem: str) -> str:
    """A name that another calendar is unlikely to get, since the second to be applied would replace the first."""
    for each in (title, file_stem):
        letters = [unicodedata.name(letter, "") for letter in each if letter.isalpha()]
        is_latin = letters and all(letter.startswith("LATIN") for letter in letters)
        if is_latin and slug(each).lower() not in _STOCK_NAMES:
            return slug(each)
    raise UserError("neither its title nor its file's name gives the calendar a name of its own; add --name")


class Numbering:
    """Gives out each name once. Later ones that `key` finds equal get a number."""

    def __init__(self, separator: str, key: Callable[[str], str] = str) -> None:
        self._separator, self._key = separator, key
        self._last_numbers: dict[str, int] = {}

    def unique(self, wanted: str) -> str:
        name, key = wanted, self._key(wanted)
        while self._key(name) in self._last_numbers:
            self._last_numbers[key] += 1
            name = f"{wanted}{self._separator}{self._last_numbers[key]}"
        self._last_numbers[self._key(name)] = 1
        return name


def job_names(jobs: Sequence[Job]) -> list[str]:
    """Jobs that share a title get a suffix: their qualifiers, else a hash of what they do and when, else a number."""
    slugs = [slug(job.title) for job in jobs]
    qualified = [slug(f"{job.title} {job.qualifier}") for job in jobs]
    uses = Counter(each.lower() for each in slugs)
    qualified_uses = uses + Counter(each.lower() for each in qualified)
    alike = Counter(_mark(job) for job, plain in zip(jobs, slugs, strict=True) if uses[plain.lower()] > 1)

    def name_of(job: Job, plain: str, longer: str) -> str:
        if uses[plain.lower()] == 1:
            return plain
        if qualified_uses[longer.lower()] == 1:
            return longer
        # Hash the detail only to break a tie, so that editing a command seldom renames its job.
        return f"{longer}-{_mark(job, job.detail if alike[_mark(job)] > 1 else '')}"

    numbering = Numbering("-", secret_name)
    return [numbering.unique(name) for name in map(name_of, jobs, slugs, qualified)]


def _mark(job: Job, detail: str = "") -> str:
    # The address and the script are not hashed whole, since a short password could be guessed from its hash.
    when = [[each.get(name) for name in ("cron", "interval", "rrule", "timezone")] for each in job.schedules]
    return hashlib.sha256(dumps([job.title + detail, when]).encode(errors="replace")).hexdigest()[:6]


def secret_name(*words: str) -> str:
    name = "_".join(re.findall(r"[A-Z0-9]+", " ".join(words).upper()))
    return name if name[:1].isalpha() else f"JOB_{name}"
