"""The kustomize bases, as they reach a cluster."""

import subprocess

import yaml

from tests.support.outside import PROJECT, program

FOLDER = PROJECT / "deploy/kubernetes"
WORKLOADS = ("sidecar", "shared", "kafka")


def build(name):
    built = subprocess.check_output([program("kustomize"), "build", FOLDER / name])
    return {each["kind"]: each for each in yaml.safe_load_all(built)}


def monitor_pod(name):
    """The pod template, its monitor container, and that container's settings."""
    built = build(name)
    pod = (built.get("Deployment") or built["StatefulSet"])["spec"]["template"]
    (container,) = pod["spec"].get("initContainers") or pod["spec"]["containers"]
    return pod, container, yaml.safe_load(built["ConfigMap"]["data"]["config.yaml"])
