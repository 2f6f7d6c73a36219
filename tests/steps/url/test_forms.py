import pytest
from standardwebhooks import Webhook

from tickwork.model.text.jsontext import JsonText

KEY = "whsec_" + "a" * 32


@pytest.mark.parametrize(
    ("given", "body"),
    [
        ('{"text":"a & b=é\\n","price":1.10,"dry":true}', b"text=a+%26+b%3D%C3%A9%0A&price=1.10&dry=true"),
        ('{"tag[]":["x",2],"note":null,"none":[]}', b"tag%5B%5D=x&tag%5B%5D=2&note="),
        ('{"filter":{"id":1}}', b"filter=%7B%22id%22%3A1%7D"),
        ("{}", b""),
    ],
)
async def test_the_inputs_fields_go_as_a_signed_form(attempt, receiver, given, body):
    attempt.settings["signing_key"] = (KEY,)
    attempt.execution["input"] = JsonText(given)
    assert (await attempt(receiver.url(), send=" Form")).error is None
    [call] = receiver.calls
    assert (call.body, call.headers["Content-Type"]) == (body, "application/x-www-form-urlencoded")
    assert "Tickwork-Signature" not in call.headers
    Webhook(KEY).verify(call.body, dict(call.headers), json_parse=False)


@pytest.mark.parametrize("given", ['"a=1"', "[1]", "null"])
async def test_an_input_without_fields_fails_before_anything_is_sent(attempt, receiver, given):
    attempt.execution["input"] = JsonText(given)
    result = await attempt(receiver.url(), send="form")
    assert "needs an input that is an object" in result.error
    assert not result.retryable and not receiver.calls
