"""The plan for 1,000 new tenants, within AWX's limits. Nothing is applied: the second job only compares."""

import json

import pytest

from tests.integration.awx.jobs import SHOWN_OF_A_JOB, SHOWN_OF_AN_EVENT, printed
from tests.support import site

TENANTS = 1000
POD_LOG = 10 * 1024 * 1024
"""Each event is one line in the log of the job's pod, which the kubelet rotates at this size."""


def new_tenants(fleet, servers):
    """Ten items each: a namespace, an address, a prefix, a pool, three claims, an entry, a cache and an Ingress."""
    lab = fleet.lab
    addresses, prefixes = lab.network(21), lab.network(17)
    for parent in (addresses, prefixes):
        site.add_parent(lab.netbox, parent)
    hosts = {}
    for number, server in enumerate(servers):
        name = f"{fleet.prefix}-{number}"
        hosts[name] = {
            "tenant_netbox_addresses": {"api": {"parent_prefix": addresses}},
            "tenant_netbox_prefixes": {"pods": {"parent_prefix": prefixes, "prefix_length": 28}},
            "tenant_pools": {"nodes": {"addresses": [f"10.{100 + number // 256}.{number % 256}.0/28"]}},
            "tenant_pool_claims": {f"node-{node}": {"pool": "nodes"} for node in range(3)},
            "tenant_argocd": {
                "cluster_kubeconfig": lab.tenants["a"].config(server=server),
                "argocd_namespace": fleet.argocd,
            },
            "tenant_memcached": {"tls": {"enabled": True}, "instances": {"sessions": {"replicas": 3}}},
            "tenant_ingress": {"hostname": f"{name}.k8s.example.test:443", "service": {"name": name}},
        }
    return hosts


def measured(job):
    return {
        "output": len(job.output.encode()),
        "events": len(job.events),
        "largest event": max(len(json.dumps(event)) for event in job.events),
        "artifacts": len(json.dumps(job.artifacts)),
    }


@pytest.mark.soak
def test_the_plan_reaches_the_second_job_whole(awx, fleet, lab):
    with lab.doors(lab.tenants["a"], TENANTS) as servers:
        hosts = new_tenants(fleet, servers)
        plan = awx.run_node("Berth onboard plan", {}, hosts=hosts)
        print(f"\nplan: {measured(plan)}", *plan.output.splitlines()[-TENANTS - 8 : -TENANTS], sep="\n")
        assert plan.status == "successful", plan.output[-5000:]
        compared = awx.run_node("Berth onboard apply", plan.artifacts, "--check", hosts=hosts)
        print(f"apply, in check mode: {measured(compared)}")

    assert compared.status == "successful", compared.output[-5000:]
    assert len(compared.artifacts) == TENANTS
    assert measured(plan)["output"] < SHOWN_OF_A_JOB
    assert max(map(len, printed(plan))) <= SHOWN_OF_AN_EVENT
    assert max(measured(job)["largest event"] for job in (plan, compared)) < POD_LOG
    assert f"Plan: {10 * TENANTS:,} to add" in plan.output and "--limit" in plan.output
