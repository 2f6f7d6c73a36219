"""Tickwork as users install it: outside the checkout, with only the dependencies that it declares."""

import os
import shutil
import subprocess
import sys
import tarfile
import venv
import zipfile
from functools import partial
from pathlib import Path
from signal import SIGTERM

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.cli.processes import PATIENCE, clean_environment
from tests.docs.pages import blocks_of
from tests.page.conftest import OFFLINE
from tests.support.processes import eventually
from tickwork import Client

ROOT = Path(__file__).parents[3]

IMPORT_ALL = """
import importlib, pkgutil, tickwork
for module in pkgutil.walk_packages(tickwork.__path__, "tickwork."):
    if module.name not in ("tickwork.__main__", "tickwork.testing.fixtures"):
        importlib.import_module(module.name)
"""


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, env=clean_environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


@pytest.fixture
def source(tmp_path):
    """A copy of the working tree's package, beside files that must not ship."""
    source = tmp_path / "source"
    shutil.copytree(ROOT / "shared", source / "shared", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    for name in (".venv", ".tickwork"):
        (source / name).mkdir()
        (source / name / "private").touch()
    return source


@pytest.fixture
def dist(source, tmp_path):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path / "dist", cwd=source)
    return tmp_path / "dist"


def test_the_wheel_and_sdist_hold_the_package_and_nothing_private(source, dist):
    package = {path.relative_to(source / "shared").as_posix() for path in source.glob("shared/**/*") if path.is_file()}
    with zipfile.ZipFile(next(dist.glob("*.whl"))) as wheel, tarfile.open(next(dist.glob("*.tar.gz"))) as sdist:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == package
        assert not [name for name in sdist.getnames() if name.endswith("/private")]


def follow_the_readme(folder, start):
    """Its job runs, counts on after a restart, and shows its exception on the page."""
    job, command, *_ = blocks_of("README.md")
    code = job.text.replace('"5s"', '"1s"')
    (folder / "app.py").write_text(code)
    arguments = (*command.text.split()[1:], "--port", 0)
    dev = start(*arguments)
    dev.expect(r"Run number 1\n(.*\n)*.*completed +count:")
    assert dev.finish(SIGTERM) == 0
    last = dev.output.count("Run number")

    dev = start(*arguments)
    assert int(dev.expect(r"Run number (\d+)")[1]) == last + 1
    (folder / "app.py").write_text(code + '    raise ValueError("no <b>orders</b> today")\n')
    error = "ValueError: no <b>orders</b> today"
    with Client(dev.url) as client:

        def failing():
            runs = (client.get_execution(each["execution_id"]) for each in client.list_executions())
            return next((each["execution_id"] for each in runs if error in str(each)), None)

        run_id = eventually(failing, "a run that shows the exception")
    if chromium := shutil.which(os.environ.get("TICKWORK_TEST_BROWSER") or "chromium"):
        with sync_playwright() as driver, driver.chromium.launch(executable_path=chromium, args=OFFLINE) as browser:
            page = browser.new_page()
            page.goto(f"{dev.url}/#/runs/{run_id}")
            expect(page.get_by_text(error).first).to_be_visible(timeout=PATIENCE * 1000)
    dev.kill()


@pytest.mark.skipif(not shutil.which("git"), reason="git is not installed.")
@pytest.mark.timeout(900)
def test_it_fires_when_installed_from_a_wheel_and_from_git(source, dist, tmp_path, start, every_second):
    """One test, so that both share the slow install of the dependencies."""
    git = ("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false")
    for arguments in (["init"], ["add", "shared", "pyproject.toml", "README.md"], ["commit", "-m", "Source"]):
        run(*git, *arguments, cwd=source)
    venv.create(tmp_path / "env", symlinks=True)
    python = tmp_path / "env/bin/python"
    pip = (sys.executable, "-m", "pip", "--python", python)
    # As constraints, the pins choose versions and install nothing. An included file would, so its line is left out.
    pins = [(ROOT / name).read_text().splitlines() for name in ("requirements-dev.txt", "functions/requirements.txt")]
    (tmp_path / "pins.txt").write_text("\n".join(line for lines in pins for line in lines if not line.startswith("-")))

    for name, origin in (("wheel", next(dist.glob("*.whl"))), ("git", f"git+{source.as_uri()}")):
        run(*pip, "install", "--no-compile", "-c", "pins.txt", origin, cwd=tmp_path)
        program = [tmp_path / "env/bin/tickwork"]
        dev = start("dev", every_second, "--port", 0, "--store", f"sqlite:{name}.db", program=program)
        dev.expect(r"completed +often:")
        assert dev.finish(SIGTERM) == 0
        if name == "wheel":
            follow_the_readme(tmp_path, partial(start, program=program))
            run(python, "-c", IMPORT_ALL, cwd=tmp_path)
            run(*pip, "uninstall", "--yes", "tickwork", cwd=tmp_path)
