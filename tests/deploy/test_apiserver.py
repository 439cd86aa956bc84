"""The bases, applied to a real API server."""

import json
from itertools import count

import pytest

from tests.deploy.apiserver import apiserver
from tests.deploy.manifests import FOLDER, WORKLOADS, monitor_pod

_namespaces = (f"test-{n}" for n in count())


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with apiserver(tmp_path_factory.mktemp("cluster")) as kubectl:
        yield kubectl


@pytest.fixture
def kubectl(cluster, tmp_path):
    """In a new namespace, which warns of whatever the strictest pod security level forbids."""
    namespace = next(_namespaces)

    def succeeding(*args):
        result = cluster("--namespace", namespace, *args)
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    # Labelled from the start, since admission reads namespaces from a cache that can lag.
    metadata = {"name": namespace, "labels": {"pod-security.kubernetes.io/warn": "restricted"}}
    manifest = tmp_path / "namespace.json"
    manifest.write_text(json.dumps({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}))
    succeeding("create", "-f", manifest)
    return succeeding


@pytest.mark.parametrize("name", WORKLOADS)
def test_a_base_applies_twice_and_its_monitor_is_a_restricted_container(kubectl, name):
    warnings = kubectl("apply", "-k", FOLDER / name).stderr
    if name == "sidecar":
        assert 'container "classifier"' in warnings
        assert '"threshold-monitor"' not in warnings
    else:
        assert warnings == ""
    kubectl("apply", "-k", FOLDER / name)
    assert kubectl("diff", "-k", FOLDER / name).stdout == ""


@pytest.mark.parametrize("how", ["--server-side=false", "--server-side=true"])
@pytest.mark.parametrize(("first", "second"), [("shared", "kafka"), ("kafka", "shared")])
def test_one_base_applies_over_the_other_and_leaves_nothing_in_the_pod(kubectl, first, second, how):
    for name in (first, second):
        kubectl("apply", how, "-k", FOLDER / name)
    stored = json.loads(kubectl("get", "statefulset/threshold-monitor", "-o=json").stdout)
    assert parts(stored["spec"]["template"]) == parts(monitor_pod(second)[0])


def parts(pod):
    (container,) = pod["spec"]["containers"]
    lists = {key: container.get(key, []) for key in ("ports", "env", "volumeMounts")}
    lists["volumes"] = pod["spec"]["volumes"]
    return {key: {each["name"] for each in items} for key, items in lists.items()}
