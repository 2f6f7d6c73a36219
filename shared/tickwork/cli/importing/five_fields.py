"""A cloud's cron expression, in a spelling that Tickwork takes."""

import re

from tickwork.cli.importing.result import LeftOut
from tickwork.model.text.jsontext import shown


def five_fields(text: str) -> list[str]:
    """A step as long as its field, as in `0 */24 * * *`, matches only 0. Tickwork refuses it as a likely slip."""
    if len(fields := text.split()) != 5:
        raise LeftOut(f"its schedule {shown(text)} does not have five fields")
    for place, size in enumerate((60, 24)):
        if (step := re.fullmatch(r"\*/([0-9]{1,9})", fields[place])) and int(step[1]) >= size:
            fields[place] = "0"
    return fields


def has_both_days(fields: list[str]) -> bool:
    return not {fields[2], fields[4]} & {"*", "?"}
