import pytest

from tests.cli.commands import Cli

FILE = """
calendars:
  uk: {holidays: [GB-ENG], closed: ["2027-12-29/2027-12-31"]}
workflows:
  pay: {url: "https://example.com/pay"}
  close: {url: "https://example.com/close"}
  report: {url: "https://example.com/report"}
schedules:
  payroll: {workflow: pay, cron: "0 8 25 * *", timezone: Europe/London, calendar: uk, roll: previous}
  month-end: {workflow: close, cron: "0 18 * * *", timezone: Europe/London, calendar: uk, business_days: [-1]}
  sprint:
    {workflow: report, rrule: "FREQ=WEEKLY;INTERVAL=2;BYDAY=WE", start_at: "2027-01-06 09:00", timezone: Europe/Berlin}
"""
ALL_CLOSED = "{closed: [1970-01-01/9998-12-31]}"


@pytest.fixture
def apply(cli, tmp_path):
    def apply(text, *options, code=0, by=cli):
        (tmp_path / "f").write_text(text)
        return by.json("apply", str(tmp_path / "f"), *options, code=code)

    return apply


def changed(answer):
    return {each["name"]: each["fields"] for each in answer["changes"] if each["action"] != "unchanged"}


def faults(answer):
    return [each["field"] for each in answer["errors"]]


def test_a_calendar_is_saved_read_replaced_and_deleted(cli):
    cli("calendar", "put", "uk", "--holidays", "gb-eng", "--closed", "2027-12-29, 2027-12-30", "--open", "2027-12-30")
    assert "GB-ENG" in cli("calendar", "list").stdout
    assert cli.json("calendar", "get", "uk")["closed"] == ["2027-12-29", "2027-12-30"]
    days = cli.json("calendar", "days", "uk", "--from", "2027-12-01", "--to", "2027-12-31", "--no-weekends")
    assert [day["date"][-2:] for day in days] == ["25", "26", "27", "28", "29"]
    assert "Christmas Day" in cli("calendar", "days", "uk").stdout
    assert "--from" in cli("calendar", "days", "uk", "--from", "1/2/27", code=1).stderr

    cli("calendar", "put", "uk", "--weekend", "None", "--unset", "holidays", "--unset", "closed")
    assert cli.json("calendar", "days", "uk") == []
    cli("calendar", "delete", "uk", typed="y\n")
    assert [each["action"] for each in cli.json("history", "calendar", "uk")] == ["deleted", "edited", "created"]


def test_flags_put_a_schedule_on_business_days_and_take_it_off(cli):
    cli("calendar", "put", "uk")
    timing = ("--cron", "0 18 * * *", "--calendar", "uk", "--business-days", "-1, 1")
    assert cli.json("schedule", "create", "ends", "--workflow", "job", *timing)["business_days"] == [-1, 1]
    assert "calendar uk" in cli("schedule", "list").stdout
    view = cli.json("schedule", "update", "ends", "--unset", "business-days", "--roll", "Next")
    assert (view["roll"], view["business_days"]) == ("next", None)


def test_a_dry_run_needs_no_calendar_on_the_server_and_a_second_apply_changes_nothing(apply, cli, world):
    assert list(changed(apply(FILE, "--dry-run"))) == ["uk", "pay", "close", "report", "payroll", "month-end", "sprint"]
    assert list(world.client.list_calendars()) == []
    apply(FILE)
    assert changed(apply(FILE)) == changed(apply(cli("export").stdout)) == {}
    assert changed(apply(FILE.replace("[GB-ENG]", "[gb-eng]").replace("[-1]", "-1"))) == {}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("roll: previous", "roll: next", {"payroll": ["roll"]}),
        ("[-1]", "[-2]", {"month-end": ["business_days"]}),
        (", calendar: uk, roll: previous", "", {"payroll": ["calendar", "roll"]}),
        ("INTERVAL=2", "INTERVAL=3", {"sprint": ["rrule"]}),
        ("01-06 09:00", "01-13 09:00", {"sprint": ["start_at"]}),
        ("GB-ENG", "GB-SCT", {"uk": ["holidays"]}),
        ("[GB-ENG]", "[GB-ENG], weekend: [sun, sat]", {"uk": ["weekend"]}),
    ],
)
def test_an_edit_shows_as_a_change_once(apply, old, new, expected):
    apply(FILE)
    assert changed(apply(FILE.replace(old, new))) == expected
    assert changed(apply(FILE.replace(old, new))) == {}


def test_a_schedule_is_judged_by_the_calendar_in_the_file(apply, world):
    text = "calendars: {c: %s}\nschedules: {s: {workflow: job, cron: '@daily', calendar: c}}"
    world.client.put_calendar("c")
    assert faults(apply(text % ALL_CLOSED, code=1)) == ["schedules.s.calendar"]
    assert world.client.get_calendar("c")["closed"] == []
    apply(f"calendars: {{c: {ALL_CLOSED}}}")
    assert changed(apply(text % "{}")) == {"c": ["closed"], "s": []}


def test_faults_name_their_place(apply):
    answer = apply(FILE.replace("GB-ENG", "England").replace("uk, roll", "ukk, roll"), code=1)
    assert faults(answer) == ["calendars.uk.holidays[0]", "schedules.payroll.calendar"]


def test_an_export_by_label_holds_only_the_calendars_that_it_needs(apply, cli):
    apply(FILE.replace("roll: previous", "labels: {team: pay}"))
    cli("calendar", "put", "other")
    assert list(cli.json("export", "--label", "team=pay")["calendars"]) == ["uk"]


def test_a_team_uses_a_calendar_that_it_is_granted(apply, cli, world):
    cli("calendar", "put", "uk")
    cli("calendar", "put", "us")
    team, grants = Cli(world), ("--grant", "calendar:uk", "--grant", "calendar:gone")
    team.env["TICKWORK_API_TOKEN"] = cli("key", "create", "pay", "--role", "write", "--prefix", "pay-", *grants).stdout
    text = """
    workflows: {pay-run: {url: "https://example.com"}}
    schedules: {pay-day: {workflow: pay-run, cron: "0 8 25 * *", calendar: %s, roll: previous}}
    """
    for refused in ("us", "gone"):
        assert faults(apply(text % refused, by=team, code=1)) == ["schedules.pay-day.calendar"]
    assert list(changed(apply(text % "uk", by=team))) == ["pay-run", "pay-day"]
    assert changed(apply(team("export").stdout, by=team)) == {}


def test_preview_marks_a_time_that_moved(cli):
    cli("calendar", "put", "uk", "--holidays", "GB-ENG")
    timing = ("0 8 25 * *", "--calendar", "uk", "--roll", "previous", "--after", "2027-12-01T00:00Z")
    assert "2027-12-24T08:00:00Z  moved from 2027-12-25 (Christmas Day)" in cli("preview", *timing).stdout
    assert "needs a calendar" in Cli()("preview", "@daily", "--roll", "next", code=1).stderr


def test_a_rule_needs_no_server_to_preview_and_can_replace_a_cron(cli):
    rule = ("--rrule", "FREQ=WEEKLY;INTERVAL=2;BYDAY=WE", "--start-at", "2027-01-06 09:00", "--timezone", "UTC")
    times = Cli().json("preview", *rule, "--after", "2027-01-01T00:00Z")["next_fire_times"]
    assert times[:2] == ["2027-01-06T09:00:00Z", "2027-01-20T09:00:00Z"]
    cli("schedule", "create", "sprint", "--workflow", "job", "--cron", "@daily")
    cli("schedule", "update", "sprint", *rule)
    assert "Wednesday" in cli("schedule", "list").stdout


def test_a_weekend_that_comes_from_the_country_is_listed_and_stays_unset(cli):
    cli("calendar", "put", "sa", "--holidays", "SA")
    cli("calendar", "put", "sa", "--description", "Riyadh")
    assert "FRI,SAT" in cli("calendar", "list").stdout
    assert "FRI" in cli("calendar", "get", "sa").stdout
    assert cli.json("export")["calendars"] == {"sa": {"holidays": ["SA"], "description": "Riyadh"}}
    cli("calendar", "put", "sa", "--weekend", "SAT,SUN")
    assert cli.json("export")["calendars"]["sa"]["weekend"] == ["SAT", "SUN"]
    assert cli.json("calendar", "put", "sa", "--unset", "weekend")["weekend_in_use"] == ["FRI", "SAT"]


def test_put_and_apply_say_whose_next_time_moves(apply, cli, world):
    apply(FILE)
    told = "The next time of payroll moves from 2027-01-25T08:00:00Z to 2027-01-22T08:00:00Z."
    assert apply(FILE.replace("2027-12-29/2027-12-31", "2027-01-25"), "--dry-run")["changes"][0]["warnings"] == [told]
    assert told in cli("calendar", "put", "uk", "--closed", "2027-01-25", "--dry-run").stdout
    assert world.view("payroll")["next_fire_at"] == "2027-01-25T08:00:00Z"
    assert told in cli("calendar", "put", "uk", "--closed", "2027-01-25").stdout
