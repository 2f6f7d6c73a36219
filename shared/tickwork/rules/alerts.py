"""What every alert's input holds, whether it is about a schedule, a queue or a review."""

import html
from collections.abc import Mapping
from typing import Literal
from urllib.parse import quote

from tickwork.model.text.jsontext import JsonText

Place = tuple[Literal["schedules", "runs", "queues"], str]
"""A section of the page, and an id in it."""

QUOTED_LENGTH = 800
"""The most that an alert's text takes of an error or a question."""


def alert_input(event: str, about: Mapping[str, object], text: str, place: Place, public_url: str | None) -> JsonText:
    section, name = place
    url = f"{public_url.rstrip('/')}/#/{section}/{quote(name, safe='')}" if public_url else None
    # Slack reads <...> as a mention or a link, and these three escapes as plain text.
    text = html.escape(f"{text}\n{url}" if url else text, quote=False)
    return JsonText.of({"event": event, **about, "text": text, "url": url})
