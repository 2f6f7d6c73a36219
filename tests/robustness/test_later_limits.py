"""Limits of bulk calls, keys, queues, calendars, rules, steps and texts, from both sides under a memory cap."""

from datetime import date, timedelta

import requests

from tests.robustness.test_limits import KIB, START, nested, pytestmark, running, server  # noqa: F401
from tests.support.processes import PATIENCE
from tickwork.model.keys import ApiKey, Caller, Keyring, digest_of
from tickwork.model.text.jsontext import loads
from tickwork.records.encoding import encode
from tickwork.store import open_store
from tickwork.store.port import Expect, Write

# ruff: noqa: F811


def statuses(server, method, path, *bodies):
    """With 200 for either kind of success."""
    return [200 if (status := server.status(method, path, body)) == 201 else status for body in bodies]


def days(count):
    return [str(date(2030, 1, 1) + timedelta(2 * number)) for number in range(count)]


def test_a_bulk_call_acts_on_500_and_a_filter_may_have_100_values(server):
    for count in (500, 1):
        server.call("POST", START, {"executions": [{"workflow": "job", "delay": "1d"}] * count})
    cancel = {"filter": {"workflow": "job"}}
    first = server.call("POST", "/v1/bulk/executions/cancel", cancel)
    rest = server.call("POST", "/v1/bulk/executions/cancel", cancel | {"page_token": first["next_page_token"]})
    assert (len(first["done"]), len(rest["done"]), rest["next_page_token"]) == (500, 1, None)
    filters = ({"filter": {"label": ["a=b"] * count}} for count in (100, 101, 100_000))
    assert statuses(server, "POST", "/v1/bulk/schedules/pause", *filters) == [200, 400, 400]


def test_a_key_may_have_20_prefixes_and_200_grants_and_all_keys_700_kib(server):
    def key(name, prefixes=20, grants=200):
        lists = {"prefixes": [f"p{n}" for n in range(prefixes)], "grants": [f"secret:{n:0100}" for n in range(grants)]}
        return {"name": name, "role": "write", **lists}

    assert statuses(server, "POST", "/v1/keys", key("a", prefixes=21), key("a", grants=201)) == [400, 400]
    fit = 700 * KIB // 22_300
    assert statuses(server, "POST", "/v1/keys", *(key(f"k{n}") for n in range(fit + 1))) == [200] * fit + [409]
    assert len(server.call("GET", "/v1/keys")["keys"]) == fit


async def test_there_may_be_1000_keys(server):
    keys = tuple(ApiKey(Caller(f"k{n:03}", "read"), digest_of(str(n)), 0, None) for n in range(999))
    record, store = encode(Keyring(keys=keys), 0), open_store(server.store_url)
    await store.write([[Write(record.key, record, Expect.ANYTHING)]])  # Far quicker than making each.
    await store.close()
    assert statuses(server, "POST", "/v1/keys", *({"name": name, "role": "read"} for name in "ab")) == [200, 409]


def test_a_queue_has_its_limits(server):
    for field, fits, over in [
        ("concurrency", 1000, 1001),
        ("rate", "999999999/1d", "1000000000/1d"),
        ("rate", "1/1d", "1/1d1ms"),
        ("rate", "1/1s", "1/999ms"),
        ("rate", "1/1s", "1/" + "1s" * 400_000),
        ("max_wait", "366d", "366d1s"),
    ]:
        assert statuses(server, "PUT", "/v1/queues/q", {field: fits}, {field: over}) == [200, 400], fits


def test_a_calendar_may_have_5000_dates_and_20_holiday_lists_and_shows_3660_days(server):
    states = "AL AK AZ AR CA CO CT DE FL GA HI ID IL IN IA KS KY LA ME MD MA"
    codes = [f"US-{state}" for state in states.split()]
    over = ({"closed": days(5000), "open": days(1)}, {"closed": days(70_000)}, {"closed": "a," * 500_000})
    assert statuses(server, "PUT", "/v1/calendars/c", *over, {"holidays": codes}) == [400] * 4
    assert statuses(server, "PUT", "/v1/calendars/c", {"closed": days(5000), "holidays": codes[:20]}) == [200]
    last = (date(2030, 1, 1) + timedelta(count - 1) for count in (3660, 3661))
    assert [server.status("GET", f"/v1/calendars/c/days?from=2030-01-01&to={each}") for each in last] == [200, 400]


def test_a_rule_may_have_20000_characters_1440_times_a_day_and_100000_in_all(server):
    start = "DTSTART:20300101T000000Z\nRRULE:"
    minutes = f"FREQ=DAILY;BYHOUR={','.join(map(str, range(24)))};BYMINUTE={','.join(map(str, range(60)))}"
    excluding = f"{start}FREQ=DAILY\nEXDATE:" + ",".join(each.replace("-", "") for each in days(2200))
    for fits, over in [
        (excluding.ljust(20_000, ","), excluding.ljust(20_001, ",")),
        (start + minutes, f"{start}{minutes};BYSECOND=0,1"),
        (f"{start}FREQ=DAILY;COUNT=100000", f"{start}FREQ=DAILY;COUNT=100001"),
        (f"{start}FREQ=YEARLY;INTERVAL=40", f"{start}FREQ=YEARLY;INTERVAL=41"),
        (f"{start}{minutes};COUNT=100000", start + " " * 1_000_000 + "x"),
    ]:
        assert statuses(server, "POST", "/v1/preview", {"rrule": fits}, {"rrule": over}) == [200, 400], fits[:80]


def test_expect_may_have_400_statuses_and_64_levels_within_the_workflows_size(server):
    def save(*expects):
        return statuses(server, "PUT", "/v1/workflows/e", *({"url": "https://a.example", "expect": e} for e in expects))

    assert save(*({"status": [200] * count} for count in (400, 401, 200_000))) == [200, 400, 400]
    assert save(*({"status": each} for each in (199, 200, 599, 600))) == [400, 200, 200, 400]
    assert save(*({"json": {"a": loads(nested(depth - 1))}} for depth in (64, 65))) == [200, 400]
    assert save(*({"json": {"a": [[]] * count}} for count in (20_000, 22_000, 250_000))) == [200, 413, 413]


def test_env_may_have_100_variables_of_8000_characters_within_the_workflows_size(server):
    def save(count, size=1):
        env = {f"V{number:x}": "x" * size for number in range(count)}
        return statuses(server, "PUT", "/v1/workflows/v", {"script": "true", "env": env})[0]

    assert [save(100), save(101), save(60_000)] == [200, 400, 400]
    assert [save(8, 8000), save(1, 8001), save(9, 8000)] == [200, 400, 413]


def test_a_start_may_be_366_days_ahead_and_a_step_may_have_1000_children_at_once(server):
    assert statuses(server, "POST", START, *({"workflow": "job", "delay": d} for d in ("366d", "366d1s"))) == [200, 400]
    steps = ({"call": "job", "each": "Items", "max_parallel": count} for count in (1000, 1001))
    assert statuses(server, "PUT", "/v1/workflows/wide", *steps) == [200, 400]


def test_a_text_to_convert_may_have_256_kib_and_10000_values(server):
    def convert(*texts):
        return statuses(server, "POST", "/v1/convert", *({"yaml": text} for text in texts))

    assert convert(*("a: 1 #".ljust(256 * KIB + over, "x") for over in (0, 1))) == [200, 400]
    assert convert(*("a: " + "x" * (256 * KIB - len('{"a":""}') + over) for over in (0, 1))) == [200, 400]
    assert convert(*(f"a: [{'1,' * (10_000 - 3 + over)}]" for over in (0, 1))) == [200, 400]
    doubling = "".join(f"k{n}: &k{n} [*k{n - 1}, *k{n - 1}]\n" for n in range(1, 60))
    assert convert(f"k0: &k0 x\n{doubling}") == [400]


def test_a_multipart_form_is_read_as_fields_up_to_1000_and_kept_as_text_past_that(server):
    server.call("PUT", "/v1/schedules/form", {"workflow": "job", "cron": "@never"})
    secret = server.call("POST", "/v1/schedules/form/hook", {"in_url": True})["secret"]

    def body_of(count):
        fields = {f"f{number}": (None, "x") for number in range(count)}
        started = requests.post(f"{server.process.url}/hooks/form?token={secret}", files=fields, timeout=PATIENCE)
        return server.call("GET", f"{START}/{started.json()['execution_id']}")["payload"]["body"]

    assert body_of(1000) == {f"f{number}": "x" for number in range(1000)}
    assert body_of(1001).count("form-data") == 1001
