"""Addresses other than the test's own server are only ever judged, never called."""

import pytest

from tickwork.steps.url.guard import SETTING, refusal

PUBLIC = "8.8.8.8 2606:4700::1111 ::ffff:8.8.8.8 64:ff9b::808:808 2002:808:808::"
PRIVATE = """127.0.0.1 127.9.9.9 ::1 10.0.0.1 172.16.0.1 192.168.1.1 100.64.0.1 240.0.0.1 fd12::1 fec0::1
    ::ffff:127.0.0.1 ::ffff:100.64.0.1 ::10.0.0.1 64:ff9b::a00:1 64:ff9b:1::808:808 2002:7f00:1::"""
NEVER = """169.254.169.254 fe80::1%eth0 fd00:ec2::254 fd00:ec2::254%1 fd20:ce::254 100.100.100.200 168.63.129.16
    224.0.0.1 ff02::1 0.0.0.0 :: ::ffff:0.0.0.0 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe 2002:a9fe:a9fe::"""


@pytest.mark.parametrize("address", PUBLIC.split())
def test_public_addresses_are_allowed(address):
    assert refusal(address, allow_private=False) is None


@pytest.mark.parametrize("address", PRIVATE.split())
def test_private_addresses_need_the_setting(address):
    assert f"{SETTING}=true" in refusal(address, allow_private=False)
    assert refusal(address, allow_private=True) is None


@pytest.mark.parametrize("address", NEVER.split())
def test_some_addresses_are_refused_even_with_the_setting(address):
    assert "never" in refusal(address, allow_private=True)


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "[::ffff:127.0.0.1]"])
async def test_a_loopback_target_fails_at_once_and_names_the_setting(attempt, receiver, host):
    attempt.settings["allow_private_targets"] = False
    result = await attempt(f"http://{host}:{receiver.port}/")
    assert SETTING in result.error
    assert not result.retryable and not receiver.calls


@pytest.mark.parametrize("host", ["127.1", "2130706433"])
async def test_odd_spellings_of_loopback_do_not_get_through(attempt, receiver, host):
    attempt.settings["allow_private_targets"] = False
    result = await attempt(f"http://{host}:{receiver.port}/")
    assert result.error and not result.retryable and not receiver.calls
