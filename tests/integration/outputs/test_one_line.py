"""The example's one-line tenants: what uses their outputs, and what they cost the servers."""

import re
from collections import Counter

import pytest
import yaml

from tests.lab import LabError
from tests.support.one_line import EXAMPLES, VARIABLES, one_liners
from tests.support.playbook import run_playbook
from tests.support.proxy import Proxy


@pytest.fixture(scope="module")
def built(prepared, tmp_path_factory):
    """Two tenants after the worked example's playbook, and the folder with their Clusters."""
    folder = tmp_path_factory.mktemp("built")
    with one_liners(prepared, 2) as tenants:
        run = run_playbook(prepared, EXAMPLES / "cluster-api/clusters.yml", tenants.inventory, env={"PWD": folder})
        assert run.rc == 0, run.output
        yield tenants, folder / "clusters"


def claimed(netbox, name):
    """The outputs that the tenant should have, from NetBox's own rows."""

    def row(kind, claim):
        [found] = netbox.items(f"ipam/{kind}/", description__isw=f"{name}/{claim}", tenant=name)
        return found

    balancers = row("ip-ranges", "lb")
    return {
        "api_ip": row("ip-addresses", "api")["address"].partition("/")[0],
        "pod_cidr": row("prefixes", "pods")["prefix"],
        "lb_range": "-".join(balancers[end].partition("/")[0] for end in ("start_address", "end_address")),
    }


def test_a_cluster_gets_its_address_and_pod_network_from_the_outputs(built, management, netbox):
    tenants, folder = built
    for name in tenants.names:
        outputs, cluster = claimed(netbox, name), yaml.safe_load((folder / f"{name}.yml").read_text())
        assert management.get(f"/api/v1/namespaces/{name}/configmaps/{name}-outputs")["data"] == outputs
        assert cluster["metadata"] == {"name": name, "namespace": name}
        assert cluster["spec"]["controlPlaneEndpoint"]["host"] == outputs["api_ip"]
        assert cluster["spec"]["clusterNetwork"]["pods"]["cidrBlocks"] == [outputs["pod_cidr"]]


def test_cluster_apis_own_schema_accepts_the_cluster(upstream_crds, built, lab):
    tenants, folder = built
    manifest = (folder / f"{tenants.names[0]}.yml").read_text()
    with lab.scratch_cluster(controllers=False) as cluster:
        cluster.install_crds(upstream_crds / "cluster-api/cluster.x-k8s.io_clusters.yaml")
        cluster.post("/api/v1/namespaces", {"metadata": {"name": tenants.names[0]}})
        create = ("create", "--validate=strict", "--filename", "-")
        with pytest.raises(LabError, match="unknown field"):
            cluster.kubectl(*create, stdin=manifest.replace("cidrBlocks", "cidrs"))
        assert "created" in cluster.kubectl(*create, stdin=manifest)


def test_the_application_set_selects_entries_that_have_the_annotations_it_reads(built, management, netbox):
    """Argo CD's cluster generator lists Secrets by its own label and the selector, and hands on their annotations."""
    tenants, _ = built
    text = (EXAMPLES / "applicationset.yml").read_text()
    [generator] = yaml.safe_load(text)["spec"]["generators"]
    [expression] = generator["clusters"]["selector"]["matchExpressions"]
    assert expression["operator"] == "Exists"
    selector = f"argocd.argoproj.io/secret-type=cluster,{expression['key']}"

    entries = management.items(f"/api/v1/namespaces/{tenants.argocd}/secrets", labelSelector=selector)

    read = re.findall(r"\.metadata\.annotations\.(\w+)", text)
    values = {
        entry["metadata"]["labels"]["berth.infra/tenant"]: {key: entry["metadata"]["annotations"][key] for key in read}
        for entry in entries
    }
    assert values == {name: claimed(netbox, name) for name in tenants.names}


def test_the_quick_demos_variables_do_without_netbox(prepared, unique):
    inventory, network = {"tenants": {"hosts": {unique: {}}, "vars": VARIABLES}}, prepared.network(24)
    variables = yaml.safe_load((EXAMPLES / "without-netbox.yml").read_text()) | {"node_networks": {unique: network}}
    no_netbox = {"NETBOX_URL": None, "NETBOX_TOKEN": None}
    run = run_playbook(prepared, "berth.infra.onboard", inventory, variables, ["--check"], no_netbox)
    assert run.rc == 0, run.output
    assert f"node_cidr={network}, node_pool=nodes" in run.output


def reads_of_two_runs(lab, count):
    """The reads of a first run and of a rerun, counted by path. An object's own path shows as its kind's."""
    counted = []
    with one_liners(lab, count) as tenants, Proxy(lab.netbox) as netbox, Proxy(lab.management) as cluster:
        for is_first in (True, False):
            results = tenants.serve(via={"netbox_url": netbox.url, "kubeconfig": cluster.kubeconfig})
            assert {(result["status"], result["changed"]) for result in results.values()} == {("ready", is_first)}
            assert bool(netbox.writes or cluster.writes) == is_first
            reads = [request.path for request in (*netbox.requests, *cluster.requests) if request.method == "GET"]
            counted.append(Counter(re.sub(rf"{tenants.argocd}(-\d+)?|\d+(?=/)", "*", path) for path in reads))
            netbox.clear()
            cluster.clear()
    return counted


def test_reads_do_not_grow_with_the_tenants(prepared):
    """Up to four objects of a kind are read by name, so both fleets are larger than that.

    Each tenant's kubeconfig is read by its name, as a list would download other people's Secrets.
    """
    kubeconfigs = Counter({"/api/v*/namespaces/*/secrets/*-kubeconfig": 8 - 5})
    for few, more in zip(reads_of_two_runs(prepared, 5), reads_of_two_runs(prepared, 8), strict=True):
        assert few and more - few == kubeconfigs
