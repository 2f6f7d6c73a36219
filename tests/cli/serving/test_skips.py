import sys
from pathlib import Path

import pytest

CASES = """
import pytest

def test_needs_a_tool():
    pytest.skip("The Emulator is missing.")

@pytest.mark.skip(reason="Terraform is missing.")
def test_needs_another():
    pass

@pytest.mark.xfail(reason="The emulator differs.")
def test_known():
    assert False
"""


@pytest.mark.parametrize(
    ("required", "workers", "summary"),
    [("", 0, "3 skipped, 1 xfailed"), ("browser, emulator", 1, "1 failed, 1 skipped, 1 xfailed, 1 error")],
)
def test_a_skip_fails_only_for_a_required_tool(start, tmp_path, required, workers, summary):
    (tmp_path / "test_cases.py").write_text(CASES)
    (tmp_path / "test_module.py").write_text("import pytest\npytest.skip('No browser.', allow_module_level=True)")
    run = start(
        *("-p", "xdist.plugin", "-p", "tests.support.skips", "-n", workers, "--continue-on-collection-errors"),
        program=(sys.executable, "-m", "pytest"),
        PYTHONPATH=str(Path(__file__).parents[3]),
        PYTEST_DISABLE_PLUGIN_AUTOLOAD="1",
        TICKWORK_TEST_REQUIRE=required,
    )
    assert run.finish() == (1 if required else 0)
    assert summary in run.output
    assert "Skipped 1: Terraform is missing." in run.output
