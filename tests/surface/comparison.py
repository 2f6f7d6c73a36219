"""What would break for a user who moved from one surface to another.

A surface maps each name to facts about it. The last word of a name is a part of what the words before it name, so
"tickwork apply --prune" belongs to "tickwork apply". The facts are:

- `takes`: what a user may supply, as types and quoted values. With it go `required`, `default` and limits.
- `gives`: what a user may get. With it goes `optional`.
- `is`: other things that must stay true, such as an argument's position.
"""

import math

UPPER_LIMITS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
LOWER_LIMITS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
LIMITS = (*UPPER_LIMITS, *LOWER_LIMITS, "pattern")


def breaks(old, new):
    found = []
    for name, before in old.items():
        if name in new:
            found += [f"{name}: {each}" for each in _changes(before, new[name])]
        elif _owner(name) in new or _owner(name) not in old:  # The parts of what has gone need no lines of their own.
            found.append(f"{name}: is gone")
    added = (name for name, facts in new.items() if name not in old and facts.get("required"))
    return found + [f"{name}: is a new required input" for name in added if _owner(name) in old]


def _owner(name):
    return name.rpartition(" ")[0]


def _changes(old, new):
    if new.get("required") and not old.get("required"):
        yield "is now required"
    elif old.get("default") != new.get("default"):
        yield f"the default was {old.get('default')!r}, and is now {new.get('default')!r}"
    if new.get("optional") and not old.get("optional"):
        yield "may now be missing"
    yield from (f"is no longer {each}" for each in old.get("is", ()) if each not in new.get("is", ()))
    yield from (f"no longer takes {each}" for each in old.get("takes", ()) if not _covers(new.get("takes", ()), each))
    if "gives" in old:
        # An answer may gain a value, such as a status, but its readers are not ready for another type.
        types = [_type_of(each) for each in old["gives"]]
        yield from (f"may now give {each}" for each in new.get("gives", ["nothing"]) if not _covers(types, each))
    narrower = [key for key in UPPER_LIMITS if new.get(key, math.inf) < old.get(key, math.inf)]
    narrower += [key for key in LOWER_LIMITS if new.get(key, -math.inf) > old.get(key, -math.inf)]
    narrower += ["pattern"] if new.get("pattern") not in (None, old.get("pattern")) else []
    yield from (f"{key} was {old.get(key, 'not set')}, and is now {new[key]}" for key in narrower)


def _type_of(choice):
    """`'active'` is a string, and `list of 'active'` is a list of string."""
    container, quote, _ = choice.partition("'")
    return f"{container}string" if quote else choice


def _covers(choices, choice):
    anything = f"{''.join(choice.rpartition(' of ')[:2])}any"
    return not {"any", anything, choice, _type_of(choice), choice.replace("integer", "number")}.isdisjoint(choices)
