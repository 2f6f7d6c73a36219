"""The snippets of docs/jobs.md, as written, against a real Tickwork."""

import re
import sys
from datetime import UTC, datetime
from pathlib import Path
from types import SimpleNamespace

import flask
import functions_framework
import pytest
from django.conf import settings

from tests.jobs.serving import attempts_of, save, served_by_asgi, served_by_wsgi
from tickwork.jobs import Run

PAGE = (Path(__file__).parents[2] / "docs/jobs.md").read_text()


def snippets(heading):
    section = re.search(rf"^#+ {heading}\n(.*?)(?=^#+ |\Z)", PAGE, re.MULTILINE | re.DOTALL)[1]
    return re.findall(r"```python\n(.*?)```", section, re.DOTALL)


def defined_by(code):
    names = {"__name__": "app"}
    exec(code, names)
    return names


@pytest.fixture(autouse=True)
def tasks_module(jobs, monkeypatch):
    monkeypatch.setitem(sys.modules, "tasks", SimpleNamespace(jobs=jobs))


@pytest.fixture(params=["FastAPI", "Flask", "Django by WSGI", "Django by ASGI", "functions-framework"])
def mounted(request, tmp_path, monkeypatch):
    path = "/jobs"
    if request.param == "FastAPI":
        server = served_by_asgi(defined_by(*snippets("FastAPI"))["app"])
    elif request.param == "Flask":
        server = served_by_wsgi(defined_by(*snippets("Flask"))["app"])
    elif request.param == "functions-framework":
        (tmp_path / "jobs_function.py").write_text(*snippets("Cloud Run functions"))
        monkeypatch.setattr(sys, "path", [*sys.path])
        server, path = served_by_wsgi(functions_framework.create_app("app", str(tmp_path / "jobs_function.py"))), ""
    else:
        if not settings.configured:
            settings.configure(LOGGING_CONFIG=None)
        by_wsgi, by_asgi = snippets("Django")
        serve, code = (served_by_wsgi, by_wsgi) if request.param.endswith("WSGI") else (served_by_asgi, by_asgi)
        server = serve(defined_by(code)["application"])
    with server as url:
        yield url + path


def test_mounted_jobs_run_remember_and_show_their_errors(world, jobs, mounted):
    seen = []

    @jobs.job(cron="*/10 * * * *")
    def sync_orders(run):
        seen.append((run.cursor, run.scheduled_at, run.since))
        if len(seen) != 2:
            run.cursor = len(seen)

    @jobs.job(retry={"attempts": 1})
    async def remind(run):
        raise LookupError(f"no user {run.input['user']}")

    save(world, jobs, mounted)
    world.advance("40m")

    times = [datetime(2027, 1, 4, 12, minute, tzinfo=UTC) for minute in (10, 20, 30, 40)]
    assert seen == list(zip([None, 1, 1, 3], times, [None, *times], strict=False))
    failed = world.run("remind", input={"user": 7})
    assert failed["status"] == "FAILED"
    assert "LookupError: no user 7" in failed["error"]
    assert f"at remind ({__file__}:" in attempts_of(failed)[0]["output"]


def test_a_flask_job_has_the_apps_context_even_after_a_hook_has_read_the_body(world, jobs):
    app = defined_by(*snippets("Flask"))["app"]
    app.config["SHOP"] = "north"
    app.before_request(lambda: flask.request.get_json() and None)

    @jobs.job
    def shop(run):
        run.cursor = flask.current_app.config["SHOP"]

    with served_by_wsgi(app) as url:
        save(world, jobs, f"{url}/jobs/")
        assert world.run("shop")["objects"] == {"Cursor": "north"}


def test_the_pages_own_jobs_and_test_work(world, monkeypatch, capsys):
    monkeypatch.setenv("TICKWORK_URL", world.url)
    monkeypatch.setenv("TICKWORK_API_TOKEN", world.token)
    names = defined_by("\n".join([*snippets("Jobs in Python"), *snippets("Test a job")]))
    names["test_count_goes_on_from_the_cursor"]()
    names["count"](Run())

    with served_by_asgi(names["jobs"].asgi) as url:
        save(world, names["jobs"], url)
        world.client.pause("count")
        exec("\n".join(snippets("Start a job from code")), names)
        world.advance("71h")
        assert world.execution("remind-7")["status"] == "QUEUED"
        world.advance("1h")

    assert world.execution("remind-7")["status"] == "COMPLETED"
    assert world.execution("remind-9")["status"] == "COMPLETED"
    assert "Reminding user 7" in capsys.readouterr().out
