"""A Django project with jobs that use its models, on a real PostgreSQL, mounted as docs/jobs.md says."""

import sys

import psycopg
import pytest

from tests.cli.processes import TICKWORK, Process
from tests.jobs.serving import KEY
from tests.jobs.test_frameworks import snippets

TASKS = """
from shop.models import Session
from tickwork.jobs import Jobs

jobs = Jobs()

@jobs.job(retry={"attempts": 1})
def plain(run):
    run.cursor = Session.objects.count()

@jobs.job(retry={"attempts": 1})
async def awaited(run):
    run.cursor = await Session.objects.acount()
"""
MODELS = """
from django.db import models

class Session(models.Model):
    pid = models.IntegerField(primary_key=True)

    class Meta:
        db_table = "pg_stat_activity"
"""
SERVE = """
import socket, uvicorn, werkzeug.serving
listener = socket.create_server(("127.0.0.1", 0))
print(f"Serving at port {listener.getsockname()[1]}.", flush=True)
if "get_asgi_application" in dir():
    uvicorn.Server(uvicorn.Config(application, lifespan="off")).run([listener])
else:
    werkzeug.serving.make_server("127.0.0.1", 0, application, fd=listener.fileno()).serve_forever()
"""
SETTINGS = {"DJANGO_SETTINGS_MODULE": "shop.settings"}


@pytest.fixture
def start(tmp_path):
    """Starts a program in the project's folder."""
    (tmp_path / "shop").mkdir()
    (tmp_path / "shop/__init__.py").touch()
    (tmp_path / "shop/models.py").write_text(MODELS)
    (tmp_path / "shop/settings.py").write_text("INSTALLED_APPS = ['shop']\n")
    (tmp_path / "tasks.py").write_text(TASKS)
    started = []

    def start(*command, **env):
        started.append(Process(command, tmp_path, env))
        return started[-1]

    yield start
    for process in started:
        process.kill()


def test_dev_loads_jobs_that_import_a_model(start):
    assert start(*TICKWORK, "dev", "tasks:jobs", "--port", "0", **SETTINGS).expect("awaited: runs when started")


def test_without_the_settings_the_error_gives_the_line_to_run(start):
    apply = start(*TICKWORK, "apply", "tasks:jobs", "--url", "http://127.0.0.1/jobs")

    assert apply.finish() == 1
    assert "export DJANGO_SETTINGS_MODULE=" in apply.output


@pytest.mark.parametrize("recipe", [0, 1], ids=["wsgi", "asgi"])
def test_jobs_work_on_after_the_database_has_dropped_its_connections(world, start, tmp_path, tickwork_postgres, recipe):
    name = f"shop-{recipe}-{tmp_path.name}"[:60]
    options = psycopg.conninfo.conninfo_to_dict(tickwork_postgres) | {"application_name": name}
    database = {"ENGINE": "django.db.backends.postgresql", "NAME": options.pop("dbname"), "CONN_MAX_AGE": None}
    with (tmp_path / "shop/settings.py").open("a") as file:
        file.write(f"DATABASES = {{'default': {database | {'OPTIONS': options}}}}\n")
    app = start(sys.executable, "-c", snippets("Django")[recipe] + SERVE, TICKWORK_SIGNING_KEY=KEY, **SETTINGS)
    base = "http://127.0.0.1:{}/jobs".format(app.expect(r"port (\d+)\.")[1])
    tickwork = {"TICKWORK_URL": world.url, "TICKWORK_API_TOKEN": world.token}
    apply = start(*TICKWORK, "apply", "tasks:jobs", "--url", base, **tickwork, **SETTINGS)
    assert apply.finish() == 0, apply.output

    with psycopg.connect(tickwork_postgres, autocommit=True) as admin:
        for _ in range(2):
            assert [world.run(job)["error"] for job in ("plain", "awaited")] == [None, None]
            admin.execute("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = %s", [name])
