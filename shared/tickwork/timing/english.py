"""Numbers and lists, as a description of a timing writes them."""

from collections.abc import Iterable

_ORDINALS = {1: "first", 2: "second", 3: "third", 4: "fourth", 5: "fifth"}


def ordinal(number: int) -> str:
    return f"{number}{'th' if 11 <= number % 100 <= 13 else {1: 'st', 2: 'nd', 3: 'rd'}.get(number % 10, 'th')}"


def position(number: int) -> str:
    """2 is "second", and 12 is "12th". A negative number counts from the end."""
    if number < 0:
        return "last" if number == -1 else f"{position(-number)}-to-last"
    return _ORDINALS.get(number) or ordinal(number)


def plural(noun: str, count: int) -> str:
    return noun if count == 1 else f"{noun}s"


def listed(each: Iterable[str], most: int | None = None) -> str:
    """A list of more than `most` words is cut to that length, and ends in "and 3 more"."""
    words = list(each)
    if most and len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1} more"]
    return words[0] if len(words) == 1 else f"{', '.join(words[:-1])} and {words[-1]}"
