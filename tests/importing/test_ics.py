"""The all-day events of an .ics file become a calendar's closed days."""

import json
from datetime import UTC, date, datetime, timedelta
from pathlib import Path

import pytest

from tests.cli.commands import Cli

SAMPLE = Path(__file__).parent / "samples" / "office.ics"
YEAR = datetime.now(UTC).year
PLAIN = "DTSTART;VALUE=DATE:20300101"


def imported(*events, code=0):
    body = "".join(f"BEGIN:VEVENT\n{each}\nEND:VEVENT\n" for each in events)
    text = f"BEGIN:VCALENDAR\n{body}END:VCALENDAR\n"
    result = Cli()("import", "ics", "-", "--name", "c", "--json", typed=text, code=code)
    return json.loads(result.stdout)["calendars"]["c"]["closed"], result.stderr


@pytest.mark.parametrize(("mark", "newline"), [("", "\n"), ("\ufeff", "\r\n")])
def test_the_sample_applies(world, tmp_path, mark, newline):
    text = mark + SAMPLE.read_text().replace("\n", newline)
    result = Cli()("import", "ics", "-", typed=text, code=3)
    assert 'event 7 "Lunch": left out: it has a time of day' in result.stderr
    (path := tmp_path / "office.yaml").write_text(result.stdout)
    Cli(world)("apply", str(path))
    calendar = world.get("/v1/calendars/Buro-closures")
    assert calendar["weekend"] == ["SAT", "SUN"]
    assert {"2027-03-05", "2027-03-10", "2027-06-18", "2027-12-24/2028-01-01"} <= set(calendar["closed"])


def test_repeats_can_be_dropped_added_moved_and_cancelled():
    closed, _ = imported(
        f"UID:a\nDTSTART;VALUE=DATE:{YEAR}0110\nDURATION:P2D\nRRULE:FREQ=MONTHLY;\n UNTIL={YEAR}0610T000000Z\n"
        f"EXDATE;VALUE=DATE:{YEAR}0210,{YEAR}0510\nRDATE;VALUE=DATE:{YEAR}0901",
        f"UID:a\nRECURRENCE-ID;VALUE=DATE:{YEAR}0310\nDTSTART;VALUE=DATE:{YEAR}0320",
        f"UID:a\nRECURRENCE-ID;VALUE=DATE:{YEAR}0410\nSTATUS:CANCELLED",
    )
    assert [each.replace(f"{YEAR}-", "") for each in closed] == ["01-10/01-11", "03-20", "06-10/06-11", "09-01/09-02"]


def test_an_endless_repeat_is_listed_for_ten_years_and_says_so():
    closed, said = imported("DTSTART;VALUE=DATE:19500501\nRRULE:FREQ=YEARLY")
    assert closed == [f"{year}-05-01" for year in range(YEAR - 1, YEAR + 11)]
    assert "go on after that" in said


def test_a_revised_or_cancelled_event_closes_nothing():
    closed, _ = imported(
        f"UID:a\nSEQUENCE:1\n{PLAIN}", "UID:a\nDTSTART:20300601", "UID:b\nSTATUS:cancelled\nDTSTART:20300701"
    )
    assert closed == ["2030-01-01"]


@pytest.mark.parametrize(
    "event",
    [
        "SUMMARY:No start",
        "DTSTART;VALUE=DATE:20300231",
        "DTSTART:20300301\nDTEND:20300201",
        "DTSTART:20300301\nDTEND:soon",
        "DTSTART:20300301\nDTEND;VALUE=DATE 20300305",
        "DTSTART:20300301\nRRULE:FREQ=SECONDLY",
        "DTSTART:20300301\nRRULE:FREQ=DAILY;BYMONTH=2;BYMONTHDAY=30",
        "DTSTART:20300301\nRRULE:FREQ=DAILY\nEXDATE:never",
        "UID:a\nRECURRENCE-ID;RANGE=THISANDFUTURE:20300301\nDTSTART:20300302",
    ],
)
def test_an_event_that_cannot_be_read_is_left_out_and_the_rest_are_kept(event):
    closed, said = imported(PLAIN, event, code=3)
    assert closed == ["2030-01-01"]
    assert "event 2" in said and "left out" in said


def test_past_the_limit_the_oldest_days_go_first_and_then_the_farthest():
    days = [date(YEAR + 1, 1, 1) + timedelta(days=2 * n) for n in range(5001)]
    closed, said = imported(
        "DTSTART:20000101", f"DTSTART:{days[0]:%Y%m%d}\nRDATE:" + ",".join(f"{d:%Y%m%d}" for d in days), code=3
    )
    assert closed == [str(each) for each in days[:5000]]
    assert "up to 2000-01-01" in said and f"from {days[-1]} on" in said


@pytest.mark.parametrize(("text", "words"), [("<html>", "not iCalendar"), ("BEGIN:VCALENDAR\nBEGIN:VEV", "cut short")])
def test_another_kind_of_file_is_refused(tmp_path, text, words):
    (path := tmp_path / "feed.ics").write_text(text)
    assert words in Cli()("import", "ics", str(path), code=1).stderr


def test_a_line_may_be_folded_inside_a_character():
    folded = SAMPLE.read_bytes().replace("ü".encode(), b"\xc3\r\n \xbc")
    assert "Buro-closures" in Cli()("import", "ics", "-", typed=folded, code=3).stdout


def named(tmp_path, file, title, code=0):
    (path := tmp_path / file).write_text(
        f"BEGIN:VCALENDAR\nX-WR-CALNAME:{title}\nBEGIN:VEVENT\n{PLAIN}\nEND:VEVENT\nEND:VCALENDAR\n"
    )
    return Cli()("import", "ics", str(path), "--json", code=code)


@pytest.mark.parametrize("title", ["公司假期", "会社の休日 2030", "ACME Москва", "Calendar", ""])
def test_a_calendar_whose_title_gives_no_name_of_its_own_is_named_after_its_file(tmp_path, title):
    assert list(json.loads(named(tmp_path, "east.ics", title).stdout)["calendars"]) == ["east"]


@pytest.mark.parametrize("file", ["假期.ics", "basic.ics"])
def test_a_calendar_with_no_name_to_go_by_asks_for_one(tmp_path, file):
    assert "--name" in named(tmp_path, file, "公司假期", code=1).stderr


@pytest.mark.parametrize(
    ("event", "days"),
    [
        ("DTSTART:20301224T000000\nDTEND:20301224T235959", "2030-12-24"),
        ("DTSTART;TZID=Asia/Tokyo:20301224T000000\nDTEND;TZID=Asia/Tokyo:20301226T235900", "2030-12-24/2030-12-26"),
        ("DTSTART:20301224T000000Z\nDURATION:PT23H59M59S", "2030-12-24"),
        ("DTSTART:20301223T230000Z\nDTEND:20301224T230000Z\nX-MICROSOFT-CDO-ALLDAYEVENT:TRUE", "2030-12-24"),
        ("DTSTART:20301224T080000Z\nDTEND:20301225T080000Z\nX-MICROSOFT-CDO-ALLDAYEVENT:TRUE", "2030-12-24"),
        ("DTSTART:20301224T000000\nDTEND:20301224T000000\nX-MICROSOFT-CDO-ALLDAYEVENT:TRUE", "2030-12-24"),
    ],
)
def test_a_whole_day_is_closed_however_it_is_written(event, days):
    assert imported(event)[0] == [days]


def test_a_day_in_utc_is_whole_if_it_is_whole_in_the_calendars_zone():
    event = "BEGIN:VEVENT\nDTSTART:20301223T150000Z\nDTEND:20301224T150000Z\nEND:VEVENT\nEND:VCALENDAR\n"
    for zone, code in (("Asia/Tokyo", 0), ("Europe/Berlin", 3)):
        text = f"BEGIN:VCALENDAR\nX-WR-TIMEZONE:{zone}\n{event}"
        assert ("2030-12-24" in Cli()("import", "ics", "-", "--name", "c", typed=text, code=code).stdout) == (not code)


@pytest.mark.parametrize(
    "until",
    ["1019T220000Z", "1019T110000Z", "1020T070000Z", "1020T000000Z", "1020T215959Z", "1021T035959Z", "1020T235959Z"],
    ids=["Berlin", "Auckland", "Seattle", "UTC", "end of day in Berlin", "end of day in New York", "end of day in UTC"],
)
def test_an_all_day_repeat_ends_on_the_local_day_of_its_until(until):
    closed, _ = imported(f"DTSTART;VALUE=DATE:{YEAR}1018\nRRULE:FREQ=DAILY;UNTIL={YEAR}{until}")
    assert closed == [f"{YEAR}-10-18/{YEAR}-10-20"]


def test_an_all_day_repeat_is_dropped_on_the_local_day_of_its_exdate():
    closed, _ = imported(f"DTSTART;VALUE=DATE:{YEAR}1018\nRRULE:FREQ=DAILY;COUNT=3\nEXDATE:{YEAR}1018T220000Z")
    assert closed == [f"{YEAR}-10-18", f"{YEAR}-10-20"]


@pytest.mark.parametrize(
    "mark",
    [
        "DESCRIPTION:Observance",
        "DESCRIPTION:Gedenktag\\nZum Ausblenden: Google Kalender-Einstellungen > Feiertage",
        "CATEGORIES:Holidays,Observance",
    ],
)
def test_an_observance_is_left_out_and_listed(mark):
    holiday = f"{PLAIN}\nDESCRIPTION:Observance of New Year\\nThe office is closed"
    closed, said = imported(holiday, f"UID:20300214_a@google.com\nSUMMARY:Hearts\nDTSTART:20300214\n{mark}", code=3)
    assert closed == ["2030-01-01"]
    assert 'event 2 "Hearts": left out: 2030-02-14 is marked as an observance' in said
