"""Which PostgreSQL server Tickwork connects to, and whether it trusts that server. Every address leads to loopback."""

import shutil
import socket
import subprocess

import pytest

from tests.store.records import A, bodies, put, save, using
from tickwork.store.port import StoreUnavailable
from tickwork.store.postgres import pool as postgres_pool
from tickwork.testing.postgres import postgres_cluster

NAME = "db.tickwork.test"


def with_hosts(url, *ports):
    return url.partition("@")[0] + "@" + ",".join(f"127.0.0.1:{port}" for port in ports) + "/postgres"


def as_remote(url, *parameters, name=NAME):
    """With hostaddr, the name is checked against the certificate and never looked up."""
    return url.replace("127.0.0.1", name) + "?" + "&".join(["hostaddr=127.0.0.1", *parameters])


async def read_once(url):
    async with using(url) as store:
        return await store.read([A])


@pytest.fixture
def replicated(tickwork_postgres_cluster):
    """A primary, its streaming standby, and a store on them. The shared cluster only skips the test if it must."""
    with postgres_cluster() as primary, postgres_cluster() as standby:
        url = primary.new_store()
        standby.stop()
        shutil.rmtree(standby._folder / "data")
        source = f"host={primary._folder} port={primary.port} user=postgres"
        standby._run("pg_basebackup", "--dbname", source, "--pgdata=data", "-R", "--checkpoint=fast", "--no-sync")
        with (standby._folder / "data/postgresql.conf").open("a") as settings:
            settings.write(f"port = {standby.port}\nunix_socket_directories = '{standby._folder}'\n")
        standby.start()
        yield primary, standby, url


@pytest.fixture(scope="module")
def secured(tickwork_postgres_cluster):
    """A store whose server has a certificate for NAME, and the file of the private authority that signed it."""
    if not shutil.which("openssl"):
        pytest.skip("openssl is not installed")
    with postgres_cluster() as cluster:
        folder = cluster._folder
        new = ["openssl", "req", "-x509", "-noenc", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        signed = ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", f"subjectAltName=DNS:{NAME}"]
        for arguments in (
            ["-subj", "/CN=Authority", "-keyout", "ca.key", "-out", "ca.pem"],
            ["-subj", f"/CN={NAME}", "-keyout", "data/server.key", "-out", "data/server.crt", *signed],
        ):
            subprocess.run([*new, *arguments], cwd=folder, check=True, capture_output=True)
        shutil.chown(folder / "data/server.key", folder.stat().st_uid)
        cluster.sql("ALTER SYSTEM SET ssl = on")
        cluster.stop()
        cluster.start()
        yield cluster.new_store(), folder / "ca.pem"


@pytest.fixture(autouse=True)
def _no_settings_of_the_user(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("PGSSLMODE", "PGSSLROOTCERT"):
        monkeypatch.delenv(name, raising=False)


async def test_a_silent_host_uses_up_only_its_own_timeout(tickwork_postgres, tickwork_postgres_cluster, monkeypatch):
    monkeypatch.setattr(postgres_pool, "DEADLINE_SECONDS", 2)
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = with_hosts(tickwork_postgres, silent.getsockname()[1], tickwork_postgres_cluster.port)
        assert await read_once(f"{url}?connect_timeout=2") == [None]


async def test_writes_go_to_the_primary_and_follow_a_promotion(replicated):
    primary, standby, url = replicated
    async with using(with_hosts(url, standby.port, primary.port)) as store:
        await save(store, put(A, "before"))
        primary.stop()  # A clean stop first sends the standby all that it lacks.
        with pytest.raises(StoreUnavailable, match=r"read-only.*refused"):
            await store.read([A])
        standby.sql("SELECT pg_promote()")
        assert await bodies(store, A) == ["before"]
        await save(store, put(A, "after"))
        assert await bodies(store, A) == ["after"]


async def test_a_primary_that_turns_read_only_is_left_for_its_successor(replicated):
    primary, standby, url = replicated
    async with using(with_hosts(url, primary.port, standby.port)) as store:
        await save(store, put(A, "before"))
        written = primary.sql("SELECT pg_current_wal_lsn()")
        while standby.sql(f"SELECT pg_last_wal_replay_lsn() >= '{written}'") != "t":
            pass
        standby.sql("SELECT pg_promote()")
        primary.sql("ALTER SYSTEM SET default_transaction_read_only = on")
        primary.sql("SELECT pg_reload_conf()")
        while primary.sql("SHOW transaction_read_only") != "on":
            pass
        with pytest.raises(StoreUnavailable, match="read-only"):
            await store.write([[put(A, "refused")]])
        await save(store, put(A, "after"))
    async with using(with_hosts(url, standby.port)) as successor:
        assert await bodies(successor, A) == ["after"]


async def test_a_remote_server_without_tls_is_refused_with_the_ways_to_choose_otherwise(tickwork_postgres, monkeypatch):
    with pytest.raises(StoreUnavailable, match=r"does not support SSL.*sslrootcert=FILE.*sslmode=disable"):
        await read_once(as_remote(tickwork_postgres))
    assert await read_once(as_remote(tickwork_postgres, "sslmode=disable")) == [None]
    monkeypatch.setenv("PGSSLMODE", "disable")
    assert await read_once(as_remote(tickwork_postgres)) == [None]


async def test_a_remote_host_from_the_environment_is_verified_too(tickwork_postgres, monkeypatch):
    monkeypatch.setenv("PGHOST", NAME)
    monkeypatch.setenv("PGHOSTADDR", "127.0.0.1")
    with pytest.raises(StoreUnavailable, match="does not support SSL"):
        await read_once(tickwork_postgres.replace("127.0.0.1", ""))


async def test_a_private_authority_is_trusted_only_when_it_is_named(secured):
    url, authority = secured
    with pytest.raises(StoreUnavailable, match=r"certificate verify failed.*sslrootcert=FILE"):
        await read_once(as_remote(url))
    assert await read_once(as_remote(url, f"sslrootcert={authority}")) == [None]
    with pytest.raises(StoreUnavailable, match=r"missing\.pem"):
        await read_once(as_remote(url, "sslrootcert=missing.pem"))


@pytest.mark.parametrize("query", ["", "sslrootcert=system", "sslmode=verify-full", "ssl=true"])
async def test_the_systems_roots_vouch_for_the_right_name_and_no_other(secured, monkeypatch, query):
    url, authority = secured
    monkeypatch.setenv("SSL_CERT_FILE", str(authority))
    assert await read_once(as_remote(url, query)) == [None]
    with pytest.raises(StoreUnavailable, match="does not match host name"):
        await read_once(as_remote(url, query, name="other.tickwork.test"))


async def test_loopback_needs_no_trusted_certificate(secured):
    assert await read_once(secured[0]) == [None]


@pytest.mark.parametrize(
    "query",
    [
        "sslmode=require&channel_binding=require",
        "sslmode=require&sslsni=1&connect_timeout=15&keepalives=1",
        "sslmode=require&supa=base-pooler.x",
        "sslmode=require&pgbouncer=true&connection_limit=1&pool_timeout=20",
    ],
)
async def test_an_address_from_a_managed_provider_works_as_given(secured, query):
    assert await read_once(as_remote(secured[0], query)) == [None]
