"""A real kube-apiserver and etcd on loopback. With no kubelet or controller, no pod starts."""

import os
import secrets
import ssl
import subprocess
from contextlib import ExitStack, contextmanager

import trustme
import yaml

from tests.support.outside import program
from tests.support.processes import await_ok, running
from tests.support.served import free_port


@contextmanager
def apiserver(folder):
    """Yields a function that runs kubectl, which knows of no other cluster."""
    etcd, server, client = map(program, ("etcd", "kube-apiserver", "kubectl"))
    store, peers = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    port, token, authority = free_port(), secrets.token_hex(), trustme.CA()
    url = f"https://127.0.0.1:{port}"
    certificate = authority.issue_cert("127.0.0.1")
    authority.cert_pem.write_to_path(folder / "ca.pem")
    certificate.cert_chain_pems[0].write_to_path(folder / "cert.pem")
    certificate.private_key_pem.write_to_path(folder / "key.pem")
    (folder / "tokens.csv").write_text(f"{token},tester,1\n")
    kubeconfig = {
        "clusters": [
            {"name": "test", "cluster": {"server": url, "certificate-authority": "ca.pem"}}
        ],
        "users": [{"name": "test", "user": {"token": token}}],
        "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
        "current-context": "test",
    }
    (folder / "kubeconfig").write_text(yaml.safe_dump(kubeconfig))
    # Nothing is inherited, so neither program can find the user's own cluster.
    own = {"HOME": str(folder), "PATH": os.defpath}

    def kubectl(*args):
        command = [client, "--kubeconfig", folder / "kubeconfig", *args]
        return subprocess.run(command, env=own, capture_output=True, text=True, timeout=120)

    store_options = [
        "--data-dir=etcd",
        f"--listen-client-urls={store}",
        f"--advertise-client-urls={store}",
        f"--listen-peer-urls={peers}",
        f"--initial-advertise-peer-urls={peers}",
        f"--initial-cluster=default={peers}",
    ]
    server_options = [
        f"--etcd-servers={store}",
        "--bind-address=127.0.0.1",
        "--advertise-address=127.0.0.1",
        f"--secure-port={port}",
        # The reconciler refuses a loopback address.
        "--endpoint-reconciler-type=none",
        "--service-cluster-ip-range=10.0.0.0/24",
        "--tls-cert-file=cert.pem",
        "--tls-private-key-file=key.pem",
        "--token-auth-file=tokens.csv",
        "--anonymous-auth=false",
        f"--service-account-issuer={url}",
        "--service-account-key-file=key.pem",
        "--service-account-signing-key-file=key.pem",
    ]
    with ExitStack() as stack:
        process = stack.enter_context(running([etcd, *store_options], folder / "etcd.log", env=own))
        await_ok(process, f"{store}/health")
        log = folder / "apiserver.log"
        process = stack.enter_context(running([server, *server_options], log, env=own))
        trust = ssl.create_default_context(cafile=folder / "ca.pem")
        await_ok(
            process, f"{url}/readyz", headers={"Authorization": f"Bearer {token}"}, context=trust
        )
        yield kubectl
