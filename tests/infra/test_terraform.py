"""Checks infra/gcp and infra/aws offline. Their tests use mock providers, so nothing here can reach a cloud."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tickwork.store.postgres.pool import CONNECTIONS

ROOT = Path(__file__).parents[2]
MODULE = ROOT / "infra" / "gcp"
AWS = ROOT / "infra" / "aws"
PROVIDERS = {"gcp": "google", "aws": "aws"}
INSTALL = (
    "micromamba create -y -p .tools/terraform -c conda-forge "
    "terraform terraform-provider-google terraform-provider-aws terraform-provider-archive terraform-provider-random"
)


@pytest.fixture(scope="module", params=PROVIDERS)
def module(request):
    return ROOT / "infra" / request.param


@pytest.fixture(scope="module")
def terraform(module, tmp_path_factory):
    tools = Path(os.environ.get("TICKWORK_TEST_TERRAFORM") or ROOT / ".tools" / "terraform").resolve()
    program = shutil.which("terraform", path=tools / "bin") or shutil.which("tofu", path=tools / "bin")
    if not program:
        pytest.skip(f"terraform is not installed; set TICKWORK_TEST_TERRAFORM, or run: {INSTALL}")

    # Only the module's own files: a checkout that has been deployed from also holds state and variables.
    home = tmp_path_factory.mktemp("terraform")
    copy = home / "infra" / module.name
    (copy / "tests").mkdir(parents=True)
    for pattern in ("*.tf", "environment.json", "indexes.json", "tests/*.tftest.hcl"):
        for file in module.glob(pattern):
            if not file.name.endswith("override.tf"):
                shutil.copy(file, copy / file.relative_to(module))
    if module == AWS:  # The real package needs a download, and tests/aws/test_package.py checks it.
        (home / "build" / "lambda").mkdir(parents=True)
        (home / "build" / "lambda" / "runtime.txt").write_text("python3.13\n")
    else:
        subprocess.run([sys.executable, ROOT / "infra" / "stage.py", home / "build" / "functions"], check=True)

    def run(*arguments):
        environment = {"PATH": os.defpath, "HOME": str(home), "CHECKPOINT_DISABLE": "1", "TF_IN_AUTOMATION": "1"}
        environment["AWS_EC2_METADATA_DISABLED"] = "true"
        environment["GOGC"] = "400"  # The providers spend much of their short lives collecting garbage.
        done = subprocess.run(
            [program, *arguments, "-no-color"], cwd=copy, env=environment, capture_output=True, text=True, timeout=240
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    run("init", "-backend=false", "-input=false", f"-plugin-dir={tools / 'plugins'}")
    return run


def test_the_module_is_formatted(terraform):
    terraform("fmt", "-check", "-diff", "-recursive")


def test_the_module_is_valid(terraform):
    assert "Warning" not in terraform("validate")


def test_who_may_call_and_read_what(module, terraform):
    for file in module.glob("tests/*.tftest.hcl"):
        assert f'mock_provider "{PROVIDERS[module.name]}"' in file.read_text(), f"{file.name} would reach a real cloud"
    assert re.search(r"[1-9]\d* passed, 0 failed", terraform("test"))


def test_there_is_no_grant_beyond_those_that_the_module_tests():
    text = "".join(file.read_text() for file in MODULE.glob("*.tf"))
    assert set(re.findall(r'resource "google_(\w+_iam_\w+)" "(\w+)"', text)) == {
        ("cloud_run_v2_service_iam_member", "invoker"),
        ("secret_manager_secret_iam_member", "reader"),
        ("cloud_tasks_queue_iam_member", "enqueuer"),
        ("cloud_tasks_queue_iam_member", "wake_enqueuer"),
        ("service_account_iam_member", "acts_as_tasks"),
        ("service_account_iam_member", "agent_acts_as_tasks"),
        ("service_account_iam_member", "oauth_tokens"),
        ("project_iam_member", "store"),
        ("project_iam_member", "build_logs"),
        ("project_iam_member", "build_source"),
        ("artifact_registry_repository_iam_member", "build_images"),
    }


def test_there_is_no_grant_on_aws_beyond_those_that_the_module_tests():
    text = "".join(file.read_text() for file in AWS.glob("*.tf"))
    assert set(re.findall(r'resource "aws_(\w*(?:policy|permission|_url)\w*)" "(\w+)"', text)) == {
        ("iam_role_policy", "function"),
        ("iam_role_policy", "scheduler"),
        ("lambda_function_url", "api"),
        ("lambda_permission", "url"),
        ("lambda_permission", "invoke_by_url"),
    }


def test_the_bound_on_connections_uses_the_size_of_the_pool():
    assert f"= {CONNECTIONS} * sum(" in (AWS / "outputs.tf").read_text()


def test_every_variable_is_documented(module):
    page = (ROOT / "docs" / ("deploy-aws.md" if module == AWS else "deploy-google-cloud.md")).read_text()
    variables = re.findall(r'^variable "(\w+)"', (module / "variables.tf").read_text(), re.MULTILINE)
    assert [name for name in variables if f"`{name}`" not in page] == []
