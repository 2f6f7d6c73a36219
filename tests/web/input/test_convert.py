import pytest

PATH = "/v1/convert"


@pytest.fixture
def tickwork_env():
    return {"TICKWORK_READ_TOKEN": "only-reads"}


def test_yaml_is_read_as_apply_reads_it_and_numbers_keep_their_text(api):
    text = "\ufeffa: &a {price: 1.10, id: 9007199254740993}\r\nb: {<<: *a, at: 09:30, on: no} # why\r\n"
    response = api.http.post(api.url + PATH, json={"yaml": text})
    assert '"b":{"price":1.10,"id":9007199254740993,"at":"09:30","on":"no"}' in response.text
    written = response.json()["yaml"]
    assert written.startswith("a:\n  price: 1.10\n  id: 9007199254740993\n")
    assert api.http.post(api.url + PATH, json={"yaml": written}).text == response.text


def test_a_reader_gets_json_as_export_writes_it(api):
    body = '{"json": {"steps": [{"script": "a\\nb\\n", "n": 1e3, "y": "yes"}]}}'
    response = api.http.post(api.url + PATH, data=body, headers={"Authorization": "Bearer only-reads"})
    assert response.json()["yaml"] == 'steps:\n  - script: |\n      a\n      b\n    "n": 1e3\n    "y": "yes"\n'


FAULTS = {
    "syntax": ("a: 1\nb: */5 * * * *\n", "line 2: YAML gives a leading *"),
    "duplicate": ("a: 1\n\na: 2\n", "line 3: duplicate key"),
    "tag": ("a: !secret x", "line 1: the tag"),
    "empty": ("# nothing", "line 1: this is empty"),
    "loop": ("a: 1\nb: &b [*b]", "line 2: this value holds an alias of itself"),
    "aliases": ("0: &0 x\n" + "".join(f"{n}: &{n} [*{n - 1}, *{n - 1}]\n" for n in range(1, 40)), "aliases expand"),
    "expanded": (f"a: &a {'x' * 100_000}\nb: [*a, *a]", "over the limit"),
    "deep": ("[" * 65 + "]" * 65, "nested more than 64"),
    "very deep": ("- " * 5000 + "x", "nested more than 64"),
    "long": ("#" * 300_000, "over the limit"),
    "many": ("- 1\n" * 20_000, "line 10000: it has more than 10,000"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_yaml_names_its_line(api, fault):
    text, words = FAULTS[fault]
    error = api.post(PATH, {"yaml": text}, 400)["error"]
    assert (error["code"], error["field"]) == ("INVALID_REQUEST", "yaml")
    assert error["message"].startswith("yaml: line ")
    assert words in error["message"]


def test_it_takes_exactly_one_form_of_bounded_size(api):
    for body in ({}, {"yaml": "a", "json": "a"}):
        assert "exactly one" in api.post(PATH, body, 400)["error"]["message"]
    assert api.post(PATH, {"json": [0] * 10_000}, 400)["error"]["field"] == "json"
