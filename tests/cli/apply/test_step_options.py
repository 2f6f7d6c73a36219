import pytest

from tests.cli.commands import Cli

FILE = """\
workflows:
  sync:
    url: https://example.com/sync
    send: form
    follow_redirects: yes
    expect: {status: [200, "304"], json: {ok: true, error: null, rate: 1.50, tiny: 1.0e-7, state: "no", rows: []}}
"""


@pytest.mark.parametrize("options", [(), ("--json",)])
def test_a_steps_options_survive_export_and_apply(tickwork, tmp_path, options):
    cli, path = Cli(tickwork), tmp_path / "jobs.yaml"
    path.write_text(FILE)
    cli("apply", str(path))
    assert cli("apply", str(path)).stdout == "1 unchanged.\n"
    path.write_text(exported := cli("export", *options).stdout)
    assert all(word in exported for word in ("form", "follow_redirects", "304", "null", "1.5"))
    assert cli("apply", str(path)).stdout == "1 unchanged.\n"
