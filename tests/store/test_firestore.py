import asyncio
import secrets
from contextlib import suppress
from datetime import UTC, datetime

import pytest
from google.api_core import exceptions
from google.cloud.firestore_v1 import types
from google.cloud.firestore_v1.services.firestore import FirestoreAsyncClient
from google.cloud.firestore_v1.services.firestore.transports import FirestoreGrpcAsyncIOTransport

from tests.store.records import A, B, C, bodies, put, save
from tests.support.processes import eventually
from tests.support.proxy import Proxy
from tickwork.store import open_store, queries
from tickwork.store.firestore import client as firestore_client
from tickwork.store.firestore import store as firestore
from tickwork.store.firestore.client import Client
from tickwork.store.firestore.documents import document_name
from tickwork.store.port import Expect, Key, Record, StoreUnavailable, Unwritten, Write, shard_of


@pytest.fixture
def store_url(tickwork_emulator):
    return f"firestore://test-{secrets.token_hex(8)}"


@pytest.fixture
def proxy(tickwork_emulator):
    with Proxy(tickwork_emulator) as running:
        yield running


@pytest.fixture
async def proxied(store_url, proxy, monkeypatch):
    """The same database as `store`, reached through the proxy."""
    with monkeypatch.context() as patch:
        patch.setenv("FIRESTORE_EMULATOR_HOST", proxy.address)
        opened = open_store(store_url)
    await opened.read([A])
    yield opened
    await opened.close()


@pytest.fixture
async def google(store):
    """Google's own client, for the same database."""
    async with FirestoreAsyncClient(transport=FirestoreGrpcAsyncIOTransport(channel=store._channel())) as client:
        yield client


def fail_once(monkeypatch, method, error):
    """For errors that the emulator never gives. Later calls reach it as usual."""

    async def fail(*_, **__):
        monkeypatch.setattr(Client, method, real)
        raise error

    real = getattr(Client, method)
    monkeypatch.setattr(Client, method, fail)


async def test_a_document_has_the_fields_that_indexes_and_ttl_rely_on(store, google):
    await save(store, Write(A, Record(A, 1, {"due": "1"}, "{}", 4_102_444_800_000), Expect.ABSENT), put(B))
    a, b = [await google.get_document({"name": document_name(store._root, key)}) for key in (A, B)]
    assert a.name.endswith("/documents/tickwork_schedules/ca97-a")
    assert set(b.fields) == {"id", "shard", "format", "body", "nonce"}
    assert a.fields["shard"].integer_value == shard_of("a")
    assert a.fields["due"].string_value == "1"
    assert a.fields["expires_at"].timestamp_value == datetime(2100, 1, 1, tzinfo=UTC)


async def test_a_named_database_is_its_own(store, store_url):
    named = open_store(f"{store_url}/other")
    await save(named, put(A))
    assert (await bodies(named, A), await bodies(store, A)) == (["{}"], [None])
    await named.close()


async def test_a_damaged_document_comes_back_empty_and_can_be_replaced(store, google):
    await save(store, put(C, due="3"))
    number = types.Value(integer_value=7)
    for key, damage in ((A, {}), (B, {"id": number, "body": number, "format": number, "expires_at": number})):
        fields = {"shard": number, "due": types.Value(string_value="1" + key.id), "state": number, **damage}
        document = types.Document(name=document_name(store._root, key), fields=fields)
        await google.update_document({"document": document})
    a, b, c = (await store.query(queries.DUE_SCHEDULES, limit=5)).records
    assert (a[:5], b[:5], c.body) == ((A, 1, {"due": "1a"}, "", None), (B, 1, {"due": "1b"}, "", None), "{}")
    await save(store, put(A, expect=a.version), put(B, expect=b.version))


async def test_a_write_whose_reply_is_lost_is_unknown_and_is_not_sent_again(store, proxied, proxy):
    proxy.drop_replies()
    a, b, c = (put(key, expect=Expect.ABSENT) for key in (A, B, C))
    writing = asyncio.create_task(proxied.write([[a], [b, c]]))
    while None in await store.read([A, B, C]):
        pass
    proxy.cut()
    # With the way clear again, a retry would come back as a conflict with itself.
    proxy.restore()
    assert await writing == [Unwritten.UNKNOWN] * 2


async def test_calls_fail_while_the_store_is_down_and_work_once_it_is_back(proxied, proxy, monkeypatch):
    monkeypatch.setattr(firestore, "READ_RETRY_SECONDS", 0.1)
    proxy.cut()
    with pytest.raises(StoreUnavailable, match="Firestore cannot be read"):
        await proxied.read([A])
    with pytest.raises(StoreUnavailable, match="Firestore cannot be read"):
        await proxied.query(queries.SCHEDULES, limit=1)
    assert await proxied.write([[put(A)], [put(B), put(C)]]) == [Unwritten.UNKNOWN] * 2
    proxy.restore()
    found = None
    while found is None:
        with suppress(StoreUnavailable):
            found = await proxied.read([A, B, C])
    assert found == [None] * 3
    await save(proxied, put(A))


@pytest.fixture
def impatient(proxied, monkeypatch):
    """Calls time out sooner, though still after the time for which a failed read is tried again."""
    monkeypatch.setattr(firestore_client, "TIMEOUT_SECONDS", 3.0)


@pytest.mark.usefixtures("impatient")
async def test_reads_on_a_connection_that_went_silent_are_answered_over_one_new_one(proxied, proxy):
    await save(proxied, put(A))
    proxy.silence()
    found, page = await asyncio.gather(bodies(proxied, A), proxied.query(queries.SCHEDULES, limit=5))
    assert (found, [record.key for record in page.records]) == (["{}"], [A])
    await save(proxied, put(B))
    await asyncio.to_thread(eventually, lambda: proxy.connections == 1, "the silent connection to be closed")


@pytest.mark.usefixtures("impatient")
async def test_a_write_on_a_silent_connection_is_unknown_and_the_next_one_works(proxied, proxy):
    proxy.silence()
    assert await proxied.write([[put(A)], [put(B), put(C)]]) == [Unwritten.UNKNOWN] * 2
    await save(proxied, put(B))
    assert await bodies(proxied, A, B, C) == [None, "{}", None]


@pytest.mark.usefixtures("impatient")
async def test_a_read_fails_when_the_new_connection_is_silent_too(proxied, proxy):
    proxy.drop_replies()
    with pytest.raises(StoreUnavailable, match="Firestore cannot be read"):
        await proxied.read([A])


async def test_a_read_is_tried_again_however_long_it_took_to_fail(store, monkeypatch):
    monkeypatch.setattr(firestore, "READ_RETRY_SECONDS", 0)
    fail_once(monkeypatch, "batch_get_documents", exceptions.ServiceUnavailable("connection reset"))
    assert await store.read([A]) == [None]


@pytest.mark.parametrize("error", [exceptions.Aborted("contention"), exceptions.ResourceExhausted("slow down")])
async def test_calls_go_on_after_being_told_to_back_off(store, monkeypatch, error):
    for method in ("batch_write", "commit", "batch_get_documents"):
        fail_once(monkeypatch, method, error)
    await store.write([[put(A)], [put(B), put(C)]])
    assert await bodies(store, A, B, C) == ["{}"] * 3


@pytest.mark.parametrize(
    "error", [exceptions.PermissionDenied("No permission"), exceptions.NotFound("The database x does not exist")]
)
async def test_a_refused_write_names_the_cause_and_is_no_conflict(store, monkeypatch, error):
    fail_once(monkeypatch, "commit", error)
    with pytest.raises(StoreUnavailable, match=error.message):
        await store.write([[put(A), put(B)]])


@pytest.mark.parametrize(("taken", "commits"), [(range(40), 1), ([3, 17], 2)])
async def test_conflicts_among_many_groups_are_found_by_one_read(store, monkeypatch, taken, commits):
    keys = [Key("schedules", str(number)) for number in range(40)]
    versions = await save(store, *map(put, keys))
    runs = [Key("executions", key.id) for key in keys]
    await save(store, *(put((keys, runs)[number % 3 == 0][number]) for number in taken))
    sent = []

    async def counted(client, writes, real=Client.commit):
        sent.append(writes)
        return await real(client, writes)

    monkeypatch.setattr(Client, "commit", counted)
    groups = [[put(keys[n], "new", versions[n]), put(runs[n], "new", Expect.ABSENT)] for n in range(40)]
    outcomes = await store.write(groups)
    assert [n for n, outcome in enumerate(outcomes) if outcome is Unwritten.CONFLICT] == list(taken)
    assert [body == "new" for body in await bodies(store, *runs)] == [n not in taken for n in range(40)]
    assert len(sent) == commits


async def test_conflicts_are_still_found_if_that_read_fails(store, monkeypatch):
    await save(store, put(Key("items", "3")))
    fail_once(monkeypatch, "batch_get_documents", exceptions.ServiceUnavailable("connection reset"))
    groups = [[put(Key(kind, str(n)), expect=Expect.ABSENT) for kind in ("items", "cursors")] for n in range(8)]
    assert [each is Unwritten.CONFLICT for each in await store.write(groups)] == [n == 3 for n in range(8)]


async def test_a_missing_index_is_named(store, monkeypatch):
    fail_once(monkeypatch, "run_query", exceptions.FailedPrecondition("The query requires an index."))
    with pytest.raises(StoreUnavailable, match="index is missing"):
        await store.query(queries.DUE_SCHEDULES, limit=1)


async def test_a_record_that_is_too_large_hurts_only_its_own_group(store):
    huge = "x" * 1_100_000
    d, e, f = (Key("items", name) for name in "def")
    await store.write([[put(A, huge)], [put(B)], [put(C, huge), put(d)], [put(e), put(f)]])
    assert await bodies(store, A, B, C, d, e, f) == [None, "{}", None, None, "{}", "{}"]
