import json
from pathlib import PurePosixPath

import pytest
import yaml
from confluent_kafka import Consumer
from kubernetes_validate import validate

from monitor.config import parse_config
from monitor.inputs.kafka.settings import consumer_settings, with_secrets
from tests.deploy.manifests import FOLDER, WORKLOADS, build, monitor_pod
from tests.support.node import complaints, link_package
from tests.support.promtool import every_rule
from tests.support.served import run

# The first release with native sidecars on by default.
OLDEST_KUBERNETES = "1.29"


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


def test_the_prometheus_rule_holds_the_default_rules_and_those_for_kafka():
    held = build("monitoring")["PrometheusRule"]["spec"]
    assert held == yaml.safe_load(run("rules", "--config", FOLDER / "kafka/config.yaml").stdout)
    rules = every_rule(yaml.dump(held))
    assert [rule for rule in every_rule(run("rules").stdout) if rule not in rules] == []


@pytest.mark.parametrize("name", WORKLOADS)
def test_ports_paths_and_the_pod_monitor_agree_with_the_configuration(name):
    pod, container, settings = monitor_pod(name)
    config = parse_config(settings)
    scraping = build("monitoring")["PodMonitor"]["spec"]
    ports = {each["name"]: each["containerPort"] for each in container["ports"]}
    metrics = config.server.metrics_listen
    assert scraping["jobLabel"] in pod["metadata"]["labels"]
    assert ports[scraping["podMetricsEndpoints"][0]["port"]] == metrics.port
    probes = [probe for key, probe in container.items() if key.endswith("Probe")]
    assert all(probe["httpGet"]["port"] == metrics.port for probe in probes)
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


def test_a_kafka_replica_keeps_its_place_in_the_group_through_a_restart(monkeypatch):
    pod, container, settings = monitor_pod("kafka")
    (source,) = settings["sources"]
    for each in container.get("env", ()):
        if each["valueFrom"] == {"fieldRef": {"fieldPath": "metadata.name"}}:
            monkeypatch.setenv(each["name"], "threshold-monitor-2")
    del source["kafka"]["sasl.password"]
    given = with_secrets(consumer_settings(source["kafka"]), "kafka")
    assert given["group.instance.id"] == "threshold-monitor-2"
    assert given["session.timeout.ms"] >= 2 * 1000 * pod["spec"]["terminationGracePeriodSeconds"]
    # With no broker to call, the client only checks the settings against each other.
    del given["bootstrap.servers"]
    Consumer(given | {"sasl.password": "x"}).close()


def test_kafka_replicas_do_not_count_the_rows_that_a_shared_monitor_left_on_the_volume():
    shared, kafka = (PurePosixPath(monitor_pod(n)[2]["data_dir"]) for n in ("shared", "kafka"))
    assert not kafka.is_relative_to(shared)
