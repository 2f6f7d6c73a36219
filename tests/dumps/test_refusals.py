"""What goes wrong around a move, and that nothing is lost by it."""

import asyncio
import gzip
import io
import subprocess

import pytest

from tests.cli.processes import TICKWORK, clean_environment
from tests.store.records import put, save
from tests.support.dumps import on
from tests.support.world import FailedWrite, LostReply, WatchedStore, World, only_tick
from tickwork.dumps.contents import SERVERS
from tickwork.dumps.dump import dump
from tickwork.dumps.file import DumpWriter
from tickwork.dumps.restore import restore
from tickwork.model.errors import Refusal
from tickwork.model.workflow import Workflow
from tickwork.records.marks import RESTORING
from tickwork.store import open_store
from tickwork.store.port import Key, Record, StoreUnavailable


def unwatched(stage, total):
    return lambda done: None


@pytest.fixture
def file(world, store_url, tmp_path):
    """A dump of a workflow and of more schedules than one write takes."""
    world.fill(600, cron="@never")
    world.schedule("due")
    on(store_url)("dump", str(tmp_path / "dump"))
    return tmp_path / "dump"


@pytest.fixture
def new(tmp_path):
    return f"sqlite:{tmp_path / 'new.db'}"


def restore_with(store_url, file, on_write):
    class Watched(WatchedStore):
        async def write(self, groups):
            return await (self.real if groups[0][0].key == RESTORING else super()).write(groups)

    async def work():
        store = Watched(open_store(store_url), on_write)
        try:
            await restore(store, io.BytesIO(file.read_bytes()), 0, unwatched)
        finally:
            await store.close()

    asyncio.run(work())


def interrupt_restore(store_url, file):
    with pytest.raises(StoreUnavailable):
        restore_with(store_url, file, FailedWrite(lambda value: value.id == "s000599", StoreUnavailable()))


def test_a_dump_is_private_and_replaces_no_file(file, store_url):
    assert file.stat().st_mode & 0o777 == 0o600
    file.write_text("mine")
    assert "already exists" in on(store_url)("dump", str(file), code=1).stderr
    assert file.read_text() == "mine"
    assert not list(file.parent.glob("*.partial"))


def test_a_mistyped_store_or_folder_is_named(new, file, store_url):
    assert "there is no file" in on(new)("dump", f"{file}2", code=1).stderr
    assert "not set" in on("")("dump", f"{file}2", code=1).stderr
    assert "cannot be written" in on(store_url)("dump", f"{file}2/dump", code=1).stderr
    assert "cannot be read" in on(new)("restore", f"{file}2", code=1).stderr


@pytest.mark.parametrize(
    "change",
    [
        lambda world: world.schedule("added"),
        lambda world: world.tamper(Workflow, "job", lambda record: record),
        lambda world: world.expire(Workflow, "job"),
        lambda world: world.tick(),
    ],
    ids=["added", "rewritten", "deleted", "an idle tick"],
)
def test_a_dump_fails_if_the_store_changes_between_its_passes(world, store_url, new, change):
    def track(stage, total):
        if total is not None:
            change(world)
        return lambda done: None

    with pytest.raises(Refusal, match="changed during the dump"):
        asyncio.run(dump(world.store, written := io.BytesIO(), 0, track))
    assert "cut short" in on(new)("restore", "-", typed=written.getvalue(), code=1).stderr


def test_a_dump_tells_a_running_server_from_a_killed_one(world, store_url, monkeypatch):
    monkeypatch.setattr("tickwork.dumps.dump.WATCH_SECONDS", 1)
    server = Key(SERVERS, "one")

    def announce():
        world.do(lambda engine: save(engine.store, put(server)))

    def track(stage, total):
        if total is not None:
            announce()
        return lambda done: None

    announce()
    with pytest.raises(Refusal, match="server is running"):
        asyncio.run(dump(world.store, io.BytesIO(), 0, track))
    assert SERVERS.encode() not in on(store_url)("dump", "-").stdout_bytes


def test_a_file_that_is_not_a_whole_dump_is_refused_before_anything_is_written(file, new):
    whole = file.read_bytes()
    lines = whole.splitlines(keepends=True)
    writer = DumpWriter(later := io.BytesIO())
    writer.add(Record(Key("unheard_of", "a"), 1, {}, "{}"))
    writer.finish()
    for content, cause in [
        (b"".join(lines[:-1]), "cut short"),
        (whole[:-200], "cut short"),
        (b"".join(lines[:5] + lines[6:]), "altered"),
        (whole.replace(b"@never", b"@daily"), "altered"),
        (whole * 2, "altered"),
        (b"".join([*lines[:5], b"\xff\n", *lines[5:]]), "damaged at line 6"),
        (whole.replace(b'dump":1', b'dump":2'), "newer Tickwork"),
        (later.getvalue(), "newer Tickwork"),
        (gzip.compress(whole), "compressed"),
        (whole.decode().encode("utf-16"), "UTF-16"),
        (b"workflows: {}\n", "tickwork apply"),
        (b"", "is empty"),
    ]:
        assert cause in on(new)("restore", "-", typed=content, code=1).stderr
    assert not (file.parent / "new.db").exists()

    saved_on_windows = b"\xef\xbb\xbf" + whole.replace(b"\n", b"\r\n")
    assert "Restored 604 records" in on(new)("restore", "-", typed=saved_on_windows).stdout


def test_a_dump_goes_through_a_pipe(file, store_url, new):
    piped = on(store_url)("dump", "-").stdout_bytes
    assert piped == file.read_bytes()
    env = clean_environment() | {"TICKWORK_STORE": new}
    assert b"Restored 604 records" in subprocess.check_output([*TICKWORK, "restore", "-"], input=piped, env=env)


def test_a_restore_refuses_a_store_with_other_data_but_may_be_repeated(world, file, store_url):
    on(store_url)("restore", str(file))
    world.delete("/v1/schedules/due")
    assert "already holds workflows, schedules" in on(store_url)("restore", str(file), code=1).stderr
    world.get("/v1/schedules/due", status=404)
    world.schedule("still-usable")


def test_a_restore_outlasts_a_lost_reply(file, new):
    restore_with(new, file, lost := LostReply(lambda value: value.id == "due"))
    assert not lost.left
    assert on(new)("dump", "-").stdout_bytes == file.read_bytes()


def test_an_interrupted_restore_is_finished_only_by_the_same_dump(world, file, store_url, new):
    interrupt_restore(new, file)
    env = clean_environment() | {"TICKWORK_STORE": new, "TICKWORK_API_TOKEN": "token"}
    served = subprocess.run([*TICKWORK, "serve", "--port", "0"], env=env, capture_output=True, text=True, timeout=60)
    assert (served.returncode, "has not finished" in served.stderr) == (1, True)
    assert "has not finished" in on(new)("dump", f"{file}2", code=1).stderr
    assert [each.name for each in file.parent.glob("*dump*")] == ["dump"]

    world.schedule("added")
    other = on(store_url)("dump", "-").stdout_bytes
    assert "another dump" in on(new)("restore", "-", typed=other, code=1).stderr
    on(new)("restore", str(file))
    assert on(new)("dump", "-").stdout_bytes == file.read_bytes()


def test_a_process_that_has_left_the_store_empty_waits_for_the_restore(file, new, receiver, tickwork_env):
    with World(new, receiver, tickwork_env) as world:
        world.distrust_the_clock()
        world.tick()
        world.post("/v1/schedules/absent/pause", {}, 404)
        interrupt_restore(new, file)
        world.jump("1m")

        with pytest.raises(StoreUnavailable, match="has not finished"):
            world.do(only_tick)
        world.put("/v1/workflows/other", {"review": "Go on?"}, status=503)
        assert "has not finished" in world.http.get(f"{world.url}/v1/status").text
        assert not receiver.calls

        on(new)("restore", str(file))
        world.tick()
        assert len(world.delivered()) == 1


def test_a_change_to_what_has_not_arrived_is_to_be_sent_again(world, store_url, tmp_path, new, receiver, tickwork_env):
    world.fill(600, cron="@never")
    world.schedule("yearly")
    hook = f"/hooks/yearly?token={world.post('/v1/schedules/yearly/hook', {'in_url': True})['secret']}"
    world.start(execution_id="run")
    on(store_url)("dump", str(file := tmp_path / "dump"))
    cancel_all = "/v1/bulk/executions/cancel", {"filter": {"workflow": "job"}}

    with World(new, receiver, tickwork_env) as moved:
        moved.distrust_the_clock()
        interrupt_restore(new, file)
        moved.get("/v1/schedules/yearly", status=404)
        assert moved.get("/v1/keys")["keys"] == []
        for path, body in [cancel_all, ("/v1/executions/run/cancel", {}), (hook, {}), ("/callbacks/run/secret", {})]:
            assert "has not finished" in str(moved.post(path, body, 503))
        moved.delete("/v1/schedules/yearly", status=503)

        on(new)("restore", str(file))
        assert moved.post(*cancel_all)["done"] == ["run"]
        moved.post(hook, {}, 202)


def test_a_restore_does_not_finish_if_something_else_wrote_meanwhile(file, new, receiver, tickwork_env):
    interrupt_restore(new, file)
    with World(new, receiver, tickwork_env) as world:  # Under a test's clock, it does not look for a restore.
        world.workflow("other")
    assert "differs from the dump" in on(new)("restore", str(file), code=1).stderr
