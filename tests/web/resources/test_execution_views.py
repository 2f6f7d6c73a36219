import pytest

from tests.support.receiver import Answer


def retry(world, execution_id):
    again = world.post(f"/v1/executions/{execution_id}/retry")["execution_id"]
    world.tick()
    return again


def test_runs_and_their_retries_name_each_other_and_keep_their_definition(world):
    steps = world.workflow("job", headers={"Key": "a"}, retry={"attempts": 1})["steps"]
    world.replies("/job", 500)
    first = world.run()
    assert (first["retry_of"], first["retried_by"], first["children_of"]) == (None, None, [])
    world.workflow("job", review="Changed?")
    ids = [first["execution_id"], second := retry(world, first["execution_id"]), retry(world, second)]
    views = [world.execution(each) for each in ids]
    assert [each["retry_of"] for each in views] == [None, *ids[:2]]
    assert [each["retried_by"] for each in views] == [*ids[1:], None]
    assert [step["definition"] for step in views[2]["steps"]] == steps
    assert {each["retry_of"] for each in world.executions()} == {None, *ids[:2]}
    assert "definition" not in world.executions()[0]["steps"][0]


@pytest.mark.parametrize("tickwork_env", [{"TICKWORK_SECRET_KEY": "hunter2-hunter2"}])
def test_a_definition_shows_a_secret_only_as_its_reference(api):
    api.workflow("job", headers={"Key": "${secret:KEY}"})
    run = api.run()
    assert (run["status"], run["steps"][0]["definition"]["headers"]) == ("COMPLETED", {"Key": "${secret:KEY}"})


def test_an_answered_review_keeps_its_question_and_says_which_way_it_went(api):
    api.workflow("job", steps=[{"name": name, "review": f"{name}?"} for name in ("staging", "production")])
    run = api.run()["execution_id"]
    api.review(run)
    api.tick()
    steps = api.review(run, approve=False)["steps"]
    answers = [(step["definition"]["review"], step["attempts"][0]["approved"]) for step in steps]
    assert answers == [("staging?", True), ("production?", False)]


def test_a_call_step_says_how_far_it_has_counted_and_a_retry_where_its_children_are(api):
    api.workflow("child", review="Go?")
    api.replies("/list", {"Items": [1, 2]})
    steps = [api.step("list", yields=["Items"]), {"name": "each", "call": "child", "each": "Items", "yields": "Tally"}]
    api.workflow("job", steps=[*steps, {"name": "last", "review": "Done?"}])
    parent = api.run(execution_id="p")["execution_id"]
    api.review("p:each:1", approve=False)
    api.tick()
    tally = {"started": 2, "skipped": 0, "failed": 0}
    assert api.executions(workflow="job")[0]["steps"][1]["children"] == tally | {"counted": 0, "total": 2}
    api.review("p:each:0")
    api.tick()
    run = api.review(parent, approve=False)
    assert run["steps"][1]["children"] == tally | {"failed": 1, "counted": 2, "total": 2}
    assert run["objects"]["Tally"] == tally | {"failed": 1}
    parents = api.execution(retry(api, parent))["children_of"]
    assert {each: len(api.executions(parent_id=each)) for each in parents} == {"p": 2, "p:retry": 0}


@pytest.mark.parametrize(
    ("body", "shown", "cut"),
    [("x" * 2048, "x" * 2048, None), ("x" * 2049, "x" * 2048, True), ("x…\uffff", "x…\uffff", None)],
    ids=["fits", "too long", "ends like the mark"],
)
@pytest.mark.parametrize("status", [200, 400])
def test_an_attempt_says_when_its_output_was_cut(api, status, body, shown, cut):
    api.receiver.answer("/job", Answer(status=status, body=body.encode()))
    [attempt] = api.run()["steps"][0]["attempts"]
    assert (attempt["output"], attempt.get("output_cut")) == (shown, cut)
