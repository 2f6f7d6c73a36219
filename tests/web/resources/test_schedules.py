from tests.support.world import at

PATH = "/v1/schedules/s"
HOURLY = {"workflow": "job", "cron": "0 * * * *"}


def test_a_new_schedule_has_the_defaults_and_an_id_from_its_workflow(world):
    view = world.post("/v1/schedules", HOURLY, 201)
    expected = {"schedule_id": "job", "input": {}, "timezone": "UTC", "overlap": "skip", "missed_after": None}
    expected |= {"catchup": "skip_missed", "catchup_window": "7d", "state": "active", "fired": 0, "warnings": []}
    assert {name: view[name] for name in expected} == expected
    assert view["next_fire_times"] == [at(f"{hour}:00") for hour in range(13, 18)]
    assert world.post("/v1/schedules", HOURLY, 201)["schedule_id"].startswith("job-")
    assert world.post("/v1/schedules", HOURLY | {"schedule_id": "job"}, 409)["error"]["code"] == "SCHEDULE_EXISTS"
    assert world.post("/v1/schedules", HOURLY | {"workflow": "no"}, 404)["error"]["code"] == "WORKFLOW_NOT_FOUND"
    assert world.delete("/v1/schedules/job") == {"schedule_id": "job", "deleted": True}
    assert world.get("/v1/schedules/job", 404)["error"]["code"] == "SCHEDULE_NOT_FOUND"


def test_post_refuses_a_spent_schedule_and_put_stores_it_as_ended(api):
    spent = {"workflow": "job", "at": at("11:00")}
    assert api.post("/v1/schedules", spent, 400)["error"]["field"] == "at"
    assert api.put(PATH, spent, 201)["state"] == "ended"
    assert api.trigger()["started"]


def test_lists_filter_and_page(world):
    world.workflow("other")
    world.schedule("a1", labels={"team": "web", "tier": 1})
    world.schedule("a2", labels={"team": "web"}, paused=True)
    world.schedule("b1", workflow="other", labels={"team": "é=x"}, at=at("11:00"))
    world.advance("1m")
    for filters, expected in [
        ({}, "a1 a2 b1"),
        ({"workflow": "job"}, "a1 a2"),
        ({"prefix": "a"}, "a1 a2"),
        ({"prefix": "a2", "workflow": "job"}, "a2"),
        ({"label": "team=é=x"}, "b1"),
        ({"label": ["team=web", "tier=1"]}, "a1"),
        ({"label": "team=web", "state": "paused"}, "a2"),
        ({"state": "ended", "workflow": ""}, "b1"),
        ({"last_status": "completed"}, "a1"),
    ]:
        found = world.every("/v1/schedules", "schedules", limit=1, **filters)
        assert [each["schedule_id"] for each in found] == expected.split(), filters
    assert world.get("/v1/schedules", limit=3)["next_page_token"] is None


def test_patch_merges_restores_defaults_and_replaces_the_timing(api):
    api.schedule(overlap="allow", input={"a": 1}, description="Kept")
    view = api.patch(PATH, {"interval": "90s", "overlap": None})
    assert (view["cron"], view["interval"], view["overlap"]) == (None, "90s", "skip")
    assert (view["input"], view["description"]) == ({"a": 1}, "Kept")
    assert api.patch(PATH, {"input": None})["input"] == {}
    for faulty in ({"interval": None}, {"workflow": None}, {"overlpa": None}, {"schedule_id": "t"}, []):
        assert api.patch(PATH, faulty, 400)["error"]["code"] == "INVALID_SCHEDULE"


def test_a_view_sent_back_is_no_edit(api):
    for fields in (
        {"timezone": "europe/berlin", "jitter": "10s", "input": None, "end_at": "2030-01-01T00:00:00+02:00"},
        {"cron": "CRON_TZ=Asia/Tokyo 0 9 * * *", "labels": {"a": "b"}, "exclude": ["2027-12-25"]},
        {"cron": "@every 90m", "paused": True},
        {"cron": "@never"},
    ):
        view = api.schedule(**fields)
        timeline = api.timeline()
        api.jump("1s")
        assert api.put(PATH, view, 200) | {"warnings": []} == view | {"warnings": []}
        assert api.timeline() == timeline


def test_put_keeps_a_pause_unless_it_names_paused(world):
    world.schedule()
    paused = world.post(f"{PATH}/pause", {"note": "Moving", "until": at("15:00")})
    assert paused["pause"] == {
        "note": "Moving",
        "until": at("15:00"),
        "at": at("12:00"),
        "actor": "api-token",
        "pause_id": None,
        "by_failures": False,
    }
    assert (paused["state"], paused["next_fire_at"]) == ("paused", None)
    assert world.put(PATH, HOURLY)["pause"] == paused["pause"]
    assert world.put(PATH, HOURLY | {"paused": False})["next_fire_at"] == at("13:00")
    world.post(f"{PATH}/pause")
    assert world.post(f"{PATH}/resume")["state"] == "active"
    assert world.post(f"{PATH}/pause", {"until": at("11:00")}, 400)["error"]["field"] == "until"


def test_a_dry_run_never_does_the_real_thing(api):
    assert api.put(f"{PATH}?dry_run=true", HOURLY, 201)["next_fire_at"] == at("13:00")
    for query in ("dryrun=true", "dry_run", "dry_run=perhaps"):
        api.put(f"{PATH}?{query}", HOURLY, 400)
    api.get(PATH, 404)
    api.schedule()
    before = api.view()
    api.patch(f"{PATH}?dry_run=true", HOURLY)
    for path in (PATH, "/v1/workflows/job"):
        api.delete(f"{path}?dry_run=true", 400)
    for action in ("pause", "resume", "trigger"):
        api.post(f"{PATH}/{action}?dry_run=true", status=400)
        api.post(f"{PATH}/{action}", {"dry_run": True}, 400)
    api.post("/v1/executions?dry_run=true", {"workflow": "job"}, 400)
    assert (api.view(), api.executions()) == (before, [])


def test_a_trigger_obeys_overlap_and_its_idempotency_key(world):
    world.schedule(paused=True, input="usual")
    first = world.post(f"{PATH}/trigger", headers={"Idempotency-Key": "k"})
    assert first["execution_id"].startswith("s:manual:")
    assert world.post(f"{PATH}/trigger", headers={"Idempotency-Key": "k"}) == first
    assert world.trigger() == {"schedule_id": "s", "started": False, "skipped": "overlap"}
    second = world.trigger(overlap="allow", input=0)
    assert [world.execution(each["execution_id"])["input"] for each in (first, second)] == ["usual", 0]


def test_the_timeline_is_the_same_in_pages_of_any_size(world):
    world.schedule()
    world.advance("2m")
    world.patch(PATH, {"description": "Edited"})
    world.jump("10m")
    world.tick()
    world.post(f"{PATH}/pause")
    whole = world.timeline()
    assert {entry["kind"] for entry in whole} == {"change", "execution", "skip"}
    assert [entry["at"] for entry in whole] == sorted(entry["at"] for entry in whole)
    for limit in (1, 3):
        assert world.every(f"{PATH}/timeline", "entries", limit=limit)[::-1] == whole


def test_preview_gives_times_or_the_refusal_that_creating_would(api):
    nine = {"cron": "0 9 * * *", "timezone": "asia/tokyo", "after": at("00:00"), "count": 1}
    assert api.post("/v1/preview", nine)["next_fire_times"] == [at("00:00", "2027-01-05")]
    assert len(api.post("/v1/preview", nine | {"count": 100})["next_fire_times"]) == 100
    api.post("/v1/preview", nine | {"count": 101}, 400)
    for timing in ({}, {"cron": "0 */5 * * * *"}, {"interval": "999ms"}, {"at": at("11:00")}, {"at": "2030-01-01"}):
        assert api.post("/v1/preview", timing, 400) == api.post("/v1/schedules", timing | {"workflow": "job"}, 400)


def test_saving_warns_of_what_may_surprise(api):
    assert (
        api.schedule(cron="*/45 * * * *")["warnings"] == api.post("/v1/preview", {"cron": "*/45 * * * *"})["warnings"]
    )
    assert api.schedule(cron="@weekly")["warnings"] == []
    assert api.schedule(cron="1 12 * * *")["warnings"] == []
    api.advance("2m")
    assert "already fired today" in api.patch(PATH, {"cron": "0 18 * * *"})["warnings"][0]
    assert "Cursor" in api.patch(PATH, {"memory": "schedule"})["warnings"][0]


def test_several_last_statuses_are_listed_together_in_order_at_any_page_size(world):
    world.workflow("ask", review="Go?", timeout="1m")
    for name, ending in zip("abcdefgh", "TTFCFFTF", strict=True):
        world.schedule(name, workflow="ask", cron="@never")
        run = world.trigger(name)["execution_id"]
        world.tick()
        if ending != "T":
            world.review(run, approve=ending == "C")
    world.advance("2m")
    wanted = {"last_status": ["FAILED", "timed_out", "FAILED"]}
    for filters, expected in [({}, "abcefgh"), ({"workflow": "ask"}, "abcefgh"), ({"prefix": "b"}, "b")]:
        for limit in (1, 2, 3, 100):
            found = world.every("/v1/schedules", "schedules", limit=limit, **wanted, **filters)
            assert [each["schedule_id"] for each in found] == list(expected)
