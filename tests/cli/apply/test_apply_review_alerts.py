"""A review's `notify` in `apply` and `export`."""

import json

FILE = """\
workflows:
  ask: {review: "Go?", notify: boss}
  boss: {review: "Chase them?", notify: ask}
  deploy:
    steps:
      - {name: approve, review: "Ship?", notify: slack}
  slack: {url: "https://example.com/slack", send: input}
schedules:
  s: {workflow: deploy, cron: "@never", labels: {team: a}}
"""


def test_a_file_applies_in_any_order_and_comes_back_in_an_export(world, cli, tmp_path):
    (path := tmp_path / "f").write_text(FILE)
    cli("apply", str(path))
    exported = cli("export", "--json")
    workflows = json.loads(exported.stdout)["workflows"]
    assert (workflows["ask"]["notify"], workflows["boss"]["notify"], exported.stderr) == ("boss", "ask", "")
    assert workflows["deploy"]["steps"][0]["notify"] == "slack"
    assert list(json.loads(cli("export", "--json", "--label", "team=a").stdout)["workflows"]) == ["deploy", "slack"]

    path.write_text(FILE.replace("slack", "teams"))
    cli("apply", str(path))
    assert world.get("/v1/workflows/deploy")["steps"][0]["notify"] == "teams"


def test_a_misspelt_name_is_found_before_anything_is_saved(world, cli, tmp_path):
    (path := tmp_path / "f").write_text(FILE.replace("notify: slack", "notify: slak"))
    assert 'there is no workflow "slak"; did you mean "slack"?' in cli("apply", str(path), code=1).stderr
    world.get("/v1/workflows/slack", 404)
