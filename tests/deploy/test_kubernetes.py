import json
import subprocess
from pathlib import PurePosixPath

import pytest
import yaml
from kubernetes_validate import validate

from monitor.config import parse_config
from tests.support.node import complaints, link_package
from tests.support.outside import PROJECT, program
from tests.support.served import run

FOLDER = PROJECT / "deploy/kubernetes"
WORKLOADS = ("sidecar", "shared", "kafka")
# The first release with native sidecars on by default.
OLDEST_KUBERNETES = "1.29"


def build(name):
    built = subprocess.check_output([program("kustomize"), "build", FOLDER / name])
    return {each["kind"]: each for each in yaml.safe_load_all(built)}


def monitor_pod(name):
    """The pod template, its monitor container, and that container's settings."""
    built = build(name)
    pod = (built.get("Deployment") or built["StatefulSet"])["spec"]["template"]
    (container,) = pod["spec"].get("initContainers") or pod["spec"]["containers"]
    return pod, container, yaml.safe_load(built["ConfigMap"]["data"]["config.yaml"])


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_workload_fits_the_kubernetes_schema(name):
    versions = {validate(each, OLDEST_KUBERNETES, strict=True) for each in build(name).values()}
    assert versions == {OLDEST_KUBERNETES}


def test_the_monitoring_base_fits_the_operators_schema(tmp_path):
    link_package(tmp_path, "@kubernetes-models/prometheus-operator")

    def check(resource):
        (tmp_path / "check.mjs").write_text(
            "import * as v1 from '@kubernetes-models/prometheus-operator/monitoring.coreos.com/v1';"
            f"new v1.{resource['kind']}({json.dumps(resource)}).validate();"
        )
        return complaints(tmp_path, "node", "check.mjs")

    built = build("monitoring")
    assert {kind: check(each) for kind, each in built.items()} == {
        "PodMonitor": "",
        "PrometheusRule": "",
    }
    assert "must be array" in check(built["PrometheusRule"] | {"spec": {"groups": 1}})


def test_the_prometheus_rule_holds_the_default_rules():
    assert build("monitoring")["PrometheusRule"]["spec"] == yaml.safe_load(run("rules").stdout)


@pytest.mark.parametrize("name", WORKLOADS)
def test_ports_paths_and_the_pod_monitor_agree_with_the_configuration(name):
    pod, container, settings = monitor_pod(name)
    config = parse_config(settings)
    scraping = build("monitoring")["PodMonitor"]["spec"]
    ports = {each["name"]: each["containerPort"] for each in container["ports"]}
    metrics = config.server.metrics_listen
    assert scraping["jobLabel"] in pod["metadata"]["labels"]
    assert ports[scraping["podMetricsEndpoints"][0]["port"]] == metrics.port
    assert container["livenessProbe"]["httpGet"]["port"] == metrics.port
    assert not metrics.is_loopback
    assert ports.get("http") == (
        None if config.server.listen.is_loopback else config.server.listen.port
    )
    assert config.server.listen.is_loopback or config.server.token_file

    files = [
        container["args"][1].removeprefix("--config="),
        config.data_dir,
        config.server.token_file,
    ]
    files += [source["kafka"]["sasl.password"]["file"] for source in settings.get("sources", ())]
    mounts = {each["mountPath"] for each in container["volumeMounts"]}
    assert {str(PurePosixPath(file).parent) for file in files if file} == mounts


def test_the_sidecar_cannot_take_the_classifier_out_of_service():
    _, container, _ = monitor_pod("sidecar")
    assert container["restartPolicy"] == "Always"
    assert [key for key in container if key.endswith("Probe")] == ["livenessProbe"]
