"""An old file gains the columns and indexes that today's queries need."""

import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from tests.formats.stores import FORMAT_1, load
from tickwork.store.queries import SHARERS, Query
from tickwork.store.sqlite import schema as sqlite_schema
from tickwork.store.sqlite.statements import page


@pytest.fixture
def path(tmp_path):
    load(FORMAT_1, f"sqlite:{tmp_path / 'old.db'}")
    return tmp_path / "old.db"


def layout(path):
    with closing(sqlite_schema.connect(path)) as db:
        return sorted(db.execute("SELECT name, sql FROM sqlite_master")), db.execute("PRAGMA user_version").fetchall()


def test_an_old_file_ends_up_like_a_new_one_however_many_open_it_at_once(path, tmp_path):
    with ThreadPoolExecutor(6) as threads:
        layouts = list(threads.map(layout, [path] * 6))
    assert layouts == [layout(tmp_path / "new.db")] * 6
    assert layouts[0][1] == [(1,)]


def test_a_new_query_finds_the_rows_that_were_written_before_it(path, monkeypatch):
    by_team = Query("cursors", "id", "team")
    monkeypatch.setattr(sqlite_schema, "QUERIES", (by_team,))
    with closing(sqlite3.connect(path)) as old, old:
        rows = [("ours", '{"team":"a"}'), ("theirs", '{"team":"b"}'), ("damaged", "{")]
        old.executemany("INSERT INTO cursors (id, fields) VALUES (?, ?)", rows)
    with closing(sqlite_schema.connect(path)) as db:
        assert [each.key.id for each in page(db, by_team, "a", None, None, None, 9).records] == ["ours"]


def test_a_migration_that_fails_part_way_leaves_the_file_as_it_was(path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(sqlite3.OperationalError):
        patch.setattr(sqlite_schema, "QUERIES", (SHARERS, Query("cursors", "id", "no'sql")))
        sqlite_schema.connect(path)
    with closing(sqlite3.connect(path)) as db:
        assert db.execute("SELECT name FROM sqlite_master WHERE sql LIKE '%shared%'").fetchall() == []
