"""A deployment's limit on steps either holds or is refused, and a refusal names the setting."""

import pytest

from tests.support.processes import settings
from tickwork.model.config.settings import Settings, SettingsError


@pytest.fixture
def tickwork_env():
    return {"TICKWORK_MAX_STEP_TIMEOUT": "8m"}


def test_a_limit_longer_than_any_step_may_be_stops_the_start():
    with pytest.raises(SettingsError, match=r"TICKWORK_MAX_STEP_TIMEOUT: expected at most 25m.*callback"):
        Settings.from_env(settings("sqlite:unused.db", max_step_timeout="3h"))


def test_a_step_over_the_limit_is_told_which_setting_refuses_it(world):
    answer = world.http.put(f"{world.url}/v1/workflows/job", json={"url": "https://example.com", "timeout": "25m"})
    assert answer.status_code == 400
    assert "TICKWORK_MAX_STEP_TIMEOUT allows 8m" in answer.text
