"""Version 1 of the dump, made from the SQLite store in format 1. The file is never rewritten."""

import pytest

from tests.formats.stores import FORMAT_1
from tests.formats.test_format_1 import (  # noqa: F401
    test_the_api_answers_as_it_did,
    test_the_live_work_runs_on_to_its_end,
    world,
)
from tests.support.dumps import on
from tickwork.model.text.jsontext import loads


@pytest.fixture
def recorded(store_url):
    on(store_url)("restore", str(FORMAT_1.parent / "dumps" / "1.jsonl"))
    answers = loads((FORMAT_1 / "sqlite-answers.json").read_bytes())
    answers["/v1/status"]["last_tick_at"] = None  # No tick has come to the new store.
    return answers
