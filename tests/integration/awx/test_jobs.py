"""The job templates, run through ansible-runner's transmit, worker and process."""

import json
import threading
from ipaddress import ip_interface

import pytest

from ansible_collections.berth.infra.plugins.module_utils._ingress.kinds import TENANT_CONTROL_PLANE
from tests.integration.awx.jobs import artifacts, inject, key
from tests.integration.tenants.test_secrecy import credentials, leaks
from tests.support import site
from tests.support.ingress import control_plane, define, path
from tests.support.proxy import Proxy


def holdings(fleet):
    """Each tenant's objects, and the NetBox values in use: who gets which depends on who comes first."""
    records = [fleet.records(name) for name in fleet.hosts]
    assert [len(held) for held in records] == [3] * len(records)
    values = sorted(value for held in records for value in held.values())
    return {name: sorted(fleet.objects(name)) for name in fleet.hosts}, values


def in_ranges(results):
    """Every address of the tenants' ranges."""
    ranges = [result["netbox_ranges"]["lb"] for result in results.values()]
    ends = [[int(ip_interface(found[end]).ip) for end in ("start_address", "end_address")] for found in ranges]
    return {number for first, last in ends for number in range(first, last + 1)}


def values(results):
    """What each tenant was told, apart from whether it was new."""
    return {
        name: [
            result["status"],
            result["netbox_addresses"]["api"]["address"],
            result["netbox_prefixes"]["pods"]["prefix"],
            result["netbox_ranges"]["lb"]["start_address"],
            *(claim["address"] for claim in result["pool_claims"].values()),
            result["argocd"]["server"],
        ]
        for name, result in results.items()
    }


def test_four_slices_at_once_equal_one_unsliced_run(awx, fleet, lab):
    names = [fleet.add(letter) for letter in "abcde"]
    [whole] = awx.run("Berth onboard one", tenant_fail_on_waiting="false")
    expected = holdings(fleet)
    [removal] = awx.run("Berth offboard", offboard_tenants="\r\n".join(names))
    assert {result["status"] for result in removal.artifacts.values()} == {"absent"}
    assert not any(fleet.records(name) or fleet.objects(name) for name in names)

    slices = awx.run("Berth onboard", "-vvv", "--diff")

    assert [len(job.artifacts) for job in slices] == [2, 1, 1, 1]
    assert set(artifacts(slices)) == set(whole.artifacts) == {key(name) for name in names}
    assert holdings(fleet) == expected
    assert in_ranges(artifacts(slices)) == in_ranges(whole.artifacts)
    [again] = awx.run("Berth onboard one")
    assert values(again.artifacts) == values(artifacts(slices))
    assert not any(result["changed"] for result in again.artifacts.values())
    assert "Plan: " in whole.output and all(name in whole.output.rpartition("made these changes")[2] for name in names)
    tokens = [fleet.registration(name)["config"]["bearerToken"] for name in names]
    stored = json.dumps([job.events for job in (whole, removal, *slices, again)])
    assert leaks(stored, [*credentials(lab), *tokens]) == []


def test_the_run_after_a_cancelled_slice_heals_it(awx, fleet, lab):
    names = [fleet.add(letter) for letter in "abcd"]
    written, cancelled = threading.Event(), threading.Event()

    def withhold_the_answer(request):
        if request.is_write:
            written.set()
            cancelled.wait(300)
            return "lose"
        return None

    with Proxy(lab.netbox) as proxy:
        proxy.after = withhold_the_answer
        through_proxy = inject("Berth NetBox", fleet.folder, url=proxy.url, token=lab.netbox.token)
        jobs = awx.launch("Berth onboard", slice_env={0: through_proxy})
        assert written.wait(300)
        jobs[0].cancel()
        cancelled.set()
        first = [job.finish() for job in jobs]
    assert [job.status for job in first] == ["canceled", "successful", "successful", "successful"]
    assert (first[0].artifacts, len(fleet.records(names[0])), fleet.objects(names[0])) == ({}, 1, {})

    healed = artifacts(awx.run("Berth onboard"))

    assert [healed[key(name)]["changed"] for name in names] == [True, False, False, False]
    assert values(artifacts(first)).items() <= values(healed).items()
    objects, addresses = holdings(fleet)
    assert len(set(addresses)) == 4 * 3 and len(in_ranges(healed)) == 4 * 4
    assert len({len(paths) for paths in objects.values()}) == 1


def test_a_failed_tenant_has_its_artifact_too(awx, fleet):
    waiting, ready = fleet.add("waiting"), f"{fleet.prefix}-ready"
    fleet.hosts[ready] = {"tenant_netbox_addresses": fleet.hosts[waiting]["tenant_netbox_addresses"]}
    fleet.hosts[waiting] = {
        "tenant_argocd": fleet.hosts[waiting]["tenant_argocd"] | {"kubeconfig_secret": {"name": "no"}}
    }

    [job] = awx.run("Berth onboard one", tenant_fail_on_waiting="true", status="failed")

    found = {name: (result["status"], result["failed"]) for name, result in job.artifacts.items()}
    assert found == {key(waiting): ("waiting", True), key(ready): ("ready", False)}


def test_setup_and_reconcile_take_their_surveys(awx, fleet):
    name = fleet.add("acme")

    [setup] = awx.run("Berth setup", setup_parts=["netbox", "definitions"])
    [reconcile] = awx.run("Berth reconcile", reconcile_namespaces=f"{name}, {fleet.argocd}", reconcile_duration="1")

    assert "ok=2" in setup.output
    assert "IPAddressClaim" in reconcile.artifacts["berth_reconcile"]


def test_reconcile_takes_the_installation_from_the_inventory(awx, fleet):
    name = fleet.add_small("acme", tenant_connection={"installation": fleet.prefix})
    site.add_namespace(fleet.management, name)
    define(fleet.management, TENANT_CONTROL_PLANE)
    control_plane(fleet.management, name)

    awx.run("Berth reconcile", reconcile_namespaces=name, reconcile_kinds=TENANT_CONTROL_PLANE.name)

    assert fleet.management.get(path(name))["metadata"]["labels"]["berth.infra/installation"] == fleet.prefix


def test_the_audit_fails_on_a_finding_and_still_leaves_its_artifact(awx, fleet):
    awx.env["BERTH_INSTALLATION"] = fleet.prefix
    stays, gone = (f"{fleet.prefix}-{short}" for short in ("stays", "gone"))
    for name in (stays, gone):
        fleet.hosts[name] = {"tenant_pools": {"nodes": {"addresses": [fleet.lab.network(28)], "prefix": 28}}}
    awx.run("Berth onboard one")
    answers = {"audit_usage_threshold": "90", "audit_expiry_days": "7"}

    with pytest.MonkeyPatch.context() as patch:
        patch.delitem(fleet.hosts, gone)
        [job] = awx.launch("Berth audit", audit_inventory_is_whole="false", **answers)
        [whole] = awx.run("Berth audit", audit_inventory_is_whole="true", status="failed", **answers)

    partial = job.finish()  # It may fail too, over the pools of other tests.
    assert partial.artifacts["berth_audit"]["tenants"] == 1 and gone not in partial.output
    assert not whole.artifacts["berth_audit"]["clean"] and gone in whole.output
