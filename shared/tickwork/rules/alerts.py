"""Builds the input of a `notify` run, for alerts about schedules, queues and reviews."""

import html
from collections.abc import Mapping
from typing import Literal
from urllib.parse import quote

from tickwork.model.text.jsontext import JsonText

Place = tuple[Literal["schedules", "runs", "queues"], str]
"""A section of the web page, and the id of an entry in that section."""

QUOTED_LENGTH = 800
"""The most characters of an error or a review's question that an alert quotes."""


def alert_input(event: str, about: Mapping[str, object], text: str, place: Place, public_url: str | None) -> JsonText:
    section, name = place
    url = f"{public_url.rstrip('/')}/#/{section}/{quote(name, safe='')}" if public_url else None
    # Slack reads <...> as a mention or a link, and these three escapes as plain text.
    text = html.escape(f"{text}\n{url}" if url else text, quote=False)
    return JsonText.of({"event": event, **about, "text": text, "url": url})
