"""From objects in the cluster to options."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.kube import writes
from ansible_collections.berth.infra.plugins.module_utils._discover.roster import Member
from ansible_collections.berth.infra.plugins.module_utils._discover.variables import host_of
from ansible_collections.berth.infra.plugins.module_utils._ingress.kinds import INGRESS
from ansible_collections.berth.infra.plugins.module_utils._ingress.manifests import manifest
from ansible_collections.berth.infra.plugins.module_utils._ingress.stage import INGRESS as INGRESS_STAGE
from ansible_collections.berth.infra.plugins.module_utils._memcached.kinds import MEMCACHED
from ansible_collections.berth.infra.plugins.module_utils._memcached.stage import MEMCACHED as MEMCACHED_STAGE
from ansible_collections.berth.infra.plugins.module_utils._pool_records.stage import POOLS
from ansible_collections.berth.infra.plugins.module_utils._pools import kinds
from tests.support.discovery import Objects, offline
from tests.support.odd_values import ODD, paths, replaced

ROUTE = {"hostname": "a.example.test", "service": {"name": "a"}}
ROUTES = [
    {"ingress_class_name": "nginx", "passthrough": "nginx", "labels": {"a": "b"}},
    {"ingress_class_name": "edge", "passthrough": "traefik", "entry_points": ["websecure"], "annotations": {"a": "b"}},
    {"passthrough": "gateway", "parent_refs": [{"name": "edge", "namespace": "x", "port": 443}, {"name": "own"}]},
]


def discovered(*objects):
    reader = Objects(*objects)
    finds = [find for stage in (POOLS, INGRESS_STAGE, MEMCACHED_STAGE) for find in stage.discoverer.finds(reader)]
    return host_of(offline(), Member("a", "a", finds=finds), shares_namespace=False)


def route(options):
    """As Berth writes it."""
    _, spec = INGRESS_STAGE.sections[0].capability.read(offline(), {"name": "a", "namespace": "a", **ROUTE, **options})
    [write] = writes.ensure(spec.ref, manifest(spec, spec.route), None, spec.owner)
    return spec.kind, write.predicted


def unmarked(kind, name, spec, **metadata):
    return kind, {"metadata": {"name": name, "namespace": "a", **metadata}, "spec": spec}


@pytest.mark.parametrize("options", ROUTES)
def test_each_kind_of_route_gives_its_options_back(options):
    assert discovered(route(options)).variables == {"tenant_ingress": ROUTE | options}


@pytest.mark.parametrize(
    ("path", "value", "said"),
    [
        (("http", "paths", 0, "backend", "service", "port"), {"number": 80}, "leads to an API server"),
        (("http", "paths", 0, "backend", "service", "port"), {"name": "https"}, "port by number"),
        (("http", "paths", 0, "path"), "/app", "all that Berth's routes do"),
        (("host",), "*.example.test", "would refuse it"),
    ],
)
def test_an_ingress_that_is_no_control_planes_is_left_out(path, value, said):
    host = discovered(unmarked(INGRESS, "a", replaced(route({})[1]["spec"], ("rules", 0, *path), value)))
    assert host.variables == {} and said in host.comments[0]


IN_POOL = {"poolRef": {"apiGroup": kinds.GROUP, "kind": "InClusterIPPool", "name": "p"}}
TLS = {"secretName": "s", "caBundleSecretName": "ca", "mtls": {"sslVerifyMode": "Request"}}
SAMPLES = [
    *map(route, ROUTES[1:]),
    unmarked(kinds.POOL_KINDS[0], "p", {"addresses": ["10.0.0.0/24"], "prefix": 24, "excludedAddresses": ["10.0.0.9"]}),
    unmarked(kinds.CLAIM_VERSIONS[0], "c", IN_POOL | {"clusterName": "a"}),
    unmarked(kinds.ADDRESS_VERSIONS[0], "c", IN_POOL | {"address": "10.0.0.5", "prefix": 24}),
    unmarked(MEMCACHED, "m", {"replicas": 2, "tls": TLS, "resources": {"limits": {"memory": "20Gi"}}}),
]


@pytest.mark.parametrize("index", range(len(SAMPLES)))
def test_whatever_a_lax_definition_stores_stops_nothing_else(index):
    kind, obj = SAMPLES[index]
    other = unmarked(kinds.POOL_KINDS[0], "other", {"addresses": ["10.9.0.0/24"], "prefix": 24})
    for path in paths(obj["spec"], ("spec",)):
        for value in ODD:
            host = discovered(*SAMPLES[:index], (kind, replaced(obj, path, value)), *SAMPLES[index + 1 :], other)
            assert "other" in host.variables["tenant_pools"] and "bug" not in " ".join(host.comments), (path, value)


def test_a_claim_is_pinned_and_a_machines_is_left_to_it():
    machine = {"kind": "Machine", "name": "m", "controller": True}
    host = discovered(*SAMPLES[2:5], unmarked(kinds.CLAIM_VERSIONS[0], "m", IN_POOL, ownerReferences=[machine]))
    assert host.variables["tenant_pool_claims"] == {"c": {"pool": "p", "address": "10.0.0.5", "cluster_name": "a"}}
    assert host.comments == []
