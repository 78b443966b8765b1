"""Compact definitions store anything, and Berth can have bugs. Neither may reach another tenant's item."""

import pytest

from ansible_collections.berth.infra.plugins.module_utils._core.kube import merge
from ansible_collections.berth.infra.plugins.module_utils._pools.api import CLAIMS, POOLS
from ansible_collections.berth.infra.plugins.module_utils._pools.plan import upkeep, writes
from tests.support.pools import GROUP, NODES, ok

CLAIM, ADDRESS, POOL = "IPAddressClaim", "IPAddress", "InClusterIPPool"
ODD = ("%/..", "..", [1, {}], {"a": None}, True, 2**62)
IN_POOL = {"poolRef": {"apiGroup": GROUP, "kind": POOL, "name": "nodes"}}


def spoilt(sound, *paths):
    """Copies of ``sound``, each with one odd value at one of these dotted paths."""
    for path in paths:
        for patch in ODD:
            for key in reversed(path.split(".")):
                patch = {key: patch}
            yield merge.merged(sound, patch)


def fill(yard):
    ok(yard.pool())
    for index, pool in enumerate(
        spoilt({"spec": NODES}, "spec", "spec.addresses", "spec.addressReuseGracePeriodSeconds")
    ):
        yard.make(POOL, f"p{index}", pool["spec"])
        yard.make_claim(f"p{index}", pool=f"p{index}", finalizers=[f"{GROUP}/ReleaseAddress"])
        yard.make_address(f"p{index}", "10.30.0.2", pool=f"p{index}", finalizers=[f"{GROUP}/ProtectAddress"])
    for index, claim in enumerate(spoilt({"spec": IN_POOL}, "spec", "spec.poolRef.name", "spec.clusterName")):
        yard.make(CLAIM, f"c{index}", claim["spec"])
    for index, status in enumerate(spoilt({}, "status", "status.conditions", "status.addressRef")):
        yard.make_claim(f"s{index}")
        yard.cluster.patch(yard.path(CLAIM, f"s{index}/status"), status)
    sound = {"spec": IN_POOL | {"address": "10.30.0.200", "prefix": 24}}
    for index, address in enumerate(spoilt(sound, "spec", "spec.address", "spec.prefix", "spec.poolRef.name")):
        yard.make(ADDRESS, f"a{index}", address["spec"])
        yard.make_claim(f"a{index}")


def test_odd_objects_fail_by_name_and_hold_up_no_neighbour(yard, unique):
    fill(yard)
    with yard.neighbour() as other:
        ok(other.pool())
        items = [{"name": name, "adopt": True} for name in yard.all(CLAIM)]
        served = yard.claim(
            claims=[{"name": "sound", "namespace": other.namespace}, *items], part_of="acme", installation=unique
        )
    assert served["claims"][0]["ip"] == "10.30.0.2"
    assert {claim["status"] for claim in served["claims"] if claim["name"].startswith("s")} == {"ready"}
    context = yard.context(installation=unique)
    outcomes = [*yard.serve(CLAIM).values(), *yard.serve(POOL).values()]
    outcomes += CLAIMS.obstacles(context, [owned.removal for owned in CLAIMS.owned(context)])
    for name in yard.all(CLAIM):
        yard.delete(CLAIM, name)
    outcomes += yard.serve(CLAIM).values()
    reasons = {claim["reason"] for claim in served["claims"]} | {outcome.reason for outcome in outcomes}
    assert not reasons & {"InternalError", "Rejected", "Contended"}
    assert len(yard.info()) == len(yard.all(POOL))


@pytest.mark.parametrize(
    ("module", "function", "wrote"), [(writes, "bind", True), (upkeep, "to_sweep", False)], ids=["plan", "upkeep"]
)
def test_a_bug_fails_one_claim_and_hides_no_write(yard, monkeypatch, module, function, wrote):
    ok(yard.pool(pools=[{"name": "nodes"}, {"name": "cursed"}]))
    real = getattr(module, function)

    def buggy(snapshot, subject, *args, **options):
        if "cursed" in str(getattr(subject, "ref", subject)):
            raise KeyError
        return real(snapshot, subject, *args, **options)

    monkeypatch.setattr(module, function, buggy)
    items = [{"name": "a", "pool": "cursed"}, {"name": "b", "pool": "nodes"}]
    failed, served = CLAIMS.run(yard.context(), items, {"namespace": yard.namespace})
    assert (failed.reason, bool(failed.changes), served.status) == ("InternalError", wrote, "ready")
    assert "KeyError" in failed.msg and "buggy" in failed.traceback


def test_a_bug_fails_one_pool_and_hides_no_write(yard, monkeypatch):
    monkeypatch.setattr(upkeep, "count", lambda snapshot, occupancy, pool: {"nodes": []}[occupancy.ref.name])
    items = [{"name": "cursed"}, {"name": "nodes"}]
    failed, served = POOLS.run(yard.context(), items, {"namespace": yard.namespace, **NODES})
    assert (failed.reason, len(failed.changes), served.status) == ("InternalError", 1, "ready")
