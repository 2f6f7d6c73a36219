"""The example in docs/testing.md passes as a user would run it."""

import subprocess
import sys

from tests.docs.pages import blocks_of


def test_the_example_passes(store_url, tmp_path):
    # For Firestore, `store_url` has put the session's emulator in the environment, so the example starts no other.
    store = store_url.partition(":")[0].replace("postgresql", "postgres")
    [example] = blocks_of("docs/testing.md")
    (tmp_path / "test_digest.py").write_text(example.text, encoding="utf-8")

    # SQLite runs first in the same process, so state left over from one store fails the next.
    stores = {"sqlite", store}
    command = [sys.executable, "-m", "pytest", "-q", "-k", " or ".join(stores), f"--basetemp={tmp_path / 'scratch'}"]
    command += ["-p", "no:schemathesis", "-p", "no:hypothesispytest"]  # Slow to load, and not used here.
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=240)

    assert done.returncode == 0, done.stdout + done.stderr
    assert f"{len(stores)} passed" in done.stdout
