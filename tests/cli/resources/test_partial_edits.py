"""Commands and client methods that edit a part of a definition keep the rest, whoever else saves it meanwhile."""

import pytest

from tests.support.one_store import on_each_store
from tickwork import Client, TickworkError
from tickwork.model.queue import Queue


@pytest.fixture
def after_the_first_read(monkeypatch):
    """Lets a colleague act between a command's read and its save."""

    def arrange(method, act):
        real, acts = getattr(Client, method), [act]

        def read(*arguments):
            try:
                return real(*arguments)
            finally:
                while acts:
                    acts.pop()()

        monkeypatch.setattr(Client, method, read)

    return arrange


@on_each_store
def test_queue_put_changes_only_what_it_names(cli):
    cli("queue", "put", "erp", "--concurrency", "2", "--rate", "5/s", "--max-wait", "1h")
    result = cli("queue", "put", "erp", "--concurrency", "3")
    assert (result.stdout, result.stderr) == ("Saved erp: 3 at once, 5/s. It is open.\n", "")
    view = cli.json("queue", "put", "erp", "--unset", "rate", "--unset", "max-wait")
    assert (view["concurrency"], view["rate"], view["max_wait"]) == (3, None, "7d")


@on_each_store
def test_calendar_put_changes_only_what_it_names(cli):
    cli("calendar", "put", "office", "--holidays", "US", "--closed", "2027-12-24", "--weekend", "none")
    view = cli.json("calendar", "put", "office", "--open", "2027-07-05")
    assert (view["holidays"], view["closed"], view["weekend"]) == (["US"], ["2027-12-24"], [])
    view = cli.json("calendar", "put", "office", "--unset", "holidays,closed")
    assert (view["holidays"], view["closed"], view["open"]) == ([], [], ["2027-07-05"])


def test_calendar_put_names_the_days_that_a_new_list_leaves_out(cli):
    cli("calendar", "put", "office", "--closed", "2027-12-24,2027-12-31")
    result = cli("calendar", "put", "office", "--closed", "2027-12-31")
    assert result.stdout == "Saved office.\nRemoved from closed: 2027-12-24\n"


def test_a_field_that_cannot_be_unset_is_refused_and_nothing_is_saved(cli):
    assert "expected one of concurrency" in cli("queue", "put", "q", "--unset", "colour", code=1).stderr
    assert "both set and unset" in cli("queue", "put", "q", "--rate", "1/s", "--unset", "rate", code=1).stderr
    assert cli.json("queue", "list") == []


@on_each_store
@pytest.mark.parametrize("exists", [True, False])
@pytest.mark.parametrize(("kind", "theirs"), [("queue", {"rate": "5/s"}), ("calendar", {"closed": ["2027-12-24"]})])
def test_put_keeps_what_a_colleague_saved_while_it_ran(world, cli, after_the_first_read, kind, theirs, exists):
    if exists:
        world.put(f"/v1/{kind}s/shared", {})
    after_the_first_read(f"get_{kind}", lambda: world.put(f"/v1/{kind}s/shared", theirs))
    view = cli.json(kind, "put", "shared", "--description", "Mine")
    assert view == view | theirs | {"description": "Mine"}


def test_adding_a_label_keeps_one_that_a_colleague_added_meanwhile(world, cli, after_the_first_read):
    world.schedule()
    after_the_first_read("get_schedule", lambda: world.patch("/v1/schedules/s", {"labels": {"theirs": "1"}}))
    assert cli.json("schedule", "update", "s", "--label", "mine=2")["labels"] == {"theirs": "1", "mine": "2"}


def test_put_saves_nothing_if_it_cannot_read_what_is_there(world, cli, after_the_first_read):
    def fail():
        raise TickworkError("UNAVAILABLE", "the store is unavailable", 503)

    cli("queue", "put", "erp", "--rate", "5/s")
    after_the_first_read("get_queue", fail)
    cli("queue", "put", "erp", "--concurrency", "1", code=4)
    assert world.get("/v1/queues/erp")["rate"] == "5/s"


def test_put_mends_a_damaged_queue(world, cli):
    cli("queue", "put", "erp")
    world.tamper(Queue, "queue/erp", lambda record: record._replace(body="{"))
    assert cli.json("queue", "put", "erp", "--concurrency", "1")["concurrency"] == 1


def test_the_client_updates_a_part_of_a_queue_or_a_calendar(world, after_the_first_read):
    with Client(world.url, world.token) as client:
        client.put_queue("q", concurrency=2, max_wait="1h")
        after_the_first_read("get_queue", lambda: client.put_queue("q", concurrency=4, max_wait="1h"))
        queue = client.update_queue("q", rate="5/s", max_wait=None)
        assert (queue["concurrency"], queue["rate"], queue["max_wait"]) == (4, "5/s", "7d")
        stale = client.put_calendar("c", closed=["2027-12-24"])["etag"]
        assert client.update_calendar("c", holidays=["US"])["closed"] == ["2027-12-24"]
        with pytest.raises(TickworkError, match="has changed since"):
            client.update_calendar("c", closed=[], if_match=stale)


@pytest.mark.parametrize(
    ("kind", "fields"),
    [
        ("workflow", {"review": "Go?"}),
        ("schedule", {"workflow": "job", "cron": "@daily"}),
        ("queue", {}),
        ("calendar", {}),
    ],
)
def test_the_client_saves_and_deletes_on_conditions(world, kind, fields):
    with Client(world.url, world.token) as client:
        put, delete = getattr(client, f"put_{kind}"), getattr(client, f"delete_{kind}")
        stale = put("x", if_none_match="*", **fields)["etag"]
        fresh = put("x", if_match=stale, description="Newer", **fields)["etag"]
        for refused in (
            lambda: put("x", if_none_match="*", **fields),
            lambda: put("x", if_match=stale, **fields),
            lambda: delete("x", if_match=stale),
        ):
            with pytest.raises(TickworkError) as caught:
                refused()
            assert caught.value.code == "PRECONDITION_FAILED"
        delete("x", if_match=fresh)
