import asyncio
import sqlite3
import sys
import threading
from contextlib import closing
from subprocess import PIPE

import pytest

from tests.store.records import A, B, C, bodies, put, save
from tickwork.store import queries
from tickwork.store.port import Expect, Key, Record, StoreUnavailable, Write
from tickwork.store.sqlite import schema as sqlite_schema
from tickwork.store.sqlite import statements
from tickwork.store.sqlite.statements import page_sql


@pytest.fixture
def path(tmp_path):
    return tmp_path / "new" / "tickwork.db"


@pytest.fixture
def store_url(path):
    return f"sqlite:{path}"


@pytest.fixture
def db(path):
    """Somebody else's connection to the same file."""
    with closing(sqlite_schema.connect(path)) as connection:
        yield connection


async def test_a_new_file_is_private(store, path):
    await save(store, put(A))
    assert {file.stat().st_mode & 0o777 for file in path.parent.iterdir()} == {0o600}


def test_commits_are_durable(db):
    pragmas = ("journal_mode", "synchronous", "user_version")
    assert [db.execute(f"PRAGMA {name}").fetchone()[0] for name in pragmas] == ["wal", 2, 1]


def test_every_query_takes_its_page_from_an_index_in_order(db):
    for query in queries.QUERIES:
        sql = page_sql(query, has_stop=True, has_shard=query.sharded)
        parameters = dict.fromkeys(("value", "start", "stop", "shard", "limit"), 1)
        plan = db.execute(f"EXPLAIN QUERY PLAN {sql}", parameters).fetchall()
        [(parent, search)] = [(parent, step) for _, parent, _, step in plan if f"SEARCH {query.kind} " in step]
        narrowed = f"{query.where}=? AND " if query.where and not query.contains else ""
        assert f"INDEX {sqlite_schema.index_name(query)} ({narrowed}{query.order}>? AND {query.order}<?)" in search
        assert not [step for _, under, _, step in plan if under == parent and "TEMP B-TREE" in step]


async def test_a_file_from_a_newer_tickwork_is_refused_untouched(store, path):
    path.parent.mkdir()
    with closing(sqlite3.connect(path)) as newer:
        newer.execute("PRAGMA user_version = 2")
    before = path.read_bytes()
    with pytest.raises(StoreUnavailable, match="newer Tickwork"):
        await save(store, put(A))
    assert (path.read_bytes(), list(path.parent.iterdir())) == (before, [path])


async def test_the_store_recovers_once_its_file_is_usable(store, path):
    path.parent.write_text("a file where the folder should be")
    with pytest.raises(StoreUnavailable, match="File exists"):
        await store.read([A])
    path.parent.unlink()
    path.parent.mkdir()
    path.write_text("not a database " * 100)
    with pytest.raises(StoreUnavailable, match="not a database"):
        await save(store, put(A))
    path.unlink()
    await save(store, put(A))
    assert await bodies(store, A) == ["{}"]


async def test_reads_and_an_idle_purge_go_on_while_a_write_waits_for_a_lock(store, db):
    await save(store, put(A, "old"))
    db.execute("BEGIN IMMEDIATE")
    waiting = asyncio.create_task(save(store, put(A, "new")))
    assert await bodies(store, A) == ["old"]
    await store.purge(1)
    assert not waiting.done()
    db.execute("COMMIT")
    await waiting
    assert await bodies(store, A) == ["new"]


async def test_a_lock_that_is_never_released_fails_the_write(store, db, monkeypatch):
    monkeypatch.setattr(sqlite_schema, "BUSY_SECONDS", 0.01)
    db.execute("BEGIN IMMEDIATE")
    with pytest.raises(StoreUnavailable, match="locked"):
        await save(store, put(A))
    db.execute("COMMIT")
    await save(store, put(A, expect=Expect.ABSENT))


async def test_a_call_that_fails_midway_writes_nothing(store, db):
    db.execute("CREATE TRIGGER broken BEFORE INSERT ON items BEGIN SELECT RAISE(FAIL, 'broken'); END")
    with pytest.raises(StoreUnavailable, match="broken"):
        await save(store, put(A), put(Key("items", "a")))
    await save(store, put(B))
    assert await bodies(store, A, B) == [None, "{}"]


async def test_a_damaged_row_does_not_break_its_page(store, db):
    await save(store, *(put(key, label=["x"]) for key in (A, B, C)))
    db.execute("UPDATE schedules SET body = NULL, fields = '{', size = NULL WHERE id = 'a'")
    db.execute("UPDATE schedules SET body = x'ff', label = '[' WHERE id = 'b'")
    page = await store.query(queries.SCHEDULES, limit=5)
    assert [record.body for record in page.records] == ["", "\ufffd", "{}"]
    labelled = await store.query(queries.SCHEDULES_BY["label"], "x", limit=5)
    assert [record.key for record in labelled.records] == [A, C]


async def test_purge_takes_one_batch_of_each_kind_at_once_and_the_rest_while_others_write(store):
    keys = [Key(("executions", "items")[n % 2], str(n)) for n in range(5100)]
    await save(store, *(Write(key, Record(key, 1, {}, "{}", n), Expect.ABSENT) for n, key in enumerate(keys)))
    await store.purge(4999)
    assert await bodies(store, *keys[:1000]) == [None] * 1000
    await save(store, put(A))
    assert await bodies(store, keys[4999]) == ["{}"]
    while (left := await bodies(store, *keys)).count("{}") > 100:
        await asyncio.sleep(0.01)
    assert left == [None] * 5000 + ["{}"] * 100


COUNT_TO_25 = """
import asyncio, sys
from tickwork.store import open_store
from tickwork.store.port import Expect, Key, Record, Unwritten, Write

async def count(store, key, counted=0):
    while counted < 25:
        [old] = await store.read([key])
        new = Record(key, 1, {}, str(int(old.body) + 1 if old else 1))
        counted += await store.write([[Write(key, new, old.version if old else Expect.ABSENT)]]) != [Unwritten.CONFLICT]

store = open_store(sys.argv[1])
print("ready", flush=True)
sys.stdin.read()
asyncio.run(count(store, Key("schedules", "a")))
"""


async def test_processes_that_create_the_file_together_lose_no_update(store, store_url):
    command = (sys.executable, "-c", COUNT_TO_25, store_url)
    processes = [await asyncio.create_subprocess_exec(*command, stdin=PIPE, stdout=PIPE) for _ in range(4)]
    for process in processes:
        await process.stdout.readline()
    for process in processes:
        process.stdin.close()
    assert [await process.wait() for process in processes] == [0] * 4
    assert await bodies(store, A) == ["100"]


@pytest.mark.parametrize(
    ("sizes", "is_on_the_loop"), [([9, 9, 9], True), ([9, 900_000, 9], True), ([400_000] * 3, False)]
)
async def test_only_a_read_of_few_bytes_runs_on_the_event_loop(store, monkeypatch, sizes, is_on_the_loop):
    keys, texts = [Key("executions", name) for name in "abc"], ["x" * size for size in sizes]
    await store.write(
        [[Write(key, Record(key, 7, {}, text), Expect.ANYTHING)] for key, text in zip(keys, texts, strict=True)]
    )
    await store.read(keys[:1])  # This opens the connection.
    threads, real = set(), statements._record
    monkeypatch.setattr(statements, "_record", lambda *row: threads.add(threading.current_thread()) or real(*row))
    assert [each.body for each in await store.read(keys)] == texts
    assert [each.body for each in (await store.scan("executions", None, 9)).records] == texts
    assert [each is threading.current_thread() for each in threads] == [is_on_the_loop]
