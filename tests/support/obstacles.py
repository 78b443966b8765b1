"""A management cluster of its own with the kinds that can stop an offboarding, and a tenant that meets them all."""

import pytest

from tests.support import site
from tests.support.netbox import MODULES
from tests.support.playbook import run_playbook

CLUSTER = ("cluster.x-k8s.io", "v1beta2", "Cluster")
CONTROL_PLANE = ("kamaji.clastix.io", "v1alpha1", "TenantControlPlane")
APPLICATION = ("argoproj.io", "v1alpha1", "Application")
POOL_CLAIM = ("ipam.cluster.x-k8s.io", "v1beta2", "IPAddressClaim")


@pytest.fixture(scope="module", name="management")
def management_fixture(lab):
    """In place of the shared cluster, where other tests expect these kinds to be missing."""
    with lab.scratch_cluster(controllers=True) as cluster:
        for kind in (CLUSTER, CONTROL_PLANE, APPLICATION):
            site.add_definition(cluster, *kind)
        run = run_playbook(lab, "berth.infra.setup", env={"KUBECONFIG": cluster.kubeconfig})
        assert run.rc == 0, run.output
        yield cluster


def add(cluster, kind, namespace, name, **body):
    """Returns the object's path."""
    group, version, noun = kind
    manifest = {"apiVersion": f"{group}/{version}", "kind": noun, "metadata": {"name": name, "namespace": namespace}}
    cluster.apply(manifest | body)
    return cluster.path(manifest)


def add_machine_claim(cluster, namespace, name, pool="nodes"):
    reference = {"apiGroup": "ipam.cluster.x-k8s.io", "kind": "InClusterIPPool", "name": pool}
    return add(cluster, POOL_CLAIM, namespace, name, spec={"poolRef": reference})


class Obstacles:
    """One of each for a tenant with every section. `forceable` and `firm` are how a refusal names them."""

    def __init__(self, fleet, result):
        name, cluster = result["name"], fleet.management
        add(cluster, CLUSTER, name, name)
        add(cluster, CONTROL_PLANE, name, name)
        add(cluster, APPLICATION, fleet.argocd, "shop", spec={"destination": {"server": result["argocd"]["server"]}})
        site.add_load_balancer(cluster, name, "on-address", result["netbox_addresses"]["api"]["ip"])
        site.add_load_balancer(cluster, name, "in-range", result["netbox_ranges"]["lb"]["end_ip"])
        site.add_load_balancer(cluster, name, "in-pool", result["pool_claims"]["node-0"]["ip"])
        self.forceable = [f"Cluster {name}/{name} ", f"TenantControlPlane {name}/{name}", "shop"]
        self.forceable += [f"Service {name}/{service}" for service in ("on-address", "in-range", "in-pool")]

        self._cluster, self._machine = cluster, add_machine_claim(cluster, name, "machine")
        lodger = {"name": "lodger", "namespace": f"{name}-other", "part_of": f"{name}-other"}
        self._lodger = fleet.netbox_connection | lodger | {"parent_prefix": result["netbox_prefixes"]["pods"]["prefix"]}
        assert MODULES["address"].execute(self._lodger)["status"] == "ready"
        self.firm = [f"{name}/machine", f"{name}-other/lodger"]

    def remove_the_firm(self):
        self._cluster.delete(self._machine)
        assert MODULES["address"].execute(self._lodger | {"state": "absent"})["changed"]
