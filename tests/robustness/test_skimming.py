"""Skipping the keys that a step does not yield changes neither what it yields nor why it fails."""

import random

import pytest

from tickwork.model.text.jsontext import dumps, loads, loads_keys

SAMPLE = '{"keep": [1.10, -0, 1e400, "é\\u00e9\\ud83d\\ude00"], "drop": {"a": [true, null, -1.5E+3, "\\n\\u0041x"]}}'
ODD_VALUES = [
    *(b"NaN", b"-Infinity", b"01", b"1.", b"-", b"1e", b"9" * 5000, b"[1,]", b'{"a":1,}', b"{1:2}", b"tru"),
    *(b'"\\ud800"', b'"\\udc00x"', b'"\\x"', b'"\\u12"', b'"\t"', b'"\x00"', b'"\xff"', b'"\xed\xa0\x80"', b"\x0c1"),
    *(b"[" * depth + b"]" * depth for depth in (65, 500, 100_000)),
]


def outcome(parse, data):
    try:
        value = parse(data)
    except ValueError as error:
        return str(error)
    return dumps({"keep": value["keep"]} if "keep" in value else {}) if isinstance(value, dict) else "no object"


def check(data):
    assert outcome(lambda each: loads_keys(each, ["keep"]), data) == outcome(loads, data), data[:200]


@pytest.mark.parametrize("form", [b'{"keep":%s}', b'{"keep":1,"drop":%s}', b'{"keep":%s,"k\\u0065ep":2}', b"%s"])
def test_odd_values(form):
    for value in ODD_VALUES:
        check(form % value)
        check(b"\xef\xbb\xbf" + form % value)


def test_damaged_documents():
    dice = random.Random(1)
    for _ in range(20_000):
        data = bytearray(SAMPLE.encode())
        for _ in range(dice.randint(1, 2)):
            place = dice.randrange(len(data))
            data[place : place + dice.randint(0, 2)] = dice.choices(
                b'{}[]",:\\u0d8e.-+ \n\x01\xc3', k=dice.randint(0, 2)
            )
        check(bytes(data))
