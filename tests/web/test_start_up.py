"""A server imports only what serving needs, since each library stays in its memory."""

import subprocess
import sys

SCRIPT = """
import sys
from tickwork.dispatch import open_engine
from tickwork.model.config.settings import Settings
from tickwork.web.server import create_app

create_app(open_engine(Settings(store="sqlite:never-opened.db", auth="none")))
print(*sys.modules)
"""


def test_the_api_starts_without_the_libraries_for_yaml_and_openapi():
    loaded = subprocess.check_output([sys.executable, "-c", SCRIPT], text=True).split()
    assert "tickwork.resources.runs.routes" in loaded
    assert not {"yaml", "fastapi"} & set(loaded)
