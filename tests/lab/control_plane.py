"""Start etcd, API servers, controllers and Traefik."""

import json
import secrets
from collections.abc import Sequence
from pathlib import Path

from tests.lab.cluster import Cluster
from tests.lab.common import Command, LabError, write_private
from tests.lab.pki import write_pki
from tests.lab.processes import Server, flags, free_port
from tests.lab.programs import program

TOKENS = ("serviceaccount-token",)
HOUSEKEEPING = (*TOKENS, "serviceaccount", "namespace", "garbage-collector")
AUDIT_POLICY = {
    "apiVersion": "audit.k8s.io/v1",
    "kind": "Policy",
    "omitStages": ["RequestReceived"],
    "rules": [{"level": "None", "users": ["lab", "system:apiserver"]}, {"level": "Metadata"}],
}
NGINX_CLASS = {
    "apiVersion": "networking.k8s.io/v1",
    "kind": "IngressClass",
    "metadata": {"name": "nginx"},
    "spec": {"controller": "k8s.io/ingress-nginx"},
}
TRAEFIK_PROVIDERS = {
    "nginx": "--providers.kubernetesingressnginx=true",
    "crd": "--providers.kubernetescrd.allowexternalnameservices=true",
    "gateway": "--providers.kubernetesgateway=true",
}


def start_etcd(folder: Path, enter: Command = ()) -> str:
    """Start etcd and return its URL. `enter` is a command that runs it in other namespaces."""
    url, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
    options: dict[str, object] = {
        "data-dir": folder / "etcd",
        "listen-client-urls": url,
        "advertise-client-urls": url,
        "listen-peer-urls": peer,
        "initial-advertise-peer-urls": peer,
        "initial-cluster": f"default={peer}",
        "unsafe-no-fsync": "true",
        "quota-backend-bytes": 8 << 30,
        "logger": "zap",
        "log-level": "error",
    }
    Server(folder, "etcd").start([*enter, program("etcd"), *flags(options)])
    return url


def start_api_server(folder: Path, etcd: str, enter: Command = (), address: str = "127.0.0.1") -> Cluster:
    """Start an API server with credentials of its own, and return before it is ready."""
    cluster = _credentials(folder, address)
    (folder / "audit-policy.json").write_text(json.dumps(AUDIT_POLICY))
    options: dict[str, object] = {
        "etcd-servers": etcd,
        "etcd-prefix": f"/{cluster.name}/",
        "etcd-count-metric-poll-period": "0",
        "bind-address": "0.0.0.0" if enter else address,  # Every address only inside a private network namespace.
        "advertise-address": address,
        "secure-port": cluster.port,
        "endpoint-reconciler-type": "none",
        "service-cluster-ip-range": "10.96.0.0/16",
        "tls-cert-file": "server.crt",
        "tls-private-key-file": "server.key",
        "client-ca-file": "ca.crt",
        "token-auth-file": "tokens.csv",
        "kubelet-client-certificate": "admin.crt",
        "kubelet-client-key": "admin.key",
        "kubelet-preferred-address-types": "InternalIP",
        "authorization-mode": "RBAC",
        "service-account-key-file": "service-account.key",
        "service-account-signing-key-file": "service-account.key",
        "service-account-issuer": f"https://{cluster.name}.k8s.example.test",
        "audit-policy-file": "audit-policy.json",
        "audit-log-path": folder / "audit.jsonl",
        "audit-log-maxsize": 100_000,
        "enable-priority-and-fairness": "false",
        "max-requests-inflight": 0,
        "max-mutating-requests-inflight": 0,
        "profiling": "false",
        # It needs a newer etcd than conda-forge has; with it, a watch that names no version times out.
        "feature-gates": "WatchList=false",
    }
    Server(folder, "kube-apiserver").start([*enter, program("kube-apiserver"), *flags(options)], {"GOGC": "200"})
    return cluster


def wait_ready(cluster: Cluster) -> None:
    paths = ("/readyz", "/api/v1/namespaces/default", "/api/v1/namespaces/kube-system")
    Server(cluster.folder, "kube-apiserver").wait_until(lambda: all(map(cluster.answers, paths)))


def controller_options(cluster: Cluster) -> dict[str, object]:
    return {
        "kubeconfig": cluster.lab_kubeconfig,
        "secure-port": 0,
        "leader-elect": "false",
        "kube-api-qps": 10_000,
        "kube-api-burst": 10_000,
    }


def start_controllers(cluster: Cluster, names: Sequence[str], enter: Command = ()) -> None:
    options = controller_options(cluster) | {
        "controllers": ",".join(f"{name}-controller" for name in names),
        "service-account-private-key-file": "service-account.key",
        "root-ca-file": "ca.crt",
    }
    server = Server(cluster.folder, "kube-controller-manager")
    server.start([*enter, program(server.name), *flags(options)])
    if "serviceaccount" in names:
        server.wait_until(lambda: cluster.get("/api/v1/namespaces/default/serviceaccounts/default"))


def start_traefik(folder: Path, cluster: Cluster, providers: Sequence[str], port: int, enter: Command = ()) -> Server:
    """Start Traefik with one entry point, `websecure`, and return before it listens."""
    if unknown := set(providers) - set(TRAEFIK_PROVIDERS):
        raise LabError(f"unknown Traefik providers {sorted(unknown)}; choose from {sorted(TRAEFIK_PROVIDERS)}")
    if "nginx" in providers:
        cluster.apply(NGINX_CLASS)
    options: dict[str, object] = {
        "global.checknewversion": "false",
        "global.sendanonymoususage": "false",
        "entrypoints.websecure.address": f"127.0.0.1:{port}",
        "providers.providersthrottleduration": "200ms",
        "log.level": "INFO",
        "log.nocolor": "true",
    }
    argv = [*enter, program("traefik"), *flags(options), *(TRAEFIK_PROVIDERS[name] for name in providers)]
    return Server(folder, "traefik").start(argv, {"KUBECONFIG": str(cluster.lab_kubeconfig), "HOME": str(folder)})


def _credentials(folder: Path, address: str) -> Cluster:
    folder.mkdir(mode=0o700, exist_ok=True)
    write_pki(folder, sorted({"127.0.0.1", address}))
    admin, own = secrets.token_hex(24), secrets.token_hex(24)
    write_private(folder / "tokens.csv", f"{admin},admin,admin,system:masters\n{own},lab,lab,system:masters\n")
    write_private(folder / "cluster.json", json.dumps({"port": free_port(), "token": admin, "lab_token": own}))
    cluster = Cluster(folder)
    write_private(cluster.kubeconfig, json.dumps(cluster.config(), indent=2))
    write_private(cluster.lab_kubeconfig, json.dumps(cluster.config(token=own)))
    return cluster
