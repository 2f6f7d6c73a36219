import pytest

from tests.support.world import at

PATH = "/v1/schedules/s"


@pytest.mark.parametrize(
    "timing",
    [
        {"cron": "0 9 * * MON-FRI"},
        {"cron": "0 9 * * MON,THU"},
        {"cron": "0 9 * * MON-FRI", "exclude": ["2027-01-07/2027-08-01"]},
        {"interval": "6d"},
        {"cron": "@never"},
        {"cron": "0 9 1,2 * *"},
        {"interval": "7d"},
        {"at": at("13:00")},
    ],
)
def test_a_rare_schedule_needs_no_warning(api, timing):
    assert api.schedule(**timing)["warnings"] == []


def test_saving_a_schedule_whose_time_has_passed_says_that_it_will_not_fire(world):
    (warning,) = world.schedule(at=at("11:00"))["warnings"]
    assert warning.startswith(f'"at" is {at("11:00")}, which has passed, so this schedule will not fire')
    (warning,) = world.patch(PATH, {"cron": "@hourly", "end_at": at("11:30"), "paused": True})["warnings"]
    assert warning.startswith(f'"end_at" is {at("11:30")}, which has passed')
    (warning,) = world.patch(PATH, {"end_at": at("12:30")})["warnings"]
    assert "no time still to come" in warning
    assert world.patch(PATH, {"end_at": None})["warnings"] == []


def test_saving_a_schedule_whose_runs_are_used_up_says_that_it_will_not_fire(api):
    assert api.schedule(max_runs=1)["warnings"] == []
    api.advance("1m")
    (warning,) = api.patch(PATH, {"description": "again"})["warnings"]
    assert warning.startswith('"max_runs" is 1')


def test_a_schedule_with_its_own_input_is_warned_of_the_workflow_scope(api):
    assert api.schedule(overlap_scope="workflow")["warnings"] == []
    (warning,) = api.schedule("own", cron="@never", overlap_scope="workflow", input={"account": 1})["warnings"]
    assert warning.startswith("This schedule may starve: it has its own input")
    assert api.patch("/v1/schedules/own", {"overlap_scope": "schedule"})["warnings"] == []


def test_a_schedule_is_warned_of_those_that_are_due_together_with_it(world):
    world.workflow("other")
    world.schedule("daily", cron="0 9 * * *", overlap_scope="workflow")
    world.schedule("apart", cron="30 * * * *")
    world.schedule("paused", cron="0 * * * *", paused=True)
    world.schedule("unrelated", cron="0 * * * *", workflow="other")
    hourly = {"workflow": "job", "cron": "0 * * * *", "overlap_scope": "workflow"}
    for saved in (world.post("/v1/schedules?dry_run=true", hourly), world.put(PATH, hourly), world.patch(PATH, {})):
        (warning,) = saved["warnings"]
        assert 'due together with "daily", of' in warning
    assert world.patch(PATH, {"cron": "15 * * * *"})["warnings"] == []


def test_the_warning_reads_only_some_of_many_schedules(api):
    api.fill(300, cron="* * * * *")
    reads, _ = api.cost_of(lambda: api.schedule(overlap_scope="workflow"))
    assert reads < 60
