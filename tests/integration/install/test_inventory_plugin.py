"""The inventory plugin: from the archive on the oldest ansible-core, from git and the wheel on the newest."""

import json

import pytest
import yaml

from tests.integration.install.environments import as_yaml
from tests.support import site
from tests.support.manual import examples
from tests.support.obstacles import CLUSTER, CONTROL_PLANE

OPTIONS, SECTIONS = (yaml.safe_load(text) for _, text in examples("docs/reference/inventory-plugin.md"))
TEMPLATE = "{{ 6 * 7 }}"
SELECTED = {"example.com/served-by": "berth"}


def add(cluster, kind, place, labels=SELECTED):
    group, version, noun = kind
    namespace, name = place.split("/")
    metadata = {"name": name, "namespace": namespace, "labels": labels, "annotations": {"note": TEMPLATE}}
    site.add_namespace(cluster, namespace)
    cluster.apply({"apiVersion": f"{group}/{version}", "kind": noun, "metadata": metadata})


@pytest.fixture(scope="module")
def cluster(lab):
    with lab.scratch_cluster(controllers=False) as cluster:
        for kind in (CLUSTER, CONTROL_PLANE):
            site.add_definition(cluster, *kind)
        site.add_namespace(cluster, "argocd")
        add(cluster, CLUSTER, "team-a/acme", SELECTED | {"tier": "gold"})
        add(cluster, CONTROL_PLANE, "team-b/globex")
        add(cluster, CLUSTER, "team-b/unselected", {})
        add(cluster, CLUSTER, "team-b/localhost")
        for namespace in ("team-a", "team-b"):
            add(cluster, CLUSTER, f"{namespace}/twin")
        yield cluster


@pytest.fixture
def source(cluster, tmp_path):
    """Writes the manual's file with some options changed, for an account that may only list the two kinds."""
    rules = [
        {"apiGroups": [group], "resources": [f"{noun.lower()}s"], "verbs": ["list"]}
        for group, _, noun in (CLUSTER, CONTROL_PLANE)
    ]
    account = as_yaml(tmp_path / "kubeconfig", cluster.account("inventory", rules))
    (tmp_path / "inventory").mkdir()

    def write(file="clusters.berth.yml", **options):
        return as_yaml(tmp_path / "inventory" / file, OPTIONS | {"kubeconfig": account} | options).parent

    return write


def listed(ansible, folder, *args):
    path = folder.parent / "listed.json"
    ansible.output("inventory", "-i", folder, "--list", "--output", path, *args)
    return json.loads(path.read_text(), object_hook=lambda value: value.get("__ansible_unsafe", value))


def test_clusters_are_served_as_tenants_also_as_awx_passes_them_on(ansible, source, cluster, tmp_path):
    folder = source(compose={"composed": "berth_annotations.note"}, groups={"hosted": "berth_kind != 'Cluster'"})
    (folder / "group_vars").mkdir()
    outputs = {
        "note": "{{ berth_annotations.note }}",
        "composed": "{{ composed }}",
        "secret": "{{ berth_kubeconfig_secret.name }}",
        "groups": "{{ group_names | join(' ') }}",
    }
    as_yaml(folder / "group_vars/tenants.yml", {"tenant_outputs": outputs, "tenant_argocd": SECTIONS["tenant_argocd"]})
    # AWX stores what ansible-inventory prints, and gives it to a job through a script.
    ansible.output("inventory", "-i", folder, "--list", "--export", "--output", tmp_path / "stored.json")
    script = tmp_path / "script"
    script.write_text(f"#!/bin/sh\ncat {tmp_path}/stored.json\n")
    script.chmod(0o755)

    for inventory in (folder, script):
        run = ansible.call("playbook", "berth.infra.onboard", "-i", inventory, env={"KUBECONFIG": cluster.kubeconfig})

        assert {host: counts["failed"] for host, counts in run.recap.items()} == {"acme": 0, "globex": 0, "twin": 1}
        assert "Cluster team-a/twin and Cluster team-b/twin would be the same tenant" in run.output
        assert "Secret team-b/globex-admin-kubeconfig" in run.output  # Its Argo CD entry waits for that.
        maps = cluster.items("/api/v1/configmaps", labelSelector="berth.infra/tenant")
        text = {"note": TEMPLATE, "composed": TEMPLATE}
        assert {found["metadata"]["namespace"]: found["data"] for found in maps} == {
            "team-a": text | {"secret": "acme-kubeconfig", "groups": "tenants tier_gold"},
            "team-b": text | {"secret": "globex-admin-kubeconfig", "groups": "hosted tenants"},
        }


def test_the_cache_answers_only_the_same_question(oldest, source, cluster, tmp_path):
    cache = {"cache": True, "cache_plugin": "jsonfile", "cache_connection": tmp_path / "cache"}
    first = listed(oldest, source(namespaces=["team-a"], **cache))
    mark = cluster.mark()

    assert listed(oldest, source(namespaces=["team-a"], **cache)) == first
    assert cluster.requests(since=mark) == []
    assert first["tenants"]["hosts"] == ["acme", "twin"]
    assert listed(oldest, source(kinds="TenantControlPlane", **cache))["tenants"]["hosts"] == ["globex"]


def test_it_runs_from_the_wheel(wheel, source):
    assert listed(wheel, source(namespaces=["team-b"]))["tenants"]["hosts"] == ["globex", "twin"]


def test_two_files_do_not_merge_clusters_of_one_name(newest, source):
    source("a.berth.yml", namespaces=["team-a"])
    hosts = listed(newest, source("b.berth.yml"))["_meta"]["hostvars"]
    assert [host for host, variables in hosts.items() if "berth_conflict" in variables] == ["twin"]

    hosts = listed(newest, source("b.berth.yml", namespaces=["team-b"]))["_meta"]["hostvars"]
    assert "team-a/twin of another inventory file and Cluster team-b/twin" in hosts["twin"]["berth_conflict"]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (lambda lab: {"api_key": "s3cret"}, "401"),
        (lambda lab: {"kubeconfig": lab.tenants["b"].kubeconfig}, "has no kind Cluster or TenantControlPlane"),
        (lambda lab: {"namespace": "team-a"}, "Did you mean namespaces?"),
        (lambda lab: {"kinds": ["cluster"]}, "kinds has cluster. Use Cluster or TenantControlPlane."),
        (lambda lab: {"label_selector": "tier in gold"}, "unable to parse requirement"),
    ],
)
def test_what_cannot_be_read_is_an_error_even_beside_another_source(options, cause, oldest, source, lab):
    folder = source(**options(lab))
    as_yaml(folder / "static.yml", {"tenants": {"hosts": {"acme": {}}}})

    result = oldest.call("inventory", "-i", folder, "--graph")

    assert result.rc == 1
    assert cause in " ".join(result.output.split())
    assert "s3cret" not in result.output and "@tenants" not in result.output
