"""Lose the inventory: `discover` on Berth's own fleet gives one whose plan is empty."""

import base64
import re

import pytest

from tests.lab.cluster import ACCOUNTS
from tests.support import site
from tests.support.discovery import comments_in, discover, hosts_in
from tests.support.fleet import serve
from tests.support.netbox import TENANTS
from tests.support.one_line import one_liners
from tests.support.playbook import run_playbook
from tests.support.proxy import Proxy

TRICKY = {
    "jinja": "{{ 6 * 7 }} {% raw %}",
    "reference": "${pools.nodes.kind} $${x} ${HOME}",
    "boolean": "no",
    "number": "1.30",
    "time": "12:30",
    "lines": "one\n# two: three\n",
}
ESCAPED = {key: text.replace("${", "$${") for key, text in TRICKY.items()}
GROUPS = [
    *("apps", "networking.k8s.io", "ipam.cluster.x-k8s.io", "cluster.x-k8s.io", "netbox.dev", "kamaji.clastix.io"),
    *("core.arlon.io", "cert-manager.io", "traefik.io", "gateway.networking.k8s.io"),
    *("memcached.openstack.org", "topology.openstack.org"),
]
VIEWED = ("ipam.ipaddress", "ipam.prefix", "ipam.iprange", "tenancy.tenant")


def elaborate(lab, name, parents):
    """Most options, none at its default."""
    nodes, blocks = lab.network(27), lab.network(64, version=6)
    marks = {"labels": {"tier": "gold"}, "annotations": ESCAPED}
    address = {"tenant": name, "description": "API", "comments": ESCAPED["jinja"], "dns_name": "api.example.test"}
    sessions = {"replicas": 2, "verify_mode": "Require", "cache_size": 957, "node_selector": {"disk": "ssd"}}
    pages = {"plain_port": True, "image": "memcached:1.6", "resources": {"limits": {"memory": "1Gi", "cpu": "1"}}}
    return {
        "tenant_namespace": f"{name}-space",
        "tenant_protected": True,
        "tenant_netbox_addresses": {
            "api": address | {"parent_prefix": parents["outer"], "mask": "parent", "preserve_in_netbox": True},
            "inner": {"parent_prefix": "${netbox_prefixes.pods.prefix}"},
        },
        "tenant_netbox_prefixes": {"pods": {"parent_prefix_selector": {"tenant": name}, "prefix_length": 28}},
        "tenant_pools": {
            "nodes": {"addresses": [nodes], "gateway": "last", "reuse_grace_period": 60, **marks},
            name: {"scope": "cluster", "prefixes": [blocks], "allocation_prefix_length": 68},
        },
        "tenant_pool_claims": {
            "node-0": {"pool": "nodes", **marks},
            "block": {"pool": name, "pool_scope": "cluster"},
        },
        "tenant_ingress": {
            "name": "api",
            "hostname": f"{name}.example.test",
            "service": {"name": name, "port": 443},
            "passthrough": "haproxy",
            **marks,
        },
        "tenant_outputs": ESCAPED | {"size": "${pools.nodes.counts.total}", "empty": ""},
        "tenant_memcached": {
            "tls": {"duration": "90d", "ca_overlap": "2h", "cluster_domain": "example.test"},
            "instances": {"sessions": sessions, "pages": pages},
        },
    }


def sharing(lab, namespace, parents):
    return {
        "tenant_namespace": namespace,
        "tenant_name_prefix": True,
        "tenant_netbox_addresses": {"api": {"parent_prefix": parents["outer"]}},
        "tenant_pools": {"nodes": {"addresses": [lab.network(28)]}},
        "tenant_pool_claims": {"node-0": {"pool": "nodes"}},
        "tenant_memcached": {"instances": {"sessions": {}}},
    }


@pytest.fixture(scope="module")
def lost(prepared):
    """The variables that built a fleet of five, and its connection."""
    lab = prepared
    with one_liners(lab, 2) as simple:
        run = simple.variables["tenant_connection"]["installation"]
        name, parents = f"{run}-rich", {"outer": lab.network(24)}
        owner = lab.netbox.post(TENANTS, {"name": name, "slug": name})["id"]
        site.add_parent(lab.netbox, parents["outer"])
        lab.netbox.post("ipam/prefixes/", {"prefix": lab.network(24), "tenant": owner, "status": "container"})
        hosts = {each: simple.variables_of(each) for each in simple.names} | {name: elaborate(lab, name, parents)}
        hosts[simple.names[1]]["tenant_pool_claims"] = {"node-0": {"pool": "nodes"}}
        hosts[simple.names[1]]["tenant_argocd"] |= {"labels": {"a": "b"}, "project": "p", "token_lifetime": 86400}
        hosts |= {f"{run}-{color}": sharing(lab, f"{run}-shared", parents) for color in ("red", "blue")}
        netbox = {"netbox_url": lab.netbox.url, "netbox_token": lab.netbox.token, "request_timeout": 120}
        connection = netbox | {"kubeconfig": lab.management.config(), "installation": run}
        results = serve(hosts, {}, tenant_connection=connection)
        assert not any(result["failed"] for result in results.values()), [each["msg"] for each in results.values()]
        renamed = {f"{run}-green": hosts.pop(f"{run}-blue")}
        [result] = serve(renamed, connection, tenant_previous_name=f"{run}-blue").values()
        assert not result["failed"], result["msg"]
        hosts[f"{run}-green"] = renamed[f"{run}-green"] | {"tenant_named_after": f"{run}-blue"}
        yield hosts, connection


def namespaces_of(hosts):
    return sorted({variables.get("tenant_namespace", name) for name, variables in hosts.items()})


def reading(lab, name, *, without=()):
    """A cluster account that may only get and list."""
    core = [kind for kind in ("namespaces", "secrets", "services", "configmaps") if kind not in without]
    rules = [
        {"apiGroups": [""], "resources": core, "verbs": ["get", "list"]},
        {"apiGroups": GROUPS, "resources": ["*"], "verbs": ["list"]},
    ]
    return lab.management.account(name, rules)


@pytest.fixture(scope="module")
def out(lost, prepared, tmp_path_factory):
    """The file that the playbook has written, with accounts that may only read."""
    hosts, connection = lost
    installation, path = connection["installation"], tmp_path_factory.mktemp("found") / "found.yml"
    token = prepared.netbox.account(installation, [{"object_types": list(VIEWED), "actions": ["view"]}])
    variables = {
        "discover_out": path,
        "discover_namespaces": ",".join(namespaces_of(hosts)),
        "tenant_connection": connection | {"kubeconfig": reading(prepared, installation), "netbox_token": token},
    }
    run = run_playbook(prepared, "berth.infra.discover", None, variables)
    assert run.rc == 0 and f"Wrote {path} with 5 tenants" in run.output, run.output
    assert "INCOMPLETE" not in path.read_text() and token not in path.read_text()
    return path


@pytest.fixture
def found(out):
    return out.read_text()


def test_the_discovered_inventory_has_an_empty_plan(lost, out, lab):
    hosts, connection = lost
    assert list(hosts_in(out.read_text())) == sorted(hosts)
    marks = {server: server.mark() for server in (lab.management, lab.netbox)}

    run = run_playbook(lab, "berth.infra.onboard", out, {"tenant_prune": True}, ["--diff"])

    assert run.rc == 0 and "Plan: no changes;" in run.output and "changed=1" not in run.output, run.output
    assert [server.writes(connection["installation"], since=mark) for server, mark in marks.items()] == [[], []]


def test_it_says_what_the_lost_one_did(lost, found):
    hosts, connection = lost
    run, got = connection["installation"], hosts_in(found)
    rich, red, simple = got[f"{run}-rich"], got[f"{run}-red"], got[f"{run}-0"]

    assert {name: set(own) for name, own in got.items()} == {
        name: set(own) - {"tenant_netbox_defaults", "tenant_connection"} for name, own in hosts.items()
    }
    assert rich["tenant_ingress"] == hosts[f"{run}-rich"]["tenant_ingress"]
    assert rich["tenant_netbox_prefixes"]["pods"]["parent_prefix_selector"] == {"tenant": f"{run}-rich"}
    assert rich["tenant_netbox_addresses"]["api"]["preserve_in_netbox"] is True
    memcached = hosts[f"{run}-rich"]["tenant_memcached"]
    assert rich["tenant_memcached"]["instances"] == memcached["instances"]
    assert rich["tenant_memcached"]["tls"] == memcached["tls"] | {"duration": "2160h"}
    assert red["tenant_pool_claims"]["node-0"]["pool"] == "nodes" and "address" in red["tenant_pool_claims"]["node-0"]
    assert simple["tenant_pools"]["nodes"]["record_in_netbox"] is True
    assert simple["tenant_outputs"]["api_ip"] == simple["tenant_netbox_addresses"]["api"]["address"]
    assert "annotations" not in simple["tenant_argocd"]


def test_it_holds_no_secret(lost, found, management):
    _, connection = lost
    secrets = management.items(
        "/api/v1/secrets", labelSelector=f"berth.infra/installation={connection['installation']}"
    )
    data = [secret.get("data", {}).get(key) for secret in secrets for key in ("config", "tls.key", "ca.key")]
    parts = {part for value in filter(None, data) for part in re.findall(rb"[\w+/]{40}", base64.b64decode(value))}

    assert len(parts) > 20
    assert [part for part in (*map(bytes.decode, parts), connection["netbox_token"]) if part in found] == []


def test_what_a_missing_right_hides_is_left_out_and_named(lost, found, lab, unique):
    hosts, connection = lost
    token = lab.netbox.account(unique, [{"object_types": ["ipam.ipaddress", "ipam.prefix"], "actions": ["view"]}])
    blind = {"kubeconfig": reading(lab, unique, without=["secrets"]), "netbox_token": token}

    text = discover(connection | blind, *namespaces_of(hosts))

    expected = hosts_in(found)
    del expected[f"{connection['installation']}-rich"]["tenant_memcached"]  # Its TLS settings are in Secrets.
    for variables in expected.values():
        variables.pop("tenant_argocd", None)
        variables.pop("tenant_netbox_ranges", None)
    assert hosts_in(text) == expected
    for gap in ("may not list secrets", "may not view ipam/ip-ranges", "may not view tenancy/tenants"):
        assert gap in comments_in(text)


def test_the_same_servers_give_the_same_file_in_a_few_lists(lost, found, lab):
    hosts, connection = lost
    with Proxy(lab.management) as cluster, Proxy(lab.netbox) as netbox:
        text = discover(
            connection | {"kubeconfig": cluster.kubeconfig, "netbox_url": netbox.url}, *namespaces_of(hosts)
        )

    assert text == found
    assert cluster.writes == netbox.writes == []
    assert [request.path for request in cluster.requests if "/namespaces/" in request.path] == []
    # Three kinds and the tenants; then addresses by their tenant, their value and their parent.
    assert len([request for request in netbox.requests if "id__gt" not in request.query]) == 7


def test_an_account_that_is_confined_to_a_namespace_finds_its_tenants(lost, found, lab, unique):
    _, connection = lost
    namespace, rbac = f"{connection['installation']}-shared", "rbac.authorization.k8s.io"
    kubeconfig = lab.management.account(unique, [{"apiGroups": [""], "resources": ["nodes"], "verbs": ["get"]}])
    head = {"apiVersion": f"{rbac}/v1", "metadata": {"name": unique, "namespace": namespace}}
    rules = [{"apiGroups": ["*"], "resources": ["*"], "verbs": ["get", "list"]}]
    lab.management.apply(head | {"kind": "Role", "rules": rules})
    subjects = [{"kind": "ServiceAccount", "name": unique, "namespace": ACCOUNTS}]
    role = {"apiGroup": rbac, "kind": "Role", "name": unique}
    lab.management.apply(head | {"kind": "RoleBinding", "roleRef": role, "subjects": subjects})

    text = discover(connection | {"kubeconfig": kubeconfig}, namespace)

    expected = {name: own for name, own in hosts_in(found).items() if own.get("tenant_namespace") == namespace}
    assert len(expected) == 2 and hosts_in(text) == expected
    assert "may list only in some namespaces" in comments_in(text)
