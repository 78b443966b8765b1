"""What stops the offboarding of the tenant acme, which has the pool "nodes" and the claim "web"."""

import pytest

from tests.support.pool_plans import (
    address,
    claim,
    cluster,
    load_balancer,
    obstacles_to_claim,
    obstacles_to_pool,
    pool,
    running_provider,
    served,
    without_definition_of_addresses,
)

A, B = "10.0.0.1", "10.0.0.2"
POOL, PAUSED = pool(), pool(paused=True)

CLAIMS = {
    "no claim": ([POOL], "none", "none"),
    "an unused address": ([POOL, *served(A)], "none", "none"),
    "a LoadBalancer": ([POOL, *served(A), load_balancer(A)], "InUse", "none"),
    "a LoadBalancer in another namespace": ([POOL, *served(A), load_balancer(A, namespace="other")], "none", "none"),
    "a LoadBalancer on a restored address": ([POOL, address(A, state="restored"), load_balancer(A)], "InUse", "none"),
    "a paused pool": ([PAUSED, *served(A)], "PoolPaused", "PoolPaused"),
    "a paused claim": ([POOL, *served(A, paused=True)], "ClaimPaused", "ClaimPaused"),
    "a paused Cluster": (
        [POOL, cluster("c", paused=True), *served(A, cluster_name="c")],
        "ClusterPaused",
        "ClusterPaused",
    ),
    "another tenant's claim of that name": ([PAUSED, *served(A, part_of="globex")], "none", "none"),
    "another provider's pool": ([claim(provider="InfobloxIPPool")], "NotOwned", "NotOwned"),
    "an orphan beside the provider": (
        [POOL, address(A, state="orphaned"), running_provider()],
        "AddressLeftOver",
        "AddressLeftOver",
    ),
    "addresses are not served": (
        [POOL, claim(), without_definition_of_addresses()],
        "KindNotInstalled",
        "KindNotInstalled",
    ),
}


@pytest.mark.parametrize(("in_cluster", "unforced", "forced"), CLAIMS.values(), ids=list(CLAIMS))
def test_what_keeps_a_claim(in_cluster, unforced, forced):
    assert obstacles_to_claim(in_cluster)[0] == unforced
    assert obstacles_to_claim(in_cluster, force=True)[0] == forced


OTHERS_ORPHAN = address(A, "db", "orphaned", tenant="globex")
POOLS = {
    "no pool": ([], "none"),
    "the tenant's own claim": ([POOL, *served(A)], "none"),
    "the tenant's restored address": ([POOL, address(A, state="restored")], "none"),
    "the tenant's orphan is judged with its claims": ([POOL, address(A, state="orphaned"), load_balancer(A)], "none"),
    "another tenant's claim": ([POOL, *served(A, part_of="globex")], "PoolInUse"),
    "another tenant's restored address": ([POOL, address(A, state="restored", tenant="globex")], "PoolInUse"),
    "a Machine's claim": ([POOL, *served(A, machine=True)], "PoolInUse"),
    "a Machine's claim with no address yet": ([POOL, claim(machine=True)], "PoolInUse"),
    "a Machine's claim on another pool": ([POOL, claim(machine=True, pool="other")], "none"),
    "a reservation": ([POOL, address(A, "db", "reserved")], "PoolInUse"),
    "an orphan will be swept": ([POOL, OTHERS_ORPHAN], "none"),
    "an orphan in use": ([POOL, OTHERS_ORPHAN, load_balancer(A)], "InUse"),
    "an orphan beside the provider": ([POOL, OTHERS_ORPHAN, running_provider()], "AddressLeftOver"),
    "paused, with an address": ([PAUSED, *served(A)], "PoolPaused"),
    "addresses are not served": ([POOL, without_definition_of_addresses()], "KindNotInstalled"),
}


@pytest.mark.parametrize(("in_cluster", "obstacle"), POOLS.values(), ids=list(POOLS))
def test_what_keeps_a_pool(in_cluster, obstacle):
    assert obstacles_to_pool(in_cluster)[0] == obstacle


def test_every_obstacle_is_named_at_once():
    _, msg = obstacles_to_pool([PAUSED, *served(A, part_of="globex"), *served(B, "node", machine=True)])
    assert [words for words in (A, "tenant globex", B, "Machine m", "paused") if words not in msg] == []
