"""What counts as a credential in free text and in JSON."""

import time

import pytest

from tickwork.common.credential_text import without_credentials
from tickwork.model.text.jsontext import JsonText
from tickwork.model.text.masks import MASKED
from tickwork.rules.security.redaction import Redactor

READER = Redactor((), masks_credentials=True)


@pytest.mark.parametrize(
    "text",
    [
        "https://ann:<p@ss>@example.com/a",
        "postgresql://<ann>@db/app",
        "https://example.com/?page=1&API_KEY=<abc>&sig=<d>",
        "https://example.com/?access%5Ftoken=<abc>&key=<abc>",
        "${secret:BASE}/a?token=<abc>",
        "https://hooks.slack.com/services/<T0/B0/abc>",
        "https://acme.webhook.office.com/webhookb2/<abc>",
        "Bearer <abc>",
        "curl -H \"Authorization: Bearer <abc>\" -H 'X-Api-Key:<abc>' -u ann:<abc> --token <abc> --password=<abc> url",
        "export STRIPE_KEY=<abc>; DB_PASS='<a b>' run",
        "curl -H 'Authorization: Bot <abc>' -H \"Authorization: ApiKey <abc>\" -H 'Authorization: OAuth <abc>' url",
        "> Authorization: Acme <a8f3k2m9>",
        "curl -H 'Authorization: Token token=\"<abc>\"' url",
        "curl -H 'Cookie: a=<1>; session=<abc>; b=$B' -b 'id=<abc>' url",
        "curl -u <a8f3k2m9>: -utom:<abc> url",
        "curl -fsSu tom:<abc> url",
        'PASSWORD=${PASSWORD:-<abc>}; TOKEN="${1:-<abc>}"; : ${API_KEY:=<abc>} ${REGION:-eu}',
        "SECRET_KEY_BASE=<abc> API_KEY_PROD=<abc> GITHUB_TOKEN_RO=<abc> DB_PASSWORD_1=<ab,c> run",
        "sshpass -p <abc> ssh host; aws configure set aws_secret_access_key <abc>",
        "https://ann:<a/b>@example.com/",
        "Command '['tool', '--password', '<abc>', '--token=<abc>', '-u', 'ann:<abc>']' failed",
        "mysql -h db -p<abc> app",
        '{"user": "ann", "client_secret": "<a\\"b>"}',
        '"{\\"password\\": \\"<abc>\\"}"',
        "{'token': '<abc>'}",
        "> X-Auth-Token: <hunter2>",
        "No such key <sk_live_0123456789>",
        "got <eyJhbGciOiJub25lIn0.eyJhIjoxfQ.c2ln>",
        "-----BEGIN RSA PRIVATE KEY-----<\nabc\n>-----END RSA PRIVATE KEY-----",
    ],
)
def test_a_credential_in_text_is_masked_and_the_rest_stays(text):
    """Each credential is between angle brackets."""
    start, *marked = text.split("<")
    pieces = [each.split(">", 1) for each in marked]
    masked = without_credentials(start + "".join(inside + after for inside, after in pieces))
    assert masked == start + "".join(f"***{after}" for _, after in pieces)
    assert READER.text(masked) == masked


@pytest.mark.parametrize(
    "text",
    [
        "No access token: none came within 10s",
        "The Bearer token is not valid",
        "The child refresh-token:2027-01-04T12:00:00Z failed",
        "get-token: urllib3.exceptions.ProtocolError: closed",
        "https://example.com/@ann?to=ann@example.com&sort_key=id&page_token=2&max_tokens=5",
        "https://ann:${secret:PASSWORD}@example.com/?token=a${secret:A}",
        'TOKEN=$(cat file); curl -H "Authorization: Bearer $TOKEN" -u "ann:$PASS" --key ./client.pem',
        "docker run -u 1000:1000 image",
        "Idempotency-Key: report-0123456789abcdef0123",
        "USE_AUTH=true",
        "TOKEN_URL=https://example.com:8443/@ann PASSWORD_FILE=pw.txt TOKEN_TTL_SECONDS=60 date -u +%H:%M",
        'curl -H "Authorization: Bot $TOKEN" -H "Cookie: session=$SESSION" -u "$API_KEY:" ${PASSWORD:-$OTHER}',
    ],
)
def test_text_without_one_is_left_alone(text):
    assert READER.text(text) == text


def test_a_value_in_json_is_judged_by_its_name_too():
    kept = {"key": "PROJ-12", "next_page_token": "abc", "pass": 12, "token": None, "auth": True, "name": "Ann"}
    hidden = {"accessToken": "a", "password": 123456, "license_key": "a", "key": "a1" * 12}
    value = {"kept": kept, "hidden": hidden, "env": [{"name": "API_TOKEN", "value": "a"}]}
    assert READER.data(JsonText.of(value)).value() == {
        "kept": kept,
        "hidden": dict.fromkeys(hidden, MASKED),
        "env": [{"name": "API_TOKEN", "value": MASKED}],
    }


@pytest.mark.parametrize(
    "unit",
    [
        *("a", " ", "a.", "token=", 'token="', "token: ", "://a", "eyJ-", " -u a", "mysql ", "bearer ", "://a:"),
        *("${a:-", "cookie: a=", "authorization: ", "token=a,", "authorization: token token=", "A_"),
    ],
)
def test_sixteen_times_the_text_takes_about_sixteen_times_as_long(unit):
    def seconds(size):
        text, began = "key " + unit * (size // len(unit)) + "!", time.thread_time()
        READER.text(text, "key")
        return time.thread_time() - began

    assert seconds(256_000) < 64 * seconds(16_000) + 0.05
