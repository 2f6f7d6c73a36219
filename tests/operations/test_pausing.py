import pytest

from tests.support.one_store import on_each_store
from tests.support.world import at
from tickwork.model import limits

PAUSE, RESUME = "/v1/bulk/schedules/pause", "/v1/bulk/schedules/resume"


@pytest.fixture
def ana(world):
    """The headers of a colleague's requests."""
    token = world.post("/v1/keys", {"name": "ana", "role": "operate"})["token"]
    return {"Authorization": f"Bearer {token}"}


@on_each_store
@pytest.mark.parametrize("path", ["/v1/schedules/s", "/v1/queues/q"])
def test_a_pause_is_replaced_only_on_request(world, ana, path):
    world.schedule()
    world.put("/v1/queues/q", {"concurrency": 1})
    audit = {"note": "Audit", "until": at("13:00")}
    hers = world.post(f"{path}/pause", audit, headers=ana)["pause"]
    assert hers == audit | {"at": at("12:00"), "actor": "ana", "pause_id": None, "by_failures": False}
    world.advance("1m")

    assert world.post(f"{path}/pause", audit, headers=ana)["pause"] == hers
    for body in ({}, {"note": "Outage"}, {"note": "Outage", "until": at("13:00")}):
        assert world.post(f"{path}/pause", body, 409)["error"]["reason"] == "already_paused"
    assert world.get(path)["pause"] == hers

    replacing = {"note": "Outage", "until": at("12:05"), "replace": True}
    mine = world.post(f"{path}/pause", replacing)["pause"]
    assert (mine["note"], mine["until"], mine["at"]) == ("Outage", at("12:05"), at("12:01"))
    world.advance("1m")
    assert world.post(f"{path}/pause", replacing)["pause"] == mine

    world.advance("5m")
    assert world.post(f"{path}/pause", {"note": "Next"})["pause"]["note"] == "Next"
    assert world.post(f"{path}/pause")["pause"]["note"] == "Next"


@on_each_store
def test_a_bulk_pause_has_one_id_that_resumes_just_that_pause(world, ana, monkeypatch):
    monkeypatch.setattr(limits, "BULK", 2)
    for name in "abcd":
        world.schedule(name)
    world.post("/v1/schedules/b/pause", {"note": "Outage"})
    body = {"filter": {"workflow": "job"}, "note": "Outage"}
    first = world.post(PAUSE, body, headers=ana)
    world.advance("1m")
    second = world.post(PAUSE, body | {"page_token": first["next_page_token"]}, headers=ana)
    again = world.post(PAUSE, body, headers=ana)
    assert (first["done"], second["done"], again["done"]) == (["a"], ["c", "d"], [])
    assert first["pause_id"] == second["pause_id"] == again["pause_id"] != world.post(PAUSE, body)["pause_id"]

    assert world.client.resume_many({"pause_id": first["pause_id"]})["done"] == ["a", "c", "d"]
    assert world.view("b")["paused"]


@on_each_store
def test_resuming_by_a_note_lifts_a_colleagues_pause_only_on_request(world, ana):
    for name, headers in (("hers", ana), ("mine", {})):
        world.schedule(name)
        world.post(f"/v1/schedules/{name}/pause", {"note": "Outage"}, headers=headers)
    body = {"filter": {"pause_note": "Outage"}}
    result = world.post(RESUME, body)
    assert (result["done"], [each["id"] for each in result["left"]]) == (["mine"], ["hers"])
    assert "ana paused it" in result["left"][0]["reason"]
    assert world.post(RESUME, body | {"anyone": True})["done"] == ["hers"]


def test_a_bulk_pause_replaces_pauses_on_request_and_can_be_repeated(world, ana):
    world.schedule()
    world.post("/v1/schedules/s/pause", {"note": "Audit"}, headers=ana)
    body = {"filter": {"prefix": "s"}, "note": "Outage", "replace": True}
    assert world.post(PAUSE, body)["done"] == ["s"]
    assert world.post(PAUSE, body)["left"][0]["already"]
    assert world.view()["pause"]["note"] == "Outage"
