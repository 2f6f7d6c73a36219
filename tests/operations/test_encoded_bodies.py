"""Bodies that are compressed, in another charset, in parts, or not text at all."""

import base64
import gzip
import json
import zlib

import pytest

from tests.operations.test_webhooks import bearer, github, send, standard

FORM = "application/x-www-form-urlencoded"
PARTS = 'multipart/form-data; boundary="Cut"'
TEXT = '{"a": "é"}'
JSON, PARSED = TEXT.encode(), {"a": "é"}
BOMB = gzip.compress(b" " * 9_000_000)


def parts(*fields):
    return b"".join(b"--Cut\r\nContent-Disposition: form-data; %s\r\n\r\n%s\r\n" % each for each in fields) + b"--Cut--"


@pytest.fixture
def hook(world):
    world.schedule(cron="@never")
    return world.post("/v1/schedules/s/hook")


@pytest.fixture
def deliver(world, hook):
    """The payload's body, as bytes if it came as base64, or the status of a refusal."""

    def deliver(body, kind="application/json", encoding=None):
        answer = send(hook["url"], bearer(hook, **{"Content-Type": kind, "Content-Encoding": encoding}), body)
        if answer.status_code != 202:
            return answer.status_code
        payload = world.execution(answer.json()["execution_id"])["payload"]
        return base64.b64decode(payload["body_base64"]) if "body_base64" in payload else payload["body"]

    return deliver


def test_a_webhooks_compression_is_undone_or_the_delivery_is_refused(deliver):
    for encoding, body, expected in [
        ("gzip", gzip.compress(JSON), PARSED),
        ("X-Gzip", gzip.compress(JSON[:3]) + gzip.compress(JSON[3:]), PARSED),
        ("deflate, identity, gzip", gzip.compress(zlib.compress(JSON)), PARSED),
        ("UTF-8", JSON, PARSED),
        ("br", JSON, 400),
        ("gzip", JSON, 400),
        ("gzip", gzip.compress(JSON)[:-4], 400),
        ("deflate", zlib.compress(JSON)[:-2], 400),
        ("deflate", zlib.compress(JSON) + b"more", 400),
        ("gzip, gzip", gzip.compress(BOMB), 413),
        ("deflate", zlib.compress(b" " * 9_000_000), 413),
    ]:
        assert deliver(body, encoding=encoding) == expected, encoding


def test_a_webhook_is_read_in_its_charset_and_what_is_not_text_arrives_whole(deliver):
    upload = parts((b'name="f"; filename="f.png"', b"\x89PNG"))
    latin = (b'name="a"\r\nContent-Type: text/plain; charset=latin1', b"\xe9")
    for kind, body, expected in [
        ("application/json; charset=iso-8859-1", TEXT.encode("latin-1"), PARSED),
        ('application/json; Charset="UTF-16"', TEXT.encode("utf-16"), PARSED),
        ("application/json; charset=utf-16be", f"\ufeff{TEXT}".encode("utf-16be"), PARSED),
        ("text/plain", b"caf\xe9", b"caf\xe9"),
        ("text/plain; charset=unheard-of", b"ab\xe9", b"ab\xe9"),
        ("text/plain; charset=utf8mb4", "é".encode(), "é"),
        ("text/plain; charset=punycode", b"abc-", b"abc-"),
        (f"{FORM}; charset=iso-8859-1", b"a=%E9", PARSED),
        (f"{FORM}; charset=shift_jis", b"a=%83A", {"a": "ア"}),
        (FORM, "a=é&a=%C3%A9".encode(), {"a": ["é", "é"]}),
        (FORM, b"a=%E9", "a=%E9"),
        (PARTS, parts(latin, (b'name="a"', b""), ('name="é"'.encode(), b"1\r\n")), {"a": ["é", ""], "é": "1\r\n"}),
        (PARTS, parts((b'name="a"\r\nContent-Transfer-Encoding: base64', b"w6k=")), PARSED),
        (PARTS, upload, upload),
        (PARTS, parts(latin)[:-4], parts(latin)[:-4]),
    ]:
        assert deliver(body, kind) == expected, body


def test_the_hooks_secret_is_masked_in_every_form(hook, deliver):
    secret = hook["secret"]
    in_url, in_json = ("".join(form % ord(each) for each in secret) for form in ("%%%02X", "\\u%04x"))
    quoted = in_url.replace("%", "=").encode()
    for kind, body, expected in [
        (FORM, f"a={in_url}".encode(), {"a": "***"}),
        ("application/json", f'{{"{in_json}": ["{in_url}"]}}'.encode(), {"***": ["***"]}),
        ("application/json", json.dumps([in_json, secret.removeprefix("whsec_")]).encode(), ["***", "***"]),
        ("text/plain; charset=utf-16", f"é{secret}é".encode("utf-16"), "é***é"),
        ("text/plain; charset=cp037", secret.encode("cp037"), "***"),
        ("image/png", b"\xff" + secret.encode(), b"\xff***"),
        ("text/plain", f"é{secret}é".encode("utf-16"), "é***é".encode("utf-16")),
        (PARTS, parts((b'name="a"', secret.encode())), {"a": "***"}),
        (PARTS, parts((b'name="a"\r\nContent-Transfer-Encoding: quoted-printable', quoted)), {"a": "***"}),
    ]:
        assert deliver(body, kind) == expected, kind
    assert deliver(gzip.compress(secret.encode()), encoding="gzip") == "***"
    for before in ("", ":", "a:"):
        assert len(deliver(base64.b64encode(f"{before}{secret}".encode()))) < 24


def test_a_signature_is_of_the_bytes_as_sent_and_nothing_is_unpacked_for_a_stranger(hook):
    packed, zipped = gzip.compress(JSON), {"Content-Encoding": "gzip"}
    assert send(hook["url"], github(hook, packed) | zipped, packed).status_code == 202
    assert send(hook["url"], standard(hook, packed) | zipped, packed).status_code == 202
    assert send(hook["url"], github(hook, JSON) | zipped, packed).status_code == 401
    assert send(hook["url"], zipped, BOMB).status_code == 401


def test_starts_and_callbacks_are_read_as_they_declare_too(world):
    headers = {"Content-Type": "application/json; charset=iso-8859-1", "Content-Encoding": "gzip"}

    def post(path, text, status=None):
        return world.post(path, status=status, headers=headers, data=gzip.compress(text.encode("latin-1")))

    world.workflow("job", callback="1h", yields="Said")
    started = post("/v1/executions", '{"workflow": "job", "input": "é"}')["execution_id"]
    world.tick()
    post(world.received("/job", "callback_url")[0].removeprefix(world.url), '{"status": "completed", "output": "é"}')
    assert (world.execution(started)["input"], world.execution(started)["objects"]) == ("é", {"Said": "é"})
    post("/callbacks/a/b", " " * 2_000_000, 413)
    headers["Content-Type"] = "application/json; charset=unheard-of"
    assert "unheard-of" in post("/v1/preview", "é", 400)["error"]["message"]
