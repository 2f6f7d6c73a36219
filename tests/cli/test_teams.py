import pytest

from tests.cli.commands import Cli

FILE = """
workflows:
  pay-sync: {url: "https://example.com/sync", queue: erp}
  pay-all: {steps: [{name: first, call: job}]}
schedules:
  pay-nightly: {workflow: pay-sync, cron: "0 2 * * *", notify: job, labels: {source: git}}
  pay-shared: {workflow: job, interval: 1h, labels: {source: git}}
"""


@pytest.fixture
def pay(cli, world):
    world.tick()
    world.client.put_queue("erp", concurrency=2)
    world.client.put_schedule("shop-feed", workflow="job", interval="1h", labels={"source": "git"})
    grants = ("--grant", "workflow:job", "--grant", "queue:erp")
    team = Cli(world)
    made = cli("key", "create", "payments", "--role", "write", "--prefix", "pay-", *grants)
    team.env["TICKWORK_API_TOKEN"] = made.stdout
    return team


@pytest.fixture
def apply(pay, tmp_path):
    def apply(text, *options, code=0):
        (tmp_path / "f").write_text(text)
        return pay("apply", str(tmp_path / "f"), *options, code=code)

    return apply


def schedule_ids(world):
    return [each["schedule_id"] for each in world.client.list_schedules()]


def test_a_key_says_who_it_is_until_it_is_revoked(cli, pay):
    for command in ("status", "doctor"):
        assert "payments (role write, for names that start with pay-)" in pay(command).stdout
    assert "queue:erp, workflow:job" in cli("key", "list").stdout
    assert [key["prefixes"] for key in cli.json("key", "list")] == [["pay-"]]
    assert "needs admin" in pay("key", "list", code=1).stderr
    cli("key", "revoke", "payments", typed="n\n", code=1)
    assert cli.json("key", "revoke", "payments", "--yes") == {"name": "payments", "deleted": True}
    assert "not known" in pay("status", code=1).stderr


def test_a_blank_prefix_is_refused_and_one_with_no_separator_is_warned_of(cli):
    cli("key", "create", "a", "--role", "read", "--prefix", "", code=1)
    assert "also reaches" in cli("key", "create", "a", "--role", "read", "--prefix", "pay").stderr


def test_a_file_that_names_granted_things_applies_once(apply, world):
    assert "4 created" in apply(FILE).stdout
    assert world.view("pay-shared")["memory"] == "schedule"
    assert apply(FILE).stdout == "4 unchanged.\n"


def test_prune_leaves_another_teams_schedule_with_the_same_label(apply, world):
    apply(FILE)
    assert "2 deleted" in apply("schedules: {}", "--prune", "source=git").stdout
    assert schedule_ids(world) == ["shop-feed"]


def test_an_export_holds_only_the_teams_things_and_applies_unchanged(apply, pay, world):
    apply(FILE)
    world.client.put_schedule("pay-by-admin", workflow="job", interval="1h")
    exported = pay("export")
    assert "shop-feed" not in exported.stdout
    assert "This key cannot read it" in exported.stderr
    assert "Export again" not in exported.stderr
    assert apply(exported.stdout).stdout == "5 unchanged.\n"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("queue: erp", "queue: shop-q", '"queue:shop-q"'),
        ("call: job", "call: shop-x", '"workflow:shop-x"'),
        ("notify: job", "notify: shop-x", '"workflow:shop-x"'),
        ("pay-nightly", "shop-feed", "must start with"),
        ("pay-all", "shop-all", "must start with"),
    ],
)
def test_a_file_that_oversteps_writes_nothing(apply, world, old, new, message):
    refused = apply(FILE.replace(old, new), code=1).stderr
    assert message in refused
    assert "Nothing was written" in refused
    assert schedule_ids(world) == ["shop-feed"]


def test_a_bad_edit_is_found_and_undone(apply, pay, world):
    apply(FILE)
    world.jump("2h")
    pay("schedule", "update", "pay-nightly", "--cron", "0 3 * * *", "--input", '{"fee": 1.10}')
    assert "edited by payments" in pay("schedule", "get", "pay-nightly").stdout
    diff = pay("history", "schedule", "pay-nightly", "--diff", "--since", "1h").stdout
    assert '- cron: "0 2 * * *"' in diff
    assert "fee: 1.10" in diff
    assert "shop-feed" not in pay("history").stdout
    [edit] = pay.json("history", "--actor", "payments", "--since", "1h")
    assert "Would replace the schedule pay-nightly" in pay("rollback", edit["entry_id"], "--dry-run").stdout
    assert world.view("pay-nightly")["cron"] == "0 3 * * *"
    assert pay.json("rollback", edit["entry_id"])["name"] == "pay-nightly"
    assert apply(FILE).stdout == "4 unchanged.\n"
    assert "`tickwork history`" in pay("rollback", "nothing", code=1).stderr


def test_undoing_a_delete_overwrites_a_new_schedule_only_with_replace(apply, pay, world):
    apply(FILE)
    world.delete("/v1/schedules/pay-nightly")
    deleted = pay.json("history", "schedule", "pay-nightly")[0]["entry_id"]
    world.schedule("pay-nightly")
    assert "--replace" in pay("rollback", deleted, code=1).stderr
    pay("rollback", deleted, "--replace")
    assert world.view("pay-nightly")["cron"] == "0 2 * * *"


def test_a_review_shows_the_key_that_answered(pay, world):
    world.client.put_workflow("pay-out", review="Pay?")
    run_id = pay("run", "start", "pay-out").stdout.strip()
    world.tick()
    pay("run", "approve", run_id, "--by", "the boss")
    assert 'approved by payments, signed "the boss"' in pay("run", "get", run_id).stdout


def test_the_same_pause_command_from_another_key_does_not_offer_to_lift_a_colleagues_pause(cli, pay, apply, world):
    apply(FILE)
    command = ("schedule", "pause", "--label", "source=git")
    pay(*command)
    said = cli(*command).stdout
    assert "Left pay-nightly, which is paused already by payments" in said
    cli("schedule", "resume", "--pause-id", said.split()[-1], "--yes")
    assert [world.view(each)["paused"] for each in ("pay-nightly", "shop-feed")] == [True, False]
