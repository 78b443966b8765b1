"""Drive the pool modules, and judge what they leave in a cluster without using their code."""

import copy
import os
import secrets
from contextlib import contextmanager

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core import clock
from ansible_collections.berth.infra.plugins.module_utils._core.kube.connection import KUBE_OPTIONS
from ansible_collections.berth.infra.plugins.module_utils._core.task.context import COMMON_OPTIONS, Context, Mode
from ansible_collections.berth.infra.plugins.module_utils._core.task.options import validate
from ansible_collections.berth.infra.plugins.module_utils._pools.api import CLAIMS, POOLS
from ansible_collections.berth.infra.plugins.module_utils._pools.controllers import CONTROLLERS
from ansible_collections.berth.infra.plugins.module_utils._pools.definitions import DEFINITIONS, RULES
from ansible_collections.berth.infra.plugins.module_utils._pools.model.occupancy import Occupancy
from ansible_collections.berth.infra.plugins.module_utils._pools.model.occupant import Occupant
from ansible_collections.berth.infra.plugins.modules import ip_pool, ip_pool_claim, ip_pool_info
from tests.support.installed import install_definitions
from tests.support.proxy import Proxy

GROUP = "ipam.cluster.x-k8s.io"
PENDING = "berth.infra/pending"
PAUSED = "cluster.x-k8s.io/paused"
NODES = {"addresses": ["10.30.0.0/24"], "prefix": 24, "gateway": "10.30.0.1"}
PLURALS = {
    "IPAddressClaim": "ipaddressclaims",
    "IPAddress": "ipaddresses",
    "InClusterIPPool": "inclusterippools",
    "InClusterPrefixPool": "inclusterprefixpools",
    "GlobalInClusterIPPool": "globalinclusterippools",
    "GlobalInClusterPrefixPool": "globalinclusterprefixpools",
}


def named(count, stem="c"):
    return [{"name": f"{stem}{index}"} for index in range(count)]


def ips(result):
    return [claim["ip"] for claim in result["claims"]]


def ok(result):
    assert not result.get("failed"), result["msg"]
    return result


def is_pending(address):
    return PENDING in address["metadata"].get("annotations", {})


def on(method, tail):
    return lambda request: request.method == method and request.path.endswith(tail)


def posts_address(request):
    return request.method == "POST" and request.path.endswith("/ipaddresses")


def ready_of(claim):
    """The reason of the claim's Ready condition, if it has one."""
    return next((c["reason"] for c in claim.get("status", {}).get("conditions", ()) if c["type"] == "Ready"), None)


def offboard(context):
    """The status of each removal, claims first, of all that the context's installation holds for tenants."""
    found = [(capability, capability.owned(context)) for capability in (CLAIMS, POOLS)]
    return [outcome.status for kind, owned in found for outcome in kind.serve(context, [o.removal for o in owned])]


def occupancy_of(ref, pool, held):
    """A pool whose occupants h0, h1, ... have these addresses or blocks. A trailing "?" makes one pending."""

    def occupant(index, entry):
        address, _, length = entry.rstrip("?").partition("/")
        metadata = {
            "name": f"h{index}",
            "namespace": ref.namespace,
            "creationTimestamp": f"2000-01-01T00:00:0{index % 3}Z",
        }
        spec = {"address": address, "prefix": int(length or 24), "poolRef": {"kind": ref.kind.name, "name": ref.name}}
        return Occupant.of(
            {"metadata": metadata | {"annotations": {PENDING: ""} if "?" in entry else {}}, "spec": spec}
        )

    return Occupancy(ref, pool, [occupant(*pair) for pair in enumerate(held)])


@contextmanager
def provider_lease(cluster, namespace="kube-public", **fields):
    """The Lease of a running provider. It stops Berth in the whole cluster, so use a scratch one."""
    metadata = {"name": f"7bb7acb4.{GROUP}", "namespace": namespace}
    spec = {"holderIdentity": "leader", "leaseDurationSeconds": 900, "renewTime": clock.stamp(clock.now(), micro=True)}
    lease = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": spec | fields}
    cluster.apply(lease)
    try:
        yield
    finally:
        cluster.apply(lease | {"spec": spec | {"renewTime": "2000-01-01T00:00:00.000000Z"}})


@contextmanager
def stalled(site, when, *meanwhile, dies=None):
    """A way to the site on which ``meanwhile`` happens before the first request that matches ``when``.

    From the first request that matches ``dies``, nothing more gets through.
    """
    waiting, dead = list(meanwhile), []

    def before(request):
        while waiting and when(request):
            waiting.pop(0)()
        if dead or (dies and dies(request)):
            dead.append(request)
        return 401 if dead else None

    with Proxy(site.cluster, before) as proxy:
        yield site.through(proxy)
    assert not waiting and (dead or not dies), "the race did not take place"


class Yard:
    """One namespace of a cluster. The modules run with ``kubeconfig``; everything else is done as the admin."""

    def __init__(self, cluster, kubeconfig=None, version="v1beta2"):
        self.cluster, self.kubeconfig, self.version = cluster, kubeconfig or cluster.config(), version
        self.namespace = f"ns{secrets.token_hex(5)}"
        cluster.post("/api/v1/namespaces", {"metadata": {"name": self.namespace}})

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for kind in ("GlobalInClusterIPPool", "GlobalInClusterPrefixPool"):
            for pool in (self.cluster.get(self.path(kind)) or {}).get("items", ()):
                if (name := pool["metadata"]["name"]).startswith(self.namespace):
                    self.force_out(kind, name)
        self.cluster.remove_namespace(self.namespace)

    def neighbour(self):
        return Yard(self.cluster, self.kubeconfig, self.version)

    def through(self, proxy):
        """The same namespace, with the modules' requests sent by way of this proxy."""
        detour = copy.copy(self)
        detour.kubeconfig = proxy.kubeconfig | {"users": [proxy.kubeconfig["users"][0] | self._login]}
        return detour

    @property
    def _login(self):
        return {"user": self.kubeconfig["users"][0]["user"]}

    def run(self, module, check=False, **args):
        args = {"kubeconfig": self.kubeconfig, "namespace": self.namespace, **args}
        return module.MODULE.execute(args, Mode(check=check, diff=True))

    def pool(self, name="nodes", **args):
        return self.run(ip_pool, **{"name": name, **({} if "prefixes" in args else NODES), **args})

    def claim(self, name=None, **args):
        return self.run(ip_pool_claim, **{"name": name, "pool": "nodes", **args})

    def info(self, **args):
        return ok(self.run(ip_pool_info, **args))["pools"]

    def context(self, check=False, exact=False, **args):
        params = validate(COMMON_OPTIONS | KUBE_OPTIONS, {"kubeconfig": self.kubeconfig, **args})
        return Context(params, Mode(check=check, exact=exact))

    def serve(self, kind, check=False, **args):
        """One pass of this kind's controller over the namespace. Gives the outcomes by name."""
        controller = next(each for each in CONTROLLERS if each.versions[0].name == kind)
        version = next(each for each in controller.versions if each.version in (self.version, "v1alpha2"))
        listed = self.all(kind)
        outcomes = controller.serve(self.context(check, **args), version, list(listed.values()))
        return dict(zip(listed, outcomes, strict=True))

    def path(self, kind, name=""):
        scope = "" if kind.startswith("Global") else f"/namespaces/{self.namespace}"
        version = "v1alpha2" if kind.endswith("Pool") else self.version
        return f"/apis/{GROUP}/{version}{scope}/{PLURALS[kind]}/{name}".rstrip("/")

    def all(self, kind):
        return {obj["metadata"]["name"]: obj for obj in self.cluster.items(self.path(kind))}

    def get(self, kind, name):
        return self.cluster.get(self.path(kind, name))

    def edit(self, kind, name, **metadata):
        return self.cluster.patch(self.path(kind, name), {"metadata": metadata})

    def delete(self, kind, name):
        return self.cluster.delete(self.path(kind, name))

    def force_out(self, kind, name):
        self.edit(kind, name, finalizers=None)
        self.delete(kind, name)

    def make(self, kind, name, spec, **metadata):
        path = self.path(kind)
        version = "/".join(path.split("/")[2:4])
        return self.cluster.post(
            path, {"apiVersion": version, "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}
        )

    def make_claim(self, name, pool="nodes", kind="InClusterIPPool", spec=None, **metadata):
        reference = {"apiGroup": GROUP, "kind": kind, "name": pool}
        return self.make("IPAddressClaim", name, {"poolRef": reference, **(spec or {})}, **metadata)

    def make_address(self, name, ip, pool="nodes", **metadata):
        reference = {"apiGroup": GROUP, "kind": "InClusterIPPool", "name": pool}
        spec = {"claimRef": {"name": name}, "poolRef": reference, "address": ip, "prefix": 24, "gateway": "10.30.0.1"}
        return self.make("IPAddress", name, spec, **metadata)

    def make_balancer(self, name, ip, **metadata):
        spec = {"type": "LoadBalancer", "loadBalancerIP": ip, "allocateLoadBalancerNodePorts": False}
        path = f"/api/v1/namespaces/{self.namespace}/services"
        self.cluster.post(path, {"metadata": {"name": name, **metadata}, "spec": spec | {"ports": [{"port": 443}]}})
        return f"{path}/{name}"

    def held(self):
        return {name: address["spec"]["address"] for name, address in self.all("IPAddress").items()}

    def counts(self, name="nodes", kind="InClusterIPPool"):
        return self.get(kind, name)["status"]["ipAddresses"]

    def writes(self, since):
        return self.cluster.writes(namespace=self.namespace, since=since)


@pytest.fixture(scope="session")
def pool_account(management):
    """A kubeconfig with exactly the rights that the pool modules ask for."""
    install_definitions(management, DEFINITIONS)
    return management.account(f"pools-{os.environ.get('PYTEST_XDIST_WORKER', 'main')}", list(RULES))


@pytest.fixture
def yard(management, pool_account):
    with Yard(management, pool_account) as made:
        yield made
