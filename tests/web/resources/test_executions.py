PATH = "/v1/executions"


def test_a_repeated_start_is_one_execution_and_a_different_one_conflicts(world):
    world.workflow("other")
    start = {"workflow": "job", "execution_id": "e", "input": {"a": 1, "b": 2}}
    assert world.post(PATH, start, 201) == {"execution_id": "e", "created": True}
    assert world.post(PATH, start | {"input": {"b": 2, "a": 1}}, 200) == {"execution_id": "e", "created": False}
    for change in ({"input": {"a": True, "b": 2}}, {"workflow": "other"}):
        assert world.post(PATH, start | change, 409)["error"]["code"] == "EXECUTION_EXISTS"


def test_each_start_of_a_batch_is_answered_on_its_own(world):
    start = {"workflow": "job", "execution_id": "e"}
    batch = [start, start, start | {"input": 1}, {"workflow": "no"}, 7, start | {"execution_id": "a:b"}]
    results = world.post(PATH, {"executions": batch}, 200)["results"]
    outcomes = [each["error"]["code"] if "error" in each else each["created"] for each in results]
    assert outcomes == [True, False, "EXECUTION_EXISTS", "WORKFLOW_NOT_FOUND", "INVALID_REQUEST", "INVALID_REQUEST"]
    assert world.post(PATH, {"executions": []}) == {"results": []}


def test_executions_are_listed_newest_first_awaited_and_cancelled(world):
    world.start(execution_id="z")
    world.advance("1s")
    world.start(execution_id="y")
    world.jump("1s")
    world.start(execution_id="x")
    assert world.get(f"{PATH}/y/wait", timeout="30ms")["status"] == "QUEUED"
    cancelled = world.post(f"{PATH}/y/cancel", {"reason": "Not needed"})
    assert (cancelled["status"], cancelled["error"]) == ("CANCELLED", "Not needed")
    assert world.get(f"{PATH}/y/wait") == cancelled
    assert world.post(f"{PATH}/z/cancel", status=409)["error"]["code"] == "EXECUTION_FINISHED"
    assert world.get(f"{PATH}/w/wait", 404)["error"]["code"] == "NOT_FOUND"
    for query, expected in [("", "xyz"), ("workflow=job&status=completed", "z"), ("waiting=true", "")]:
        found = world.every(f"{PATH}?{query}", "executions", limit=1)
        assert [each["execution_id"] for each in found] == list(expected)
        assert not any(each.keys() & {"input", "objects"} for each in found)
