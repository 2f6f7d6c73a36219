"""Has Compose resolve its file, which needs no engine."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from yarl import URL

from tickwork.model.config.settings import Settings
from tickwork.runner.runner import HAND_BACK_SECONDS
from tickwork.timing import SECOND, parse_duration

ROOT = Path(__file__).parents[2]
COMPOSE = shutil.which("docker-compose", path=ROOT / ".tools/compose/bin")
INSTALL = "micromamba create -y -p .tools/compose -c conda-forge docker-compose"
SECRETS = {"POSTGRES_PASSWORD": "p@ss/w:rd", "TICKWORK_API_TOKEN": "token"}

pytestmark = pytest.mark.skipif(not COMPOSE, reason=f"docker-compose is not installed; run: {INSTALL}")


@pytest.fixture
def config(tmp_path):
    """Works on a copy, since a checkout that has been deployed from has a .env of its own."""
    folder = tmp_path / "infra/compose"
    folder.mkdir(parents=True)
    file = shutil.copy(ROOT / "infra/compose/compose.yaml", folder)

    def config(variables):
        (folder / ".env").write_text("".join(f"{name}={value}\n" for name, value in variables.items()))
        command, env = [COMPOSE, "-f", file, "config", "--format", "json"], {"PATH": os.defpath, "HOME": str(tmp_path)}
        return subprocess.run(command, env=env, capture_output=True, text=True)

    return config


def test_two_servers_wait_for_one_database_and_have_time_to_drain(config, tmp_path):
    done = config(SECRETS | {"TICKWORK_RETENTION": "1d"})
    assert done.returncode == 0, done.stderr
    servers = json.loads(done.stdout)["services"]
    database = servers.pop("postgres")
    assert "ports" not in database and database["volumes"][0]["type"] == "volume"
    ports = [(port["host_ip"], port["published"]) for server in servers.values() for port in server["ports"]]
    assert ports == [("127.0.0.1", "8080"), ("127.0.0.1", "8081")]

    for server in servers.values():
        settings = Settings.from_env(server["environment"])
        store = URL(settings.store)
        assert server["depends_on"][store.host]["condition"] == "service_healthy"
        assert store.query["sslmode"] == "disable"  # The postgres image has no certificate.
        login = {"POSTGRES_USER": store.user, "POSTGRES_PASSWORD": server["environment"]["PGPASSWORD"]}
        assert login == database["environment"]
        assert settings.retention == parse_duration("1d")
        assert settings.drain >= settings.max_step_timeout
        assert parse_duration(server["stop_grace_period"]) > settings.drain + HAND_BACK_SECONDS * SECOND
        assert Path(server["build"]["context"]) == tmp_path and (ROOT / server["build"]["dockerfile"]).is_file()


@pytest.mark.parametrize("name", SECRETS)
def test_no_secret_has_a_default(config, name):
    done = config(SECRETS | {name: ""})
    assert done.returncode != 0 and f"required variable {name}" in done.stderr
