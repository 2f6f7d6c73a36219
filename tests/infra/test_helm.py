"""Renders the chart with helm, which needs no cluster for that."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.processes import TOKEN
from tickwork.model.config.settings import Settings
from tickwork.runner.runner import HAND_BACK_SECONDS
from tickwork.timing import SECOND

ROOT = Path(__file__).parents[2]
CHART = ROOT / "infra/helm/tickwork"
HELM = shutil.which("helm", path=ROOT / ".tools/helm/bin") or shutil.which("helm")
INSTALL = "micromamba create -y -p .tools/helm -c conda-forge kubernetes-helm"
SECRET = {"TICKWORK_API_TOKEN": TOKEN, "TICKWORK_STORE": "postgresql://tickwork:secret@db/tickwork"}

pytestmark = pytest.mark.skipif(not HELM, reason=f"helm is not installed; run: {INSTALL}")


@pytest.fixture
def helm(tmp_path):
    def helm(*arguments, **values):
        values = {"image": {"repository": "registry.example.com/tickwork", "tag": "1"}} | values
        command, env = [HELM, *arguments, CHART, "--values", "-"], {"PATH": os.defpath, "HOME": str(tmp_path)}
        return subprocess.run(command, input=json.dumps(values), env=env, capture_output=True, text=True)

    return helm


@pytest.fixture
def render(helm):
    """The spec of each resource, by its kind."""

    def render(**values):
        done = helm("template", "jobs", **values)
        assert done.returncode == 0, done.stderr
        return {each["kind"]: each["spec"] for each in yaml.safe_load_all(done.stdout)}

    return render


def pod_and_container(resources):
    pod = resources["Deployment"]["template"]["spec"]
    [container] = pod["containers"]
    return pod, container


def settings_of(container):
    """What Tickwork makes of the container's variables, given the Secret that the docs ask for."""
    assert container["envFrom"] == [{"secretRef": {"name": "tickwork"}}]
    own = {
        each["name"]: each["value"] if "value" in each else SECRET[each["valueFrom"]["secretKeyRef"]["key"]]
        for each in container["env"]
    }
    return Settings.from_env(SECRET | own)


def test_the_chart_passes_lint(helm):
    done = helm("lint", "--strict")
    assert done.returncode == 0, done.stdout + done.stderr


def test_by_default_two_replicas_share_the_secrets_store_and_one_stays_up(render):
    resources = render()
    deployment, service, budget = (resources.pop(kind) for kind in ("Deployment", "Service", "PodDisruptionBudget"))
    assert not resources
    assert (deployment["replicas"], budget["maxUnavailable"]) == (2, 1)
    assert deployment["strategy"]["rollingUpdate"]["maxUnavailable"] == 0
    assert service["selector"] == budget["selector"]["matchLabels"] == deployment["template"]["metadata"]["labels"]
    assert settings_of(deployment["template"]["spec"]["containers"][0]).store == SECRET["TICKWORK_STORE"]


def test_no_probe_depends_on_the_database(render):
    _, container = pod_and_container(render())
    paths = [container[f"{probe}Probe"]["httpGet"]["path"] for probe in ("startup", "readiness", "liveness")]
    assert paths == ["/v1/health"] * 3


@pytest.mark.parametrize("seconds", [1, 1500])
def test_the_grace_period_outlasts_the_drain(render, seconds):
    pod, container = pod_and_container(render(drainSeconds=seconds))
    _, pause = container["lifecycle"]["preStop"]["exec"]["command"]
    assert settings_of(container).drain == seconds * SECOND
    assert 0 < pod["terminationGracePeriodSeconds"] - (int(pause) + seconds + HAND_BACK_SECONDS) <= 10


def test_the_pod_is_the_images_user_and_can_write_only_to_tmp(render):
    pod, container = pod_and_container(render())
    user = "USER {runAsUser}:{runAsGroup}\n".format(**pod["securityContext"])
    assert pod["securityContext"]["runAsNonRoot"] and user in (ROOT / "infra/container/Dockerfile").read_text()
    assert container["securityContext"]["readOnlyRootFilesystem"]
    assert [each["mountPath"] for each in container["volumeMounts"]] == ["/tmp"]


def test_sqlite_gets_a_volume_that_two_pods_never_share(render):
    resources = render(store="sqlite", replicas=1)
    _, container = pod_and_container(resources)
    assert resources.keys() == {"Deployment", "Service", "PersistentVolumeClaim"}
    assert resources["Deployment"]["strategy"] == {"type": "Recreate"}
    assert settings_of(container).store == "sqlite:/data/tickwork.db"
    assert {"name": "data", "mountPath": "/data"} in container["volumeMounts"]


def test_values_reach_the_pod_as_they_were_written(render):
    placing = {"serviceAccountName": "jobs", "nodeSelector": {"pool": "no"}, "tolerations": [{"operator": "Exists"}]}
    image = {"repository": "tickwork", "tag": 20260131, "pullSecrets": ["registry"]}
    env = {"TICKWORK_ALLOW_SCRIPTS": True, "NOTE": 'a: "b"\n# {{ c }}'}
    pod, container = pod_and_container(render(image=image, env=env, filesSecret="ca", **placing))
    assert {field: pod[field] for field in placing} == placing
    assert (container["image"], pod["imagePullSecrets"]) == ("tickwork:20260131", [{"name": "registry"}])
    assert settings_of(container).allow_scripts
    assert {"name": "NOTE", "value": env["NOTE"]} in container["env"]
    assert {"name": "files", "secret": {"secretName": "ca"}} in pod["volumes"]


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"store": "sqlite"}, "replicas"),
        ({"store": "postgresql://tickwork:hunter2@db/tickwork"}, "store"),
        ({"replicaCount": 3}, "replicaCount"),
        ({"drainSeconds": "20s"}, "drainSeconds"),
        ({"image": {"tag": "1"}}, "repository"),
        ({"env": {"TICKWORK_DRAIN": "5m"}}, "set drainSeconds"),
        ({"env": {"TICKWORK_STORE": "sqlite:/tmp/tickwork.db"}}, "Put it in the Secret"),
        ({"env": {"TICKWORK_API_TOKEN": "hunter2"}}, "Put it in the Secret"),
        ({"env": {"TICKWORK_SECRET_CRM": "hunter2"}}, "Put it in the Secret"),
    ],
)
def test_a_mistake_is_refused_by_name_and_no_secret_is_shown(helm, values, named):
    done = helm("template", "jobs", **values)
    assert done.returncode != 0 and named in done.stderr
    assert "hunter2" not in done.stdout + done.stderr


def test_by_default_no_rollout_cuts_a_step_off(render):
    settings = settings_of(pod_and_container(render())[1])
    assert settings.drain >= settings.max_step_timeout
