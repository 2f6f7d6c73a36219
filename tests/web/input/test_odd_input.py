import base64
import json

import pytest

KIB = 1024
START = "/v1/executions"


def send(world, method, path, text):
    return world.http.request(method, world.url + path, data=text.encode() if isinstance(text, str) else text)


def test_every_id_works_on_both_stores(world):
    ids = ["__x__", ".a", "a..", "-", "A", "a", "x" * 100]
    for each in ids:
        world.workflow(each, url=world.receiver.url("/job"))
        world.schedule(each, workflow=each)
        assert world.execution(world.start(each, execution_id=each))["workflow"] == each
    world.advance("1m")
    assert [each["schedule_id"] for each in world.every("/v1/schedules", "schedules", limit=2)] == sorted(ids)
    assert [each["status"] for each in world.executions()] == ["COMPLETED"] * 2 * len(ids)
    assert world.execution("__x__%3A2027-01-04T12%3A01%3A00Z")["schedule_id"] == "__x__"


def test_what_is_no_id_is_refused_on_saving_and_not_found_on_reading(world):
    for each in ("...", "x" * 101, "a%20b", "a:b", "é", "%00", "%FF", "%25", "a%0Ab", "x" * 2000):
        world.put(f"/v1/workflows/{each}", {"url": "http://127.0.0.1:9/"}, 400)
        world.put(f"/v1/schedules/{each}", {"workflow": "job", "cron": "@daily"}, 400)
        for things in ("workflows", "schedules", "executions"):
            world.get(f"/v1/{things}/{each}", 404)
        for things in ("workflows", "schedules"):
            world.delete(f"/v1/{things}/{each}", 404)


def test_odd_filters_and_page_tokens_find_nothing_or_are_refused(world):
    world.schedule()
    for odd in ("/", "a/b", ".", "..", "__", "__x__", "~", "%", "\0", "é", "😀" * 100):
        assert world.get("/v1/schedules", prefix=odd)["schedules"] == []
        assert world.get("/v1/schedules", label=f"{odd}={odd * 2}")["schedules"] == []
        assert world.get(START, parent_id=odd * 3)["executions"] == []
    world.get("/v1/schedules", 400, label="a=" + "é" * 900)
    world.get(START, 400, parent_id="é" * 900)
    forged = [base64.urlsafe_b64encode(f"1{each}".encode()).decode() for each in ("", "/", "..", "__x__", "%" * 1290)]
    for path in ("/v1/workflows", "/v1/schedules", "/v1/schedules/s/timeline", START):
        for token in ("x", "é", "null"):
            assert world.get(path, 400, page_token=token)["error"]["field"] == "page_token"
        for token in forged:
            assert world.http.get(world.url + path, params={"page_token": token}).status_code in (200, 400), token


def test_any_json_comes_back_unchanged(world):
    numbers = f"[-0,-0.0,1.10,1E400,0.1234567890123456789012,18446744073709551616,{'9' * 5000}]"
    texts = r'{"z":"\ud800","":"\u0000\n","__a.b__":"é😀","\udc00":[[],{}]}'
    for number, value in enumerate((numbers, texts, "null", "false", '""', "1.0", "[" * 64 + "]" * 64)):
        send(world, "PUT", f"/v1/schedules/s{number}", f'\ufeff{{"workflow":"job","cron":"@daily","input":{value}}}')
        assert f'"input":{value},' in send(world, "PATCH", f"/v1/schedules/s{number}", '{"cron":"@hourly"}').text
        started = world.trigger(f"s{number}")["execution_id"]
        assert f'"input":{value},' in send(world, "GET", f"{START}/{started}", None).text


def test_each_limit_holds_from_both_sides(api):
    def start(value, pad_to=0):
        return send(api, "POST", START, f'{{"workflow":"job","input":{value}}}'.ljust(pad_to)).status_code

    def batch(count, pad_to=0):
        return send(api, "POST", START, json.dumps({"executions": [{}] * count}).ljust(pad_to)).status_code

    assert [start("[" * depth + "]" * depth) for depth in (64, 65, 100_000)] == [201, 400, 400]
    assert [start(f'"{"x" * (256 * KIB - 2 + over)}"') for over in (0, 1)] == [201, 413]
    assert [start(1, KIB * KIB + over) for over in (0, 1)] == [201, 413]
    assert [batch(1, 8 * KIB * KIB + over) for over in (0, 1)] == [200, 413]
    assert [batch(500), batch(501)] == [200, 400]
    api.schedule(input="x" * (256 * KIB - 2), jitter="24h")
    api.patch("/v1/schedules/s", {"jitter": "24h1ms"}, 400)
    api.patch("/v1/schedules/s", {"input": "é" * 128 * KIB}, 413)
    api.post("/v1/schedules/s/trigger", {"input": "x" * 256 * KIB}, 413)
    for limit, status in ((0, 400), (1, 200), (1000, 200), (1001, 400), ("ten", 400)):
        api.get(START, status, limit=limit)


@pytest.mark.parametrize(
    ("method", "path", "base", "fields"),
    [
        ("PUT", "/v1/schedules/s", {"workflow": "job", "cron": "@daily"}, "labels exclude max_runs jitter description"),
        ("PUT", "/v1/schedules/s", {"workflow": "job", "interval": "1s"}, "interval timezone start_at end_at overlap"),
        ("POST", "/v1/preview", {"cron": "@daily", "timezone": "Pacific/Apia"}, "cron after start_at count"),
        ("PUT", "/v1/workflows/w", {"url": "http://127.0.0.1:9/"}, "url headers retry yields steps \ud800"),
        ("POST", START, {"workflow": "job"}, "workflow execution_id schedule executions [a"),
    ],
)
def test_no_value_in_any_field_breaks_the_server(api, method, path, base, fields):
    odd = [True, -1, 1.5, 10**700, "", "\ud800", "\0", "²", "9" * 900 + "d", ["\ud800"], [{}], {"\ud800": 1}, {"a": []}]
    odd += ["0001-01-01T00:00:00+14:00", "1969-12-31T23:59:59Z", "9999-12-31T23:59:59Z"]
    for field in fields.split():
        for value in odd:
            response = send(api, method, path, json.dumps(base | {field: value}))
            assert response.status_code < 500, (field, value)
            assert response.ok or len(response.json()["error"]["message"]) < 500, (field, value)


def test_errors_have_one_shape_and_say_how_to_mend_them(api):
    for method, path, body, status, said in [
        ("POST", "/v1/schedules", '{"workflw":"job"}', 400, 'did you mean "workflow"?'),
        ("POST", "/v1/schedules", '{"workflow":"job","overlap":"never"}', 400, "cancel_previous"),
        ("POST", "/v1/schedules", '{"workflow":"job","interval":"1.5h"}', 400, "1h30m"),
        ("POST", "/v1/schedules", r'{"workflow":"job","description":"\ud800"}', 400, "surrogate"),
        ("GET", "/v1/schedules?lable=a=b", None, 400, 'did you mean "label"?'),
        ("GET", "/v1/schedules?label=a", None, 400, "KEY=VALUE"),
        ("GET", f"{START}/e/wait?timeout=30", None, 400, "30s"),
        ("POST", START, "null", 400, "an object"),
        *(("POST", START, body, 400, "not JSON") for body in ("{", '{"input":NaN}', b'"\xff"', "a=b")),
        ("GET", "/v2/schedules", None, 404, "/openapi.json"),
        ("POST", "/v1/schedules/s", None, 405, "GET, PUT, PATCH, DELETE"),
    ]:
        response = send(api, method, path, body)
        [(key, error)] = response.json().items()
        assert (response.status_code, key, error["code"].isupper()) == (status, "error", True)
        assert said in error["message"]
